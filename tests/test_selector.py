"""The leave-one-out selector, beside plain NumPy."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import hmean

from cksl._inference.selector import Selector, safest


@given(seed=st.integers(0, 2**16), k=st.integers(2, 5))
def test_weights_follow_the_mean_correlation_over_the_classes(seed, k):
    rng, codes = np.random.default_rng(seed), np.arange(17).clip(7) % k
    scores, prior = rng.normal(size=(4, 17, k)), rng.normal(size=4)
    correlations = np.mean(
        [[np.corrcoef(own[:, c], codes == c)[0, 1] for c in range(k)] for own in scores], axis=1
    )
    weights = Selector(scores, codes).weights(prior, {"correlation": 2, "hits": 0})[0]
    labels = k * hmean(np.bincount(codes))
    assert_allclose(weights, softmax(prior + 2 * labels**0.5 * correlations))


def test_clear_hits_count_as_accuracy():
    codes, guesses = np.arange(4) % 2, np.array([[0, 1, 0, 1], [0, 0, 0, 1], [1, 0, 1, 0]])
    selector = Selector(20 * np.eye(2)[guesses], codes)
    weights = selector.weights(np.zeros(3), {"correlation": 0, "hits": 1})[0]
    assert_allclose(weights, softmax(2 * np.array([1, 0.75, 0])))


def test_the_safest_candidate_lies_between_two_that_weigh_more():
    scores = np.array([[1, 0], [0.8, 0.6], [0, 1]])
    assert safest(scores, np.array([0.5, 0.1, 0.4])) == 1
