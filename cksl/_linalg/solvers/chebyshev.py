"""Functions of an operator as Chebyshev series, φ(A) ≈ Σ c_j T_j(A), at one product per term.

``interval`` must hold the spectrum of A. A pole at (1 + t) times the top of a symmetric interval
needs about 4 / √(2 t) terms.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.fft import dct

from cksl._linalg.operators.base import Operator
from cksl._runtime import progress
from cksl._runtime.memory import aligned
from cksl._types import Array

Interval = tuple[float, float]


def series(function: Callable[[Array], Array], degree: int, interval: Interval = (-1, 1)) -> Array:
    """The coefficients c_0 to c_degree of a function."""
    count = 4 * (degree + 1)  # more nodes than terms, so that a close pole does not alias
    nodes = np.interp(np.cos(np.pi * (np.arange(count) + 0.5) / count), (-1, 1), interval)
    coefficients = dct(function(nodes))[: degree + 1] / count
    coefficients[0] /= 2
    return coefficients


def terms(
    operator: Operator, start: Array, degree: int, interval: Interval = (-1, 1)
) -> Iterator[Array]:
    """T_j(A) · start, for j from 0 to ``degree``. Later terms overwrite each."""
    scale, shift = _to_unit(interval)
    previous = aligned(start.shape, operator.dtype)
    previous[:] = start
    del start
    current = operator.product(previous, scale, shift)
    yield previous
    yield current
    for j in range(1, degree):
        progress.report("selection", j / degree)
        previous, current = current, operator.recur(current, 2 * scale, 2 * shift, previous)
        yield current


def clenshaw(
    operator: Operator,
    rows: Array,
    source: Callable[[int], Array],
    degree: int,
    interval: Interval = (-1, 1),
) -> Array:
    """Σ T_j(A) b_j, where b_j is ``source(j)`` on some distinct rows and zero elsewhere."""
    scale, shift = _to_unit(interval)
    last = source(degree)
    current, later = operator.padded(rows, last), operator.padded(rows, 0 * last)
    for j in reversed(range(degree)):
        progress.report("scores", 1 - j / degree)
        twice = 2 if j else 1
        later, current = current, operator.recur(current, twice * scale, twice * shift, later)
        current[rows] += source(j)
    return current


def _to_unit(interval: Interval) -> tuple[float, float]:
    """The scale and shift that map an interval onto [−1, 1]."""
    low, high = interval
    return 2 / (high - low), -(low + high) / (high - low)
