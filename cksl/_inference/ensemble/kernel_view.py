"""Covariances from an RBF kernel whose top eigenvalues ν are raised to ν (1 − ν / α)^−m.

At gamma = 1 / mean squared distance, the top eigenvectors of the kernel are close to the principal
components P of the rows. So C = K + P diag(boost) Pᵀ, and only K's columns at the labels are
needed: n · labels · p operations, and nothing of size n × n.
"""

import math
from dataclasses import dataclass

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import KERNEL_BLOCK, Predictor
from cksl._geometry.scaling import Points
from cksl._inference.ensemble.candidates import Covariance
from cksl._inference.ensemble.groups import Groups
from cksl._inference.ensemble.placed import Placed
from cksl._inference.ensemble.spaces import Components
from cksl._inference.ensemble.views import Probes, View
from cksl._linalg.operators.graph import SparseProduct
from cksl._runtime.state import saved
from cksl._types import Array, Rows

# (t, m), with α = (1 + t) · top: from the labels alone to little but the top eigenvector.
FILTERS = ((math.inf, 1), (0.3, 2), (0.02, 1))
MOST_LABELS = 4096  # their columns cost about as much as a neighbor graph of 70,000 rows
_GROUPS = 512  # diagonalizing this many takes a few hundredths of a second


@saved
@dataclass(frozen=True)
class BoostedKernelPredictor:
    """Σ_j k(x, centers_j) weights_j + (x's principal components) · slopes + offset."""

    kernel: Kernel
    components: Components
    centers: Points
    weights: Array
    slopes: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        return self.of_points(self.components.space(rows))

    def of_points(self, points: Points) -> Array:
        """The scores of rows that are in the space already."""
        linear = self.components.along_axes(points) @ self.slopes + self.offset
        return self.kernel.tile(points, self.centers) @ self.weights + linear


class KernelView(View):
    """The kernel between the ``placed`` rows, whose space has these ``components``."""

    def __init__(self, placed: Placed, components: Components, probes: Probes) -> None:
        self.placed, self.components, self.probes = placed, components, probes
        self.kernel = Kernel("rbf", components.space.last, 1 / (2 * components.total))
        self.groups = Groups.deal(probes.rows[:MOST_LABELS], probes.codes[:MOST_LABELS], _GROUPS)
        self.centers = placed.take(self.groups.rows)
        self.averaging = self.groups.averaging(components.axes.dtype)
        self.group_axes = self.averaging @ components.along_axes(self.centers)
        # Near the mean squared distance, the kernel's slope in the dot product is 2 gamma / e.
        ratios, slope = (
            components.variances / components.variances[0],
            2 * self.kernel.gamma / math.e,
        )
        self.boosts = np.array([slope * ((1 - ratios / (1 + t)) ** -m - 1) for t, m in FILTERS])

    def covariances(self) -> list[Covariance]:
        average = SparseProduct(self.averaging)

        def columns(points: Points) -> Array:
            """Each point's kernel with the groups, and then its principal components."""
            kernel = average(self.kernel.tile(self.centers, points)).T
            return np.concatenate([kernel, self.components.along_axes(points)], axis=1)

        rows, count = np.concatenate([self.groups.rows, self.probes.sample]), len(self.groups.codes)
        labeled, sample = np.split(self.placed.map(columns, "selection", rows), [len(self.centers)])
        blocks = (self.averaging @ labeled, labeled[: len(self.probes.judged)], sample)
        parts = [np.split(block, [count], axis=1) for block in blocks]
        return [
            Covariance(*(kernel + (axes * boost) @ self.group_axes.T for kernel, axes in parts))
            for boost in self.boosts
        ]

    def extend(self, weights: Array, mean: Array) -> tuple[Predictor, Array]:
        dtype = self.components.axes.dtype
        at_centers = (self.averaging.T @ weights.sum(axis=0)).astype(dtype)
        slopes = (self.boosts[:, :, None] * (self.group_axes.T @ weights)).sum(axis=0).astype(dtype)
        parts = (self.centers, at_centers, slopes, -mean.astype(dtype))
        predictor = BoostedKernelPredictor(self.kernel, self.components, *parts)
        return predictor, self.placed.map(predictor.of_points, "scores")
