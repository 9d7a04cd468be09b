"""Semi-supervised classification with centered kernels."""
