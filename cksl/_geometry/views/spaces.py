"""The spaces in which rows are compared. Each maps a block of rows to ``Points``.

All but the linear one end by dividing a centered row x by √(‖x‖² + 4 · mean ‖x‖² / d), for rows
that spread over d dimensions. With many dimensions that is the unit sphere, where the length of a
document or the brightness of an image no longer counts. With few, the distance from the center is
kept.

Sparse rows stay sparse throughout, and give the same dot products as dense ones.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cksl._geometry.scaling import Points, Scaler
from cksl._geometry.summary import Summary, summarize
from cksl._geometry.views.column_scales import ColumnScales, column_spreads
from cksl._geometry.views.scatter import Scatter, less_shift
from cksl._input.table import Table
from cksl._runtime.rows import arcsinh, times, with_data
from cksl._runtime.state import saved
from cksl._types import Array, Rows

NARROW = 64  # so few columns, besides indicators, get a linear space with as many components
_SOFTNESS = 4  # rows in a plane keep their distance from the center; in 40 dimensions, little
_RARE_LEVEL, _FAINT = 1 / 3, 0.03  # the variance of a level that 3% of the rows have; its factor
_TRACE_PROBES = 16  # enough to count dimensions to within a third


@saved
@dataclass(frozen=True)
class Space:
    """Rows put in the scaler ``first``, passed through asinh if ``asinh``, and put in ``last``."""

    first: Scaler
    asinh: bool
    last: Scaler

    def __call__(self, rows: Rows) -> Points:
        return self.last(_first_scaling(rows, self.first, self.asinh, self.last.center.dtype))


@saved
@dataclass(frozen=True)
class Components:
    """The principal components of a ``space``, put in the scaler ``last``.

    ``variances`` fall, and ``total`` is the variance along all axes.
    """

    space: "Space | Components"
    axes: Array
    variances: Array
    total: float
    last: Scaler

    def __call__(self, rows: Rows) -> Points:
        return self.last(self.coordinates(rows))

    def coordinates(self, rows: Rows) -> Array:
        """Some rows along the axes, before the last scaler."""
        return self.along_axes(self.space(rows))

    def along_axes(self, points: Points) -> Array:
        """The coordinates of points of ``space``."""
        return less_shift(times(points.rows, self.axes), points, self.space.last, self.axes)


def plain_space(scales: ColumnScales, dtype: Any) -> tuple[Space, Points]:
    """The space of the columns in their own units, and the sample's points in it."""
    return _centered_space(scales.sample, scales.own_units, dtype, soft=True)


def standardized_space(
    scales: ColumnScales, dtype: Any, rng: np.random.Generator
) -> tuple[Space, Points]:
    """As ``plain_space``, with columns standardized before and after asinh shortens their tails."""
    first, variances = scales.standard, scales.variances
    scaled = _first_scaled(scales.sample.table, first, True, dtype)
    summary = summarize(scaled)
    last = summary.scaler(column_spreads(summary) / np.sqrt(np.where(variances > 0, variances, 1)))
    points, trace = last.place(scaled, out=scaled.data), float(variances.sum())
    probes = rng.standard_normal((scaled.p, _TRACE_PROBES))
    trace_of_square = np.square(Scatter(points, last).product(probes)).sum(axis=0).mean()
    last = _soften(last, mean_square=trace, dimensions=trace**2 / trace_of_square)
    return Space(first, True, last), last.points(points.rows)


def linear_space(scales: ColumnScales, dtype: Any) -> tuple[Space, Points]:
    """The standardized columns and no more, so that linear relations among them stay exact.

    If there are more columns than components to hold them, rare levels of categories are faint.
    They would take the place of a small difference between two amounts.
    """
    first = scales.standard
    if np.count_nonzero(scales.variances) > NARROW:
        faint = np.where(scales.variances < _RARE_LEVEL, _FAINT, 1).astype(first.factor.dtype)
        shift = None if first.shift is None else first.shift * faint
        first = replace(first, factor=first.factor * faint, shift=shift)
    return _centered_space(scales.sample, first, dtype, soft=False)


def _centered_space(sample: Summary, first: Scaler, dtype: Any, soft: bool) -> tuple[Space, Points]:
    scaled = _first_scaled(sample.table, first, False, dtype)
    last = summarize(scaled).scaler()
    last = _soften(last, mean_square=1, dimensions=scaled.p) if soft else last
    return Space(first, False, last), last.place(scaled, out=scaled.data)


def principal_components(
    space: Space | Components, points: Points, count: int, rng: np.random.Generator
) -> Components:
    """The top ``count`` components of a sample's points."""
    scatter = Scatter(points, space.last)
    variances, axes, mean = scatter.top(count, rng)
    return Components(space, axes, variances, scatter.trace(), soft_normalizer(mean, variances))


def soft_normalizer(mean: Array, variances: Array, keep_lengths: bool = False) -> Scaler:
    """The last scaler of some components. To ``keep_lengths``, it draws in only far outliers."""
    total = variances.sum()
    dimensions = 1 if keep_lengths else total**2 / (variances @ variances)
    return _soften(Scaler(mean, np.ones_like(mean)), total, dimensions)


def _first_scaled(table: Table, scaler: Scaler, asinh: bool, dtype: Any) -> Table:
    step = partial(_first_scaling, scaler=scaler, asinh=asinh, dtype=dtype)
    return Table(table.take(slice(None), step) if table.sparse else table.map(step))


def _first_scaling(rows: Rows, scaler: Scaler, asinh: bool, dtype: Any) -> Rows:
    z = scaler.coordinates(rows).astype(dtype, copy=False)
    if not asinh:
        return z
    if scaler.shift is None:
        return arcsinh(z)
    # Taking away what a zero would become, the same all down a column, keeps the rows sparse.
    shift = scaler.shift.astype(dtype)[z.indices]
    return with_data(z, arcsinh(z.data - shift) + arcsinh(shift))


def _soften(scaler: Scaler, mean_square: float, dimensions: float) -> Scaler:
    return replace(scaler, unit=True, softness=float(_SOFTNESS * mean_square / dimensions))
