"""Minimize Σ W_ij^p |f_i − f_j|^p with the labeled values fixed, by damped Newton steps.

The Hessian is p (p − 1) times the Laplacian of the weights W_ij^p |f_i − f_j|^(p − 2), so a step is
one harmonic solve. Each class is a problem of its own.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from cksl._linalg.operators.base import Affinities
from cksl._linalg.operators.graph import Graph
from cksl._linalg.solvers.iterative import conjugate_gradient
from cksl._linalg.solvers.laplacian import laplacian
from cksl._linalg.solvers.solve import Solution, by_class
from cksl._linalg.solvers.system import clamped
from cksl._runtime.rows import with_data
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_SMOOTHING = 1e-18  # keeps the weight of a flat edge finite and positive
_STEP_TOLERANCE = 1e-2  # any iterate of conjugate gradients points downhill
_THREADED_EDGES = 40_000


def p_harmonic(
    w: Affinities, rows: Array, targets: Array, p: float, tol: Any, max_iter: int | None
) -> Solution:
    """Stop once a step lowers the energy by less than ``tol`` times its value."""
    matrix = w.matrix if isinstance(w, Graph) else sparse.csr_array(w.to_array(), dtype=np.float64)
    matrix = matrix - sparse.diags_array(matrix.diagonal(), format="csr")
    matrix = with_data(matrix, (matrix.data / matrix.data.max(initial=0)) ** p)
    tol, max_iter = 1e-10 if tol == "auto" else tol, max_iter or 1000
    minimize = partial(_minimize, matrix, rows, p=p, tol=tol, max_iter=max_iter)

    def each(columns: Array) -> Solution:
        results = parallel_map(minimize, list(columns.T), "classes", matrix.nnz < _THREADED_EDGES)
        f, steps = zip(*results, strict=True)
        return Solution(np.transpose(f), "newton", max(steps))

    return by_class(each, targets)


def _minimize(
    matrix: Any, rows: Array, values: Array, p: float, tol: float, max_iter: int
) -> tuple[Array, int]:
    heads = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))

    def state(f: Array) -> tuple[Array, float]:
        """The weights of the next step, and the energy."""
        squares = (f[heads] - f[matrix.indices]) ** 2 + _SMOOTHING
        weights = matrix.data * squares ** (p / 2 - 1)
        return weights, weights @ squares

    f = np.zeros(matrix.shape[0])
    f[rows] = values
    f += _toward_harmonic(matrix, rows, f, 1e-4)
    weights, energy = state(f)
    for steps in range(1, max_iter + 1):
        step = _toward_harmonic(with_data(matrix, weights), rows, f, _STEP_TOLERANCE) / (p - 1)
        while (trial := state(f + step))[1] > energy:
            step /= 2
        f, previous, (weights, energy) = f + step, energy, trial
        if previous - energy <= tol * energy:
            return f, steps
    raise np.linalg.LinAlgError(
        f"The energy for p={p} did not converge in max_iter={max_iter} steps. Raise max_iter or "
        "tol, or move p toward 2."
    )


def _toward_harmonic(matrix: Any, rows: Array, f: Array, tol: float) -> Array:
    """The change, zero on labeled rows, that makes f nearly harmonic for these weights."""
    lap = laplacian(Graph(matrix), "random_walk")
    b = lap.normalized.product((lap.t * f)[:, None], 1, -1)
    b[rows] = 0
    system = clamped(lap.normalized, rows, 1, 1, 1, np.inf)
    return conjugate_gradient(system, b, tol, 10 * len(f))[0][:, 0] / lap.t
