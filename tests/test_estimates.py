"""``estimate_accuracy`` against the true accuracy, however the labels came about."""

from dataclasses import replace

import numpy as np
import pytest
from samples import SPECTRAL_ESTIMATORS, blobs, each
from sklearn.datasets import load_digits

import cksl
from asv_benchmarks.fitting.records import spied
from cksl._inference.accuracy import accuracy_traits

DIGITS, DIGIT = load_digits(return_X_y=True)


def keep(truth, rows):
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def outcome(model, X, y, truth):
    """The true accuracy, the estimate, and the ends of its interval."""
    return np.mean((model.fit_predict(X, y) == truth)[y < 0]), *model.estimate_accuracy()


def assert_covered(outcomes, share=0.75):
    true, estimate, low, high = np.transpose(outcomes)
    assert np.all((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1))
    assert np.mean((low <= true) & (true <= high)) >= share


@each([cksl.AutoClassifier, *SPECTRAL_ESTIMATORS])
@pytest.mark.parametrize(("count", "width", "error"), [(30, 0.4, 0.09), (200, 0.16, 0.04)])
def test_random_labels(cls, count, width, error):
    outcomes = []
    for seed, distance in enumerate(np.linspace(0.5, 5, 12)):
        X, _, truth = blobs((400, 300), p=10, distance=distance, seed=seed)
        outcomes.append(outcome(cls(), X, keep(truth, np.arange(count)), truth))
    assert_covered(outcomes, 0.8)
    true, estimate, low, high = np.transpose(outcomes)
    assert np.mean(high - low) < width
    assert np.mean(abs(estimate - true)) < error


def test_with_one_label_a_class_the_estimate_follows_the_clusters():
    faint, clear = (blobs((200, 200), labels=1, distance=distance)[:2] for distance in (0, 12))
    estimates = [cksl.AutoClassifier().fit(*data).estimate_accuracy()[0] for data in (faint, clear)]
    assert estimates[0] < 0.7 < 0.8 < estimates[1]


def test_equal_counts_from_unequal_classes():
    problems = (blobs((900, 100), labels=30, distance=2.5, seed=seed) for seed in range(6))
    assert_covered([outcome(cksl.AutoClassifier(), *problem) for problem in problems])


def test_copies_of_a_label_do_not_vouch_for_it():
    rng, outcomes, rows = np.random.default_rng(1), [], np.r_[:500, :60, :60]
    for _ in range(4):
        X, truth = rng.normal(size=(500, 8))[rows], rng.integers(2, size=500)[rows]
        outcomes.append(outcome(cksl.AutoClassifier(), X, np.where(rows < 60, truth, -1), truth))
    assert_covered(outcomes)


def test_classes_that_have_no_label_yet_count_as_mistakes():
    problems = (blobs((12,) * 80, p=80, distance=8, seed=seed) for seed in range(4))
    model = cksl.AutoClassifier()
    outcomes = [outcome(model, X, keep(truth, np.arange(60)), truth) for X, _, truth in problems]
    assert_covered(outcomes)
    assert np.max(outcomes, axis=0)[1] < 0.7


def test_labels_that_suggest_chose():
    model, rows, outcomes = cksl.AutoClassifier(warm_start=True), np.arange(20), []
    for _ in range(5):
        outcomes.append(outcome(model, DIGITS, keep(DIGIT, rows), DIGIT))
        rows = np.r_[rows, model.suggest(25)]
    # These are the hardest rows, so the estimate is low. At 99.5% the interval ends just short.
    true, estimate, low, high = np.transpose(outcomes[1:])
    assert np.all((low < true) & (true < high + 0.01) & (abs(estimate - true) < 0.1))


def test_wrong_labels_among_classes_that_lie_apart():
    outcomes = []
    for seed in range(4):
        X, y, truth = blobs((300,) * 4, labels=40, p=20, distance=7, seed=seed)
        wrong = np.flatnonzero(y >= 0)[::5]
        y[wrong] = (y[wrong] + np.arange(len(wrong)) % 3 + 1) % 4
        outcomes.append(outcome(cksl.AutoClassifier(), X, y, truth))
    assert_covered(outcomes)


def test_a_fit_that_chooses_nothing_says_why_it_has_no_estimate():
    with pytest.raises(ValueError, match="'auto'"):
        cksl.CenteredKernelClassifier(alpha=2).fit(*blobs()[:2]).estimate_accuracy()


def test_misses_among_hard_labels_are_not_taken_for_wrong_labels():
    X, _, truth = blobs((400, 400), distance=9)
    y = keep(truth, np.arange(0, 800, 4))
    y[::20] = 1 - y[::20]
    model = cksl.AutoClassifier()
    calibration = spied(lambda: model.fit(X, y))["Calibration"][1]
    wrong = accuracy_traits(calibration, model._decision)[1]["mislabeled"]

    sample = calibration.sample  # the same hits and misses, from near the boundary
    middle = np.linalg.lstsq(model._decision.weights.T, -model._decision.offset, None)[0]
    near = middle + 0.05 * (sample.held_out.scores - middle)
    calibration.sample = replace(sample, held_out=sample.held_out._replace(scores=near))
    assert accuracy_traits(calibration, model._decision)[1]["mislabeled"] < wrong / 3


@pytest.mark.parametrize("picked", [False, True])
def test_random_labels_leave_classes_unseen_and_picked_ones_do_not(picked):
    """In one draw, Good and Turing's estimate can be off by 0.2, so the mean error counts."""
    truth, errors = np.arange(3000) % 100, []
    for rng in map(np.random.default_rng, range(6)):
        X = 0.8 * rng.normal(size=(100, 60))[truth] + rng.normal(size=(3000, 60))
        rows = np.arange(120) if picked else rng.choice(3000, 100, replace=False)
        true, estimate, *_ = outcome(cksl.AutoClassifier(), X, keep(truth, rows), truth)
        errors.append(abs(estimate - true))
    assert np.mean(errors) < (0.05 if picked else 0.12)


@pytest.mark.parametrize(("pure", "most"), [(0.6, 0.8), (0.8, 1)])
def test_the_interval_holds_the_accuracy_in_clear_but_impure_clusters(pure, most):
    X, _, segment = blobs((500,) * 4, distance=12)
    rng = np.random.default_rng(0)
    truth = (segment + (rng.random(2000) > pure) * rng.integers(1, 4, 2000)) % 4
    y = keep(truth, np.arange(0, 2000, 5))
    model = cksl.AutoClassifier().fit(X, y)
    estimate, low, _ = model.estimate_accuracy()
    assert low <= np.mean((model.transduction_ == truth)[y < 0]) <= estimate <= most


@pytest.mark.parametrize("seed", range(3))
def test_a_long_tail_of_classes_leaves_some_without_a_label(seed):
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, 51)
    truth = rng.choice(50, 1200, p=shares / shares.sum())
    X = 1.5 * rng.normal(size=(50, 20))[truth] + rng.normal(size=(1200, 20))
    model = cksl.AutoClassifier().fit(X, keep(truth, np.arange(100)))
    hits, accepted = model.transduction_ == truth, model.confident(0.95)
    assert model.estimate_accuracy()[0] == pytest.approx(hits[100:].mean(), abs=0.08)
    assert accepted.any()
    assert hits[accepted].mean() > 0.93


@pytest.mark.parametrize("labels", [(20, 6, 1, 1, 1), (30, 10, *[1] * 8)])
def test_classes_that_are_all_known_leave_none_unseen(labels):
    X, y, _ = blobs((100,) * len(labels), labels, p=12, distance=12)
    prior = np.ones(len(labels)) if len(labels) > 5 else None
    assert cksl.AutoClassifier(class_prior=prior).fit(X, y).estimate_accuracy()[2] > 0.99
