"""Read y: which rows have a label, and which classes there are.

A missing value always means "unlabeled" (``label_column``), and so does the marker (``marker``).
"""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from cksl._input.label_column import Column, factorize
from cksl._input.label_spelling import check_spellings
from cksl._input.marker import markers_to_score, settle, warn_of_majority
from cksl._input.table import is_dask
from cksl._types import Array

_SHARED = 0.9  # of two indexes, for them to name one set of rows


@dataclass(frozen=True)
class Labels:
    """The labeled rows among ``n``, in rising order, and their indices into ``classes``."""

    n: int
    classes: Array
    rows: Array
    codes: Array
    marker: Any

    def counts(self) -> Counter[Any]:
        """The number of labels of each class."""
        sizes = np.bincount(self.codes).tolist()
        return Counter(dict(zip(self.classes.tolist(), sizes, strict=True)))

    def one_hot(self) -> Array:
        """One row per label and one 0/1 column per class."""
        return (self.codes[:, None] == np.arange(len(self.classes))).astype(np.float64)

    def centered(self) -> Array:
        """The one-hot columns less their means."""
        one_hot = self.one_hot()
        return one_hot - one_hot.mean(axis=0)


def read_labels(y: Any, unlabeled: Any = "auto", like: Any = None) -> Labels:
    """Read y, with ``unlabeled`` as the marker or "auto" to settle it. ``like`` is its X."""
    labels = read_truth(y, unlabeled, like)
    warn_of_majority(labels.counts(), labels.n, unlabeled)
    return labels


def read_truth(y: Any, unlabeled: Any = "auto", like: Any = None) -> Labels:
    """``read_labels`` for a y in which every row is expected to have a label."""
    column = _read_column(y, like)
    marker = settle(column.counts(), column.n, unlabeled)
    rows, values = column.labeled([marker])
    classes, codes = _sort_classes(values)
    if len(classes) < 2:
        raise ValueError(
            f"y has labels from {len(classes)} class{'' if len(classes) else 'es'} "
            f"{classes.tolist()}; label at least one row in each of two classes."
        )
    labels = Labels(column.n, classes, rows, codes, marker)
    check_spellings(labels.counts())
    return labels


def labels_to_score(y: Any, marker: Any, classes: Array, like: Any) -> tuple[Array, Array]:
    """The rows that have a label under a model's marker, and their labels, which may be new."""
    column = _read_column(y, like)
    rows, values = column.labeled(markers_to_score(column.counts(), column.n, marker, classes))
    if not len(rows):
        raise ValueError("y has no labeled row to score.")
    given, codes = _sort_classes(values)
    if _kind(given[0]) != _kind(classes[0]):
        raise ValueError(
            f"y holds {given[:10].tolist()}, and the model's classes are {classes[:10].tolist()}. "
            "Give the labels the type that they had at fit."
        )
    return rows, given[codes]


def weights_to_score(sample_weight: Any, y: Any, rows: Array) -> Array | None:
    """The weights of the ``rows`` that are scored, from one for each row of y."""
    if sample_weight is None:
        return None
    weights, n = np.asarray(sample_weight), _height(y)
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight has shape {weights.shape} and y has {n} rows. Give one weight for each "
            "row, labeled or not."
        )
    return weights[rows]


def _read_column(y: Any, like: Any) -> Any:
    if is_dask(y):
        from cksl._input.distributed import DistributedColumn

        column: Any = DistributedColumn(y)
    else:
        column = Column(y)
    if like is not None:
        _check_alignment(like, y, column.n)
    return column


def _height(rows: Any) -> int:
    if is_dask(rows):
        from cksl._input.distributed import measured

        return len(measured(rows)[0])  # after a filter, it takes a pass to know
    return rows.shape[0] if hasattr(rows, "shape") else len(np.asarray(rows))


def _check_alignment(X: Any, y: Any, n: int) -> None:
    if (height := _height(X)) != n:
        raise ValueError(
            f"X has {height} rows and y has {n}: inconsistent numbers of samples. Give y one "
            "entry per row, with NaN or -1 where the label is unknown."
        )
    if hasattr(X, "iloc") and hasattr(y, "iloc") and _reordered(X.index, y.index):
        raise ValueError(
            "X and y have the same index in different orders. Pass y.loc[X.index] to match them "
            "by index (y.reindex, if a few differ), or y.to_numpy() to match them by position."
        )


def _reordered(first: Any, second: Any) -> bool:
    """Whether two pandas indexes name the same rows, or nearly, and not in the same order."""
    if first.equals(second):
        return False
    if set(first) == set(second) and first.sort_values().equals(second.sort_values()):
        return True
    # Positions, as reset_index leaves them, say nothing of which rows they are.
    if not all(own.is_unique and set(own) != set(range(len(own))) for own in (first, second)):
        return False
    places = {name: i for i, name in enumerate(first)}
    shared = np.array([places[name] for name in second if name in places])
    return len(shared) > _SHARED * len(first) and bool((np.diff(shared) < 0).any())


def _kind(value: Any) -> str:
    if isinstance(value, str | bytes):
        return "text" if isinstance(value, str) else "bytes"
    return "numbers" if isinstance(value, Real | np.bool_) else "objects"


def _sort_classes(values: Array) -> tuple[Array, Array]:
    distinct, codes = factorize(values)
    names = distinct.tolist()
    if len(kinds := {_kind(name) for name in names}) > 1:
        raise ValueError(
            f"y mixes {' and '.join(sorted(kinds))} as classes: {names[:10]}. Use one type, or "
            "pass the value that marks unlabeled rows as unlabeled=."
        )
    text = kinds <= {"text", "bytes"}
    for name in names:
        if isinstance(name, Real) and not float(name).is_integer():
            raise ValueError(
                f"Unknown label type: continuous. y holds {name!r}; give each class a whole "
                "number or a name."
            )
    classes, ranks = np.unique(distinct if text else _natural(distinct), return_inverse=True)
    return classes, ranks[codes]


def _natural(values: Array) -> Array:
    """Numbers and booleans that came as objects, in their own dtype if it holds them exactly."""
    if values.dtype != object:
        return values
    typed = np.array(values.tolist())
    return typed if typed.tolist() == values.tolist() else values
