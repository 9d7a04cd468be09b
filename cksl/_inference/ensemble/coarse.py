"""A graph's slowest modes, from a copy of it in which each node is a cell of many rows.

A polynomial of the graph reaches some tens of edges, and a long thin cluster is wider than that.
The coarse graph has the same number of nodes whatever n is, so it can be diagonalized.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from cksl._input.rows import with_data
from cksl._linalg.operators.graph import Graph
from cksl._linalg.solvers.small import eigh
from cksl._runtime.sampling import evenly
from cksl._types import Array

_CELLS = 160
_CELLS_PER_CLASS = 5
_LEAST_DENSITY = 0.05
_ROUNDING = 1e-6  # eigenvalues below this belong to separate components
# Where more of a cell's edges than this lead out of its region, the polynomials reach far enough,
# and the cells straddle the classes.
_SLOW = 0.02


def slow_modes(graph: Graph, reach: Array, classes: int) -> tuple[Array, Array] | None:
    """Each row's cell and a factor V of the covariance V Vᵀ between cells, if the graph is slow.

    ``reach`` is each row's squared distance to its farthest neighbor.
    The covariance is (L + t)^−2 for the coarse Laplacian L, with t a tenth of its first eigenvalue
    beyond those that the classes can account for.
    """
    count = min(max(_CELLS, _CELLS_PER_CLASS * classes), graph.n)
    # Spacing the seeds by degree makes them independent of the order of the rows.
    seeds = evenly(graph.degrees(), count)
    cells = _nearest_seed(graph, seeds)

    pooling = sparse.csr_array((np.ones(graph.n), cells, np.arange(graph.n + 1)))
    # Edges count by the density at their ends, so that a sparse bridge does not join two clusters.
    density = np.clip(np.median(reach) / reach, _LEAST_DENSITY, 1)
    weights = (pooling.T @ (graph.rescaled(density).matrix @ pooling)).toarray()
    root = np.sqrt(weights.sum(axis=1))
    trivial = np.outer(root, root) / (root @ root)  # moved to the far end of the spectrum
    values, vectors = eigh(np.eye(len(root)) - weights / np.outer(root, root) + 2 * trivial)
    if values[min(classes, len(values)) - 1] > _SLOW:
        return None
    t = values[max(classes - 1, int(np.count_nonzero(values < _ROUNDING)))] / 10
    return cells, vectors * (t / (t + np.maximum(values, 0))) / root[:, None]


def _nearest_seed(graph: Graph, seeds: Array) -> Array:
    """Number the rows by their nearest seed; rows that no seed reaches share one more cell."""
    lengths = with_data(graph.matrix, graph.matrix.data**-0.5)
    nearest = dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    return np.unique(nearest, return_inverse=True)[1]
