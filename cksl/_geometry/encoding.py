"""Turn a table as it was read into numbers, without looking at a label.

The result has the numbers, dates and two-valued columns in their order, then the indicators of
their gaps, then the 0/1 indicators of the categories. A table of finite numbers with no wild
cells is passed on as it is, with no copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cksl._geometry.columns import learn_column
from cksl._geometry.gaps import Imputer, count_gaps, fit_imputer
from cksl._geometry.identifiers import numbered_columns
from cksl._geometry.readers import Category, Measure, Reader, read_again
from cksl._geometry.wild_cells import (
    Placeholder,
    Repair,
    evident_placeholders,
    fit_repairs,
    negative_placeholders,
    repaired,
    unsigned_columns,
)
from cksl._input.frames import side_by_side
from cksl._input.sheet import Sheet, read_sheet
from cksl._input.table import Table, is_dask, read_table, working_dtype
from cksl._runtime.caller import warn
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_OFFSET = 1e3  # float32 keeps four digits of the differences in a column this many spreads from 0
_RANGE = 1e15  # float32 can square and sum values between this and its inverse
_SAMPLE_ROWS = 1024  # enough to tell a column's size and spread
_MOST_NOTES = 20


@saved
@dataclass(frozen=True)
class Encoding:
    """How to read the columns at the ``used`` positions, among which the categories come last."""

    width: int
    names: tuple[str | int, ...] | None  # of all the columns, if they were a frame's
    used: Array
    readers: tuple[Reader, ...]  # one for each, or none if all are plain numbers
    imputer: Imputer
    narrow: bool  # whether the result is float32, whatever the input is
    repairs: tuple[Repair, ...] = ()  # of the numbers, before their gaps are filled
    unsigned: Array | None = None  # the columns of numbers that had no negative one

    @property
    def ignored(self) -> list[str | int]:
        """The names of the columns that are left out."""
        names = self.names or range(self.width)
        return [names[j] for j in np.delete(np.arange(self.width), self.used)]

    def goes_by_name(self, sheet: Sheet) -> bool:
        """Whether both tables have strings for names, or this one has all the same other names."""
        if not (self.names and sheet.is_frame):
            return False
        strings = all(isinstance(name, str) for name in (*self.names, *sheet.names))
        return strings or set(self.names) <= set(_plain_names(sheet))

    def transform(self, sheet: Sheet) -> Table:
        """Encode new rows."""
        places = self._places(sheet)
        if is_dask(sheet.data) and not self.readers:
            table = read_table(sheet.data)
            return read_table(table.map(self._transform_chunk, table.n))
        sheet = sheet.select(places)
        if not sheet.dense:
            placeholders = any(isinstance(repair, Placeholder) for repair in self.repairs)
            if self.readers or len(self.imputer.flagged) or placeholders:
                raise ValueError(
                    "This model was fitted on categories or missing cells, so X must be a "
                    "DataFrame or an array that is dense and in memory. Of a Dask DataFrame, call "
                    "X.map_partitions(model.predict)."
                )
            table = read_table(sheet.matrix)
            return Table(repaired(table, self.repairs)) if self.repairs else table
        notes: list[str] = []
        _filled_rows(sheet, notes)
        if self.readers or sheet.matrix is None:
            readers = self.readers or [Measure()] * len(self.used)
            read = [read_again(own, sheet.cells(j), notes) for j, own in enumerate(readers)]
            p = len(self.imputer.fills)
            numbers, levels = side_by_side(read[:p], sheet.n), read[p:]
        else:
            numbers, levels = sheet.matrix, []
        found = [] if self.unsigned is None else negative_placeholders(numbers, self.unsigned)
        said_at_fit = _counting_as_missing(self.repairs)
        notes += [note for note in _counting_as_missing(found) if note not in said_at_fit]
        if notes:
            warn(f"In X, {_joined(notes)}.")
        gaps = count_gaps(numbers, sheet.names)
        return self.assemble(*_repair(numbers, gaps, (*found, *self.repairs)), levels)

    def _transform_chunk(self, rows: Array) -> Array:
        return self.transform(read_sheet(rows)).data

    def _places(self, sheet: Sheet) -> Array:
        if self.names and self.goes_by_name(sheet):
            places = {name: j for j, name in enumerate(_plain_names(sheet))}
            wanted = [self.names[j] for j in self.used]
            if absent := [name for name in wanted if name not in places]:
                new = sorted(places.keys() - set(self.names), key=str)
                aside = f" It has new ones: {new[:10]}." if new else ""
                raise ValueError(f"X lacks the columns {absent[:10]}, which it had at fit.{aside}")
            return np.array([places[name] for name in wanted])
        if len(sheet.names) != self.width:
            raise ValueError(
                f"X has {len(sheet.names)} features, but AutoClassifier is expecting {self.width} "
                "features as input."
            )
        return self.used

    def assemble(self, numbers: Array, gaps: Array, levels: list[Array]) -> Table:
        """The table of these numbers, which have that many gaps, and each category's levels."""
        if not (gaps.any() or levels or len(self.imputer.flagged)):
            return Table(numbers)
        widths = [reader.width for reader in self.readers if isinstance(reader, Category)]
        starts = np.cumsum([numbers.shape[1] + len(self.imputer.flagged), *widths])
        dtype = np.float32 if self.narrow else working_dtype(numbers.dtype)
        table = Table(np.zeros((len(numbers), starts[-1]), dtype))

        def write(block: slice) -> None:
            out = table.data[block]
            self.imputer.write(numbers[block], out)
            for start, codes in zip(starts[:-1], levels, strict=True):
                rows = np.flatnonzero(codes[block] >= 0)
                out[:, start:][rows, codes[block][rows]] = 1

        parallel_map(write, table.blocks())
        return table


def encoded(X: Any) -> Table:
    """X in any form that ``AutoClassifier`` takes, as numbers, for a public function to call."""
    return fit_encoding(read_sheet(X))[1]


def fit_encoding(sheet: Sheet) -> tuple[Encoding | None, Table]:
    """The encoding and the encoded sheet. Sparse input has one only if its cells need repair.

    One warning says all that was left out or is in doubt.
    """
    if not sheet.dense:
        return _fit_sparse(sheet)
    notes: list[str] = []
    rows = _filled_rows(sheet, notes)
    learn = _learn_columns if sheet.matrix is None else _learn_matrix
    used, readers, numbers, levels, gaps = learn(sheet, rows, notes)
    unsigned = unsigned_columns(numbers)
    repairs = fit_repairs(Table(numbers).only(rows), evident_placeholders(numbers, unsigned))
    notes += _counting_as_missing(repairs)
    numbers, gaps = _repair(numbers, gaps, repairs)
    if not len(used):
        raise ValueError(f"X has no column to learn from: {_joined(notes)}.")
    if notes:
        warn(f"In X, {_joined(notes)}.")
    imputer = fit_imputer(numbers, rows, gaps)
    narrow = bool(levels) and _fits_float32(numbers[rows[at_random(len(rows), _SAMPLE_ROWS)]])
    encoding = Encoding(
        len(sheet.names), _frame_names(sheet), used, readers, imputer, narrow, repairs, unsigned
    )
    return encoding, encoding.assemble(numbers, gaps, levels)


def _counting_as_missing(repairs: Sequence[Repair]) -> list[str]:
    values = {repair.value for repair in repairs if isinstance(repair, Placeholder)}
    return [f"{value:.11g} counts as missing" for value in sorted(values)]


def _joined(notes: list[str]) -> str:
    more = [f"and {len(notes) - _MOST_NOTES} more"] * (len(notes) > _MOST_NOTES)
    return "; ".join(notes[:_MOST_NOTES] + more)


def _fit_sparse(sheet: Sheet) -> tuple[Encoding | None, Table]:
    table = read_table(sheet.matrix)
    if not (repairs := table.sparse and fit_repairs(table)):
        return None, table
    zeros = Imputer(np.zeros(table.p), np.arange(0), np.zeros(0))
    encoding = Encoding(table.p, _frame_names(sheet), np.arange(table.p), (), zeros, False, repairs)
    return encoding, Table(repaired(table, repairs))


def _repair(numbers: Array, gaps: Array, repairs: tuple[Repair, ...]) -> tuple[Array, Array]:
    """The repaired numbers, and their gaps, among which placeholders now count."""
    if not repairs:
        return numbers, gaps
    numbers = repaired(Table(numbers), repairs)
    return numbers, count_gaps(numbers, range(len(gaps)))


def _frame_names(sheet: Sheet) -> tuple[str | int, ...] | None:
    return _plain_names(sheet) if sheet.is_frame else None


def _plain_names(sheet: Sheet) -> tuple[str | int, ...]:
    """pandas lets any object be a name, and a saved model is to need no pandas."""
    return tuple(name if type(name) is int else str(name) for name in sheet.names)


# The positions used and their readers; the numbers, each category's levels, and the numbers' gaps.
_Learned = tuple[Array, tuple[Reader, ...], Array, list[Array], Array]


def _learn_matrix(sheet: Sheet, rows: Array, notes: list[str]) -> _Learned:
    gaps = count_gaps(sheet.matrix, sheet.names)
    useless = _useless(sheet.matrix, gaps, sheet.names, sheet.is_frame, len(rows), notes)
    used = np.delete(np.arange(len(gaps)), useless)
    return used, (), sheet.select(used).matrix if len(used) else sheet.matrix, [], gaps[used]


def _learn_columns(sheet: Sheet, rows: Array, notes: list[str]) -> _Learned:
    measures, categories, gaps = {}, {}, []
    for j, name in enumerate(sheet.names):
        if not (found := learn_column(sheet.cells(j), rows, notes)):
            continue
        if isinstance(found[0], Category):
            categories[j] = found
            continue
        column = found[1][:, None]
        count = count_gaps(column, [name])
        if not _useless(column, count, [name], sheet.is_frame, len(rows), notes):
            measures[j] = found
            gaps.append(count[0])
    readers = tuple(reader for reader, _ in (measures | categories).values())
    return (
        np.array([*measures, *categories], np.intp),
        () if set(readers) == {Measure()} else readers,
        side_by_side([values for _, values in measures.values()], sheet.n),
        [levels for _, levels in categories.values()],
        np.array(gaps, np.intp),
    )


def _useless(
    numbers: Array, gaps: Array, names: Any, named: bool, rows: int, notes: list[str]
) -> list[int]:
    """The empty columns; and in a frame, whose columns are ``named``, those that number rows."""
    numbered = numbered_columns(numbers, names, rows) if named else []
    reasons = dict.fromkeys(numbered, "a row number or an ID")
    reasons |= dict.fromkeys(np.flatnonzero(gaps == len(numbers)).tolist(), "empty (all NaN)")
    notes += [f"column {names[j]!r} is left out as {why}" for j, why in sorted(reasons.items())]
    return list(reasons)


def _filled_rows(sheet: Sheet, notes: list[str]) -> Array:
    """The rows that are not blank. Blank ones come from a file's layout, and teach nothing."""
    blank = np.arange(sheet.n)
    for j in range(len(sheet.names)):
        if not len(blank):
            break
        if sheet.matrix is None:
            blank = blank[sheet.cells(j).take(blank).empty()]
        else:
            blank = blank[np.isnan(sheet.matrix[blank, j])]
    if len(sheet.names) == 1 or len(blank) in (0, sheet.n):
        return np.arange(sheet.n)
    notes.append(f"{len(blank)} row(s) are blank, the first at {blank[0]}, and best dropped")
    return np.delete(np.arange(sheet.n), blank)


def _fits_float32(sample: Array) -> bool:
    values = np.ma.masked_invalid(sample.astype(np.float64))
    size, spread = abs(values).max(axis=0), np.ma.ptp(values, axis=0)
    coarse = (spread > 0) & ((size > _OFFSET * spread) | (spread < 1 / _RANGE))
    return not np.ma.filled(coarse | (size > _RANGE), False).any()
