"""Estimate each class's share of the rows, with a 90% interval.

The labeled rows are counted, and the others add their probabilities. So the labels need not be a
random sample. Where the model is more accurate than it is confident, as after labeling the hardest
rows, the probabilities move toward their winners until the two agree.

Most of the error is the model's own, which more unlabeled rows do not average away. It grows with
v, a class's mean p (1 − p): the part of it that overlaps other classes.
"""

import numpy as np

from cksl._types import Array

# The squared half-width is (v + _MISSED · share · (1 − share)) / labels + _BIAS · v² + v / rows.
# Both constants minimize the interval score on half of the wide suite's embeddings and signals.
_MISSED = 0.1  # a whole cluster may have been given to the wrong class with confidence
_BIAS = 0.5  # no number of labels settles how an overlap divides, unless they are drawn at random


def estimate_shares(unlabeled: Array, counts: Array, accuracy: float) -> tuple[Array, Array, Array]:
    """The estimates and their ends, from the ``unlabeled`` rows' probabilities and label counts."""
    n, labels = len(unlabeled), counts.sum()
    shares = unlabeled.sum(axis=0, dtype=np.float64) / max(n, 1)
    confidence = unlabeled.max(axis=1).sum(dtype=np.float64) / max(n, 1)
    if accuracy > confidence and n:
        winners = np.bincount(unlabeled.argmax(axis=1), minlength=len(counts)) / n
        shares += (winners - shares) * (accuracy - confidence) / (1 - confidence)
    overlap = (unlabeled * (1 - unlabeled)).sum(axis=0, dtype=np.float64) / max(n, 1)
    few_labels = (overlap + _MISSED * shares * abs(1 - shares)) / labels
    reach = np.sqrt(few_labels + _BIAS * overlap**2 + overlap / max(n, 1))
    estimate, low, high = (
        (counts + n * np.clip(shares + side * reach, 0, 1)) / (n + labels) for side in (0, -1, 1)
    )
    return estimate, low, high
