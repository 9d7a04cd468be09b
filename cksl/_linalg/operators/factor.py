"""Z Zᵀ, held as its n × r factor Z. A product costs two passes over Z, and nothing is n × n."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from cksl._input.table import Table
from cksl._linalg.operators.base import Operator, scaled_and_shifted
from cksl._linalg.operators.graph import SparseProduct
from cksl._runtime.rows import times
from cksl._runtime.threads import parallel_sum, spans
from cksl._types import Array, Rows


class Factor(Operator):
    """Z Zᵀ, for a Z known by its products."""

    @abstractmethod
    def times(self, weights: Array) -> Array:
        """Z w."""

    @abstractmethod
    def transposed_times(self, x: Array) -> Array:
        """Zᵀ x."""

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        x = self.cast(x)
        return scaled_and_shifted(self.times(self.transposed_times(x)), x, scale, shift)


class DenseFactor(Factor):
    """Z is ``features`` of a table's rows, made anew for each block so that it is never stored."""

    def __init__(self, table: Table, features: Callable[[Rows], Array] = lambda z: z) -> None:
        self.table, self.features, self.n, self.dtype = table, features, table.n, table.dtype

    @property
    def work(self) -> int:
        return 2 * self.n * self.table.p

    def times(self, weights: Array) -> Array:
        weights = np.asfortranarray(weights)
        height = self._height(weights.shape[1])
        return self.table.map(lambda rows: times(self.features(rows), weights), height)

    def transposed_times(self, x: Array) -> Array:
        def term(block: slice) -> Array:
            return x[block].T @ self.table.take(block, self.features)

        return parallel_sum(term, self.table.blocks(self._height(x.shape[1]))).T

    def block(self, rows: Array) -> Array:
        # A few hundred long rows may be the whole table, so they too are read in blocks.
        rising, back = np.unique(rows, return_inverse=True)
        return DenseFactor(self.table.only(rising), self.features).to_array()[np.ix_(back, back)]

    def _height(self, k: int) -> int:
        """Rows per block: several for each of k vectors, or BLAS would mostly move the vectors."""
        return max(self.table.blocks()[0].stop, 4 * k)

    def panel(self, columns: slice, out: Array) -> None:
        # A product with unit vectors would hold a panel's width of rows, which may be long.
        height, start = self._height(0), columns.start
        for own in spans(columns.stop, height, start):
            z = self.table.take(own, self.features)
            for rows in spans(self.n, height, start):
                tile = out[rows.start - start : rows.stop - start, own.start - start :][:, : len(z)]
                np.matmul(self.table.take(rows, self.features), z.T, out=tile)


class SparseFactor(Factor):
    """Z is a CSR matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix, self.n, self.dtype = matrix, matrix.shape[0], matrix.dtype
        self._times, self._transposed = SparseProduct(matrix), SparseProduct(matrix.T.tocsr())

    @property
    def work(self) -> int:
        return 2 * self.matrix.nnz

    def times(self, weights: Array) -> Array:
        return self._times(self.cast(weights))

    def transposed_times(self, x: Array) -> Array:
        return self._transposed(self.cast(x))

    def block(self, rows: Array) -> Array:
        return (self.matrix[rows] @ self.matrix[rows].T).toarray()

    def panel(self, columns: slice, out: Array) -> None:
        # A product with unit vectors would make these rows of Z dense.
        out[:] = (self.matrix[columns.start :] @ self.matrix[columns].T).toarray()
