"""A Gaussian mixture on the scores, with one shared covariance, started at the labels' centroids.

Where classes lie apart it finds the gaps between them, whatever their shares, and it uncovers a
class that the plain argmax would mask between two others. Where they overlap it takes any two
halves for two classes, so the decision trusts it only as far as its clusters are clear.
"""

from typing import NamedTuple

import numpy as np

from cksl._input.rows import softmax
from cksl._types import Array

STEPS = 4
LABEL_WEIGHT = 0.3  # beside an unlabeled row: a label inflates its own score
_FIRST_SHARPNESS = 4
_LEAST_VARIANCE = 1e-3  # within a class, as a share of the whole
_SHRINKAGE = 0.01  # of the covariance, toward a multiple of the identity
OUTLYING = 16  # a row this many median squared distances from every class counts half
_MISFIT = 0.1  # a step that gets this many more of the labels wrong is leaving the classes


class Mixture(NamedTuple):
    """The log-posterior scores · ``weights`` + ``offset``, and what it says of the rows."""

    weights: Array
    offset: Array
    votes: Array  # the share of the rows that is nearest to each class's labels
    shares: Array  # the mean posterior
    doubt: float  # the mean posterior of the classes that do not win
    misfit: float  # the share of the labels that it gets wrong
    distance: float = 0  # from a typical row to its nearest centroid, beside the centroids' gaps


def fit_mixture(scores: Array, weights: Array, labeled: Array, codes: Array) -> Mixture:
    """A few steps of EM on scores of mean 0 and mean square 1, with these weights, which sum to 1."""
    (n, k), counts = scores.shape, np.bincount(codes)
    means = labeled.T @ np.eye(k)[codes] / counts  # one column for each class
    label_sizes = LABEL_WEIGHT * counts / n
    label_sums = means * label_sizes

    def posteriors(slopes: Array, offset: Array) -> tuple[Mixture, Array]:
        memberships = softmax(scores @ slopes + offset)
        misfit = np.mean((labeled @ slopes + offset).argmax(axis=1) != codes)
        doubt = 1 - weights @ np.take_along_axis(memberships, memberships.argmax(1)[:, None], 1)
        shares = weights @ memberships
        return Mixture(slopes, offset, shares, shares, doubt[0], float(misfit)), memberships

    lengths = np.square(means).sum(axis=0) / 2
    nearest = np.einsum("ij,ij->i", scores, scores) - 2 * (scores @ means - lengths).max(axis=1)
    typical = np.median(nearest) + _LEAST_VARIANCE
    first, _ = posteriors(means * (k - 1) / typical, -lengths * (k - 1) / typical)
    memberships = softmax(_FIRST_SHARPNESS * (scores @ first.weights + first.offset))
    gaps = 2 * (lengths[:, None] + lengths - means.T @ means)
    distance = typical / (np.median(np.partition(gaps, 1)[:, 1]) + _LEAST_VARIANCE)

    # A far cluster that has no label would drag its nearest class away.
    trusted = weights / (1 + np.square(nearest / (OUTLYING * typical)))
    weighted = scores.T * trusted
    second_moment, mixture = weighted @ scores, first
    for _ in range(STEPS):
        sums, sizes = weighted @ memberships, trusted @ memberships
        means = (sums + label_sums) / (sizes + label_sizes)
        cross = (sums - means * sizes / 2) @ means.T
        within = (second_moment - cross - cross.T) / trusted.sum()
        within.flat[:: k + 1] += (_SHRINKAGE + k / n) * within.trace() / k + _LEAST_VARIANCE
        slopes = np.linalg.solve(within, means)
        offset = np.log(sizes + label_sizes) - (means * slopes).sum(axis=0) / 2
        step, memberships = posteriors(slopes, offset)
        if step.misfit > first.misfit + _MISFIT:
            break
        mixture = step
    return mixture._replace(votes=first.shares, distance=float(distance))
