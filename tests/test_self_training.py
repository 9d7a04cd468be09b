"""The discriminant that ``AutoClassifier`` fits to its own predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from cksl import AutoClassifier
from cksl._geometry.nodes import Nodes
from cksl._geometry.views.build import build_views
from cksl._inference import ensemble, self_training
from cksl._input.table import Table
from cksl.model_selection import hide_labels


def documents(seed, n=900, topics=6, words=1500):
    """Short texts as unit rows. A fifth of each one's words come from its topic's own 60."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % topics
    own = 60 * truth[:, None] + rng.integers(60, size=(n, 30))
    drawn = np.where(rng.random(own.shape) < 0.2, own, rng.integers(words, size=own.shape))
    rows = np.repeat(np.arange(n), 30)
    return sparse.csr_array((np.ones(drawn.size), (rows, drawn.ravel())), (n, words)), truth


def test_with_sure_predictions_it_is_scikit_learns_discriminant(monkeypatch):
    monkeypatch.setattr(self_training, "SHARPNESS", 50)
    X, _, truth = blobs((300, 300, 300), p=12, distance=2)
    views = build_views(Nodes(Table(X)), np.random.default_rng(0))
    found = self_training.Discriminant(
        views, views.features, np.arange(900), np.eye(3)[truth] - 1 / 3
    ).sample

    shrinkage = self_training.SHRINKAGE / (1 + self_training.SHRINKAGE)
    peer = LinearDiscriminantAnalysis("lsqr", shrinkage).fit(views.features.coordinates, truth)
    expected = views.features.coordinates @ (peer.coef_ - peer.coef_.mean(axis=0)).T
    expected -= expected.mean(axis=0)
    expected /= expected.std(axis=0)  # the classes are equally spread in the blend
    expected -= expected.mean(axis=1, keepdims=True)
    assert_allclose(found / found.std(), expected / expected.std(), atol=0.02)


def test_a_rare_class_keeps_its_small_spread():
    X, _, truth = blobs((500, 300, 200, 200, 20), p=12, distance=4)
    views, blend = build_views(Nodes(Table(X)), np.random.default_rng(0)), np.eye(5)[truth]
    found = self_training.Discriminant(
        views, views.features, np.arange(len(X)), blend - blend.mean(axis=0)
    ).sample
    assert_allclose(found.std(axis=0), blend.std(axis=0), rtol=0.25)


def test_it_helps_on_text(monkeypatch):
    def accuracy(seed):
        X, truth = documents(seed)
        return np.mean(AutoClassifier().fit_predict(X, hide_labels(truth, 3)) == truth)

    taught = np.mean([accuracy(seed) for seed in range(3)])
    monkeypatch.setattr(self_training, "MOST_WEIGHT", 0)
    assert taught > np.mean([accuracy(seed) for seed in range(3)]) + 0.01


def test_it_stays_out_where_classes_are_curved():
    X, truth = make_circles(1000, noise=0.04, factor=0.5, random_state=0)
    assert AutoClassifier().fit(X, hide_labels(truth, 10)).view_weights_["self-training"] < 0.05


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_array.toarray])
def test_new_rows_get_its_scores_too(monkeypatch, form):
    monkeypatch.setattr(ensemble, "weight_of", lambda _: 1.0)
    X, truth = documents(0)
    model = AutoClassifier().fit(form(X), y := hide_labels(truth, 3))
    nearly = model.predict_proba(form(X * (1 + 1e-6)))  # an equal row would get its stored score
    assert_allclose(nearly[y < 0], model.label_distributions_[y < 0], atol=1e-3)
