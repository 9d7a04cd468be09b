"""Linear kernels whose rows are too long for a Gram matrix of the columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.kernels import Kernel
from cksl._geometry.pairwise import ExactKernel
from cksl._geometry.predictors import LinearPredictor, Predictor
from cksl._input.table import Table
from cksl._linalg.operators.base import Centered
from cksl._linalg.operators.factor import DenseFactor, Factor, SparseFactor
from cksl._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class MatrixFree(Geometry):
    """Each product with K reads the rows, and nothing is n × n."""

    kernel: Kernel

    @cached_property
    def factor(self) -> Factor:
        """Z Zᵀ, for the scaled rows Z."""
        table, features = self.nodes.table, self.kernel.scaler.features
        if table.sparse:
            return SparseFactor(table.take(slice(None), features))
        return DenseFactor(table, features)

    @cached_property
    def centered(self) -> Centered:
        return Centered(self.factor)

    def extend(self, coefficients: Array) -> tuple[Predictor, Array]:
        cast = self.factor.cast
        weights = self.factor.transposed_times(cast(self.centered.project(coefficients)))
        scores = self.factor.times(weights).astype(np.float64)
        offset = -scores.mean(axis=0)
        return LinearPredictor(self.kernel.scaler, cast(weights), offset), scores + offset


class Dual(ExactKernel):
    """With few rows, the n × n matrix makes the products cheaper. The model is still linear."""

    def weighted_sum(self, weights: Array, offset: Array) -> Predictor:
        rows = self.points().rows
        if self.nodes.table.sparse:
            return LinearPredictor(self.kernel.scaler, rows.T @ weights, offset)
        weights = self.matrix.cast(DenseFactor(Table(rows)).transposed_times(weights))
        return LinearPredictor(self.kernel.scaler, weights, offset)
