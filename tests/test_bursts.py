"""Bursts of similar rows, such as augmented copies, which must not fill a graph's neighbors."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from cksl import AutoClassifier
from cksl._geometry.scaling import Points
from cksl._geometry.views.bursts import without_bursts
from cksl.model_selection import hide_labels

pytestmark = pytest.mark.filterwarnings("error")


def anchors(X):
    return without_bursts(Points.of(X.astype(np.float32)))


@pytest.mark.parametrize("copies", [5, 14])
def test_noisy_copies_cost_little_accuracy(copies):
    X, truth = (own[:700] for own in load_digits(return_X_y=True))
    y, rows = hide_labels(truth, 2), np.tile(np.arange(700), copies)
    noisy = X[rows] + 0.4 * np.random.default_rng(0).normal(size=(len(rows), 64)) * (X.std(0) > 2)
    found = AutoClassifier().fit_predict(noisy, np.append(y, np.full(len(rows) - 700, -1)))
    clean = AutoClassifier().fit_predict(X, y)
    assert np.mean(found == truth[rows]) > np.mean(clean == truth) - 0.03


@pytest.mark.parametrize("seed", range(3))
def test_the_first_row_of_each_burst_stays(seed):
    rng = np.random.default_rng(seed)
    burst = rng.permutation(np.repeat(np.arange(200), rng.integers(1, 12, 200)))
    X = rng.normal(size=(200, 20))[burst] + 0.1 * rng.normal(size=(len(burst), 20))
    assert_array_equal(anchors(X), np.sort(np.unique(burst, return_index=True)[1]))


@pytest.mark.parametrize("columns", [1, 2, 3, 30])
def test_rows_that_are_near_by_chance_all_stay(columns):
    assert len(anchors(np.random.default_rng(0).normal(size=(1000, columns)))) == 1000


def test_a_few_tight_clusters_are_no_bursts():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(40, 20)), 10, axis=0) + 0.1 * rng.normal(size=(400, 20))
    assert len(anchors(X)) == 400
