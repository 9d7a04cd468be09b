"""Blocks φ(K)[seen, seen[:count]] of functions of an operator, for many φ at the price of one.

A dense operator is replaced by its Ritz pairs in the block Krylov space of those rows, and a sparse
one by Chebyshev polynomials. Both are as accurate as choosing among filters needs, not exact.
"""

from collections.abc import Callable

import numpy as np

from cksl._operators.base import Operator
from cksl._runtime import progress
from cksl._solvers import chebyshev
from cksl._solvers.chebyshev import Interval
from cksl._solvers.krylov import Krylov, eigh
from cksl._types import Array

Filter = Callable[[Array], Array]


class Ritz:
    """K ≈ U diag(ν) Uᵀ, from ``steps`` blocks. It is exact to degree 2 steps − 1."""

    def __init__(self, operator: Operator, seen: Array, count: int, steps: int) -> None:
        start = operator.unit_vectors(seen[:count])
        space = Krylov(operator, start)
        space.add(start.T, operator.at(seen[:count]).T)
        while space.steps < steps and space.extend():
            progress.report("selection", space.steps / steps)
        self._values, vectors = eigh(space.matrix)
        self._seen = space.basis[:, seen].T @ vectors
        self._rows = self._seen[:count]

    def __call__(self, function: Filter) -> Array:
        return self._seen @ (self._rows * function(self._values)).T


class Moments:
    """Chebyshev polynomials of K up to ``degree``, on an interval that holds its spectrum."""

    def __init__(
        self, operator: Operator, seen: Array, count: int, degree: int, interval: Interval
    ) -> None:
        self._degree, self._interval = degree, interval
        terms = chebyshev.terms(operator, operator.unit_vectors(seen[:count]), degree, interval)
        self._moments = np.array([term[seen] for term in terms], np.float64)

    def __call__(self, function: Filter) -> Array:
        series = chebyshev.series(function, self._degree, self._interval)
        return np.tensordot(series, self._moments, 1)
