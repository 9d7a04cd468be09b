"""How far rows lie outside the training rows.

Kernels and graphs cannot tell a far row from a very far one, and give both ordinary scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import KERNEL_BLOCK
from cksl._geometry.scaling import Scaler
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_INSIDE = 0.99  # of the rows, and all the labeled ones, lie within half the radius


@saved
@dataclass(frozen=True)
class Remoteness:
    """The log of a row's distance from the mean in radii, or 0 within the radius.

    ``scaler`` divides by that radius, and ``known`` has the answer for each training row.
    """

    scaler: Scaler
    known: Array

    @classmethod
    def of(cls, nodes: Nodes, labeled: Array) -> Self:
        """The ``labeled`` rows must be inliers."""
        squares, inliers = nodes.summary.squares, nodes.inliers
        inside = max(np.quantile(squares, _INSIDE), squares[inliers.position(labeled)].max())
        radius = 2 * max(float(inside) ** 0.5, nodes.summary.spread)
        own = cls(nodes.summary.scaler(radius), np.zeros(nodes.whole.n, np.float32))
        far = np.union1d(inliers.original(np.flatnonzero(squares > radius**2)), inliers.left_out)
        if len(far):
            own.known[far] = nodes.whole.only(far).map(own, KERNEL_BLOCK)
        return own

    def __call__(self, rows: Rows) -> Array:
        points, shift = self.scaler(rows), self.scaler.shift
        squares = points.norms
        if shift is not None:
            squares = squares - 2 * (points.rows @ shift) + shift @ shift
        return np.log(np.maximum(squares, 1)) / 2
