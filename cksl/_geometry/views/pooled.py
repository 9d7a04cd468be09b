"""A view that was built on some of the nodes, and stands for them all."""

from collections.abc import Callable
from functools import cache, partial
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
    """Each of n nodes acts through a node of ``view``, which ``stand_ins`` gives for some nodes.

    ``spread`` takes that view's scores and its predictor, and gives the scores of all the nodes.
    """

    def __init__(
        self,
        view: View,
        n: int,
        stand_ins: Callable[[Array], Array],
        spread: Callable[[Array, Predictor], Array],
    ) -> None:
        self.view, self.n, self.stand_ins, self.spread = view, n, stand_ins, spread
        self.max_sources, self.is_graph = view.max_sources, view.is_graph

    def _pooled(self, sources: Any) -> Any:
        entries = sources.tocoo()
        columns = self.stand_ins(entries.col)
        return sparse.csr_array((entries.data, (entries.row, columns)))

    def reached(self, nodes: Array) -> Array:
        reached = self.view.reached(self.stand_ins(nodes))
        if reached.all():
            return np.ones(self.n, bool)
        return reached[self.stand_ins(np.arange(self.n))]

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        return self.view.covariances(self._pooled(sources), self.stand_ins(probes), classes)

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        predictor, scores = self.view.extend(self._pooled(sources), weights, offset)
        return predictor, self.spread(scores, predictor)


def anchored(view: View, anchors: Points, points: Points) -> View:
    """The ``view`` of some ``anchors`` among the points. A point scores like its nearest few."""
    if len(anchors) == len(points):
        return view
    nearest = partial(Neighbors(anchors).roughly, k=_NEAREST_ANCHORS)
    # The search for all the points waits, since a graph that earns no weight seldom needs it.
    of_all = cache(lambda: nearest(points))

    def stand_ins(nodes: Array) -> Array:
        few = 2 * len(nodes) < len(points)
        return nearest(points[nodes])[1][:, 0] if few else of_all()[1][nodes, 0]

    def spread(scores: Array, _: Predictor) -> Array:
        squares, indices = of_all()
        weights = edge_weights(squares)
        weights /= weights.sum(axis=1, keepdims=True)
        parts = (weights.ravel(), indices.ravel(), np.arange(len(points) + 1) * _NEAREST_ANCHORS)
        average = SparseProduct(sparse.csr_array(parts, shape=(len(points), len(anchors))))
        return average(scores.astype(weights.dtype))

    return PooledView(view, len(points), stand_ins, spread)
