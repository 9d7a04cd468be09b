"""What ``AutoClassifier`` promises beyond the other estimators, and ``suggest``."""

import numpy as np
import pytest
from samples import blobs, each_model
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.linear_model import LogisticRegression

from cksl import AutoClassifier
from cksl._geometry.views import build
from cksl._geometry.views.base import Covariance
from cksl._inference import suggestions
from cksl._inference.candidates import regress
from cksl._inference.groups import Groups
from cksl.model_selection import hide_labels

DIGITS, TRUTH = load_digits(return_X_y=True)


def draw(truth, per_class, seed=0):
    y = np.full(len(truth), -1)
    for code in np.unique(truth):
        y[np.random.default_rng(seed).permutation(np.flatnonzero(truth == code))[:per_class]] = code
    return y


def accuracy(model, X, y, truth):
    return np.mean((model.fit_predict(X, y) == truth)[y < 0])


@pytest.mark.parametrize("n", [200, 1000, 5000])
@pytest.mark.parametrize("shape", ["moons", "rings"])
def test_curved_clusters_from_two_labels_per_class(shape, n):
    make, options = (make_moons, {}) if shape == "moons" else (make_circles, {"factor": 0.5})
    for seed in range(3):
        X, truth = make(n, noise=0.05, random_state=seed, **options)
        assert accuracy(AutoClassifier(), X, draw(truth, 2, seed), truth) >= 0.98


def test_digits_beat_the_labels_alone_and_new_rows_keep_up():
    X, truth, y = DIGITS[::2], TRUTH[::2], draw(TRUTH[::2], 3)
    model = AutoClassifier()
    alone = LogisticRegression(max_iter=1000).fit(X[y >= 0], y[y >= 0]).score(X, truth)
    assert (own := accuracy(model, X, y, truth)) > alone + 0.05
    assert model.score(DIGITS[1::2], TRUTH[1::2]) > own - 0.03
    assert sum(model.view_weights_.values()) == pytest.approx(1)
    assert model.view_weights_["kernel"] < 0.5


def test_the_kernel_takes_over_on_noisy_gaussians():
    X, y, truth = blobs((300, 300), labels=20, p=300, distance=3.5)
    model = AutoClassifier()
    assert accuracy(model, X, y, truth) > 0.92
    assert model.view_weights_["kernel"] > 0.5


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("most_variance", [0, 1])
def test_the_paths_for_large_tables(monkeypatch, form, most_variance):
    monkeypatch.setattr(build, "_DOUBLE_ROWS", 100)
    monkeypatch.setattr(build, "MOST_VARIANCE", most_variance)
    model = AutoClassifier()
    assert accuracy(model, form(DIGITS), draw(TRUTH, 5), TRUTH) > 0.93
    assert ("rows" in model.view_weights_) == bool(most_variance)


def test_more_labels_than_groups():
    assert accuracy(AutoClassifier(), DIGITS, draw(TRUTH, 120), TRUTH) > 0.97


def test_the_estimate_covers_the_accuracy_and_the_confidence_matches_it():
    covered = []
    for seed, distance in enumerate(np.linspace(1.5, 5, 12)):
        X, y, truth = blobs((150, 150), labels=15, p=10, distance=distance, seed=seed)
        model = AutoClassifier()
        found, (estimate, low, high) = accuracy(model, X, y, truth), model.estimate_accuracy()
        covered.append(low <= found <= high)
        assert low <= estimate <= high < low + 0.4
        confidence = model.label_distributions_[y < 0].max(axis=1).mean()
        assert confidence == pytest.approx(estimate, abs=0.01)
    assert np.mean(covered) >= 0.8


def test_held_out_errors_are_those_of_refitting_with_an_intercept():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 2], 3)
    Z = rng.standard_normal((40, 5))
    C, Y = Z @ Z[:9].T, np.eye(3)[codes]
    found = regress(Covariance(C[:9], C[:9], C[9:]), Groups.deal(np.arange(9), codes, 99))[1]
    noise = 0.3 * (C[:9].diagonal().mean() - C[:9].mean())
    for i in range(9):
        rest = np.delete(np.arange(9), i)
        system = np.pad(C[np.ix_(rest, rest)] + noise * np.eye(8), (0, 1), constant_values=1)
        system[-1, -1] = 0
        weights = np.linalg.solve(system, np.pad(Y[rest], ((0, 1), (0, 0))))
        assert found.errors[i] == pytest.approx(
            np.sum((np.r_[C[i, rest], 1] @ weights - Y[i]) ** 2)
        )


@each_model()
def test_suggestions_are_distinct_unlabeled_rows(model):
    X, y, _ = blobs()
    model = clone(model).fit(X, y)
    everything = model.suggest(np.count_nonzero(y < 0))
    np.testing.assert_array_equal(np.sort(everything), np.flatnonzero(y < 0))
    np.testing.assert_array_equal(model.suggest(5), everything[:5])
    for bad in (0, 2.5, len(everything) + 1):
        with pytest.raises(ValueError, match=f"n={bad}"):
            model.suggest(bad)


def test_more_suggestions_than_the_pool_holds(monkeypatch):
    monkeypatch.setattr(suggestions, "_POOL", 20)
    X, y, _ = blobs()
    assert len(set(AutoClassifier().fit(X, y).suggest(50)) - set(np.flatnonzero(y >= 0))) == 50


def test_a_batch_visits_each_cluster_that_has_no_label():
    X, _, cluster = blobs((60,) * 5, distance=7)
    y = np.where(cluster < 2, draw(cluster, 3), -1)
    assert {2, 3, 4} <= set(cluster[AutoClassifier().fit(X, y).suggest(4)])


def test_suggested_labels_beat_random_ones():
    model, y = AutoClassifier(), draw(TRUTH, 1)
    for _ in range(2):
        rows = model.fit(DIGITS, y).suggest(10)
        y[rows] = TRUTH[rows]
    drawn = [hide_labels(TRUTH, 3, random_state=seed) for seed in range(3)]
    at_random = np.mean([np.mean(model.fit_predict(DIGITS, d) == TRUTH) for d in drawn])
    assert np.mean(model.fit_predict(DIGITS, y) == TRUTH) > at_random
