"""Notice a column of X that gives away which rows have a label, as the label column itself does."""

from typing import Any

import numpy as np

from cksl._input.frames import as_frame
from cksl._input.labels import Labels
from cksl._input.sheet import Sheet
from cksl._runtime.caller import warn
from cksl._runtime.sampling import at_random
from cksl._types import Array

_LEAST_ROWS, _SAMPLE_ROWS = 20, 128  # without a label; fewer could be alike by chance


def warn_of_leaks(X: Any, y: Any, labels: Labels) -> None:
    """Warn if the DataFrame X holds y, or another column that is set in just the labeled rows."""
    if (frame := as_frame(X)) is None:
        return
    name = getattr(y, "name", None)
    named = isinstance(name, str) and name in frame.columns and hasattr(y, "equals")
    if named and type(X[name]) is type(y) and X[name].equals(y):
        cause = f"X still holds the label column {name!r}"
    elif names := _marking(frame, labels):
        cause = f"X's column {names[0]!r} is set in just the labeled rows, as a label column is"
    else:
        return
    warn(f"{cause}, so labels are not hidden, and their rows look unlike others. Drop it from X.")


def _marking(frame: Any, labels: Labels) -> list[Any]:
    """The columns that have one value in the unlabeled rows, and never in the labeled ones."""
    unlabeled = np.delete(np.arange(labels.n), labels.rows)
    if len(unlabeled) < _LEAST_ROWS:
        return []
    labeled, unlabeled = (
        own[at_random(len(own), _SAMPLE_ROWS)] for own in (labels.rows, unlabeled)
    )
    sheet = Sheet(frame[np.concatenate([labeled, unlabeled])], frame.columns, True)
    if sheet.matrix is None:
        values = np.array([_as_numbers(sheet, j) for j in range(len(sheet.names))]).T
    elif sheet.dense:
        values = sheet.matrix
    else:
        return []
    like_last = (values == values[-1]) | (np.isnan(values) & np.isnan(values[-1]))
    marks = ((np.arange(sheet.n) >= len(labeled)) == like_last.T).all(axis=1)
    return [sheet.names[j] for j in np.flatnonzero(marks).tolist()]


def _as_numbers(sheet: Sheet, j: int) -> Array:
    cells = sheet.cells(j)
    if cells.kind in ("text", "categories"):
        return cells.spread(np.arange(len(cells.texts), dtype=np.float64), np.nan)
    return cells.values
