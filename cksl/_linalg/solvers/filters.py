"""Blocks φ(K)[seen, seen[:count]] of functions of an operator, for many φ at the price of one.

A dense operator is replaced by its Ritz pairs in the block Krylov space of those rows, and a sparse
one by Chebyshev polynomials. Both are as accurate as choosing among filters needs, not exact.
"""

from collections.abc import Callable

import numpy as np

from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import chebyshev
from cksl._linalg.solvers.chebyshev import Interval
from cksl._linalg.solvers.krylov import Krylov
from cksl._linalg.solvers.small import eigh
from cksl._runtime import progress
from cksl._types import Array

Filter = Callable[[Array], Array]

_WIDTH = 12


class RitzFilters:
    """φ(K) ≈ φ′(0) K + U diag(φ(ν) − φ′(0) ν) Uᵀ, for a φ that is 0 at 0.

    The second term matters only at the large eigenvalues, which a narrow Krylov space finds.
    """

    def __init__(self, operator: Operator, seen: Array, count: int, steps: int) -> None:
        start, columns = operator.unit_vectors(seen[:count]), operator.at(seen[:count])
        space = Krylov(operator, start, _WIDTH)
        space.add(start.T, columns.T)
        while space.steps < steps and space.extend():
            progress.report("selection", space.steps / steps)
        self._values, vectors = eigh(space.matrix)
        self._operator, self._basis, self._vectors = operator, space.basis, vectors
        self._linear, self._seen, self._count = columns[seen].astype(float), self._at(seen), count

    def __call__(self, function: Filter) -> Array:
        return self._filtered(function, self._linear, self._seen, self._seen[: self._count])

    def among(self, function: Filter, rows: Array) -> Array:
        """φ(K)[rows][:, rows], for any rows."""
        vectors = self._at(rows)
        return self._filtered(function, self._operator.block(rows).astype(float), vectors, vectors)

    def _at(self, rows: Array) -> Array:
        return self._basis[:, rows].T @ self._vectors

    def _filtered(self, function: Filter, block: Array, left: Array, right: Array) -> Array:
        small = np.array([1e-6 * (abs(self._values).max() or 1)])
        slope = function(small) / small
        rest = function(self._values) - slope * self._values
        return slope * block + left @ (right * rest).T


class ChebyshevFilters:
    """Chebyshev polynomials of K up to ``degree``, on an interval that holds its spectrum."""

    def __init__(
        self, operator: Operator, seen: Array, count: int, degree: int, interval: Interval
    ) -> None:
        self._degree, self._interval = degree, interval
        start = operator.unit_vectors(seen[:count])
        self._terms = chebyshev.terms(operator, start, degree, seen, interval).astype(np.float64)

    def __call__(self, function: Filter) -> Array:
        series = chebyshev.series(function, self._degree, self._interval)
        return np.tensordot(series, self._terms, 1)
