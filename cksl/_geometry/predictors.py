"""What a fitted model keeps to score new rows: each maps a block of rows to a row of scores each.

They hold arrays of their own, nothing of size n × n, and treat every row apart from its batch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from cksl._geometry.kernels import Kernel
from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points, Scaler
from cksl._input.table import check_finite
from cksl._linalg.operators.graph import edge_weights
from cksl._runtime.rows import hash_rows, times
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_MANY_CLASSES = 32  # with so many, the scores and not the rows decide what stays in cache
_TILE_POINTS = 2048
KERNEL_BLOCK = 256  # rows per block where each meets every training row: enough for BLAS to peak


class Predictor(Protocol):
    """A function of a block of rows. ``block`` is the best number of rows, or None for any."""

    @property
    def block(self) -> int | None: ...

    def __call__(self, rows: Rows) -> Array: ...


@saved
@dataclass(frozen=True)
class LinearPredictor:
    """z · weights + offset, where z is the row, scaled if there is a ``scaler``."""

    scaler: Scaler | None
    weights: Array
    offset: Array

    @property
    def block(self) -> int | None:
        return None if self.weights.shape[1] < _MANY_CLASSES else 2 * KERNEL_BLOCK

    @cached_property
    def _folded(self) -> tuple[Array, Array] | None:
        """Weights for rows as they come; None if the mean is so far from 0 as to cost digits."""
        scaler = self.scaler
        if scaler is None or scaler.unit or np.linalg.norm(scaler.center * scaler.factor) > 10:
            return None
        weights, offset = self.in_original_units()
        return weights.astype(self.weights.dtype, "F" if scaler.shift is None else "C"), offset

    def __call__(self, rows: Rows) -> Array:
        if self._folded is not None and rows.dtype == self.weights.dtype:
            with np.errstate(all="ignore"):
                scores = times(rows, self._folded[0]) + self._folded[1]
                if np.vdot(scores, scores) < 1e24:  # else the scaler refuses the row, or clips it
                    return scores
        if self.scaler is not None:
            rows = self.scaler.features(rows)
        elif not sparse.issparse(rows):
            check_finite(rows)
        return times(rows, self.weights) + self.offset

    def in_original_units(self) -> tuple[Array, Array]:
        """The weights and offset that apply to rows as the user has them."""
        assert self.scaler is not None
        weights = self.scaler.factor.astype(np.float64)[:, None] * self.weights
        return weights, self.offset - self.scaler.center @ weights


@saved
@dataclass(frozen=True)
class KernelPredictor:
    """Σ_j k(x, points_j) weights_j + offset."""

    kernel: Kernel
    points: Points
    weights: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        queries, scores = self.kernel.scaler(rows).astype(self.points.norms.dtype), self.offset
        for span, points in self.points.tiles(_TILE_POINTS):
            scores = scores + times(self.kernel.tile(queries, points), self.weights[span])
        return scores


@saved
@dataclass(frozen=True)
class RatioPredictor:
    """A weighted mean: the last column of ``sums`` is the total weight of the others."""

    sums: Predictor
    neutral: Array  # for a row that has no weight anywhere

    @property
    def block(self) -> int | None:
        return self.sums.block

    def __call__(self, rows: Rows) -> Array:
        sums = self.sums(rows)
        neutral = np.tile(self.neutral, (len(sums), 1))
        return np.divide(sums[:, :-1], sums[:, -1:], out=neutral, where=sums[:, -1:] > 0)


@saved
@dataclass(frozen=True)
class NeighborPredictor:
    """The mean score of the k nearest points, under the weights of the graph."""

    scaler: Callable[[Rows], Points]
    points: Points
    scores: Array
    k: int
    block = 2 * KERNEL_BLOCK

    @cached_property
    def _neighbors(self) -> Neighbors:
        return Neighbors(self.points)

    def __call__(self, rows: Rows) -> Array:
        squares, indices = self._neighbors.of(self.scaler(rows), self.k)
        weights = edge_weights(squares)
        return np.einsum("ij,ijk->ik", weights / weights.sum(1)[:, None], self.scores[indices])


@saved
@dataclass(frozen=True)
class SumPredictor:
    """The sum of several predictors."""

    parts: tuple[Predictor, ...]
    block = 2 * KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        return np.sum([part(rows) for part in self.parts], axis=0)


@saved
@dataclass(frozen=True)
class ExactMatch:
    """A training row's own score for a row equal to it, and ``otherwise`` for any other."""

    hashes: Array  # rising
    scores: Array
    otherwise: Predictor

    @property
    def block(self) -> int | None:
        return self.otherwise.block

    def __call__(self, rows: Rows) -> Array:
        hashes = hash_rows(rows)
        found = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        scores, new = self.scores[found], np.flatnonzero(self.hashes[found] != hashes)
        if len(new):
            scores[new] = self.otherwise(rows if len(new) == len(hashes) else rows[new])
        return scores
