"""The held-out scores of the estimators that choose a parameter, against fits without the label."""

import numpy as np
import pytest
from reference import kernel_matrix, knn_graph, mixture, top
from samples import SPECTRAL_ESTIMATORS, each
from scipy import sparse

import cksl
from cksl._inference import held_out as module


def fit(model, X, y):
    """The held-out scores that a fit hands on."""
    results, learn = [], model._learn
    model._learn = lambda *arguments: results.append(learn(*arguments)) or results[0]
    model.fit(X, y)
    return results[0].held_out


def refitted(model, K, y, hidden, targets):
    """The scores with some labels hidden, from the method's equations."""
    known = y >= 0
    known[hidden] = False
    b = targets * known[:, None]
    if isinstance(model, cksl.QLDSClassifier):
        d = np.where(known, model.alpha_l_, -model.alpha_u_)
        return K @ np.linalg.solve(model.reg_ * np.eye(len(K)) + d[:, None] * K, b)
    M = np.linalg.matrix_power(model.alpha_ * np.eye(len(K)) - K, model.order)
    weight = min(model.label_weight, 1e12) * top(K) ** model.order
    return np.linalg.solve(M + weight * np.diag(known), weight * b)


def assert_matches_refits(model, X, y, K, tolerance, groups=None, scale=1, center=None):
    held_out, labeled = fit(model, X, y), np.flatnonzero(y >= 0)
    one_hot = y[:, None] == np.arange(y.max() + 1)
    targets = one_hot - (one_hot[labeled].mean(axis=0) if center is None else center)
    groups = np.arange(len(y)) if groups is None else groups
    expected = np.array(
        [(scale * refitted(model, K, y, groups == groups[i], targets))[i] for i in labeled]
    )
    distances = abs(held_out.scores[:, None] - expected).max(axis=2)
    assert distances.min(axis=1).max() < tolerance * expected.std()
    assert np.mean(y[labeled][distances.argmin(axis=1)] == held_out.codes) > 0.95
    return held_out


@each(SPECTRAL_ESTIMATORS)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("p", "k", "per_class"), [(6, 2, 5), (6, 3, 30), (200, 20, 4)])
def test_dense_kernels(cls, kernel, p, k, per_class):
    X, y, _ = mixture(200, p, k, per_class)
    held_out = assert_matches_refits(cls(kernel=kernel), X, y, kernel_matrix(X, kernel), 0.02)
    # The spectrum of the wide table is too flat to approximate, so fewer labels are solved for.
    assert held_out.scores.shape == (k * per_class if p < 200 else module._MOST_SOLVED, k)


@pytest.mark.parametrize(
    "model",
    [
        cksl.CenteredKernelClassifier(order=2, label_weight=3),
        cksl.QLDSClassifier(1e3, kernel="rbf"),
        cksl.QLDSClassifier("auto", 0, reg=2, kernel="rbf"),
    ],
    ids=repr,
)
def test_other_settings(model):
    X, y, _ = mixture(200, per_class=10)
    assert_matches_refits(model, X, y, kernel_matrix(X, "rbf"), 0.02)


@each(SPECTRAL_ESTIMATORS)
@pytest.mark.parametrize("kernel", ["knn", "precomputed"])
def test_graphs(cls, kernel):
    X, y, _ = mixture(300, per_class=30)
    W, model = knn_graph(X), cls(kernel=kernel)
    root, given = np.sqrt(W.sum(1)), X if kernel == "knn" else sparse.csr_array(W)
    K = W / np.outer(root, root) - np.outer(root, root) / W.sum()
    held_out = assert_matches_refits(model, given, y, K, 0.02, scale=1 / root[:, None])
    assert len(held_out.codes) == module._MOST_SOLVED


def test_labels_that_are_rotated_away_still_count(monkeypatch):
    monkeypatch.setattr("cksl._inference.problem._MOST_LABELS", 30)
    X, y, _ = mixture(200, per_class=40)
    model = cksl.QLDSClassifier(100)
    assert len(assert_matches_refits(model, X, y, kernel_matrix(X, "linear"), 0.02).codes) == 30


@pytest.mark.parametrize("jitter", [0, 1e-9])
def test_copies_of_a_labeled_row_are_held_out_together(jitter):
    X, y, _ = mixture(120, per_class=6)
    rows = np.r_[:120, np.flatnonzero(y >= 0)[::2], np.flatnonzero(y >= 0)[::4]]
    X, y = X[rows] + jitter * np.random.default_rng(0).normal(size=X[rows].shape), y[rows]
    model = cksl.QLDSClassifier(300, kernel="rbf")
    assert_matches_refits(model, X, y, kernel_matrix(X, "rbf"), 0.02, groups=rows)


def test_the_only_label_of_a_class_and_fixed_parameters_give_none():
    X, y, _ = mixture()
    y[np.flatnonzero(y == 1)[1:]] = -1
    assert set(fit(cksl.CenteredKernelClassifier(), X, y).codes) == {0, 2}
    assert fit(cksl.CenteredKernelClassifier(alpha=2), X, y) is None
