"""Measure a table in two passes: its mean, its spread, and the rows that would distort both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from cksl import _core, _scan
from cksl._geometry.scaling import Scaler
from cksl._input.table import Table, check_finite
from cksl._runtime.rows import column_sums, csr_parts, subtract
from cksl._types import Array, Rows

# A row this many times farther from the mean than is typical would set the scale of all others.
_GROSSLY_DISTANT = 20


@dataclass(frozen=True)
class Summary:
    """A table's mean, and its spread: the root mean squared distance from that mean."""

    table: Table
    mean: Array
    spread: float
    squares: Array  # each row's squared distance from the mean
    full: Array | None  # the columns of a sparse table that are centered explicitly
    deviations: Array | None  # of a dense table: each column's summed distance from its first value
    limit: float  # the squared distance from the mean past which rows are left out; may be inf

    @property
    def varying(self) -> Array | None:
        """The columns of a dense table that are not constant, if many are."""
        if self.deviations is None or np.count_nonzero(self.deviations) >= 0.95 * self.table.p:
            return None
        return np.flatnonzero(self.deviations)

    def scaler(self, scale: float | Array | None = None, unit: bool = False) -> Scaler:
        """The scaler that subtracts the mean, and divides by ``scale`` or else by the spread."""
        dtype = self.table.dtype
        factor = (np.ones(self.table.p) / (self.spread if scale is None else scale)).astype(dtype)
        if self.full is None:
            return Scaler(self.mean.astype(dtype), factor, None, unit)
        center = self.mean * self.full
        shift = (self.mean - center) * factor
        return Scaler(center.astype(dtype), factor, shift.astype(dtype), unit)

    def trimmer(self) -> Callable[[Array], Array]:
        """A function that drops the grossly distant rows from a dense block of other rows."""
        return partial(_within, self.mean, self.limit)

    def about_origin(self) -> Self:
        """This summary for kernels that depend on where the origin is."""
        return replace(self, mean=np.zeros_like(self.mean))


def summarize(table: Table, keep: Array | None = None) -> Summary:
    """Measure a table, refusing NaN, inf and identical rows.

    If ``keep`` names rows of the data, rows grossly more distant than both these and the typical
    row are left out of the summary's table. Typical means the square of the mean root distance,
    which a few outliers barely move and which does not depend on the order of the rows.
    """
    while True:
        mean, full, deviations = _mean(table)
        measure = partial(_squared_distances, mean=mean, full=full)
        # Cutting sparse rows into blocks would take longer than measuring them.
        squares = table.map(measure, table.n if table.sparse else None)
        spread = float(squares.mean()) ** 0.5
        if not 0 < spread < np.inf:
            problem = "too large to square; rescale X" if spread else "identical"
            aside = f", but for {len(table.left_out)} far from the rest" * bool(len(table.left_out))
            raise ValueError(f"All rows of X ({table.n} sample(s)) are {problem}{aside}.")
        limit = np.inf
        if keep is not None:
            # One outlier among n rows drags the mean, so it seems at most about n times as far.
            ratio = min(max(table.n / 3, 4), _GROSSLY_DISTANT)
            radius = ratio * float(np.sqrt(np.sqrt(squares)).mean()) ** 2
            limit = max(radius**2, 4 * float(squares[table.position(keep)].max(initial=0)))
        if squares.max() <= limit:
            return Summary(table, mean, spread, squares, full, deviations, limit)
        table = table.without(np.flatnonzero(squares > limit))


def _within(mean: Array, limit: float, rows: Array) -> Array:
    near = _squared_distances(rows, mean, None) <= limit
    if near.all():
        return rows
    check_finite(rows[~near])
    return rows[near]


def _mean(table: Table) -> tuple[Array, Array | None, Array | None]:
    if table.sparse:
        rows = table.take(slice(None))
        sums, counts = _sparse_columns(rows)
        # A column whose mean dwarfs its spread has almost no zeros, so centering it fills little.
        full, origin = counts > 0.9 * table.n, np.zeros(table.p)
        if full.any():
            origin += rows[[0]].toarray()[0] * full
            sums = _sparse_columns(subtract(rows, origin))[0]
        return origin + sums / table.n, full, None
    # Summing about the first row gives a constant column exactly its value.
    origin = table.take(slice(0, 1))[0].astype(np.float64)
    sums, deviations = table.sum(partial(column_sums, origin=origin))
    check_finite(sums)
    return origin + sums / table.n, None, deviations


def _sparse_columns(rows: Rows) -> Array:
    """The sum of each column, and its number of stored values."""
    totals = np.zeros((rows.shape[1], 2))
    _scan.add_sparse_columns(*csr_parts(rows)[1:], totals)
    return totals.T


def _squared_distances(rows: Rows, mean: Array, full: Array | None) -> Array:
    if full is None:
        squares = np.empty(len(rows))
        _core.squared_distances(rows, mean, squares)
        return squares
    rows, shift = subtract(rows, mean * full), mean * ~full
    squares = np.full(rows.shape[0], shift @ shift)
    _scan.add_sparse_distances(*csr_parts(rows), shift, squares)
    return np.maximum(squares, 0)
