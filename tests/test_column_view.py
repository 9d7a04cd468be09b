"""The column view's scales and weights, and tables of rules on which it must keep up with trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier

from cksl import AutoClassifier, _scan
from cksl._geometry.summary import summarize
from cksl._geometry.views.column_picker import ColumnPicker, fit_ranks
from cksl._geometry.views.column_scales import ColumnScales
from cksl._geometry.views.spaces import standardized_space
from cksl._inference import column_weights
from cksl._input.table import Table

N = 1000


def near_copies(rng):
    """A rule on three columns, of which the first has fifteen noisy copies."""
    X = rng.normal(size=(N, 22))
    X[:, 3:18] = X[:, :1] + 0.4 * X[:, 3:18]
    return X, (X[:, 0] > -0.2) & (X[:, 1] > -1) & (X[:, 2] < 1)


def interaction(rng):
    """Neither of two columns tells anything by itself."""
    X = rng.normal(size=(N, 15))
    return X, X[:, 0] * X[:, 1] > 0


def strong_and_weak(rng):
    """A flag settles one class, and two other columns the rest."""
    X = rng.normal(size=(N, 15))
    X[:, 0] = X[:, 0] > 0.5
    return X, np.where(X[:, 0], 2, (X[:, 1] > 0) ^ (X[:, 2] > 0.5))


def downtown(rng):
    """Coordinates in five cities, whose distances dwarf those that tell the class."""
    offsets, cities = rng.normal(0, 0.08, (N, 2)), rng.uniform(0, 30, (5, 2))
    X = np.c_[rng.choice(cities, N) + offsets, rng.normal(size=(N, 3))]
    return X, np.hypot(*offsets.T) < 0.09


@pytest.mark.filterwarnings("ignore:.*separate clusters")
@pytest.mark.parametrize("task", [near_copies, interaction, strong_and_weak, downtown])
def test_it_keeps_up_with_a_forest_on_rules(task):
    ours, theirs = [], []
    for seed in range(2):
        X, truth = task(np.random.default_rng(seed))
        y = np.where(np.arange(N) < 200, truth, -1)
        ours.append(AutoClassifier().fit(X[:600], y[:600]).score(X[600:], 1 * truth[600:]))
        forest = RandomForestClassifier(50, random_state=0).fit(X[:200], y[:200])
        theirs.append(forest.score(X[600:], truth[600:]))
    assert np.mean(ours) > max(np.mean(theirs) - 0.02, 0.8), (ours, theirs)


@given(seed=st.integers(0, 2**16), k=st.integers(2, 4))
def test_the_gradient_is_that_of_the_marginal_likelihood(seed, k):
    rng, targets = np.random.default_rng(seed), np.eye(k)[np.arange(12) % k]
    z, logs = rng.normal(size=(12, 3)), rng.normal(-1, 0.5, 4)
    contrasts = np.linalg.svd(np.ones((12, 1)))[0][:, 1:]  # which leave out the mean

    def twice_log_posterior(logs):
        *weights, noise = np.exp(logs)
        K = np.exp(-cdist(z * weights, z * weights, "cityblock")) + noise * np.eye(12)
        K, y = contrasts.T @ K @ contrasts, contrasts.T @ targets
        fit = 12 * np.log(np.vdot(y, np.linalg.solve(K, y))) + np.linalg.slogdet(K)[1]
        return -fit - 2 * np.sqrt(weights).sum()

    slopes = [
        twice_log_posterior(logs + h) - twice_log_posterior(logs - h) for h in np.eye(4) / 1e5
    ]
    first, second = np.triu_indices(12, 1)
    found = column_weights._gradient(abs(z[first] - z[second]), targets, np.exp(logs))
    assert_allclose(found, np.multiply(slopes, 1e5 / 2), atol=1e-5)


@pytest.mark.parametrize("n", [40, 41, 100, 300])
def test_the_learned_weights_that_judge_a_label_never_saw_it(n):
    rng = np.random.default_rng(n)
    z, codes = rng.normal(size=(n, 60)), rng.integers(0, 2, n)
    before = column_weights.learned(z, np.arange(n), codes, n)
    for label in (0, n // 3, n - 1):
        after = column_weights.learned(z, np.arange(n), codes ^ (np.arange(n) == label), n)
        assert_array_equal(after[1 + label], before[1 + label])
        assert (after[0] != before[0]).any()


def test_labels_on_copies_of_a_row_count_once_toward_the_learned_weights():
    rng, nodes = np.random.default_rng(0), np.arange(180) % 60
    z, codes = rng.normal(size=(60, 8)), rng.integers(0, 2, 60)
    once = column_weights.learned(z, nodes[:60], codes, 60)
    thrice = column_weights.learned(z[nodes], nodes, codes[nodes], 180)
    assert_allclose(thrice, once[np.r_[0, 1 + nodes]])


def test_a_rare_class_among_many_labels_still_shapes_the_weights():
    z = np.random.default_rng(0).normal(size=(4000, 10))
    rare = (z[:, 0] > 1.6) & (z[:, 1] > 1.6)
    weights = column_weights.learned(z, np.arange(4000), 1 * rare, 0)[0]
    assert weights[:2].min() > 5 * weights[2:].max()


@given(seed=st.integers(0, 2**16), count=st.integers(2, 130))
def test_the_compiled_interpolation_is_numpys(seed, count):
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.normal(size=(3, count)).round(1)).astype(np.float32)  # some repeat
    z, heights = np.r_[2 * rng.normal(size=(20, 3)), knots.T], np.sin(knots)
    expected = z + np.transpose([*map(np.interp, z.T, knots, heights)])
    _scan.add_interpolated(z := np.ascontiguousarray(z), knots, heights)
    assert_allclose(z, expected, atol=1e-5)


def test_a_column_counts_half_by_its_ranks():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(0, 1.5, N) * (rng.random(N) < 0.5), rng.random(N) < 0.3]
    space = standardized_space(ColumnScales.of(summarize(Table(X))), np.float64, rng)[0]
    plain = ColumnPicker.of(space, np.arange(2))(X)
    mixed = ColumnPicker.of(space, np.arange(2), fit_ranks(Table(X), space))(X)
    ranks = rankdata(X[:, 0])
    expected = (plain[:, 0] + (ranks - N / 2) / ranks.std() * plain[:, 0].std()) / 2
    assert_allclose(mixed[:, 0], expected, atol=0.03)
    assert_allclose(np.ptp(mixed[:, 1]), np.ptp(plain[:, 1]), rtol=1e-5)
