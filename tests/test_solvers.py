"""The solvers, on operators whose answers NumPy knows."""

import numpy as np
import pytest
from reference import assert_close, knn_graph
from scipy import sparse

from cksl._geometry.summary import summarize
from cksl._geometry.views.scatter import Scatter
from cksl._inference.leave_one_out import held_out, inverses
from cksl._input.table import Table, read_table
from cksl._linalg.operators.base import PANEL
from cksl._linalg.operators.factor import DenseFactor
from cksl._linalg.operators.graph import Graph
from cksl._linalg.operators.triangle import Triangle
from cksl._linalg.solvers import direct
from cksl._linalg.solvers.eigenvectors import top_eigenvectors
from cksl._linalg.solvers.extremes import extremes
from cksl._linalg.solvers.filters import ChebyshevFilters, RitzFilters


@pytest.mark.parametrize("n", [20, 300, 2100])
@pytest.mark.parametrize("repeats", [1, 3])
def test_top_eigenvalue(n, repeats):
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((n, min(n, 60))))[0]
    values = np.r_[np.ones(repeats), np.linspace(0.97, 0.01, basis.shape[1] - repeats)]
    assert extremes(DenseFactor(Table(basis * values**0.5)))[1] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("kind", [RitzFilters, ChebyshevFilters])
def test_filters(kind):
    rng = np.random.default_rng(0)
    U, values = np.linalg.qr(rng.standard_normal((80, 80)))[0], np.linspace(-0.5, 1, 80)
    operator, seen = Triangle.view(U * values @ U.T), np.array([5, 1, 70, 9, 33])
    filters = kind(operator, seen, 3, *([20] if kind is RitzFilters else [40, (-0.5, 1)]))
    assert_close(
        filters(lambda v: v / (1.5 - v)), (U * values / (1.5 - values) @ U.T)[seen][:, seen[:3]]
    )


def test_held_out_predictions_are_those_of_refitting():
    rng = np.random.default_rng(0)
    Z, Y = rng.standard_normal((9, 4)), rng.standard_normal((9, 2))
    C = Z @ Z.T
    predictions = held_out(C[:, :6], Y, np.array([0.3]))[0]
    for i in range(9):
        rest = [j for j in range(6) if j != i]
        weights = np.linalg.solve(C[np.ix_(rest, rest)] + 0.3 * np.eye(len(rest)), Y[rest])
        assert_close(predictions[i], C[i, rest] @ weights, 1e-10)


@pytest.mark.parametrize("lowest", [0.2, 0, -0.001, -5])
@pytest.mark.parametrize("noises", [[0.3], [0.3, 1, 2, 4, 8]])
def test_inverses_ignore_negative_eigenvalues(lowest, noises):
    U = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 20)))[0]
    values = np.r_[lowest, np.linspace(1, 9, 19)]
    expected = np.array([U / (values.clip(0) + noise) @ U.T for noise in noises])
    assert_close(inverses(U * values @ U.T, np.array(noises)), expected, 1e-12)


@pytest.mark.parametrize("n", [1, 2 * PANEL, 2 * PANEL + 1, 3 * PANEL])
@pytest.mark.parametrize("sides", [1, 65])
def test_cholesky(n, sides):
    rng = np.random.default_rng(0)
    A, b = rng.random((n, n)) + n * np.eye(n), rng.random((n, sides))
    A += A.T
    assert_close(direct.cholesky(Triangle.view(A), b), np.linalg.solve(A, b), 1e-12)


def cliques(count, size, tie):
    return np.kron(np.eye(count), np.ones((size, size))) + tie - np.eye(count * size)


def ring(n):
    return np.roll(np.eye(n), 1, axis=0) + np.roll(np.eye(n), -1, axis=0)


GRAPHS = {
    "neighbors": knn_graph(np.random.default_rng(0).standard_normal((400, 20))),
    "a wide kernel on a line": np.exp(-(np.subtract.outer(*2 * [np.linspace(0, 2, 100)]) ** 2)),
    "a ring, with every eigenvalue twice and one of -1": ring(300),
    "a star, with all but two at 0": 1.0 * (np.eye(200)[0] != np.eye(200)[:, :1]),
    "a clique, with all but one below 0": cliques(1, 150, 0),
    "more faintly tied clusters than the block has columns": cliques(30, 4, 1e-9),
    "complete and bipartite": np.kron([[0, 1], [1, 0]], np.ones((80, 80))),
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.parametrize("form", ["sparse", "float64", "float32"])
def test_top_eigenvectors(name, count, form):
    W = GRAPHS[name]
    root = np.sqrt(W.sum(1))
    N, null = W / np.outer(root, root), root[:, None] / np.linalg.norm(root)
    operator = Graph(sparse.csr_array(N)) if form == "sparse" else Triangle.view(N.astype(form))
    V = np.c_[top_eigenvectors(operator, null, count), null]
    tol = 1e-4 if form == "float32" else 1e-8
    assert_close(V.T @ V, np.eye(count + 1), tol)
    expected = np.linalg.eigvalsh(N)[-count - 1 :]
    assert_close(np.linalg.eigvalsh(V.T @ N @ V), expected, tol)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 10), (300, 90), (90, 300), (12, 300)])
def test_principal_components(shape, form):
    rng = np.random.default_rng(0)
    X = rng.random((shape[0], 4)) * [9, 7, 5, 3] @ rng.random((4, shape[1])) + rng.random(shape) / 9
    X[:, ::2] *= rng.random((shape[0], 1)) < 0.8
    table = read_table(form(X))
    scaler = summarize(table).scaler(scale=1)
    variances, axes, _ = Scatter(scaler.place(table), scaler).top(3, rng)
    values, vectors = np.linalg.eigh(np.cov(X.T, bias=True))
    assert_close(variances, values[:-4:-1], 1e-8)
    assert_close(abs(axes.T @ vectors[:, :-4:-1]), np.eye(3), 1e-6)
