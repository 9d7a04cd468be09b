"""Keep a few extreme cells from setting the scale of their columns.

Distances square every difference, so one cell in twenty at −999 would hide all the others. Three
repairs are learned from a sample of the rows, in this order:

1. A placeholder such as −999, which several columns share, counts as missing.
2. A wide table of amounts with long tails, such as gene counts, gets one logarithmic scale.
3. Single columns have their stray cells drawn in, and their long tails shortened (``tails``).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cksl._geometry.tails import FAR, LEAST_CELLS, SEVERAL, SortedColumns, Tails, fit_tails
from cksl._input.table import Table, check_finite
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_NINES = [
    float("9" * digits + decimals) for digits in range(2, 10) for decimals in ("", ".9", ".99")
]
PLACEHOLDERS = np.array([*_NINES, *np.negative(_NINES), -9, -999.25])
_NEGATIVE = PLACEHOLDERS[PLACEHOLDERS <= -99]  # in a column of amounts, these need no other sign
# Surveys have further codes beside the nines, such as 98 for "don't know" and 77 for "refused".
_SURVEY_CODES = [
    sign * float(code)
    for n in range(1, 5)
    for code in ("9" * n + "8", "9" * n + "7", "8" * n + "8", "7" * n + "7")
    for sign in (1, -1)
] + [-8, -7]
_RUN = 3  # codes this near to the other values run on from them, as 97 to 99 do from 96
_SAMPLE_VALUES, _SAMPLE_ROWS = 2**17, (256, 4096)
_WIDEST = 2048  # of longer rows, only the fullest columns are looked at
_MANY_COLUMNS = 64  # so many amounts are taken to share a unit
_LONG_TAIL = 8  # the 95th percentile over the median; exponential amounts have 4.3
_STANDS_OUT = 8  # times the range of the shorter columns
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
class Logarithm:
    """asinh(x / ``width``), in every column."""

    width: float
    columns = slice(None)

    def __call__(self, cells: Array) -> Array:
        return np.arcsinh(cells / self.width)


Repair = Placeholder | Logarithm | Tails


def repaired(table: Table, repairs: Sequence[Repair]) -> Rows:
    """A repaired copy of all the rows. Sparse ones cannot take a placeholder's NaN."""

    def repair_dense(rows: Array) -> Array:
        rows = rows.copy()
        for repair in repairs:
            rows[:, repair.columns] = repair(rows[:, repair.columns])
        return rows

    if not table.sparse:
        return table.map(repair_dense)
    rows = table.take(slice(None)).copy()
    check_finite(rows.data)
    for repair in repairs:
        if isinstance(repair, Tails):
            own = np.flatnonzero(np.isin(rows.indices, repair.columns))
            at = np.searchsorted(repair.columns, rows.indices[own])
            rows.data[own] = repair(rows.data[own], at)
        else:
            rows.data = repair(rows.data)
    return rows


def unsigned_columns(numbers: Array) -> Array:
    """The columns in which a sample of the rows has no negative number, but for placeholders."""
    return np.flatnonzero(_is_unsigned(numbers[at_random(len(numbers), _SAMPLE_ROWS[0])]))


def _is_unsigned(cells: Array) -> Array:
    negative = cells < 0
    negative[negative] = ~np.isin(cells[negative], _like(_NEGATIVE, cells))
    return np.asarray(~negative.any(axis=0))


def evident_placeholders(numbers: Array, unsigned: Array) -> list[Placeholder]:
    """The ``negative_placeholders`` at fit, in the columns whose other cells are all amounts."""
    found = []
    for own in negative_placeholders(numbers, unsigned):
        cells = numbers[:, own.columns]
        if (evident := _is_unsigned(cells) & (cells >= 0).any(axis=0)).any():
            found.append(replace(own, columns=own.columns[evident]))
    return found


def negative_placeholders(numbers: Array, unsigned: Array) -> list[Placeholder]:
    """−99, −999 and the like, in each of the ``unsigned`` columns that has them."""
    if not len(unsigned):
        return []
    columns = unsigned[np.fmin.reduce(numbers, axis=0)[unsigned] <= _NEGATIVE.max()]
    cells = numbers[:, columns]
    found = _NEGATIVE[np.isin(_like(_NEGATIVE, cells), cells[cells < 0])].tolist()
    return [Placeholder(columns[(cells == value).any(axis=0)], value) for value in found]


def _like(values: Array, cells: Array) -> Array:
    """The values, rounded as they would be among these cells."""
    return values.astype(np.result_type(cells, np.float32))


def fit_repairs(table: Table, evident: Sequence[Placeholder] = ()) -> tuple[Repair, ...]:
    """The repairs that a table needs, in their order. Its ``evident`` placeholders are known."""
    if not table.p:
        return ()
    sample, positions = _sample(table)
    columns, repairs = SortedColumns.of(sample), list[Repair]()

    def add(*found: Repair) -> None:
        nonlocal sample, columns
        repairs.extend(found)
        sample = repaired(Table(sample), found)
        columns = SortedColumns.of(sample)

    narrow = table.p <= _WIDEST  # in longer rows, no single column sets the scale
    if narrow and not table.sparse and (placeholders := [*_placeholders(columns), *evident]):
        add(*placeholders)
    if logarithm := _logarithm(columns):
        add(logarithm)
    if narrow and len(wild := _wild(columns)):
        tails = fit_tails(_without_far_rows(sample, columns), wild)
        if len(tails.columns):
            repairs.append(replace(tails, columns=positions[tails.columns]))
    return tuple(repairs)


def _sample(table: Table) -> tuple[Array, Array]:
    """Some rows, dense, in the fullest columns; and the positions of those."""
    count = int(np.clip(_SAMPLE_VALUES // table.p, *_SAMPLE_ROWS))
    rows, positions = table.take(at_random(table.n, count)), np.arange(table.p)
    if table.sparse:
        check_finite(rows.data)
        positions, sizes = np.unique(rows.indices, return_counts=True)
    elif table.p > _WIDEST:
        sizes = np.count_nonzero(rows, axis=0)
    else:
        return rows, positions
    full = np.flatnonzero(sizes >= LEAST_CELLS)
    positions = positions[np.sort(full[np.argsort(-sizes[full], kind="stable")[:_WIDEST]])]
    return rows[:, positions].toarray() if table.sparse else rows[:, positions], positions


def _placeholders(columns: SortedColumns) -> list[Placeholder]:
    """The usual placeholders that repeat far from the other values of several columns."""
    ends, usual = np.sort(columns.ends.ravel()), _like(PLACEHOLDERS, columns.ranked)
    if (np.searchsorted(ends, usual, "right") - np.searchsorted(ends, usual)).max() < SEVERAL:
        return []
    codes = np.append(PLACEHOLDERS, _SURVEY_CODES)
    coded = np.isin(columns.ranked, _like(codes, columns.ranked))
    low, high = _ends_without(coded, columns.ranked)
    coded &= (columns.ranked < low[:, None] - _RUN) | (columns.ranked > high[:, None] + _RUN)
    low, high = _ends_without(coded, columns.ranked)
    found = []
    for value in codes[np.isin(_like(codes, low), columns.ranked[coded])].tolist():
        same = columns.ranked == value
        gap, span = np.maximum(low - value, value - high), high - low
        telling = (same.sum(axis=1) > 1) & (span > 0) & (gap > span)
        if np.count_nonzero(telling) >= SEVERAL:
            found.append(Placeholder(np.flatnonzero(gap > span / 4), value))
    return found


def _ends_without(left_out: Array, columns: Array) -> tuple[Array, Array]:
    others = np.where(left_out, np.nan, columns)
    return np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)


def _logarithm(columns: SortedColumns) -> Logarithm | None:
    """One for many columns of amounts, if none is negative and together they have a long tail."""
    if np.count_nonzero(columns.varied) <= _MANY_COLUMNS:
        return None
    if (columns.ends[0] < 0).any():
        return None
    amounts = columns.ranked[columns.varied]
    typical, large = np.quantile(amounts[amounts > 0], (0.5, 0.95))
    return Logarithm(float(typical)) if large > _LONG_TAIL * typical else None


def _wild(columns: SortedColumns) -> Array:
    """The columns to look at singly. Of many, just those that are long enough to stand out."""
    wild, ranges = columns.wild(), np.ptp(columns.ends, axis=0)
    varied = ranges[columns.varied]
    if len(varied) <= _MANY_COLUMNS:
        return wild
    return wild[ranges[wild] > _STANDS_OUT * np.quantile(varied, 0.25)]


def _without_far_rows(sample: Array, columns: SortedColumns) -> Array:
    far = np.count_nonzero(abs(sample - columns.median) > FAR * columns.typical, axis=1)
    outlying = 2 * far > np.count_nonzero(columns.typical)
    return sample[~outlying] if outlying.sum() <= max(_FAR_ROWS * len(sample), 2) else sample
