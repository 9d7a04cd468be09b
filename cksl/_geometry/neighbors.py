"""Nearest neighbors, as (squared distances, indices): one row per query, nearest first.

Short dense rows go to an inverted file. Long or sparse ones go to tiles of dot products, and the
queries whose distances may have lost their digits there are searched again. Many long rows go to
the inverted file too, if it saves enough of the distances.
"""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from cksl._geometry import inverted_file, tiled_search
from cksl._geometry.inverted_file import EXACT, InvertedFile
from cksl._geometry.nearest import Found, candidate_distances, nearest_of, without_self
from cksl._geometry.scaling import Points
from cksl._runtime.threads import own_threads, parallel_map, spans
from cksl._types import Array

_SHORT_COLUMNS = 20  # in longer rows, dot products beat differences: they take half the pairs
_MOST_COST = 2  # the share of all distances, times a value's bytes, at which the tiles are as quick
_SPARE = 6
_RERANK_COST = 100  # ranking one candidate again takes what float32 saves on this many points
_DIGITS = 1e-3  # the relative error that a squared distance may have
EXACT_ROWS = 200_000  # above this, comparing every pair of long or sparse rows takes minutes


class Neighbors:
    """A search among ``points``. What it builds stays with them, for the next search to use."""

    def __init__(self, points: Points) -> None:
        self.points, self._dense = points, not sparse.issparse(points.rows)
        self._built = vars(points).setdefault("_for_neighbors", _Built(points))

    def of(self, queries: Points, k: int) -> Found:
        """The k nearest points to each query."""
        if (reach := self._reach(k)) is not None:
            return self._built.file().search(self._rows(queries), k, reach)
        if self._in_single(k):
            rough = tiled_search.search(queries.astype(np.float32), self._built.single, k + _SPARE)
            return self._reranked(queries, rough, k)
        return self._by_tiles(queries, k)

    def roughly(self, queries: Points, k: int) -> Found:
        """k points near each of very many short, dense queries. Most are among its k nearest."""
        file = self._built.file()
        return file.search_many(self._rows(queries), k, file.plan(k, rough=True).reach)

    def among_themselves(self, k: int) -> Found:
        """The k nearest other points to each point."""
        points, own = self.points, np.arange(len(self.points))
        with own_threads():
            if (reach := self._reach(k)) is not None:
                return self._built.file().among_themselves(k, reach)
            if self._in_single(k):
                rough = tiled_search.among_themselves(self._built.single, k + _SPARE)
                return self._reranked(points, rough, k, own)
            return self._checked(points, tiled_search.among_themselves(points, k), own)

    def _reach(self, k: int) -> float | None:
        """The reach with which to search the inverted file, or None if the tiles are quicker."""
        (n, p), size = self.points.rows.shape, self.points.norms.itemsize
        short = p <= _SHORT_COLUMNS
        if not self._dense or (not short and n <= inverted_file.EXACT_POINTS):
            return None
        file = self._built.file()
        with self._built.lock:
            reach, cost = file.plan(k)
        return reach if short or cost * size < _MOST_COST else None

    def _in_single(self, k: int) -> bool:
        """Whether to search in float32, at twice the speed, and rank spare neighbors in float64."""
        repaid = len(self.points) > _RERANK_COST * (k + _SPARE)
        return self._dense and repaid and self.points.norms.dtype == np.float64

    def _reranked(self, queries: Points, rough: Found, k: int, own: Array | None = None) -> Found:
        squares = candidate_distances(self._rows(queries), self.points.rows, rough[1])
        found, reach = nearest_of(squares, rough[1], k), rough[0][:, -1]
        # A point that was not proposed is at least this far, whatever the rounding was.
        rounding = 2.0**-24 * min(self.points.rows.shape[1] + 8, 2048)
        unsure = found[0][:, -1] >= reach - rounding * (3 * queries.norms + 2 * reach)

        if own is not None and unsure.mean() > 0.5:  # counts, with many equal distances
            return self._checked(queries, tiled_search.among_themselves(queries, k), own)
        return _search_again(self._by_tiles, queries, found, unsure, own)

    def _by_tiles(self, queries: Points, k: int) -> Found:
        return self._checked(queries, tiled_search.search(queries, self.points, k))

    def _checked(self, queries: Points, found: Found, own: Array | None = None) -> Found:
        """Search again where the rounding of the dot products is large beside the distances."""
        dtype, (n, p) = self.points.norms.dtype, self.points.rows.shape
        terms = p if self._dense else self.points.rows.nnz / n
        rounding = np.finfo(dtype).eps * (2 + terms**0.5 / 2) * queries.norms
        unsure = _DIGITS * found[0][:, -1] < rounding
        if self._dense:
            return _search_again(self._by_differences, queries, found, unsure, own)
        if dtype == np.float32:
            return _search_again(self._in_double, queries, found, unsure, own)
        return found

    def _by_differences(self, queries: Points, k: int) -> Found:
        return self._built.file().search(self._rows(queries), k, EXACT)

    def _in_double(self, queries: Points, k: int) -> Found:
        return tiled_search.search(queries.astype(np.float64), self._built.double, k)

    def _rows(self, queries: Points) -> Array:
        return np.ascontiguousarray(queries.rows, self.points.rows.dtype)


class _Built:
    """Other forms of some points, each made when it is first needed."""

    def __init__(self, points: Points) -> None:
        # A copy of the handle, or the points and this would keep each other in memory.
        self._points = Points(points.rows, points.norms, points.offsets)
        self._file: InvertedFile | None = None
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple:
        """For Dask's workers, which get the file but not the lock. A saved model has neither."""
        return _Built, (self._points,), {"_file": self._file}

    def file(self) -> InvertedFile:
        with self.lock:  # threads that predict together wait for one of them to build it
            self._file = self._file or InvertedFile(self._points.rows)
        return self._file

    @cached_property
    def single(self) -> Points:
        return self._points.astype(np.float32)

    @cached_property
    def double(self) -> Points:
        return self._points.astype(np.float64)


def _search_again(
    search: Callable[[Points, int], Found],
    queries: Points,
    found: Found,
    unsure: Array,
    own: Array | None,
) -> Found:
    """Replace the neighbors of the ``unsure`` queries, which are the points ``own`` or new."""
    (squares, indices), k, rows = found, found[1].shape[1], np.flatnonzero(unsure)

    def replace(span: slice) -> None:
        some = rows[span]
        if own is None:
            squares[some], indices[some] = search(queries[some], k)
        else:
            squares[some], indices[some] = without_self(search(queries[some], k + 1), own[some])

    parallel_map(replace, spans(len(rows), tiled_search.TILE // 4))
    return found


def rerank(points: Points, candidates: Array, k: int) -> Found:
    """The k nearest other points to each dense point, among the candidates proposed for it."""
    squares = candidate_distances(points.rows, points.rows, candidates)
    squares[candidates == np.arange(len(candidates))[:, None]] = np.inf
    return nearest_of(squares, candidates, k)
