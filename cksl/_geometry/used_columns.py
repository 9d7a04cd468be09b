"""Leave out the columns of a sparse X that are all zero, as most of a hashed text's are.

A new row may have values there. They meet only zeros in the training rows, so they count only by
their length, which one more column of zeros takes. Dot products and distances stay as they were.
"""

from functools import partial

import numpy as np
from scipy import sparse

from cksl._input.table import Table
from cksl._types import Array, Rows

_MOST_USED = 0.9  # with fewer empty columns, renumbering the others costs more than it saves


def used_columns(table: Table) -> Array | None:
    """The columns that hold a value, or None if the table is best left as it is."""
    if not table.sparse:
        return None
    indices = table.data.indices[table.data.data != 0]
    used = np.unique(indices) if table.p > len(indices) else np.flatnonzero(np.bincount(indices))
    return used.astype(np.int32) if 0 < len(used) < _MOST_USED * table.p - 1 else None


def narrowed(table: Table, used: Array | None) -> Table:
    """The ``used`` columns of a table, and then the length of the rest of each row."""
    if used is None:
        return table
    if table.sparse:
        return Table(_narrowed(used, table.data))
    return type(table)(table.map(partial(_narrowed_dense, used)))


def _narrowed(used: Array, rows: Rows) -> Rows:
    n, p = rows.shape
    if p <= rows.nnz:
        columns = np.searchsorted(used, np.arange(p)).take(rows.indices)
    else:
        columns = np.searchsorted(used, rows.indices)
    rest = np.flatnonzero(used.take(columns, mode="clip") != rows.indices)
    data, lengths = rows.data.copy(), np.zeros((n, 1), rows.dtype)
    np.hypot.at(lengths[:, 0], np.searchsorted(rows.indptr, rest, side="right") - 1, data[rest])
    data[rest] = columns[rest] = 0
    kept = sparse.csr_array((data, columns, rows.indptr), shape=(n, len(used)), copy=True)
    kept.eliminate_zeros()
    return sparse.hstack([kept, sparse.csr_array(lengths)], format="csr")


def _narrowed_dense(used: Array, rows: Array) -> Array:
    return _narrowed(used, sparse.csr_array(rows)).toarray()
