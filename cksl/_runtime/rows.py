"""Arithmetic on a block of rows, dense or CSR."""

from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core, _scan
from cksl._types import Array, Rows

_LONG = 64  # columns per vector from which a product with a few is quicker outside BLAS


def csr_parts(matrix: Any) -> tuple[Array, Array, Array]:
    """A CSR matrix's arrays, with the integer widths that the compiled loops take."""
    indptr, indices = matrix.indptr, matrix.indices
    return indptr.astype(np.int64, copy=False), indices.astype(np.int32, copy=False), matrix.data


def squared_norms(rows: Rows) -> Array:
    """The squared length of each row."""
    if sparse.issparse(rows):
        return with_data(rows, rows.data**2) @ np.ones(rows.shape[1], rows.dtype)
    return np.einsum("ij,ij->i", rows, rows)


def with_data(matrix: Any, data: Array) -> Any:
    """A CSR array with the pattern of ``matrix`` and other values."""
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def column_sums(rows: Array, origin: Array) -> Array:
    """The sum of the rows less ``origin``, and the sum of their absolute values, in float64."""
    sums = np.zeros((2, len(origin)))
    _core.add_column_sums(rows, origin, sums)
    return sums


def softmax(logits: Array) -> Array:
    """Overwrite each row of a C-ordered array with its exponentials, scaled to sum to 1."""
    _core.softmax(logits)
    return logits


def arcsinh(z: Array) -> Array:
    """Overwrite a C-ordered array with its asinh. NumPy's is slow unless it has AVX-512."""
    _core.arcsinh(z.reshape(-1))
    return z


def subtract(rows: Any, center: Array) -> Any:
    """Sparse rows less a mostly zero center."""
    if not center.any():
        return rows
    ones = sparse.csr_array(np.ones((rows.shape[0], 1), center.dtype))
    return rows - ones @ sparse.csr_array(center[None])


def times(rows: Rows, weights: Array) -> Array:
    """rows · weights. Long dense rows take F-ordered weights without a copy, and CSR C-ordered."""
    (n, p), k = rows.shape, weights.shape[1]
    dense = isinstance(rows, np.ndarray)
    if rows.dtype != weights.dtype or not n or (dense and not (2 <= k <= 8 and p >= _LONG * k)):
        return rows @ weights
    product = np.empty((n, k), rows.dtype)
    if dense:
        _core.few_dots(np.ascontiguousarray(rows), np.ascontiguousarray(weights.T), product)
    else:
        weights = np.ascontiguousarray(weights)
        _core.sparse_product(*csr_parts(rows), 0, n, weights, product, 1, 0, 0)
    return product


def largest(rows: Rows, axis: int) -> Array:
    """The greatest value along an axis."""
    return rows.max(axis).toarray().ravel() if sparse.issparse(rows) else rows.max(axis)


def column_squares(rows: Rows) -> Array:
    """The sum of the squares in each column, in float64."""
    if sparse.issparse(rows):
        return np.bincount(rows.indices, np.square(rows.data, dtype=np.float64), rows.shape[1])
    return np.einsum("ij,ij->j", rows, rows).astype(np.float64)


def inverse_roots(squares: Array) -> Array:
    """1 / √x, or 0 where x is not positive."""
    return np.divide(1, np.sqrt(abs(squares)), out=np.zeros_like(squares), where=squares > 0)


def hash_rows(rows: Rows) -> Array:
    """64 bits for each row that depend on its values, and not on its dtype or format."""
    hashes = np.zeros(rows.shape[0], np.uint64)
    if sparse.issparse(rows):
        _scan.hash_sparse(*csr_parts(rows), hashes)
    else:
        _scan.hash_dense(rows, hashes)
    return hashes
