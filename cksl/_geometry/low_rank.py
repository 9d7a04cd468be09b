"""Kernels that are Z Zᵀ for features Z: the linear ones, and Nyström's approximation of the rest.

Every method treats all unlabeled rows alike, so rotating them among themselves changes nothing.
With r features they rotate into r rows R, where Rᵀ R is their Gram matrix. One pass over the data
therefore leaves a problem of at most n_l + r rows, which the ordinary solvers take.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from cksl import _lapack
from cksl._geometry.base import Geometry
from cksl._geometry.kernels import Kernel
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import KernelPredictor, LinearPredictor, Predictor
from cksl._geometry.scaling import Points
from cksl._input.table import Table
from cksl._linalg.operators.base import PANEL, Operator
from cksl._linalg.operators.triangle import Triangle
from cksl._linalg.solvers.extremes import extremes
from cksl._runtime import memory
from cksl._runtime.rows import column_sums, squared_norms
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import at_most, parallel_sum, spans, thread_count
from cksl._types import Array, Rows

_LEAST_AFFINITY = 1e-3  # a row with less affinity to the landmarks has features of next to nothing
_GRAM_BLOCK = 4096  # rows per syrk: few enough for float32 sums, and enough to amortize adding them


class Features(ABC):
    """A map from rows to raw features; those times ``whitening`` have the kernel as dot product."""

    kernel: Kernel
    size: int  # the number of raw features
    whitening: Array | None = None

    @abstractmethod
    def __call__(self, rows: Rows) -> Rows:
        """The raw features of a block, which are about centered."""

    @abstractmethod
    def predictor(self, weights: Array, offset: Array) -> Predictor:
        """The predictor that is raw features · weights + offset."""

    def whiten(self, raw: Array) -> Array:
        """raw · whitening."""
        whitening = self.whitening
        return raw if whitening is None else Table(raw).map(lambda rows: rows @ whitening, PANEL)


class Coordinates(Features):
    """The scaled rows themselves, which are the features of a linear kernel."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel, self.size = kernel, len(kernel.scaler.center)
        what = f"The Gram matrix of {self.size:,} columns"
        memory.require(low_rank_size(self.size), what, "Use an integer rank.")

    def __call__(self, rows: Rows) -> Rows:
        return self.kernel.scaler.features(rows)

    def predictor(self, weights: Array, offset: Array) -> Predictor:
        scaler = self.kernel.scaler
        return LinearPredictor(scaler, weights.astype(scaler.center.dtype), offset)


class Nystrom(Features):
    """The kernel against ``rank`` rows drawn at random, less those that the others explain."""

    def __init__(self, table: Table, kernel: Kernel, rank: int, rng: np.random.Generator) -> None:
        memory.require(low_rank_size(rank), f"rank={rank}", "Use a lower rank.")
        drawn = kernel.scaler(table.take(at_random(table.n, rank, rng)))
        matrix = kernel.tile(drawn, drawn).astype(np.float64)
        means, diagonal = matrix.mean(axis=0), matrix.diagonal().copy()
        to_others = abs(matrix).sum(axis=0) - abs(diagonal)
        if kernel.name == "rbf" and rank > 1 and np.median(to_others) < _LEAST_AFFINITY:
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
        self.kernel, self.landmarks, self.size = kernel, drawn[kept], len(kept)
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


def low_rank_size(rank: int, threads: int = 1) -> int:
    """The bytes that a fit of this rank takes: a few square matrices, and a block per thread."""
    return 8 * rank * ((6 + 4 * threads) * rank + _GRAM_BLOCK * threads)


def _threads_that_fit(rank: int) -> int:
    threads = thread_count()
    while threads > 1 and not memory.fits(low_rank_size(rank, threads)):
        threads //= 2
    return threads


@dataclass(frozen=True, eq=False, kw_only=True)
class LowRank(Geometry):
    """K among the feature rows ``leading``, and the r rows that all the others rotate into."""

    features: Features
    mean: Array  # of the raw features
    gram: Array  # of the centered, whitened features of all the nodes
    leading: Array

    @classmethod
    def build(cls, nodes: Nodes, features: Features, rest: Table | None, **fields: Any) -> Self:
        """Take the mean and the Gram matrix of the features, in one pass over the nodes.

        If the nodes are a sample of a Dask array, the ``rest`` of its rows count as unlabeled.
        """
        with at_most(_threads_that_fit(features.size)):
            moments = nodes.table.sum(
                partial(_moments, features), _gram_block(len(nodes)), "features"
            )
        if rest:
            of_inliers = partial(_moments, features, trim=nodes.summary.trimmer())
            moments = moments + rest.sum(of_inliers, _gram_block(rest.n))
        products, sums, n = moments[:-2], moments[-2], moments[-1, 0]
        mean = sums / n
        scatter = products - sums[:, None] * mean
        gram = np.ascontiguousarray(features.whiten(features.whiten(scatter).T))
        return cls(nodes=nodes, features=features, mean=mean, gram=gram, leading=gram[:0], **fields)

    @property
    def rank(self) -> int:
        return len(self.gram)

    def features_of(self, nodes: Array) -> Array:
        """The centered, whitened features of some nodes."""
        if not len(nodes):
            return np.empty((0, self.rank))
        raw = self.nodes.table.take(nodes, partial(_dense, self.features))
        return self.features.whiten(raw - self.mean)

    def squared_lengths(self, nodes: Array) -> Array:
        """How far the raw features of some rising nodes lie from the mean, squared."""
        measure = partial(_squared_lengths, self.features, self.mean)
        return np.asarray(self.nodes.table.only(nodes).map(measure))

    def rotate(self, nodes: Array, values: Array) -> tuple[Array, Array]:
        """Rotate the features Z of some nodes into at most r rows, and their ``values`` V alike.

        Zᵀ Z and Zᵀ V stay as they were, and with them any least-squares fit of V.
        """

        def term(span: slice) -> Array:
            z = self.features_of(nodes[span])
            return np.concatenate([z.T @ z, values[span].T @ z])

        with at_most(_threads_that_fit(self.rank)):
            sums = parallel_sum(term, spans(len(nodes), _gram_block(len(nodes))))
        gram, cross = np.split(sums, [self.rank])
        root, pivots = _root(gram, np.finfo(gram.dtype).eps * gram.diagonal().max())
        if not len(root):  # every one of these nodes lies at the mean
            return 0 * gram[:1], 0 * cross.T[:1]
        return root, solve_triangular(root[:, pivots], cross[:, pivots].T, 1, check_finite=False)

    @cached_property
    def factor(self) -> Array:
        """The rows Z for which K = Z Zᵀ."""
        floor = np.finfo(self.nodes.table.dtype).eps * self.gram.diagonal().max()
        others = _root(self.gram - self.leading.T @ self.leading, floor)[0]
        return np.concatenate([self.leading, others])

    @cached_property
    def centered(self) -> Operator:
        factor = self.factor

        def panel(columns: slice, out: Array) -> None:
            np.matmul(factor[columns.start :], factor[columns].T, out=out)

        return Triangle.empty(len(factor), factor.dtype, "Use a lower rank.").fill(panel)

    def _extremes(self) -> tuple[float, float]:
        return 0, extremes(Triangle.view(self.gram))[1]

    def extend(self, coefficients: Array) -> tuple[Predictor, None]:
        weights = self.factor.T @ coefficients
        if self.features.whitening is not None:
            weights = self.features.whitening @ weights
        return self.features.predictor(weights, -self.mean @ weights), None


def _gram_block(n: int) -> int:
    """The rows per block: at least two blocks, for two threads, unless n is small."""
    return min(max(-(-n // 2), _GRAM_BLOCK // 4), _GRAM_BLOCK)


def _dense(features: Features, rows: Rows) -> Array:
    z = features(rows)
    return z.toarray() if sparse.issparse(z) else z


def _squared_lengths(features: Features, mean: Array, rows: Rows) -> Array:
    return squared_norms(_dense(features, rows) - mean)


def _moments(features: Features, rows: Rows, trim: Callable[[Rows], Rows] | None = None) -> Array:
    """The Gram matrix of a block's raw features, then a row of their sums and one of the count."""
    if trim and not len(rows := trim(rows)):
        return np.zeros((features.size + 2, features.size))
    z = features(rows)
    moments = np.empty((z.shape[1] + 2, z.shape[1]))
    if sparse.issparse(z):
        columns = Points(z.T.tocsr(), np.empty(z.shape[1]))
        moments[:-2], moments[-2] = columns.dots(columns), z.sum(axis=0, dtype=np.float64)
    else:
        moments[:-2], moments[-2] = z.T @ z, column_sums(z, np.zeros(z.shape[1]))[0]
    moments[-1] = z.shape[0]
    return moments


def _root(gram: Array, floor: float) -> tuple[Array, Array]:
    """As few rows R as give Rᵀ R = gram, and the columns in which R is upper triangular."""
    factor = np.array(gram, order="C")
    if _lapack.cholesky(factor) and factor.diagonal().min() ** 2 > floor:  # five times as quick
        return np.tril(factor).T, np.arange(len(gram))
    factor, order = _lapack.pivoted_cholesky(np.array(gram, order="C"), floor)
    return factor[np.argsort(order)].T, order[: factor.shape[1]]
