"""Every pair of rows: a kernel evaluated on one triangle, or affinities that the user gives."""

import numpy as np

from cksl._geometry.kernels import Kernel, check_square, kernel_triangle
from cksl._geometry.predictors import KernelPredictor, LinearPredictor, Predictor
from cksl._geometry.representations.base import Expansion
from cksl._geometry.scaling import Points
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._linalg.operators.base import Affinities
from cksl._linalg.operators.graph import Graph
from cksl._linalg.operators.triangle import Triangle, symmetric_part
from cksl._types import Array


class Exact(Expansion):
    """n²/2 kernel values, for the cost of one ``syrk``."""

    def __init__(self, table: Table, labels: Labels, kernel: Kernel, varying: Array | None) -> None:
        super().__init__(table, labels)
        self.function, self.unit = kernel, kernel.unit
        triangle = Triangle.empty(table.n, table.dtype, "Use fewer rows.")
        points = kernel.scaler.place(table, varying)
        self.matrix = self.whole = kernel_triangle(kernel, points, triangle)
        # Otherwise they are placed again later, so as not to add to the solver's peak of memory.
        self._points = points if varying is None and 2 * table.p > table.n else None

    def points(self) -> Points:
        """The table's rows in the kernel's scaler."""
        if self._points is None or len(self._points) > self.table.n:
            return self.function.scaler.place(self.table)
        return self._points

    def expansion(self, weights: Array, offset: Array) -> Predictor:
        return KernelPredictor(self.function, self.points(), weights, offset)


class Precomputed(Expansion):
    """The table is the matrix of affinities. A new row is its affinities to the training rows."""

    def __init__(self, table: Table, labels: Labels) -> None:
        super().__init__(table, labels)
        self.matrix, self.symmetric = read_affinities(table, "With kernel='precomputed', X")
        self.whole = self.matrix

    def expansion(self, weights: Array, offset: Array) -> Predictor:
        padded = np.zeros((self.table.p, weights.shape[1]), weights.dtype)
        padded[self.table.original(np.arange(self.table.n))] = weights
        return LinearPredictor(None, padded, offset)

    def extend(self, a: Array) -> tuple[Predictor, Array]:
        predictor, scores = super().extend(a)
        return predictor if self.symmetric else self.matching(scores, predictor), scores


def read_affinities(table: Table, name: str, overwrite: bool = False) -> tuple[Affinities, bool]:
    """A square table averaged with its transpose, and whether it was symmetric already."""
    check_square(table, name)
    matrix = table.take(slice(None))
    if not table.sparse:
        return symmetric_part(matrix, name, overwrite)
    # Graphs take hundreds of iterations, which float32 does not survive.
    average = (matrix.astype(np.float64) + matrix.T) / 2
    average.eliminate_zeros()
    return Graph(average), not (average != matrix).nnz
