"""A dense symmetric matrix, stored as its lower triangle: about n² / 2 values.

The triangle is cut into panels of ``PANEL`` columns, each running from the diagonal down, with the
square on the diagonal held in full. A product streams through each panel once. A small matrix
is a single panel, and so a full square.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Self

import numpy as np

from cksl import _core, _scan
from cksl._input.table import refuse_nonfinite
from cksl._linalg.operators.base import PANEL, Affinities, panel_columns, scaled_and_shifted
from cksl._runtime import memory
from cksl._runtime.threads import parallel_map, parallel_sum, spans
from cksl._types import Array

_THREADED_BYTES = 2**23  # of a product, where five more vectors count as reading it again
_FEW_COLUMNS = 64  # picking out this many costs less than a product, in time and in memory
_MOST_LANES = 16  # a product is bound by memory well before it has this many threads
# Affinities below this share of a row's sum are lost in a solver's tolerance, and join nothing.
_FAINT = {"float32": 1e-5, "float64": 1e-9}


class Triangle(Affinities):
    """The matrix with these ``panels``, which may be views of a full array."""

    def __init__(self, panels: list[Array]) -> None:
        self.panels, self.n, self.dtype = panels, len(panels[0]), panels[0].dtype
        self.columns = panel_columns(self.n)
        self._square = panels[0] if len(panels) == 1 else None
        # Panels are dealt to lanes back and forth, for equal loads. The lanes depend on n alone,
        # so the order of the sums does not depend on the number of threads.
        count = min(1 << max(len(panels).bit_length() - 2, 0), _MOST_LANES)
        turns = [*range(count), *reversed(range(count))]
        self._lanes = [
            [panel for i, panel in enumerate(panels) if turns[i % len(turns)] == lane]
            for lane in range(count)
        ]

    @staticmethod
    def size(n: int, dtype: np.dtype) -> int:
        """The bytes that a triangle of order n takes."""
        return n * (n + panel_columns(n)[0].stop) // 2 * dtype.itemsize

    @classmethod
    def empty(cls, n: int, dtype: np.dtype, remedy: str) -> Self:
        """Uninitialized panels in one buffer, or a ``MemoryError`` that offers ``remedy``."""
        memory.require(cls.size(n, dtype), f"The exact kernel matrix of {n:,} rows", remedy)
        shapes = [(n - columns.start, columns.stop - columns.start) for columns in panel_columns(n)]
        edges = [0, *accumulate(height * width for height, width in shapes)]
        buffer = memory.aligned((edges[-1],), dtype)
        return cls([buffer[edges[i] : edges[i + 1]].reshape(s) for i, s in enumerate(shapes)])

    @classmethod
    def view(cls, matrix: Array) -> Self:
        """The lower triangle of a C-ordered array, sharing its memory."""
        return cls([matrix[columns.start :, columns] for columns in panel_columns(len(matrix))])

    def fill(self, panel: Callable[[slice, Array], None]) -> Self:
        """Have ``panel(columns, out)`` write each panel."""
        parallel_map(lambda i: panel(self.columns[i], self.panels[i]), range(len(self.panels)))
        return self

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        x = self.cast(x)
        if self._square is not None:
            return scaled_and_shifted(self._square @ x, x, scale, shift)

        def lane_product(panels: list[Array]) -> Array:
            y = np.zeros(x.shape, x.dtype)
            scratch = memory.aligned((2 * PANEL * max(x.shape[1], 8),), x.dtype)
            for panel in panels:
                _core.panel_product(panel, x[-len(panel) :], y[-len(panel) :], scratch)
            return y

        quick = self.work * x.itemsize * (1 + x.shape[1] / 5) < _THREADED_BYTES
        y = parallel_sum(lane_product, self._lanes, quick=quick)
        return scaled_and_shifted(y, x, scale, shift)

    def panel(self, columns: slice, out: Array) -> None:
        out[:] = self.panels[columns.start // PANEL]

    def at(self, rows: Array) -> Array:
        result = np.empty((self.n, len(rows)), self.dtype)
        for columns, panel in zip(self.columns, self.panels, strict=True):
            _scan.gather_columns(panel, rows - columns.start, result[columns.start :])
        return result

    def combine(self, rows: Array, weights: Array) -> Array:
        few = min(_FEW_COLUMNS + 3 * weights.shape[1], self.n // 8)
        if self.n <= 4 * PANEL or len(rows) > few:
            return super().combine(rows, weights)
        return self.at(rows) @ self.cast(weights)

    def minimum(self) -> float:
        return min(parallel_map(np.min, self.panels))

    def rescaled(self, factors: Array, diagonal: Array | None = None) -> "Triangle":
        def panel(columns: slice, out: Array) -> None:
            self.panel(columns, out)
            rescale_panel(out, columns, self.cast(factors), diagonal)

        return Triangle.empty(self.n, self.dtype, "Use kernel='knn'.").fill(panel)

    def submatrix(self, rows: Array) -> "Triangle":
        memory.require(len(rows) ** 2 * self.dtype.itemsize, "The kernel", "Use kernel='knn'.")
        return Triangle.view(self.block(rows))

    def block(self, rows: Array) -> Array:
        matrix = np.empty((len(rows), len(rows)), self.dtype)
        for columns, panel in zip(self.columns, self.panels, strict=True):
            _scan.gather_symmetric(panel, rows - columns.start, matrix)
        return matrix

    def components(self, seeds: Array) -> Array:
        components = np.full(self.n, -1)
        for seed in seeds:
            if components[seed] < 0:
                components[self.reached(seed) & (components < 0)] = components.max() + 1
        return components

    def reached(self, seeds: Array) -> Array:
        reached = np.zeros(self.n, bool)
        reached[seeds] = True
        while not reached.all():
            ties, degrees = abs(self.product(np.c_[reached, np.ones(self.n)]).T)
            new = (ties > _FAINT[self.dtype.name] * degrees) & ~reached
            if not new.any():
                break
            reached |= new
        return reached


def rescale_panel(
    panel: Array, columns: slice, factors: Array, diagonal: Array | None, scale: float = 1
) -> None:
    """Turn a panel of A into that of scale · diag(factors) A diag(factors) + diag(diagonal)."""
    panel *= scale * factors[columns]
    changed = np.flatnonzero(factors[columns.start :] != 1)  # often only the labeled rows
    rows = changed if 4 * len(changed) < len(panel) else slice(None)
    panel[rows] *= factors[columns.start :][rows, None]
    if diagonal is not None:
        np.einsum("ii->i", panel[: panel.shape[1]])[:] += diagonal[columns]


def symmetric_part(matrix: Array, name: str, overwrite: bool = False) -> tuple[Triangle, bool]:
    """(A + Aᵀ) / 2, and whether A is that already up to rounding; then it is viewed, not copied."""
    n = len(matrix)

    def compare(columns: slice) -> Array:
        tiles = spans(n, PANEL, columns.start)
        return np.sum([_scan.asymmetry(matrix[t, columns], matrix[columns, t]) for t in tiles], 0)

    difference, size = parallel_sum(compare, spans(n, PANEL), quick=n <= 2 * PANEL)
    if not np.isfinite(difference):
        refuse_nonfinite(name)
    if difference <= 16 * np.finfo(matrix.dtype).eps * size:
        return Triangle.view(matrix), True

    def average(columns: slice, out: Array) -> None:
        np.add(matrix[columns.start :, columns], matrix[columns, columns.start :].T, out=out)
        out /= 2

    remedy = f"Make {name} symmetric, so that it need not be copied."
    triangle = Triangle.view(matrix) if overwrite else Triangle.empty(n, matrix.dtype, remedy)
    return triangle.fill(average), False
