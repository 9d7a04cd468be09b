"""Methods built on the Laplacian of nonnegative affinities W, with degrees d = W 1.

Each of the four Laplacians is σ T⁻¹ (I − N) T for a symmetric N and a diagonal T, so the solvers
of the centered kernel serve it with α = 1.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cksl._linalg.operators.base import Affinities
from cksl._linalg.solvers import iterative
from cksl._linalg.solvers.eigenvectors import top_eigenvectors
from cksl._linalg.solvers.solve import (
    Solution,
    by_class,
    iteration_limit,
    refuse_unconverged,
    solve,
    tolerance,
)
from cksl._linalg.solvers.system import clamped, in_units
from cksl._types import Array


@dataclass(frozen=True)
class Laplacian:
    """σ T⁻¹ (I − N) T. ``null`` spans the null space of I − N on a connected graph."""

    normalized: Affinities  # N
    t: Array
    null: Array
    sigma: float = 1


def laplacian(w: Affinities, kind: str) -> Laplacian:
    """D − W, I − D^−½ W D^−½, I − D⁻¹ W, or that last one for the weights D⁻¹ W D⁻¹."""
    d, ones = w.degrees(), np.ones(w.n)
    if kind == "combinatorial":
        sigma = d.max() or 1
        return Laplacian(w.rescaled(ones / np.sqrt(sigma), 1 - d / sigma), ones, ones, sigma)
    d[d == 0] = 1  # a labeled row without edges
    if kind == "geometric":
        return laplacian(w.rescaled(d.mean() ** 0.5 / d), "random_walk")
    root = np.sqrt(d)
    return Laplacian(w.rescaled(1 / root), root if kind == "random_walk" else ones, root)


def harmonic(
    w: Affinities, rows: Array, targets: Array, kind: str, order: int, weight: float, **options: Any
) -> Solution:
    """Minimize the energy of Laplacian^order, with the labels clamped or weighted."""
    if kind == "combinatorial" and order == 1 and weight == np.inf:
        kind = "random_walk"  # the same solution from a better conditioned system
    lap = laplacian(w, kind)
    system = clamped(lap.normalized, rows, 1, 1, order, in_units(weight, lap.sigma, order))
    solution = solve(system, lap.t[rows, None] * targets, **options)
    return replace(solution, f=solution.f / lap.t[:, None])


def poisson(
    w: Affinities, components: Array, rows: Array, targets: Array, tol: Any, max_iter: int | None
) -> Solution:
    """Solve (D − W) f = ỹ, with the degree-weighted mean of f at zero.

    Where the graph has several ``components``, the labels of one need not sum to zero and there is
    no solution. Each is then solved for its labels less their mean, and that mean is added at the
    size of the largest score, as it would dominate if faint edges joined the components.
    """
    lap, tol = laplacian(w, "random_walk"), tolerance(w.dtype, tol)
    limit = max_iter or max(iteration_limit(w, 1, False), w.n)
    return by_class(partial(_poisson, lap, components, rows, tol=tol, limit=limit), targets)


def _poisson(
    lap: Laplacian, components: Array, rows: Array, targets: Array, tol: float, limit: int
) -> Solution:
    means = _component_means(targets, np.ones(len(rows)), components[rows])
    sources = targets - means[components[rows]]
    sources[abs(sources) < 1e-12] = 0  # rounding, in a component whose labels all agree
    b = lap.normalized.padded(rows, sources / lap.t[rows, None])
    system = clamped(lap.normalized, rows[:0], 1, 1, 1, np.inf)
    h, residual, steps = iterative.conjugate_gradient(system, b, tol, limit)
    if residual > tol:
        refuse_unconverged(residual, tol, steps)
    f = h / lap.t[:, None]
    f -= _component_means(f, lap.t**2, components)[components]
    return Solution(f + means[components] * (abs(f).max() or 1), "iterative", steps, residual)


def _component_means(values: Array, weights: Array, components: Array) -> Array:
    sums = [np.bincount(components, weights * column) for column in values.T]
    return np.transpose(sums) / np.bincount(components, weights)[:, None]


def eigenmap(
    w: Affinities, components: Array, rows: Array, targets: Array, kind: str, count: int
) -> Array:
    """Least squares on the ``count`` smoothest nonconstant eigenvectors of the Laplacian.

    Where the graph has several ``components``, their indicators are used as well.
    """
    lap = laplacian(w, kind)
    null = (components[:, None] == np.arange(components.max() + 1)) * lap.null[:, None]
    null /= np.linalg.norm(null, axis=0)
    smooth = top_eigenvectors(lap.normalized, null, min(count, w.n - null.shape[1]))
    # Where the labels are too few to settle every weight, the least-squares solution of least norm
    # then leaves the work to the components.
    features = np.c_[1e3 * null, smooth] if null.shape[1] > 1 else smooth
    features = features / lap.t[:, None]
    return (
        features
        @ np.linalg.lstsq(features[rows], targets, rcond=1e-11 if null.shape[1] > 1 else 1e-8)[0]
    )
