"""Pictures of a fitted model and of the theory. They need matplotlib, the ``plot`` extra.

``overview`` returns a figure. Every other function draws on `ax`, or on a new figure, and returns
the axes. Accuracies are in percent.
"""

from cksl.plot._overview import overview
from cksl.plot._theory import (
    accuracy_vs_alpha,
    accuracy_vs_labels,
    accuracy_vs_unlabeled,
    score_histogram,
    spectrum,
)

__all__ = [
    "accuracy_vs_alpha",
    "accuracy_vs_labels",
    "accuracy_vs_unlabeled",
    "overview",
    "score_histogram",
    "spectrum",
]
