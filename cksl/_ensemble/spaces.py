"""The spaces in which rows are compared. Each maps a block of rows to ``Points``.

All end by dividing a centered row x by √(‖x‖² + 4 · mean ‖x‖² / d), for rows that spread over d
dimensions. With many dimensions that is the unit sphere, where the length of a document or the
brightness of an image no longer counts. With few, the distance from the center is kept.

Sparse rows stay sparse throughout, and give the same dot products as dense ones.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg, sparse

from cksl._input.frame import Frame, Points
from cksl._input.rows import with_data
from cksl._input.survey import Survey, survey
from cksl._input.table import Table
from cksl._operators.factor import DenseFactor, SparseFactor
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_SOFTNESS = 4  # rows in a plane keep their distance from the center; in 40 dimensions, little
_SPARE_AXES = 14  # iterated beside those wanted, which then converge sooner
_POWER_STEPS = 6  # more do not change the accuracy, even on the flat spectrum of text
_TRACE_PROBES = 16  # enough to count dimensions to within a third


@saved
@dataclass(frozen=True)
class Space:
    """Rows put in the frame ``first``, passed through asinh if ``tamed``, and put in ``last``."""

    first: Frame
    tamed: bool
    last: Frame

    def __call__(self, rows: Rows) -> Points:
        return self.last(_halfway(rows, self.first, self.tamed, self.last.center.dtype))


@saved
@dataclass(frozen=True)
class Components:
    """The principal components of a ``space``, put in the frame ``last``.

    ``variances`` fall, and ``total`` is the variance along all axes.
    """

    space: Space
    axes: Array
    variances: Array
    total: float
    last: Frame

    def __call__(self, rows: Rows) -> Points:
        return self.last(self.along_axes(self.space(rows)))

    def along_axes(self, points: Points) -> Array:
        """The coordinates of points of ``space``."""
        return _less_shift(points.rows @ self.axes, points, self.space.last, self.axes)


def plain_space(sample: Survey, dtype: Any) -> tuple[Space, Points]:
    """The space of the columns in their own units, and the sample's points in it."""
    first = sample.frame()
    rows = _halfway(sample.table.take(slice(None)), first, False, dtype)
    last = _soften(survey(Table(rows)).frame(), mean_square=1, dimensions=rows.shape[1])
    return Space(first, False, last), last(rows)


def tamed_space(sample: Survey, dtype: Any, rng: np.random.Generator) -> tuple[Space, Points]:
    """As ``plain_space``, with columns standardized before and after asinh shortens their tails."""
    first = _standardizing(sample)
    rows = _halfway(sample.table.take(slice(None)), first, True, dtype)
    last = _standardizing(survey(Table(rows)))
    trace = int(np.count_nonzero(last.factor))
    probes = rng.standard_normal((rows.shape[1], _TRACE_PROBES))
    trace_of_square = np.square(_Covariance(last(rows), last).product(probes)).sum(axis=0).mean()
    last = _soften(last, mean_square=trace, dimensions=trace**2 / trace_of_square)
    return Space(first, True, last), last(rows)


def principal_components(
    space: Space, points: Points, count: int, rng: np.random.Generator
) -> Components:
    """The top ``count`` components of a sample's points, by subspace iteration.

    The start is drawn among the columns, so the result does not depend on the order of the rows.
    """
    covariance, p = _Covariance(points, space.last), points.rows.shape[1]
    image = rng.standard_normal((p, min(count + _SPARE_AXES, p)))
    for _ in range(1 if image.shape[1] == p else _POWER_STEPS):
        basis = linalg.qr(image.astype(points.norms.dtype), mode="economic", check_finite=False)[0]
        image = covariance.product(basis)
    variances, rotation = linalg.eigh(basis.T @ image)
    variances, axes = np.maximum(variances[::-1][:count], 0), basis @ rotation[:, ::-1][:, :count]
    total, mean = variances.sum(), covariance.times(axes).mean(axis=0)
    last = _soften(Frame(mean, np.ones_like(mean)), total, total**2 / (variances @ variances))
    return Components(space, axes, variances, covariance.trace(), last)


class _Covariance:
    """The p × p covariance of points that were put in ``frame``, known by its products."""

    def __init__(self, points: Points, frame: Frame) -> None:
        self.points, self.frame = points, frame
        rows = points.rows
        self.factor = SparseFactor(rows) if sparse.issparse(rows) else DenseFactor(Table(rows))

    def times(self, axes: Array) -> Array:
        axes = self.factor.cast(axes)
        return _less_shift(self.factor.times(axes), self.points, self.frame, axes)

    def transposed_times(self, x: Array) -> Array:
        product = self.factor.transposed_times(x)
        if self.frame.shift is not None:
            product -= np.outer(self.frame.shift, _row_weights(self.points) @ x)
        return product

    def product(self, axes: Array) -> Array:
        coordinates = self.times(axes)
        return self.transposed_times(coordinates - coordinates.mean(axis=0)) / len(self.points)

    def trace(self) -> float:
        n = len(self.points)
        mean = self.transposed_times(np.full((n, 1), 1 / n, self.factor.dtype))
        return float(self.points.norms.mean() - np.square(mean).sum())


def _halfway(rows: Rows, frame: Frame, tamed: bool, dtype: Any) -> Rows:
    z = frame.coordinates(rows).astype(dtype, copy=False)
    if not tamed:
        return z
    if frame.shift is None:
        return np.arcsinh(z, out=z)
    # Taking away what a zero would become, the same all down a column, keeps the rows sparse.
    shift = frame.shift.astype(dtype)[z.indices]
    return with_data(z, np.arcsinh(z.data - shift) + np.arcsinh(shift))


def _standardizing(sample: Survey) -> Frame:
    """The frame in which each column has variance 1, or is left out if it is constant."""
    frame, table = sample.frame(), sample.table

    def sums_of_squares(rows: Rows) -> Array:
        z = frame.coordinates(rows)
        if sparse.issparse(z):
            return np.bincount(z.indices, np.square(z.data, dtype=np.float64), table.p)
        return np.einsum("ij,ij->j", z, z).astype(np.float64)

    variances = table.sum(sums_of_squares) / table.n
    if frame.shift is not None:
        variances -= np.square(frame.shift, dtype=np.float64)
    return sample.frame(np.where(variances > 0, sample.spread * np.sqrt(abs(variances)), np.inf))


def _soften(frame: Frame, mean_square: float, dimensions: float) -> Frame:
    return replace(frame, unit=True, softness=float(_SOFTNESS * mean_square / dimensions))


def _row_weights(points: Points) -> Array:
    """What each sparse row, and the shift that it leaves implicit, was multiplied by."""
    return np.ones_like(points.norms) if points.offsets is None else points.offsets[:, 1]


def _less_shift(product: Array, points: Points, frame: Frame, axes: Array) -> Array:
    """Complete ``points.rows @ axes`` with the centering that sparse rows leave implicit."""
    if frame.shift is not None:
        product -= np.outer(_row_weights(points), frame.shift @ axes)
    return product
