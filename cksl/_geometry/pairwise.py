"""Geometries that store the affinity of every pair of nodes: a kernel's, or the user's own."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.kernels import Kernel, kernel_triangle
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import KernelPredictor, LinearPredictor, Predictor, RatioPredictor
from cksl._geometry.scaling import Points
from cksl._input.table import Table
from cksl._linalg.operators.base import Affinities, Centered
from cksl._linalg.operators.graph import Graph
from cksl._linalg.operators.triangle import Triangle, symmetric_part
from cksl._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Pairwise(Geometry):
    """The affinities W as ``matrix``, of which a Laplacian can be made as well as K."""

    matrix: Affinities
    connected: bool = False  # whether a path is known to join any two nodes

    @abstractmethod
    def average(self, scores: Array) -> Predictor:
        """The predictor that gives a row the mean of the nodes' scores, weighted by affinity."""

    def only(self, kept: Array) -> Self:
        """The geometry of just these nodes, which must rise."""
        return replace(self, nodes=self.nodes.only(kept), matrix=self.matrix.submatrix(kept))


class AllPairs(Pairwise):
    """A new row has an affinity to every node, and K is W less its row and column means."""

    @abstractmethod
    def weighted_sum(self, weights: Array, offset: Array) -> Predictor:
        """The predictor that is a row's affinities to the nodes · weights + offset."""

    @cached_property
    def centered(self) -> Centered:
        return Centered(self.matrix)

    def extend(self, coefficients: Array) -> tuple[Predictor, Array]:
        weights = self.matrix.cast(self.centered.project(coefficients))
        scores = self.matrix.product(weights).astype(np.float64)
        offset = -scores.mean(axis=0)
        scores += offset
        return self.weighted_sum(weights, offset), scores

    def average(self, scores: Array) -> Predictor:
        weights = self.matrix.cast(np.c_[scores, np.ones(len(scores))])
        sums = self.weighted_sum(weights, np.zeros(weights.shape[1]))
        return RatioPredictor(sums, scores.mean(axis=0))


@dataclass(frozen=True, eq=False, kw_only=True)
class ExactKernel(AllPairs):
    """n²/2 values of a kernel, for the cost of one ``syrk``."""

    kernel: Kernel
    kept_points: Points | None

    @classmethod
    def build(
        cls,
        nodes: Nodes,
        kernel: Kernel,
        out: Array | None = None,
        single: bool = False,
        **fields: Any,
    ) -> Self:
        """Evaluate the kernel: in float32 if ``single``, or into the lower triangle of ``out``."""
        table = nodes.table
        if out is None:
            triangle = Triangle.empty(
                table.n, np.dtype("f") if single else table.dtype, "Use fewer rows."
            )
        else:
            triangle = Triangle.view(out)
        # A constant column adds nothing to a kernel of centered rows.
        columns = nodes.summary.varying if kernel.name in ("rbf", "linear") else None
        points = kernel.scaler.place(table, columns)
        matrix = kernel_triangle(kernel, points.astype(np.float32) if single else points, triangle)
        # Short rows are cheap to scale again, and kept they would add to the peak of memory.
        kept = points if columns is None and 2 * table.p > table.n else None
        return cls(nodes=nodes, matrix=matrix, kernel=kernel, kept_points=kept, **fields)

    def points(self) -> Points:
        """The nodes, scaled as the kernel takes them."""
        return self.kept_points or self.kernel.scaler.place(self.nodes.table)

    def only(self, kept: Array) -> Self:
        return replace(super().only(kept), kept_points=None)

    def weighted_sum(self, weights: Array, offset: Array) -> Predictor:
        points = self.points().astype(self.matrix.dtype)
        return KernelPredictor(self.kernel, points, weights.astype(self.matrix.dtype), offset)


@dataclass(frozen=True, eq=False, kw_only=True)
class Precomputed(AllPairs):
    """X is the matrix of affinities, and a new row is its affinities to the training rows."""

    was_symmetric: bool

    @classmethod
    def build(cls, nodes: Nodes) -> Self:
        """Read X, averaged with its transpose."""
        matrix, symmetric = read_affinities(nodes.table, "With kernel='precomputed', X")
        return cls(nodes=nodes, matrix=matrix, was_symmetric=symmetric)

    @property
    def predicts_its_nodes(self) -> bool:
        return self.was_symmetric

    def weighted_sum(self, weights: Array, offset: Array) -> Predictor:
        padded = np.zeros((self.nodes.whole.n, weights.shape[1]), weights.dtype)
        padded[self.nodes.rows()] = weights
        return LinearPredictor(None, padded, offset)


def read_affinities(table: Table, name: str, overwrite: bool = False) -> tuple[Affinities, bool]:
    """A square table averaged with its transpose, and whether it was symmetric already."""
    if table.n != table.p:
        raise ValueError(f"{name} must be square, and has shape {(table.n, table.p)}.")
    matrix = table.take(slice(None))
    if not table.sparse:
        return symmetric_part(matrix, name, overwrite)
    # Graphs take hundreds of iterations, which float32 does not survive.
    average = (matrix.astype(np.float64) + matrix.T) / 2
    average.eliminate_zeros()
    return Graph(average), not (average != matrix).nnz
