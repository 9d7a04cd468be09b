"""One column's cells, in the same form whichever library held them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any, Literal, NoReturn, Self

import numpy as np

from cksl._input.spellings import MISSING
from cksl._types import Array

_NUMBER_TYPES = (Real, Decimal, np.bool_)
_MOST_RANKS = 1000  # an ordered category with more is a sorted list of names


@dataclass(frozen=True)
class Cells:
    """A column. Numbers and dates, which count seconds, have NaN where they are ``missing``."""

    name: Any
    kind: Literal["numbers", "booleans", "dates", "text", "categories"]
    values: Array
    missing: Array
    order: tuple[str, ...] = ()  # the rising levels of an ordered category

    def take(self, rows: Array) -> Self:
        """The cells of some rows."""
        return replace(self, values=self.values[rows], missing=self.missing[rows])

    @property
    def texts(self) -> list[str]:
        """The distinct cells as tidy text, less those that stand for a missing one."""
        return self._indexed[0]

    @cached_property
    def counts(self) -> Array:
        """How many rows have each of the ``texts``."""
        return np.bincount(self._indexed[1] + 1, minlength=1)[1:]

    def spread(self, values: Array, gap: float) -> Array:
        """For each row the value of its text, given one for each of the ``texts``, or ``gap``."""
        return np.append(values, values.dtype.type(gap))[self._indexed[1]]

    @property
    def marks_gaps(self) -> bool:
        """Whether some cells are a text for "missing", which makes a reader keep all as text."""
        return bool(self.counts.sum() < np.count_nonzero(~self.missing))

    def empty(self) -> Array:
        """Which cells are missing or say so."""
        empty = self.missing.copy()
        if self.kind in ("text", "categories"):
            empty[~empty] = [str(cell).strip() in MISSING for cell in self.values[~empty]]
        return empty

    @property
    def bare_digits(self) -> bool:
        """Whether every cell is a string of nothing but digits, or an empty one."""
        filled = self.values[~self.missing]
        return all(isinstance(cell, str) and (cell.isdecimal() or not cell) for cell in filled)

    @property
    def dashes(self) -> Array:
        """The rows with a dash between spaces, as spreadsheets write 0 for accountants."""
        rows = np.flatnonzero((self._indexed[1] < 0) & ~self.missing)
        return rows[[str(cell).startswith(" - ") for cell in self.values[rows]]]

    @cached_property
    def _indexed(self) -> tuple[list[str], Array]:
        """The ``texts``, and each row's index among them, or -1."""
        distinct, codes = _factorize(self.values[~self.missing].tolist())
        tidy = [_tidy(cell) for cell in distinct]
        texts, merged = _factorize(text for text in tidy if text not in MISSING)
        places = np.full(len(tidy), -1, np.int32)
        places[[text not in MISSING for text in tidy]] = merged
        indices = np.full(len(self.values), -1, np.int32)
        indices[~self.missing] = places[codes]
        return texts, indices


def series_cells(series: Any) -> Cells:
    """The cells of a narwhals Series."""
    import narwhals as nw

    if series.dtype.is_nested():
        _refuse_nested(series.name)
    missing = np.asarray(series.is_null().to_numpy(), bool)
    # Through narwhals, every string of polars would be padded to the length of the longest.
    values = (series.to_native() if series.implementation.is_polars() else series).to_numpy()
    if values.ndim > 1:  # an extension type may hide that it is nested
        _refuse_nested(series.name)
    if series.dtype in (nw.Categorical, nw.Enum):
        return Cells(series.name, "categories", values, missing, _order(series))
    return array_cells(series.name, values, missing)


def _order(series: Any) -> tuple[str, ...]:
    """The levels of an ordered category, or none.

    Every Enum of polars is ordered, so there it says nothing. A level "None" would become a gap.
    """
    import narwhals as nw

    if series.implementation.is_polars() or not nw.is_ordered_categorical(series):
        return ()
    if isinstance(series.dtype, nw.Enum):
        levels = tuple(map(_tidy, series.dtype.categories))
    else:
        levels = tuple(map(_tidy, series.to_arrow().dictionary.to_pylist()))
    return levels if 2 < len(levels) <= _MOST_RANKS and MISSING.isdisjoint(levels) else ()


def array_cells(name: Any, values: Array, missing: Array | None = None) -> Cells:
    """The cells of a NumPy vector. Python objects are numbers if all are, and otherwise text."""
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} has dtype {values.dtype}.")
    if values.dtype.kind in "fiub":
        return Cells(
            name, "booleans" if values.dtype == bool else "numbers", values, np.isnan(values)
        )
    if values.dtype.kind in "mM":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        return Cells(name, "dates", since / np.timedelta64(1, "s"), np.isnat(values))
    if missing is None:
        missing = np.array([not isinstance(x, str) and str(x) in MISSING for x in values], bool)
    types = set(map(type, values[~missing].tolist()))
    if any(issubclass(kind, list | tuple | np.ndarray) for kind in types):
        _refuse_nested(name)
    if all(issubclass(kind, _NUMBER_TYPES) for kind in types):
        cells = array_cells(name, np.where(missing, np.nan, values).astype(np.float64))
        return replace(cells, kind="booleans") if types and types <= {bool, np.bool_} else cells
    if not all(kind.__hash__ for kind in types):
        values = values.astype(str)
    return Cells(name, "text", values, missing)


def _factorize(cells: Iterable[Any]) -> tuple[list[Any], Array]:
    index: dict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(index.__getitem__, cells), np.int32)
    return list(index), codes


def _tidy(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # one gap makes pandas turn 1 into 1.0
    return str(cell)


def _refuse_nested(name: Any) -> NoReturn:
    raise ValueError(
        f"Column {name!r} holds several values in a cell. Spread them over columns of their own, "
        "or pass a column of vectors by itself."
    )
