"""The top eigenvectors of normalized affinities N, whose spectrum lies in [−1, 1].

``null`` holds the known eigenvectors of eigenvalue 1 as orthonormal columns; those are passed over.
Both methods iterate on a block, since a single vector would find a repeated eigenvalue only once.
"""

import math

import numpy as np
from scipy import linalg

from cksl._operators.base import Operator
from cksl._sampling import noise
from cksl._solvers import chebyshev, direct
from cksl._solvers.krylov import Krylov
from cksl._solvers.small import eigh
from cksl._solvers.solve import iteration_limit, tolerance
from cksl._types import Array

_GAINS = {"float32": 1e3, "float64": 1e6}  # of one filter, which must leave the block its rank
_CROWDED = 0.5  # eigenvalues above this lie too close for a Krylov space of bearable size
_MOST_DEGREE = 500
_MOST_DIAGONALIZED = 10_000  # rows of a graph; that takes a minute or two


class _Deflated(Operator):
    """N with its null space moved to −2, below all else."""

    def __init__(self, inner: Operator, null: Array) -> None:
        self.inner, self.null, self.n, self.dtype = inner, inner.cast(null), inner.n, inner.dtype

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        return self.inner.product(x, scale, shift) - self.null @ (self.null.T @ x * (3 * scale))


def top_eigenvectors(operator: Operator, null: Array, count: int) -> Array:
    """``count`` eigenvectors, as columns."""
    deflated, vectors = _Deflated(operator, null), None
    if operator.n > max(64, 5 * count) + null.shape[1]:
        vectors = None if operator.sparse else _by_krylov(deflated, count)
        vectors = _by_filters(operator, null, count) if vectors is None else vectors
    if vectors is None and operator.sparse and operator.n > _MOST_DIAGONALIZED:
        raise np.linalg.LinAlgError(
            "The eigenvectors did not converge: the graph is too long and thin, or all but falls "
            "apart. Join it with more neighbors, or use LaplacianClassifier."
        )
    return direct.diagonalize(deflated)[1][:, operator.n - count :] if vectors is None else vectors


def _by_filters(operator: Operator, null: Array, count: int) -> Array | None:
    """Subspace iteration with Chebyshev polynomials that damp all below the block (Zhou & Saad).

    On a graph, Lanczos would spend more on keeping its basis orthogonal than on products.
    """
    tol, gain, steps = tolerance(operator.dtype), _GAINS[operator.dtype.name], 0
    x = noise(operator.n, 8 * math.ceil((1.3 * count + 6) / 8))
    while steps < _most_products(operator, x.shape[1]):
        x = x - null @ (null.T @ x)
        image = operator.product(x)
        values, turn = linalg.eigh(x.T @ image, x.T @ x, check_finite=False)
        x = x @ turn
        errors = image @ turn[:, -count:] - x[:, -count:] * values[-count:]
        residual = math.sqrt(np.einsum("ij,ij->j", errors, errors).max())
        if residual <= tol:
            return x[:, -count:]
        # The cut stays below the wanted eigenvalues even if the whole block shares one.
        cut = max(min(values[0], values[-count] - residual), -0.9)
        slowest, fastest = (_growth(value, cut) for value in (values[-count], 1))
        needed = math.log(4 * residual / tol) / slowest
        degree = math.ceil(min(needed, math.log(gain) / fastest, _MOST_DEGREE))
        *_, x = chebyshev.terms(operator, x, degree, (-1, cut))
        steps += degree
    return None


def _most_products(operator: Operator, width: int) -> int:
    """About as many as diagonalizing would cost."""
    return min(5 * operator.n, 200_000) + 1000 if operator.sparse else 10 * operator.n // width


def _growth(value: float, cut: float) -> float:
    """The log of what each degree multiplies an eigenvector by, when [−1, cut] is damped."""
    return math.acosh(1 + 2 * max(value - cut, 1e-15) / (1 + cut))


def _by_krylov(operator: _Deflated, count: int) -> Array | None:
    """Quick where the eigenvalues fall off, as a wide kernel's do."""
    start = noise(operator.n, count + 4)
    space = Krylov(operator, start - operator.null @ (operator.null.T @ start))
    while space.steps < iteration_limit(operator, count + 4, False) and space.advance():
        values, vectors = (part[..., -count:] for part in eigh(space.matrix))
        if values[0] > _CROWDED:
            break
        if space.remainder(vectors).max() <= tolerance(operator.dtype):
            return space.lift(vectors)
    return None
