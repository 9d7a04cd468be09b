"""Which rows are nodes: near copies count once, and rows that are merely close do not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import GRAPH_ESTIMATORS, blobs, each_model
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits

import cksl
from cksl._geometry.nodes import Nodes
from cksl._input.table import read_table

DIGITS, DIGIT = (values[:200] for values in load_digits(return_X_y=True))
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def nodes_of(X):
    return Nodes(read_table(X), merge=True)


def assert_groups(X, kinds):
    """Rows share a node exactly where they are of one kind."""
    nodes = nodes_of(X)
    assert len(nodes) == len(set(kinds)) == len(set(zip(nodes.of(), kinds, strict=True)))


def jittered(X, size, seed=0):
    return X + size * np.random.default_rng(seed).standard_normal(X.shape)


@forms
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1e-13, 1e-9, 1e-5, 3e-3])
def test_jitter_in_any_number_of_copies(form, dtype, size):
    kinds = np.repeat(np.arange(200), np.resize([1, 2, 3, 30], 200) + 2000 * (np.arange(200) == 7))
    assert_groups(form(jittered(DIGITS[kinds], size).astype(dtype)), kinds)


def test_jitter_on_the_stored_values_of_sparse_rows():
    kinds = np.arange(1000) % 200
    X = sparse.csr_array((np.random.default_rng(0).random((200, 3000)) < 0.005)[kinds] * 1.0)
    X.data = jittered(X.data, 1e-4)
    assert_groups(X, kinds)


@forms
@pytest.mark.parametrize("n", [5, 300])
def test_round_trips_through_float32_and_text(form, n):
    X = np.c_[np.random.default_rng(0).normal(size=(n, 4)) * [1e4, 1, 1, 3e-3], [[0.1, 0]] * n]
    text = np.char.mod("%.9g", X).astype(float)
    assert_groups(form(np.r_[X, X.astype(np.float32), text]), np.arange(3 * n) % n)


@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(-12, -5))
def test_the_nodes_do_not_depend_on_the_order_of_the_rows(seed, p, exponent):
    rng = np.random.default_rng(seed)
    kinds = np.r_[:60, rng.integers(60, size=200)]
    X = jittered(rng.normal(size=(60, p))[kinds], 10.0**exponent, seed + 1)
    order = rng.permutation(len(X))
    assert_groups(X, kinds)
    assert set(nodes_of(X).rows()) == set(order[nodes_of(X[order]).rows()])


def close_but_distinct():
    rng = np.random.default_rng(0)
    t, small = np.linspace(0, 20, 20_000)[:, None], rng.normal(size=(3000, 6))
    category = rng.integers(100, size=3000)
    return {
        "a curve": np.sin(t * np.linspace(1, 2, 12)),
        "a lattice": np.indices((150, 150)).reshape(2, -1).T,
        "tight clusters": small + 1e5 * rng.normal(size=(10, 6))[category % 10],
        "many clusters": small + 20 * rng.normal(size=(100, 6))[category],
        "a postcode": np.c_[small, 1e6 * category],
        "a timestamp": np.c_[small, 1.7e9 + 3e7 * rng.random(3000)],
        "far from the origin": small + 1e9,
    }


@forms
@pytest.mark.parametrize("name", close_but_distinct())
def test_rows_that_are_merely_close_keep_their_nodes(form, name):
    X = close_but_distinct()[name]
    assert len(nodes_of(form(X))) == len(X)


@forms
@pytest.mark.parametrize("categories", [1, 100])
def test_along_one_column_only_rows_that_meet_by_chance_share_a_node(form, categories):
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(categories)[rng.integers(categories, size=3000)], 1e-5 * rng.random(3000)]
    nodes = nodes_of(form(X))
    assert len(nodes) > 0.95 * len(X)
    assert abs(X - X[nodes.rows()[nodes.of()]]).max() < 0.02 * 1e-5


@each_model(
    [cls() for cls in (cksl.AutoClassifier, *GRAPH_ESTIMATORS)]
    + [cksl.CenteredKernelClassifier("knn")]
)
def test_near_copies_get_the_answer_of_exact_ones(model):
    X, y, _ = blobs(distance=4)
    X, y = np.tile(X, (20, 1)), np.r_[y, [-1] * 19 * len(y)]
    exact, near = (clone(model).fit(rows, y) for rows in (X, jittered(X, 1e-9)))
    assert np.mean(near.transduction_ == exact.transduction_) > 0.97
    assert_array_equal(near.scores_[:150], near.scores_[-150:])
    assert_allclose(near.predict_proba(jittered(X, 1e-9))[y < 0], near.label_distributions_[y < 0])
