"""The tile functions: typed entries to the vectorized loops of ``src/``.

Each works on one tile, without the GIL, on buffers that the caller owns. The operators decide
the tiling and spread the tiles over threads.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t


cdef int level = cksl_best_level()

SIMD_LEVELS = ("baseline", "avx2", "avx512")[:level + 1]


def use_simd(name):
    """Switch to one of ``SIMD_LEVELS``; the last is in use from the start."""
    global level
    level = SIMD_LEVELS.index(name)


cdef const cksl_loops *loops_for(bint is_double) noexcept nogil:
    return cksl_table(level, is_double)


cdef inline const cksl_loops *loops(const floating *_like) noexcept nogil:
    return loops_for(floating is double)


def add_column_sums(const floating[:, ::1] rows, const double[::1] origin, double[:, ::1] sums):
    """Add each row, less ``origin``, to sums[0], and the absolute value of that to sums[1]."""
    assert rows.shape[1] == origin.shape[0] == sums.shape[1] and sums.shape[0] == 2
    if rows.shape[0]:
        with nogil:
            loops(&rows[0, 0]).column_sums(&rows[0, 0], rows.shape[0], rows.shape[1], &origin[0],
                                           &sums[0, 0], &sums[1, 0])


def squared_distances(const floating[:, ::1] rows, const double[::1] center, double[::1] out):
    """Set out[i] = ‖rows[i] − center‖², in float64."""
    assert (rows.shape[0], rows.shape[1]) == (out.shape[0], center.shape[0])
    if rows.shape[0]:
        with nogil:
            loops(&rows[0, 0]).squared_distances(&rows[0, 0], rows.shape[0], rows.shape[1],
                                                 &center[0], &out[0])


def standardize(const floating[:, ::1] rows, const floating[::1] center,
                const floating[::1] factor, double limit, floating[:, ::1] out):
    """Set out = (rows − center) · factor, clipped to ±limit; return whether rows is finite."""
    assert rows.shape[1] == center.shape[0] == factor.shape[0] == out.shape[1]
    assert rows.shape[0] == out.shape[0]
    cdef bint finite = True
    if rows.shape[0]:
        with nogil:
            finite = loops(&rows[0, 0]).standardize(&rows[0, 0], rows.shape[0], rows.shape[1],
                                                    &center[0], &factor[0], limit, &out[0, 0])
    return finite


def few_dots(const floating[:, ::1] rows, const floating[:, ::1] vectors, floating[:, ::1] out):
    """Set out = rows · vectorsᵀ, for two to eight vectors."""
    assert rows.shape[1] == vectors.shape[1] and rows.shape[0] == out.shape[0]
    assert 2 <= vectors.shape[0] == out.shape[1] <= 8
    with nogil:
        loops(&rows[0, 0]).few_dots(&rows[0, 0], rows.shape[0], rows.shape[1], &vectors[0, 0],
                                    vectors.shape[0], &out[0, 0])


def arcsinh(floating[::1] values):
    """Overwrite values, whose squares must be finite, with their asinh."""
    if values.shape[0]:
        with nogil:
            loops(&values[0]).arcsinh(&values[0], values.shape[0])


def laplace(const floating[:, ::1] rows, const floating[:, ::1] weights,
            const floating[:, ::1] centers, floating[:, ::1] out):
    """Set out[i, c] = exp(−Σ_j weights[i, j] |rows[i, j] − centers[j, c]|)."""
    cdef Py_ssize_t n = rows.shape[0], p = rows.shape[1], stride = p * (weights.shape[0] > 1)
    assert p == weights.shape[1] == centers.shape[0] and weights.shape[0] in (1, n)
    assert (out.shape[0], out.shape[1]) == (n, centers.shape[1])
    with nogil:
        loops(&rows[0, 0]).laplace(&rows[0, 0], &weights[0, 0], stride, n, p, &centers[0, 0],
                                   centers.shape[1], &out[0, 0])


def rbf(floating[:, :] tile, const floating[::1] row_norms, const floating[::1] col_norms,
        double gamma):
    """Overwrite the dot products a·b in ``tile`` with exp(−gamma ‖a − b‖²)."""
    assert (tile.shape[0], tile.shape[1]) == (row_norms.shape[0], col_norms.shape[0])
    cdef Py_ssize_t size = sizeof(floating)
    assert tile.shape[1] == 1 or tile.strides[1] == size
    with nogil:
        loops(&tile[0, 0]).rbf(&tile[0, 0], tile.strides[0] // size, tile.shape[0], tile.shape[1],
                               &row_norms[0], &col_norms[0], gamma)


def softmax(floating[:, ::1] logits):
    """Overwrite each row with its exponentials, scaled to sum to 1."""
    if logits.shape[0]:
        with nogil:
            loops(&logits[0, 0]).softmax(&logits[0, 0], logits.shape[0], logits.shape[1])


def panel_product(const floating[:, :] panel, const floating[:, ::1] x, floating[:, ::1] y,
                  floating[::1] scratch):
    """Add to ``y`` the product of ``x`` with a panel of a symmetric matrix and its mirror image."""
    cdef Py_ssize_t height = panel.shape[0], width = panel.shape[1], k = x.shape[1]
    cdef Py_ssize_t size = sizeof(floating)
    assert width == 1 or panel.strides[1] == size
    assert x.shape[0] == y.shape[0] == height >= width and y.shape[1] == k
    assert scratch.shape[0] >= 2 * k * width
    with nogil:
        loops(&x[0, 0]).panel_product(&panel[0, 0], panel.strides[0] // size, height, width,
                                      &x[0, 0], &y[0, 0], k, &scratch[0])


def sparse_product(const int64_t[::1] indptr, const int32_t[::1] indices, const floating[::1] data,
                   Py_ssize_t start, Py_ssize_t stop, const floating[:, ::1] x,
                   floating[:, ::1] y, double a, double b, double c):
    """Set y = a A x + b x + c y on rows [start, stop) of the CSR matrix A."""
    assert stop <= y.shape[0] == indptr.shape[0] - 1 and x.shape[1] == y.shape[1]
    assert b == 0 or x.shape[0] == y.shape[0]
    cdef const int32_t *columns = &indices[0] if indices.shape[0] else NULL  # A may have no entry
    cdef const floating *values = &data[0] if data.shape[0] else NULL
    with nogil:
        loops(&x[0, 0]).sparse_product(&indptr[0], columns, values, start, stop, &x[0, 0],
                                       x.shape[0], &y[0, 0], x.shape[1], a, b, c)
