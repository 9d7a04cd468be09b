"""A view that the labels shape: a Laplace kernel on the columns that tell classes apart.

The kernel is exp(−Σ w_j |z_j − z'_j|) on standardized columns. Like a forest, it prefers boundaries
along the columns, and it keeps each row's distance from the center. The weights w_j come from
``column_weights``: two powers of what a column tells by itself, and those that are learned jointly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cksl import _core
from cksl._geometry.predictors import KERNEL_BLOCK, Predictor
from cksl._geometry.views.base import Covariance, View, support
from cksl._geometry.views.column_picker import ColumnPicker, fit_ranks
from cksl._geometry.views.spaces import Space
from cksl._inference.column_weights import learned, powers, relevances
from cksl._inference.probes import Probes
from cksl._input.table import Table
from cksl._linalg.operators.graph import SparseProduct
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

POWERS = {"even": 0.25, "selective": 1.5}
NOISES = {"even": 3.0, "selective": 0.1, "learned": 0.3}
_LEAST_LABELS = 40  # to learn weights from; with fewer, single columns tell as much
_SHORTLIST = 2048  # of more columns, only those that look best get weights that hold a label out
_SCREENED_VALUES = 2**22  # of the labeled rows; the first of those choose the shortlist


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
    """The view of a ``table`` from its first ``most`` labels.

    Each judged label is compared with the others under weights that did not see its class, or
    chance would make the view look good.
    """

    def __init__(self, table: Table, space: Space, probes: Probes, most: int) -> None:
        labeled, codes, judged = probes.labeled[:most], probes.codes[:most], probes.judged
        self.table, self.labeled = table, labeled
        columns, ranks = _shortlist(table, space, labeled, codes), fit_ranks(table, space)
        self.z = table.take(labeled, ColumnPicker.of(space, columns, ranks))
        relevance = relevances(self.z, codes, judged)
        weights = {name: powers(relevance, power) for name, power in POWERS.items()}
        if len(np.unique(labeled)) >= _LEAST_LABELS:
            weights["learned"] = learned(self.z, labeled, codes, judged)
        self.left_out = {name: own[1:].astype(self.z.dtype) for name, own in weights.items()}
        whole = np.array([own[0] for own in weights.values()], self.z.dtype)
        self.kept = np.flatnonzero(whole.any(axis=0)) if whole.any() else np.arange(1)
        self.picker = ColumnPicker.of(space, columns[self.kept], ranks)
        self.column_weights = np.ascontiguousarray(whole[:, self.kept])

    def _centers(self, nodes: Array) -> Array:
        """Some labeled nodes, with a row for each column of the shortlist."""
        order = np.argsort(self.labeled)
        return self.z[order[np.searchsorted(self.labeled[order], nodes)]].T.copy()

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        nodes, averaging = support(sources, self.z.dtype)
        centers, judged = self._centers(nodes), len(self.left_out["even"])
        picked, average = centers[self.kept], SparseProduct(averaging)
        others = np.concatenate([picked.T, self.table.take(probes[judged:], self.picker)])

        def kernel(z: Array, weights: Array, centers: Array) -> Array:
            def tile(rows: slice) -> Array:
                own = weights if len(weights) == 1 else weights[rows]
                return average(np.ascontiguousarray(_laplace(z[rows], own, centers).T)).T

            return np.concatenate(parallel_map(tile, spans(len(z), 2 * KERNEL_BLOCK)))

        found = {}
        for i, (name, left_out) in enumerate(self.left_out.items()):
            own, rest = np.split(kernel(others, self.column_weights[[i]], picked), [len(nodes)])
            first = kernel(self.z[:judged], left_out, centers)
            found[name] = Covariance(averaging @ own, np.concatenate([first, rest]), NOISES[name])
        return found

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        dtype = self.z.dtype
        nodes, averaging = support(sources, dtype)
        at_centers = np.array([averaging.T @ weights[name] for name in self.left_out], dtype)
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
    relevance = relevances(z, np.unique(codes[:count], return_inverse=True)[1], 0)[0]
    return np.sort(np.argpartition(-relevance, _SHORTLIST)[:_SHORTLIST])


def _laplace(z: Array, weights: Array, centers: Array) -> Array:
    kernel = np.empty((len(z), centers.shape[1]), z.dtype)
    _core.laplace(np.ascontiguousarray(z), weights, centers, kernel)
    return kernel
