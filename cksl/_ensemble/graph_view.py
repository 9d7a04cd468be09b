"""Covariances that spread along a graph of nearest neighbors.

With S = D^−½ W D^−½, they are D^−½ (I − S / (1 + t))^−m D^−½. One Chebyshev sweep from the groups
gives all of them at the probes, and a second, with a column per class, gives the scores.
"""

from collections.abc import Callable
from functools import cache
from itertools import islice

import numpy as np
from numpy.polynomial.chebyshev import chebmul
from scipy import sparse

from cksl._ensemble.candidates import Covariance
from cksl._ensemble.coarse import slow_modes
from cksl._ensemble.groups import Groups
from cksl._ensemble.views import Probes, View
from cksl._input.frame import Points
from cksl._operators.graph import Graph, SparseProduct, symmetrized
from cksl._scorers import NeighborScorer, Scorer
from cksl._solvers import chebyshev
from cksl._types import Array, Rows

# (t, m): from a few edges around each label to whole clusters of thousands of rows.
FILTERS = ((0.3, 4), (0.1, 4), (0.01, 2), (0.015, 4))
_DEGREE = 96  # leaves the square root of each filter within half a percent of its peak
_SMOOTHING = 6
_BATCH = 8  # terms that are added to the covariances by one matrix product
# A sweep has a column per group. Up to this many entries, it costs less than the graph did.
_SWEEP_ENTRIES = 2_000_000
_GROUPS = (64, 512)
_LONGEST_EDGE = 3  # in squared reaches; longer edges would all but cut outlying rows off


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
        graph = symmetrized(edge_weights(squares, indices), indices)
        self.inverse_root = graph.cast(1 / np.sqrt(graph.degrees()))
        self.operator: Graph = graph.rescaled(self.inverse_root)
        self.reached = graph.parts(probes.rows) >= 0
        limit = int(np.clip(_SWEEP_ENTRIES // graph.n, *_GROUPS))
        self.groups = Groups.deal(probes.rows, probes.codes, limit)
        averaging = self.groups.averaging(graph.dtype)
        self.sources = averaging @ self._reading(probes.rows)
        self.averaging, self.slow = averaging, slow_modes(graph, probes.codes.max() + 1)

    def _reading(self, rows: Array) -> sparse.csr_array:
        """Some rows of D^−½."""
        parts = (self.inverse_root[rows], rows, np.arange(len(rows) + 1))
        return sparse.csr_array(parts, shape=(len(rows), self.operator.n))

    def covariances(self) -> list[Covariance]:
        operator, probes = self.operator, self.probes
        blocks = [self.sources, self._reading(probes.judged), self._reading(probes.sample)]
        read = SparseProduct(sparse.vstack(blocks, format="csr"))
        start = self.sources.T.toarray(order="C")
        # Removing the trivial eigenvector √d takes a constant, which is large, from each C.
        root = 1 / self.inverse_root
        start -= np.outer(root, self.sources @ root / (root @ root))

        series = operator.cast(_series())
        sums = np.zeros((len(series), read.height, start.shape[1]), operator.dtype)
        batch = np.empty((_BATCH, *sums.shape[1:]), operator.dtype)
        terms = chebyshev.terms(operator, start, _DEGREE)
        for first in range(0, _DEGREE + 1, _BATCH):
            for slot, term in enumerate(islice(terms, _BATCH)):
                read(term, into=batch[slot])
            sums += np.tensordot(series[:, first : first + _BATCH], batch[: slot + 1], 1)
        cuts = np.cumsum([block.shape[0] for block in blocks[:-1]])
        result = [Covariance(*np.split(values, cuts)) for values in sums]
        if self.slow is not None:
            cells, modes = self.slow
            own = self.averaging @ modes[cells[probes.rows]]
            by_cell = modes @ own.T
            result.append(
                Covariance(
                    own @ own.T, by_cell[cells[probes.judged]], by_cell[cells[probes.sample]]
                )
            )
        return result

    def extend(self, weights: Array, mean: Array) -> tuple[Scorer, Array]:
        rows = np.unique(self.groups.rows)
        spread = SparseProduct(self.sources[:, rows].T.tocsr())
        by_term = self.operator.cast(np.tensordot(_series().T, weights[: len(FILTERS)], 1))
        # The weights sum to zero, so the trivial eigenvector is absent without being removed.
        sums = chebyshev.clenshaw(self.operator, rows, lambda j: spread(by_term[j]), _DEGREE)
        if self.slow is not None:
            cells, modes = self.slow
            own = self.averaging @ modes[cells[self.probes.rows]]
            coarse = (
                self.operator.cast(modes @ (own.T @ weights[-1]))[cells]
                / self.inverse_root[:, None]
            )
            for _ in range(_SMOOTHING):
                coarse = self.operator.product(coarse, 0.75, 0.25)
            sums += coarse
        scores = sums * self.inverse_root[:, None] - self.operator.cast(mean)
        scores[~self.reached] = 0
        return NeighborScorer(self.place, self.points, scores, self.k), scores


def edge_weights(squares: Array, indices: Array) -> Array:
    """exp(−4 d² / r²), where r is the distance to the farthest neighbor at the denser end.

    A row in the gap between two clusters has near neighbors by its own measure, but not by
    theirs, so it does not join them.
    """
    reach = np.maximum(squares.max(axis=1), np.finfo(squares.dtype).eps ** 2)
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
