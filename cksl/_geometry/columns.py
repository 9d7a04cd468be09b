"""Decide what a column holds, and make its reader."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from cksl._geometry.identifiers import FILLED, nearly_unique
from cksl._geometry.readers import CENTURY, Boolean, Category, Measure, Ordinal, Reader, in_century
from cksl._input.cells import Cells
from cksl._input.spellings import (
    DATES,
    OR_BOUND,
    are_truth_values,
    best_spelling,
    groups_by_dots,
    likely_spellings,
    number_spellings,
    read_as,
    signs_in,
)
from cksl._runtime.sampling import at_random
from cksl._types import Array

_LEVELS, _CELLS = 64, 2**25  # a column keeps at most max(_LEVELS, _CELLS / rows) levels
_RARE = 1 / 2000  # rarer levels are pooled, since even a thousand labels seldom meet them
_MANY_VALUES = 20  # more distinct numbers than this are seldom the names of categories
_READABLE = 0.9  # text is numbers or dates if this share of its rows, or of its values, reads so
_SHORT_CODE = 2  # in so few letters the case may matter, as in the genotypes AA and Aa
_SAMPLE_ROWS = 10_000  # enough to tell that a column is nearly unique


def learn_column(cells: Cells, rows: Array, notes: list[str]) -> tuple[Reader, Array] | None:
    """A column's reader and what it reads, or None to leave it out; ``notes`` gains what to say.

    ``rows`` are those of the table that are not blank.
    """
    if cells.kind == "numbers":
        return Measure(), cells.values
    if cells.kind == "booleans":
        return Boolean(), Boolean().read(cells)
    if cells.kind == "dates":
        return _standardized(Measure("dates"), cells.values)
    if cells.order:
        ranks = Ordinal(Category(cells.order, _numeric([*cells.order])))
        return ranks, ranks.read(cells)
    few = len(rows) <= _SAMPLE_ROWS
    sample = cells if few else cells.take(rows[at_random(len(rows), _SAMPLE_ROWS)])
    # No file's reader leaves bare digits as text, so somebody has said that these are codes.
    codes = cells.kind == "text" and (cells.bare_digits or _zero_padded(sample))
    spellings = likely_spellings(sample.texts, number_spellings(sample.texts) + DATES)
    if cells.kind == "text" and not codes and (found := _spelled(cells, spellings, notes)):
        return found
    # Where many cells are empty, it says something that one is filled, whatever with.
    if sample.counts.sum() > FILLED * min(len(rows), _SAMPLE_ROWS) and nearly_unique(sample):
        prose = sum(" " in text for text in sample.texts) > len(sample.texts) / 2
        remedy = " (if it is free text, embed it and pass the numbers)" if prose else ""
        notes.append(f"column {cells.name!r} is left out as nearly unique{remedy}")
        return None
    reader = _categories(cells, len(rows), notes)
    if codes and isinstance(reader, Category):
        notes.append(f"column {cells.name!r} is digits as text, read as categories, not amounts")
    return None if reader is None else (reader, reader.read(cells))


def _zero_padded(cells: Cells) -> bool:
    """Whether nearly all cells are digits of one length, some with zeros in front: postal codes."""
    is_digits = [text.isdecimal() for text in cells.texts]
    digits = [*compress(cells.texts, is_digits)]
    padded = len({*map(len, digits)}) == 1 and any(text[:-1].startswith("0") for text in digits)
    return padded and bool(np.average(is_digits, weights=cells.counts) > _READABLE)


def _spelled(cells: Cells, spellings: list[str], notes: list[str]) -> tuple[Measure, Array] | None:
    if not spellings:
        return None
    spelling, values = best_spelling(cells.name, cells.texts, cells.counts, spellings)
    if spelling.startswith("decimal point") and groups_by_dots(cells.texts, values, spelling):
        spelling = spelling.replace("point", "comma", 1)
        values = read_as(spelling, cells.texts)
    kind = "dates" if spelling in DATES else "numbers"
    dotted = spelling == "decimal comma" and not any("," in text for text in cells.texts)
    lenient = bool(np.isnan(values).any())
    # Among a few values, such as 1, 2 and 2+, a bound is rather a category.
    if lenient and kind == "numbers" and np.isfinite(values).sum() > _MANY_VALUES:
        spelling += OR_BOUND
        values = read_as(spelling, cells.texts)
    unread = np.isnan(values)
    count, example = cells.counts[unread].sum(), cells.texts[unread.argmax()]
    if min(unread.mean(), np.average(unread, weights=cells.counts)) > 1 - _READABLE:
        if np.count_nonzero(~unread) > _MANY_VALUES:
            notes.append(
                f"column {cells.name!r} has many {kind}, but is not read so because of {count} "
                f"cells such as {example!r}"
            )
        return None
    if unread.any():
        notes.append(
            f"column {cells.name!r} holds {kind}, and its {count} other cell(s), such as "
            f"{example!r}, count as missing"
        )
    reader = Measure(kind, spelling, lenient)
    if "%y" in spelling:
        latest = _end_of_century(values[~unread])
        reader, values = replace(reader, latest=latest), in_century(values, latest)
    if kind == "dates":
        return _standardized(reader, cells.spread(values, np.nan))
    sign = signs_in([*compress(cells.texts, ~unread)])[:1]
    reader = replace(reader, dotted=dotted, sign=sign, largest=float(abs(values[~unread]).max()))
    reader.check_signs(cells, values)
    reader = replace(reader, dash=0.0)
    return reader, reader.to_rows(cells, values)


def _end_of_century(seconds: Array) -> float:
    """Two-digit years go round in a circle, which is cut in the middle of its widest gap."""
    moments = np.append(np.sort(seconds), seconds.min() + CENTURY)
    widest = np.diff(moments).argmax()
    return float(moments[widest : widest + 2].mean())


def _standardized(dates: Measure, seconds: Array) -> tuple[Measure, Array]:
    """Dates have no natural unit, and seconds would swamp all else."""
    if not len(known := seconds[~np.isnan(seconds)]):
        return dates, seconds
    origin, unit = float(known.mean()), float(known.std()) or 1.0
    period = float(known.min()), float(known.max())
    return replace(dates, origin=origin, unit=unit, period=period), (seconds - origin) / unit


def _numeric(texts: list[str]) -> bool:
    return not np.isnan(read_as("decimal point", texts[:_SAMPLE_ROWS])).all()


def _in_any_case(cells: Cells) -> tuple[list[str], Array]:
    """The texts and their counts, with "RED" as the commoner "Red". Short codes stay apart."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for count, text in sorted(zip(cells.counts.tolist(), cells.texts, strict=True), reverse=True):
        key = text.casefold() if sum(map(str.isalpha, text)) > _SHORT_CODE else text
        counts[spellings.setdefault(key, text)] += count
    if len(counts) == 1:  # the case is all that the column tells
        return cells.texts, cells.counts
    return list(counts), np.array(list(counts.values()), np.intp)


def _categories(cells: Cells, n: int, notes: list[str]) -> Reader | None:
    texts, counts = _in_any_case(cells)
    if not texts:
        notes.append(f"column {cells.name!r} is left out as empty")
        return None
    if are_truth_values(texts):
        return Boolean()
    numeric = _numeric(texts)
    # Where many cells are empty, that is a third level, as "None" is beside "Mild" and "Severe".
    if len(texts) == 2 and counts.sum() > FILLED * n:
        return Ordinal(Category(tuple(sorted(texts)), numeric))
    least = max(2, n * _RARE)
    common = [] if nearly_unique(cells) else np.flatnonzero(counts >= least).tolist()
    common = sorted(common, key=lambda i: (-counts[i], texts[i]))[: max(_LEVELS, _CELLS // n)]
    others, gaps = counts.sum() - counts[common].sum(), n - counts.sum()
    if not common and counts.sum() > FILLED * n:
        notes.append(f"column {cells.name!r} is left out as all its {len(texts)} values are rare")
        return None
    if 4 * others > counts.sum():
        rare = len(texts) - len(common)
        notes.append(
            f"column {cells.name!r} has {rare} rare values in {others} rows, which count as one"
        )
    levels = tuple(sorted(texts[i] for i in common))
    return Category(levels, numeric, bool(others >= least), bool(gaps >= least))
