"""The search that compares every pair, by tiles of dot products: for sparse or long rows.

Each tile is offered to the lists of neighbors while it is in cache. ‖a‖² + ‖b‖² − 2 a·b loses its
digits where a and b are much nearer to each other than to the origin, so the caller checks them.
"""

import threading

from cksl import _search
from cksl._geometry.nearest import Found, Nearest
from cksl._geometry.scaling import Points
from cksl._runtime.threads import parallel_map

TILE = 512  # a tile of dot products fits in L2
_FEW_QUERIES = 16
_THREADED_VALUES = 2**21


def search(queries: Points, points: Points, k: int) -> Found:
    """The k nearest points to each query."""
    nearest = Nearest(len(queries), len(points), k, points.norms.dtype)
    norms = (queries.norms, points.norms)
    if len(queries) < _FEW_QUERIES:  # reading the points is the work, so threads share that
        columns, tiles = zip(*points.tiles(4 * TILE), strict=True)
        dots = parallel_map(queries.dots, tiles, quick=points.rows.size < _THREADED_VALUES)
        for own, values in zip(columns, dots, strict=True):
            _search.select(values, 0, own.start, *norms, nearest, False)
        return nearest.result()
    for rows, tile in queries.tiles(TILE):
        for own, others in points.tiles(TILE):
            _search.select(tile.dots(others), rows.start, own.start, *norms, nearest, False)
    return nearest.result()


def among_themselves(points: Points, k: int) -> Found:
    """The k nearest other points, from one triangle of tiles that serve rows and columns alike."""
    # A few large tiles of long rows would share out unevenly.
    uneven = len(points) < 4 * TILE and points.rows.size > _THREADED_VALUES
    tiles = points.tiles(TILE // 2 if uneven else TILE)
    nearest, norms = Nearest(len(points), len(points), k, points.norms.dtype), points.norms
    locks = [threading.Lock() for _ in tiles]

    def search_diagonal(offset: int) -> None:
        # Threads on different diagonals rarely want the same lists at once.
        for j, i in enumerate(range(offset, len(tiles))):
            (rows, a), (columns, b) = tiles[i], tiles[j]
            dots = a.dots(b)
            with locks[j], locks[i] if offset else threading.Lock():
                _search.select(dots, rows.start, columns.start, norms, norms, nearest, True)

    parallel_map(search_diagonal, range(len(tiles)), "neighbors")
    return nearest.result()
