"""The nearest points that a search has found so far, in the form that the compiled loops update."""

from typing import Any

import numpy as np

from cksl import _search
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

Found = tuple[Array, Array]  # squared distances and indices: a row for each query, nearest first

_EMPTY = np.array(np.finfo(np.float64).max).view(np.int64)  # sorts after any point's key
_LEAST_INDEX_BITS = 20  # dropping this many makes distances equal that differ by rounding alone


class Nearest:
    """k rising keys for each query, among ``points`` points whose distances come in ``dtype``.

    A key is the bits of a squared distance in float64, with an index in place of the last ones.
    """

    def __init__(self, queries: int, points: int, k: int, dtype: Any) -> None:
        self.index_mask = 2 ** max(points.bit_length(), _LEAST_INDEX_BITS) - 1
        self.keys = np.full((queries, k), _EMPTY & ~self.index_mask)
        self.worst = np.full(queries, np.inf, dtype)  # no farther point can enter

    def result(self) -> Found:
        squares = (self.keys & ~self.index_mask).view(np.float64)
        indices = (self.keys & self.index_mask).astype(np.int32)
        return squares.astype(self.worst.dtype, copy=False), indices


def without_self(found: Found, own: Array) -> Found:
    """Drop each query's ``own`` index, or its farthest neighbor if copies of it took its place."""
    squares, indices = found
    others = indices != own[:, None]
    others[:, -1] &= ~others.all(axis=1)
    return squares[others].reshape(len(own), -1), indices[others].reshape(len(own), -1)


def candidate_distances(queries: Array, points: Array, candidates: Array) -> Array:
    """The squared distance from each dense query to each of its candidates, from differences."""
    squares = np.empty(candidates.shape, points.dtype)

    def measure(rows: slice) -> None:
        picks = np.ascontiguousarray(candidates[rows], np.int32)
        _search.distances(queries[rows], points, picks, squares[rows])

    parallel_map(measure, spans(len(queries), 512))
    return squares


def nearest_of(squares: Array, indices: Array, k: int) -> Found:
    """The k nearest of each query's candidates."""
    # As in the keys, distances that differ by rounding alone go to the lower index.
    keys = squares.astype(np.float32).view(np.int32).astype(np.int64) << 32 | indices
    nearest = np.argsort(keys, axis=1)[:, :k]
    return np.take_along_axis(squares, nearest, 1), np.take_along_axis(indices, nearest, 1)
