"""Derive the coefficients of ``cksl/_inference/defaults.toml``."""
