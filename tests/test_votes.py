"""With a great many labels, the nearest ones vote, and held-out ones set the confidence."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from sklearn.neighbors import KNeighborsClassifier

from cksl import AutoClassifier
from cksl._geometry.views.graph import GraphView
from cksl._inference import votes
from cksl._inference.decision import Decision
from cksl._inference.result import HeldOut
from cksl._inference.score_sample import ScoreSample
from cksl._inference.temperature import with_temperature
from cksl._linalg.operators.graph import Graph


@given(seed=st.integers(0, 2**16), loops=st.booleans())
def test_a_walk_is_the_sum_of_two_steps_without_returns(seed, loops):
    rng = np.random.default_rng(seed)
    W = np.triu(rng.random((12, 12)) * (rng.random((12, 12)) < 0.4), 1) + np.eye(12, k=1)
    W, values = W + W.T + loops * np.eye(12), rng.normal(size=(12, 3))
    step = W / W.sum(axis=1, keepdims=True)
    both = step + step @ step
    first, second = GraphView(Graph(sparse.csr_array(W)), np.ones(12), None).walked(values)
    assert_allclose(first, values + step @ values, atol=1e-12)
    assert_allclose(second, (both - np.diag(both.diagonal())) @ values, atol=1e-12)


@pytest.mark.parametrize("slope", [0, 1, 3])
def test_the_share_is_that_of_the_true_logits(slope):
    rng = np.random.default_rng(slope)
    scores, vote = rng.normal(size=(2, 3000, 3))
    logits = 2 * scores + slope * vote + np.log([0.7, 0.2, 0.1])
    codes = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert votes.share(HeldOut(scores, codes, None), vote) == pytest.approx(
        slope / (2 + slope), abs=0.03
    )


def test_a_map_of_many_small_regions_is_learned_as_well_as_by_neighbors():
    rng = np.random.default_rng(0)
    X, towns = rng.random((7000, 2)), rng.random((400, 2))
    truth = KNeighborsClassifier(1).fit(towns, np.arange(400) % 50).predict(X)
    y = np.where(np.arange(6000) < 4000, truth[:6000], -1)
    model = AutoClassifier().fit(X[:6000], y)
    least = KNeighborsClassifier().fit(X[:4000], y[:4000]).score(X[4000:], truth[4000:])
    probabilities = pickle.loads(pickle.dumps(model)).predict_proba(X[4000:])
    hits = probabilities.argmax(axis=1) == truth[4000:]
    assert min(hits[:2000].mean(), hits[2000:].mean()) > least  # nodes, and new rows
    assert probabilities[:2000].max(axis=1).mean() == pytest.approx(hits[:2000].mean(), abs=0.04)
    assert sum(model.view_weights_.values()) == pytest.approx(1)


def test_a_graph_of_many_small_groups_is_learned_better_than_by_adjacent_labels():
    rng, n = np.random.default_rng(0), 15_000
    truth = np.repeat(rng.integers(0, 4, n // 6), 6)
    friends = sparse.kron(sparse.eye_array(n // 6), np.ones((6, 6)), "csr")
    strangers = sparse.coo_array((np.ones(n), rng.integers(n, size=(2, n))), (n, n))
    graph, y = friends + strangers + strangers.T, np.where(rng.random(n) < 0.6, truth, -1)
    majority = (graph @ (y[:, None] == np.arange(4))).argmax(axis=1)
    found = AutoClassifier().fit_predict(None, y, graph=graph)
    assert np.mean((found == truth)[y < 0]) > np.mean((majority == truth)[y < 0]) + 0.005


@pytest.mark.parametrize("factor", [0.4, 1, 2])
def test_many_held_out_labels_undo_a_wrong_temperature(factor):
    rng = np.random.default_rng(0)
    scores = 2 * rng.normal(size=(4000, 3))
    codes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    held_out = HeldOut(scores, codes, None)
    sample = ScoreSample(None, scores, scores, codes, np.bincount(codes), held_out, 3, 0, None)
    found = with_temperature(Decision(factor * np.eye(3), np.zeros(3)), sample, np.ones(4000, bool))
    assert_allclose(found.probabilities(scores), softmax(scores, axis=1), atol=0.04)
