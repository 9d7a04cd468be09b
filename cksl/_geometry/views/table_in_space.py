"""A table's rows in a space, without placing any row twice where that can be helped."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cksl._geometry.predictors import KERNEL_BLOCK
from cksl._geometry.scaling import Points
from cksl._geometry.views.spaces import Components, Space
from cksl._input.table import Table
from cksl._runtime.threads import even_spans, parallel_map
from cksl._types import Array


@dataclass(frozen=True)
class TableInSpace:
    """``table`` in ``space``. ``held`` has all its points, if they were made to fit the space."""

    table: Table
    space: Space | Components
    held: Points | None

    def take(self, positions: Array) -> Points:
        """Some of the points."""
        return self.table.take(positions, self.space) if self.held is None else self.held[positions]

    def map(
        self, function: Callable[[Points], Array], stage: str, positions: Array | None = None
    ) -> Array:
        """Stack ``function`` of each block of the points, or of those at some positions."""
        if positions is not None:
            blocks = np.array_split(positions, len(positions) // KERNEL_BLOCK + 1)
            return np.concatenate(parallel_map(lambda own: function(self.take(own)), blocks, stage))
        if self.held is None:
            return self.table.map(lambda rows: function(self.space(rows)), KERNEL_BLOCK, stage)
        held, tiles = self.held, even_spans(self.table.n, KERNEL_BLOCK)
        return np.concatenate(parallel_map(lambda tile: function(held[tile]), tiles, stage))

    def points(self, positions: Array) -> Points:
        """The points at some rising positions, which may be many."""
        if self.held is not None:
            return self.held if len(positions) == self.table.n else self.held[positions]
        table = self.table.only(positions)
        if table.sparse:
            return table.take(slice(None), self.space)
        rows = table.map(lambda block: self.space(block).rows, stage="placing")
        return Points.of(rows)
