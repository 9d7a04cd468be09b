"""Read a label column of any library as its distinct values, with each value exact.

A missing value is NaN, None, ``pd.NA``, a null, a masked entry or a blank string.
"""

from collections import Counter
from typing import Any

import numpy as np

from cksl._input.label_spelling import spelling
from cksl._types import Array

_NESTED = "y holds lists or arrays; give each row one label, or none."


class Column:
    """A label column without its missing values: ``distinct[codes]`` stand at ``rows``."""

    def __init__(self, y: Any) -> None:
        if y is None:
            raise ValueError("This call requires y to be passed, but the target y is None.")
        series = None if isinstance(y, np.ndarray | list | tuple) else _as_series(y)
        present, values = _from_array(y) if series is None else _from_series(series)
        self.n = len(present)
        self.distinct, codes = factorize(values)
        real = np.array([not is_missing(value) for value in self.distinct], dtype=bool)[codes]
        self.rows, self.codes = np.flatnonzero(present)[real], codes[real]

    def counts(self) -> Counter[Any]:
        """How often each value occurs."""
        counts = np.bincount(self.codes, minlength=len(self.distinct)).tolist()
        return +Counter(dict(zip(self.distinct, counts, strict=True)))

    def labeled(self, markers: list[Any]) -> tuple[Array, Array]:
        """The rows that hold none of the markers, and their values."""
        skipped = {spelling(marker) for marker in markers if not is_missing(marker)}
        kept = np.array([spelling(v) not in skipped for v in self.distinct], bool)[self.codes]
        return self.rows[kept], self.distinct[self.codes[kept]]


def is_missing(value: Any) -> bool:
    """Whether one value stands for no value."""
    if isinstance(value, str | bytes):
        return not value.strip()
    if value is None or value is np.ma.masked or type(value).__name__ == "NAType":
        return True
    return bool(value != value)


def factorize(values: Array) -> tuple[Array, Array]:
    """The distinct values and each entry's index among them. Objects need not be sortable."""
    if values.dtype != object:
        # Most of y is runs of the marker, and asking for the inverse would sort all the positions.
        distinct = np.unique(np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]]))
        return distinct, np.searchsorted(distinct, values)
    seen: dict[Any, int] = {}
    try:
        codes = [seen.setdefault(None if is_missing(v) else v, len(seen)) for v in values]
    except (TypeError, ValueError):
        raise ValueError(_NESTED) from None
    return np.fromiter(seen, dtype=object), np.array(codes, dtype=np.intp)


def _as_series(y: Any) -> Any:
    """y as a narwhals Series, or None if no DataFrame library made it."""
    import narwhals as nw

    y = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(y, nw.LazyFrame):
        raise ValueError("y is a lazy frame; collect it first.")
    if isinstance(y, nw.DataFrame):
        _check_shape(y.shape)
        return y[:, 0]
    if hasattr(y, "isna"):  # an Index or an array of pandas
        return nw.new_series("y", y, backend="pandas")
    if hasattr(y, "null_count") and not isinstance(y, nw.Series):  # an Arrow array in one piece
        return nw.new_series("y", y, backend="pyarrow")
    return y if isinstance(y, nw.Series) else None


def _from_series(series: Any) -> tuple[Array, Array]:
    import narwhals as nw

    if series.dtype.is_nested():
        raise ValueError(_NESTED)
    present = ~series.is_null()
    mask = present.to_numpy()
    if series.dtype in (nw.String, nw.Binary):  # Arrow cannot filter its string views
        return mask, series.to_numpy()[mask]
    values = series.filter(present)  # first, or NumPy would turn integers beside nulls into floats
    # NumPy has no such integers, and an Arrow dictionary may hold a null of its own.
    if series.dtype in (nw.Int128, nw.UInt128, nw.Categorical):
        return mask, np.fromiter(values.to_list(), object)
    return mask, values.to_numpy()


def _from_array(y: Any) -> tuple[Array, Array]:
    y = np.asanyarray(y, dtype=None if hasattr(y, "__array__") else object)
    _check_shape(y.shape)
    present, values = ~np.ma.getmaskarray(y).ravel(), np.asarray(y).ravel()
    if values.dtype.kind == "f":
        present &= ~np.isnan(values)
    elif values.dtype.kind == "T":  # StringDType, whose missing value may be any object
        gap, values = getattr(values.dtype, "na_object", None), values.astype(object)
        if isinstance(gap, str):
            present &= values != gap
    return present, values[present]


def _check_shape(shape: tuple[int, ...]) -> None:
    if not shape or shape[1:] not in ((), (1,)):
        raise ValueError(f"y has shape {shape}; y should be a 1d array, one label per row.")
