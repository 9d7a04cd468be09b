"""Roots of the scalar equations of the theory."""
