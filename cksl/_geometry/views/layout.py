"""A few coordinates for every row, in which to say what lies near what."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cksl._geometry.predictors import KERNEL_BLOCK
from cksl._geometry.scaling import Points
from cksl._geometry.views.spaces import Components
from cksl._runtime.state import saved
from cksl._types import Array, Rows


@saved
@dataclass(frozen=True)
class Layout:
    """A row's principal components in several spaces, side by side. Each space has variance 1."""

    spaces: tuple[Components, ...]
    scales: tuple[float, ...]
    block = KERNEL_BLOCK

    @classmethod
    def fitted(cls, spaces: list[Components], reduced: list[Points]) -> Self:
        """The layout of rows that have these components."""
        samples = (points.rows[:: len(points) // 1024 + 1] for points in reduced)
        return cls(tuple(spaces), tuple(float(s.var(axis=0).sum() or 1) ** -0.5 for s in samples))

    def __call__(self, rows: Rows) -> Array:
        return self.of_components([components(rows) for components in self.spaces])

    def of_components(self, reduced: list[Points]) -> Array:
        """The coordinates of rows whose components are known already."""
        pairs = zip(reduced, self.scales, strict=True)
        return np.hstack([np.multiply(own.rows, scale, dtype=np.float32) for own, scale in pairs])


@saved
@dataclass(frozen=True)
class LayoutPredictor:
    """A row's coordinates in ``layout`` · slopes + offset."""

    layout: Layout
    slopes: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        return self.layout(rows) @ self.slopes + self.offset
