"""Every operator and compiled loop against its dense NumPy twin, at every SIMD level."""

import numpy as np
import pytest
from reference import affinities, assert_close, center, knn_graph
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import softmax

from cksl import _core
from cksl._geometry.kernels import fit_kernel, kernel_triangle
from cksl._geometry.scaling import Points
from cksl._geometry.summary import summarize
from cksl._input.table import Table, read_table
from cksl._linalg.operators.base import PANEL, Centered
from cksl._linalg.operators.factor import DenseFactor, SparseFactor
from cksl._linalg.operators.graph import Graph
from cksl._linalg.operators.triangle import Triangle, symmetric_part
from cksl._linalg.solvers.iterative import conjugate_gradient
from cksl._runtime.rows import times

TOLERANCE = {np.float32: 2e-5, np.float64: 1e-12}
dtypes = pytest.mark.parametrize("dtype", TOLERANCE)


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
@pytest.mark.parametrize("n", [1, 3, 2 * PANEL, 2 * PANEL + 1, 3 * PANEL - 1, 4 * PANEL + 7])
def test_operators_match_their_twins(n, dtype):
    rng = np.random.default_rng(0)
    for operator, twin in twins(n, dtype):
        for k in (1, 7, 16, 37, 70):
            x = rng.standard_normal((operator.n, k)).astype(dtype)
            expected = 2 * twin @ x - 0.5 * x
            assert_close(operator.product(x, 2, -0.5), expected, TOLERANCE[dtype])
        assert_close(operator.recur(x, 2, -0.5, x[::-1].copy()), expected - x[::-1], 1e-4)
        rows = rng.permutation(operator.n)[:9]
        assert_close(operator.combine(rows, x[rows]), twin[:, rows] @ x[rows], TOLERANCE[dtype])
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
@pytest.mark.parametrize("shape", [(40, 8), (2 * PANEL + 30, 8), (2 * PANEL - 1, 600)])
def test_kernel_triangles(shape, name, form, dtype):
    rng = np.random.default_rng(0)
    X = (rng.random(shape) * (rng.random(shape) < 0.5)).astype(dtype)
    X[:, 0] += 1  # a full column, which sparse scalers center explicitly
    table = read_table(form(X))
    kernel, gamma = fit_kernel(summarize(table), name)
    empty = Triangle.empty(table.n, table.dtype, "")
    K = Centered(kernel_triangle(kernel, kernel.scaler.place(table), empty)).to_array()
    X = X.astype(float)
    assert gamma == pytest.approx(1 / cdist(X, X, "sqeuclidean").mean(), rel=1e-6)
    assert_close(K * kernel.unit, center(affinities(X, X, name, gamma)), TOLERANCE[dtype])


def test_sparse_rows_are_centered_and_scaled_to_unit_length_implicitly():
    X = sparse.random_array((50, 30), density=0.2, random_state=0).toarray()
    Z = (X - X.mean(0)) / np.linalg.norm(X - X.mean(0), axis=1, keepdims=True)
    table = read_table(sparse.csr_array(X))
    points = summarize(table).scaler(unit=True).place(table)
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
@pytest.mark.parametrize("shape", [(0, 3), (1, 2), (37, 11), (300, 32), (50, 101), (2, 2100)])
def test_softmax(shape, dtype):
    logits = (20 * np.random.default_rng(0).standard_normal(shape)).astype(dtype)
    expected = softmax(logits, axis=1)
    _core.softmax(logits)
    np.testing.assert_allclose(logits, expected, rtol=50 * np.finfo(dtype).eps, atol=1e-30)


@dtypes
@pytest.mark.parametrize("count", [1, 15, 16, 17, 70])
@pytest.mark.parametrize("shared", [True, False])
def test_laplace_kernel(count, shared, dtype):
    rng = np.random.default_rng(0)
    rows, centers = (rng.standard_normal(shape).astype(dtype) for shape in ((9, 5), (5, count)))
    weights = np.maximum(rng.standard_normal((1 if shared else 9, 5)), 0).astype(dtype)
    found = np.empty((9, count), dtype)
    _core.laplace(rows, weights, centers, found)
    expected = np.exp(-(weights[:, :, None] * abs(rows[:, :, None] - centers)).sum(axis=1))
    np.testing.assert_allclose(found, expected, rtol=20 * np.finfo(dtype).eps)


@dtypes
def test_arcsinh(dtype):
    sizes = np.r_[0, np.geomspace(1e-9, 1e15, 997)]
    values, eps = np.r_[sizes, -sizes].astype(dtype), np.finfo(dtype).eps
    expected = np.arcsinh(values.astype(float))
    _core.arcsinh(values)
    np.testing.assert_allclose(values, expected, rtol=2 * eps, atol=2 * eps)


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
@pytest.mark.parametrize("p", [1, 15, 16, 17, 129, 1025])
def test_passes_over_dense_rows(p, dtype):
    rng = np.random.default_rng(p)
    X = (3 + rng.standard_normal((21, p))).astype(dtype)
    measured, wide = summarize(Table(X)), X.astype(float)
    assert_close(measured.mean, wide.mean(0), 1e-14)
    assert measured.spread**2 == pytest.approx(wide.var(0).sum(), rel=1e-12)
    scaler = measured.scaler()
    assert_close(scaler.coordinates(X), (wide - wide.mean(0)) / measured.spread, TOLERANCE[dtype])
    for bad in (np.nan, -np.inf):
        X[-1, -1] = bad
        with pytest.raises(ValueError, match="NaN or inf"):
            scaler.coordinates(X)


@simd
@dtypes
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(0, 200), (5, 127), (5, 512), (1, 525)])
def test_rows_times_a_few_vectors(shape, form, dtype):
    rng = np.random.default_rng(0)
    X = rng.random(shape).astype(dtype)
    for k in range(1, 10):
        weights = rng.random((shape[1], k)).astype(dtype)
        np.testing.assert_allclose(times(form(X), weights), X @ weights, rtol=TOLERANCE[dtype])


@simd
@pytest.mark.parametrize(("dtype", "tol"), [(np.float32, 1e-5), (np.float64, 1e-11)])
@pytest.mark.parametrize("k", [1, 7, 33])
def test_conjugate_gradients(k, dtype, tol):
    rng = np.random.default_rng(0)
    W, b = knn_graph(rng.standard_normal((301, 3))), rng.standard_normal((301, k))
    A = np.diag(W.sum(1) + 1) - W
    x, residual, _ = conjugate_gradient(Graph(sparse.csr_array(A, dtype=dtype)), b, tol, 200)
    assert residual <= tol
    assert_close(x, np.linalg.solve(A, b), 20 * tol)
