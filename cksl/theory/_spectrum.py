"""The spectrum of K_uu for pure noise of unit variance: the Marchenko–Pastur law.

    bulk       [α₋, α₊],  α± = (√c_u ± √c0)²
    density    √((α₊ − x)(x − α₋)) / (2π c_u x)
    δ(α)       the root of α δ² + (α + c0 − c_u) δ + c0 = 0 that increases with α

Source: Mai & Couillet (2018), with the branch of δ corrected below the bulk.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from cksl._roots import stieltjes_roots
from cksl._types import Array
from cksl.theory._domains import FRACTION, POSITIVE, REAL, Values


def bulk_edges(c0: float, cu: float) -> tuple[float, float]:
    """Return the ends of the interval that the noise eigenvalues of K_uu fill.

    Parameters
    ----------
    c0 : float
        Features per row, p/n.
    cu : float
        Share of the rows that are unlabeled.

    Returns
    -------
    lower, upper : float
    """
    root_c0 = math.sqrt(POSITIVE.number("c0", c0))
    root_cu = math.sqrt(FRACTION.number("cu", cu))
    return (root_cu - root_c0) ** 2, (root_cu + root_c0) ** 2


def marchenko_pastur(x: ArrayLike, c0: float, cu: float) -> Values:
    """Return the density of the eigenvalues of K_uu.

    It integrates to min(1, c0/cu); the other eigenvalues are zero.

    Parameters
    ----------
    x : float or array_like
        Where to evaluate it.
    c0 : float
        Features per row, p/n.
    cu : float
        Share of the rows that are unlabeled.

    Returns
    -------
    float or ndarray of the shape of `x`
    """
    lower, upper = bulk_edges(c0, cu)
    points = REAL.array("x", x)
    inside = (lower < points) & (points < upper)
    bulk = points[inside]
    density = np.zeros_like(points)
    density[inside] = np.sqrt((upper - bulk) * (bulk - lower)) / (2 * np.pi * cu * bulk)
    return density[()]


def stieltjes(alpha: ArrayLike, c0: float, cu: float) -> Values:
    """Return δ(α), the limit of tr (Z_uᵀZ_u/n − αI)⁻¹/n for standard normal rows Z_u.

    Parameters
    ----------
    alpha : float or array_like
        Points above or below the bulk.
    c0 : float
        Features per row, p/n.
    cu : float
        Share of the rows that are unlabeled.

    Returns
    -------
    float or ndarray of the shape of `alpha`

    Raises
    ------
    ValueError
        If an α is inside the bulk, or on the pole that δ has at 0 when c0 ≥ cu.
    """
    alphas = REAL.array("alpha", alpha)
    delta = roots_outside_bulk(alphas, c0, cu)[0]
    if not np.isfinite(delta).all():
        raise ValueError(f"alpha=0 is a pole when c0={c0:g} >= cu={cu:g}; pass a nonzero alpha.")
    return delta


def roots_outside_bulk(alphas: Array, c0: float, cu: float, variance: float = 1.0) -> Array:
    """Return δ, θ and R at α/variance, stacked along a new first axis."""
    lower, upper = bulk_edges(c0, cu)
    roots = stieltjes_roots((alphas / variance).ravel(), c0, cu).reshape(3, *alphas.shape)
    inside = np.isnan(roots[2])
    if inside.any():
        raise ValueError(
            f"alpha={alphas[inside][0]:g} is inside the bulk of eigenvalues, "
            f"({variance * lower:g}, {variance * upper:g}), where the theory has no limit; "
            f"pass an alpha above {variance * upper:g}."
        )
    return roots
