"""The compiled iterations against dense NumPy twins, through compiled products and callbacks."""

import signal

import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from reference import assert_close, knn_graph
from scipy import sparse
from threadpoolctl import threadpool_limits

from cksl import _iterations
from cksl._linalg.operators.graph import Graph, normalized
from cksl._linalg.solvers import chebyshev, products
from cksl._linalg.solvers.extremes import extremes
from cksl._linalg.solvers.iterative import conjugate_gradient
from cksl._linalg.solvers.system import clamped, qlds

N, ROWS, INTERVAL = 301, np.array([7, 300, 0, 41, 150]), (-1.2, 1.1)
TOLERANCE = {np.float32: 2e-4, np.float64: 1e-10}
W = knn_graph(np.random.default_rng(0).standard_normal((N, 3)))


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):  # the twins' small products would mostly wait for BLAS's threads
        yield


@pytest.fixture(params=TOLERANCE)
def dtype(request):
    return request.param


@pytest.fixture(params=["compiled", "callback"])
def _each_product(request, monkeypatch):
    if request.param == "callback":
        monkeypatch.setattr(products, "_THREADED_WORK", 0)
        monkeypatch.setattr(products, "_LONG_WORK", 0)


everywhere = pytest.mark.usefixtures("_each_simd_level", "_each_product")


def kernel(dtype, centered=True):
    """A normalized graph, and its dense twin."""
    operator, root = normalized(Graph(sparse.csr_array(W, dtype=dtype))), np.sqrt(W.sum(1))
    S = W / np.outer(root, root)
    return (operator, S - np.outer(root, root) / W.sum()) if centered else (operator.inner, S)


@everywhere
@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize(("k", "degree"), [(1, 1), (3, 2), (17, 40), (70, 5)])
def test_chebyshev_sweeps(k, degree, centered, dtype, monkeypatch):
    monkeypatch.setattr(chebyshev, "_BATCH_VALUES", 200)
    rng, (operator, A), tolerance = (
        np.random.default_rng(0),
        kernel(dtype, centered),
        TOLERANCE[dtype],
    )
    values, vectors = np.linalg.eigh(A)
    polynomials = chebvander(np.interp(values, INTERVAL, (-1, 1)), degree).T
    T = (vectors * polynomials[:, None]) @ vectors.T
    start, series = rng.standard_normal((N, k)), rng.standard_normal((3, degree + 1))
    sources, filters = rng.standard_normal((3, len(ROWS), k)), np.tensordot(series, T, 1)

    assert_close(chebyshev.term(operator, start, degree, INTERVAL), T[-1] @ start, tolerance)
    terms = chebyshev.terms(operator, start, degree, ROWS, INTERVAL)
    assert_close(terms, T[:, ROWS] @ start, tolerance)
    sums = chebyshev.sums(operator, start, series, ROWS, INTERVAL)
    assert_close(sums, filters[:, ROWS] @ start, tolerance)
    reverse = chebyshev.clenshaw(operator, sources, series, ROWS, INTERVAL)
    assert_close(reverse, (filters[:, :, ROWS] @ sources).sum(axis=0), tolerance)


@everywhere
@pytest.mark.parametrize("k", [1, 10, 33])
@pytest.mark.parametrize(
    "make",
    [
        lambda K: clamped(K, ROWS, 1.5, 1.5, 1, np.inf),
        lambda K: clamped(K, ROWS, 2, 2, 2, 3),
        lambda K: clamped(K, ROWS[:0], 3, 3, 3, 1),
        lambda K: qlds(K, ROWS, 1.5, -0.3, 0.5),
        lambda K: qlds(K, ROWS, 1.5, -0.3, 0),
    ],
)
def test_conjugate_gradients_on_a_system(make, k, dtype):
    (operator, K), b = kernel(dtype), np.random.default_rng(0).standard_normal((N, k))
    system, labeled = make(operator), np.isin(np.arange(N), make(operator).rows)
    s, e = np.where(labeled, *system.s), np.where(labeled, *system.e)
    M = np.linalg.matrix_power((system.alpha * np.eye(N) - K) / system.sigma, system.order)
    tol = TOLERANCE[dtype] / 20
    x, residual, _ = conjugate_gradient(system, b, tol, 200)
    assert residual <= tol
    assert_close(x, np.linalg.solve(s[:, None] * M * s + np.diag(e), b), TOLERANCE[dtype])


@everywhere
def test_lanczos_finds_the_top_of_the_spectrum(dtype):
    operator, A = kernel(dtype)
    (bottom, top), values = extremes(operator), np.linalg.eigvalsh(A)
    assert top == pytest.approx(values[-1], abs=1e-5 if dtype == np.float32 else 1e-7)
    assert bottom == pytest.approx(values[0], abs=1e-2)


def test_lanczos_stops_when_the_space_is_exhausted():
    matrix = sparse.diags_array(np.resize([-2.0, 1, 3], 99), format="csr")
    assert extremes(Graph(matrix)) == pytest.approx((-2, 3))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="no timer signals")
def test_a_signal_ends_a_sweep_that_would_take_days():
    operator = kernel(np.float64)[0]
    product, pair = products.product(operator, 1), np.ones((2, N, 1))
    assert isinstance(product, _iterations.Sparse)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            _iterations.chebyshev_terms(product, pair, 1, 0, 0, ROWS[:0], np.empty((10**11, 0, 1)))
    finally:
        signal.signal(signal.SIGALRM, before)
