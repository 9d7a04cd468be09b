"""What ``AutoClassifier`` does with more labels: it projects the rows, and pools near labels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar

from cksl import AutoClassifier
from cksl._geometry.views.base import Covariance, View
from cksl._inference.candidates import regress
from cksl._inference.groups import Groups
from cksl._inference.projection_view import ridge_regression


def accuracy(X, truth, labels, held=200):
    """On the unlabeled rows, and on new ones."""
    y = np.where(np.arange(len(X) - held) < labels, truth[:-held], -1)
    model = AutoClassifier().fit(X[:-held], y)
    hits = model.transduction_ == truth[:-held]
    return np.array([hits[labels:].mean(), model.score(X[-held:], truth[-held:])])


def bands(score, count):
    return np.searchsorted(np.quantile(score, np.arange(1, count) / count), score)


@pytest.mark.parametrize("seed", range(3))
def test_grades_of_a_weighted_sum_of_the_columns(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1400, 12)) @ (np.eye(12) + 0.3 * rng.normal(size=(12, 12)))
    truth = bands(X @ rng.normal(size=12), 5)
    assert accuracy(X * rng.lognormal(0, 2, 12), truth, 400).min() > 0.86


def test_a_faint_component_of_spectra():
    found = []
    for rng in map(np.random.default_rng, range(4)):
        peaks = np.exp(-(((np.linspace(0, 1, 200) - rng.random((6, 1))) / 0.2) ** 2))
        amounts = rng.normal(size=(1000, 6)) * [1, 1, 1, 1, 1, 0.05]
        X = amounts @ peaks + rng.normal(0, 1e-4, (1000, 200))
        found.append(accuracy(X, bands(amounts[:, 5], 3), 60))
    assert np.mean(found) > 0.75


@pytest.mark.parametrize("noise", [0.3, 3])
def test_the_regression_is_a_ridge_whose_labels_are_left_out(noise):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(40, 6)) + 5
    codes = bands(z.sum(axis=1) + noise * rng.normal(size=40), 3)
    slopes, left_out = ridge_regression(z, codes, np.ones(6))

    def fit(rows, ridge):
        own, targets = z[rows] - z[rows].mean(axis=0), np.eye(3)[codes[rows]]
        return np.linalg.solve(own.T @ own + ridge * np.eye(6), own.T @ targets)

    def error(log_ridge):
        return np.square(fit(np.arange(40), np.exp(log_ridge)) - slopes).sum()

    ridge = np.exp(minimize_scalar(error, bounds=(-5, 6), options={"xatol": 1e-9}).x)
    assert_allclose(slopes, fit(np.arange(40), ridge), atol=1e-7)
    for i in range(40):
        own = fit(np.delete(np.arange(40), i), ridge)
        expected = z.mean(axis=0) @ slopes + (z[i] - z.mean(axis=0)) @ own
        assert_allclose(left_out[i], expected, atol=1e-6)


def test_chance_columns_do_not_project_held_out_labels_onto_their_classes():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(600) < 80, np.arange(600) % 2, -1)
    found = [AutoClassifier().fit(rng.normal(size=(600, 60)), y) for _ in range(4)]
    assert np.mean([model.estimate_accuracy()[0] for model in found]) < 0.62


def test_pooled_labels_still_draw_a_fine_boundary(monkeypatch):
    monkeypatch.setattr(View, "max_sources", 64)
    monkeypatch.setattr("cksl._geometry.views.graph._SOURCES", {0: 64})
    monkeypatch.setattr("cksl._inference.votes.LEAST_LABELS", np.inf)  # votes would make up for it
    X = np.random.default_rng(0).random((3000, 4))
    truth = (np.sin(5 * X).prod(axis=1) > 0.02).astype(int)
    pooled = accuracy(X, truth, 1500)
    monkeypatch.setattr("cksl._inference.groups._gather", lambda *_: None)
    assert pooled.mean() > accuracy(X, truth, 1500).mean() + 0.03


@pytest.mark.parametrize("seed", range(5))
def test_groups_hold_near_labels_of_one_class_and_no_whole_region(seed):
    rng = np.random.default_rng(seed)
    codes, places = rng.integers(3, size=600), rng.random((600, 1))
    groups = Groups.deal(np.arange(600), codes, 60, 600, places)
    assert_array_equal(groups.codes[groups.member], codes)
    assert_allclose(groups.averaging.sum(axis=1), 1)
    assert np.std(places - (groups.averaging @ places)[groups.member]) < places.std() / 4
    in_order = groups.member[np.lexsort((places[:, 0], codes))]
    assert np.mean(np.diff(in_order) != 0) > 0.3


def test_a_group_of_equal_rows_counts_as_they_would_singly():
    rng = np.random.default_rng(0)
    member, codes = np.repeat(np.arange(4), [1, 5, 2, 3]), np.array([0, 0, 1, 1])
    Z = rng.normal(size=(30, 3))
    C, own = Z @ Z[:4].T, np.ix_(member, member)
    pooled = regress(Covariance(C[:4], C, 0.3), Groups(member, codes, None), judged=0)
    noise = 0.3 * (C[:4].diagonal().mean() - C[:4].mean())
    system = np.pad(C[own] + noise * np.eye(11), (0, 1), constant_values=1)
    system[-1, -1] = 0
    scores = C[:, member] @ np.linalg.solve(system, np.r_[codes[member], 0])[:-1]
    assert np.corrcoef(scores, pooled.sample[:, 1])[0, 1] == pytest.approx(1, abs=1e-9)


def test_labels_of_another_batch_are_not_projected():
    X = np.random.default_rng(0).normal(size=(600, 12))
    y = np.where(np.arange(600) < 80, bands(X.sum(axis=1), 3), -1)
    assert "projection" in AutoClassifier().fit(X, y).view_weights_
    X[80:] += np.resize([3, -3], 12)
    assert "projection" not in AutoClassifier().fit(X, y).view_weights_
