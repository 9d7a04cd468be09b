"""Columns φ(K)[:, rows] of functions of an operator, for many φ at the price of one.

A dense operator is replaced by its Ritz pairs in the block Krylov space of those rows, and a sparse
one by Chebyshev polynomials. Both are as accurate as choosing among filters needs, not exact.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.fft import dct

from cksl._operators.base import Operator
from cksl._runtime import progress
from cksl._solvers.krylov import Krylov, eigh
from cksl._types import Array

Filter = Callable[[Array], Array]


class Filters(ABC):
    """Functions of K, started from the first ``count`` of the ``seen`` rows."""

    @abstractmethod
    def covariance(self, function: Filter) -> Array:
        """φ(K)[seen, rows]."""

    @abstractmethod
    def apply(self, terms: Sequence[tuple[Filter, Array]]) -> Array:
        """The sum of φ(K)[:, rows] · weights over the terms (φ, weights)."""


def _unit_vectors(operator: Operator, rows: Array) -> Array:
    block = np.zeros((operator.n, len(rows)), operator.dtype)
    block[rows, np.arange(len(rows))] = 1
    return block


class Ritz(Filters):
    """K ≈ U diag(``values``) Uᵀ, after ``steps`` products. It is exact to degree 2 steps − 1."""

    def __init__(self, operator: Operator, seen: Array, count: int, steps: int) -> None:
        self.space = Krylov(operator, _unit_vectors(operator, seen[:count]))
        while self.space.steps < steps and self.space.extend():
            progress.report("selection", self.space.steps / steps)
        self.values, self._vectors = eigh(self.space.matrix)
        self._seen = self.space.basis[:, seen].T @ self._vectors
        self._rows = self._seen[:count]

    def covariance(self, function: Filter) -> Array:
        return self._seen @ (self._rows * function(self.values)).T

    def apply(self, terms: Sequence[tuple[Filter, Array]]) -> Array:
        z = sum(function(self.values)[:, None] * (self._rows.T @ a) for function, a in terms)
        return self.space.lift(self._vectors @ z)


class Chebyshev(Filters):
    """Polynomials of ``degree`` on an interval that holds the spectrum of K.

    A pole at (1 + t) times the top of a symmetric interval needs about 4 / √(2 t) terms.
    """

    def __init__(
        self,
        operator: Operator,
        seen: Array,
        count: int,
        interval: tuple[float, float],
        degree: int,
    ) -> None:
        self.operator, self._rows = operator, seen[:count]
        middle, radius = sum(interval) / 2, (interval[1] - interval[0]) / 2
        self._step = (2 / radius, -2 * middle / radius)  # twice K mapped onto [−1, 1]
        nodes = 4 * (degree + 1)  # more nodes than terms, so that a close pole does not alias
        self._nodes = middle + radius * np.cos(np.pi * (np.arange(nodes) + 0.5) / nodes)

        previous = _unit_vectors(operator, self._rows)
        current = operator.product(previous, self._step[0] / 2, self._step[1] / 2)
        moments = [previous[seen], current[seen]]
        for j in range(degree - 1):
            progress.report("selection", j / degree)
            previous, current = current, operator.recur(current, *self._step, previous)
            moments.append(current[seen])
        self._moments = np.array(moments, np.float64)

    def _series(self, function: Filter) -> Array:
        series = dct(function(self._nodes))[: len(self._moments)] / len(self._nodes)
        series[0] /= 2
        return series

    def covariance(self, function: Filter) -> Array:
        return np.tensordot(self._series(function), self._moments, 1)

    def apply(self, terms: Sequence[tuple[Filter, Array]]) -> Array:
        """By Clenshaw's recurrence, so that all the terms share one sweep."""
        sources = np.sum([np.multiply.outer(self._series(f), a) for f, a in terms], axis=0)
        shape = (self.operator.n, sources.shape[2])
        current, later = np.zeros(shape, self.operator.dtype), np.zeros(shape, self.operator.dtype)
        for j in reversed(range(len(sources))):
            half = 1 if j else 0.5
            step = (half * self._step[0], half * self._step[1])
            later, current = current, self.operator.recur(current, *step, later)
            current[self._rows] += sources[j]
        return current
