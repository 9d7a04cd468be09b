"""Read X as a ``Sheet``: columns of any type, before they are encoded as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from cksl._input.cells import Cells, array_cells, series_cells
from cksl._input.frames import as_frame, plain_columns, plain_matrix
from cksl._input.table import NotNumbersError, is_dask, read_table
from cksl._types import Array

_WIDE = 100


@dataclass(frozen=True)
class Sheet:
    """A narwhals DataFrame or a matrix. The ``names`` of a matrix's columns are their positions."""

    data: Any
    names: Sequence[Any]
    is_frame: bool

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.data.shape[0]

    @cached_property
    def matrix(self) -> Any:
        """The values, if all their types are numbers, and else None."""
        if not self.is_frame:
            return None if self.data.dtype == object else self.data
        values = plain_matrix(self.data)
        return None if values is None else read_table(values).data

    @property
    def dense(self) -> bool:
        """Whether every cell is in memory."""
        return not (sparse.issparse(self.matrix) or is_dask(self.data))

    @cached_property
    def _plain(self) -> dict[int, Array]:
        """The columns of numbers in a wide frame, which are worth a copy."""
        return plain_columns(self.data) if self.is_frame and len(self.names) > _WIDE else {}

    def cells(self, j: int) -> Cells:
        """The column at a position."""
        if j in self._plain:
            return array_cells(self.names[j], self._plain[j])
        if self.is_frame:
            return series_cells(self.data.get_column(self.names[j]))
        return array_cells(self.names[j], self.data[:, j])

    def select(self, places: Array) -> "Sheet":
        """The columns at some positions."""
        if np.array_equal(places, np.arange(len(self.names))):
            return self
        chosen = places.tolist()
        return Sheet(self.data[:, chosen], [self.names[j] for j in chosen], self.is_frame)


def read_sheet(X: Any) -> Sheet:
    """X as it is. Its cells are read when they are asked for."""
    if (frame := as_frame(X)) is not None:
        return Sheet(frame, frame.columns, True)
    if isinstance(X, np.ma.MaskedArray) and X.mask.any():
        X = np.where(X.mask, np.nan, X.data if X.dtype.kind in "fiub" else X.data.astype(object))
    try:
        values = read_table(X).data
    except (NotNumbersError, TypeError):
        values = np.asarray(X, dtype=object)
        if values.ndim < 2 and not np.ndim(values.flat[0]):
            raise ValueError(
                f"X must be a table with rows and columns, and is a {type(X).__name__} of shape "
                f"{values.shape}. Read a file or dicts into a DataFrame, take one row as "
                "X.iloc[[i]] and one column as X[[name]]. Encode text that is prose first."
            ) from None
        if values.ndim != 2:
            raise
    return Sheet(values, range(values.shape[1]), False)
