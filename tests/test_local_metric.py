"""``AutoClassifier`` on columns that mostly rise and fall together."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from samples import blobs
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import make_moons

from cksl import AutoClassifier
from cksl._geometry.summary import summarize
from cksl._geometry.views.column_scales import ColumnScales
from cksl._geometry.views.local_metric import _sample, local_components
from cksl._geometry.views.spaces import linear_space, principal_components
from cksl._input.table import Table
from cksl.model_selection import hide_labels


def under_a_nuisance(p, seed):
    """Clear classes in p columns, and three shared factors that are each ten times the noise."""
    X, y, truth = blobs((400, 400, 400), labels=3, p=p, distance=9, seed=seed)
    rng = np.random.default_rng(seed)
    return X + 10 * rng.uniform(-1, 1, (len(X), 3)) @ rng.normal(size=(3, p)), y, truth


def local(X):
    scales = ColumnScales.of(summarize(Table(X)))
    space, points = linear_space(scales, np.dtype(float))
    principal = principal_components(space, points, X.shape[1], np.random.default_rng(0))
    return local_components(principal, principal.along_axes(points), scales.indicators)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("p", [12, 30, 80])
def test_classes_under_a_shared_nuisance(p, form):
    for seed in range(2):
        X, y, truth = under_a_nuisance(p, seed)
        seen = (y >= 0) | (np.arange(len(y)) < 1000)
        model = AutoClassifier().fit(form(X[seen]), y[seen])
        assert np.mean(model.transduction_ == truth[seen]) > 0.95
        assert model.score(form(X[~seen]), truth[~seen]) > 0.95


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_idle_categories_do_not_hide_classes_under_a_nuisance(gaps):
    for seed in range(2):
        X, y, truth = under_a_nuisance(12, seed)
        rng = np.random.default_rng(seed)
        flags = np.where(rng.random((len(X), 3)) < gaps, np.nan, rng.integers(2, size=(len(X), 3)))
        X = np.c_[X, flags, np.eye(4)[rng.integers(4, size=len(X))]]
        assert np.mean(AutoClassifier().fit_predict(X, y) == truth) > 0.95


def test_the_longest_axis_crosses_the_gap_and_not_the_nuisance():
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    X = np.c_[8 * truth + rng.normal(size=600), 5 * rng.normal(size=(600, 3))]
    points = local(X @ np.linalg.qr(rng.normal(size=(4, 4)))[0])[1]
    assert abs(np.corrcoef(points.rows[:, 0], truth)[0, 1]) > 0.9


@settings(max_examples=10)
@given(seed=st.integers(0, 2**16), p=st.integers(1, 8))
def test_units_and_the_order_of_the_rows_do_not_matter(seed, p):
    rng = np.random.default_rng(seed)
    X, order = rng.normal(size=(60, p)) @ rng.normal(size=(p, p)), rng.permutation(60)
    components, points = local(X)
    assert_allclose(components(X).rows, points.rows, atol=1e-9)
    moved = local((X * np.exp(5 * rng.normal(size=p)))[order])[1]
    assert_allclose(pdist(moved.rows), pdist(points.rows[order]), atol=1e-6)


@pytest.mark.parametrize("p", [5, 30])
def test_small_classes_one_behind_the_other(p):
    truth = np.repeat([0, 1, 2], [900, 60, 20])
    for seed in range(10, 18):
        X = np.random.default_rng(seed).normal(size=(980, p)) + truth[:, None] * 20 / p**0.5
        assert np.mean(AutoClassifier().fit_predict(X, hide_labels(truth, 2)) == truth) >= 0.99


def test_a_huge_column_does_not_blind_the_graphs_of_a_wide_table():
    rng, (moons, truth) = np.random.default_rng(0), make_moons(600, noise=0.05, random_state=0)
    X = np.c_[moons @ rng.normal(size=(2, 80)), 1e5 * rng.normal(size=600)]
    assert np.mean(AutoClassifier().fit_predict(X, hide_labels(truth, 3)) == truth) > 0.95


def test_the_sample_outlasts_a_shuffle_and_one_more_row():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(5001, 10))
    before, after = (set(_sample(own)[:, 0]) for own in (z[:-1], rng.permutation(z)))
    assert len(before & after) > 0.95 * len(before) > 900


def test_a_floor_of_noise_is_not_lifted():
    rng, truth = np.random.default_rng(0), np.arange(2000) % 3
    phases = np.arange(64) * rng.uniform(0.2, 0.5, (2000, 1)) + rng.uniform(0, 7, (2000, 1))
    X = np.array([0.1, 1, 3])[truth, None] * np.sin(phases)  # a sensor's windows, by amplitude
    X += rng.normal(0, 0.2, X.shape) + rng.normal(0, 3, (2000, 1))
    model = AutoClassifier().fit(X[:1200], hide_labels(truth[:1200], per_class=5))
    assert model.score(X[1200:], truth[1200:]) > 0.97
