"""Forecasts on data whose noise is not white, and QLDS's choice against the theory's."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_auc_score
from test_theory_simulation import draw, sample

import cksl
from cksl._inference.selection import qlds_grids
from cksl.theory import MixtureModel, estimate_mixture, qlds_scores

FALLING = np.arange(1, 301) ** -0.25  # standard deviations
SPREAD_OUT = np.append(np.zeros(10), np.full(290, 0.06))


def achieved(X, y, truth, **options):
    predicted = cksl.CenteredKernelClassifier("linear", **options).fit_predict(X, y)
    return (predicted == truth)[y == -1].mean()


def test_forecasts_follow_the_method_as_labels_are_added():
    found = []
    for seed in range(12):
        X, y, truth = draw(SPREAD_OUT, (50, 50), (450, 450), seed, FALLING)
        model = estimate_mixture(X, y)
        more = draw(SPREAD_OUT, (200, 200), (300, 300), seed, FALLING)
        found.append([
            [model.supervised_accuracy(), achieved(X, y, truth, alpha=1e6)],
            [model.optimal_accuracy(), achieved(X, y, truth)],
            [replace(model, n_labeled=400, n_unlabeled=600).optimal_accuracy(), achieved(*more)],
        ])  # fmt: skip
    forecast, got = np.mean(found, axis=0).T
    assert got[2] > got[1] + 0.06
    assert forecast == pytest.approx(got, abs=0.035)


@pytest.mark.parametrize(
    ("shift", "deviations", "gain"),
    [(np.full(300, 0.2), np.linspace(0.5, 1.3, 300), 0.1), (SPREAD_OUT, FALLING, 0.0)],
)
def test_unlabeled_rows_count_only_where_they_help(shift, deviations, gain):
    found = []
    for seed in range(8):
        X, y, truth = draw(shift, (20, 20), (400, 400), seed, deviations)
        model = estimate_mixture(X, y)
        forecast = model.optimal_accuracy() - model.supervised_accuracy()
        found.append([forecast, achieved(X, y, truth) - achieved(X, y, truth, alpha=1e6)])
    assert np.mean(found, axis=0) == pytest.approx(gain, abs=0.03)


@pytest.mark.filterwarnings("ignore:Nearly all the variance")
def test_a_large_column_that_hides_the_classes_promises_nothing():
    X, y, truth = draw(np.array([0, 3, 3]), (50, 50), (400, 400), 0, np.array([100, 1, 1]))
    assert achieved(X, y, truth) < 0.6
    assert estimate_mixture(X, y).optimal_accuracy() < 0.62


def test_ties_in_a_column_that_is_mostly_zero_do_not_count_as_mistakes():
    found = []
    for seed in range(10):
        X, y, truth = draw(np.zeros(3), (50, 50), (400, 400), seed, np.array([0, 1e-4, 1e-5]))
        rng = np.random.default_rng(seed)
        X[:, 0] = (rng.random(900) < 0.05 + 0.4 * truth) * rng.uniform(1, 3, 900)
        binormal = ndtr(ndtri(roc_auc_score(truth, X[:, 0])) / 2**0.5)
        found.append([estimate_mixture(X, y, prior=0.5), binormal])
    assert all(model.effective_features for model, _ in found)
    errors = [model.optimal_accuracy() - binormal for model, binormal in found]
    assert abs(np.mean(errors)) < 0.025


@pytest.mark.parametrize("deviations", [1.0, np.linspace(0.5, 1.5, 20)])
def test_equal_counts_do_not_pass_for_equal_shares(deviations):
    X, y, truth = draw(np.full(20, 1.2), (50, 50), (900, 100), 0, deviations)
    model = estimate_mixture(X, y)
    assert 0.7 < model.prior < 0.92
    assert model.optimal_accuracy() == pytest.approx(achieved(X, y, truth), abs=0.02)


@pytest.mark.filterwarnings("ignore:No row of y is unlabeled")
@pytest.mark.parametrize("seed", range(12))
def test_any_table_gives_ordered_forecasts(seed):
    rng = np.random.default_rng(seed)
    p, labeled = rng.choice([1, 2, 30, 400]), rng.choice([2, 7, 400], 2)
    unlabeled = rng.choice([0, 3, 300]) * np.ones(2, int)
    X, y, _ = draw(rng.normal(size=p), labeled, unlabeled, seed, rng.lognormal(size=p))
    model = estimate_mixture(X.round(), y, unlabeled=-1)
    assert (model.n_features, model.n_labeled, model.n_unlabeled) == (
        p,
        *np.bincount(y < 0, None, 2),
    )
    accuracies = [
        max(model.prior, 1 - model.prior),
        model.supervised_accuracy(),
        model.optimal_accuracy(),
        replace(model, n_labeled=4 * model.n_labeled).optimal_accuracy(),
        model.neyman_pearson_accuracy(),
    ]
    assert np.diff(accuracies).min() > -1e-9


def test_forecasts_ignore_the_units_and_the_format():
    X, y, _ = draw(SPREAD_OUT, (30, 50), (100, 100), 0, FALLING)
    expected = estimate_mixture(X, y).optimal_accuracy()
    for same in (sparse.csr_array(X), np.float32(1e4 * X)):
        assert estimate_mixture(same, y).optimal_accuracy() == pytest.approx(expected, abs=1e-3)


def test_one_label_cannot_vouch_for_noise_that_is_not_white():
    X, y, _ = draw(SPREAD_OUT, (1, 1), (200, 200), 0, FALLING)
    with pytest.warns(UserWarning, match="not white"):
        estimate_mixture(X, y)


def test_worthless_rows_cannot_reach_a_target():
    model = MixtureModel(5, 20, 500, 3.0, effective_features=80, unlabeled_worth=0)
    assert model.optimal_accuracy() == pytest.approx(
        MixtureModel(80, 20, 0, 3.0).optimal_accuracy()
    )
    with pytest.raises(ValueError, match=f"{model.optimal_accuracy():.4f}"):
        model.extra_unlabeled_for(0.9)


@pytest.mark.parametrize("prior", [0.8, 0.9])
def test_unequal_classes_need_the_optimal_threshold(prior):
    model = MixtureModel(200, 200, 600, 3.0, prior)
    alpha = 1.05 * model.top_eigenvalue()
    thresholds, accuracy = np.array([0, model.scores(alpha).optimal_threshold()]), []
    for seed in range(20):
        X, y, truth = sample(model, seed)
        scores = cksl.solve(cksl.centered_kernel(X, kernel="linear"), y, alpha)
        accuracy.append(((scores >= thresholds[:, None]) == truth)[:, y == -1].mean(axis=1))
    assert np.mean(accuracy, axis=0) == pytest.approx(model.accuracy(alpha, thresholds), abs=0.012)


EVEN = np.full(100, 0.1)
THREE_LARGE = np.append([20] * 3, np.ones(97)), np.append([0] * 3, np.full(97, 3 / 97**0.5))
HARMONIC = 1 / np.arange(1, 101)


def regret(variances, shift, n_labeled, selection="theory"):
    """The least predicted error on QLDS's grid, and the mean excess of the pair it picks."""
    counts = (n_labeled // 2, n_labeled // 2), (200, 200)

    def error(reg, alpha_l, alpha_u):
        weights = {"reg": reg, "alpha_l": alpha_l, "alpha_u": alpha_u}
        return 1 - qlds_scores(shift, *counts, **weights, covariance=variances).optimal_accuracy()

    def convex(reg):  # with a weight of −1 on every row, that is so above the limit of top(K)
        try:
            return error(reg, -1, 1) + 1
        except ValueError:
            return -1

    top = optimize.bisect(convex, 0.1, 100) + 1e-6
    alphas_l, alphas_u = qlds_grids("auto", "auto", 1, n_labeled + 400)
    least, chosen = error(top, alphas_l[:, None], alphas_u).min(), []
    for seed in range(30):
        X, y, _ = draw(shift, *counts, seed, np.sqrt(variances))
        fitted = cksl.QLDSClassifier(selection=selection).fit(X, y)
        chosen.append(error(top, fitted.alpha_l_, fitted.alpha_u_))
    return least, np.mean(chosen) - least


@pytest.mark.parametrize(
    ("variances", "shift", "n_labeled", "allowed"),
    [
        (1.0, 7**0.5 * EVEN, 10, 0.01),
        (1.0, 7**0.5 * EVEN, 100, 0.005),
        (1.0, 2.5**0.5 * EVEN, 40, 0.015),
        (np.linspace(0.1, 3, 100), 3 * EVEN, 120, 0.02),
        (HARMONIC / HARMONIC.mean(), 5**0.5 * EVEN, 120, 0.015),
        (*THREE_LARGE, 120, 0.01),
        (*THREE_LARGE, 40, 0.015),
    ],
)
def test_qlds_picks_what_the_theory_predicts_to_be_best(variances, shift, n_labeled, allowed):
    assert regret(variances, shift, n_labeled)[1] < allowed


def test_the_widest_direction_is_not_taken_for_the_classes():
    X = np.random.default_rng(1).normal(size=(1000, 2)) * [2, 1]
    y = np.where(np.arange(1000) < 10, np.arange(1000) % 2, -1)
    orders = [np.random.default_rng(seed).permutation(1000) for seed in range(8)]
    assert np.median([estimate_mixture(X[own], y).optimal_accuracy() for own in orders]) < 0.75


def test_without_a_spike_few_labels_promise_neither_much_nor_nothing():
    model = MixtureModel(200, 20, 600, 1.5)
    assert model.spike() is None
    distances = [estimate_mixture(*sample(model, seed)[:2]).distance for seed in range(12)]
    assert min(distances) > 0.7
    assert max(distances) < 2.2


def test_the_optimal_alpha_suits_data_whose_noise_is_not_white():
    X, y, truth = draw(2 * SPREAD_OUT, (50, 50), (200, 200), 0, np.arange(1, 301) ** -0.5)
    model, K = estimate_mixture(X, y), cksl.centered_kernel(X, "linear")
    assert model.top_eigenvalue() == pytest.approx(np.linalg.eigvalsh(K)[-1], rel=1e-3)
    alpha = model.optimal_alpha()
    hits = (cksl.solve(K, y, alpha) > 0) == truth
    assert hits[y < 0].mean() == pytest.approx(model.accuracy(alpha), abs=0.1)


def test_narrow_integers_do_not_overflow():
    narrow = MixtureModel(200, np.uint8(100), np.uint8(200), 3.0)
    assert narrow.extra_labels_for(0.92) == MixtureModel(200, 100, 200, 3.0).extra_labels_for(0.92)


def test_two_labels_a_class_do_not_belie_a_true_spike():
    model = MixtureModel(20, 4, 2000, 2.0)
    found = [estimate_mixture(*sample(model, seed)[:2]).optimal_accuracy() for seed in range(12)]
    assert np.mean(abs(np.array(found) - model.optimal_accuracy()) < 0.05) > 0.9
