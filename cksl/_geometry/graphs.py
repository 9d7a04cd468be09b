"""Sparse graphs: that of nearest neighbors, and one that the user gave.

Their centered kernel is D^−½ W D^−½ without the trivial eigenvector √d, and scores are scaled back
by D^−½. Without that normalization, the top eigenvectors would only pick out the hubs.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.nodes import Nodes
from cksl._geometry.pairwise import Pairwise, Precomputed
from cksl._geometry.predictors import NeighborPredictor, Predictor
from cksl._geometry.scaling import Points, Scaler
from cksl._linalg.operators.base import Centered
from cksl._linalg.operators.graph import neighbor_graph, normalized
from cksl._runtime.rows import inverse_roots
from cksl._types import Array

_LEAST_TOP = 0.1  # a graph of a few equidistant rows has no positive eigenvalue but the trivial one


class NormalizedGraph(Pairwise):
    """A graph whose new rows take the mean score of their neighbors."""

    @cached_property
    def centered(self) -> Centered:
        return normalized(self.matrix)

    def _extremes(self) -> tuple[float, float]:
        bottom, top = super()._extremes()
        return bottom, max(top, _LEAST_TOP)

    @property
    def predicts_its_nodes(self) -> bool:
        return False

    def to_scores(self, values: Array, nodes: Array) -> Array:
        return values * inverse_roots(self.matrix.degrees()[nodes, None])

    def extend(self, coefficients: Array) -> tuple[Predictor, Array]:
        scores = self.to_scores(self.centered.product(coefficients), np.arange(len(self.nodes)))
        return self.average(scores), scores


class GivenGraph(NormalizedGraph, Precomputed):
    """X is the adjacency, and a new row is its edges to the training rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NeighborGraph(NormalizedGraph):
    """Each of the ``points`` is joined to its k nearest."""

    scaler: Scaler
    points: Points
    k: int

    @classmethod
    def build(cls, nodes: Nodes, n_neighbors: int) -> Self:
        """Search for the neighbors, and weigh the edges."""
        scaler, k = nodes.summary.scaler(), min(n_neighbors, len(nodes) - 1)
        points = scaler.place(nodes.table)
        squares, indices = Neighbors(points).among_themselves(k)
        matrix = neighbor_graph(squares.astype(np.float64), indices)
        return cls(nodes=nodes, matrix=matrix, scaler=scaler, points=points, k=k)

    def only(self, kept: Array) -> Self:
        return replace(super().only(kept), points=self.points[kept])

    def average(self, scores: Array) -> Predictor:
        return NeighborPredictor(self.scaler, self.points, scores, self.k)
