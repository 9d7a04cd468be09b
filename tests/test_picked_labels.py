"""Labels that ``suggest`` has picked, round after round, where the classes overlap."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from cksl import AutoClassifier, CenteredKernelClassifier
from cksl._inference.accuracy import accuracy_traits
from cksl._inference.decision import Decision
from cksl._inference.picked_labels import hardness, offsets_by_labels
from cksl._inference.result import HeldOut
from cksl._inference.score_sample import ScoreSample


def loop(model, seed):
    """The model after six rounds, the rows' classes, and which have no label."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, 6))
    truth = (rng.random(1200) < expit(X[:, :3].sum(axis=1) * 1.3 - 1.5)).astype(int)
    y = np.where(np.arange(1200) < 30, truth, -1)
    for _ in range(6):
        rows = model.fit(X, y).suggest(20)
        y[rows] = truth[rows]
    return model.fit(X, y), truth, y < 0


@pytest.mark.parametrize("cls", [AutoClassifier, CenteredKernelClassifier])
def test_the_smaller_class_does_not_waste_away(cls):
    errors = []
    for seed in range(4):
        model, truth, rest = loop(cls(warm_start=True), seed)
        accuracy = np.mean((model.transduction_ == truth)[rest])
        share = model.estimate_shares()[0][1]
        errors.append([share - truth.mean(), model.estimate_accuracy()[0] - accuracy])
    assert (np.abs(errors).mean(axis=0) < [0.05, 0.06]).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_offsets_recover_the_odds_of_labels_that_were_picked_by_their_scores(seed):
    rng = np.random.default_rng(seed)
    logits, offsets = 2 * rng.normal(size=(20_000, 3)), rng.normal(size=3)
    codes = (logits + offsets + rng.gumbel(size=logits.shape)).argmax(axis=1)
    picked = softmax(logits, axis=1).max(axis=1) < 0.7
    found = offsets_by_labels(logits[picked], codes[picked])
    assert_allclose(found - found.mean(), offsets - offsets.mean(), atol=0.08)


def test_hardness_is_in_standard_errors():
    found = []
    for rng in map(np.random.default_rng, range(200)):
        rows = rng.normal(size=(1000, 3))
        codes = (2 * rows + rng.gumbel(size=rows.shape)).argmax(axis=1)
        hard = np.argsort(np.ptp(np.sort(rows)[:, 1:], axis=1))[:300:5]
        found.append([hardness(rows, rows[own], codes[own]) for own in (np.arange(60), hard)])
    at_random, picked = np.transpose(found)
    assert abs(at_random.mean()) < 0.3
    assert 0.8 < at_random.std() < 1.2
    assert picked.mean() > 6


def test_class_weights_do_not_change_what_is_suggested():
    X = np.random.default_rng(0).normal(size=(600, 4))
    y = np.where(np.arange(600) < 80, X[:, 0] > 1.3, -1)
    plain, weighted = (AutoClassifier(class_weight=own).fit(X, y) for own in (None, "balanced"))
    assert list(plain.suggest(10)) == list(weighted.suggest(10))


def test_labels_of_another_batch_do_not_set_the_offsets(monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 12))
    y = np.where(np.arange(600) < 80, X[:, 0] > 0.5, -1)
    X[80:, 1:] += 3
    expected = AutoClassifier().fit(X, y).label_distributions_
    monkeypatch.setattr("cksl._inference.calibration.offsets_by_labels", lambda *_: np.r_[9, 0])
    assert_allclose(AutoClassifier().fit(X, y).label_distributions_, expected)


def test_predictions_that_are_fed_back_do_not_make_the_rest_look_easy():
    errors, taken = [], []
    for rng in map(np.random.default_rng, range(4)):
        X = rng.normal(size=(1500, 6))
        truth = (rng.random(1500) < expit(1.5 * X[:, :3].sum(axis=1))).astype(int)
        y = np.where(np.arange(1500) < 150, truth, -1)
        model = AutoClassifier().fit(X, y)
        y = np.where(model.label_distributions_.max(axis=1) > 0.8, model.transduction_, y)
        hits = model.fit_predict(X, y) == truth
        errors.append(model.estimate_accuracy()[0] - hits[y < 0].mean())
        taken.append(model.confident(0.95).sum() / np.sum(y < 0))
    assert abs(np.mean(errors)) < 0.06
    assert np.mean(taken) < 0.05


@pytest.mark.parametrize("right", [0.5, 1])
def test_hits_and_misses_of_hard_labels_say_little_of_sure_rows(right):
    rng, codes = np.random.default_rng(0), np.arange(200) % 2
    rows = np.where(rng.random((1000, 1)) < 0.5, 1.0, -1.0) * [2, -2]  # each is 98% sure
    winners = np.where(np.arange(200) < 200 * right, codes, 1 - codes)
    held_out = np.eye(2)[winners] * 0.85  # each is 70% sure
    judged = HeldOut(held_out, codes, None)
    sample = ScoreSample(None, rows, held_out, codes, np.array([100, 100]), judged, 2, 0, None)
    calibration = SimpleNamespace(
        sample=sample,
        typical=np.ones(200, bool),
        mixture=SimpleNamespace(doubt=1),
        traits=defaultdict(float),
    )
    start, _ = accuracy_traits(calibration, Decision(np.eye(2), np.zeros(2)))
    expected = expit(4 - 0.85) if right < 1 else expit(4)
    assert start == pytest.approx(expected, abs=0.01)
