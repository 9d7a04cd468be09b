"""The tile functions: typed entries to the vectorized loops of ``src/``.

Each works on one tile, without the GIL, on buffers that the caller owns. The operators decide
the tiling and spread the tiles over threads.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t


cdef extern from "loops.h" nogil:
    ctypedef struct cksl_heaps:
        const void *norms
        void *worst
        void *distances
        int32_t *indices
        Py_ssize_t first

    ctypedef struct cksl_loops:
        void column_sums(const void *, Py_ssize_t, Py_ssize_t, const double *, double *,
                         double *) nogil
        void squared_distances(const void *, Py_ssize_t, Py_ssize_t, const double *, double *) nogil
        bint standardize(const void *, Py_ssize_t, Py_ssize_t, const void *, const void *, double,
                         void *) nogil
        void few_dots(const void *, Py_ssize_t, Py_ssize_t, const void *, Py_ssize_t, void *) nogil
        void rbf(void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *, const void *,
                 double) nogil
        void softmax(void *, Py_ssize_t, Py_ssize_t) nogil
        void panel_product(const void *, Py_ssize_t, Py_ssize_t, Py_ssize_t, const void *,
                           void *, Py_ssize_t, void *) nogil
        void sparse_product(const int64_t *, const int32_t *, const void *, Py_ssize_t, Py_ssize_t,
                            const void *, void *, Py_ssize_t, double, double, double) nogil
        double descend(void *, void *, void *, const void *, Py_ssize_t, double) nogil
        void select(const void *, Py_ssize_t, Py_ssize_t, const cksl_heaps *, const cksl_heaps *,
                    Py_ssize_t) nogil
        void distances(const void *, const void *, Py_ssize_t, const int32_t *, Py_ssize_t,
                       Py_ssize_t, void *) nogil

    int cksl_best_level()
    const cksl_loops *cksl_table(int level, int is_double)


cdef int level = cksl_best_level()

SIMD_LEVELS = ("baseline", "avx2", "avx512")[:level + 1]


def use_simd(name):
    """Switch to one of ``SIMD_LEVELS``; the last is in use from the start."""
    global level
    level = SIMD_LEVELS.index(name)


cdef inline const cksl_loops *loops(const floating *_like) noexcept nogil:
    return cksl_table(level, floating is double)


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
                                       &y[0, 0], x.shape[1], a, b, c)


def descend(floating[:, :, ::1] state, const floating[:, ::1] image, double square):
    """Take a step of conjugate gradients in ``state``, which holds x, r and p, given A p and ‖r‖².

    Return the new ‖r‖², or −1 if pᵀ A p is 0.
    """
    assert state.shape[0] == 3 and state.shape[1] == image.shape[0]
    assert state.shape[2] == image.shape[1]
    with nogil:
        square = loops(&image[0, 0]).descend(&state[0, 0, 0], &state[1, 0, 0], &state[2, 0, 0],
                                             &image[0, 0], image.shape[0] * image.shape[1], square)
    return square


def select(const floating[:, ::1] dots, Py_ssize_t row, Py_ssize_t col,
           const floating[::1] row_norms, const floating[::1] col_norms, floating[::1] worst,
           floating[:, ::1] distances, int32_t[:, ::1] indices, bint mutual):
    """Offer the tile of dot products that starts at (row, col) to the heaps of nearest neighbors.

    The heaps belong to the rows. If ``mutual``, the columns are those same points, and their
    heaps are offered the tile too.
    """
    assert row + dots.shape[0] <= row_norms.shape[0] == worst.shape[0] == indices.shape[0]
    assert col + dots.shape[1] <= col_norms.shape[0]
    cdef cksl_heaps of_rows = cksl_heaps(
        &row_norms[row], &worst[row], &distances[row, 0], &indices[row, 0], row)
    cdef cksl_heaps of_cols = cksl_heaps(&col_norms[col], NULL, NULL, NULL, col)
    if mutual:
        of_cols = cksl_heaps(
            &col_norms[col], &worst[col], &distances[col, 0], &indices[col, 0], col)
    with nogil:
        loops(&dots[0, 0]).select(&dots[0, 0], dots.shape[0], dots.shape[1], &of_rows, &of_cols,
                                  indices.shape[1])


def distances(const floating[:, ::1] queries, const floating[:, ::1] points,
              const int32_t[:, ::1] picks, floating[:, ::1] out):
    """Set out[i, j] = ‖queries[i] − points[picks[i, j]]‖²."""
    assert queries.shape[1] == points.shape[1] and picks.shape[1] == out.shape[1]
    assert queries.shape[0] == picks.shape[0] == out.shape[0]
    with nogil:
        loops(&out[0, 0]).distances(&queries[0, 0], &points[0, 0], points.shape[1], &picks[0, 0],
                                    picks.shape[0], picks.shape[1], &out[0, 0])
