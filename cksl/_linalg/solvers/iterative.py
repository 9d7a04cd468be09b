"""Solve A x = b from products alone. A is symmetric, and may be indefinite.

Each function stops at a relative residual of ``tol`` or after ``max_iter`` products, and returns
x, the residual that it reached and the number of products.
"""

import math

import numpy as np

from cksl import _iterations
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import products
from cksl._linalg.solvers.krylov import Krylov
from cksl._runtime import progress
from cksl._runtime.memory import aligned
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_GROUP = 16  # columns that a thread takes, of many: they stay in cache, and fill whole registers


def _report(residual: float, tol: float) -> None:
    progress.report("solve", math.log(max(residual, tol)) / math.log(tol))


def galerkin(operator: Operator, b: Array, tol: float, max_iter: int) -> tuple[Array, float, int]:
    """The x in the block Krylov space of b whose residual is orthogonal to that space."""
    space = Krylov(operator, b)
    if not space.extend():
        return b, 0, 0
    first = (space.basis @ b).astype(np.float64)
    while True:
        projected = np.zeros((len(space), b.shape[1]))
        projected[: len(first)] = first
        try:
            z = np.linalg.solve(space.matrix, projected)
            residual = float(np.linalg.norm(space.remainder(z)) / np.linalg.norm(first))
        except np.linalg.LinAlgError:
            z, residual = projected, math.inf
        _report(residual, tol)
        if residual <= tol or space.steps >= max_iter:
            return space.lift(z), residual, space.steps
        if not space.advance():  # the space is invariant, so what remains is rounding
            return space.lift(z), tol if residual < math.inf else residual, space.steps


def conjugate_gradient(
    operator: Operator, b: Array, tol: float, max_iter: int
) -> tuple[Array, float, int]:
    """Conjugate gradients on all the columns as one long vector, in four vectors of memory.

    Many columns go in groups, each held to ``tol`` and ``max_iter``.
    """
    groups = spans(b.shape[1], b.shape[1] if b.shape[1] <= 1.5 * _GROUP else _GROUP)
    in_turn = len(groups) == 1 or products.is_long(operator, _GROUP)

    def solve(own: slice) -> tuple[Array, float, int]:
        return _descend(operator, b[:, own], tol, max_iter, in_turn)

    x, residuals, steps = zip(*parallel_map(solve, groups, quick=in_turn), strict=True)
    return np.hstack(x), float(np.max(residuals)), max(steps)


def _descend(
    operator: Operator, b: Array, tol: float, max_iter: int, alone: bool
) -> tuple[Array, float, int]:
    x, r, p, _ = state = aligned((4, *b.shape), operator.dtype, zeros=True)
    r[:] = p[:] = b
    start = float(np.vdot(r, r))

    def report(square: float) -> None:
        _report(math.sqrt(square / start), tol)

    product, goal = products.product(operator, b.shape[1], alone), tol**2 * start
    square, steps = _iterations.conjugate_gradient(product, state, start, goal, max_iter, report)
    if not steps:
        return x, 0, 0
    # The recurrence can drift from the true residual, which in turn cannot fall below rounding.
    rounding = 100 * np.finfo(x.dtype).eps * np.linalg.norm(x)
    true = float(np.linalg.norm(b - operator.product(x)) - rounding) / 2
    return x, max(math.sqrt(square), true) / math.sqrt(start), steps
