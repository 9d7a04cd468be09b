"""Covariances that spread along a graph.

With S = D^−½ W D^−½, they are D^−½ (I − S / (1 + t))^−m D^−½. One Chebyshev sweep from the sources
gives all of them at the probes, and a second, with a column per class, gives the scores. Where
clusters are too long for a polynomial to cross, a coarse graph adds one more covariance.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebmul
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from cksl._geometry.predictors import Predictor
from cksl._geometry.views.base import Covariance, View, support
from cksl._geometry.views.coarse import CoarseGraph
from cksl._linalg.operators.graph import Graph, SparseProduct
from cksl._linalg.solvers import chebyshev
from cksl._runtime.rows import with_data
from cksl._types import Array

# (t, m, noise): from a few edges around each label to whole clusters of thousands of rows.
FILTERS = {"near": (0.1, 4, 0.3), "far": (0.015, 4, 0.3)}
# With much noise every label pulls alike, as in Poisson learning, however many edges it has.
# Where most nodes have a labeled neighbor, the adjacent labels say most.
HUB_FILTERS = FILTERS | {"peaked": (0.01, 2, 0.03), "even": (0.03, 2, 10), "adjacent": (1, 4, 3)}
COARSE_NOISE = 0.03
_DEGREE = 64  # leaves the square root of each filter within 3% of its peak
_DOUBLE_NODES = 512  # past this, sweeps are most of a fit, and float32 halves their time
_RUN = 256  # nodes, whose scores stay in cache together
_SMOOTHING = 6  # products that round off the steps between the cells of a coarse graph
# A sweep has a column per source. With this many for n nodes, it costs about what the graph did.
_SOURCES = {4000: 512, 10_000: 200, 30_000: 64}


class GraphView(View):
    """The view of a ``graph`` whose nodes have this relative ``density``, between 0 and 1.

    ``interpolate`` makes a predictor of new rows from the scores of the nodes. A graph with
    ``hubs`` has very unequal degrees, as users' own graphs do.
    """

    is_graph = True

    def __init__(
        self,
        graph: Graph,
        density: Array,
        interpolate: Callable[[Array], Predictor],
        hubs: bool = False,
    ) -> None:
        self.interpolate, self.filters = interpolate, HUB_FILTERS if hubs else FILTERS
        self.series = np.array([_series(t, m, _DEGREE) for t, m, _ in self.filters.values()])
        self.max_sources = int(np.interp(graph.n, list(_SOURCES), list(_SOURCES.values())))
        self.components = connected_components(graph.matrix, connection="strong")[1]
        # Sweeps wait on memory, so the nodes are renumbered to bring neighbors together.
        order = reverse_cuthill_mckee(graph.matrix, symmetric_mode=True)
        # Within short runs they are sorted by degree, which helps branch prediction.
        order = order[np.lexsort((np.diff(graph.matrix.indptr)[order], np.arange(graph.n) // _RUN))]
        graph, self.renumbered = graph.submatrix(order), np.argsort(order)
        self.inverse_root = graph.cast(1 / np.sqrt(graph.degrees()))
        self.operator = graph.rescaled(self.inverse_root)
        if graph.n > _DOUBLE_NODES:
            matrix = self.operator.matrix
            self.operator = Graph(with_data(matrix, matrix.data.astype(np.float32, copy=False)))
        self.coarse = CoarseGraph.of(graph, density[order])

    def reached(self, nodes: Array) -> Array:
        return np.isin(self.components, self.components[nodes])

    def walked(self, values: Array) -> tuple[Array, Array]:
        """The expected sum of the ``values`` that a random walk meets in one step, and in two.

        The first counts a node's own value. The second does not, even where the walk returns.
        """
        matrix, roots = self.operator.matrix, self.operator.cast(1 / self.inverse_root[:, None])
        start = roots * values[np.argsort(self.renumbered)]
        first = self.operator.product(start, 1, 1)
        returns = matrix.diagonal() + with_data(matrix, matrix.data**2).sum(axis=1)
        second = self.operator.product(first) - returns[:, None] * start
        return (first / roots)[self.renumbered], (second / roots)[self.renumbered]

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        nodes, averaging = support(sources, self.operator.dtype)
        nodes, probes = self.renumbered[nodes], self.renumbered[probes]
        start = self.operator.padded(nodes, averaging.T.toarray() * self.inverse_root[nodes, None])
        # Removing the trivial eigenvector √d takes a constant, which is large, from each C.
        root = 1 / self.inverse_root
        start -= np.outer(root, root @ start / (root @ root))
        wanted, back = np.unique(np.concatenate([nodes, probes]), return_inverse=True)
        sums = chebyshev.sums(self.operator, start, self.series, wanted)
        sums *= self.inverse_root[wanted, None]

        average, (own, probed) = SparseProduct(averaging), np.split(back, [len(nodes)])
        found = {
            name: Covariance(average(values[own]), values[probed], noise)
            for (name, (*_, noise)), values in zip(self.filters.items(), sums, strict=True)
        }
        if (modes := self.coarse.slow_modes(classes)) is not None:
            at_sources = averaging @ modes[self.coarse.cells[nodes]]
            at_probes = (modes @ at_sources.T)[self.coarse.cells[probes]]
            found["coarse"] = Covariance(at_sources @ at_sources.T, at_probes, COARSE_NOISE)
        return found

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        operator, cells = self.operator, self.coarse.cells
        nodes, averaging = support(sources, operator.dtype)
        unreached, nodes = ~self.reached(nodes), self.renumbered[nodes]
        at_nodes = {name: averaging.T @ own for name, own in weights.items()}
        starts = (
            np.array([at_nodes[name] for name in self.filters]) * self.inverse_root[nodes, None]
        )
        # The weights sum to zero, so the trivial eigenvector is absent without being removed.
        sums = chebyshev.clenshaw(operator, starts, self.series, nodes)
        if (modes := self.coarse.slow_modes(len(offset))) is not None:
            by_cell = operator.cast(modes @ (modes[cells[nodes]].T @ at_nodes["coarse"]))
            steps = by_cell[cells] / self.inverse_root[:, None]
            for _ in range(_SMOOTHING):
                steps = operator.product(steps, 0.75, 0.25)
            sums += steps
        scores = (sums * self.inverse_root[:, None] + operator.cast(offset))[self.renumbered]
        scores[unreached] = 0
        return self.interpolate(scores), scores


@cache
def _series(t: float, m: int, degree: int) -> Array:
    """A filter as the square of a polynomial, so that it is a covariance though cut short."""
    root = chebyshev.series(lambda x: (t / (1 + t - x)) ** (m / 2), degree // 2)
    square: Array = chebmul(root, root)
    return np.pad(square, (0, degree + 1 - len(square)))
