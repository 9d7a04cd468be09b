"""Covariances from an RBF kernel whose top eigenvalues ν are raised to ν (1 − ν / α)^−m.

At gamma = 1 / mean squared distance, the top eigenvectors of the kernel are close to the principal
components P of the rows. So C = K + P diag(boost) Pᵀ, and only K's columns at the sources are
needed: n · sources · p operations, and nothing of size n × n.

The space all but hides the lengths of long rows, so one more covariance is linear in those alone.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import KERNEL_BLOCK, Predictor
from cksl._geometry.scaling import Points
from cksl._geometry.views.base import Covariance, View, support
from cksl._geometry.views.spaces import Components
from cksl._geometry.views.table_in_space import TableInSpace
from cksl._linalg.operators.graph import SparseProduct
from cksl._runtime.state import saved
from cksl._types import Array, Rows

# (t, m, noise), with α = (1 + t) · top: from a mild lift to little but the top eigenvector.
FILTERS = {"boosted": (0.3, 2, 0.03), "top": (0.02, 1, 0.3)}
# For features that a graph has smoothed. Nodes of several classes share a neighborhood, so labels
# are not fitted exactly; and on some graphs, far from it.
SMOOTHED_FILTERS = FILTERS | {"boosted": (0.3, 2, 0.3), "blurred": (0.3, 2, 3)}
LENGTH_NOISE = 0.3
_CLASSES_BY_LENGTH = 8  # one number for each row tells no more apart


@saved
@dataclass(frozen=True)
class BoostedKernelPredictor:
    """Σ_j k(x, centers_j) weights_j + (x's principal components and length) · slopes + offset."""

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
        linear = _features(self.components, points) @ self.slopes + self.offset
        return self.kernel.tile(points, self.centers) @ self.weights + linear


class KernelView(View):
    """The kernel between the rows of ``table``, whose space has these ``components``."""

    def __init__(self, table: TableInSpace, components: Components, smoothed: bool = False) -> None:
        self.table, self.components = table, components
        self.filters = SMOOTHED_FILTERS if smoothed else FILTERS
        self.kernel = Kernel("rbf", components.space.last, 1 / (2 * components.total))
        # Near the mean squared distance, the kernel's slope in the dot product is 2 gamma / e.
        slope = 2 * self.kernel.gamma / math.e
        ratios = components.variances / components.variances[0]
        self.boosts = {
            name: np.append(slope * ((1 - ratios / (1 + t)) ** -m - 1), 0).astype(ratios.dtype)
            for name, (t, m, _) in self.filters.items()
        }
        self.boosts["length"] = np.append(0 * ratios, 1).astype(ratios.dtype)

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        nodes, averaging = support(sources, self.components.axes.dtype)
        centers, average = self.table.take(nodes), SparseProduct(averaging)

        def columns(points: Points) -> Array:
            """Each point's kernel with the sources, and then its features."""
            kernel = average(self.kernel.tile(centers, points)).T
            return np.concatenate([kernel, _features(self.components, points)], axis=1)

        wanted, back = np.unique(np.concatenate([nodes, probes]), return_inverse=True)
        values = self.table.map(columns, "selection", wanted)
        blocks = average(values[back[: len(nodes)]]), values[back[len(nodes) :]]
        among, at_probes = (np.split(block, [sources.shape[0]], axis=1) for block in blocks)

        def covariance(name: str) -> Covariance:
            boosted = (among[1] * self.boosts[name]).T
            both = (kernel + axes @ boosted for kernel, axes in (among, at_probes))
            return Covariance(next(both), next(both), self.filters[name][2])

        found = {name: covariance(name) for name in self.filters}
        if classes > _CLASSES_BY_LENGTH:
            return found
        own, probed = (features[:, -1].astype(np.float64) for _, features in (among, at_probes))
        by_length = Covariance(np.outer(own, own), np.outer(probed, own), LENGTH_NOISE)
        return found | {"length": by_length}

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        dtype = self.components.axes.dtype
        nodes, averaging = support(sources, dtype)
        centers = self.table.take(nodes)
        axes = (averaging @ _features(self.components, centers)).T
        slopes = np.sum([self.boosts[name][:, None] * (axes @ w) for name, w in weights.items()], 0)
        arrays = (averaging.T @ sum(weights[name] for name in self.filters), slopes, offset)
        predictor = BoostedKernelPredictor(
            self.kernel, self.components, centers, *(array.astype(dtype) for array in arrays)
        )
        return predictor, self.table.map(predictor.of_points, "scores")


def _features(components: Components, points: Points) -> Array:
    """The principal components of points, and the log of the length that their space took away."""
    lengths = -np.log(np.maximum(1 - points.norms, 1e-6))
    return np.concatenate([components.along_axes(points), lengths[:, None]], axis=1)
