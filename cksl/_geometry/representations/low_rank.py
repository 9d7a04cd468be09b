"""Kernels that are Z Zᵀ for features Z: the linear ones, and Nyström's approximation of the rest.

Every method treats all unlabeled rows alike, so rotating them among themselves changes nothing.
With r features they rotate into r rows R, where Rᵀ R is their Gram matrix. One pass over the data
therefore leaves a problem of at most n_l + r rows, which the ordinary solvers take.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from cksl import _lapack
from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import KernelPredictor, LinearPredictor, Predictor
from cksl._geometry.representations.base import Representation
from cksl._geometry.scaling import Points, Scaler
from cksl._input.labels import Labels
from cksl._input.rows import column_sums, squared_norms
from cksl._input.table import Table
from cksl._linalg.operators.base import PANEL, Operator
from cksl._linalg.operators.triangle import Triangle
from cksl._linalg.solvers.extremes import extremes
from cksl._runtime import memory
from cksl._runtime.sampling import at_random, evenly
from cksl._runtime.threads import parallel_sum, spans, thread_count
from cksl._types import Array, Rows

_MOST_LABELS = 512  # enough to choose parameters by
_SPARE_LABELS = 64  # rotating fewer rows away saves less time than it takes
_LEAST_TIES = 1e-3  # a row with less affinity to the landmarks has features of next to nothing
_GRAM_BLOCK = 4096  # rows per syrk: few enough for float32 sums, and enough to amortize adding them


class Features(ABC):
    """A map from rows to raw features; those times ``whitening`` have the kernel as dot product."""

    whitening: Array | None = None

    @abstractmethod
    def __call__(self, rows: Rows) -> Rows:
        """The raw features of a block, which are about centered."""

    @abstractmethod
    def predictor(self, weights: Array, offset: Array) -> Predictor:
        """The predictor that is raw features · weights + offset."""


@dataclass
class Coordinates(Features):
    """The rows themselves, in a scaler."""

    scaler: Scaler

    def __call__(self, rows: Rows) -> Rows:
        return self.scaler.features(rows)

    def predictor(self, weights: Array, offset: Array) -> Predictor:
        return LinearPredictor(self.scaler, weights.astype(self.scaler.center.dtype), offset)


class Nystrom(Features):
    """The kernel against ``rank`` rows drawn at random, less those that the others explain."""

    def __init__(self, table: Table, kernel: Kernel, rank: int, rng: np.random.Generator) -> None:
        memory.require(nystrom_size(rank), f"rank={rank}", "Use a lower rank.")
        drawn = kernel.scaler(table.take(at_random(table.n, rank, rng)))
        matrix = kernel.tile(drawn, drawn).astype(np.float64)
        means, diagonal = matrix.mean(axis=0), matrix.diagonal().copy()
        ties = abs(matrix).sum(axis=0) - abs(diagonal)
        if kernel.name == "rbf" and rank > 1 and np.median(ties) < _LEAST_TIES:
            raise ValueError(
                f"With this gamma, most rows have no affinity to any of rank={rank} landmarks. "
                "Lower gamma, or use gamma='auto' or kernel='knn'."
            )
        # Whitening divides the rounding errors of the Gram matrix by the smallest pivot.
        floor = np.finfo(table.dtype).eps ** 0.5 * abs(diagonal.mean() - means.mean())
        factor, order = _lapack.pivoted_cholesky(matrix, floor)
        kept = order[: factor.shape[1]]
        if (
            not len(kept)
            or np.min(diagonal[order] - squared_norms(factor)) < -1e-2 * diagonal.max()
        ):
            raise ValueError(
                f"rank={rank} needs a positive semidefinite kernel, and kernel={kernel.name!r} is "
                "not one. Use rank=None."
            )
        self.kernel, self.landmarks = kernel, drawn[kept]
        self.shift = means[kept].astype(table.dtype)
        self.whitening = solve_triangular(factor[: len(kept)], np.eye(len(kept)), lower=True).T

    def __call__(self, rows: Rows) -> Rows:
        features = self.kernel.tile(self.kernel.scaler(rows), self.landmarks)
        features -= self.shift
        return features

    def predictor(self, weights: Array, offset: Array) -> Predictor:
        weights = weights.astype(self.shift.dtype)
        offset = offset - self.shift.astype(np.float64) @ weights
        return KernelPredictor(self.kernel, self.landmarks, weights, offset)


def nystrom_size(rank: int) -> int:
    """The bytes that a fit of this rank takes: a few square matrices, and a block per thread."""
    return 8 * rank * ((6 + 4 * thread_count()) * rank + _GRAM_BLOCK * thread_count())


class Reduced(Representation):
    """The labeled rows' features, stacked on the r rows that stand for all the others.

    Many labels are rotated into r rows as well, but for a sample if parameters are to be chosen.
    """

    def __init__(self, table: Table, labels: Labels, features: Features, choosing: bool) -> None:
        super().__init__(table, labels)
        self.features = features
        moments = table.sum(partial(_moments, features), _gram_block(table.n), "features")
        self.mean = moments[-1] / table.n
        scatter = moments[:-1] - moments[-1, :, None] * self.mean
        self.gram = np.ascontiguousarray(self._whiten(self._whiten(scatter).T))
        self.rank = len(self.gram)

        kept = self._kept(labels, choosing)
        labeled, targets = self._labeled(kept), self.targets[kept]
        if len(kept) < len(self.rows):
            rotated, pulls = self._rotate(np.delete(np.arange(len(self.rows)), kept))
            labeled, targets = np.concatenate([labeled, rotated]), np.concatenate([targets, pulls])
        floor = np.finfo(table.dtype).eps * self.gram.diagonal().max()
        self.factor = np.concatenate([labeled, _root(self.gram - labeled.T @ labeled, floor)[0]])
        self.rows, self.targets, self.true_labels = np.arange(len(labeled)), targets, len(kept)

    def _kept(self, labels: Labels, choosing: bool) -> Array:
        """The labels that keep rows of their own."""
        if len(self.rows) <= len(self.gram) + (_MOST_LABELS if choosing else _SPARE_LABELS):
            return np.arange(len(self.rows))
        if not choosing:
            return np.arange(0)
        sizes = self.table.only(self.rows).map(partial(_sizes, self.features, self.mean))
        return evenly(np.asarray(sizes), _MOST_LABELS, labels.codes)

    def _rotate(self, labels: Array) -> tuple[Array, Array]:
        """At most r rows and their targets, with the Gram matrix and the pull of these labels."""

        def term(span: slice) -> Array:
            z = self._labeled(labels[span])
            return np.concatenate([z.T @ z, self.targets[labels[span]].T @ z])

        sums = parallel_sum(term, spans(len(labels), _gram_block(len(labels))))
        gram, pull = np.split(sums, [len(self.gram)])
        root, pivots = _root(gram, np.finfo(gram.dtype).eps * gram.diagonal().max())
        if not len(root):  # every label lies at the mean, and pulls nothing
            return 0 * gram[:1], 0 * pull.T[:1]
        return root, solve_triangular(root[:, pivots], pull[:, pivots].T, 1, check_finite=False)

    def _whiten(self, raw: Array) -> Array:
        whitening = self.features.whitening
        return raw if whitening is None else Table(raw).map(lambda rows: rows @ whitening, PANEL)

    def _labeled(self, labels: Array) -> Array:
        if not len(labels):
            return np.empty((0, len(self.gram)))
        raw = self.table.take(self.rows[labels], partial(_dense, self.features))
        return self._whiten(raw - self.mean)

    def _ends(self) -> tuple[float, float]:
        return 0, extremes(Triangle.view(self.gram))[1]

    @cached_property
    def kernel(self) -> Operator:
        def panel(columns: slice, out: Array) -> None:
            np.matmul(self.factor[columns.start :], self.factor[columns].T, out=out)

        return Triangle.empty(len(self.factor), self.factor.dtype, "Use a lower rank.").fill(panel)

    def extend(self, a: Array) -> tuple[Predictor, None]:
        weights = self.factor.T @ a
        if self.features.whitening is not None:
            weights = self.features.whitening @ weights
        return self.features.predictor(weights, -self.mean @ weights), None


def _gram_block(n: int) -> int:
    """The rows per block: at least two blocks, for two threads, unless n is small."""
    return min(max(-(-n // 2), _GRAM_BLOCK // 4), _GRAM_BLOCK)


def _dense(features: Features, rows: Rows) -> Array:
    z = features(rows)
    return z.toarray() if sparse.issparse(z) else z


def _sizes(features: Features, mean: Array, rows: Rows) -> Array:
    return squared_norms(_dense(features, rows) - mean)


def _moments(features: Features, rows: Rows) -> Array:
    """The Gram matrix of a block's raw features, with their sums as one more row."""
    z = features(rows)
    moments = np.empty((z.shape[1] + 1, z.shape[1]))
    if sparse.issparse(z):
        columns = Points(z.T.tocsr(), np.empty(z.shape[1]))
        moments[:-1], moments[-1] = columns.dots(columns), z.sum(axis=0, dtype=np.float64)
    else:
        moments[:-1], moments[-1] = z.T @ z, column_sums(z, np.zeros(z.shape[1]))[0]
    return moments


def _root(gram: Array, floor: float) -> tuple[Array, Array]:
    """As few rows R as give Rᵀ R = gram, and the columns in which R is upper triangular."""
    factor = np.array(gram, order="C")
    if _lapack.cholesky(factor) and factor.diagonal().min() ** 2 > floor:  # five times as quick
        return np.tril(factor).T, np.arange(len(gram))
    factor, order = _lapack.pivoted_cholesky(np.array(gram, order="C"), floor)
    return factor[np.argsort(order)].T, order[: factor.shape[1]]
