"""The centered-kernel method as plain functions of matrices, without scikit-learn."""

import math
from typing import Any

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.pairwise import read_affinities
from cksl._geometry.spec import KernelSpec
from cksl._input.labels import read_labels
from cksl._input.parameters import FINITE, check, check_parameters
from cksl._input.table import Table, check_finite, read_in_memory
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers import path, system
from cksl._linalg.solvers.solve import solve as solve_system
from cksl._runtime import memory
from cksl._runtime.threads import own_threads
from cksl._types import Array


def centered_kernel(
    X: Any,
    kernel: Any = "rbf",
    gamma: float | str = "auto",
    out: Array | None = None,
    *,
    degree: int = 3,
    coef0: float = 1.0,
    n_neighbors: int = 10,
) -> Array:
    """Return K = P W P: the kernel matrix with its row and column means removed.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, p)
        The rows, or their affinities if the kernel is "precomputed".
    kernel, gamma, degree, coef0, n_neighbors
        As in ``CenteredKernelClassifier``. "linear" is x·x' / n, and "knn" is D^−½ W D^−½ without
        its trivial eigenvector.
    out : ndarray of shape (n, n), optional
        A contiguous array for the result, float32 if X is and float64 otherwise.

    Returns
    -------
    K : ndarray of shape (n, n)
    """
    check_parameters(
        kernel=kernel, gamma=gamma, degree=degree, coef0=coef0, n_neighbors=n_neighbors
    )
    table = read_in_memory(X, "X")
    result = _output(out, table)
    buffer = result if result.flags.c_contiguous else result.T
    with own_threads():
        spec = KernelSpec(kernel, gamma, degree, coef0, n_neighbors)
        geometry = spec.build_pairwise(Nodes(table), buffer)
        geometry.centered.to_array(buffer)
        if geometry.unit != 1:
            buffer *= geometry.unit
    return result


def solve(
    K: Any,
    y: Any,
    alpha: float,
    order: int = 1,
    label_weight: float = math.inf,
    solver: str = "auto",
    overwrite: bool = False,
    *,
    unlabeled: Any = "auto",
    tol: float | str = "auto",
    max_iter: int | None = None,
) -> Array:
    """Return the scores f that minimize fᵀ(αI − K)^order f + label_weight · ‖f_l − y‖².

    The targets y are ±1 for two classes and one-hot columns for more, less their mean. Where α
    is too small for a minimum to exist, f is the stationary point.

    Parameters
    ----------
    K : array or sparse matrix of shape (n, n)
        The centered kernel. If it is not symmetric, it is averaged with its transpose.
    y : array-like of shape (n,)
        The labels: NaN, None, an empty string or -1 where the label is unknown.
    alpha : float
        α, in the units of K.
    order : int
        The power of αI − K, from 1 to 100.
    label_weight : float
        In the units of K^order; inf clamps the labels.
    solver, unlabeled, tol, max_iter
        As in ``CenteredKernelClassifier``.
    overwrite : bool
        Let a direct solver work in the memory of K, destroying it.

    Returns
    -------
    f : ndarray of shape (n,) or (n, n_classes)
        With two classes, a positive score means the second in sorted order.

    Raises
    ------
    numpy.linalg.LinAlgError
        If α is an eigenvalue, Cholesky meets an indefinite system, or iteration does not converge.
    """
    check("alpha", alpha, FINITE)
    check_parameters(order=order, label_weight=label_weight, solver=solver)
    check_parameters(tol=tol, max_iter=max_iter)
    table = read_in_memory(K, "K")
    flags = getattr(table.data, "flags", None)
    overwrite = bool(overwrite and flags and flags.writeable and table.data.dtype == table.dtype)
    with own_threads():
        centered, rows, targets = _problem(table, y, unlabeled, overwrite)
        sigma = max(abs(alpha), float(abs(table.data.diagonal()).max())) or 1.0
        weight = system.in_units(label_weight, sigma, order)
        clamped = system.clamped(centered, rows, alpha, sigma, order, weight)
        buffer = table.data if overwrite and table.data.flags.c_contiguous else None
        return _squeeze(solve_system(clamped, targets, solver, tol, max_iter, buffer).f)


def solve_path(K: Any, y: Any, alphas: Any, *, unlabeled: Any = "auto") -> Array:
    """Return ``solve(K, y, alpha)`` for every α, at little more than the cost of one.

    Parameters
    ----------
    K, y, unlabeled
        As in ``solve``.
    alphas : array-like of shape (n_alphas,)
        In the units of K.

    Returns
    -------
    f : ndarray of shape (n_alphas, n) or (n_alphas, n, n_classes)
    """
    values = np.asarray(alphas, dtype=np.float64)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"alphas={alphas!r} is not valid; use a sequence of numbers.")
    check_finite(values, "alphas")
    with own_threads():
        return _squeeze(path.solve_path(*_problem(read_in_memory(K, "K"), y, unlabeled), values))


def solve_with_norm(K: Any, y: Any, norm: float, *, unlabeled: Any = "auto") -> Array:
    """Return the scores f that maximize fᵀ K f with the labels clamped and ‖f_u‖ = norm.

    This is ``solve`` at the one α above the top eigenvalue of K_uu that gives f_u that length.

    Parameters
    ----------
    K, y, unlabeled
        As in ``solve``.
    norm : float
        The Euclidean length of the unlabeled rows' scores, all classes together.

    Returns
    -------
    f : ndarray of shape (n,) or (n, n_classes)
    """
    check_parameters(norm=norm)
    with own_threads():
        return _squeeze(path.solve_with_norm(*_problem(read_in_memory(K, "K"), y, unlabeled), norm))


def _output(out: Array | None, table: Table) -> Array:
    shape = (table.n, table.n)
    if out is None:
        remedy = "Use CenteredKernelClassifier, which does not need the matrix."
        memory.require(table.n**2 * table.dtype.itemsize, f"A kernel of {table.n:,} rows", remedy)
        return np.empty(shape, table.dtype)
    suits = isinstance(out, np.ndarray) and (out.shape, out.dtype) == (shape, table.dtype)
    if not (suits and out.flags.forc and out.flags.writeable):
        raise ValueError(
            f"out must be a writable, contiguous {table.dtype} array of shape {shape}."
        )
    return out


def _problem(
    table: Table, y: Any, unlabeled: Any, overwrite: bool = False
) -> tuple[Operator, Array, Array]:
    labels = read_labels(y, unlabeled, like=table.data)
    centered = read_affinities(table, "K", overwrite)[0]
    targets = labels.centered()
    return centered, labels.rows, np.diff(targets) if len(labels.classes) == 2 else targets


def _squeeze(f: Array) -> Array:
    return f[..., 0] if f.shape[-1] == 1 else f
