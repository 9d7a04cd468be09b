"""The compiled roots against their defining equations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import brentq

from cksl._roots import leverage_roots, secular_root, stieltjes_roots


@pytest.mark.parametrize("size", [1, 2, 50])
@pytest.mark.parametrize("norm", [1e-3, 1.0, 1e6])
def test_secular_root_matches_bracketing(size, norm):
    rng = np.random.default_rng(size)
    gaps = rng.permutation(np.append(rng.exponential(size=size - 1), 0.0))
    coefficients = rng.normal(size=size)
    expected = brentq(
        lambda t: np.linalg.norm(coefficients / (t + gaps)) - norm, 1e-12, 1e6, xtol=1e-30
    )
    assert secular_root(gaps, coefficients, norm) == pytest.approx(expected, rel=1e-12)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(-100, 100), st.integers(-30, 0), st.floats(0.01, 100))
def test_secular_root_reaches_the_norm_at_any_scale(seed, exponent, top_exponent, norm):
    rng = np.random.default_rng(seed)
    gaps = np.append(0.0, rng.exponential(size=9)) * 10.0**exponent
    coefficients = np.append(10.0**top_exponent, rng.normal(size=9)) * 10.0**exponent
    shift = secular_root(gaps, coefficients, norm)
    assert np.linalg.norm(coefficients / (shift + gaps)) == pytest.approx(norm, rel=1e-12)


def test_secular_root_is_zero_only_when_the_top_eigenvector_is_needed():
    gaps, coefficients = np.array([1.0, 0.0, 1.0]), np.array([3.0, 0.0, 4.0])
    assert secular_root(gaps, coefficients, 6.0) == 0.0
    assert secular_root(gaps, 0 * coefficients, 6.0) == 0.0
    assert secular_root(gaps, coefficients, 4.0) == pytest.approx(0.25)


def test_secular_root_refuses_bad_input():
    with pytest.raises(ValueError, match="2 gaps and 3 coefficients"):
        secular_root(np.zeros(2), np.ones(3), 1.0)
    with pytest.raises(ValueError, match="positive"):
        secular_root(np.zeros(2), np.ones(2), 0.0)


def test_leverage_of_white_noise_is_minus_delta():
    alphas = np.array([2.742, 3.5, 30.0, 2.74, 1.0])  # the bulk ends at 2.7416
    rows = np.column_stack([alphas, np.zeros(5), np.ones(5)])
    leverage = leverage_roots(np.ones(1), 0.5, 0.9, rows)
    assert_allclose(leverage, -stieltjes_roots(alphas, 0.5, 0.9)[0], rtol=1e-12)
    assert np.isnan(leverage).tolist() == [False, False, False, True, True]
