"""Keep a few extreme cells from setting the scale of their columns.

Distances square every difference, so one cell in twenty at −999 would hide all the others. Three
repairs are learned from a sample of the rows, in this order:

1. A placeholder such as −999, which several columns share, counts as missing.
2. Stray cells beyond a wide gap are drawn in to a fence.
3. A long tail, as of incomes or counts, is put on a logarithmic scale.

The last two keep the order of the values. A far cluster that is as tight as the rest of its column
may be a class, and is left where it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cksl._input.table import Table, check_finite
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_NINES = [
    float("9" * digits + decimals) for digits in range(2, 10) for decimals in ("", ".9", ".99")
]
PLACEHOLDERS = np.array([*_NINES, *np.negative(_NINES), -9, -999.25])
_SHARED = 3  # columns; in fewer, 999 may be a price or a cap, and is only drawn in
_SAMPLE_VALUES, _SAMPLE_ROWS = 2**18, (256, 4096)
_WIDEST = 2048  # longer rows are text or pixels, where no single column sets the scale
_LEAST_CELLS = 20  # that differ from the median; fewer show no scale
_FAR = 8  # typical deviations from the median, which is 5.4 standard ones in a normal column
_GAP = 4  # before stray cells, in ranges of the others
_STRAYS = 0.05  # the largest share of cells that can stray, unless they are all one value
_FENCE = 0.25  # ranges beyond the last ordinary cell
_LONG_TAIL = 3  # the root mean square deviation over the typical one; a normal column has 1.5
_LINEAR_SHARE = 0.2  # of a skewed column's cells lie below the start of its logarithmic scale
_FAR_ROWS = 0.01  # so few rows that are far in most columns are outliers, which a fit sets aside


@saved
@dataclass(frozen=True)
class Placeholder:
    """A ``value`` that stands for a missing cell in some ``columns``."""

    columns: Array
    value: float

    def __call__(self, cells: Array) -> Array:
        return np.where(cells == self.value, np.nan, cells)


@saved
@dataclass(frozen=True)
class Tails:
    """f(x) − f(0) in some ``columns``, so that sparse rows stay so.

    f clips x between ``low`` and ``high``. Where ``width`` is not NaN, it then takes
    unit · asinh((x − origin) / width).
    """

    columns: Array
    low: Array
    high: Array
    origin: Array
    width: Array
    unit: Array

    def __call__(self, cells: Array, at: Array | slice = slice(None)) -> Array:
        """The cells are from the columns ``at`` these places among ours."""

        def f(x: Array | float) -> Array:
            x = np.clip(x, self.low[at], self.high[at])
            logs = self.unit[at] * np.arcsinh((x - self.origin[at]) / self.width[at])
            return np.where(np.isnan(logs), x, logs)

        return f(cells) - f(0.0)


Repair = Placeholder | Tails


def repaired(table: Table, repairs: Sequence[Repair]) -> Rows:
    """A repaired copy of all the rows. Sparse ones cannot take a placeholder's NaN."""
    if table.sparse:
        (tails,), rows = repairs, table.take(slice(None)).copy()
        assert isinstance(tails, Tails)
        own = np.flatnonzero(np.isin(rows.indices, tails.columns))
        check_finite(rows.data[own])
        rows.data[own] = tails(rows.data[own], np.searchsorted(tails.columns, rows.indices[own]))
        return rows

    def repair_block(rows: Array) -> Array:
        rows = rows.copy()
        for repair in repairs:
            rows[:, repair.columns] = repair(rows[:, repair.columns])
        return rows

    return table.map(repair_block)


def fit_repairs(table: Table) -> tuple[Repair, ...]:
    """The repairs that a table needs, in their order."""
    if not 0 < table.p <= _WIDEST:
        return ()
    count = int(np.clip(_SAMPLE_VALUES // table.p, *_SAMPLE_ROWS))
    sample = table.take(at_random(table.n, count))
    if table.sparse:
        check_finite(sample.data)
        sample = sample.toarray()
    columns = _Columns.of(sample)
    if placeholders := () if table.sparse else _placeholders(columns):
        sample = repaired(Table(sample), placeholders)
        columns = _Columns.of(sample)
    if not len(wild := columns.wild()):
        return placeholders
    far = np.count_nonzero(abs(sample - columns.median) > _FAR * columns.typical, axis=1)
    outlying = 2 * far > np.count_nonzero(columns.typical)
    if np.count_nonzero(outlying) <= max(_FAR_ROWS * len(sample), 2):
        sample = sample[~outlying]
    return *placeholders, *_tails(_Columns.of(sample[:, wild].astype(np.float64)), wild)


class _Columns(NamedTuple):
    """Each column's sorted cells, of which the first so many are ``known``, and its statistics."""

    ranked: Array
    known: Array
    median: Array
    typical: Array  # distance from the median, among the cells that differ from it
    differing: Array  # how many do

    @classmethod
    def of(cls, sample: Array) -> Self:
        ranked = np.array(sample.T, order="C")
        ranked.sort()
        known, each = np.count_nonzero(ranked == ranked, axis=1), np.arange(len(ranked))
        median = ranked[each, known // 2]
        below = np.count_nonzero(ranked < median[:, None], axis=1)
        above = np.count_nonzero(ranked > median[:, None], axis=1)
        down = median - ranked[each, below // 2].astype(np.float64)
        up = ranked[each, known - 1 - above // 2].astype(np.float64) - median
        typical = (below * down + above * up) / np.maximum(below + above, 1)
        return cls(ranked, known, median, np.nan_to_num(typical), below + above)

    @property
    def ends(self) -> Array:
        """The least cell of each column, and the greatest."""
        last = self.ranked[np.arange(len(self.ranked)), self.known - 1]
        return np.array([self.ranked[:, 0], last], np.float64)

    def cells(self, j: int) -> Array:
        """The known cells of a column, rising."""
        return self.ranked[j, : self.known[j]]

    def wild(self) -> Array:
        """The columns that have a far cell or a wide gap, and so deserve a closer look."""
        low, high = ends = self.ends
        far = abs(ends - self.median).max(axis=0) > _FAR * self.typical
        gaps = np.fmax.reduce(np.diff(self.ranked), axis=1, initial=0)
        parted = (gaps > _GAP * (high - low - gaps)) & (gaps < 0.99999 * (high - low))
        return np.flatnonzero((far | parted) & (self.differing >= _LEAST_CELLS))


def _placeholders(columns: _Columns) -> tuple[Placeholder, ...]:
    """The usual placeholders that repeat far from the other values of several columns."""
    ends, usual = np.sort(columns.ends.ravel()), PLACEHOLDERS.astype(columns.ranked.dtype)
    counts = np.searchsorted(ends, usual, "right") - np.searchsorted(ends, usual)
    found = []
    for value in PLACEHOLDERS[counts >= _SHARED].tolist():
        same = columns.ranked == value
        others = np.where(same, np.nan, columns.ranked)
        low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        gap, span = np.maximum(low - value, value - high), high - low
        telling = (same.sum(axis=1) > 1) & (span > 0) & (gap > span)
        if np.count_nonzero(telling) >= _SHARED:
            found.append(Placeholder(np.flatnonzero(gap > span / 4), value))
    return tuple(found)


def _tails(columns: _Columns, positions: Array) -> tuple[Tails, ...]:
    """The fences and log scales of these columns, which stand at ``positions``, if any has one."""
    found = []
    for j, position in enumerate(positions):
        if len(cells := columns.cells(j)):
            low, high = -_fence(-cells[::-1]), _fence(cells)
            scale = _log_scale(cells.clip(low, high))
            if scale or low > -np.inf or high < np.inf:
                found.append((position, low, high, *(scale or [np.nan] * 3)))
    return (Tails(*map(np.array, zip(*found, strict=True))),) if found else ()


def _fence(cells: Array) -> float:
    """The upper fence of some rising cells, or infinity if none strays."""
    n = len(cells)
    # The range starts a little way in, since there may be strays at the other end too.
    ranges = cells[:-1] - cells[np.arange(n - 1) // 20]
    for last in np.flatnonzero((np.diff(cells) > _GAP * ranges) & (ranges > 0)):
        beyond = cells[last + 1 :]
        if beyond[0] == beyond[-1]:  # a code; but 0 is an amount like any other, unless it is rare
            strays = beyond[0] != 0 or len(beyond) <= _STRAYS * n
        else:
            strays = len(beyond) <= _STRAYS * n and _width(beyond) > ranges[last]
        if strays and last >= _LEAST_CELLS:
            return cells[last] + _FENCE * ranges[last]
    return np.inf


def _log_scale(cells: Array) -> tuple[float, float, float] | None:
    """The origin, width and unit for rising cells with a long tail. The typical spread stays."""
    median = cells[len(cells) // 2]
    differing = cells[cells != median]
    if len(differing) < _LEAST_CELLS:
        return None
    typical = np.median(abs(differing - median))
    deviations = abs(differing - median) / typical
    if np.hypot.reduce(deviations) <= _LONG_TAIL * len(deviations) ** 0.5:
        return None
    if _width(differing[deviations > _FAR]) <= _FAR * typical:
        return None
    origin, width = median, 2 * typical
    for end in (cells[0], cells[-1]):
        if abs(end - median) <= _FAR * typical:  # the tail is on the other side alone
            origin, width = end, np.quantile(abs(cells[cells != end] - end), _LINEAR_SHARE)
    moved = np.arcsinh((differing - origin) / width) - np.arcsinh((median - origin) / width)
    return origin, width, typical / np.median(abs(moved))


def _width(cells: Array) -> float:
    """About how much room some cells take, without the gaps between their clusters."""
    steps = np.diff(np.unique(cells))
    return float(np.median(steps)) * (len(steps) + 1) if len(steps) else 0
