"""A linear discriminant on the held-out labels' scores, which finds classes that others mask.

Least squares gives a class that lies between two others, such as a middle grade, a flat score that
seldom wins. Its rows still stand out by what the scores of the other classes are there.
"""

import math

import numpy as np

from cksl._inference.decision import Decision
from cksl._inference.mixture import MOST_CLASSES
from cksl._inference.score_sample import ScoreSample
from cksl._linalg.solvers.small import eigh
from cksl._types import Array

_LEAST_LABELS = 3  # of each class


def fit_unmasking(sample: ScoreSample) -> tuple[Decision | None, float]:
    """The discriminant on scaled scores, for equal shares; and how many more labels it gets right.

    Each class counts alike in that advantage. Two classes cannot mask each other, and have none.
    """
    (scores, codes, _), k = sample.held_out, len(sample.counts)
    counts = np.bincount(codes, minlength=k)
    if not 2 < k <= MOST_CLASSES or np.count_nonzero(counts >= _LEAST_LABELS) < 3:
        return None, 0
    scores = sample.scaled(scores)
    # A class with hardly any held-out labels is taken to score as its own labels do, by half.
    own = sample.scaled(sample.labeled).T @ np.eye(k)[sample.codes] / np.bincount(sample.codes)
    means = (scores.T @ np.eye(k)[codes] + own / 4) / (counts + 0.5)
    kept = _rising(means, counts)
    means, deviations = kept @ means, (scores - means.T[codes]) @ kept
    within = deviations.T @ deviations / len(codes)
    within.flat[:: k + 1] += within.trace() / len(codes) + 1e-4
    slopes = np.linalg.solve(within, means)
    found = Decision(slopes, -(means * slopes).sum(axis=0) / 2)

    hits = [own.argmax(axis=1) == codes for own in (found.logits(scores), scores / sample.spread)]
    gains = np.subtract(*hits, dtype=np.float64) * len(codes) / (k * (counts[codes] + 1))
    return found, math.asinh(gains.sum() / math.sqrt(gains @ gains + 1))


def _rising(means: Array, counts: Array) -> Array:
    """The projection on the contrasts of classes along which the scores rise with the labels.

    Where a fit cannot tell two classes apart, holding a label out tips it toward the other class.
    The discriminant would learn that as if it were a signal, and turn the rows' scores upside down.
    """
    deviations = (means - means @ counts[:, None] / counts.sum()) * counts
    values, axes = eigh(deviations + deviations.T)
    return axes * (values > 0) @ axes.T
