"""The compiled steps of the neighbor searches. Each runs without the GIL.

``nearest`` is a ``Nearest``, which is updated, and ``cells`` and ``centers`` are ``Cells``.
"""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from cksl._core cimport CKSL_BLOCK, cksl_cells, cksl_loops, cksl_nearest, loops_for

BLOCK = CKSL_BLOCK


cdef cksl_nearest as_lists(nearest, const floating *_like, Py_ssize_t queries) except *:
    cdef int64_t[:, ::1] keys = nearest.keys
    cdef floating[::1] worst = nearest.worst
    assert keys.shape[0] == worst.shape[0] == queries
    return cksl_nearest(&keys[0, 0], &worst[0], keys.shape[1], nearest.index_mask)


cdef cksl_cells as_cells(cells, const floating[:, ::1] queries) except *:
    cdef const floating[:, :, ::1] blocks = cells.blocks
    cdef const int32_t[::1] indices = cells.indices
    cdef const int64_t[::1] starts = cells.starts
    assert blocks.shape[1] == queries.shape[1] and blocks.shape[2] == CKSL_BLOCK
    return cksl_cells(&blocks[0, 0, 0], &indices[0], &starts[0], blocks.shape[1])


def select(const floating[:, ::1] dots, Py_ssize_t row, Py_ssize_t col,
           const floating[::1] row_norms, const floating[::1] col_norms, nearest, bint mutual):
    """Offer the tile of dot products that starts at (row, col) to the lists of its rows.

    If ``mutual``, the columns are those same points, and their lists are offered the tile too.
    """
    assert row + dots.shape[0] <= row_norms.shape[0] and col + dots.shape[1] <= col_norms.shape[0]
    cdef cksl_nearest lists = as_lists(nearest, &dots[0, 0], row_norms.shape[0])
    with nogil:
        loops_for(floating is double).select(&dots[0, 0], row, dots.shape[0], col, dots.shape[1],
                                             &row_norms[0], &col_norms[0], mutual, &lists)


def scan_homes(const floating[:, ::1] queries, const int32_t[::1] homes, cells, nearest):
    """Offer each query the points of the cell that ``homes`` names for it."""
    assert homes.shape[0] == queries.shape[0]
    cdef cksl_nearest lists = as_lists(nearest, &queries[0, 0], queries.shape[0])
    cdef cksl_cells points = as_cells[floating](cells, queries)
    cdef const int32_t[::1] order = np.argsort(homes).astype(np.int32)
    cdef Py_ssize_t first = 0, stop
    with nogil:
        for stop in range(1, order.shape[0] + 1):
            if stop == order.shape[0] or homes[order[stop]] != homes[order[first]]:
                loops_for(floating is double).scan_cell(
                    &points, homes[order[first]], &queries[0, 0], &order[first], stop - first,
                    &lists)
                first = stop


def scan_others(const floating[:, ::1] queries, const int32_t[::1] homes, cells, centers,
                const floating[:, ::1] gaps, const floating[:, ::1] limits, nearest):
    """Offer each query the points of other cells; return how many distances that took.

    It visits the cell c if ‖query − center c‖² ≤ min(a + b gaps[home, c], most), where (a, b, most)
    is its row of ``limits``.
    """
    cdef Py_ssize_t count = queries.shape[0], places = len(centers.indices), cell, measured = 0
    cdef Py_ssize_t cell_count = len(cells.starts) - 1
    assert count == homes.shape[0] == limits.shape[0] and limits.shape[1] == 3
    assert gaps.shape[0] == cell_count <= places == gaps.shape[1]
    cdef cksl_nearest lists = as_lists(nearest, &queries[0, 0], count)
    cdef cksl_cells points = as_cells[floating](cells, queries)
    cdef cksl_cells middles = as_cells[floating](centers, queries)
    cdef int32_t[:, ::1] visitors = np.empty((places, count), np.int32)
    cdef int32_t[::1] visits = np.zeros(places, np.int32)
    cdef const cksl_loops *loops = loops_for(floating is double)
    with nogil:
        loops.choose_cells(&middles, &gaps[0, 0], &queries[0, 0], count, &homes[0], &limits[0, 0],
                           &visitors[0, 0], &visits[0])
        for cell in range(cell_count):
            loops.scan_cell(&points, cell, &queries[0, 0], &visitors[cell, 0], visits[cell], &lists)
            measured += visits[cell] * (points.starts[cell + 1] - points.starts[cell]) * CKSL_BLOCK
    return measured


def distances(const floating[:, ::1] queries, const floating[:, ::1] points,
              const int32_t[:, ::1] picks, floating[:, ::1] out):
    """Set out[i, j] = ‖queries[i] − points[picks[i, j]]‖²."""
    assert queries.shape[1] == points.shape[1] and picks.shape[1] == out.shape[1]
    assert queries.shape[0] == picks.shape[0] == out.shape[0]
    with nogil:
        loops_for(floating is double).distances(&queries[0, 0], &points[0, 0], points.shape[1],
                                                &picks[0, 0], picks.shape[0], picks.shape[1],
                                                &out[0, 0])
