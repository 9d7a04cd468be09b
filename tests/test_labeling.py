"""The labeling loop: first rows, suspects, novelty, accepted rows and shares, against the truth."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import SPECTRAL_ESTIMATORS, blobs, each
from saved_models import FOLDER
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import cksl
from cksl import AutoClassifier
from cksl._inference import acceptance, defaults, first_rows
from cksl._inference.shares import estimate_shares, unlabeled_shares
from cksl.model_selection import hide_labels

pytestmark = pytest.mark.filterwarnings("error")

DIGITS, TRUTH = load_digits(return_X_y=True)
CALLS = ["suspects", "novelty", "confident", "estimate_shares"]
each_reviewer = each([AutoClassifier, *SPECTRAL_ESTIMATORS])
quick = settings(max_examples=30, deadline=None, derandomize=True, database=None)


def spoiled(y, count, among=None):
    """y with some labels moved to the next class, and their rows."""
    among = np.flatnonzero(y >= 0) if among is None else among
    y, rows = y.copy(), np.random.default_rng(0).choice(among, count, replace=False)
    y[rows] = (y[rows] + 1) % (y.max() + 1)
    return y, set(rows)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array, pd.DataFrame])
def test_first_rows_visit_every_cluster_and_no_outlier(form):
    X, _, cluster = blobs((200, 100, 30, 30, 20), distance=10)
    X[0] = 1e6
    rows = cksl.suggest(form(X), 8)
    assert set(cluster[rows]) == set(range(5))
    assert 0 not in rows


def test_first_rows_of_a_mixed_table():
    kind = np.repeat(["a", "b", "c"], (80, 15, 15))
    size = np.random.default_rng(0).normal(10 * np.unique(kind, return_inverse=True)[1])
    size[::9] = np.nan
    assert set(kind[cksl.suggest(pd.DataFrame({"kind": kind, "size": size}), 3)]) == set("abc")


def test_first_rows_beat_random_ones():
    def accuracy(rows):
        y = np.where(np.isin(np.arange(len(TRUTH)), rows), TRUTH, -1)
        return np.mean(AutoClassifier().fit_predict(DIGITS, y) == TRUTH)

    drawn = [np.random.default_rng(seed).choice(len(TRUTH), 20, replace=False) for seed in range(3)]
    assert accuracy(cksl.suggest(DIGITS, 20)) > np.mean([accuracy(rows) for rows in drawn]) + 0.07


def test_first_rows_are_distinct_and_copies_come_last(monkeypatch):
    X = np.tile(blobs((10, 10))[0], (3, 1))
    everything = cksl.suggest(X, 60)
    assert_array_equal(np.sort(everything), np.arange(60))
    assert len(set(everything[:20] % 20)) == 20
    assert_array_equal(cksl.suggest(X, 4), everything[:4])
    monkeypatch.setattr(first_rows, "_POOL", 10)
    assert len(set(cksl.suggest(X, 30))) == 30
    assert {1000, 1001} < set(cksl.suggest(np.r_[np.zeros((1000, 2)), np.eye(2)], 3))
    for bad in (0, 2.5, 61):
        with pytest.raises(ValueError, match=f"n={bad}"):
            cksl.suggest(X, bad)


@each_reviewer
def test_suspects_are_the_wrong_labels(cls):
    X, y, _ = blobs((100,) * 3, labels=15, distance=7)
    y, wrong = spoiled(y, 4)
    model = cls().fit(X, y)
    assert set(model.suspects(4)) == wrong
    assert_array_equal(np.sort(model.suspects(45)), np.flatnonzero(y >= 0))
    for bad in (0, 2.5, 46):
        with pytest.raises(ValueError, match=f"n={bad}"):
            model.suspects(bad)


@each_reviewer
def test_suspects_among_more_labels_than_are_held_out(cls):
    y, wrong = spoiled(np.r_[TRUTH[:1700], [-1] * 97], 100)
    model = cls().fit(DIGITS, y)
    unjudged = wrong - set(model._review.held_out_rows)
    assert len(unjudged) > 25
    assert len(unjudged & set(model.suspects(100))) > 0.75 * len(unjudged)


def test_copies_of_a_wrong_label_are_all_suspects_and_an_only_label_is_last():
    X, y, _ = blobs((60,) * 3, labels=(10, 10, 1), distance=7)
    row = np.flatnonzero(y == 0)[0]
    y[row] = 1
    model = AutoClassifier().fit(np.r_[X, X[[row, row]]], np.r_[y, 1, 1])
    assert set(model.suspects(3)) == {row, 180, 181}
    assert y[model.suspects(23)[-1]] == 2


def test_novelty_finds_a_class_without_labels():
    y = hide_labels(TRUTH, 10, random_state=0)
    y[y == 4] = -1
    model = AutoClassifier().fit(DIGITS[:1400], y[:1400])
    assert roc_auc_score(TRUTH[:1400] == 4, model.novelty()) > 0.95
    assert roc_auc_score(TRUTH[1400:] == 4, model.novelty(DIGITS[1400:])) > 0.95
    assert_allclose(model.novelty(DIGITS[:50]), model.novelty()[:50], atol=0.02)


def test_novelty_finds_a_tight_class_among_loose_ones_that_lie_farther_from_their_labels():
    X, y, truth = blobs((300,) * 4, labels=(15, 15, 15, 0), p=20, distance=3)
    center = X[truth == 3].mean(axis=0)
    X[truth == 3] = center + 0.4 * (X[truth == 3] - center)
    assert roc_auc_score(truth == 3, AutoClassifier().fit(X, y).novelty()) > 0.98


def test_novelty_looks_past_the_noise_of_single_rows():
    X, y, truth = blobs((150,) * 5, labels=(8, 8, 8, 8, 0), p=40, distance=5)
    assert roc_auc_score(truth == 4, AutoClassifier().fit(X, y).novelty()) > 0.95


@pytest.mark.parametrize("labels", [10, 100], ids=["few labels", "all labeled"])
def test_novelty_finds_new_rows_that_are_like_no_training_row(labels):
    X, y, _ = blobs((100,) * 3, labels=labels, p=20, distance=8)
    usual = blobs((30,) * 3, p=20, distance=8, seed=1)[0]
    strays = usual + 4 * np.random.default_rng(2).standard_normal(usual.shape)
    novelty = AutoClassifier().fit(X, y).novelty(np.r_[usual, strays])
    assert roc_auc_score(np.arange(180) >= 90, novelty) > 0.9


@each_reviewer
@pytest.mark.parametrize("class_weight", [None, {0: 30}])
def test_accepted_rows_are_right_at_the_level(cls, class_weight):
    X, y, truth = blobs((1000,) * 3, labels=150, distance=3)
    new, _, new_truth = blobs((1000,) * 3, distance=3, seed=1)
    model = cls(class_weight=class_weight).fit(X, y)
    mask, new_mask = model.confident(0.95), model.confident(0.95, new)
    assert not mask[y >= 0].any()
    for hits, taken in (
        (model.transduction_ == truth, mask),
        (model.predict(new) == new_truth, new_mask),
    ):
        assert hits.mean() < 0.9
        assert hits[taken].mean() > 0.93
        assert taken.mean() > 0.1


def test_too_few_labels_accept_nothing():
    X, y, _ = blobs(labels=4, distance=9)
    model = AutoClassifier().fit(X, y)
    assert not model.confident(0.92).any()
    assert_array_equal(model.confident(0.91), y < 0)
    for bad in (0, 1, 95, "high", np.nan):
        with pytest.raises(ValueError, match="level="):
            model.confident(bad)


def test_rows_whose_probabilities_all_round_to_one_are_still_told_apart():
    rng = np.random.default_rng(0)
    logits = np.c_[rng.uniform(40, 400, 4000), np.zeros(4000)]
    hits = rng.random(4000) < np.where(logits[:, 0] > 100, 0.99, 0.5)
    confidence = acceptance.log_odds(logits, np.zeros(4000, int))
    mask = acceptance.accept(confidence[1000:], confidence[:1000], hits[:1000], 0.95, True)
    assert mask.mean() > 0.5
    assert hits[1000:][mask].mean() > 0.95


def test_held_out_misses_correct_an_overconfident_model():
    rng = np.random.default_rng(0)
    logits = rng.uniform(0, 8, 6000)
    hits = rng.random(6000) < expit(logits / 2)
    mask = acceptance.accept(logits[1000:], logits[:1000], hits[:1000], 0.95, True)
    assert 0.94 < hits[1000:][mask].mean() < 0.975


@quick
@given(st.integers(0, 2**32 - 1), st.integers(1, 1000), st.floats(0, 1))
def test_platt_scaling_finds_the_posterior_mode(seed, n, rate):
    rng = np.random.default_rng(seed)
    features, hits = np.c_[np.ones(n), rng.uniform(-3, 9, n)], rng.random(n) < rate

    def loss(curve):
        prior = np.square((curve - [0, 1]) / [0.5, 0.15]).sum() / 2
        return prior - log_expit((2 * hits - 1) * (features @ curve)).sum()

    assert_allclose(acceptance._platt(features, hits)[0], minimize(loss, [0, 0]).x, atol=1e-3)


@quick
@given(st.integers(0, 2**32 - 1), st.integers(0, 300))
def test_a_higher_level_accepts_a_subset_whatever_the_order(seed, n):
    rng = np.random.default_rng(seed)
    confidence, held_out = rng.normal(3, 2, n).round(1), rng.normal(3, 2, 100)
    hits = rng.random(100) < expit(held_out)
    loose, strict = (
        acceptance.accept(confidence, held_out, hits, level, True) for level in (0.85, 0.93)
    )
    assert not (strict & ~loose).any()
    assert confidence[loose].min(initial=np.inf) > confidence[~loose].max(initial=-np.inf)
    assert_array_equal(acceptance.accept(confidence[::-1], held_out, hits, 0.85, True), loose[::-1])


@each_reviewer
def test_shares_follow_the_rows_and_neither_the_labels_nor_the_weights(cls):
    X, y, truth = blobs((600, 300, 100), labels=15, distance=6)
    estimate, low, high = found = cls().fit(X, y).estimate_shares()
    shares = np.bincount(truth) / len(truth)
    assert_allclose(estimate, shares, atol=0.05)
    assert np.all((low <= shares) & (shares <= high) & (high - low < 0.15))
    assert_array_equal(cls(class_weight={2: 50}).fit(X, y).estimate_shares(), found)


def test_the_shares_interval_allows_for_a_rare_class_behind_equal_counts():
    covered = []
    for seed in range(10):
        X, y, _ = blobs((760, 40), labels=5, distance=3, seed=seed)
        _, low, high = AutoClassifier().fit(X, y).estimate_shares()
        covered.append(low[1] <= 0.05 <= high[1])
    assert sum(covered) >= 8


def test_many_labels_on_a_graph_vouch_for_a_high_level():
    X, y, _ = blobs((600, 600), labels=300, distance=10)
    assert cksl.CenteredKernelClassifier("knn").fit(X, y).confident(0.99).sum() > 500


def test_labels_that_disagree_with_the_shares_widen_their_interval():
    rows, factors = np.tile([0.8, 0.2], (1000, 1)), defaults.settings("shares", {"guessed": 1})
    like, unlike = (
        estimate_shares(rows, np.array(own), 0.8, factors) for own in ([80, 20], [20, 80])
    )
    assert (unlike[2] - unlike[1])[0] > 1.5 * (like[2] - like[1])[0]


def test_known_shares_have_a_narrower_interval():
    X, y, _ = blobs((400, 400), labels=5, distance=2)
    guessed, known = (AutoClassifier(class_prior=own).fit(X, y) for own in (None, [1, 1]))
    assert np.ptp(known.estimate_shares()) < 0.6 * np.ptp(guessed.estimate_shares())


@pytest.mark.parametrize("cls", [cksl.CenteredKernelClassifier, cksl.QLDSClassifier])
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_suspects_among_labels_that_have_unlabeled_copies(cls, noise):
    X, y, _ = blobs((100, 100), labels=15, distance=7)
    y, wrong = spoiled(y, 2)
    copies = X + noise * np.random.default_rng(0).normal(size=X.shape)
    for rows in (np.arange(400), np.roll(np.arange(400), 200)):
        hidden = np.r_[y, np.full(200, -1)][rows]
        model = cls(kernel="knn").fit(np.r_[X, copies][rows], hidden)
        assert set(rows[model.suspects(2)]) == wrong
        assert np.all(hidden[model._review.held_out_rows] >= 0)


def test_shares_of_a_model_that_is_more_accurate_than_confident():
    unsure = np.tile([0.6, 0.4], (98, 1))
    for accuracy, share in [(0.5, 0.6), (0.8, 0.8), (1, 1)]:
        assert unlabeled_shares(unsure, np.ones(2), accuracy)[0][0] == pytest.approx(share)


@quick
@given(st.integers(0, 2**32 - 1), st.integers(0, 50), st.integers(2, 6))
def test_shares_sum_to_one_and_stay_within_what_the_labels_allow(seed, n, k):
    rng = np.random.default_rng(seed)
    rows, counts = rng.dirichlet(np.full(k, 0.3), n), rng.integers(1, 9, k)
    factors = defaults.settings("shares", {"guessed": 1})
    estimate, low, high = estimate_shares(rows, counts, rng.random(), factors)
    total = n + counts.sum()
    assert estimate.sum() == pytest.approx(1)
    assert np.all(np.diff([counts / total, low, estimate, high, (counts + n) / total], axis=0) >= 0)


@each_reviewer
@pytest.mark.parametrize("labels", [1, 3], ids=["one label a class", "all labeled"])
def test_the_smallest_tables(cls, labels):
    X, y, _ = blobs((3, 3), labels=labels)
    model = cls().fit(X, y)
    assert_array_equal(np.sort(model.suspects(2 * labels)), np.flatnonzero(y >= 0))
    assert np.isfinite(np.r_[model.novelty(), model.novelty(X + 1)]).all()
    assert not model.confident().any()
    assert model.estimate_shares()[0].sum() == pytest.approx(1)


@pytest.mark.parametrize("call", CALLS)
def test_a_model_that_cannot_answer_says_why(call):
    with pytest.raises(NotFittedError):
        getattr(AutoClassifier(), call)()
    earlier = pickle.loads((FOLDER / "format_1/auto.pickle").read_bytes())["model"]
    with pytest.raises(ValueError, match=r"earlier release.*Fit it again"):
        getattr(earlier, call)()
    with pytest.raises(ValueError, match="left at 'auto'"):
        getattr(cksl.CenteredKernelClassifier(alpha=1e3).fit(*blobs()[:2]), call)()


def test_a_model_fitted_on_dask_answers_until_it_is_saved():
    X, y, truth = blobs((200,) * 3, labels=15, distance=7)
    y, wrong = spoiled(y, 2)
    lazy = pytest.importorskip("dask.array").from_array(X, (200, -1))
    model = cksl.QLDSClassifier().fit(lazy, y)
    assert set(model.suspects(2)) == wrong
    assert_allclose(model.estimate_shares()[0], np.bincount(truth) / 600, atol=0.05)
    assert_allclose(model.novelty(lazy), model.novelty(), atol=1e-3)
    saved = pickle.loads(pickle.dumps(model))
    assert_array_equal(saved.confident(0.9, lazy), model.confident(0.9, X))
    with pytest.raises(ValueError, match="without its rows"):
        saved.suspects()
    with pytest.raises(ValueError, match="Dask array"):
        cksl.suggest(lazy, 3)


def test_the_accuracy_estimate_is_plain_floats():
    X = np.random.default_rng(0).standard_normal((40, 3))
    model = cksl.AutoClassifier().fit(X, np.r_[[0, 1] * 4, [-1] * 32])
    assert [type(value) for value in model.estimate_accuracy()] == [float] * 3


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cls", [cksl.AutoClassifier, cksl.CenteredKernelClassifier])
def test_rows_far_outside_are_the_most_novel_and_never_accepted(cls, form):
    X, truth = load_breast_cancer(return_X_y=True)
    y = np.where(np.arange(len(X)) % 6, -1, truth)
    model = cls().fit(form(np.r_[X, X.sum(axis=0)[None]]), np.r_[y, -1])  # with a row of totals
    novelty, accepted = model.novelty(), model.confident(0.9)
    assert novelty.argmax() == len(X)
    assert not accepted[-1]
    assert accepted.mean() > 0.5
    assert model.novelty(form(100 * X)).min() > novelty[:-1].max()
    accepted = model.confident(0.9, form(np.r_[X, 100 * X]))
    assert accepted[: len(X)].mean() > 0.5
    assert not accepted[len(X) :].any()


def test_sure_rows_are_accepted_one_at_a_time():
    X, y, truth = blobs((700, 700), labels=100, distance=3.5)
    model = cksl.AutoClassifier().fit(X[::2], y[::2])
    rows = np.arange(1, 1400, 14)
    accepted = np.array([model.confident(0.95, X[[i]])[0] for i in rows])
    assert 0.5 < accepted.mean() < 1
    assert np.mean((model.predict(X[rows]) == truth[rows])[accepted]) > 0.95
