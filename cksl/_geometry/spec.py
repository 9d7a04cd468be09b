"""An estimator's kernel parameters, and the cheapest faithful geometry for them.

To add a geometry, subclass ``base.Geometry`` and give it a branch in ``KernelSpec.build``.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.checks import are_distances
from cksl._geometry.graphs import GivenGraph, NeighborGraph
from cksl._geometry.kernels import LINEAR_KERNELS, Kernel, fit_kernel, suits_float32
from cksl._geometry.linear import Dual, MatrixFree
from cksl._geometry.low_rank import Coordinates, LowRank, Nystrom, low_rank_size
from cksl._geometry.nodes import Nodes
from cksl._geometry.pairwise import ExactKernel, Pairwise, Precomputed
from cksl._input.parameters import read_generator
from cksl._input.table import Table
from cksl._linalg.operators.graph import Graph
from cksl._linalg.operators.triangle import Triangle
from cksl._runtime import memory
from cksl._types import Array

_EXACT_ROWS = 16_000  # the exact kernel takes seconds up to here
# Past that, the rank starts where Nyström costs what the exact kernel did, and falls to a floor.
_RANKS = (2048, 1024)
_GRAM_COLUMNS = 1500  # up to here, a Gram matrix costs less than the passes of an iterative solve
_DUAL_ROWS, _SPARSE_DUAL_ROWS = 3000, 800  # and up to here, so does the n × n linear kernel
_GRAPHS = ("knn", "precomputed")


@dataclass(frozen=True)
class KernelSpec:
    """All that a geometry depends on besides its nodes, named as in the estimators."""

    kernel: Any
    gamma: Any = "auto"
    degree: int = 3
    coef0: float = 1
    n_neighbors: int = 10
    rank: Any = "auto"
    random_state: Any = 0
    pairwise: bool = False  # whether the method needs the affinity of every pair, as Laplacians do
    allow_float32: bool = False  # for the kernel matrix of float64 rows
    normalize: bool = False  # whether to divide a sparse "precomputed" graph by its degrees

    @property
    def takes_rows_as_given(self) -> bool:
        """Whether the affinities are the user's own, so that we cannot tell what a column means."""
        return self.kernel == "precomputed" or callable(self.kernel)

    def normalized_if(self, choosing: bool) -> Self:
        """A given graph is normalized unless the user sets the parameter that scales with it."""
        return replace(self, normalize=choosing and self.kernel == "precomputed")

    def nodes(self, table: Table, labeled: Array) -> Nodes:
        """The rows to work on. A table that the kernel cannot take is refused before it is read."""
        self._check(table)
        trims = not (self.takes_rows_as_given or self.kernel == "cosine")  # which ignores lengths
        # In a graph, copies of a row would be each other's only neighbors.
        return Nodes(table, labeled if trims else None, merge=self.kernel == "knn")

    def build(self, nodes: Nodes, rest: Table | None = None) -> Geometry:
        """The geometry of these nodes, and of the ``rest`` of a Dask array that they sample."""
        table, rank = nodes.table, self.rank
        linear = self.kernel in LINEAR_KERNELS and rank in ("auto", None)
        exact = rank is None or (rank == "auto" and not rest and _exact_is_quick(table))
        if self.pairwise or self.kernel in _GRAPHS or (exact and not linear):
            return self._checked(self.build_pairwise(nodes))
        kernel, shared = self._fit_kernel(nodes)
        n = table.n + (rest.n if rest else 0)
        if self.kernel == "linear":  # whose unit is per row
            shared["unit"] *= table.n / n
        if not linear:
            rank = min(auto_rank(n) if rank == "auto" else rank, table.n)
            features = Nystrom(table, kernel, rank, read_generator(self.random_state))
            return LowRank.build(nodes, features, rest, **shared)
        if rest or table.p <= min(table.n / 2, _GRAM_COLUMNS):
            return LowRank.build(nodes, Coordinates(kernel), rest, **shared)
        most_rows = _SPARSE_DUAL_ROWS if table.sparse else _DUAL_ROWS
        if table.n > most_rows or isinstance(table.data, np.memmap):
            return MatrixFree(nodes=nodes, kernel=kernel, **shared)
        return Dual.build(nodes, kernel, connected=True, **shared)

    def build_pairwise(self, nodes: Nodes, out: Array | None = None) -> Pairwise:
        """The geometry that stores every affinity. ``out`` is n × n memory that it may use."""
        if self.kernel == "precomputed":
            table = nodes.table
            graph = self.normalize and table.sparse and table.take(slice(None)).min() >= 0
            return (GivenGraph if graph else Precomputed).build(nodes)
        if self.kernel == "knn":
            return NeighborGraph.build(nodes, self.n_neighbors)
        kernel, shared = self._fit_kernel(nodes)
        wide = self.gamma == "auto" and not callable(self.kernel)
        single = self.allow_float32 and suits_float32(kernel, nodes.table)
        return ExactKernel.build(nodes, kernel, out, single, connected=wide, **shared)

    def check_distributed(self) -> None:
        """Refuse a Dask array unless one pass over its rows gives the kernel."""
        if self.pairwise or self.kernel in _GRAPHS:
            raise ValueError(
                f"kernel={self.kernel!r} needs all the rows on one machine, and X is a Dask array. "
                "Use AutoClassifier, or CenteredKernelClassifier or QLDSClassifier with "
                "kernel='rbf' or 'linear', or pass X.compute()."
            )
        if self.rank is None and self.kernel not in LINEAR_KERNELS:
            raise ValueError(
                "rank=None needs all the rows on one machine; X is a Dask array. Use rank='auto', "
                "or an integer rank."
            )

    def _checked(self, geometry: Pairwise) -> Pairwise:
        if isinstance(geometry.matrix, Graph) and not geometry.matrix.matrix.nnz:
            raise ValueError("X has no edges, so there is nothing to learn from.")
        if self.takes_rows_as_given and are_distances(geometry.matrix):
            raise ValueError(
                f"kernel={self.kernel!r} must give affinities, which are high for similar rows, "
                "and these look like distances. Convert them, as by exp(-(d / d.mean()) ** 2)."
            )
        return geometry

    def _fit_kernel(self, nodes: Nodes) -> tuple[Kernel, dict[str, Any]]:
        """The kernel function, and the fields that every geometry takes from it."""
        kernel, gamma = fit_kernel(nodes.summary, self.kernel, self.gamma, self.degree, self.coef0)
        return kernel, {"gamma": gamma, "unit": kernel.unit}

    def _check(self, table: Table) -> None:
        graph = self.kernel in _GRAPHS
        if graph and self.rank not in ("auto", None):
            raise ValueError(
                f"rank={self.rank} does not apply to kernel={self.kernel!r}; use rank='auto'."
            )
        exact = self.pairwise or (self.rank is None and self.kernel not in LINEAR_KERNELS)
        if exact and not graph:
            remedy = (
                "Use kernel='knn'." if self.pairwise else "Use rank='auto', or an integer rank."
            )
            what = f"The exact kernel matrix of {table.n:,} rows"
            memory.require(_exact_size(table), what, remedy)


def auto_rank(n: int) -> int:
    """The Nyström rank for n rows that are too many for the exact kernel."""
    rank = int(np.clip(_RANKS[0] * (_EXACT_ROWS / n) ** 0.5, _RANKS[1], _RANKS[0]))
    while rank > 64 and not memory.fits(low_rank_size(rank)):
        rank //= 2
    return rank


def _exact_size(table: Table) -> int:
    points = 2 * table.data.nnz if table.sparse else table.n * table.p
    return Triangle.size(table.n, table.dtype) + points * table.dtype.itemsize


def _exact_is_quick(table: Table) -> bool:
    return table.n <= _EXACT_ROWS and memory.fits(_exact_size(table))
