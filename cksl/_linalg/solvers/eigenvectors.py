"""The top eigenvectors of normalized affinities N, whose spectrum lies in [−1, 1].

``null`` holds the known eigenvectors of eigenvalue 1 as orthonormal columns; those are passed over.
Both methods iterate on a block, since a single vector would find a repeated eigenvalue only once.
"""

import math

import numpy as np
from scipy import linalg

from cksl._linalg.operators.base import Operator, scaled_and_shifted
from cksl._linalg.solvers import chebyshev, direct
from cksl._linalg.solvers.krylov import Krylov
from cksl._linalg.solvers.small import eigh
from cksl._linalg.solvers.solve import iteration_limit, tolerance
from cksl._runtime.sampling import noise
from cksl._types import Array

_GAINS = {"float32": 1e3, "float64": 1e6}  # of one filter, which must leave the block its rank
_CROWDED = 0.5  # eigenvalues above this lie too close for a Krylov space of bearable size
_LEAST_SCALE = 1e-4  # residuals are relative to the top eigenvalue, which on a star is 0
_MOST_DEGREE = 500
_MOST_DIAGONALIZED = 10_000  # rows of a graph; that takes a minute or two


class _Deflated(Operator):
    """N with its null space moved to the eigenvalue ``home``."""

    def __init__(self, inner: Operator, null: Array, home: float) -> None:
        self.inner, self.null, self.home = inner, null, home
        self.n, self.dtype = inner.n, inner.dtype

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        # Projecting on both sides keeps the rounding of the eigenvalue 1 out of far smaller ones.
        along = self.null @ (self.null.T @ x)
        y = _without(self.null, self.inner.product(x - along)) + self.home * along
        return self.cast(scaled_and_shifted(y, x, scale, shift))


def _without(null: Array, x: Array) -> Array:
    return x - null @ (null.T @ x)


def top_eigenvectors(operator: Operator, null: Array, count: int) -> Array:
    """``count`` eigenvectors, as columns. Where iterating costs more, N is diagonalized."""
    vectors = None
    if operator.n > max(64, 5 * count) + null.shape[1]:
        vectors = (_by_filters if operator.is_graph else _by_krylov)(operator, null, count)
    if vectors is not None:
        return vectors
    if operator.is_graph and operator.n > _MOST_DIAGONALIZED:
        raise np.linalg.LinAlgError(
            "The eigenvectors did not converge: the graph is too long and thin, or all but falls "
            "apart. Join it with more neighbors, or use LaplacianClassifier."
        )
    deflated = _Deflated(operator, null, home=-2)
    remedy = "Use kernel='knn', or a lower n_components."
    return direct.diagonalize(deflated, remedy=remedy)[1][:, operator.n - count :]


def _by_filters(operator: Operator, null: Array, count: int) -> Array | None:
    """Subspace iteration with Chebyshev polynomials that damp all below the block (Zhou & Saad).

    On a graph, Lanczos would spend more on keeping its basis orthogonal than on products.
    """
    tol, gain, steps = tolerance(operator.dtype), _GAINS[operator.dtype.name], 0
    x = noise(operator.n, 8 * math.ceil((1.3 * count + 6) / 8))
    while steps < _most_products(operator, x.shape[1]):
        x = _without(null, x)
        image = operator.product(x)
        values, turn = linalg.eigh(x.T @ image, x.T @ x, check_finite=False)
        x = x @ turn
        errors = image @ turn[:, -count:] - x[:, -count:] * values[-count:]
        residual = math.sqrt(np.einsum("ij,ij->j", errors, errors).max())
        goal = tol * max(abs(values[-1]), _LEAST_SCALE)
        if residual <= goal:
            return x[:, -count:]
        # The cut stays below the wanted eigenvalues even if the whole block shares one.
        cut = max(min(values[0], values[-count] - residual), -0.9)
        slowest, fastest = (_growth(value, cut) for value in (values[-count], 1))
        needed = math.log(4 * residual / goal) / slowest
        degree = math.ceil(min(needed, math.log(gain) / fastest, _MOST_DEGREE))
        x = chebyshev.term(operator, x, degree, (-1, cut))
        steps += degree
    return None


def _most_products(operator: Operator, width: int) -> int:
    """About as many as diagonalizing would cost."""
    return min(5 * operator.n, 200_000) + 1000 if operator.is_graph else 10 * operator.n // width


def _growth(value: float, cut: float) -> float:
    """The log of what each degree multiplies an eigenvector by, when [−1, cut] is damped."""
    return math.acosh(1 + 2 * max(value - cut, 1e-15) / (1 + cut))


def _by_krylov(operator: Operator, null: Array, count: int) -> Array | None:
    """Quick where the eigenvalues fall off, as a wide kernel's do."""
    tol, width = tolerance(operator.dtype), count + 4
    space = Krylov(_Deflated(operator, null, home=0), _without(null, noise(operator.n, width)))
    while space.steps < iteration_limit(operator, width, False) and space.advance():
        values, vectors = (part[..., -count:] for part in eigh(space.matrix))
        if values[0] > _CROWDED:
            return _by_filters(operator, null, count)
        if space.remainder(vectors).max() <= tol * values[-1]:
            x = _without(null, space.lift(vectors))
            # An eigenvalue at or below 0 has no lead over the null space.
            return x if np.linalg.norm(x, axis=0).min() > 1 - tol**0.5 else None
    return None
