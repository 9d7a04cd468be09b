"""What ``AutoClassifier`` promises beyond the other estimators, and ``suggest``."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs, each_model
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_circles, make_moons
from sklearn.linear_model import LogisticRegression

from cksl import AutoClassifier
from cksl._geometry.neighbors import Neighbors
from cksl._geometry.nodes import Nodes
from cksl._geometry.views import build
from cksl._geometry.views.base import Covariance
from cksl._inference import defaults, suggestions
from cksl._inference.candidates import Candidate, regress
from cksl._inference.groups import Groups
from cksl._inference.probes import Probes
from cksl._inference.selector import Selector
from cksl._inference.weights import Merits
from cksl._input.table import Table
from cksl._linalg.operators.graph import neighbor_graph
from cksl.model_selection import hide_labels

DIGITS, TRUTH = load_digits(return_X_y=True)


def draw(truth, per_class, seed=0):
    y = np.full(len(truth), -1)
    for code in np.unique(truth):
        y[np.random.default_rng(seed).permutation(np.flatnonzero(truth == code))[:per_class]] = code
    return y


def accuracy(model, X, y, truth):
    return np.mean((model.fit_predict(X, y) == truth)[y < 0])


@pytest.mark.parametrize("n", [200, 1000, 5000])
@pytest.mark.parametrize("shape", ["moons", "rings"])
def test_curved_clusters_from_two_labels_per_class(shape, n):
    make, options = (make_moons, {}) if shape == "moons" else (make_circles, {"factor": 0.5})
    for seed in range(3):
        X, truth = make(n, noise=0.05, random_state=seed, **options)
        assert accuracy(AutoClassifier(), X, draw(truth, 2, seed), truth) >= 0.98


def test_digits_beat_the_labels_alone_and_new_rows_keep_up():
    X, truth, y = DIGITS[::2], TRUTH[::2], draw(TRUTH[::2], 3)
    model = AutoClassifier()
    alone = LogisticRegression(max_iter=1000).fit(X[y >= 0], y[y >= 0]).score(X, truth)
    assert (own := accuracy(model, X, y, truth)) > alone + 0.05
    assert model.score(DIGITS[1::2], TRUTH[1::2]) > own - 0.03
    assert sum(model.view_weights_.values()) == pytest.approx(1)
    assert model.view_weights_["kernel"] < 0.5


def test_the_kernel_takes_over_on_noisy_gaussians():
    X, y, truth = blobs((300, 300), labels=20, p=300, distance=3.5)
    model = AutoClassifier()
    assert accuracy(model, X, y, truth) > 0.92
    weights = model.view_weights_
    kernels = weights["kernel"] + weights["standardized kernel"]
    assert kernels > weights["rows"] + weights["local graph"]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("most_variance", [0, 1])
def test_the_paths_for_large_tables(monkeypatch, form, most_variance):
    monkeypatch.setattr(build, "_DOUBLE_ROWS", 100)
    monkeypatch.setattr(build, "MOST_VARIANCE", most_variance)
    model = AutoClassifier()
    assert accuracy(model, form(DIGITS), draw(TRUTH, 5), TRUTH) > 0.93
    assert ("rows" in model.view_weights_) == bool(most_variance)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("most_variance", [0, 1])
def test_graphs_on_anchors_label_the_other_rows_too(monkeypatch, form, most_variance):
    monkeypatch.setattr(build, "_ANCHORS", 900)
    monkeypatch.setattr(build, "MOST_VARIANCE", most_variance)
    model, truth = AutoClassifier(), TRUTH[:1500]
    assert accuracy(model, form(DIGITS[:1500]), draw(truth, 5), truth) > 0.9
    assert model.score(form(DIGITS[1500:]), TRUTH[1500:]) > 0.85
    graphs = [part for part in model._predictor.otherwise.parts if hasattr(part, "points")]
    assert {len(graph.points) for graph in graphs} == {900}


def test_labels_that_are_not_anchors_spread_along_curves(monkeypatch):
    monkeypatch.setattr(build, "_ANCHORS", 600)
    X, truth = make_circles(6000, noise=0.04, factor=0.6, random_state=0)
    assert accuracy(AutoClassifier(), X, draw(truth, 1), truth) > 0.995


def test_a_stray_label_on_a_much_copied_row_is_outvoted():
    X, _, truth = blobs((1000, 30), distance=3)
    X, truth = np.r_[X, np.tile(X[:1], (500, 1))], np.r_[truth, np.zeros(500, int)]
    y = np.where(np.arange(len(X)) % 8, -1, truth)
    y[-1] = 1
    model = AutoClassifier().fit(X, y)
    assert model.predict_proba(X[:1])[0, 0] > 0.95
    assert model.suspects(1) == len(X) - 1


def test_a_class_that_is_outvoted_everywhere_is_still_a_class():
    X, y, _ = blobs()
    X, y = np.r_[X, X[[0, 0, 0]]], np.r_[y, 0, 0, 3]
    assert AutoClassifier().fit(X, y).predict_proba(X).shape == (len(X), 4)


def test_more_labels_than_groups():
    assert accuracy(AutoClassifier(), DIGITS, draw(TRUTH, 120), TRUTH) > 0.97


def test_held_out_scores_are_those_of_refitting_with_an_intercept():
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 2], 3)
    Z = rng.standard_normal((40, 5))
    C, Y = Z @ Z[:9].T, np.eye(3)[codes]
    groups, twins = Groups.deal(np.arange(9), codes, 99, 40), np.array([1, 4, 8])
    found = regress(Covariance(C[:9], C, 0.3), groups, judged=9, twins=(twins,))
    noise = 0.3 * (C[:9].diagonal().mean() - C[:9].mean())

    def centered_scores(known):
        system = C[np.ix_(known, known)] + noise * np.eye(len(known))
        system = np.pad(system, (0, 1), constant_values=1)
        system[-1, -1] = 0
        scores = C[:, known] @ np.linalg.solve(system, np.pad(Y[known], ((0, 1), (0, 0))))[:-1]
        return scores - scores[9:].mean(axis=0)

    sample = centered_scores(np.arange(9))[9:]
    scale = np.sqrt(np.mean(sample**2))
    assert_allclose(found.sample, sample / scale, atol=1e-10)
    assert_allclose(C[9:] @ found.weights + found.offset, found.sample, atol=1e-10)
    for i in range(9):
        expected = centered_scores(np.delete(np.arange(9), twins if i in twins else i))[i] / scale
        assert_allclose(found.held_out[i], expected, atol=1e-10)


def test_a_held_out_label_has_no_say_in_the_weights_that_judge_it():
    rng, codes = np.random.default_rng(0), np.arange(10) % 2
    candidates = {
        name: Candidate(None, None, rng.normal(size=(50, 2)), rng.normal(size=(10, 2)) / 3)
        for name in ("kernel, boosted", "kernel, top", "rows, far")
    }

    views = build.build_views(Nodes(Table(DIGITS[:60])), rng)

    def weights():
        probes = Probes(np.arange(10), codes, np.arange(10), *[np.arange(10, 60)] * 2)
        merits = Merits.of(candidates, probes, views)
        settings = dict.fromkeys(defaults.TABLES["weights"], 0)
        return merits.weights(settings | {"hits": 1})

    overall, each = weights()
    for own in candidates.values():  # the first label's hits become misses, and its misses hits
        own.held_out[0] *= -1
    changed, each_changed = weights()
    assert abs(overall - changed).max() > 1e-3
    assert_allclose(each_changed[:, 0], each[:, 0], atol=1e-6)


def test_naming_the_common_class_for_every_label_is_no_merit():
    codes = (np.arange(100) < 10).astype(int)
    always, coin = np.zeros(100, int), np.arange(100) % 2
    hits = Selector(9 * np.eye(2)[[always, coin]] - 4.5, codes).terms["hits"].sum(axis=1)
    assert hits[0] == pytest.approx(hits[1])


def test_the_kernels_speak_for_rows_that_no_graph_reaches():
    X, truth = make_moons(1000, noise=0.05, random_state=0)
    island = np.random.default_rng(0).normal([-3, 1], 0.1, (60, 2))
    with pytest.warns(UserWarning, match="60 rows"):
        model = AutoClassifier().fit(np.r_[X, island], np.r_[draw(truth, 50), np.full(60, -1)])
    weights = model.view_weights_
    assert weights["kernel"] + weights["standardized kernel"] > 0.015
    assert model.scores_[-60:].std(axis=0).min() > 0


def test_an_edge_is_as_weak_as_its_denser_end_finds_it():
    squares, indices = np.array([[1.0], [1.0], [2.0]]), np.array([[1], [0], [1]])
    assert_allclose(neighbor_graph(squares, indices, True).matrix[1, 2], np.exp(-4 * 2) / 2)


def test_a_large_table():
    X, y, truth = blobs((6000, 6000, 6000), labels=5, p=50, distance=6)
    model, (new, _, new_truth) = AutoClassifier(), blobs(p=50, distance=6, seed=1)
    assert accuracy(model, X, y, truth) > 0.99
    assert model.score(new, new_truth) > 0.98


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_one_telling_column_among_many(form):
    rng, truth = np.random.default_rng(0), np.arange(1000) % 2
    X = rng.normal(size=(1000, 200))
    X[:, 7] = (X[:, 7] + 4 * truth) / 5**0.5  # no wider than the others
    model = AutoClassifier()
    assert accuracy(model, form(X), draw(truth, 30), truth) > 0.95
    assert max(model.view_weights_, key=model.view_weights_.get) == "columns"


def test_chance_columns_do_not_look_good_on_held_out_labels():
    rng, estimates = np.random.default_rng(0), []
    for _ in range(4):
        X, truth = rng.normal(size=(400, 1000)), rng.integers(2, size=400)
        estimates.append(AutoClassifier().fit(X, draw(truth, 40)).estimate_accuracy()[0])
    assert np.mean(estimates) < 0.6


@pytest.mark.parametrize(("p", "ratio", "rare"), [(60, 4, 100), (300, 1.6, 700)])
def test_classes_that_differ_in_spread_alone(p, ratio, rare):
    truth = np.repeat([0, 1], [1400, rare])
    X = np.random.default_rng(1).normal(size=(len(truth), p)) * np.where(truth, ratio, 1)[:, None]
    assert accuracy(AutoClassifier(), X, draw(truth, 30), truth) > 0.99


@pytest.mark.parametrize("n", [200, 400])
def test_two_close_circles_from_one_label_each(n):
    X, truth = make_circles(n, random_state=0)
    assert accuracy(AutoClassifier(), X, draw(truth, 1), truth) > 0.98


@pytest.mark.parametrize("n", [600, 4200])
@pytest.mark.parametrize("distance", [1e5, 1e8])
def test_sites_too_far_apart_for_float32(distance, n):
    rng, group = np.random.default_rng(1), np.arange(n) % 6
    X = rng.normal(size=(n, 8)) + group[:, None] % 2 * 7
    X += distance * rng.normal(size=(3, 8))[group // 2]
    y = np.where(np.arange(n) < 36, group % 2, -1)
    assert accuracy(AutoClassifier(), X, y, group % 2) > 0.99


@pytest.mark.parametrize("limit", ["_DOUBLE_ROWS", "_ANCHORS"])
def test_one_more_row_changes_few_others_at_a_size_where_the_method_changes(monkeypatch, limit):
    monkeypatch.setattr(build, limit, 4096)
    X, y, _ = blobs((1400, 1400, 1297), labels=5, p=100, distance=3)
    before, after = (AutoClassifier().fit_predict(X[:n], y[:n]) for n in (4096, 4097))
    assert np.mean(before != after[:-1]) < 0.03


@each_model()
def test_suggestions_are_distinct_unlabeled_rows(model):
    X, y, _ = blobs()
    model = clone(model).fit(X, y)
    everything = model.suggest(np.count_nonzero(y < 0))
    np.testing.assert_array_equal(np.sort(everything), np.flatnonzero(y < 0))
    np.testing.assert_array_equal(model.suggest(5), everything[:5])
    for bad in (0, 2.5, len(everything) + 1):
        with pytest.raises(ValueError, match=f"n={bad}"):
            model.suggest(bad)


def test_more_suggestions_than_the_pool_holds(monkeypatch):
    monkeypatch.setattr(suggestions, "_POOL", 20)
    X, y, _ = blobs()
    assert len(set(AutoClassifier().fit(X, y).suggest(50)) - set(np.flatnonzero(y >= 0))) == 50


def test_a_batch_visits_each_cluster_that_has_no_label():
    X, _, cluster = blobs((60,) * 5, distance=7)
    y = np.where(cluster < 2, draw(cluster, 3), -1)
    assert {2, 3, 4} <= set(cluster[AutoClassifier().fit(X, y).suggest(4)])


def test_suggested_labels_beat_random_ones():
    model, y = AutoClassifier(), draw(TRUTH, 1)
    for _ in range(2):
        rows = model.fit(DIGITS, y).suggest(10)
        y[rows] = TRUTH[rows]
    drawn = [hide_labels(TRUTH, 3, random_state=seed) for seed in range(3)]
    at_random = np.mean([np.mean(model.fit_predict(DIGITS, d) == TRUTH) for d in drawn])
    assert np.mean(model.fit_predict(DIGITS, y) == TRUTH) > at_random


def test_a_graph_without_weight_spares_the_search_for_every_row(monkeypatch):
    monkeypatch.setattr(build, "_ANCHORS", 600)
    X = np.random.default_rng(0).normal(size=(6000, 30))
    y, searched = np.where(np.arange(6000) < 300, X[:, 0] > 0, -1), []
    search = Neighbors.roughly

    def counting(self, queries, k):
        searched.append(len(queries))
        return search(self, queries, k)

    monkeypatch.setattr(Neighbors, "roughly", counting)
    weights = AutoClassifier().fit(X, y).view_weights_
    assert weights["rows"] == weights["local graph"] == 0
    assert 0 < max(searched) < len(X)


def test_a_few_telling_bits_are_found_in_a_long_fingerprint():
    rng = np.random.default_rng(0)
    scaffolds, truth = rng.random((25, 4096)) < 0.01, np.arange(800) % 2
    X = scaffolds[rng.integers(25, size=800)] | (rng.random((800, 4096)) < 0.01)
    X[:, :3] = truth[:, None]
    assert accuracy(AutoClassifier(), X.astype(np.float32), draw(truth, 15), truth) > 0.97


def test_a_cluster_without_a_label_is_named_in_the_users_terms():
    truth = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 3)) + 50 * np.eye(3)[truth]
    with pytest.warns(UserWarning, match="100 rows lie in separate clusters"):
        model = AutoClassifier().fit(X, np.where((np.arange(300) < 15) & (truth < 2), truth, -1))
    assert 2 in truth[model.suggest(3)]
