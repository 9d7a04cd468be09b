"""DataFrames of pandas, polars and pyarrow, read through narwhals."""

from typing import Any

import numpy as np

from cksl._input.cells import series_cells
from cksl._types import Array

_NUMERIC = ("numbers", "booleans")


def as_frame(X: Any) -> Any:
    """X as a narwhals DataFrame, or None if it is not a table in memory."""
    if not hasattr(type(X), "columns"):  # spare arrays the import
        return None
    import narwhals as nw

    if nw.dependencies.is_polars_lazyframe(X):
        raise ValueError("X is a LazyFrame, whose rows are not read yet. Pass X.collect().")
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def plain_matrix(frame: Any, name: str = "X") -> Any:
    """The values of a frame whose types are all numbers, as a view where it can be; else None."""
    if 0 in frame.shape:
        return np.empty(frame.shape)
    if not frame.implementation.is_pandas():
        plain = all(kind.is_integer() or kind.is_float() for kind in frame.schema.dtypes())
        return frame.to_numpy() if plain else None
    # narwhals knows no sparse types, and would make Python objects of booleans beside numbers.
    native = frame.to_native()
    kinds = set(native.dtypes)
    if all(isinstance(kind, np.dtype) and kind.kind in "fiubc" for kind in kinds):
        return native.to_numpy(np.result_type(*kinds))
    if all(hasattr(kind, "fill_value") and kind.kind in "fiub" for kind in kinds):
        if all(kind.fill_value == 0 for kind in kinds):
            return native.sparse.to_coo()
        if any(np.isnan(kind.fill_value) for kind in kinds) and native.sparse.density < 1:
            raise ValueError(
                f"{name} is a sparse DataFrame whose unstored cells are NaN, as from_spmatrix "
                f"makes them. Pass {name}.fillna(0) if they are zeros, or "
                f"{name}.sparse.to_dense() to AutoClassifier if they are missing."
            )
    return None


def plain_columns(frame: Any) -> dict[int, Array]:
    """A pandas frame's columns of NumPy numbers, by position. Singly, each is slow to fetch."""
    if not frame.implementation.is_pandas():
        return {}
    native, found = frame.to_native(), dict[int, Array]()
    kinds = list(native.dtypes)
    for kind in set(kinds):
        if isinstance(kind, np.dtype) and kind.kind in "fiub":
            places = [j for j, own in enumerate(kinds) if own == kind]
            found.update(zip(places, native.iloc[:, places].to_numpy().T, strict=True))
    return found


def numbers_only(frame: Any, name: str) -> Any:
    """A frame's values. Errors name the columns, since the label column is often among them."""
    values = plain_matrix(frame, name)
    if values is None:
        columns = [series_cells(series) for series in frame.iter_columns()]
        if others := [cells.name for cells in columns if cells.kind not in _NUMERIC]:
            raise ValueError(
                f"{name} must hold numbers, and its columns {others[:10]} do not. Encode or drop "
                "them, or use AutoClassifier, which takes categories, text and dates as they are."
            )
        values = side_by_side([cells.values for cells in columns], len(frame))
    if isinstance(values, np.ndarray) and (gaps := np.isnan(values).any(axis=0)).any():
        names = [frame.columns[j] for j in np.flatnonzero(gaps)[:10]]
        raise ValueError(
            f"{name} contains NaN in its columns {names}. Drop them, impute the values, or use "
            "AutoClassifier, which takes missing cells."
        )
    return values


def side_by_side(columns: list[Array], n: int) -> Array:
    """The matrix with these columns of n rows each."""
    return np.stack(columns).T if columns else np.empty((n, 0))
