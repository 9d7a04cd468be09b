"""Every operator and compiled loop against its dense NumPy twin, at every SIMD level."""

import numpy as np
import pytest
from reference import affinities, assert_close, center
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax

from cksl import _core, _neighbors
from cksl._input.frame import Points
from cksl._input.survey import survey
from cksl._input.table import Table, read_table
from cksl._kernels import fit_kernel
from cksl._neighbors import Neighbors, rerank
from cksl._operators.base import PANEL, Centered
from cksl._operators.factor import DenseFactor, SparseFactor
from cksl._operators.graph import Graph
from cksl._operators.triangle import Triangle, kernel_triangle, symmetric_part
from cksl._solvers.extremes import extremes
from cksl._solvers.filters import Moments, Ritz
from cksl._solvers.held_out import held_out

TOLERANCE = {np.float32: 2e-5, np.float64: 1e-12}
dtypes = pytest.mark.parametrize("dtype", TOLERANCE)


@pytest.fixture(params=_core.SIMD_LEVELS)
def _each_simd_level(request):
    _core.use_simd(request.param)
    yield
    _core.use_simd(_core.SIMD_LEVELS[-1])


simd = pytest.mark.usefixtures("_each_simd_level")


def points_of(rows):
    return Points(rows, (rows**2).sum(axis=1))


def twins(n, dtype):
    rng = np.random.default_rng(n)
    Z = (rng.standard_normal((n, 9)) * (rng.random((n, 9)) < 0.4) + np.eye(n, 9)).astype(dtype)
    W = Z @ Z.T
    factors, diagonal = rng.random(n), rng.random(n)
    rescaled = factors[:, None] * W * factors + np.diag(diagonal)
    for stored in (Triangle.view(W), Graph(sparse.csr_array(W))):
        yield stored, W
        yield stored.rescaled(factors, diagonal), rescaled
        yield stored.submatrix(np.arange(0, n, 2)), W[::2, ::2]
    yield DenseFactor(Table(Z)), W
    yield SparseFactor(sparse.csr_array(Z)), W
    if n > 1:
        yield Centered(Triangle.view(W)), center(W.astype(float))


@simd
@dtypes
@pytest.mark.parametrize("n", [1, 3, PANEL - 1, PANEL, PANEL + 1, 4 * PANEL + 7])
def test_operators_match_their_twins(n, dtype):
    rng = np.random.default_rng(0)
    for operator, twin in twins(n, dtype):
        for k in (1, 7, 16, 37, 70):
            x = rng.standard_normal((operator.n, k)).astype(dtype)
            expected = 2 * twin @ x - 0.5 * x
            assert_close(operator.product(x, 2, -0.5), expected, TOLERANCE[dtype])
        assert_close(operator.recur(x, 2, -0.5, x[::-1].copy()), expected - x[::-1], 1e-4)
        assert_close(operator.to_array(), twin, TOLERANCE[dtype])


@simd
@pytest.mark.parametrize(("dtype", "floor"), [(np.float32, 79), (np.float64, 689)])
def test_exp_is_accurate_down_to_its_floor_and_zero_below(dtype, floor):
    x = np.r_[np.linspace(0, floor, 10_001), floor + 2, 1e30, np.inf].astype(dtype)
    tile = np.zeros((1, len(x)), dtype)
    _core.rbf(tile, np.zeros(1, dtype), x, 1)
    expected = np.exp(-x[:-3].astype(np.longdouble))
    np.testing.assert_allclose(tile[0, :-3], expected, rtol=2 * np.finfo(dtype).eps)
    assert not tile[0, -3:].any()


@dtypes
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["rbf", "poly", "cosine", "linear"])
def test_kernel_triangles(name, form, dtype):
    rng = np.random.default_rng(0)
    X = (rng.random((PANEL + 30, 8)) * (rng.random((PANEL + 30, 8)) < 0.5)).astype(dtype)
    X[:, 0] += 1  # a full column, which sparse frames center explicitly
    table = read_table(form(X))
    kernel, gamma = fit_kernel(survey(table), name)
    empty = Triangle.empty(table.n, table.dtype, "")
    K = Centered(kernel_triangle(kernel, kernel.frame.place(table), empty)).to_array()
    X = X.astype(float)
    assert gamma == pytest.approx(1 / cdist(X, X, "sqeuclidean").mean(), rel=1e-6)
    assert_close(K * kernel.unit, center(affinities(X, X, name, gamma)), TOLERANCE[dtype])


def test_sparse_rows_are_centered_and_scaled_to_unit_length_implicitly():
    X = sparse.random_array((50, 30), density=0.2, random_state=0).toarray()
    Z = (X - X.mean(0)) / np.linalg.norm(X - X.mean(0), axis=1, keepdims=True)
    table = read_table(sparse.csr_array(X))
    points = survey(table).frame(unit=True).place(table)
    assert sparse.issparse(points.rows)
    assert_close(points.dots(points), Z @ Z.T, 1e-12)


@pytest.mark.parametrize("overwrite", [False, True])
def test_symmetric_part(overwrite):
    A = np.random.default_rng(0).random((2 * PANEL + 5, 2 * PANEL + 5))
    triangle, was_symmetric = symmetric_part(A.copy(), "A", overwrite)
    assert not was_symmetric
    assert_close(triangle.to_array(), (A + A.T) / 2, 1e-15)


@simd
@dtypes
@pytest.mark.parametrize(
    ("n", "p"), [(12, 3), (511, 20), (513, 20), (1100, 5), (2100, 2), (700, 90)]
)
def test_neighbors_are_exact(n, p, dtype):
    X = np.random.default_rng(0).standard_normal((n + 70, p)).astype(dtype)
    search, squares = Neighbors(points_of(X[:n])), cdist(X, X[:n], "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    answers = (search.among_themselves(7), search.of(points_of(X[n:]), 7))
    for (found, indices), truth in zip(answers, (squares[:n], squares[n:]), strict=True):
        assert_close(np.sort(found), np.sort(truth)[:, :7], 1e-5)
        assert_close(np.take_along_axis(truth, indices, 1), found, 1e-5)


@simd
@pytest.mark.parametrize(("levels", "p"), [(3, 12), (2, 64), (3, 64), (9, 64)])
def test_equal_distances_go_to_the_lower_index_whatever_the_rounding(levels, p):
    X = np.random.default_rng(0).integers(levels, size=(700, p))
    squares = cdist(X, X, "sqeuclidean") + 1e6 * np.eye(700)
    expected = np.sort(np.argsort(squares, kind="stable")[:, :5])
    indices = Neighbors(points_of((X - X.mean(0)) / 7)).among_themselves(5)[1]
    np.testing.assert_array_equal(np.sort(indices), expected)


def test_neighbors_are_exact_where_float32_cannot_tell_them_apart():
    X = np.random.default_rng(0).standard_normal((700, 64))
    X[:100] = 5 + 1e-4 * X[:100]
    squares = cdist(X, X, "sqeuclidean") + 1e6 * np.eye(700)
    indices = Neighbors(points_of(X)).among_themselves(5)[1]
    np.testing.assert_array_equal(np.sort(indices), np.sort(np.argsort(squares)[:, :5]))


@simd
@dtypes
@pytest.mark.parametrize("shape", [(0, 3), (1, 2), (37, 11)])
def test_softmax(shape, dtype):
    logits = (20 * np.random.default_rng(0).standard_normal(shape)).astype(dtype)
    expected = softmax(logits, axis=1)
    _core.softmax(logits)
    np.testing.assert_allclose(logits, expected, rtol=50 * np.finfo(dtype).eps, atol=1e-30)


@pytest.mark.parametrize("n", [9, PANEL, 2 * PANEL + 5])
def test_columns_and_blocks(n):
    rng = np.random.default_rng(0)
    A, rows = rng.random((n, n)), rng.permutation(n)[: n // 2]
    A += A.T
    for matrix in (Triangle.view(A), Graph(sparse.csr_array(A))):
        assert_close(matrix.at(rows), A[:, rows], 1e-15)
        assert_close(matrix.block(rows), A[rows][:, rows], 1e-15)
        assert_close(Centered(matrix).at(rows), Centered(matrix).to_array()[:, rows], 1e-13)


@simd
@dtypes
def test_reranking_all_candidates_is_exact(dtype):
    points = points_of(np.random.default_rng(0).standard_normal((40, 37)).astype(dtype))
    found = rerank(points, np.tile(np.arange(40), (40, 1)), 4)[1]
    np.testing.assert_array_equal(np.sort(found), np.sort(Neighbors(points).among_themselves(4)[1]))


def test_approximate_neighbors_find_most_of_the_true_ones(monkeypatch):
    points = points_of(np.random.default_rng(0).standard_normal((3000, 15)).astype(np.float32))
    exact = Neighbors(points).among_themselves(10)[1]
    monkeypatch.setattr(_neighbors, "EXACT_ROWS", 1000)
    found = Neighbors(points).among_themselves(10)[1]
    assert 0.85 < np.mean((found[:, :, None] == exact[:, None]).any(axis=2)) < 1


@pytest.mark.parametrize("n", [20, 300, 2100])
@pytest.mark.parametrize("repeats", [1, 3])
def test_top_eigenvalue(n, repeats):
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((n, min(n, 60))))[0]
    values = np.r_[np.ones(repeats), np.linspace(0.97, 0.01, basis.shape[1] - repeats)]
    assert extremes(DenseFactor(Table(basis * values**0.5)))[1] == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("kind", [Ritz, Moments])
def test_filters(kind):
    rng = np.random.default_rng(0)
    U, values = np.linalg.qr(rng.standard_normal((80, 80)))[0], np.linspace(-0.5, 1, 80)
    operator, seen = Triangle.view(U * values @ U.T), np.array([5, 1, 70, 9, 33])
    filters = kind(operator, seen, 3, *([20] if kind is Ritz else [40, (-0.5, 1)]))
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
