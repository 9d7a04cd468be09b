"""The one path by which X, y and parameters are read and checked."""
