"""Single passes over rows, without the GIL, that NumPy would make through temporaries."""

import numpy as np

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset


def add_sparse_columns(const int32_t[::1] indices, const floating[::1] data, double[:, ::1] totals):
    """Add each stored value to totals[its column, 0], and count it in totals[its column, 1]."""
    cdef Py_ssize_t e
    with nogil:
        for e in range(data.shape[0]):
            totals[indices[e], 0] += data[e]
            totals[indices[e], 1] += 1


def add_sparse_distances(const int64_t[::1] indptr, const int32_t[::1] indices,
                         const floating[::1] data, const double[::1] center, double[::1] out):
    """Add ‖row − center‖² − ‖center‖² to ``out``, for each row of a CSR matrix."""
    cdef Py_ssize_t i, e
    cdef double total
    with nogil:
        for i in range(out.shape[0]):
            total = 0
            for e in range(indptr[i], indptr[i + 1]):
                total += data[e] * (data[e] - 2 * center[indices[e]])
            out[i] += total


def sparse_dots(const int64_t[::1] a_ptr, const int32_t[::1] a_col, const floating[::1] a_value,
                const int64_t[::1] b_ptr, const int32_t[::1] b_col, const floating[::1] b_value,
                floating[:, :] out):
    """Set the dense ``out`` to the product of two CSR matrices."""
    assert out.shape[1] == 1 or out.strides[1] == sizeof(floating)
    cdef Py_ssize_t i, e, f
    cdef floating value
    cdef floating *row
    with nogil:
        for i in range(out.shape[0]):
            row = &out[i, 0]
            memset(row, 0, out.shape[1] * sizeof(floating))
            for e in range(a_ptr[i], a_ptr[i + 1]):
                value = a_value[e]
                for f in range(b_ptr[a_col[e]], b_ptr[a_col[e] + 1]):
                    row[b_col[f]] += value * b_value[f]


def gather_columns(const floating[:, :] panel, const Py_ssize_t[::1] picks, floating[:, ::1] out):
    """Copy to out[:, j] what the panel and its mirror image hold of column picks[j]."""
    cdef Py_ssize_t i, j, width = panel.shape[1]
    with nogil:
        for j in range(picks.shape[0]):
            if picks[j] >= width:
                for i in range(width):
                    out[i, j] = panel[picks[j], i]
            elif picks[j] >= 0:
                for i in range(panel.shape[0]):
                    out[i, j] = panel[i, picks[j]]


def gather_symmetric(const floating[:, :] panel, const Py_ssize_t[::1] rows, floating[:, ::1] out):
    """Set out[i, j] and out[j, i] to panel[rows[i], rows[j]], wherever the panel has that entry."""
    cdef Py_ssize_t i, j
    with nogil:
        for j in range(rows.shape[0]):
            if 0 <= rows[j] < panel.shape[1]:
                for i in range(rows.shape[0]):
                    if rows[i] >= rows[j]:
                        out[i, j] = out[j, i] = panel[rows[i], rows[j]]


def asymmetry(const floating[:, :] a, const floating[:, :] b):
    """Return the sums of |a − bᵀ| and of |a|; a NaN or inf in either makes the first one too."""
    cdef Py_ssize_t strip, i, j
    cdef double difference = 0, size = 0, row_difference, row_size
    with nogil:
        for strip in range(0, a.shape[1], 16):  # b is read along 16 rows at a time
            for i in range(a.shape[0]):
                row_difference = row_size = 0
                for j in range(strip, min(strip + 16, a.shape[1])):
                    row_difference += fabs(a[i, j] - b[j, i])
                    row_size += fabs(a[i, j])
                difference += row_difference
                size += row_size
    return difference, size


cdef inline uint64_t entry_hash(double value, uint64_t column) noexcept nogil:
    """Mix a value with its column. Zero gives zero, so dense and sparse rows hash alike."""
    cdef uint64_t bits
    memcpy(&bits, &value, sizeof(bits))
    bits = (bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15ULL + column * 0xD1B54A32D192ED03ULL
    bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9ULL
    return (bits ^ (bits >> 32)) * (value != 0)


def noise(double[::1] out):
    """Set each entry to a hash of its position, between −1 and 1."""
    cdef Py_ssize_t i
    for i in range(out.shape[0]):
        out[i] = <int64_t>entry_hash(i + 1, i) / 9223372036854775808.0


def hash_dense(const floating[:, ::1] rows, uint64_t[::1] out):
    """Add a hash of each row's values to ``out``."""
    cdef Py_ssize_t i, j
    cdef uint64_t total
    with nogil:
        for i in range(rows.shape[0]):
            total = 0
            for j in range(rows.shape[1]):
                total += entry_hash(rows[i, j], j)
            out[i] += total


def hash_sparse(const int64_t[::1] indptr, const int32_t[::1] indices, const floating[::1] data,
                uint64_t[::1] out):
    """Add a hash of each CSR row's values to ``out``."""
    cdef Py_ssize_t i, e
    with nogil:
        for i in range(out.shape[0]):
            for e in range(indptr[i], indptr[i + 1]):
                out[i] += entry_hash(data[e], indices[e])


def add_interpolated(floating[:, ::1] z, const float[:, ::1] knots, const float[:, ::1] heights):
    """Add np.interp(z[:, j], knots[j], heights[j]) to each column j. Knots may repeat."""
    assert z.shape[1] == knots.shape[0] == heights.shape[0]
    assert knots.shape[1] == heights.shape[1] > 1
    cdef Py_ssize_t i, j, at, left, half
    cdef Py_ssize_t[::1] found = np.empty(z.shape[1], np.intp)
    cdef float width, part
    with nogil:
        for i in range(z.shape[0]):
            found[:] = 0
            left = knots.shape[1] - 1
            while left > 1:  # the columns bisect in step, so that none waits for its last load
                half = left >> 1
                for j in range(z.shape[1]):
                    found[j] += half * (knots[j, found[j] + half] <= <float> z[i, j])
                left -= half
            for j in range(z.shape[1]):
                at = found[j]
                width = knots[j, at + 1] - knots[j, at]
                part = min(max(<float> z[i, j] - knots[j, at], 0), width) / width if width else 0
                z[i, j] += heights[j, at] + part * (heights[j, at + 1] - heights[j, at])
