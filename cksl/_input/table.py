"""Read X as a ``Table``: rows served in blocks, so that the caller's data is never copied whole."""

import threading
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, NoReturn, Self

import numpy as np
from scipy import sparse

from cksl._input.frames import as_frame, numbers_only
from cksl._runtime.rows import largest
from cksl._runtime.threads import even_spans, parallel_map, parallel_sum, spans
from cksl._types import Array, Rows

_BLOCK_VALUES = 2**19  # a block stays in cache between the steps applied to it
_LEAST_ROWS = 32  # with fewer, a product with a block runs far below the speed of BLAS


class NotNumbersError(ValueError):
    """An array holds something other than numbers."""


class Table:
    """The rows of ``data``, less those ``left_out``, as blocks of ``dtype``.

    Positions count the rows that are in. float32 and narrower floats are computed in float32, and
    all else in float64.
    """

    def __init__(self, data: Any) -> None:
        self.data = data
        self.n, self.p = data.shape
        self.dtype = working_dtype(data.dtype)
        self.sparse = sparse.issparse(data)
        self.left_out = np.empty(0, np.intp)

    def without(self, positions: Array) -> Self:
        """This table less the rows at some distinct positions."""
        if not len(positions):
            return self
        table = copy(self)
        table.left_out = np.sort(np.concatenate([self.left_out, self.original(positions)]))
        table.n = self.n - len(positions)
        return table

    def only(self, positions: Array) -> Self:
        """This table with just the rows at some rising positions."""
        return self.without(np.delete(np.arange(self.n), positions))

    def original(self, positions: Array) -> Array:
        """The rows of ``data`` that stand at these positions."""
        shifted = self.left_out - np.arange(len(self.left_out))
        return positions + np.searchsorted(shifted, positions, side="right")

    def position(self, rows: Array) -> Array:
        """Where these rows of ``data``, none of them left out, stand."""
        return rows - np.searchsorted(self.left_out, rows)

    def take(self, positions: Array | slice, then: Callable[[Rows], Any] = lambda x: x) -> Any:
        """``then`` of some rows, which may be a view of the caller's data."""
        if len(self.left_out):
            if isinstance(positions, slice):
                positions = np.arange(*positions.indices(self.n))
            positions = self.original(positions)
        whole = isinstance(positions, slice) and positions.indices(self.n) == (0, self.n, 1)
        rows = self.data if whole else self.data[positions]
        if not self.sparse:
            rows = np.ascontiguousarray(rows, self.dtype)
            rows = rows if rows.flags.aligned else rows.copy()
        return then(rows)

    def blocks(self, size: int | None = None) -> list[slice]:
        """The positions, in slices of at most ``size`` rows or of a size that stays in cache."""
        width = self.data.nnz / self.data.shape[0] if self.sparse else self.p
        return even_spans(self.n, size or max(int(_BLOCK_VALUES / max(width, 32)), _LEAST_ROWS))

    def column_ends(self) -> Array:
        """The greatest value of each column, and the negative of its least."""

        def ends(rows: Rows) -> Array:
            return np.array([largest(rows, 0), largest(-rows, 0)], np.float64)

        return np.max(parallel_map(partial(self.take, then=ends), self.blocks()), axis=0)

    def map(
        self, function: Callable[[Rows], Array], size: int | None = None, stage: str | None = None
    ) -> Any:
        """Stack ``function`` of each block."""
        return _stack(lambda block: self.take(block, function), self.blocks(size), stage)

    def sum(
        self, function: Callable[[Rows], Array], size: int | None = None, stage: str | None = None
    ) -> Array:
        """Add up ``function`` of each block."""
        return parallel_sum(lambda block: self.take(block, function), self.blocks(size), stage)

    def per_row(self, function: Callable[[int, Array], Array], values: Any) -> Any:
        """Stack ``function(first row, block)`` over blocks of a result of ``map``."""
        blocks = spans(len(values), _BLOCK_VALUES // 8 // values[0].size + 1)
        return _stack(lambda block: function(block.start, values[block]), blocks)


def _stack(
    function: Callable[[slice], Array], blocks: list[slice], stage: str | None = None
) -> Any:
    """The function's rows for each block, written into one array as they come."""
    if len(blocks) == 1:
        return function(blocks[0])
    lock = threading.Lock()
    result: list[Array] = []

    def fill(block: slice) -> None:
        part = function(block)
        with lock:  # the first part to arrive shows the shape and the type
            if not result:
                result.append(np.empty((blocks[-1].stop, *part.shape[1:]), part.dtype))
        result[0][block] = part

    parallel_map(fill, blocks, stage)
    return result[0]


def is_dask(value: Any) -> bool:
    """Whether this is a Dask collection, without importing Dask."""
    return hasattr(value, "__dask_graph__")


def read_table(X: Any, name: str = "X") -> Table:
    """Check the type and shape of X. NaN and inf are caught by the first pass over its values."""
    data = X if type(X) is np.ndarray or is_dask(X) else _as_matrix(X, name)
    if data.ndim == 1 and data.dtype.kind in "OUS" and isinstance(data, np.ndarray):
        data = _as_numbers(data.tolist(), name)  # a column that holds one vector per row
    if data.ndim != 2:
        raise ValueError(
            f"{name} has shape {data.shape}, and must have one row per sample. Reshape your data "
            f"with {name}.reshape(-1, 1) for a single feature or {name}.reshape(1, -1) for one row."
        )
    if is_dask(data):
        from cksl._input.distributed import DistributedTable

        return DistributedTable(data)
    if data.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} has dtype {data.dtype}.")
    if 0 in data.shape:
        raise ValueError(
            f"{name} has 0 {'feature' if data.shape[0] else 'sample'}(s) (shape={data.shape}) "
            "while a minimum of 1 is required."
        )
    if sparse.issparse(data):
        data = sparse.csr_array(data, dtype=working_dtype(data.dtype))
        parts = (data.data, data.indices, data.indptr)
        contiguous = all(part.flags.c_contiguous and part.flags.aligned for part in parts)
        if not (contiguous and data.has_canonical_format):
            data = data.copy()
            data.sum_duplicates()
        check_finite(data.data, name)
    elif data.dtype.kind not in "fiub":
        data = _as_numbers(data, name)
    return Table(data)


def read_in_memory(X: Any, name: str = "X") -> Table:
    """``read_table`` for a function that does not run on Dask."""
    if is_dask(X):
        raise ValueError(f"{name} is a Dask array, and this function needs {name}.compute().")
    return read_table(X, name)


def check_finite(values: Array, name: str = "X") -> None:
    """Raise a ``ValueError`` if any value is NaN or inf."""
    if not np.isfinite(values).all():
        refuse_nonfinite(name)


def refuse_nonfinite(name: str = "X") -> NoReturn:
    """Raise the error for NaN or inf."""
    aside = " AutoClassifier takes NaN, unless X is sparse." if name == "X" else ""
    raise ValueError(
        f"{name} contains NaN or infinity. Drop those rows or impute the values.{aside}"
    )


def working_dtype(dtype: np.dtype) -> np.dtype:
    """The type in which values of this type are computed."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


def _as_numbers(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "fiubc" else array.astype(np.float64)
    except ValueError as error:
        raise NotNumbersError(
            f"{name} must hold numbers, as many in every row ({error}). Encode text first, or "
            "give AutoClassifier a table of categories."
        ) from None


def _as_matrix(X: Any, name: str) -> Any:
    if sparse.issparse(X) or isinstance(X, np.memmap):
        return X
    if np.ma.is_masked(X):
        refuse_nonfinite(name)
    if (frame := as_frame(X)) is not None:
        return numbers_only(frame, name)
    return np.asarray(X) if hasattr(X, "__array__") else _as_numbers(X, name)
