"""What a solver may ask of a matrix, and centering as a wrapper around any of them."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from cksl import _lapack
from cksl._runtime import memory
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

# Columns per panel. The vectors' share of a panel stays in L1, and BLAS spends under a tenth of
# its time on packing.
PANEL = 256


def panel_columns(n: int) -> list[slice]:
    """The columns of each panel. A small matrix is one panel, and so one call to BLAS."""
    return spans(n, n if n <= 2 * PANEL else PANEL)


class Operator(ABC):
    """A symmetric matrix A of order ``n`` whose products are computed in ``dtype``."""

    n: int
    dtype: np.dtype
    # Whether a product is so cheap, and so many are needed, that storing a basis does not pay.
    is_graph = False

    @property
    def work(self) -> int:
        """How many values a product reads, if the operator is not a graph."""
        return self.n**2 // 2

    @abstractmethod
    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        """scale · A x + shift · x, as a new C-ordered array. x is n × k."""

    def recur(self, x: Array, scale: float, shift: float, previous: Array) -> Array:
        """scale · A x + shift · x − previous, written over ``previous``."""
        return np.subtract(self.product(x, scale, shift), previous, out=previous)

    def at(self, rows: Array) -> Array:
        """The columns A[:, rows]."""
        return self.product(self.unit_vectors(rows))

    def block(self, rows: Array) -> Array:
        """A[rows][:, rows], as an array."""
        return self.at(rows)[rows]

    def combine(self, rows: Array, weights: Array) -> Array:
        """A[:, rows] · weights."""
        return self.product(self.padded(rows, weights))

    def padded(self, rows: Array, values: Array) -> Array:
        """The vectors that have these values on some rows, and zeros on the others."""
        vectors = memory.aligned((self.n, values.shape[1]), self.dtype, zeros=True)
        vectors[rows] = values
        return vectors

    def unit_vectors(self, rows: Array) -> Array:
        """The columns I[:, rows]."""
        return self.padded(rows, np.eye(len(rows)))

    def panel(self, columns: slice, out: Array) -> None:
        """Write some columns of A, from the diagonal down, into ``out``."""
        out[:] = self.at(np.arange(columns.start, columns.stop))[columns.start :]

    def to_array(self, out: Array | None = None) -> Array:
        """All the entries."""
        if out is None:
            size = self.n**2 * self.dtype.itemsize
            memory.require(size, f"A full matrix of {self.n:,} rows", "Use fewer rows.")
            out = np.empty((self.n, self.n), self.dtype)

        def fill(columns: slice) -> None:
            lower = out[columns.start :, columns]
            if out.dtype == self.dtype:
                self.panel(columns, lower)
            else:
                self.panel(columns, exact := np.empty(lower.shape, self.dtype))
                lower[:] = exact
            mirror(out, columns)

        parallel_map(fill, panel_columns(self.n))
        return out

    def cast(self, x: Array) -> Array:
        """x as the compiled loops take it."""
        return np.ascontiguousarray(x, dtype=self.dtype)


class Affinities(Operator):
    """A matrix whose entries are stored, so that a Laplacian can be made of it."""

    @abstractmethod
    def minimum(self) -> float:
        """The smallest entry."""

    @abstractmethod
    def rescaled(self, factors: Array, diagonal: Array | None = None) -> "Affinities":
        """diag(factors) A diag(factors) + diag(diagonal), as a new matrix."""

    @abstractmethod
    def submatrix(self, rows: Array) -> "Affinities":
        """The affinities among some of the rows."""

    @abstractmethod
    def components(self, seeds: Array) -> Array:
        """Number the connected components that hold one of the seeds; other rows get −1."""

    def reached(self, seeds: Array) -> Array:
        """Whether a path joins each row to one of the seeds."""
        return self.components(seeds) >= 0

    def degrees(self) -> Array:
        """The row sums, in float64."""
        return self.product(np.ones((self.n, 1)))[:, 0].astype(np.float64)


def mirror(matrix: Array, columns: slice) -> None:
    """Copy some columns' part below the diagonal to its place above."""
    for rows in spans(len(matrix), PANEL, columns.stop):
        matrix[columns, rows] = matrix[rows, columns].T
    square = matrix[columns, columns]
    np.copyto(square, square.T, where=~np.tri(len(square), dtype=bool))


def scaled_and_shifted(product: Array, x: Array, scale: float, shift: float) -> Array:
    """Turn A x into scale · A x + shift · x, in place."""
    if scale != 1:
        product *= scale
    if shift:
        product += shift * x
    return product


class Centered(Operator):
    """K = P W P, where P = I − u uᵀ removes one direction: the constant, unless another is given.

    W is left as it is, since K = W − u vᵀ − v uᵀ with v = W u − (uᵀ W u) u / 2.
    """

    def __init__(self, inner: Operator, direction: Array | None = None) -> None:
        self.inner, self.n, self.dtype, self.is_graph = inner, inner.n, inner.dtype, inner.is_graph
        u = np.ones(self.n) if direction is None else direction.astype(np.float64)
        self.direction = u = u / np.linalg.norm(u)
        image = inner.product(u[:, None])[:, 0].astype(np.float64)  # W u
        self.uv = self.cast(np.array([u, image - (u @ image) / 2 * u]).T)

    @cached_property
    def _vu(self) -> Array:
        return self.uv[:, ::-1].copy()

    @property
    def work(self) -> int:
        return self.inner.work

    def project(self, x: Array) -> Array:
        """P x."""
        return x - np.outer(self.direction, self.direction @ x).astype(x.dtype, copy=False)

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        x = self.cast(x)
        return self._center(self.inner.product(x, scale, shift), x, scale)

    def recur(self, x: Array, scale: float, shift: float, previous: Array) -> Array:
        return self._center(self.inner.recur(x, scale, shift, previous), x, scale)

    def at(self, rows: Array) -> Array:
        columns = self.inner.at(rows)
        _lapack.subtract_product(columns, self.uv, self._vu[rows])
        return columns

    def block(self, rows: Array) -> Array:
        return self.inner.block(rows) - self.uv[rows] @ self._vu[rows].T

    def combine(self, rows: Array, weights: Array) -> Array:
        return self._center(self.inner.combine(rows, weights), self.padded(rows, weights), 1)

    def _center(self, y: Array, x: Array, scale: float) -> Array:
        _lapack.subtract_product(y, self.uv, self.cast(scale * (x.T @ self._vu)))
        return y

    def panel(self, columns: slice, out: Array) -> None:
        self.inner.panel(columns, out)
        _lapack.subtract_product(out, self.uv[columns.start :], self._vu[columns])
