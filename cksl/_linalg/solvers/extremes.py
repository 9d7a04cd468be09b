"""The ends of an operator's spectrum, by the Lanczos method."""

import numpy as np
from scipy.linalg import lapack

from cksl import _iterations
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import products
from cksl._linalg.solvers.krylov import Krylov
from cksl._linalg.solvers.small import eigh
from cksl._runtime import progress
from cksl._runtime.sampling import noise
from cksl._types import Array

_FULL_ORDER = 48  # up to here all the eigenvalues cost less than the iteration's overhead
# A block is not free where the matrix stays in cache, or is no larger than a few bases would be.
_CACHED_VALUES, _SHORT_ROWS = 2_000_000, 500
_BLOCK = 6


def extremes(operator: Operator) -> tuple[float, float]:
    """(bottom, top). The top is accurate, and the bottom an estimate from above."""
    tolerance = max(1e-10, 4 * float(np.finfo(operator.dtype).eps))
    if operator.n <= _FULL_ORDER:
        values = np.linalg.eigvalsh(operator.to_array().astype(np.float64))
        return values[0], values[-1]
    if operator.is_graph:  # the top eigenvalues of a graph lie close together
        return _by_recurrence(operator, max(tolerance, 1e-8))
    if operator.work <= max(_CACHED_VALUES, _SHORT_ROWS * operator.n):
        return _by_recurrence(operator, tolerance)
    return _by_blocks(operator, tolerance)


def _by_blocks(operator: Operator, tolerance: float) -> tuple[float, float]:
    space = Krylov(operator, noise(operator.n, _BLOCK))
    while space.advance():
        values, vectors = eigh(space.matrix)
        residual, size = space.remainder(vectors[:, -1:])[0], abs(values).max()
        # The error is about the squared residual over the gap to the next eigenvalue.
        gap = max(values[-1] - values[-2], residual)
        if space.steps > 2 and residual**2 <= tolerance * size * gap:
            break
        progress.report("spectrum", 1 - 8 / (8 + space.steps))
    return values[0], values[-1]


def _by_recurrence(operator: Operator, tolerance: float) -> tuple[float, float]:
    """Three terms and no basis: lost orthogonality repeats eigenvalues but does not move them."""
    product, pair = products.product(operator, 1), np.zeros((2, operator.n, 1), operator.dtype)
    pair[0] = noise(operator.n, 1)
    pair[0] /= np.linalg.norm(pair[0])
    entries, top, more = np.empty((0, 2)), -np.inf, 8  # each row: on the diagonal, and beside it
    while True:
        first, entries = len(entries), np.concatenate([entries, np.empty((more, 2))])
        steps, exhausted = _iterations.lanczos(product, pair, entries, first, tolerance)
        bottom, after = (_eigenvalue(entries[:steps], rank) for rank in (1, steps))
        if exhausted or after - top <= tolerance * max(-bottom, after):
            return bottom, after
        top, more = after, 2 + steps // 8
        progress.report("spectrum", 1 - 100 / (100 + steps))


def _eigenvalue(entries: Array, rank: int) -> float:
    """One eigenvalue of a tridiagonal matrix, counting from the bottom and from 1, by bisection."""
    if len(entries) == 1:
        return entries[0, 0]
    scale = abs(entries).max()  # bisection squares the entries
    diagonal, beside = entries.T / scale
    by_rank, default_tolerance = 2, 0
    values = lapack.dstebz(diagonal, beside[:-1], by_rank, 0, 0, rank, rank, default_tolerance, "E")
    return scale * values[1][0]
