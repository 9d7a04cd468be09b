"""Choose a solver for a ``System``, run it, and refuse an answer that cannot be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import direct, iterative
from cksl._linalg.solvers.system import System
from cksl._runtime import memory
from cksl._runtime.sampling import noise
from cksl._types import Array

_MOST_BASIS_VECTORS = 3000  # beyond this, the projected problem is itself slow to solve
_DIRECT_FALLBACK_ORDER = 30_000  # factoring this many rows takes a minute or two


@dataclass(frozen=True)
class Solution:
    """f, and how it was reached. Direct solvers have no residual to report."""

    f: Array
    solver: str
    n_iter: int = 1
    residual: float | None = None


def tolerance(dtype: np.dtype, tol: Any = "auto") -> float:
    """The relative residual to stop at: by default, enough for six digits in float64."""
    if tol == "auto":
        return 1e-9 if dtype == np.float64 else 1e-5
    return max(float(tol), float(np.finfo(dtype).eps))


def solve(
    system: System,
    targets: Array,
    solver: str = "auto",
    tol: Any = "auto",
    max_iter: int | None = None,
    buffer: Array | None = None,
) -> Solution:
    """Solve a system for these targets. A direct solver may destroy ``buffer``."""
    options = (solver, tolerance(system.dtype, tol), max_iter, buffer)
    return by_class(lambda columns: _solve(system, columns, *options), targets)


def by_class(method: Callable[[Array], Solution], targets: Array) -> Solution:
    """Apply a method with f(−y) = −f(y) to each class's targets. Two classes need one solve."""
    if targets.shape[1] != 2 or abs(targets.sum(axis=1)).max() > 1e-14 * abs(targets).max():
        return method(targets)
    solution = method(targets[:, :1])
    return replace(solution, f=np.concatenate([solution.f, -solution.f], axis=1))


def _solve(
    system: System,
    targets: Array,
    solver: str,
    tol: float,
    max_iter: int | None,
    buffer: Array | None,
) -> Solution:
    b = system.right_side(targets)
    if solver == "iterative" or (solver == "auto" and system.n > _direct_order(system, b)):
        size = (4 if system.order > 1 else 1) * system.n**2 * system.dtype.itemsize
        fallback = solver == "auto" and max_iter is None and system.n <= _DIRECT_FALLBACK_ORDER
        limit = max_iter or iteration_limit(system, b.shape[1], fallback)
        method = iterative.conjugate_gradient if system.is_graph else iterative.galerkin
        h, residual, steps = method(system, b, tol, limit)
        if residual <= tol:
            check_growth(h, b)
            return Solution(system.solution(h, targets), "iterative", steps, residual)
        if not (fallback and memory.fits(size)):
            refuse_unconverged(residual, tol, steps)
    h, solver = _factor(system, b, solver, buffer)
    return Solution(system.solution(h, targets), solver)


def _direct_order(system: System, b: Array) -> int:
    """The order up to which factoring beats iterating, as the solver benchmark finds it."""
    if system.is_graph:
        return min((75 + 2 * b.shape[1]) * system.order**2 + 150 * system.order, 3000)
    return 400 + 25 * b.shape[1] if system.order == 1 else 250 + 14 * b.shape[1]


def iteration_limit(operator: Operator, width: int, fallback: bool) -> int:
    """The most products to try. With a fallback, stop once they have cost what factoring would."""
    if operator.is_graph:
        return max(operator.n, 1000) if fallback else 50_000
    vectors = min(_MOST_BASIS_VECTORS, operator.n // 8) if fallback else _MOST_BASIS_VECTORS
    return max(vectors // max(width - 1, 1), 20)


def _factor(system: System, b: Array, solver: str, buffer: Array | None) -> tuple[Array, str]:
    blocks = [b]
    if system.order == 1:  # a random column shows a singularity even where b is blind to it
        blocks.append(system.cast(noise(system.n, 1)))
    else:
        system.power  # noqa: B018  (computed once, before the threads ask for its panels)
    sides = np.hstack(blocks)
    if solver == "eigh":
        h = direct.by_eigenvectors(system, sides, buffer)
    elif solver == "cholesky" and system.e[0] >= 0:  # QLDS's is indefinite by design
        if (h := direct.cholesky(system, sides, buffer)) is None:
            raise np.linalg.LinAlgError(
                "The system is indefinite or singular, so solver='cholesky' cannot solve it. "
                "Use solver='auto', or a larger alpha."
            )
    else:
        # Cholesky is tried only while the kernel would survive its failure.
        h = direct.cholesky(system, sides) if buffer is None and system.e[0] >= 0 else None
        solver = "ldl" if h is None else "cholesky"
        h = direct.indefinite(system, sides, buffer) if h is None else h
    if h is None:
        refuse_singular()
    check_growth(h, sides)
    return h[:, : b.shape[1]], solver


def growth_limit(dtype: np.dtype) -> float:
    """How much larger than b a solution may be before rounding has taken its digits."""
    return 1e11 if dtype == np.float64 else 2e5


def check_growth(h: Array, b: Array) -> None:
    """Refuse a solution so large that the matrix is singular to working precision."""
    found, given = (np.abs(x.T, order="C").max(axis=1) for x in (h, b))
    if not (found / growth_limit(b.dtype) <= given).all():
        refuse_singular()


def refuse_singular() -> NoReturn:
    """Raise the error for a singular system."""
    raise np.linalg.LinAlgError(
        "The system is singular to working precision: alpha lies on an eigenvalue of the kernel "
        "of the unlabeled rows, or order is too high. Change alpha, lower order, or use float64."
    )


def refuse_unconverged(residual: float, tol: float, steps: int) -> NoReturn:
    """Raise the error for an iteration that ran out."""
    raise np.linalg.LinAlgError(
        f"The iteration did not converge: its residual is {residual:.1e} after {steps} steps, "
        f"and tol={tol:.1e}. Raise max_iter or tol. Where there is an alpha, an order or a "
        "solver, move it away from the kernel's eigenvalues, lower it, or use 'eigh'."
    )
