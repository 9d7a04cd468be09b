"""A view that the labels shape: a Laplace kernel on the columns that tell classes apart.

The kernel is exp(−Σ w_j |z_j − z'_j|) on standardized columns. Like a forest, it prefers boundaries
along the columns, and it keeps each row's distance from the center. The weight w_j is a power of
column j's variance between the classes over that within them: of its values, or of their distances
from the mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core
from cksl._geometry.predictors import KERNEL_BLOCK, Predictor
from cksl._geometry.scaling import Scaler
from cksl._geometry.views.base import Covariance, View, support
from cksl._geometry.views.spaces import Space
from cksl._input.table import Table
from cksl._linalg.operators.graph import SparseProduct
from cksl._runtime.rows import arcsinh
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

FILTERS = {"even": (0.25, 3.0), "selective": (1.5, 0.1)}  # (the power, noise)
KEPT_COLUMNS = 48
_SPREAD_HANDICAP = 3  # times what chance gives, since classes differ in their means more often
_SHORTLIST = 2048  # of more columns, only those that look best get weights that hold a label out
_SCREENED_VALUES = 2**22  # of the labeled rows; the first of those choose the shortlist


@saved
@dataclass(frozen=True)
class ColumnPicker:
    """Some ``columns`` of the rows, dense, as asinh(``scaler``) · ``factor``."""

    columns: Array
    scaler: Scaler
    factor: Array

    @classmethod
    def of(cls, space: Space, columns: Array) -> "ColumnPicker":
        """The columns as the standardized ``space`` has them, up to a constant in each."""
        center, factor = space.first.center[columns], space.first.factor[columns]
        if space.first.shift is not None:  # the rest of the mean, which sparse rows leave implicit
            center = center + space.first.shift[columns] / np.where(factor > 0, factor, 1)
        return cls(columns, Scaler(center, factor), space.last.factor[columns])

    def __call__(self, rows: Rows) -> Array:
        picked = rows[:, self.columns] if sparse.issparse(rows) else rows.take(self.columns, axis=1)
        z = self.scaler.coordinates(picked).astype(self.factor.dtype, copy=False)
        return arcsinh(z) * self.factor


@saved
@dataclass(frozen=True)
class ColumnPredictor:
    """Σ_f Σ_j exp(−distance under column_weights[f] to centers[:, j]) weights[f, j] + offset."""

    picker: ColumnPicker
    centers: Array
    column_weights: Array
    weights: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        z, scores = self.picker(rows), self.offset
        for by_column, weights in zip(self.column_weights, self.weights, strict=True):
            scores = scores + _laplace(z, by_column[None], self.centers) @ weights
        return scores


class ColumnView(View):
    """The view of a ``table`` whose ``labeled`` nodes have these class ``codes``.

    Its probes must start with the first ``judged`` labels. Each of those is compared with the
    others under weights that did not see its class, or chance would make the view look good.
    """

    def __init__(
        self, table: Table, space: Space, labeled: Array, codes: Array, judged: int
    ) -> None:
        self.table, self.labeled = table, labeled
        columns = _shortlist(table, space, labeled, codes)
        self.z = table.take(labeled, ColumnPicker.of(space, columns))
        relevance = _relevance(self.z, codes, judged)
        weights = [_column_weights(relevance, power) for power, _ in FILTERS.values()]
        self.left_out = [own[1:].astype(self.z.dtype) for own in weights]
        kept = np.flatnonzero(weights[0][0]) if weights[0][0].any() else np.arange(1)
        self.kept, self.picker = kept, ColumnPicker.of(space, columns[kept])
        self.column_weights = np.array([own[0, kept] for own in weights], self.z.dtype, order="C")

    def _centers(self, nodes: Array) -> Array:
        """Some labeled nodes, with a row for each column of the shortlist."""
        order = np.argsort(self.labeled)
        return self.z[order[np.searchsorted(self.labeled[order], nodes)]].T.copy()

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        nodes, averaging = support(sources, self.z.dtype)
        centers, judged = self._centers(nodes), len(self.left_out[0])
        picked, average = centers[self.kept], SparseProduct(averaging)
        others = np.concatenate([picked.T, self.table.take(probes[judged:], self.picker)])

        def kernel(z: Array, weights: Array, centers: Array) -> Array:
            def tile(rows: slice) -> Array:
                own = weights if len(weights) == 1 else weights[rows]
                return average(np.ascontiguousarray(_laplace(z[rows], own, centers).T)).T

            return np.concatenate(parallel_map(tile, spans(len(z), 2 * KERNEL_BLOCK)))

        found = {}
        for i, (name, (_, noise)) in enumerate(FILTERS.items()):
            own, rest = np.split(kernel(others, self.column_weights[[i]], picked), [len(nodes)])
            first = kernel(self.z[:judged], self.left_out[i], centers)
            found[name] = Covariance(averaging @ own, np.concatenate([first, rest]), noise)
        return found

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        dtype = self.z.dtype
        nodes, averaging = support(sources, dtype)
        at_centers = np.array([averaging.T @ weights[name] for name in FILTERS], dtype)
        centers = self._centers(nodes)[self.kept]
        predictor = ColumnPredictor(
            self.picker, centers, self.column_weights, at_centers, offset.astype(dtype)
        )
        return predictor, self.table.map(predictor, predictor.block, "scores")


def _shortlist(table: Table, space: Space, labeled: Array, codes: Array) -> Array:
    """The rising positions of the columns that could earn a weight."""
    columns = np.arange(table.p)
    if table.p <= _SHORTLIST:
        return columns
    count = max(_SCREENED_VALUES // table.p, 2)
    z = table.take(labeled[:count], ColumnPicker.of(space, columns))
    relevance = _relevance(z, np.unique(codes[:count], return_inverse=True)[1], 0)[0]
    return np.sort(np.argpartition(-relevance, _SHORTLIST)[:_SHORTLIST])


def _laplace(z: Array, weights: Array, centers: Array) -> Array:
    kernel = np.empty((len(z), centers.shape[1]), z.dtype)
    _core.laplace(np.ascontiguousarray(z), weights, centers, kernel)
    return kernel


def _relevance(z: Array, codes: Array, judged: int) -> Array:
    """How much the classes differ in each column: in their means, or else in their spreads."""
    distances = abs(z - z.mean(axis=0))
    distances *= z.std(axis=0) / (distances.std(axis=0) + 0.1)
    by_mean, by_spread = (_fisher_ratios(own, codes, judged) for own in (z, distances))
    return np.maximum(by_mean, by_spread - _SPREAD_HANDICAP * codes.max() / len(z))


def _fisher_ratios(z: Array, codes: Array, judged: int) -> Array:
    """Each column's variance between classes over that within: of all labels, then without each.

    The variance within is averaged with the 1 that the column has among all rows. A rare flag that
    falls on two labels of one class by chance has much of both kinds.
    """
    n, counts = len(z), np.bincount(codes)[:, None]
    z = z - z.mean(axis=0, dtype=np.float64)
    sums = sparse.csr_array((np.ones(n), (codes, np.arange(n)))) @ z
    by_class, squares = sums**2 / counts, np.square(z).sum(axis=0)
    z, own = z[:judged], codes[:judged]
    own_without = (sums[own] - z) ** 2 / np.maximum(counts[own] - 1, 1)
    total = by_class.sum(axis=0)
    between = np.vstack([total, total - by_class[own] + own_without - z**2 / max(n - 1, 1)]) / n
    whole = np.vstack([squares, squares - z**2 * n / max(n - 1, 1)]) / n
    return 2 * between / (1 + whole - between)


def _column_weights(relevance: Array, power: float) -> Array:
    """Weights that sum to 1 in each row, and fall to 0 at the last column that is kept."""
    cut = 1e-4  # rounding is no relevance
    if relevance.shape[1] > KEPT_COLUMNS:
        cut += np.partition(relevance, -KEPT_COLUMNS - 1, axis=1)[:, [-KEPT_COLUMNS - 1]]
    weights = np.maximum(relevance - cut, 0)
    np.power(weights, power, out=weights, where=weights > 0)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
