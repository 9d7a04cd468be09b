"""The graph of nearest neighbors, with one node for each distinct row.

Its centered kernel is D^−½ W D^−½ without the trivial eigenvector √d, and scores are scaled back
by D^−½.
"""

from functools import cached_property

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.neighbors import Neighbors
from cksl._geometry.predictors import NeighborPredictor, Predictor, distinct_rows
from cksl._geometry.representations.base import Stored
from cksl._geometry.scaling import Scaler
from cksl._inference.selection import GRAPH_GAP
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._linalg.operators.base import Centered
from cksl._linalg.operators.graph import neighbor_graph, normalized
from cksl._types import Array

_LEAST_TOP = 0.1  # a graph of a few equidistant rows has no positive eigenvalue but the trivial one


class NeighborGraph(Stored):
    """Equal rows share a node, and a node with several labels takes their mean."""

    def __init__(self, table: Table, labels: Labels, scaler: Scaler, k: int) -> None:
        super().__init__(table, labels)
        self.merge_equal_rows()
        self.scaler, self.points = scaler, scaler.place(self.table)
        self.function = Kernel("linear", scaler)
        self.k = min(k, self.table.n - 1)
        squares, indices = Neighbors(self.points).among_themselves(self.k)
        self.matrix = neighbor_graph(squares.astype(np.float64), indices)

    def merge_equal_rows(self) -> None:
        """Keep the first of equal rows, which would otherwise be each other's only neighbors."""
        kept, nodes = distinct_rows(self.hashes)
        if len(kept) == self.table.n:
            return
        nodes = nodes[self.rows]
        self.rows, members, counts = np.unique(nodes, return_inverse=True, return_counts=True)
        sums = np.zeros((len(self.rows), self.one_hot.shape[1]))
        np.add.at(sums, members, self.one_hot)
        self.one_hot, self.true_labels = sums / counts[:, None], len(self.rows)
        self.targets = self.one_hot - self.one_hot.mean(axis=0)
        self.hashes = self.hashes[kept]
        self.table = self.table.only(kept)

    def restrict(self, kept: Array) -> None:
        super().restrict(kept)
        self.points = self.points[kept]

    @cached_property
    def kernel(self) -> Centered:
        return normalized(self.matrix)

    def _ends(self) -> tuple[float, float]:
        bottom, top = super()._ends()
        return bottom, max(top, _LEAST_TOP)

    def natural_alpha(self, order: int) -> float | None:
        """Labels cross a long graph only if α is as near the top as the trivial eigenvalue is."""
        gap = 1 - self.spectrum[1]
        return 1 + max(gap, 1e-6 ** (1 / order)) if gap < GRAPH_GAP else None

    def extend(self, a: Array) -> tuple[Predictor, Array]:
        scores = self.kernel.product(a) / np.sqrt(self.matrix.degrees())[:, None]
        return self.average(scores), scores

    def average(self, scores: Array) -> Predictor:
        return self.matching(scores, NeighborPredictor(self.scaler, self.points, scores, self.k))
