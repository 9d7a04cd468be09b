"""Functions of an operator as Chebyshev series, φ(A) ≈ Σ c_j T_j(A), at one product per term.

``interval`` must hold the spectrum of A. A pole at (1 + t) times the top of a symmetric interval
needs about 4 / √(2 t) terms.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.fft import dct

from cksl import _iterations
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import products
from cksl._runtime import progress
from cksl._runtime.memory import aligned
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

Interval = tuple[float, float]

_GROUP_BYTES = 128  # of each row, in the columns that are swept together: they stay in cache
_BATCH_VALUES = 2**19  # of the terms that one matrix product adds to the sums; they stay in cache


def series(function: Callable[[Array], Array], degree: int, interval: Interval = (-1, 1)) -> Array:
    """The coefficients c_0 to c_degree of a function."""
    count = 4 * (degree + 1)  # more nodes than terms, so that a close pole does not alias
    nodes = np.interp(np.cos(np.pi * (np.arange(count) + 0.5) / count), (-1, 1), interval)
    coefficients = dct(function(nodes))[: degree + 1] / count
    coefficients[0] /= 2
    return coefficients


def term(operator: Operator, start: Array, degree: int, interval: Interval = (-1, 1)) -> Array:
    """T_degree(A) · start."""
    sweep = _Sweep(operator, start, np.arange(0), interval)
    sweep.next_terms(degree + 1)
    return sweep.pair[degree % 2]


def terms(
    operator: Operator, start: Array, degree: int, rows: Array, interval: Interval = (-1, 1)
) -> Array:
    """Some rows of T_j(A) · start, for j from 0 to ``degree``, as terms × rows × columns."""
    return _by_groups(operator, start, rows, interval, lambda sweep: sweep.next_terms(degree + 1))


def sums(
    operator: Operator, start: Array, coefficients: Array, rows: Array, interval: Interval = (-1, 1)
) -> Array:
    """Some rows of Σ_j coefficients[f, j] T_j(A) · start, as series f × rows × columns."""
    coefficients = operator.cast(coefficients)

    def add_up(sweep: _Sweep) -> Array:
        total = np.zeros((len(coefficients), len(rows), sweep.pair.shape[2]), operator.dtype)
        for batch in spans(coefficients.shape[1], 1 + _BATCH_VALUES // total[0].size):
            progress.report("selection", batch.start / coefficients.shape[1])
            values = sweep.next_terms(batch.stop - batch.start)
            total += np.tensordot(coefficients[:, batch], values, 1)
        return total

    return _by_groups(operator, start, rows, interval, add_up)


def clenshaw(
    operator: Operator,
    sources: Array,
    coefficients: Array,
    rows: Array,
    interval: Interval = (-1, 1),
) -> Array:
    """Σ_f Σ_j coefficients[f, j] T_j(A) b_f, where b_f is sources[f] on ``rows``, and 0 elsewhere.

    This is the transpose of ``sums``.
    """
    report = partial(progress.report, "scores")

    def sweep(columns: slice, alone: bool) -> Array:
        own = operator.cast(sources[:, :, columns])
        product = products.product(operator, own.shape[2], alone)
        pair = _pair(operator, own.shape[2])
        terms = (operator.cast(coefficients), rows.astype(np.intp), own)
        _iterations.clenshaw(product, pair, *_to_unit(interval), *terms, report)
        return pair[0]

    return _join(operator, sources.shape[2], sweep)


class _Sweep:
    """The recurrence from ``start``, whose terms are read at ``rows``."""

    def __init__(
        self, operator: Operator, start: Array, rows: Array, interval: Interval, alone: bool = True
    ) -> None:
        self._product = products.product(operator, start.shape[1], alone)
        self._rows, self._unit, self._known = rows.astype(np.intp), _to_unit(interval), 0
        self.pair = _pair(operator, start.shape[1])
        self.pair[0] = start

    def next_terms(self, count: int) -> Array:
        out = np.empty((count, len(self._rows), self.pair.shape[2]), self.pair.dtype)
        _iterations.chebyshev_terms(
            self._product, self.pair, *self._unit, self._known, self._rows, out
        )
        self._known += count
        return out


def _by_groups(
    operator: Operator,
    start: Array,
    rows: Array,
    interval: Interval,
    read: Callable[[_Sweep], Array],
) -> Array:
    """``read`` a sweep from each group of columns."""

    def sweep(columns: slice, alone: bool) -> Array:
        return read(_Sweep(operator, start[:, columns], rows, interval, alone))

    return _join(operator, start.shape[1], sweep)


def _join(operator: Operator, count: int, sweep: Callable[[slice, bool], Array]) -> Array:
    """Sweep ``count`` columns in groups, side by side unless each keeps all the threads busy."""
    line = 64 // operator.dtype.itemsize  # groups are whole cache lines
    width = min(line * math.ceil(count / (2 * line)), _GROUP_BYTES // operator.dtype.itemsize)
    if in_turn := products.is_long(operator, width):
        width = _GROUP_BYTES // operator.dtype.itemsize
    groups = spans(count, width)
    alone = in_turn or len(groups) == 1
    results = parallel_map(lambda columns: sweep(columns, alone), groups, quick=alone)
    return np.concatenate(results, axis=-1)


def _pair(operator: Operator, width: int) -> Array:
    """Room for two terms, which overwrite each other in turn."""
    return aligned((2, operator.n, width), operator.dtype, zeros=True)


def _to_unit(interval: Interval) -> tuple[float, float]:
    """The scale and shift that map an interval onto [−1, 1]."""
    low, high = interval
    return 2 / (high - low), -(low + high) / (high - low)
