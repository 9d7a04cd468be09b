"""Covariances that spread along a graph of nearest neighbors.

With S = D^−½ W D^−½, they are D^−½ (I − S / (1 + t))^−m D^−½. One Chebyshev sweep from the groups
gives all of them at the probes, and a second, with a column per class, gives the scores. Where
clusters are too long for a polynomial to cross, a coarse graph adds one more covariance.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebmul
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from cksl._geometry.predictors import NeighborPredictor, Predictor
from cksl._geometry.scaling import Points
from cksl._inference.ensemble.candidates import Covariance
from cksl._inference.ensemble.coarse import slow_modes
from cksl._inference.ensemble.groups import Groups
from cksl._inference.ensemble.views import Probes, View
from cksl._linalg.operators.graph import Graph, SparseProduct, symmetrized
from cksl._linalg.solvers import chebyshev
from cksl._types import Array, Rows

# (t, m): from a few edges around each label to whole clusters of thousands of rows.
FILTERS = ((0.3, 4), (0.1, 4), (0.01, 2), (0.015, 4))
_DEGREE = 96  # leaves the square root of each filter within half a percent of its peak
_SMOOTHING = 6  # products that round off the steps between the cells of a coarse graph
# A sweep has a column per group. With this many for n rows, it costs about what the graph did.
_GROUPS = {4000: 512, 10_000: 200, 30_000: 64, 100_000: 64, 300_000: 32}
_LONGEST_EDGE = 3  # in squared reaches; longer edges would all but cut outlying rows off


class _Coarse(NamedTuple):
    """Each node's cell, and the covariance of the slow modes: of cells, and of groups."""

    cells: Array
    with_groups: Array
    among_groups: Array


class GraphView(View):
    """The graph of ``points``, from the squared distances to their neighbors."""

    def __init__(
        self,
        place: Callable[[Rows], Points],
        points: Points,
        neighbors: tuple[Array, Array],
        probes: Probes,
    ) -> None:
        self.place, self.points, self.probes = place, points, probes
        squares, indices = neighbors
        self.k = indices.shape[1]
        reach = np.maximum(squares.max(axis=1), np.finfo(squares.dtype).eps ** 2)
        graph = symmetrized(edge_weights(squares, indices, reach), indices)
        self.reached = graph.reached(probes.rows)
        # Sweeps wait on memory, so the nodes are renumbered to bring neighbors together.
        order = reverse_cuthill_mckee(graph.matrix, symmetric_mode=True)
        graph, self.node = graph.submatrix(order), np.argsort(order)
        self.inverse_root = graph.cast(1 / np.sqrt(graph.degrees()))
        self.operator: Graph = graph.rescaled(self.inverse_root)

        limit = int(np.interp(graph.n, list(_GROUPS), list(_GROUPS.values())))
        self.groups = Groups.deal(probes.rows, probes.codes, limit)
        averaging = self.groups.averaging(graph.dtype)
        self.sources = averaging @ self._reading(probes.rows)
        self.coarse = None
        if (slow := slow_modes(graph, reach[order], probes.codes.max() + 1)) is not None:
            cells, modes = slow
            at_groups = averaging @ modes[cells[self.node[probes.rows]]]
            self.coarse = _Coarse(cells, modes @ at_groups.T, at_groups @ at_groups.T)

    def _reading(self, rows: Array) -> sparse.csr_array:
        """Some rows of D^−½."""
        parts = (self.inverse_root[self.node[rows]], self.node[rows], np.arange(len(rows) + 1))
        return sparse.csr_array(parts, shape=(len(rows), self.operator.n))

    def covariances(self) -> list[Covariance]:
        operator, probed = self.operator, (self.probes.judged, self.probes.sample)
        blocks = [self.sources, *map(self._reading, probed)]
        # Removing the trivial eigenvector √d takes a constant, which is large, from each C.
        root, start = 1 / self.inverse_root, self.sources.T.toarray(order="C")
        start -= np.outer(root, root @ start / (root @ root))
        nodes = np.unique(np.concatenate([block.indices for block in blocks]))
        sums = chebyshev.sums(operator, start, _series(), nodes)
        readers = [SparseProduct(block[:, nodes]) for block in blocks]
        result = [Covariance(*(read(values) for read in readers)) for values in sums]
        if self.coarse is not None:
            cells, with_groups, among_groups = self.coarse
            at_probes = (with_groups[cells[self.node[rows]]] for rows in probed)
            result.append(Covariance(among_groups, *at_probes))
        return result

    def extend(self, weights: Array, mean: Array) -> tuple[Predictor, Array]:
        operator, nodes = self.operator, np.unique(self.node[self.groups.rows])
        spread = SparseProduct(self.sources[:, nodes].T.tocsr())
        sources = np.array([spread(operator.cast(own)) for own in weights[: len(FILTERS)]])
        # The weights sum to zero, so the trivial eigenvector is absent without being removed.
        sums = chebyshev.clenshaw(operator, sources, _series(), nodes)
        if self.coarse is not None:
            by_cell = operator.cast(self.coarse.with_groups @ weights[-1])
            steps = by_cell[self.coarse.cells] / self.inverse_root[:, None]
            for _ in range(_SMOOTHING):
                steps = operator.product(steps, 0.75, 0.25)
            sums += steps
        scores = (sums * self.inverse_root[:, None] - operator.cast(mean))[self.node]
        scores[~self.reached] = 0
        return NeighborPredictor(self.place, self.points, scores, self.k), scores


def edge_weights(squares: Array, indices: Array, reach: Array) -> Array:
    """exp(−4 d² / r²), where r is the distance to the farthest neighbor at the denser end.

    A row in the gap between two clusters has near neighbors by its own measure, but not by
    theirs, so it does not join them.
    """
    ratios = squares / np.minimum(reach[:, None], reach[indices])
    return np.exp(-4 * np.minimum(ratios, _LONGEST_EDGE))


@cache
def _series() -> Array:
    """Each filter as the square of a polynomial, so that it is a covariance though cut short."""

    def square(t: float, m: int) -> Array:
        root = chebyshev.series(lambda x: (t / (1 + t - x)) ** (m / 2), _DEGREE // 2)
        return chebmul(root, root)

    rows = [square(t, m) for t, m in FILTERS]
    return np.array([np.pad(row, (0, _DEGREE + 1 - len(row))) for row in rows])
