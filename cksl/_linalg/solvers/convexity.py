"""QLDS's loss is strictly convex if and only if λ is above every eigenvalue of −diag(d) K."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigs

from cksl._linalg.operators.base import Operator
from cksl._runtime.sampling import noise
from cksl._types import Array

_ROUNDING = 1e-4


def negative_part(spectrum: tuple[float, float]) -> float:
    """How far K's bottom eigenvalue is under 0, beside the top one. Of a graph it is about 1.

    The loss is convex for any labels while α_l times this is under λ / top(K).
    """
    depth = -spectrum[0] / spectrum[1]
    return depth if depth > _ROUNDING else 0


def check_convex(
    operator: Operator,
    spectrum: tuple[float, float],
    rows: Array,
    reg: float,
    alpha_l: float,
    alpha_u: float,
) -> None:
    """Raise a ``ValueError`` unless the loss with λ = reg · top is convex."""
    if max(alpha_u, -alpha_l, alpha_l * negative_part(spectrum)) <= reg:
        return
    top = spectrum[1]
    weights = np.full((operator.n, 1), alpha_u / top)
    weights[rows] = -alpha_l / top
    if operator.n <= 100:
        values = np.linalg.eigvals(weights * operator.to_array())
    else:
        shape, start = (operator.n, operator.n), noise(operator.n, 1)[:, 0]
        weighted = LinearOperator(
            shape, lambda x: weights * operator.product(x[:, None]), dtype=float
        )
        values = eigs(weighted, 1, which="LR", v0=start, tol=1e-10, return_eigenvectors=False)
    least = values.real.max()
    if reg <= least:
        raise ValueError(
            f"The loss is not convex with alpha_l={alpha_l}, alpha_u={alpha_u} and reg={reg}. "
            f"Raise reg above {least:.6g}, or lower alpha_u; on a graph, alpha_l too."
        )
