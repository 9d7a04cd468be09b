"""Read y: which rows have a label, and which classes there are.

A missing value (NaN, None, ``pd.NA``, a masked entry, a blank string) always means "unlabeled".
So does the *marker*: the value named by ``unlabeled=``, or else −1 if nothing is missing.
"""

import math
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from cksl._input.table import is_dask
from cksl._types import Array

_MISSING_AS_TEXT = {"nan", "NaN", "None", "<NA>", "NaT", "-1.0"}


@dataclass(frozen=True)
class Labels:
    """The labeled rows among ``n``, in rising order, and their indices into ``classes``."""

    n: int
    classes: Array
    rows: Array
    codes: Array
    marker: Any

    def one_hot(self) -> Array:
        """One row per label and one 0/1 column per class."""
        return (self.codes[:, None] == np.arange(len(self.classes))).astype(np.float64)

    def centered(self) -> Array:
        """The one-hot columns less their means."""
        one_hot = self.one_hot()
        return one_hot - one_hot.mean(axis=0)


def read_labels(y: Any, unlabeled: Any = "auto", like: Any = None) -> Labels:
    """Read y, with ``unlabeled`` as the marker or "auto" to settle it. ``like`` is its X."""
    n, marker, rows, values = _read(y, unlabeled, like)
    classes, codes = _sort_classes(values)
    if len(classes) < 2:
        raise ValueError(
            f"y has labels from {len(classes)} class{'' if len(classes) else 'es'} "
            f"{classes.tolist()}; label at least one row in each of two classes."
        )
    return Labels(n, classes, rows, codes, marker)


def labels_to_score(y: Any, marker: Any, classes: Array, like: Any) -> tuple[Array, Array]:
    """The rows that have a label under a model's marker, and their labels, which may be new."""
    _, _, rows, values = _read(y, marker, like)
    if not len(rows):
        raise ValueError("y has no labeled row to score.")
    given, codes = _sort_classes(values)
    if _kind(given[0]) != _kind(classes[0]):
        raise ValueError(
            f"y holds {given[:10].tolist()}, and the model's classes are {classes[:10].tolist()}. "
            "Give the labels the type that they had at fit."
        )
    return rows, given[codes]


def _read(y: Any, unlabeled: Any, like: Any) -> tuple[int, Any, Array, Array]:
    if is_dask(y):
        from cksl._input.distributed import gather_labels

        n, marker, rows, values = gather_labels(y, unlabeled)
    else:
        column = Column(y)
        n, marker = column.n, settle_marker(column.counts(), column.n, unlabeled)
        rows, values = column.labeled(marker)
    if like is not None:
        _check_alignment(like, y, n)
    return n, marker, rows, values


def _check_alignment(X: Any, y: Any, n: int) -> None:
    height = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    if height != n and not math.isnan(height):
        raise ValueError(
            f"X has {height} rows and y has {n}: inconsistent numbers of samples. Give y one "
            "entry per row, with NaN or -1 where the label is unknown."
        )
    indexed = hasattr(X, "iloc") and hasattr(y, "iloc")
    if (
        indexed
        and not X.index.equals(y.index)
        and X.index.sort_values().equals(y.index.sort_values())
    ):
        raise ValueError(
            "X and y have the same index in different orders. Pass y.loc[X.index] to match them "
            "by index, or y.to_numpy() to match them by position."
        )


class Column:
    """A label column without its missing values: ``distinct[codes]`` stand at ``rows``."""

    def __init__(self, y: Any) -> None:
        if y is None:
            raise ValueError("This call requires y to be passed, but the target y is None.")
        if not hasattr(y, "isna"):
            y = np.asanyarray(y, dtype=None if hasattr(y, "__array__") else object)
        if y.ndim == 2 and y.shape[1] == 1:
            y = y.iloc[:, 0] if hasattr(y, "iloc") else y[:, 0]
        if y.ndim != 1:
            raise ValueError(f"y has shape {y.shape}; y should be a 1d array, one label per row.")
        if hasattr(y, "isna"):  # select first: with a gap in them, pandas turns ints into floats
            present = ~np.asarray(y.isna())
        else:
            present = ~np.ma.getmaskarray(y)
            if y.dtype.kind == "f":
                present &= ~np.isnan(np.asarray(y))
        self.n = len(y)
        self.distinct, codes = _factorize(np.asarray(y[present]))
        real = np.array([not _is_missing(value) for value in self.distinct], dtype=bool)[codes]
        self.rows, self.codes = np.flatnonzero(present)[real], codes[real]

    def counts(self) -> Counter[Any]:
        """How often each value occurs."""
        counts = np.bincount(self.codes, minlength=len(self.distinct)).tolist()
        return +Counter(dict(zip(self.distinct, counts, strict=True)))

    def labeled(self, marker: Any) -> tuple[Array, Array]:
        """The rows that do not hold the marker, and their values."""
        is_label = [not (_is_missing(v) or _is_marker(v, marker)) for v in self.distinct]
        kept = np.array(is_label, dtype=bool)[self.codes]
        return self.rows[kept], self.distinct[self.codes[kept]]


def settle_marker(counts: Counter[Any], n: int, unlabeled: Any) -> Any:
    """The value that means "unlabeled" in a column of length n with these counts; NaN if none."""
    if not (isinstance(unlabeled, str) and unlabeled == "auto"):
        if np.ndim(unlabeled):
            raise ValueError(f"unlabeled={unlabeled!r} is not valid; use 'auto' or one value.")
        return math.nan if _is_missing(unlabeled) else unlabeled
    missing = n - counts.total()
    minus_ones = sum(count for value, count in counts.items() if _is_marker(value, -1))
    commonest = max(counts.values(), default=0)
    for value, count in counts.items():
        if _spelling(value) in _MISSING_AS_TEXT:
            _doubt(_spelling(value), "y holds a missing value that was turned into text")
        if isinstance(value, np.unsignedinteger) and not ~value and count == commonest:
            _doubt(int(value), f"it is -1 cast to {value.dtype}, and the commonest value of y")
    if missing:
        if minus_ones == commonest and minus_ones > missing:
            _doubt(-1, f"y has {minus_ones} values of -1 beside {missing} missing ones")
        return math.nan
    spellings = {_spelling(value).removeprefix("+") for value in counts}
    if spellings == {"-1", "1"}:
        _doubt(-1, "y holds only -1 and +1")
    if spellings == {"-1", "0", "1"} and minus_ones < commonest:
        reason = "y holds -1, 0 and 1 (for ±1 labels with 0 for unknown, pass unlabeled=0)"
        _doubt(-1, reason)
    return -1


def _doubt(value: Any, reason: str) -> NoReturn:
    raise ValueError(
        f"Cannot tell whether {value!r} is a class or means 'unlabeled': {reason}. Pass "
        f"unlabeled={value!r} if it marks unlabeled rows, or unlabeled=np.nan if it is a class."
    )


def _is_missing(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return True
    return bool(value != value)


def _is_marker(value: Any, marker: Any) -> bool:
    return _spelling(value) == _spelling(marker)  # a column of text holds -1 as "-1"


def _spelling(value: Any) -> str:
    """A value as text, with no trace of its type: -1, -1.0, " -1" and b"-1" are all "-1"."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return str(value).strip()


def _kind(value: Any) -> str:
    if isinstance(value, str | bytes):
        return "text" if isinstance(value, str) else "bytes"
    return "numbers" if isinstance(value, Real | np.bool_) else "objects"


def _factorize(values: Array) -> tuple[Array, Array]:
    """The distinct values and each entry's index among them. Objects need not be sortable."""
    if values.dtype != object:
        # Most of y is runs of the marker, and asking for the inverse would sort all the positions.
        distinct = np.unique(np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]]))
        return distinct, np.searchsorted(distinct, values)
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(None if _is_missing(v) else v, len(seen)) for v in values]
    except (TypeError, ValueError):
        raise ValueError("y holds lists or arrays; give each row one label, or none.") from None
    return np.fromiter(seen, dtype=object), np.array(codes, dtype=np.intp)


def _sort_classes(values: Array) -> tuple[Array, Array]:
    distinct, codes = _factorize(values)
    names = distinct.tolist()
    if len(kinds := {_kind(name) for name in names}) > 1:
        raise ValueError(
            f"y mixes {' and '.join(sorted(kinds))} as classes: {names[:10]}. Use one type, or "
            "pass the value that marks unlabeled rows as unlabeled=."
        )
    text = [name for name in names if isinstance(name, str | bytes)]
    if len({name.strip() for name in text}) < len(text):
        raise ValueError(f"Some classes of y differ only in spaces: {text[:10]}. Strip them.")
    for name in names:
        if isinstance(name, Real) and not float(name).is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y holds {name!r}; give each class a whole "
                "number or a name."
            )
    classes, ranks = np.unique(distinct if text else _natural(distinct), return_inverse=True)
    return classes, ranks[codes]


def _natural(values: Array) -> Array:
    """Numbers and booleans that came as objects, in their own dtype."""
    return np.array(values.tolist()) if values.dtype == object else values
