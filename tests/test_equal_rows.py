"""Tables of small counts and flags, in which many rows are equal by chance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cksl import AutoClassifier
from cksl._inference.probes import _independent
from cksl._runtime.sampling import tie_rate
from cksl.model_selection import hide_labels


def fit(X, truth, labels):
    y = hide_labels(truth, per_class=labels)
    model = AutoClassifier().fit(X, y)
    return model, np.mean((model.transduction_ == truth)[y < 0])


@pytest.mark.parametrize("seed", range(3))
def test_small_counts_come_near_the_bayes_rule(seed):
    truth = np.arange(1200) % 2
    X = np.random.default_rng(seed).poisson(0.1 + 0.6 * truth[:, None], (1200, 5))
    assert fit(X, truth, 100)[1] > np.mean((X.sum(axis=1) > 1) == truth) - 0.05


def test_a_class_may_be_one_row_that_is_there_many_times():
    X = np.random.default_rng(0).random((1200, 10)) < 0.07
    assert fit(X, X.any(axis=1).astype(int), 100)[1] > 0.98


def test_gaps_between_a_few_distinct_rows_do_not_raise_the_estimate():
    errors = []
    for seed in range(4):
        truth = np.arange(1200) % 2
        X = np.random.default_rng(seed).random((1200, 2)) < 0.2 + np.outer(truth, [0.6, 0])
        model, accuracy = fit(X, truth, 100)
        errors.append(model.estimate_accuracy()[0] - accuracy)
    assert abs(np.mean(errors)) < 0.06


def test_a_node_keeps_labels_in_proportion_to_its_votes():
    nodes, codes = np.repeat([0, 0, 1, 1], [6, 3, 5, 1]), np.repeat([0, 1, 1, 0], [6, 3, 5, 1])
    kept, leaders = _independent(nodes, codes, np.array([3.0, 1.0]))
    assert_array_equal(kept, [0, 1, 6, 9])
    assert_array_equal(leaders, [0, 0, 6, 9])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=1))
def test_the_tie_rate_counts_the_equal_pairs(values):
    equal = np.equal.outer(values, values)
    assert tie_rate(np.array(values)) == pytest.approx(equal.mean() - 1 / len(values))
