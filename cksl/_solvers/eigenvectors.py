"""The top eigenvectors of normalized affinities N, whose spectrum lies in [−1, 1].

``null`` holds the known eigenvectors of eigenvalue 1 as orthonormal columns; those are passed over.
"""

import math

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from cksl._operators.base import Operator
from cksl._sampling import noise
from cksl._solvers import chebyshev, direct
from cksl._solvers.solve import iteration_limit, refuse_unconverged, tolerance
from cksl._types import Array

_GAIN = 1e6  # of one filter; its square, in the Gram matrix, must leave digits in float64
_MOST_DEGREE = 2000


def top_eigenvectors(operator: Operator, null: Array, count: int) -> Array:
    """``count`` eigenvectors, as columns."""
    if operator.n <= max(64, 5 * count) + null.shape[1]:
        stop = operator.n - null.shape[1]
        return direct.diagonalize(operator)[1][:, stop - count : stop]
    return (_by_filters if operator.sparse else _by_lanczos)(operator, null, count)


def _by_filters(operator: Operator, null: Array, count: int) -> Array:
    """Subspace iteration with Chebyshev polynomials that damp all below the block (Zhou & Saad).

    On a graph, Lanczos would spend more on keeping its basis orthogonal than on products.
    """
    tol, steps = tolerance(operator.dtype), 0
    x = noise(operator.n, 8 * math.ceil((1.3 * count + 6) / 8))
    while True:
        x -= null @ (null.T @ x)
        image = operator.product(x)
        values, turn = linalg.eigh(x.T @ image, x.T @ x, check_finite=False)
        x = x @ turn
        errors = image @ turn[:, -count:] - x[:, -count:] * values[-count:]
        residual = math.sqrt(np.einsum("ij,ij->j", errors, errors).max())
        if residual <= tol:
            return x[:, -count:]
        if steps > iteration_limit(operator, x.shape[1], False):
            refuse_unconverged(residual, tol, steps)
        # The cut stays below the wanted eigenvalues even if the whole block shares one.
        cut = max(min(values[0], values[-count] - residual), -0.9)
        slowest, fastest = (_growth(value, cut) for value in (values[-count], 1))
        needed = math.log(4 * residual / tol) / slowest
        degree = math.ceil(min(needed, math.log(_GAIN) / fastest, _MOST_DEGREE))
        *_, x = chebyshev.terms(operator, x, degree, (-1, cut))
        steps += degree


def _growth(value: float, cut: float) -> float:
    """The log of what each degree multiplies an eigenvector by, when [−1, cut] is damped."""
    return math.acosh(1 + 2 * max(value - cut, 1e-15) / (1 + cut))


def _by_lanczos(operator: Operator, null: Array, count: int) -> Array:
    def product(x: Array) -> Array:  # sends the null space below the rest of the spectrum
        return operator.product(x.reshape(-1, 1), 1, 2).ravel() - null @ (3 * x @ null)

    shifted = LinearOperator((operator.n, operator.n), product, dtype=np.float64)
    start, size = noise(operator.n, 1)[:, 0], max(2 * count + 1, 32)
    return eigsh(shifted, count, which="LA", v0=start, ncv=size, tol=tolerance(operator.dtype))[1]
