"""A view that was built on some of the nodes, and stands for them all."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.predictors import Predictor
from cksl._geometry.scaling import Points
from cksl._geometry.views.base import Covariance, View
from cksl._linalg.operators.graph import SparseProduct, edge_weights
from cksl._types import Array

_NEAREST_ANCHORS = 5


class PooledView(View):
    """Each node acts through its ``stand_ins`` entry, which is a node of ``view``.

    ``spread`` takes that view's scores and its predictor, and gives the scores of all the nodes.
    """

    def __init__(
        self, view: View, stand_ins: Array, spread: Callable[[Array, Predictor], Array]
    ) -> None:
        self.view, self.stand_ins, self.spread = view, stand_ins, spread
        self.max_sources, self.spreads = view.max_sources, view.spreads

    def _pooled(self, sources: Any) -> Any:
        entries = sources.tocoo()
        shape = (sources.shape[0], self.stand_ins.max() + 1)
        return sparse.csr_array((entries.data, (entries.row, self.stand_ins[entries.col])), shape)

    def reached(self, nodes: Array) -> Array:
        return self.view.reached(self.stand_ins[nodes])[self.stand_ins]

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        return self.view.covariances(self._pooled(sources), self.stand_ins[probes], classes)

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        predictor, scores = self.view.extend(self._pooled(sources), weights, offset)
        return predictor, self.spread(scores, predictor)


def anchored(view: View, anchors: Points, points: Points) -> View:
    """The ``view`` of some ``anchors`` among the points. A point scores like its nearest few."""
    if len(anchors) == len(points):
        return view
    squares, indices = Neighbors(anchors).roughly(points, _NEAREST_ANCHORS)
    weights = edge_weights(squares)
    weights /= weights.sum(axis=1, keepdims=True)
    parts = (weights.ravel(), indices.ravel(), np.arange(len(points) + 1) * _NEAREST_ANCHORS)
    average = SparseProduct(sparse.csr_array(parts, shape=(len(points), len(anchors))))
    return PooledView(view, indices[:, 0], lambda scores, _: average(scores.astype(weights.dtype)))
