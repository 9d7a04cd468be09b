"""Nearest neighbors, as (squared distances, indices): one row per query, in no order.

The exact search feeds tiles of dot products to a heap per row while they are in cache. Among the
points themselves it computes one triangle of tiles and offers each to its rows and its columns.
"""

import threading
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core
from cksl._geometry.scaling import Points
from cksl._runtime.threads import own_threads, parallel_map, spans, thread_count
from cksl._types import Array

_TILE = 512  # a tile of dot products fits in L2
_LONG_ROWS = 64  # from this many columns, the dot products cost more than the heaps
_SPARE = 6
_RERANK_COST = 100  # ranking one candidate again takes what float32 saves on this many points
_FEW_QUERIES = 16
_THREADED_VALUES = 2**21
EXACT_ROWS = 200_000  # above this, an exact search takes minutes


class Neighbors:
    """A search among ``points``."""

    def __init__(self, points: Points) -> None:
        self.points = points

    @cached_property
    def _tree(self) -> Any:
        """A k-d tree where it beats the tiles: its advantage halves with each dimension."""
        n, p = self.points.rows.shape
        if sparse.issparse(self.points.rows) or p > np.log2(n) - 9:
            return None
        from scipy.spatial import KDTree

        return KDTree(self.points.rows, balanced_tree=False)

    def of(self, queries: Points, k: int) -> tuple[Array, Array]:
        """The k nearest points to each query, exactly."""
        if self._tree is not None:
            return self._ask_tree(queries, list(range(1, k + 1)), workers=1)
        heaps = _Heaps(queries, self.points, k)
        if len(queries) < _FEW_QUERIES:  # reading the points is the work, so threads share that
            columns, tiles = zip(*self.points.tiles(4 * _TILE), strict=True)
            dots = parallel_map(queries.dots, tiles, quick=self.points.rows.size < _THREADED_VALUES)
            for own, values in zip(columns, dots, strict=True):
                heaps.offer(values, slice(0, len(queries)), own)
            return heaps.result()
        for rows, tile in queries.tiles(_TILE):
            for own, points in self.points.tiles(_TILE):
                heaps.offer(tile.dots(points), rows, own)
        return heaps.result()

    def among_themselves(self, k: int) -> tuple[Array, Array]:
        """The k nearest other points to each point.

        The search is exact, unless it would take minutes and Faiss is installed.
        """
        points = self.points
        with own_threads():
            if self._tree is not None:
                squares, indices = self._ask_tree(points, list(range(1, k + 2)), thread_count())
                return nearest_others(squares, indices, k)
            dense = not sparse.issparse(points.rows)
            if len(points) > EXACT_ROWS and dense and find_spec("faiss"):
                from cksl._geometry.approximate import propose

                return rerank(points, propose(points.rows, 3 * k), k)
            n, p = points.rows.shape
            repaid = n > _RERANK_COST * (k + _SPARE) and p >= _LONG_ROWS
            if points.norms.dtype == np.float64 and dense and repaid:
                return self._search_in_single(k)
            return self._search_triangle(k)

    def _search_in_single(self, k: int) -> tuple[Array, Array]:
        """Search in float32, at twice the speed, and rank a few spare neighbors in float64."""
        points, norms = self.points, self.points.norms
        single = Points(points.rows.astype(np.float32), norms.astype(np.float32))
        rough, candidates = Neighbors(single)._search_triangle(k + _SPARE)
        squares, indices = rerank(points, candidates, k)
        # A point that was not proposed is at least this far, whatever the rounding was.
        reach, rounding = rough.max(axis=1), 2.0**-24 * min(points.rows.shape[1] + 8, 2048)
        unsure = np.flatnonzero(squares.max(axis=1) >= reach - rounding * (3 * norms + 2 * reach))
        if 4 * len(unsure) > len(points):  # counts, with many equal distances
            return self._search_triangle(k)

        def search_again(span: slice) -> None:
            rows = unsure[span]
            squares[rows], indices[rows] = nearest_others(*self.of(points[rows], k + 1), k, rows)

        parallel_map(search_again, spans(len(unsure), _TILE // 4))
        return squares, indices

    def _ask_tree(self, queries: Points, ranks: list[int], workers: int) -> tuple[Array, Array]:
        distances, indices = self._tree.query(queries.rows, ranks, workers=workers)
        return np.square(distances).astype(queries.norms.dtype), indices.astype(np.int32)

    def _search_triangle(self, k: int) -> tuple[Array, Array]:
        # A few large tiles of long rows would share out unevenly.
        uneven = len(self.points) < 4 * _TILE and self.points.rows.size > _THREADED_VALUES
        tiles = self.points.tiles(_TILE // 2 if uneven else _TILE)
        heaps = _Heaps(self.points, self.points, k)
        locks = [threading.Lock() for _ in tiles]

        def search(offset: int) -> None:
            # Threads on different diagonals rarely want the same heaps at once.
            for j, i in enumerate(range(offset, len(tiles))):
                (rows, a), (columns, b) = tiles[i], tiles[j]
                dots = a.dots(b)
                with locks[j], locks[i] if offset else threading.Lock():
                    heaps.offer(dots, rows, columns, mutual=True)

        parallel_map(search, range(len(tiles)), "neighbors")
        return heaps.result()


class _Heaps:
    """The k nearest points found so far for each query."""

    def __init__(self, queries: Points, points: Points, k: int) -> None:
        n, dtype = len(queries), queries.norms.dtype
        self.norms = (queries.norms, points.norms)
        self.worst, self.squares = np.full(n, np.inf, dtype), np.full((n, k), np.inf, dtype)
        self.indices = np.zeros((n, k), np.int32)

    def offer(self, dots: Array, rows: slice, columns: slice, mutual: bool = False) -> None:
        heaps = (self.worst, self.squares, self.indices)
        _core.select(dots, rows.start, columns.start, *self.norms, *heaps, mutual)

    def result(self) -> tuple[Array, Array]:
        # A heap's layout depends on which thread came first; sorting by index undoes that.
        order = np.argsort(self.indices, axis=1)
        squares = np.take_along_axis(self.squares, order, axis=1)
        return squares, np.take_along_axis(self.indices, order, axis=1)


def candidate_distances(queries: Points, points: Points, candidates: Array) -> Array:
    """The squared distance from each dense query to each of its candidates."""
    candidates = np.ascontiguousarray(candidates, np.int32)
    squares = np.empty(candidates.shape, points.rows.dtype)

    def measure(rows: slice) -> None:
        _core.distances(queries.rows[rows], points.rows, candidates[rows], squares[rows])

    parallel_map(measure, spans(len(queries), _TILE))
    return squares


def rerank(points: Points, candidates: Array, k: int) -> tuple[Array, Array]:
    """The k nearest other points to each dense point, among the candidates proposed for it."""
    return nearest_others(candidate_distances(points, points, candidates), candidates, k)


def nearest_others(
    squares: Array, indices: Array, k: int, own: Array | None = None
) -> tuple[Array, Array]:
    """The k nearest of each point's neighbors, itself aside. The points are ``own``, or all."""
    squares[indices == (np.arange(len(indices)) if own is None else own)[:, None]] = np.inf
    # As in the heaps, distances that differ by rounding alone go by their order.
    nearest = np.argsort(squares.astype(np.float32), axis=1, kind="stable")[:, :k]
    return np.take_along_axis(squares, nearest, 1), np.take_along_axis(indices, nearest, 1)
