"""Covariances from an RBF kernel whose top eigenvalues ν are raised to ν (1 − ν / α)^−m.

At gamma = 1 / mean squared distance, the top eigenvectors of the kernel are close to the principal
components P of the rows. So C = K + P diag(boost) Pᵀ, and only K's columns at the labels are
needed: n · labels · p operations, and nothing of size n × n.
"""

import math
from dataclasses import dataclass

import numpy as np

from cksl._ensemble.candidates import Covariance
from cksl._ensemble.groups import Groups
from cksl._ensemble.spaces import Components
from cksl._ensemble.views import Probes, View
from cksl._input.frame import Points
from cksl._input.table import Table
from cksl._kernels import Kernel
from cksl._operators.graph import SparseProduct
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map
from cksl._scorers import KERNEL_BLOCK, Scorer
from cksl._types import Array, Rows

# (t, m), with α = (1 + t) · top: from the labels alone to little but the top eigenvector.
FILTERS = ((math.inf, 1), (0.3, 2), (0.02, 1))
MOST_LABELS = 4096  # their columns cost about as much as a neighbor graph of 70,000 rows
_GROUPS = 512  # diagonalizing this many takes a few hundredths of a second


@saved
@dataclass(frozen=True)
class BoostedKernelScorer:
    """Σ_j k(x, centers_j) weights_j + (x's principal components) · slopes + offset."""

    kernel: Kernel
    components: Components
    centers: Points
    weights: Array
    slopes: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        points = self.components.space(rows)
        linear = self.components.along_axes(points) @ self.slopes + self.offset
        return self.kernel.tile(points, self.centers) @ self.weights + linear


class KernelView(View):
    """The kernel between the rows of ``table``, in the space that has these ``components``."""

    def __init__(self, table: Table, components: Components, probes: Probes) -> None:
        self.table, self.components, self.probes = table, components, probes
        self.kernel = Kernel("rbf", components.space.last, 1 / (2 * components.total))
        self.groups = Groups.deal(probes.rows[:MOST_LABELS], probes.codes[:MOST_LABELS], _GROUPS)
        self.centers = table.take(self.groups.rows, components.space)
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

        def columns(points: Points) -> tuple[Array, Array]:
            def tile(part: tuple[slice, Points]) -> Array:
                return average(self.kernel.tile(self.centers, part[1])).T

            kernel = np.vstack(parallel_map(tile, points.tiles(KERNEL_BLOCK), "selection"))
            return kernel, self.components.along_axes(points)

        labeled = columns(self.centers)
        parts = (
            [self.averaging @ values for values in labeled],
            [values[: len(self.probes.judged)] for values in labeled],
            columns(self.table.take(self.probes.sample, self.components.space)),
        )
        return [
            Covariance(*(kernel + (axes * boost) @ self.group_axes.T for kernel, axes in parts))
            for boost in self.boosts
        ]

    def extend(self, weights: Array, mean: Array) -> tuple[Scorer, Array]:
        dtype = self.components.axes.dtype
        at_centers = (self.averaging.T @ weights.sum(axis=0)).astype(dtype)
        slopes = (self.boosts[:, :, None] * (self.group_axes.T @ weights)).sum(axis=0).astype(dtype)
        parts = (self.centers, at_centers, slopes, -mean.astype(dtype))
        scorer = BoostedKernelScorer(self.kernel, self.components, *parts)
        return scorer, self.table.map(scorer, scorer.block, "scores")
