"""The p × p covariance of some points, known by its products, and its top eigenvectors."""

import numpy as np
from scipy import linalg, sparse

from cksl._geometry.kernels import Kernel, kernel_triangle
from cksl._geometry.scaling import Points, Scaler
from cksl._input.table import Table
from cksl._linalg.operators.factor import DenseFactor, SparseFactor
from cksl._linalg.operators.triangle import Triangle
from cksl._linalg.solvers.small import eigh
from cksl._types import Array

_SPARE_AXES = 14  # iterated beside those wanted, which then converge sooner
_POWER_STEPS = 5  # more do not change the accuracy, even on the flat spectrum of text
_GRAM_ORDER = 1500  # up to so many dense rows or columns, dot products cost less than the steps
_GRAM_BLOCK = 2048  # rows, so that adding up the blocks' matrices costs little beside making them


class Scatter:
    """Zᵀ Z / n, where Z holds points that were put in ``scaler``, less their mean."""

    def __init__(self, points: Points, scaler: Scaler) -> None:
        self.points, self.scaler = points, scaler
        rows = points.rows
        self.factor = SparseFactor(rows) if sparse.issparse(rows) else DenseFactor(Table(rows))

    def product(self, axes: Array) -> Array:
        """The covariance times some axes."""
        return self._transposed_times(_centered(self._times(axes))) / len(self.points)

    def _matrix(self) -> Array:
        """The covariance of dense points, in full."""
        rows = self.points.rows
        mean = rows.mean(axis=0)
        return Table(rows).sum(lambda z: z.T @ z, _GRAM_BLOCK) / len(rows) - np.outer(mean, mean)

    def trace(self) -> float:
        """The variance along all axes."""
        n = len(self.points)
        mean = self._transposed_times(np.full((n, 1), 1 / n, self.factor.dtype))
        return float(self.points.norms.mean() - np.square(mean).sum())

    def top(self, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The largest variances, falling; their axes; and the points' mean along those.

        They come from subspace iteration. Its start is drawn among the columns, so the result does
        not depend on the order of the rows.
        """
        (n, p), cast = self.points.rows.shape, self.factor.cast
        axes = cast(rng.standard_normal((p, min(count + _SPARE_AXES, p))))
        if axes.shape[1] < n < p:
            axes = self._iterate_among_rows(axes)
        elif axes.shape[1] < p:
            narrow = isinstance(self.factor, DenseFactor) and p <= _GRAM_ORDER
            product = self._matrix().dot if narrow else self.product
            for _ in range(_POWER_STEPS):
                axes = product(_independent(axes))
        axes = _orthonormal(axes)
        coordinates = self._times(axes)
        deviations = _centered(coordinates.astype(np.float64))
        variances, turn = eigh(deviations.T @ deviations / n)
        turn = cast(turn[:, ::-1][:, :count])
        mean = coordinates.mean(axis=0) @ turn
        return cast(np.maximum(variances[::-1][:count], 0)), axes @ turn, mean

    def _iterate_among_rows(self, axes: Array) -> Array:
        """The same steps, with the shorter vectors that fewer rows than columns give."""
        gram = None
        if isinstance(self.factor, DenseFactor) and len(self.points) <= _GRAM_ORDER:
            empty = Triangle.empty(self.factor.n, self.factor.dtype, "Use fewer rows.")
            gram = kernel_triangle(Kernel("linear", self.scaler), self.points, empty)
        x = _centered(_independent(_centered(self._times(axes))))
        for _ in range(_POWER_STEPS - 1):
            image = self._times(self._transposed_times(x)) if gram is None else gram.product(x)
            x = _centered(_independent(_centered(image)))
        return self._transposed_times(x)

    def _times(self, axes: Array) -> Array:
        axes = self.factor.cast(axes)
        return less_shift(self.factor.times(axes), self.points, self.scaler, axes)

    def _transposed_times(self, x: Array) -> Array:
        product = self.factor.transposed_times(x)
        if self.scaler.shift is not None:
            product -= np.outer(self.scaler.shift, _row_weights(self.points) @ x)
        return product


def less_shift(product: Array, points: Points, scaler: Scaler, axes: Array) -> Array:
    """Complete ``points.rows @ axes`` with the centering that sparse rows leave implicit."""
    if scaler.shift is not None:
        product -= np.outer(_row_weights(points), scaler.shift @ axes)
    return product


def _row_weights(points: Points) -> Array:
    """What each sparse row, and the shift that it leaves implicit, was multiplied by."""
    return np.ones_like(points.norms) if points.offsets is None else points.offsets[:, 1]


def _centered(x: Array) -> Array:
    return x - x.mean(axis=0)


def _independent(x: Array) -> Array:
    """Columns with the same span that are far from parallel, at a third of the cost of QR."""
    return linalg.lu(x, permute_l=True, check_finite=False)[0]


def _orthonormal(x: Array) -> Array:
    return linalg.qr(x, mode="economic", check_finite=False)[0]
