"""Kernels: functions of the dot products of two sets of points, evaluated one tile at a time.

To add one, write its line in ``Kernel.tile``, choose its scaling in ``fit_kernel``, and allow its
name in ``_input.parameters``.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from cksl import _core
from cksl._geometry.scaling import Points, Scaler
from cksl._geometry.summary import Summary
from cksl._input.table import Table, check_finite
from cksl._linalg.operators.base import PANEL, mirror
from cksl._linalg.operators.triangle import Triangle
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

LINEAR_KERNELS = ("linear", "cosine")
_TILE_ROWS = 2048  # a tile is still in cache when the kernel function is applied to it
_THREADED_PRODUCTS = 2**27  # multiply-adds from which a single panel is worth sharing
_SINGLE_ROWS = 1024  # from here the kernel matrix is most of a fit, so float32 pays
_CHECKED_ROWS = 64
_SINGLE_ERROR = 3e-6  # relative; a solve magnifies it by at most 1,000, and usually by under 100


@saved
@dataclass(frozen=True)
class Kernel:
    """k(x, x') / ``unit``, for rows as ``scaler`` leaves them, in whose units ``gamma`` is."""

    name: str | Callable[[Rows, Rows], Any]
    scaler: Scaler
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
                    f"rows. Lower degree, gamma or coef0={self.coef0}, center X, or drop its "
                    "extreme rows."
                )
        return values


def auto_gamma(summary: Summary) -> float:
    """1 over the mean squared distance between two rows."""
    return 1 / (2 * summary.spread**2)


def fit_kernel(
    summary: Summary, kernel: Any, gamma: Any = "auto", degree: int = 3, coef0: float = 1
) -> tuple[Kernel, float]:
    """The kernel for a summarized table, and its gamma in the units of X."""
    variance = summary.spread**2
    gamma = auto_gamma(summary) if gamma == "auto" else float(gamma)
    if callable(kernel):
        return Kernel(kernel, summary.about_origin().scaler(scale=1)), gamma
    if kernel == "cosine":
        return Kernel(kernel, summary.about_origin().scaler(unit=True)), gamma
    if kernel == "linear":
        return Kernel(kernel, summary.scaler(), unit=variance / summary.table.n), gamma
    scaler = (summary.about_origin() if kernel == "poly" else summary).scaler()
    return Kernel(kernel, scaler, gamma * variance, int(degree), float(coef0)), gamma


def suits_float32(kernel: Kernel, table: Table) -> bool:
    """Whether float32 would save time, and keeps the digits of the centered kernel on a sample."""
    if kernel.name != "rbf" or table.dtype != np.float64 or table.n < _SINGLE_ROWS:
        return False
    exact = table.take(at_random(table.n, _CHECKED_ROWS), kernel.scaler)
    values, rounded = (kernel.tile(own, own) for own in (exact, exact.astype(np.float32)))
    return bool(
        np.linalg.norm(rounded - values)
        < _SINGLE_ERROR * np.linalg.norm(values - values.mean(axis=0))
    )


def kernel_triangle(kernel: Kernel, points: Points, triangle: Triangle) -> Triangle:
    """Fill ``triangle`` with the kernel between the points. The cost is that of one ``syrk``."""
    n, dense = len(points), isinstance(points.rows, np.ndarray)
    panels = list(zip(triangle.columns, triangle.panels, strict=True))
    height = _TILE_ROWS if n > _TILE_ROWS else PANEL  # a few whole panels would share out unevenly
    halved = len(panels) == 1 and dense and n * points.rows.size > _THREADED_PRODUCTS
    if halved:
        panels = [(half, panels[0][1][half.start :, half]) for half in spans(n, -(-n // 2))]

    def fill(tile: tuple[slice, slice, Array]) -> None:
        rows, columns, panel = tile
        own, out = points[columns], panel[rows.start - columns.start : rows.stop - columns.start]
        kernel.tile(own if rows == columns else points[rows], own, out)

    tiles = [
        (rows, columns, panel)
        for columns, panel in panels
        # Sparse columns are transposed for each tile, so their tiles are as tall as can be.
        for rows in (*spans(n, height if dense else n, columns.stop), columns)
    ]
    parallel_map(fill, tiles, "kernel")
    if halved:
        mirror(triangle.panels[0], panels[0][0])
    return triangle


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
