"""Tell the columns that only name their rows: row numbers, IDs and free text."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cksl._input.cells import Cells
from cksl._types import Array

# The names of indexes and IDs, and those that a measurement may have too, such as "mach_number".
_ID = re.compile(
    r"(?i:|Unnamed: \d+|index|level_0|__index_level_\d+__|(.*[\W_])?u?id|id[\W_].*)|.*[a-z]I[dD]"
)
_NUMBER = re.compile(r"(?i:(.*[\W_])?(idx|key|no|nr|number|row|rownames)\W*)|.*[a-z](No|Number)")
# Were n measurements spread over at most 4 n whole numbers, about n / 8 pairs or more would be
# equal. That none is has a chance under e^-10 once 10 such pairs are expected.
_SPAN_PER_ROW, _EXPECTED_TIES = 4, 10
_FIRST_ROWS = 64  # enough to show that most columns are not whole numbers, or that they repeat
FILLED = 0.85  # if fewer rows have an ID, having one may tell the class
_FEW = 20  # fewer IDs than this, with repeats, are rather a few groups
_REPEATED = 0.25  # text is a category if this share of the rows has values that occur thrice


def numbered_columns(numbers: Array, names: Sequence[Any], rows: int) -> list[int]:
    """The columns that are row numbers or IDs, in a table with so many rows that are not blank.

    They hold whole numbers, and either have an ID's name and seldom repeat, or never repeat
    although they lie so close together that measurements would.
    """
    first = np.sort(numbers[:_FIRST_ROWS].astype(np.float64), axis=0)
    fractions = (np.floor(first) < first).any(axis=0)
    repeats = (first[1:] == first[:-1]).sum(axis=0) > len(first) // 2
    suspects = np.flatnonzero(~fractions & ~repeats).tolist()
    return [j for j in suspects if _is_numbering(numbers[:, j], str(names[j]).strip(), rows)]


def _is_numbering(values: Array, name: str, rows: int) -> bool:
    values = values[np.isfinite(values)]
    if np.count_nonzero(values) + 1 < FILLED * rows or not (n := len(values)):
        return False
    span = float(values.max()) - float(values.min()) + 1
    crowded = span <= _SPAN_PER_ROW * n and n * n / (2 * span) >= _EXPECTED_TIES
    named = _ID.fullmatch(name)
    if not (named or _NUMBER.fullmatch(name) or (crowded and span >= n)) or (values % 1).any():
        return False
    return len(np.unique(values)) >= (max(n / 2, min(n, _FEW)) if named else n)


def nearly_unique(cells: Cells) -> bool:
    """Whether most texts differ, and few rows have a common one."""
    counts, n = cells.counts, cells.counts.sum()
    if counts.max(initial=0) >= max((1 - FILLED) * n, _FEW):  # as "guest" is among addresses
        return False
    return bool(2 * len(counts) > n and counts[counts >= 3].sum() < _REPEATED * n)
