"""Tasks in which one view alone finds the classes, while all the others agree on something else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

from cksl import AutoClassifier
from cksl._inference import column_weights
from cksl._inference.selector import Selector
from cksl.model_selection import hide_labels


def spike(rng):
    """Rows of one class have a spike in some column, so only their length tells them."""
    X, truth = rng.normal(size=(900, 100)), rng.integers(0, 2, 900)
    X[np.arange(900), rng.integers(0, 100, 900)] += 7 * truth
    return X, truth


def flag_beside_images(rng):
    flags = rng.integers(0, 2, (900, 3))
    return np.c_[load_digits().data[:900], flags], flags[:, 0]


def rare_bits(rng):
    """Fingerprints of 25 scaffolds, in which three bits tell the class and most bits are rare."""
    X = (rng.random((25, 2048)) < 0.015)[rng.integers(0, 25, 900)]
    X |= rng.random(X.shape) < 0.01
    truth = rng.random(900) < 0.4
    X[:, :3] = truth[:, None]
    return X.astype(float), truth.astype(int)


@pytest.mark.filterwarnings("ignore:.*separate clusters")
@pytest.mark.parametrize(
    ("task", "least"), [(spike, 0.85), (flag_beside_images, 0.95), (rare_bits, 0.95)]
)
def test_ten_labels_a_class_are_enough(task, least):
    hits = []
    for seed in range(4):
        X, truth = task(np.random.default_rng(seed))
        y = hide_labels(truth, per_class=10, random_state=seed)
        hits.append(np.mean(AutoClassifier().fit_predict(X, y) == truth))
    assert np.mean(hits) > least, hits


@given(seed=st.integers(0, 2**16), k=st.integers(2, 4))
def test_fisher_ratios_without_a_label_are_those_of_the_other_labels(seed, k):
    rng, codes = np.random.default_rng(seed), np.arange(13) % k
    z = rng.standard_t(3, size=(13, 5))

    def ratios(kept):
        means = np.array([z[kept & (codes == c)].mean(axis=0) for c in range(k)])[codes[kept]]
        between = np.square(means - z[kept].mean(axis=0)).sum(axis=0) / 13
        return between / ((1 + np.square(z[kept] - means).sum(axis=0) / 13) / 2)

    expected = [ratios(np.arange(13) != i) for i in range(-1, 13)]
    assert_allclose(column_weights._fisher_ratios(z, codes, 13), expected, atol=1e-9)


def promoted(*mistakes, size=1):
    """The weights of candidates that start alike, and miss so many of 40 labels."""
    codes, start = np.arange(40) % 2, np.full(len(mistakes), 1 / len(mistakes))
    scores = np.eye(2)[[codes ^ (np.arange(40) < count) for count in mistakes]]
    return Selector(size * (2 * scores - 1), codes).promoted(start, np.tile(start, (40, 1)).T)


def test_only_a_candidate_that_is_far_ahead_is_promoted():
    assert promoted(0, 16, 18, 20)[0][0] > 0.99
    assert_allclose(promoted(2, 3, 4, 4)[0], 0.25)


def test_a_lead_that_rests_on_one_label_does_not_serve_that_label():
    overall, by_label = promoted(0, 8, 8, 8)
    assert by_label[0, 0] < overall[0] < by_label[0, -1]


def test_labels_that_score_far_beyond_the_rows_promote_nothing():
    assert_allclose(promoted(0, 16, 18, 20, size=4)[0], 0.25)
