"""centered_kernel, solve, solve_path and solve_with_norm against plain NumPy."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import assert_close, center, centered_scores, kernel_matrix, knn_graph, mixture, top
from scipy import sparse

import cksl

SOLVERS = ["auto", "cholesky", "eigh", "iterative"]


@pytest.fixture(scope="module", params=[60, 600])
def problem(request):
    X, y, _ = mixture(request.param, p=20)
    K = kernel_matrix(X)
    return K, y, np.linalg.eigvalsh(K[np.ix_(y < 0, y < 0)])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine"])
@pytest.mark.parametrize("order", "CF")
def test_centered_kernel(kernel, order):
    X, out = mixture(300)[0], np.empty((300, 300), order=order)
    assert cksl.centered_kernel(X, kernel, out=out) is out
    assert_close(out, kernel_matrix(X, kernel), 1e-12)
    np.testing.assert_array_equal(out, out.T)


def test_centered_kernel_of_a_callable_a_matrix_and_a_graph():
    X = mixture(300)[0]
    assert_close(cksl.centered_kernel(X, lambda a, b: (a @ b.T) ** 2), center((X @ X.T) ** 2))
    W = X @ X[::-1].T + X[:, :1]
    assert_close(cksl.centered_kernel(W, "precomputed"), center((W + W.T) / 2))
    W = knn_graph(X)
    root = np.sqrt(W.sum(1))
    expected = W / np.outer(root, root) - np.outer(root, root) / W.sum()
    assert_close(cksl.centered_kernel(X, "knn"), expected)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("order", [1, 2, 3, 8])
@pytest.mark.parametrize("weight", [np.inf, 0.5])
def test_solve(problem, solver, order, weight):
    K, y, _ = problem
    alpha, weight = 1.05 * top(K), weight * top(K) ** order
    f = cksl.solve(K, y, alpha, order, weight, solver)
    assert_close(f, centered_scores(K, y, alpha, order, weight))


@pytest.mark.parametrize("solver", ["auto", "eigh", "iterative"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_indefinite_systems(problem, solver, overwrite):
    K, y, values = problem
    for alpha in (values[-2:].mean(), values[-11:-9].mean(), -values[-1], 0):
        f = cksl.solve(K.copy(), y, alpha, solver=solver, overwrite=overwrite)
        assert_close(f, centered_scores(K, y, alpha))


def test_cholesky_refuses_an_indefinite_system(problem):
    K, y, values = problem
    with pytest.raises(np.linalg.LinAlgError, match="indefinite"):
        cksl.solve(K, y, values[-2:].mean(), solver="cholesky")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("which", [-1, -4])
def test_alpha_on_an_eigenvalue(problem, solver, dtype, which):
    K, y, values = problem
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        cksl.solve(K.astype(dtype), y, values[which], solver=solver)
    with pytest.raises(np.linalg.LinAlgError, match="eigenvalue"):
        cksl.solve_path(K.astype(dtype), y, [2 * values[-1], values[which]])


def test_no_convergence_is_an_error(problem):
    K, y, _ = problem
    with pytest.raises(np.linalg.LinAlgError, match="did not converge"):
        cksl.solve(K, y, top(K), solver="iterative", max_iter=1)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("form", [np.float32, np.asfortranarray, sparse.csr_array])
def test_other_forms_of_k(problem, solver, form):
    K, y, _ = problem
    f = cksl.solve(form(K), y, 1.1 * top(K), solver=solver, overwrite=True)
    assert_close(f, centered_scores(K, y, 1.1 * top(K)), 1e-4 if form is np.float32 else 1e-6)


def test_two_classes_give_one_column_of_centered_signs():
    X, y, _ = mixture(k=2)
    y[np.flatnonzero(y == 0)[:2]] = -1
    K = kernel_matrix(X)
    f = cksl.solve(K, y, top(K))
    assert_close(f, np.diff(centered_scores(K, y, top(K)))[:, 0])
    assert f[y == 1] == pytest.approx(2 / 3)


def test_overwrite_solves_in_the_memory_of_k():
    X, y, _ = mixture(1000)
    K = kernel_matrix(X)
    expected = centered_scores(K, y, 500)
    tracemalloc.start()
    f = cksl.solve(K, y, 500, solver="cholesky", overwrite=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_close(f, expected)
    assert peak < 0.3 * K.nbytes


@pytest.mark.parametrize("multiples", [(1.05, 10), (0.03, 10)])
def test_solve_path(problem, multiples):
    K, y, values = problem
    alphas = values[-1] * np.geomspace(*multiples, 7)
    for alpha, f in zip(alphas, cksl.solve_path(K, y, alphas), strict=True):
        assert_close(f, centered_scores(K, y, alpha))


@pytest.mark.parametrize("gap", [1e-3, 0.1, 30])
def test_solve_with_norm_finds_the_alpha_above_the_spectrum(problem, gap):
    K, y, values = problem
    expected = centered_scores(K, y, (1 + gap) * values[-1])
    assert_close(cksl.solve_with_norm(K, y, np.linalg.norm(expected[y < 0])), expected)


def test_solve_with_norm_when_the_labels_miss_the_top_eigenvector():
    K = np.diag([0.0, 0, 1, 3])
    K[2, :2] = K[:2, 2] = -1, 1
    f = cksl.solve_with_norm(K, np.array([0, 1, -1, -1]), 5)
    assert abs(f) == pytest.approx([1, 1, 1, 24**0.5])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    n=st.integers(8, 300),
    k=st.integers(2, 4),
    order=st.integers(1, 3),
    multiple=st.floats(1.01, 100),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    solver=st.sampled_from(SOLVERS),
)
def test_any_problem_in_any_units(n, k, order, multiple, scale, solver):
    X, y, _ = mixture(n, k=k, per_class=2, seed=n)
    K = kernel_matrix(X)
    expected = centered_scores(K, y, multiple * top(K), order)
    f = cksl.solve(scale * K, y, scale * multiple * top(K), order, solver=solver)
    assert_close(f, np.diff(expected)[:, 0] if k == 2 else expected)
