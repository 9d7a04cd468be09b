"""The Laplacian methods against their definitions and against scikit-learn."""

import numpy as np
import pytest
from reference import affinities, assert_close, auto_gamma, clamp, knn_graph, mixture, one_hot
from scipy import linalg, optimize, sparse
from sklearn.datasets import make_moons
from sklearn.semi_supervised import LabelPropagation

from cksl import EigenmapClassifier, LaplacianClassifier, PLaplacianClassifier, PoissonClassifier

KINDS = ["combinatorial", "symmetric", "random_walk", "geometric"]
graphs = pytest.mark.parametrize(("kernel", "n"), [("knn", 80), ("knn", 500), ("rbf", 500)])


def weights(X, kernel):
    return knn_graph(X) if kernel == "knn" else affinities(X, X, kernel, auto_gamma(X))


def laplacian(W, kind):
    d, identity = W.sum(1), np.eye(len(W))
    if kind == "geometric":
        return laplacian(W / np.outer(d, d), "random_walk")
    if kind == "combinatorial":
        return np.diag(d) - W
    return identity - W / (np.sqrt(np.outer(d, d)) if kind == "symmetric" else d[:, None])


@graphs
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("order", "weight"), [(1, np.inf), (1, 0.5), (2, np.inf), (3, 0.5)])
def test_laplacian(kernel, n, kind, order, weight):
    X, y, _ = mixture(n)
    model = LaplacianClassifier(kernel, laplacian=kind, order=order, label_weight=weight).fit(X, y)
    M = np.linalg.matrix_power(laplacian(weights(X, kernel), kind), order)
    assert_close(model.scores_, clamp(M, y, weight))


def test_agrees_with_label_propagation():
    X, y, _ = mixture(200)
    theirs = LabelPropagation(gamma=0.5, tol=1e-12, max_iter=10**5).fit(X, y)
    ours = LaplacianClassifier("rbf", gamma=0.5, normalization=None).fit(X, y)
    assert_close(ours.scores_, theirs.label_distributions_)
    np.testing.assert_array_equal(ours.transduction_, theirs.transduction_)


@pytest.mark.parametrize("prior", [None, [0.6, 0.3, 0.1]])
def test_class_mass_normalization(prior):
    X, y, _ = mixture(200)
    F = clamp(laplacian(knn_graph(X), "combinatorial"), y, centered=False)[y < 0]
    model = LaplacianClassifier(normalization="class_mass", class_prior=prior).fit(X, y)
    np.testing.assert_array_equal(
        model.transduction_[y < 0], (F / F.sum(0) * (prior or 1)).argmax(1)
    )


@graphs
def test_poisson(kernel, n):
    X, y, _ = mixture(n)
    W = weights(X, kernel)
    f = np.linalg.pinv(laplacian(W, "combinatorial"), hermitian=True, rcond=1e-10) @ one_hot(y)
    assert_close(PoissonClassifier(kernel).fit(X, y).scores_, f - np.average(f, 0, W.sum(1)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("method", ["laplace", "poisson"])
def test_agrees_with_graphlearning(method):
    from graphlearning import ssl

    X, y, _ = mixture(300)
    W, rows = sparse.csr_matrix(knn_graph(X)), np.flatnonzero(y >= 0)
    theirs = getattr(ssl, method)(W, tol=1e-10).fit(rows, y[rows])
    ours = {
        "laplace": LaplacianClassifier("precomputed", normalization=None),
        "poisson": PoissonClassifier("precomputed"),
    }[method]
    assert_close(ours.fit(W, y).scores_, theirs)


@graphs
@pytest.mark.parametrize("kind", ["combinatorial", "symmetric", "random_walk"])
def test_eigenmap(kernel, n, kind):
    X, y, _ = mixture(n)
    W = weights(X, kernel)
    if kind == "random_walk":
        vectors = linalg.eigh(laplacian(W, "combinatorial"), np.diag(W.sum(1)))[1][:, 1:5]
    else:
        vectors = linalg.eigh(laplacian(W, kind))[1][:, 1:5]
    expected = vectors @ linalg.lstsq(vectors[y >= 0], one_hot(y)[y >= 0])[0]
    model = EigenmapClassifier(kernel, laplacian=kind, n_components=4).fit(X, y)
    assert_close(model.scores_, expected, 1e-5)


@pytest.mark.parametrize(("dtype", "gamma", "tol"), [("f4", 1e-5, 1e-2), ("f8", 1e-10, 1e-5)])
@pytest.mark.parametrize("n", [60, 180, 900])
def test_eigenmap_of_a_kernel_that_is_all_but_constant(n, dtype, gamma, tol):
    X, y, _ = mixture(n)
    X *= [3, 2, 1, 0.5, 0.5, 0.5]
    components = np.linalg.svd(X - X.mean(0), full_matrices=False)[0][:, :2]  # its limit
    expected = components @ linalg.lstsq(components[y >= 0], one_hot(y)[y >= 0])[0]
    model = EigenmapClassifier("rbf", gamma=gamma, n_components=2).fit(X.astype(dtype), y)
    assert_close(model.scores_, expected, tol)


@pytest.mark.parametrize("p", [1.5, 2, 3, 8])
@pytest.mark.parametrize("kernel", ["knn", "rbf"])
def test_p_laplacian_reaches_the_least_energy(p, kernel):
    X, y, _ = mixture(40, k=2)
    W, f = weights(X, kernel) ** p, one_hot(y)[:, 1]

    def energy(free):
        f[y < 0] = free
        difference = f[:, None] - f
        gradient = 2 * p * (W * abs(difference) ** (p - 1) * np.sign(difference)).sum(1)
        total = (W * abs(difference) ** p).sum()
        return np.log(total), gradient[y < 0] / total

    best = optimize.minimize(energy, 0.01 * X[y < 0, 0], jac=True, tol=1e-12).fun
    scores = PLaplacianClassifier(kernel, p=p).fit(X, y).scores_[:, 1]
    np.testing.assert_array_equal(scores[y >= 0], f[y >= 0])
    assert energy(scores[y < 0])[0] < best + 1e-6


@pytest.mark.parametrize(
    "estimator", [EigenmapClassifier, LaplacianClassifier, PLaplacianClassifier, PoissonClassifier]
)
def test_components_take_the_class_of_their_labels(estimator):
    X, truth = make_moons(600, noise=0.04, random_state=0)
    y = np.where(np.arange(600) < 5, truth, -1)
    np.testing.assert_array_equal(estimator().fit_predict(X, y), truth)
