"""A Gaussian mixture on the scores, with one shared covariance, started at the labels' centroids.

Where classes lie apart it finds the gaps between them, whatever their shares, and it uncovers a
class that the plain argmax would mask between two others. Where they overlap it takes any two
halves for two classes, so the decision trusts it only as far as its clusters are clear.
"""

import math
from typing import NamedTuple

import numpy as np

from cksl._runtime.rows import softmax
from cksl._types import Array

STEPS = 4
MOST_CLASSES = 64  # with more, a step costs their cube and gains nothing on the labels' centroids
LABEL_WEIGHT = 0.3  # beside an unlabeled row, since a label inflates its own score
OUTLYING = 16  # a row this many median squared distances from every class counts half
_MISFIT = 0.1  # a step that gets this many more of the labels wrong is leaving the classes
_NEARLY_EMPTY = 0.3  # of an equal share
_MARGIN = 5  # the most logits between the two closest centroids
_LEAST_VARIANCE = 1e-5  # within a class, as a share of the whole
_SHRINKAGE = 0.01  # of the covariance, toward a multiple of the identity


class Mixture(NamedTuple):
    """The logits scores · ``weights`` + ``offset``, and what they say of the rows."""

    weights: Array
    offset: Array
    votes: Array  # the share of the rows that is nearest to each class's labels
    sizes: Array  # the share of the rows in each class's cluster
    doubt: float  # the posterior of the classes that do not win, beside the smaller clusters' share
    misfit: float  # the share of a class's labels that is misplaced, on the mean
    tails: float  # about 0 if the clusters are Gaussian, and more if they have outlying rows

    def clear(self, doubt: float) -> float:
        """Near 1 if the clusters are in less than this doubt and agree with the labels."""
        return math.exp(-((self.doubt / doubt) ** 2) - 20 * self.misfit)


class _Step(NamedTuple):
    """A state of EM. Its likelihood is that of the rows with their classes, up to a constant."""

    slopes: Array
    offset: Array
    means: Array  # one column for each class
    posteriors: Array
    likelihood: float


def fit_mixture(scores: Array, weights: Array, labeled: Array, codes: Array) -> Mixture:
    """A few steps of EM on scores of mean square 1. The rows' weights sum to 1."""
    (n, k), counts = scores.shape, np.bincount(codes)
    centroids, label_sizes = labeled.T @ np.eye(k)[codes] / counts, LABEL_WEIGHT * counts / n
    lengths = np.square(centroids).sum(axis=0) / 2
    nearness = scores @ centroids - lengths
    nearest = np.einsum("ij,ij->i", scores, scores) - 2 * nearness.max(axis=1)
    typical = np.median(nearest) + _LEAST_VARIANCE
    precision = (k - 1) / typical
    posteriors = softmax(precision * nearness)
    start = _Step(precision * centroids, -precision * lengths, centroids, posteriors, -math.inf)

    def misfit(slopes: Array, offset: Array) -> float:
        wrong = (labeled @ slopes + offset).argmax(axis=1) != codes
        return float(np.mean(np.bincount(codes, wrong) / counts))

    def climb(logits: Array) -> _Step:
        """EM from nearly hard memberships, for as long as it keeps to the labels."""
        # A far cluster that has no label would drag its nearest class away.
        trusted = weights / (1 + np.square(nearest / (OUTLYING * typical)))
        weighted = scores.T * trusted
        second_moment, allowed = weighted @ scores, misfit(start.slopes, start.offset) + _MISFIT
        step, memberships = start, softmax(4 * logits)
        for _ in range(STEPS):
            sums, sizes = weighted @ memberships, trusted @ memberships
            means = (sums + centroids * label_sizes) / (sizes + label_sizes)
            cross = (sums - means * sizes / 2) @ means.T
            within = (second_moment - cross - cross.T) / trusted.sum()
            within.flat[:: k + 1] += (_SHRINKAGE + k / n) * within.trace() / k + _LEAST_VARIANCE
            slopes, priors = np.linalg.solve(within, means), np.log(sizes + label_sizes)
            offset = priors - (means * slopes).sum(axis=0) / 2
            if misfit(slopes, offset) > allowed:
                break
            memberships = softmax(scores @ slopes + offset)
            # A row's scores sum to 0, so adding 1 / k takes that direction out of the volume.
            volume = np.linalg.slogdet(within + 1 / k)[1]
            step = _Step(slopes, offset, means, memberships, sizes @ priors - volume / 2)
        return step

    found = start
    if k <= MOST_CLASSES:
        found = climb(precision * nearness)
        # A class with few labels may have its centroid far out, where no row votes for it.
        if (weights @ found.posteriors).min() < _NEARLY_EMPTY / k:
            again = climb(scores / np.sqrt(weights @ np.square(scores) + _LEAST_VARIANCE))
            found = again if again.likelihood > found.likelihood > -math.inf else found

    sizes = weights @ found.posteriors
    doubt = max(1 - weights @ found.posteriors.max(axis=1), 0) / (1.01 - sizes.max())
    # Gaussian tails would make certainties of a wide gap, so the closest two classes set a scale.
    top = np.sort(found.means.T @ found.slopes + found.offset, axis=1)
    scale = _MARGIN / max((top[:, -1] - top[:, -2]).min(), _MARGIN)
    winners = found.posteriors.argmax(axis=1)
    squares = np.square((scores - found.means.T[winners]) @ found.slopes).sum(axis=1) + 1e-12
    tails = min(math.log(weights @ squares**2 / (weights @ squares) ** 2 / (1 + 2 / (k - 1))), 3)
    votes, wrong = weights @ start.posteriors, misfit(found.slopes, found.offset)
    return Mixture(scale * found.slopes, scale * found.offset, votes, sizes, doubt, wrong, tails)
