"""Linear kernels whose rows are too long for a Gram matrix of the columns."""

from functools import cached_property

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import LinearPredictor, Predictor
from cksl._geometry.representations.base import Representation
from cksl._geometry.representations.exact import Exact
from cksl._geometry.scaling import Scaler
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._linalg.operators.base import Centered
from cksl._linalg.operators.factor import DenseFactor, Factor, SparseFactor
from cksl._types import Array


class Wide(Representation):
    """Each product reads the data, and nothing is n × n."""

    def __init__(self, table: Table, labels: Labels, scaler: Scaler) -> None:
        super().__init__(table, labels)
        self.scaler = scaler
        self.factor: Factor = (
            SparseFactor(table.take(slice(None), scaler.features))
            if table.sparse
            else DenseFactor(table, scaler.features)
        )

    @cached_property
    def kernel(self) -> Centered:
        return Centered(self.factor)

    def affinities(self, rows: Array) -> Array:
        if self.table.sparse:
            return super().affinities(rows)
        # A few hundred long rows may be the whole table, so they too are read in blocks.
        rising, back = np.unique(self.table.position(rows), return_inverse=True)
        among = DenseFactor(self.table.only(rising), self.scaler.features).to_array()
        return among[np.ix_(back, back)]

    def extend(self, a: Array) -> tuple[Predictor, Array]:
        weights = self.factor.transposed_times(self.kernel.cast(self.kernel.project(a)))
        scores = self.factor.times(weights).astype(np.float64)
        offset = -scores.mean(axis=0)
        return LinearPredictor(self.scaler, self.kernel.cast(weights), offset), scores + offset


class Dual(Exact):
    """With few rows, the n × n matrix makes the products cheaper. The model is still linear."""

    def __init__(self, table: Table, labels: Labels, kernel: Kernel) -> None:
        super().__init__(table, labels, kernel, None)

    def expansion(self, weights: Array, offset: Array) -> Predictor:
        rows = self.points().rows
        if self.table.sparse:
            return LinearPredictor(self.function.scaler, rows.T @ weights, offset)
        weights = self.matrix.cast(DenseFactor(Table(rows)).transposed_times(weights))
        return LinearPredictor(self.function.scaler, weights, offset)
