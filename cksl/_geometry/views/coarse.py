"""A graph's slowest modes, from a copy of it in which each node is a cell of many rows.

A polynomial of the graph reaches some tens of edges, and a long thin cluster is wider than that.
The coarse graph has the same number of nodes whatever n is, so it can be diagonalized.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import dijkstra

from cksl._linalg.operators.graph import Graph
from cksl._linalg.solvers.small import eigh
from cksl._runtime.rows import with_data
from cksl._runtime.sampling import evenly
from cksl._types import Array

_CELLS = 160
_LEAST_DENSITY = 0.05
EDGE_POWER = 2  # of the weights, so that the longest edges of a node hardly join two clusters
_ROUNDING = 1e-12  # eigenvalues below this belong to separate components
# Where more of a cell's edges than this lead out of its region, the polynomials reach far enough,
# and the cells straddle the classes.
_SLOW = 0.02


@dataclass(frozen=True)
class CoarseGraph:
    """Each node's cell, and the eigenvalues and eigenvectors of the Laplacian between the cells."""

    cells: Array
    values: Array
    vectors: Array

    @classmethod
    def of(cls, graph: Graph, density: Array) -> Self:
        """Edges count by the density at their ends, so that a thin bridge joins no clusters."""
        # Spacing the seeds by degree makes them independent of the order of the rows.
        cells = _nearest_seed(graph, evenly(graph.degrees(), _CELLS))
        edges, count = graph.matrix.tocoo(), cells.max() + 1
        density = np.clip(density, _LEAST_DENSITY, 1)
        sharp = edges.data**EDGE_POWER * density[edges.row] * density[edges.col]
        pairs = cells[edges.row] * count + cells[edges.col]
        weights = np.bincount(pairs, sharp, count**2).reshape(count, count)
        root = np.sqrt(weights.sum(axis=1))
        trivial = np.outer(root, root) / (root @ root)  # moved to the far end of the spectrum
        values, vectors = eigh(np.eye(len(root)) - weights / np.outer(root, root) + 2 * trivial)
        return cls(cells, np.maximum(values, 0), vectors / root[:, None])

    def slow_modes(self, clusters: int) -> Array | None:
        """A factor V of the covariance V Vᵀ between cells, if the graph is slow to cross.

        The covariance is (L + t)^−2 for the Laplacian L, with t a tenth of its first eigenvalue
        beyond those that so many clusters can account for.
        """
        if self.values[min(clusters, len(self.values)) - 1] > _SLOW:
            return None
        t = self.values[max(clusters - 1, int(np.count_nonzero(self.values < _ROUNDING)))] / 10
        return self.vectors * (t / (t + self.values))


def _nearest_seed(graph: Graph, seeds: Array) -> Array:
    """Number the rows by their nearest seed; rows that no seed reaches share one more cell."""
    # In float64, or dijkstra would copy the matrix and sort it.
    lengths = with_data(graph.matrix, (graph.matrix.data**-0.5).astype(float))
    nearest = dijkstra(lengths, indices=seeds, min_only=True, return_predecessors=True)[2]
    return np.unique(nearest, return_inverse=True)[1]
