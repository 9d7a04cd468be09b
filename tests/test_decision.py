"""From scores to classes: clear clusters, rare classes, class weights, and odd unlabeled rows."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import ESTIMATORS, SPECTRAL_ESTIMATORS, blobs, each
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import cksl
from cksl._inference import defaults
from cksl._inference.calibration import Calibration
from cksl._inference.placement import Placement
from cksl._inference.result import HeldOut
from cksl._inference.score_sample import ScoreSample
from cksl._inference.share_clues import match_shares
from cksl.model_selection import hide_labels

pytestmark = pytest.mark.filterwarnings("ignore:.*hold no label")

DIGITS, DIGIT = load_digits(return_X_y=True)
CALIBRATED = [cksl.AutoClassifier, *SPECTRAL_ESTIMATORS]


def accuracy(model, X, y, truth):
    return np.mean((model.fit_predict(X, y) == truth)[y < 0])


def at_random(truth, count, seed=0):
    y = np.full(len(truth), -1)
    rows = np.random.default_rng(seed).choice(len(truth), count, replace=False)
    y[rows] = truth[rows]
    return y


@each(ESTIMATORS)
@pytest.mark.parametrize(
    ("sizes", "p", "labels"),
    [((800, 80), 10, 1), ((200,) * 5, 50, 5), ((1980, 20), 10, 1), ((900, 60, 20), 30, 2)],
    ids=str,
)
def test_blobs_far_apart_in_a_row(cls, sizes, p, labels):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    for seed in (10, 11):
        X = np.random.default_rng(seed).normal(size=(len(truth), p)) + truth[:, None] * 20 / p**0.5
        assert accuracy(cls(), X, hide_labels(truth, labels), truth) >= 0.99


@each(ESTIMATORS)
def test_a_far_cluster_without_a_label_leaves_the_classes_alone(cls):
    X, truth = make_blobs(450, centers=[[0, 0], [0, 10], [50, -60]], random_state=1)
    y = np.where(truth < 2, hide_labels(truth, 3), -1)
    assert np.mean((cls().fit_predict(X, y) == truth)[truth < 2]) > 0.95


def labels_alone(X, y):
    return cksl.AutoClassifier().fit(X[y >= 0], y[y >= 0]).predict(X[y < 0])


def test_unlabeled_rows_from_some_classes_do_no_harm():
    gains = []
    for present in ([1], [3, 8], [4], [0, 7, 9]):
        y = hide_labels(DIGIT, 5)
        rows = (y >= 0) | np.isin(DIGIT, present)
        X, y, truth = DIGITS[rows], y[rows], DIGIT[rows]
        alone = np.mean(labels_alone(X, y) == truth[y < 0])
        gains.append(accuracy(cksl.AutoClassifier(), X, y, truth) - alone)
    assert np.mean(gains) > -0.03


def test_unlabeled_rows_from_another_batch_do_no_harm():
    X, y, truth = blobs((400, 200, 100), labels=(60, 30, 15), p=100, distance=4)
    X[y < 0] += np.random.default_rng(1).normal(size=100)
    alone = np.mean(labels_alone(X, y) == truth[y < 0])
    assert accuracy(cksl.AutoClassifier(), X, y, truth) > alone - 0.03


def test_another_batch_does_not_pass_for_other_shares():
    losses = []
    for seed in range(4):
        X, _, truth = blobs((1100, 100), p=12, distance=2.5, seed=seed)
        y = at_random(truth, 60, seed)
        same = accuracy(cksl.AutoClassifier(), X, y, truth)
        X[y < 0] += 1.5 * np.random.default_rng(seed).normal(size=12)
        losses.append(same - accuracy(cksl.AutoClassifier(), X, y, truth))
    assert max(losses) < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_lack_classes_do_not_pass_for_another_batch(seed):
    X, y, truth = blobs((300,) * 4, labels=20, p=30, distance=8, seed=seed)
    X[truth > 0] = np.eye(4, 30)[truth[truth > 0]] * 5 + 0.2 * X[truth > 0]  # these keep together
    labeled, rows = (X[y >= 0], y[y >= 0]), X[(y < 0) & (truth == 0)]
    assert Placement.of(*labeled, rows).another_batch < 0.2
    assert Placement.of(*labeled, X[y < 0]).another_batch == 0
    assert Placement.of(*labeled, X[y < 0] + 2).another_batch == 1


def test_held_out_labels_overrule_clear_clusters_that_are_not_the_classes():
    """The rare class lies within the smaller of two clusters, and is an eighth of it."""
    for seed in range(3):
        X, _, cluster = blobs((1200, 300), p=6, distance=12, seed=seed)
        truth = cluster * (np.random.default_rng(seed).random(1500) < 1 / 8)
        assert accuracy(cksl.AutoClassifier(), X, at_random(truth, 200, seed), truth) > 0.95


@each([cksl.CenteredKernelClassifier, cksl.PoissonClassifier, cksl.LaplacianClassifier])
def test_no_worse_than_the_plain_argmax_on_a_graph_with_hubs(cls):
    rng, losses = np.random.default_rng(0), []
    for _ in range(3):
        truth, pull = rng.choice(4, 1200, p=[0.4, 0.3, 0.2, 0.1]), 1 + rng.pareto(2.5, 1200)
        odds = np.outer(pull, pull) * np.where(truth[:, None] == truth, 10, 1)
        A = np.triu(rng.random(odds.shape) < 5 * odds / odds.sum(axis=1).mean(), 1)
        model, y = cls("precomputed"), hide_labels(truth, 20)
        found = accuracy(model, sparse.csr_array(1.0 * (A + A.T)), y, truth)
        losses.append(np.mean((model.scores_.argmax(axis=1) == truth)[y < 0]) - found)
    assert np.mean(losses) < 0.01


@each(CALIBRATED)
def test_weak_evidence_falls_back_on_the_common_class(cls):
    X, _, truth = blobs((1880, 120), p=20, distance=0.5)
    y = at_random(truth, 400)
    rare = cls().fit(X, y).label_distributions_[y < 0, 1]
    assert np.mean((rare - truth[y < 0]) ** 2) < 1.03 * truth[y < 0].var()


@each(CALIBRATED)
def test_rows_given_ninety_percent_are_right_as_often(cls):
    right = []
    for seed, distance in enumerate((1.5, 2.5, 3.5)):
        X, _, truth = blobs((500, 200, 100), p=30, distance=distance, seed=seed)
        y = at_random(truth, 90, seed)
        model = cls().fit(X, y)
        sure = (y < 0) & (model.label_distributions_.max(axis=1) > 0.9)
        right.extend(model.transduction_[sure] == truth[sure])
    assert len(right) > 100
    assert np.mean(right) > 0.9


def test_a_row_midway_between_two_labels_is_in_doubt():
    model = cksl.AutoClassifier().fit([[0.0, 0], [2, 2], [2, 0]], [0, 1, -1])
    assert model.label_distributions_[2].max() < 0.6


@each(ESTIMATORS)
def test_class_weights_multiply_the_probabilities(cls):
    X, y, _ = blobs(distance=2)
    expected = cls().fit(X, y).predict_proba(X) * [1, 5, 1]
    found = cls(class_weight={1: 5}).fit(X, y).predict_proba(X)
    assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)
    with pytest.raises(ValueError, match=r"class_weight=.*\[0, 1, 2\]"):
        cls(class_weight={"1": 5}).fit(X, y)


@each(CALIBRATED)
def test_balanced_weights_find_a_rare_class(cls):
    X, _, truth = blobs((1425, 75), distance=1.8)
    y = at_random(truth, 300)
    plain, balanced = (cls(class_weight=w).fit_predict(X, y)[y < 0] for w in (None, "balanced"))
    assert np.mean(plain == truth[y < 0]) > 0.93
    peer = LogisticRegression(class_weight="balanced").fit(X[y >= 0], y[y >= 0]).predict(X[y < 0])
    ours, theirs = (balanced_accuracy_score(truth[y < 0], found) for found in (balanced, peer))
    assert ours > theirs - 0.05 > 0.7
    assert ours > balanced_accuracy_score(truth[y < 0], plain)
    assert balanced.sum() > 1.5 * plain.sum()


@settings(max_examples=20)
@given(seed=st.integers(0, 2**16), k=st.integers(2, 6))
def test_known_shares_are_met_exactly(seed, k):
    rng = np.random.default_rng(seed)
    logits, weights, shares = rng.normal(size=(60, k)), *(rng.dirichlet([2] * n) for n in (60, k))
    offsets = match_shares(logits.copy(), weights, shares, firmness=1)
    assert_allclose(weights @ softmax(logits + offsets, axis=1), shares, atol=1e-6)


def test_shares_on_a_given_graph_stay_near_those_of_the_labels_or_of_the_largest_scores():
    scores, codes = np.eye(3)[np.repeat([0, 1, 2], [100, 60, 40])] - 1 / 3, np.arange(6) % 3
    none = HeldOut(scores[:0], codes[:0], codes[:0])
    sample = ScoreSample(
        None, scores, scores[[0, 100, 160] * 2], codes, np.full(3, 2), none, 1, 0, None
    )
    wild = dict.fromkeys(defaults.TABLES["decision, views"], 0) | {"wins": -9, "trust": -30}

    def shares(given):
        own = replace(sample, given_graph=given, blended=True)
        own = replace(own, unlabeled=scores + np.random.default_rng(0).normal(0, 0.5, (200, 3)))
        decision = Calibration(own, None).decide(wild | {"sharpness": -2})
        return decision.probabilities(own.unlabeled).mean(axis=0)

    assert shares(given=False)[0] < 0.05
    assert 0.25 < shares(given=True)[0] < 0.6


def test_a_small_far_class_is_not_drawn_in_like_a_tail():
    truth = np.repeat([0, 1], [792, 8])
    for seed in range(20, 24):
        X = np.random.default_rng(seed).normal(size=(800, 60)) + truth[:, None] * 2.5
        assert accuracy(cksl.AutoClassifier(), X, hide_labels(truth, 1), truth) >= 0.99


@pytest.mark.parametrize("model", [cksl.QLDSClassifier(1, 0), cksl.LaplacianClassifier()], ids=repr)
def test_one_kernel_takes_equal_counts_at_their_word(model):
    for seed in range(6):
        X, y, _ = blobs((300, 300), labels=10, p=200, distance=2, seed=seed)
        assert abs(model.fit(X, y).label_distributions_[y < 0, 0].mean() - 0.5) < 0.04


def test_between_two_batches_the_shares_go_mostly_by_the_counts():
    X, y, _ = blobs((300, 300, 300), labels=5, p=12, distance=2)
    X[y < 0] += 3 * np.resize([1, -1], 12)
    misleading = np.r_[50.0, 0, -50]
    with mock.patch("cksl._inference.calibration.regression_shift", return_value=misleading):
        shares = cksl.AutoClassifier().fit(X, y).label_distributions_.mean(axis=0)
    assert shares.min() > 0.15


@pytest.mark.parametrize("cls", [cksl.CenteredKernelClassifier, cksl.QLDSClassifier])
def test_a_clear_class_with_two_labels_keeps_its_rows_beside_two_that_overlap(cls):
    recalls = []
    for rng in map(np.random.default_rng, range(8)):
        truth, centers = rng.integers(3, size=1200), 3 * rng.normal(size=(2, 10))
        X, y = centers[truth // 2] + rng.normal(size=(1200, 10)), np.full(1200, -1)
        for code, count in enumerate((50, 50, 2)):
            y[np.flatnonzero(truth == code)[:count]] = code
        recalls.append(np.mean(cls().fit_predict(X, y)[truth == 2] == 2))
    assert min(recalls) > 0.9, recalls
