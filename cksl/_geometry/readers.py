"""Read a column the way it was read at fit, or say that its type has changed.

A ``Category`` gives each row one of a few levels. The other readers give it a number, or NaN.
"""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any, NoReturn

import numpy as np

from cksl._input.cells import Cells
from cksl._input.spellings import DATES, NUMBERS, TRUTH, best_spelling, read_as, signs_in
from cksl._runtime.state import saved
from cksl._types import Array

CENTURY = 36_525 * 86_400  # in seconds
_FEW_CELLS, _FEW_SHARE = 10, 0.25  # more unknown cells than both show a change of format


@saved
@dataclass(frozen=True)
class Measure:
    """Numbers, or dates as (seconds − ``origin``) / ``unit``. Text is read in its ``spelling``."""

    kind: str = "numbers"
    spelling: str | None = None
    lenient: bool = False  # some text was unreadable at fit, so it is no sign of another type
    origin: float = 0.0
    unit: float = 1.0
    dotted: bool = False  # 1.234.567 at fit, so a fraction is a 1.234 that a reader has misread
    sign: str | None = None  # of the currency or the percentages that the texts had, if recorded
    largest: float = math.inf  # of the numbers that the texts had
    latest: float | None = None  # two-digit years lie in the century that ends at this moment
    period: tuple[float, float] = (-math.inf, math.inf)  # the first and the last date at fit
    dash: float | None = None  # the number that an accountant's dash stands for

    def read(self, cells: Cells) -> Array:
        """Each row's number."""
        if cells.kind == self.kind or (cells.kind, self.kind) == ("booleans", "numbers"):
            values = cells.values
            if self.dotted and len(broken := values[values % 1 > 0]):
                _refuse_change(cells, "whole numbers with dots", f" such as {broken[0]}")
            self._check_percentages(cells.name, values)
        elif cells.missing.all():
            values = np.full(len(cells.values), np.nan)
        elif cells.kind == "text":
            values = self.to_rows(cells, self._read_texts(cells) if cells.texts else np.zeros(0))
        else:
            _refuse_change(cells, self.kind)
        if self.kind == "numbers":
            return values
        # New rows are nearly always later than all the old ones, and must not seem unlike them.
        return (np.clip(values, *self.period) - self.origin) / self.unit

    def to_rows(self, cells: Cells, values: Array) -> Array:
        """Each row's number, from that of each text."""
        values = cells.spread(values, np.nan)
        if self.dash is not None:
            values[cells.dashes] = self.dash
        return values

    def check_signs(self, cells: Cells, values: Array) -> None:
        """Refuse the signs of another unit. There is a value for each text, NaN if it has none."""
        if self.sign is None and self.spelling:
            return
        signs = signs_in([*compress(cells.texts, ~np.isnan(values))])
        other = [sign for sign in signs if sign != self.sign]
        if other and (self.sign or " in " in (self.spelling or "") or "%" in other):
            raise ValueError(
                f"Column {cells.name!r} has amounts in {other[0]}, and is read in another unit. "
                "Convert them all to one."
            )
        if self.sign == "%":
            self._check_percentages(cells.name, values[["%" not in text for text in cells.texts]])

    def _check_percentages(self, name: Any, bare: Array) -> None:
        """Refuse numbers without a sign that would be ordinary percentages if times 100."""
        if self.sign == "%" and len(bare := abs(bare[abs(bare) > 0])):
            typical = np.median(bare)
            if typical < 1 and 100 * typical <= self.largest:
                raise ValueError(
                    f"Column {name!r} is read as percentages, and has numbers without a % such as "
                    f"{bare.min():g}, which may be fractions. Write them all alike."
                )

    def _read_texts(self, cells: Cells) -> Array:
        spelling, latest = self.spelling, self.latest
        if spelling:
            values = read_as(spelling, cells.texts)
        else:
            spellings = DATES if self.kind == "dates" else NUMBERS
            spelling, values = best_spelling(cells.name, cells.texts, cells.counts, spellings)
            latest = self.origin + CENTURY / 2 if "%y" in spelling else None
        unread = np.isnan(values)
        # Numbers turn into text for a reason, such as a "?" among them, or the type has changed.
        retyped = self.kind == "numbers" and not self.spelling and not cells.marks_gaps
        if self.lenient:  # words may stand for gaps, but numbers in another spelling do not
            digits = np.array([sum(map(str.isdigit, text)) > 1 for text in cells.texts])
            unread &= digits & (2 * np.sum(unread & digits) > digits.sum())
        if retyped or unread.any():
            _refuse_change(cells, self.kind, f" such as {cells.texts[unread.argmax()]!r}")
        self.check_signs(cells, values)
        return values if latest is None else in_century(values, latest)


def in_century(seconds: Array, latest: float) -> Array:
    """Some moments, each moved by whole centuries into the one that ends at ``latest``."""
    return seconds + CENTURY * np.floor((latest - seconds) / CENTURY)


@saved
@dataclass(frozen=True)
class Boolean:
    """True and false in any of their spellings, as 1 and 0."""

    def read(self, cells: Cells) -> Array:
        """Each row's number; NaN for any other word."""
        if cells.kind == "booleans":
            return cells.values.astype(np.float32)
        values = np.array([TRUTH.get(text.lower(), np.nan) for text in cells.texts], np.float32)
        if cells.kind in ("numbers", "dates") and np.isnan(values).any():
            _refuse_change(cells, "booleans")
        return cells.spread(values, np.nan)


@saved
@dataclass(frozen=True)
class Category:
    """The common ``levels``, then one for all ``others`` and one for ``gaps``, if those are too."""

    levels: tuple[str, ...]
    numeric: bool  # some values were numbers, so a later file may have nothing else
    others: bool = False
    gaps: bool = False

    @property
    def width(self) -> int:
        """The number of indicator columns."""
        return len(self.levels) + self.others + self.gaps

    def read(self, cells: Cells) -> Array:
        """Each row's level, or -1 where it has none. A rare "PARIS" joins a common "Paris"."""
        allowed = ("text", "categories", "numbers") if self.numeric else ("text", "categories")
        exact = {level: code for code, level in enumerate(self.levels)}
        folded = {level.casefold(): code for level, code in exact.items()}
        # A later file in which every answer is "True" or "False" is read as booleans.
        spelled = cells.kind == "booleans" and not folded.keys().isdisjoint(("true", "false"))
        if cells.kind not in allowed and not (spelled or cells.missing.all()):
            _refuse_change(cells, "categories")
        other = len(self.levels) if self.others else -1
        if cells.kind == "numbers":
            folded = self._by_value(cells)
        codes = [exact.get(text, folded.get(text.casefold(), other)) for text in cells.texts]
        return cells.spread(np.array(codes, np.int16), self.width - 1 if self.gaps else -1)

    def _by_value(self, cells: Cells) -> dict[str, int]:
        """The levels that a file's reader has made numbers of, as it makes 1 of "01"."""
        levels = read_as("decimal point", self.levels)
        found = {}
        for text, value in zip(cells.texts, read_as("decimal point", cells.texts), strict=True):
            # Longer codes have lost digits as floats, and go by their text alone.
            if len(codes := np.flatnonzero((levels == value) & (abs(value) < 2**53))) > 1:
                names = [self.levels[code] for code in codes]
                _refuse_change(cells, f"the categories {names}", f" such as {text}")
            if len(codes):
                found[text] = int(codes[0])
        return found


@saved
@dataclass(frozen=True)
class Ordinal:
    """A category as the rank of its level: one that has an order, or just two levels."""

    category: Category

    def read(self, cells: Cells) -> Array:
        """Each row's number; NaN if it has none of the levels."""
        ranks = np.array([*range(self.category.width), np.nan], np.float32)
        return ranks[self.category.read(cells)]


Reader = Measure | Boolean | Category | Ordinal


def read_again(reader: Reader, cells: Cells, notes: list[str]) -> Array:
    """Read a column of new rows. If many of its cells mean nothing, ``notes`` says so."""
    values = reader.read(cells)
    unknown = values < 0 if isinstance(reader, Category) else np.isnan(values)
    least = max(_FEW_CELLS, _FEW_SHARE * len(values))
    if len(rows := np.flatnonzero(unknown & ~cells.missing)) > least:
        rows = rows[~cells.take(rows).empty()]
        if len(rows) > least:
            notes.append(
                f"{len(rows)} cells of column {cells.name!r}, such as '{cells.values[rows[0]]}', "
                "are no values that the model knows, and count as missing"
            )
    return values


def _refuse_change(cells: Cells, kind: str, example: str = "") -> NoReturn:
    raise ValueError(
        f"Column {cells.name!r} held {kind} at fit, and now holds {cells.kind}{example}. Give it "
        "the type and the format that it had."
    )
