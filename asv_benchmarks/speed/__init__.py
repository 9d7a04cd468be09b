"""Time cksl beside its peers, in one process and on the same input."""
