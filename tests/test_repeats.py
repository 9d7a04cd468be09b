"""Labels that are nearly the same row must not vouch for each other."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs

import cksl
from cksl._geometry.scaling import Points
from cksl._inference import projection_view
from cksl._inference.repeats import first_repeats


def repeats_among(labeled, unlabeled, codes=None):
    points, count = Points.of(np.r_[labeled, unlabeled]), len(labeled)
    codes = np.zeros(count, int) if codes is None else codes
    nodes = np.arange(len(points))
    return first_repeats(points.__getitem__, nodes[:count], codes, nodes[count:])[0]


@pytest.mark.parametrize("times", [2, 5])
@pytest.mark.parametrize(
    "cls", [cksl.AutoClassifier, cksl.CenteredKernelClassifier, cksl.QLDSClassifier]
)
def test_repeat_measurements_do_not_raise_the_estimate(cls, times):
    estimates = []
    for seed in range(4):
        rng, subject = np.random.default_rng(seed), np.repeat(np.arange(200), times)
        X = rng.normal(size=(200, 40))[subject] + 0.2 * rng.normal(size=(len(subject), 40))
        model = cls().fit(X, np.where(subject < 40, subject % 2, -1))  # classes that mean nothing
        estimates.append(model.estimate_accuracy()[0])
        assert not model.confident(0.95).any()
    assert np.mean(estimates) < 0.75  # where repeats would make it 0.9


@pytest.mark.parametrize("effect", [0, 1])
def test_a_subject_before_and_after_does_not_vouch_for_itself(effect):
    truth, excess = np.repeat([0, 1], 600), []
    for rng in np.random.default_rng(0).spawn(16):
        X = np.tile(rng.normal(size=(600, 20)), (2, 1)) + 0.1 * rng.normal(size=(1200, 20))
        X[:, 0] += effect * truth
        y = np.where(np.arange(1200) % 600 < 20, truth, -1)
        model = cksl.AutoClassifier().fit(X, y)
        excess.append(model.estimate_accuracy()[0] - model.score(X[y < 0], truth[y < 0]))
        assert model.confident(0.95).mean() < 0.05
    assert np.mean(excess) < 0.12


def test_repeats_do_not_pass_for_clumps():
    X, y, _ = blobs((300, 300), labels=30, p=20, distance=4)
    again = X[y >= 0] + 0.1 * np.random.default_rng(0).normal(size=(60, 20))
    once = cksl.AutoClassifier().fit(X, y)
    twice = cksl.AutoClassifier().fit(np.r_[X, again], np.r_[y, y[y >= 0]])
    assert twice.estimate_accuracy() == pytest.approx(once.estimate_accuracy(), abs=0.04)


@pytest.mark.parametrize("times", [2, 12])
def test_repeats_of_one_class_share_their_first(times):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(20), times)
    labeled = rng.normal(size=(20, 10))[subject] + 0.05 * rng.normal(size=(len(subject), 10))
    codes, expected = np.arange(len(subject)) == 1, subject * times
    expected[1] = 1
    assert_array_equal(repeats_among(labeled, rng.normal(size=(1000, 10)), codes), expected)


@pytest.mark.parametrize("p", [1, 2, 30])
@pytest.mark.parametrize("count", [12, 40, 400])
def test_labels_that_are_only_dense_or_far_are_no_repeats(p, count):
    rng = np.random.default_rng(count)
    rows, labeled = rng.normal(size=(2000, p)), rng.normal(size=(count, p))
    assert_array_equal(repeats_among(labeled, rows), range(count))
    assert_array_equal(repeats_among(labeled / 5 + 50, rows), range(count))  # another batch
    labeled[count // 3 :] /= 100  # a small, tight class has most of the labels
    rows[: 3 * count // 2] /= 100
    assert_array_equal(repeats_among(labeled, rows), range(count))


@pytest.mark.parametrize("cls", [cksl.CenteredKernelClassifier, cksl.QLDSClassifier])
def test_a_twin_does_not_make_its_held_out_label_a_miss(cls):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], 300)
    X = np.tile(rng.normal(size=(300, 60)), (2, 1)) + 0.1 * rng.normal(size=(600, 60))
    review = cls().fit(X, np.where(np.arange(600) % 300 < 30, truth, -1))._review
    hits = review.held_out_scores.argmax(axis=1) == review.held_out_codes
    assert hits.mean() == pytest.approx(0.5, abs=0.15)


def test_the_projection_of_twins_is_that_of_a_regression_without_them():
    rng, codes, twins = np.random.default_rng(0), np.arange(30) % 2, np.array([4, 5])
    z = rng.normal(size=(30, 5))
    z[:, 0] += 3 * codes
    with mock.patch.object(projection_view, "_RIDGES", np.array([1e-9])):
        found = projection_view.ridge_regression(z, codes, np.ones(5), (twins,))[1]
    others, kept = np.c_[z, np.ones(30)], np.delete(np.arange(30), twins)
    slopes = np.linalg.lstsq(others[kept], np.eye(2)[codes[kept]], None)[0][:5]
    whole = np.linalg.lstsq(others, np.eye(2)[codes], None)[0][:5]
    # It is measured from the mean row, where the whole regression has it.
    assert_allclose(
        found[twins], (z[twins] - z.mean(axis=0)) @ slopes + z.mean(axis=0) @ whole, atol=1e-6
    )
