"""Kernels: functions of the dot products of two sets of points, evaluated one tile at a time.

To add one, write its line in ``Kernel.tile``, choose its frame in ``fit_kernel``, and allow its
name in ``_input.parameters``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core
from cksl._input.frame import Frame, Points
from cksl._input.survey import Survey
from cksl._input.table import Table, check_finite
from cksl._runtime.state import saved
from cksl._types import Array, Rows

LINEAR_KERNELS = ("linear", "cosine")


@saved
@dataclass(frozen=True)
class Kernel:
    """k(x, x') / ``unit``, for points placed in ``frame``; ``gamma`` is in the frame's units."""

    name: str | Callable[[Rows, Rows], Any]
    frame: Frame
    gamma: float = 1
    degree: int = 1
    coef0: float = 0
    unit: float = 1

    def tile(self, a: Points, b: Points, out: Array | None = None) -> Array:
        """The kernel between each point of a and each point of b."""
        if callable(self.name):
            return _call(self.name, a, b, out)
        values = a.dots(b, out)
        if self.name == "rbf":
            _core.rbf(values, a.norms, b.norms, self.gamma)
        elif self.name == "poly":
            base = self.gamma * values + self.coef0
            values[:] = base
            with np.errstate(over="ignore"):
                for _ in range(self.degree - 1):
                    values *= base
            if not np.isfinite(values).all():
                raise ValueError(
                    f"kernel='poly' of degree={self.degree} overflows {values.dtype} on these "
                    "rows. Lower degree or gamma, center X, or drop its extreme rows."
                )
        return values

    def among(self, table: Table, rows: Array) -> Array:
        """The kernel among some rows of a table's data."""
        points = self.frame(table.take(table.position(rows)))
        return self.tile(points, points)


def fit_kernel(
    survey: Survey, kernel: Any, gamma: Any = "auto", degree: int = 3, coef0: float = 1
) -> tuple[Kernel, float]:
    """The kernel for a surveyed table, and its gamma in the units of X."""
    variance = survey.spread**2
    gamma = 1 / (2 * variance) if gamma == "auto" else float(gamma)  # 1 / mean squared distance
    if callable(kernel):
        return Kernel(kernel, survey.about_origin().frame(scale=1)), gamma
    if kernel == "cosine":
        return Kernel(kernel, survey.about_origin().frame(unit=True)), gamma
    if kernel == "linear":
        return Kernel(kernel, survey.frame(), unit=variance / survey.table.n), gamma
    frame = (survey.about_origin() if kernel == "poly" else survey).frame()
    return Kernel(kernel, frame, gamma * variance, int(degree), float(coef0)), gamma


def check_square(table: Table, name: str = "With kernel='precomputed', X") -> None:
    """Refuse affinities that are not between a set of rows and itself."""
    if table.n != table.p:
        raise ValueError(f"{name} must be square, and has shape {(table.n, table.p)}.")


def _call(function: Callable[[Rows, Rows], Any], a: Points, b: Points, out: Array | None) -> Array:
    values = function(a.rows, b.rows)
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    if values.shape != (len(a), len(b)):
        raise ValueError(
            f"kernel={function!r} returned shape {values.shape} for blocks of {len(a)} and "
            f"{len(b)} rows; it must return one value for each pair of rows."
        )
    check_finite(values, f"The result of kernel={function!r}")
    if a is b and abs(values - 1.0 * values.T).max() > 1e-4 * abs(values).max():
        raise ValueError(
            f"kernel={function!r} is not symmetric. Pass its matrix with kernel='precomputed', "
            "which averages it with its transpose."
        )
    out = np.empty(values.shape, a.rows.dtype) if out is None else out
    out[:] = values
    return out
