"""Operators and solvers: the linear algebra, which knows nothing of tables or classes."""
