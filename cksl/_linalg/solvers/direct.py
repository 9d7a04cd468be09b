"""Solve A x = b by factoring A: n³/3 operations, or about ten times that to diagonalize it.

Each function returns None where its factorization does not exist. ``buffer`` is an n × n array
that it may destroy, in place of memory of its own.
"""

import numpy as np

from cksl import _lapack
from cksl._linalg.operators.base import PANEL, Operator
from cksl._linalg.operators.triangle import Triangle
from cksl._runtime import memory, progress
from cksl._runtime.threads import blas_threads, even_spans, parallel_map, spans
from cksl._types import Array

_MOST_SIDES = 64  # more right sides are shared among threads
_REMEDY = "Use solver='iterative'."


def cholesky(operator: Operator, b: Array, buffer: Array | None = None) -> Array | None:
    """By Cholesky factors, panel by panel, in n²/2 values."""
    n, dtype = operator.n, operator.dtype
    triangle = Triangle.empty(n, dtype, _REMEDY) if buffer is None else Triangle.view(buffer)
    panels = triangle.fill(operator.panel).panels
    for i in range(len(panels)):
        progress.report("cholesky", 1 - (1 - i / len(panels)) ** 3)
        if not _eliminate(panels[i], panels[i + 1 :]):
            return None

    x = np.array(b.T, dtype, order="C")
    parallel_map(lambda sides: _substitute(triangle, x[sides]), even_spans(len(x), _MOST_SIDES))
    return x.T


def _substitute(factor: Triangle, x: Array) -> None:
    """Overwrite x with x (L Lᵀ)⁻¹."""
    *steps, (last, corner) = zip(factor.columns, factor.panels, strict=True)
    for columns, panel in steps:
        _lapack.divide(x[:, columns], panel[:PANEL], True)
        _lapack.subtract_product(x[:, columns.stop :], x[:, columns], panel[PANEL:])
    _lapack.divide(x[:, last], corner, True)
    _lapack.divide(x[:, last], corner, False)
    for columns, panel in reversed(steps):
        x[:, columns] -= x[:, columns.stop :] @ panel[PANEL:]
        _lapack.divide(x[:, columns], panel[:PANEL], False)


def _eliminate(panel: Array, later: list[Array]) -> bool:
    """Factor one panel and subtract it from the later ones."""
    square = panel[: panel.shape[1]]
    if not _lapack.cholesky(square):
        return False

    def update(other: Array) -> None:
        beside = panel[-len(other) :]
        _lapack.subtract_product(other, beside, beside[: other.shape[1]])

    below = spans(len(panel), 2 * PANEL, len(square))
    parallel_map(lambda rows: _lapack.divide(panel[rows], square, True), below)
    parallel_map(update, later)
    return True


def indefinite(operator: Operator, b: Array, buffer: Array | None = None) -> Array | None:
    """By pivoted L D Lᵀ factors, in n² values."""
    matrix, x = operator.to_array(buffer), np.array(b.T, operator.dtype, order="C")
    with blas_threads(operator.n):
        return x.T if _lapack.solve_indefinite(matrix, x) else None


def diagonalize(
    operator: Operator, buffer: Array | None = None, remedy: str = _REMEDY
) -> tuple[Array, Array]:
    """The rising eigenvalues, and the eigenvectors as columns. It takes 3 n² values."""
    size = 3 * operator.n**2 * operator.dtype.itemsize
    memory.require(size, f"Diagonalizing {operator.n:,} rows", remedy)
    vectors = operator.to_array(buffer)
    with blas_threads(operator.n):
        return _lapack.eigh(vectors), vectors.T


def by_eigenvectors(operator: Operator, b: Array, buffer: Array | None = None) -> Array | None:
    """Solve in the basis of the eigenvectors. None if an eigenvalue is 0."""
    values, vectors = diagonalize(operator, buffer)
    return vectors @ (vectors.T @ b / values[:, None]) if values.all() else None
