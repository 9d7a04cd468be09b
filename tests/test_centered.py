"""CenteredKernelClassifier and QLDSClassifier against plain NumPy, on every representation."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from reference import assert_close, centered_scores, kernel_matrix, mixture, qlds_scores, top
from samples import blobs
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from cksl import CenteredKernelClassifier, QLDSClassifier
from cksl._geometry import spec
from cksl._inference import problem

SHAPES = [(90, 6), (600, 6), (70, 200)]  # direct, iterative, and more columns than rows


@pytest.mark.filterwarnings("ignore:alpha=0.6 is below")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine"])
@pytest.mark.parametrize(("alpha", "order", "weight"), [(1, 1, np.inf), (0.6, 1, 2), (1.2, 3, 0.1)])
def test_centered_kernel_scores(shape, form, kernel, alpha, order, weight):
    X, y, _ = mixture(*shape)
    X *= abs(X) > 0.3
    K = kernel_matrix(X, kernel)
    model = CenteredKernelClassifier(kernel, alpha=alpha, order=order, label_weight=weight)
    model.fit(form(X), y)
    expected = centered_scores(K, y, alpha * top(K), order, weight * top(K) ** order)
    assert model.alpha_ == pytest.approx(alpha * top(K), rel=1e-8)
    assert_close(model.scores_[y < 0], expected[y < 0])


@pytest.mark.parametrize("solver", ["cholesky", "eigh", "iterative"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [300, 600])
def test_each_solver(n, solver, kernel):
    X, y, _ = mixture(n)
    K = kernel_matrix(X, kernel)
    model = CenteredKernelClassifier(kernel, alpha=1.05, solver=solver).fit(X, y)
    assert model.solver_ == solver
    assert_close(model.scores_[y < 0], centered_scores(K, y, 1.05 * top(K))[y < 0])


def test_new_rows_get_the_centered_kernel_expansion():
    X, y, _ = mixture(200, k=2)
    new, model = mixture(30, k=2, seed=1)[0], CenteredKernelClassifier(alpha=1.5).fit(X, y)
    W, k = (reference.affinities(rows, X, "rbf", model.gamma_) for rows in (X, new))
    f = np.diff(centered_scores(reference.center(W), y, model.alpha_))[:, 0]
    expected = (k - W.mean(0)) @ (f - f.mean())
    assert np.corrcoef(model.decision_function(new), expected)[0, 1] > 1 - 1e-12


@pytest.mark.parametrize("n", [100, 500])
def test_knn_kernel_is_degree_normalized(n):
    X, y, _ = mixture(n)
    W = reference.knn_graph(X)
    root = np.sqrt(W.sum(1))
    K = W / np.outer(root, root) - np.outer(root, root) / W.sum()
    model = CenteredKernelClassifier("knn", alpha=1.01).fit(X, y)
    expected = centered_scores(K, y, 1.01 * top(K)) / root[:, None]
    assert_close(model.scores_[y < 0], expected[y < 0])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("weights", [(0, 1), (1, 0), (0, 0), (0.3, 0.5), (1e4, 0.9), (-0.5, 1)])
def test_qlds_scores(shape, kernel, weights):
    X, y, _ = mixture(*shape)
    K = kernel_matrix(X, kernel)
    model = QLDSClassifier(*weights, kernel=kernel).fit(X, y)
    assert_close(model.scores_, qlds_scores(K, y, *weights, top(K)))


def test_qlds_without_unlabeled_weight_is_the_least_squares_svm():
    X, y, _ = mixture(k=2)
    model, Z = QLDSClassifier(3, 0).fit(X, y), X - X.mean(0)
    ridge = Ridge(len(X) * model.reg_ / 3, fit_intercept=False).fit(Z[y >= 0], 2 * y[y >= 0] - 1)
    assert_close(3 * np.diff(model.scores_)[:, 0], ridge.predict(Z))


def test_qlds_without_labeled_weight_is_the_centered_kernel():
    X, y, _ = mixture()
    expected = CenteredKernelClassifier("linear", alpha=2).fit(X, y).scores_
    assert_close(0.5 * QLDSClassifier(0, 0.5).fit(X, y).scores_, expected)


def test_qlds_at_the_edge_of_convexity_is_spectral_clustering():
    X, y, _ = mixture(k=2)
    K = kernel_matrix(X, "linear")
    values, vectors = np.linalg.eigh(K[np.ix_(y < 0, y < 0)])
    edge = values[-1] / top(K)
    scores = QLDSClassifier(0, 1, edge * (1 + 1e-6)).fit(X, y).scores_[y < 0, 1]
    assert abs(scores @ vectors[:, -1]) / np.linalg.norm(scores) > 1 - 1e-9


@pytest.mark.parametrize(("kernel", "n"), [("linear", 120), ("rbf", 80), ("rbf", 300)])
def test_qlds_refuses_a_loss_that_is_not_convex(kernel, n):
    X, y, _ = mixture(n)
    K = kernel_matrix(X, kernel)
    edge = np.linalg.eigvals(np.where(y < 0, 1, -2)[:, None] * K).real.max() / top(K)
    QLDSClassifier(2, 1, 1.001 * edge, kernel=kernel).fit(X, y)
    with pytest.raises(ValueError, match="not convex"):
        QLDSClassifier(2, 1, 0.999 * edge, kernel=kernel).fit(X, y)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_coef_and_intercept_give_the_decision_function(k, shape, form):
    X, y, _ = mixture(*shape, k=k)
    X = np.maximum(X, 0)
    model = QLDSClassifier().fit(form(X), y)
    assert_close(np.squeeze(X @ model.coef_.T + model.intercept_), model.decision_function(X))


@pytest.mark.parametrize("selection", ["theory", "cv"])
def test_qlds_follows_the_labels_when_the_clusters_are_not_the_classes(selection):
    X, y, truth = mixture(600, p=10, k=2, per_class=15, distance=4)
    X[:, -1] += np.random.default_rng(1).choice([-8, 8], 600)
    assert QLDSClassifier(0, 1).fit(X, y).score(X, truth) < 0.8
    assert QLDSClassifier(selection=selection).fit(X, y).score(X, truth) > 0.93


@pytest.mark.parametrize("estimator", [CenteredKernelClassifier, QLDSClassifier])
def test_defaults_gain_from_unlabeled_rows_in_many_dimensions(estimator):
    X, y, truth = mixture(1000, p=150, k=2, per_class=5, distance=3.5)
    alone = LogisticRegression().fit(X[y >= 0], y[y >= 0]).score(X, truth)
    assert estimator().fit(X, y).score(X, truth) > max(0.92, alone + 0.1)


@pytest.mark.parametrize("estimator", [CenteredKernelClassifier, QLDSClassifier])
@pytest.mark.parametrize("per_class", [1, 5])
def test_defaults_keep_up_with_logistic_regression_on_ten_classes(estimator, per_class):
    X, truth = load_digits(return_X_y=True)
    rng, gains = np.random.default_rng(0), []
    for _ in range(5):
        rows = np.ravel(
            [rng.permutation(np.flatnonzero(truth == c))[:per_class] for c in range(10)]
        )
        y = np.full(len(X), -1)
        y[rows] = truth[rows]
        alone = LogisticRegression(max_iter=1000).fit(X[rows], y[rows]).score(X, truth)
        gains.append(np.mean(estimator().fit_predict(X, y) == truth) - alone)
    assert np.mean(gains) > -0.01


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rank", "p", "tol"), [(300, 20, 1e-4), (60, 2, 2e-2)])
def test_nystrom_approaches_the_exact_kernel(dtype, rank, p, tol):
    X, y, _ = mixture(300, p=p, k=2)
    exact = CenteredKernelClassifier(alpha=1.2).fit(X, y)
    model = CenteredKernelClassifier(alpha=1.2, rank=rank).fit(X.astype(dtype), y)
    assert exact.rank_ is None
    assert model.rank_ <= rank
    assert_close(model.scores_, exact.scores_, tol)


def test_rank_auto_moves_to_nystrom(monkeypatch):
    X, y, _ = mixture(900, p=10)
    exact = CenteredKernelClassifier().fit(X, y)
    monkeypatch.setattr(spec, "_EXACT_ROWS", 800)
    monkeypatch.setattr(spec, "_RANKS", (200, 200))
    model = CenteredKernelClassifier().fit(X, y)
    assert model.rank_ == 200
    assert np.mean(model.transduction_ == exact.transduction_) > 0.98


@pytest.mark.filterwarnings("ignore:Nearly all the variance")
@pytest.mark.parametrize("alpha_u", [0.7, "auto"])
@pytest.mark.parametrize("alpha_l", [5, 1e6])
@pytest.mark.parametrize("columns", ["plain", "repeated", "unlike units", "absent from the labels"])
def test_many_labels_are_reduced_without_loss(monkeypatch, columns, alpha_l, alpha_u):
    monkeypatch.setattr(problem, "_MOST_LABELS", 30)
    X, y, _ = mixture(400, per_class=80)
    X = {
        "plain": X,
        "repeated": np.c_[X, X[:, :2], X.sum(1)],
        "unlike units": X * np.logspace(-5, 0, 6),
        "absent from the labels": np.c_[X, (y < 0) * np.cos(np.arange(400))],
    }[columns]
    K, model = kernel_matrix(X, "linear"), QLDSClassifier(alpha_l, alpha_u).fit(X, y)
    assert_close(model.scores_, qlds_scores(K, y, alpha_l, model.alpha_u_, top(K)))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "cosine"])
@pytest.mark.parametrize("k", [2, 3])
def test_wide_rows_without_a_kernel_matrix(monkeypatch, k, kernel, form):
    monkeypatch.setattr(spec, "_DUAL_ROWS", 0)
    monkeypatch.setattr(spec, "_SPARSE_DUAL_ROWS", 0)
    X, y, _ = mixture(70, 200, k)
    X *= abs(X) > 0.3
    K, model = kernel_matrix(X, kernel), QLDSClassifier(5, 0.7, kernel=kernel).fit(form(X), y)
    assert_close(model.scores_, qlds_scores(K, y, 5, 0.7, top(K)))
    assert_close(model.predict_proba(form(X))[y < 0], model.label_distributions_[y < 0])


def test_many_labels_on_a_constant_kernel_are_refused():
    X, _, truth = mixture(200)
    with pytest.raises(ValueError, match="no positive eigenvalue"):
        CenteredKernelClassifier(gamma=1e-20, rank=5, alpha=1.2).fit(X, truth)


def test_many_labels_at_the_mean_pull_nothing():
    X = np.repeat([0, 1, -1], [128, 64, 64])[:, None]
    y = np.r_[np.arange(128) % 2, [-1] * 128]
    assert not QLDSClassifier(1, 0.5).fit(X, y).scores_.any()


def peak_bytes(model, X, y):
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(("solver", "limit"), [("iterative", 0.6), ("cholesky", 1.1)])
def test_peak_memory_of_the_exact_kernel(solver, limit):
    X, y, _ = mixture(4000, p=20)
    model = CenteredKernelClassifier(alpha=1.05, solver=solver)
    assert peak_bytes(model, X.astype(np.float32), y) < limit * 4000**2 * 4


@pytest.mark.parametrize("shape", [(40_000, 300), (3_000, 4_000), (400, 30_000)])
def test_linear_models_never_copy_a_memory_map(tmp_path, shape):
    X, y, _ = mixture(*shape, k=2)
    np.save(tmp_path / "X.npy", X)
    mapped, model = np.load(tmp_path / "X.npy", mmap_mode="r"), QLDSClassifier(1, 0.5, 2)
    with threadpool_limits(2):
        assert peak_bytes(model, mapped, y) < 0.5 * X.nbytes
    assert_close(model.scores_, QLDSClassifier(1, 0.5, 2).fit(X, y).scores_)


@pytest.mark.parametrize("model", [QLDSClassifier(), CenteredKernelClassifier(rank=100)])
def test_wide_sparse_rows_are_never_densified(model):
    rng, n, p = np.random.default_rng(0), 2000, 100_000
    truth = np.arange(n) % 2
    words = np.c_[
        rng.integers(40, p, (n, 10)), rng.integers(20, size=(n, 10)) + 20 * truth[:, None]
    ]
    X = sparse.csr_array((np.ones(20 * n), words.ravel(), 20 * np.arange(n + 1)), shape=(n, p))
    assert peak_bytes(model, X, np.where(np.arange(n) < 10, truth, -1)) < 0.05 * n * p * 8
    assert np.mean(model.transduction_ == truth) > 0.99


def test_labels_cross_a_long_graph():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 2)) * (8, 1)
    truth, y = (X[:, 0] > 4).astype(int), np.full(6000, -1)
    for x in (1, 2, 6, 7):
        row = np.square(X - (x, 0.5)).sum(axis=1).argmin()
        y[row] = truth[row]
    assert np.mean(CenteredKernelClassifier("knn").fit_predict(X, y) == truth) > 0.95


def test_alpha_auto_follows_the_labels_when_the_clusters_are_not_the_classes():
    X, y, truth = mixture(600, p=10, k=2, per_class=30, distance=4)
    clustered = X + np.outer(np.random.default_rng(1).choice([-4, 4], 600), np.eye(10)[-1])

    def relative_alpha(rows):
        model = CenteredKernelClassifier().fit(rows, y)
        return model.alpha_ / top(kernel_matrix(rows, "rbf"))

    assert relative_alpha(X) < 1.2 < relative_alpha(clustered)
    usual = CenteredKernelClassifier(alpha=1.01).fit(clustered, y).scores_.argmax(axis=1)
    chosen = CenteredKernelClassifier().fit(clustered, y).scores_.argmax(axis=1)
    assert np.mean(chosen == truth) > np.mean(usual == truth) + 0.05


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", ["auto", 1.001])
def test_a_float32_kernel_keeps_the_probabilities(form, alpha):
    X, y, _ = blobs((900,) * 3, p=30, distance=3)
    rough, exact = (
        CenteredKernelClassifier(alpha=alpha, tol=tol, warm_start=True).fit(form(X + 1e8), y)
        for tol in ("auto", 1e-9)
    )
    assert [model._kept.geometry.matrix.dtype for model in (rough, exact)] == ["f4", "f8"]
    assert len(pickle.dumps(rough._predictor)) < 0.7 * len(pickle.dumps(exact._predictor))
    assert_allclose(rough.label_distributions_, exact.label_distributions_, atol=1e-4)
    assert_allclose(rough.predict_proba(X[:50] + 1e8), exact.predict_proba(X[:50] + 1e8), atol=1e-4)


@pytest.mark.parametrize(("gamma", "distance"), [(1e-6, 5), (0.1, 1e4)])
def test_a_kernel_that_float32_would_blur_stays_in_float64(gamma, distance):
    X, y, _ = blobs((400,) * 3, distance=distance)
    with warnings.catch_warnings(action="ignore"):
        model = CenteredKernelClassifier(gamma=gamma, warm_start=True).fit(X, y)
    assert model._kept.geometry.matrix.dtype == np.float64


@pytest.mark.parametrize("seed", range(6))
def test_qlds_stays_convex_on_a_graph_with_many_labels(seed):
    X = np.random.default_rng(seed).normal(size=(1500, 8))
    truth = (X[:, 0] * X[:, 1] > 0).astype(int)
    y = np.where(np.arange(1500) < 800, truth, -1)
    model = QLDSClassifier(kernel="knn").fit(X, y)
    assert model.alpha_l_ <= 1
    assert np.mean((model.transduction_ == truth)[800:]) > 0.72
    with pytest.raises(ValueError, match="not convex"):
        QLDSClassifier(kernel="knn", alpha_l=10).fit(X, y)
