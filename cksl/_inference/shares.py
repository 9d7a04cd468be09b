"""Estimate each class's share of the rows, with a 90% interval.

The labeled rows are counted, and the others add their probabilities. So the labels need not be a
random sample. Where the model is more accurate than it is confident, as after labeling the hardest
rows, the probabilities move toward their winners until the two agree.

Most of the error is the model's own, which more unlabeled rows do not average away. It grows with a
class's *overlap*, its mean p (1 − p). The interval's squared half-width is a fitted sum of:

- sampling: the variance from few labels and few rows;
- overlap: its square, since no number of labels settles how an overlap divides;
- even: the same again if all classes have as many labels, whose counts then tell nothing;
- unlike: how far the labels' share is from the estimate, as far as the classes overlap.
"""

import math

import numpy as np

from cksl._types import Array

_MISSED = 0.1  # a whole cluster may have been given to the wrong class with confidence


def estimate_shares(
    unlabeled: Array, counts: Array, accuracy: float, factors: dict[str, float]
) -> tuple[Array, Array, Array]:
    """The estimates and their ends, from the ``unlabeled`` rows' probabilities and label counts."""
    n, (shares, errors) = len(unlabeled), unlabeled_shares(unlabeled, counts, accuracy)
    reach = np.sqrt(sum(factor * errors[name] for name, factor in factors.items()))
    estimate, low, high = (
        (counts + n * np.clip(shares + side * reach, 0, 1)) / (n + counts.sum())
        for side in (0, -1, 1)
    )
    return estimate, low, high


def unlabeled_shares(
    unlabeled: Array, counts: Array, accuracy: float
) -> tuple[Array, dict[str, Array]]:
    """The shares among the unlabeled rows, and the parts of their squared errors."""
    n, k = max(len(unlabeled), 1), len(counts)
    shares = unlabeled.sum(axis=0, dtype=np.float64) / n
    confidence = unlabeled.max(axis=1).sum(dtype=np.float64) / n
    if accuracy > confidence:
        winners = np.bincount(unlabeled.argmax(axis=1), minlength=k) / n
        shares += (winners - shares) * (accuracy - confidence) / (1 - confidence)
    overlap = (unlabeled * (1 - unlabeled)).sum(axis=0, dtype=np.float64) / n
    variance = shares * abs(1 - shares)
    unexplained = np.minimum(overlap / (variance + 1e-9), 1)
    return shares, {
        "sampling": (overlap + _MISSED * variance) / counts.sum() + overlap / n,
        "overlap": np.square(overlap),
        "even": np.square(overlap * evenness(counts) * 2 / k),
        "unlike": np.square(unexplained * (counts / counts.sum() - shares)),
    }


def evenness(counts: Array) -> float:
    """1 if every class has as many labels, and near 0 for the counts of a random sample."""
    chi_square = np.square(counts - counts.mean()).sum() / counts.mean()
    return math.exp(-4 * chi_square / (len(counts) - 1))
