"""The distance between two classes whose noise is white, and whether it is.

from the labels    Ŝ = A_11 + A_22 − 2 A_12, with A_jk the mean of x_iᵀx_i' over labels i ≠ i'
from the spike     top(K)/s² = (1 + τ)(1 + c0/τ)
noise              the total variance is s² (p + τ)
"""

import math

import numpy as np

from cksl._geometry.base import Geometry
from cksl._input.labels import Labels
from cksl._runtime.sampling import at_random
from cksl._types import Array

# Standard errors by which an eigenvalue must clear the bulk, and within which the labels must
# agree with a spike. Noise alone passes the first test about once in 500 tables.
SIGNIFICANCE = 3
_MOST_ROWS = 512  # their eigenvalues take about as long as a fit


def has_one_spike_at_most(geometry: Geometry) -> bool:
    """Whether white noise explains every eigenvalue but the top one, in a sample of the rows."""
    inliers, p = geometry.nodes.inliers, geometry.nodes.table.p
    points = geometry.nodes.summary.scaler()(inliers.take(at_random(inliers.n, _MOST_ROWS)))
    gram = points.dots(points).astype(float)
    gram -= gram.mean(axis=0)
    rest = np.linalg.eigvalsh(gram - gram.mean(axis=1, keepdims=True))[:-1]
    return p == 1 or len(rest) < 3 or rest[-1] <= rest.sum() * _noise_edge(len(rest) - 1, p - 1)


def _noise_edge(n: int, p: int) -> float:
    """Return the largest share of the variance that white noise gives one eigenvalue."""
    c0 = p / n
    edge = 1 + math.sqrt(c0)
    tracy_widom_scale = (edge**4 / math.sqrt(c0) / n**2) ** (1 / 3)
    return (edge**2 + SIGNIFICANCE * tracy_widom_scale) / p


def spike_strength(geometry: Geometry) -> float:
    """Return τ from the top eigenvalue; 0 if noise could explain that."""
    n, p = len(geometry.nodes), geometry.nodes.table.p
    share = geometry.spectrum[1] * geometry.unit / total_variance(geometry)
    return _strength(share, n, p) if _noise_edge(n, p) < share < 1 else 0.0


def hidden_strength(n: int, p: int) -> float:
    """Return the largest τ whose spike noise could explain, in a table of this size."""
    return _strength(share, n, p) if (share := _noise_edge(n, p)) < 1 else math.inf


def _strength(share: float, n: int, p: int) -> float:
    # share · (p + τ) = (1 + τ)(1 + c0/τ) is a quadratic in τ, and the spike is its larger root.
    linear = share * p - 1 - p / n
    return (linear + math.sqrt(linear**2 - 4 * (1 - share) * p / n)) / (2 * (1 - share))


def total_variance(geometry: Geometry) -> float:
    """Return the sum of the columns' variances."""
    n = len(geometry.nodes)
    return geometry.nodes.summary.spread**2 * n / (n - 1)


def squared_distance(geometry: Geometry, labels: Labels) -> float:
    """Return the labels' unbiased estimate of S, which may be negative."""
    summary, counts = geometry.nodes.summary, np.bincount(labels.codes)
    points = summary.scaler()(geometry.nodes.whole.take(labels.rows))
    sums = points.rows.T @ labels.one_hot()
    products = sums.T @ sums - np.diag(np.bincount(labels.codes, points.norms))
    means = products / (np.outer(counts, counts) - np.diag(counts))
    return float(summary.spread**2 * (means[0, 0] + means[1, 1] - 2 * means[0, 1]))


def standard_error(snr: float, p: int, counts: Array) -> float:
    """Return the standard deviation of `squared_distance`, for noise of unit variance."""
    pairs = np.sum(1 / (counts * (counts - 1))) + 2 / counts.prod()
    return math.sqrt(4 * snr * np.sum(1 / counts) + 2 * p * pairs)
