"""A sparse symmetric matrix, and the graph of nearest neighbors. A product costs nnz · k."""

from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core
from cksl._linalg.operators.base import Affinities, Centered
from cksl._runtime.memory import aligned
from cksl._runtime.rows import csr_parts, inverse_roots, with_data
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_TASK_VECTORS = 2**17  # vector multiply-adds that outweigh handing a task to a thread
_LONGEST_EDGE = 3  # in squared radii; longer edges would all but cut outlying rows off


class SparseProduct:
    """A CSR matrix of any shape, ready to multiply dense blocks."""

    def __init__(self, matrix: Any) -> None:
        self.parts, self.height, self.dtype = csr_parts(matrix), matrix.shape[0], matrix.dtype

    def work(self, width: int) -> int:
        """The vector multiply-adds of a product with this many columns."""
        return len(self.parts[1]) * (1 + width * self.dtype.itemsize // 64)

    def __call__(
        self,
        x: Array,
        scale: float = 1,
        shift: float = 0,
        into: Array | None = None,
        keep: float = 0,
    ) -> Array:
        """scale · A x + shift · x + keep · into, written over ``into`` if that is given."""
        y = aligned((self.height, x.shape[1]), self.dtype) if into is None else into
        tasks = min(1 << (self.work(x.shape[1]) // _TASK_VECTORS).bit_length() >> 1, 16)

        def multiply(rows: slice) -> None:
            _core.sparse_product(*self.parts, rows.start, rows.stop, x, y, scale, shift, keep)

        if tasks > 1:
            parallel_map(multiply, spans(self.height, -(-self.height // tasks)))
        else:
            multiply(slice(0, self.height))
        return y


class Graph(Affinities):
    """The symmetric CSR ``matrix``."""

    is_graph = True

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.n, self.dtype = matrix, matrix.shape[0], matrix.dtype
        self.multiply = SparseProduct(matrix)

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        return self.multiply(self.cast(x), scale, shift)

    def recur(self, x: Array, scale: float, shift: float, previous: Array) -> Array:
        return self.multiply(x, scale, shift, previous, -1)

    def panel(self, columns: slice, out: Array) -> None:
        out[:] = self.matrix[columns].toarray()[:, columns.start :].T

    def minimum(self) -> float:
        return self.matrix.data.min(initial=0)

    def rescaled(self, factors: Array, diagonal: Array | None = None) -> "Graph":
        matrix = self.matrix
        scales = np.repeat(factors, np.diff(matrix.indptr)) * factors[matrix.indices]
        matrix = with_data(matrix, self.cast(matrix.data * scales))
        if diagonal is not None:
            matrix = matrix + sparse.diags_array(self.cast(diagonal), format="csr")
        return Graph(matrix)

    def submatrix(self, rows: Array) -> "Graph":
        return Graph(self.matrix[rows][:, rows])

    def block(self, rows: Array) -> Array:
        return self.matrix[rows][:, rows].toarray()

    def components(self, seeds: Array) -> Array:
        from scipy.sparse.csgraph import connected_components

        # Strong components of a symmetric matrix are its components, found without transposing.
        count, components = connected_components(self.matrix, connection="strong")
        numbers, seeded = np.full(count, -1), np.unique(components[seeds])
        numbers[seeded] = np.arange(len(seeded))
        return numbers[components]


def normalized(graph: Affinities) -> Centered:
    """D^−½ W D^−½ without its trivial eigenvector √d: a graph's form of centering."""
    return Centered(graph.rescaled(inverse_roots(graph.degrees())), np.sqrt(graph.degrees()))


def edge_weights(squares: Array, indices: Array | None = None) -> Array:
    """exp(−4 d² / r²) for each row's squared distances d², where r is the longest of them.

    Given the neighbors' ``indices``, r is taken at the denser end of each edge. A row in the gap
    between two clusters has near neighbors by its own measure, but not by theirs, so it then does
    not join them.
    """
    radii = np.maximum(squares.max(axis=1), np.finfo(squares.dtype).eps ** 2)
    radii = radii[:, None] if indices is None else np.minimum(radii[:, None], radii[indices])
    return np.exp(-4 * np.minimum(squares / radii, _LONGEST_EDGE))


def neighbor_graph(squares: Array, indices: Array, denser_end: bool = False) -> Graph:
    """The graph of these squared distances to neighbors, by ``edge_weights`` made symmetric."""
    (n, k), weights = indices.shape, edge_weights(squares, indices if denser_end else None)
    starts = np.arange(n + 1, dtype=np.int32 if n * k < 2**30 else np.int64) * k
    parts = (weights.ravel() / 2, indices.ravel(), starts)
    directed = sparse.csr_array(parts, shape=(n, n))
    return Graph(directed + directed.T)
