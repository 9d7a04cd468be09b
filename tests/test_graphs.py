"""``AutoClassifier`` with a given graph."""

import pickle

import numpy as np
import pandas as pd
import pytest
from samples import edges
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cksl import AutoClassifier, CenteredKernelClassifier
from cksl._geometry.adjacency import read_adjacency
from cksl._geometry.views import linked
from cksl._geometry.views.homophily import homophily
from cksl._linalg.operators.graph import Graph
from cksl.model_selection import LabeledKFold, cross_val_predict

pytestmark = pytest.mark.filterwarnings("ignore:.*components of the graph")


def network(n=600, clarity=1.5, faithful=0.6, shift=0, labels=10, seed=0):
    """X, y, the graph and the truth, for three classes."""
    rng, truth = np.random.default_rng(seed), np.arange(n) % 3
    X = clarity * np.eye(3, 20)[truth] + rng.standard_normal((n, 20))
    y = np.where(np.arange(n) < 3 * labels, truth, -1)
    return X, y, edges(truth, faithful, rng, shift), truth


def accuracies(**kind):
    """The mean accuracy with both, with the features alone, and with the graph alone."""
    hits = []
    for seed in range(4):
        X, y, graph, truth = network(seed=seed, **kind)
        inputs = (X, graph), (X, None), (None, graph)
        hits.append([AutoClassifier().fit_predict(x, y, graph=g) == truth for x, g in inputs])
    return np.mean(hits, axis=(0, 2))


def scores(X, y, graph):
    return AutoClassifier().fit(X, y, graph=graph).scores_


def test_features_and_edges_together_beat_either():
    both, features, graph = accuracies(faithful=0.4)  # each alone is then about as good
    assert both > max(features, graph) + 0.04


@pytest.mark.parametrize("shift", [0, 1])
def test_two_classes_are_found_in_noisy_edges_alone(shift):
    truth, rng = np.arange(2000) % 2, np.random.default_rng(0)
    y, graph = np.where(np.arange(2000) < 10, truth, -1), edges(truth, 0.5, rng, shift)
    assert np.mean(AutoClassifier().fit_predict(None, y, graph=graph) == truth) > 0.85


def test_a_large_graph_does_without_the_graphs_of_its_features(monkeypatch):
    monkeypatch.setattr(linked, "MOST_SEARCHED", 100)
    X, y, graph, truth = network(faithful=0.8)
    model = AutoClassifier().fit(np.tile(X, 3), y, graph=graph)
    assert not {"rows", "components", "local graph"} & model.view_weights_.keys()
    assert np.mean(model.transduction_ == truth) > 0.97


def test_edges_between_unlike_classes_help():
    both, features, _ = accuracies(faithful=0.9, shift=1)
    assert both > features + 0.03


@pytest.mark.parametrize("labels", [3, 20])
def test_random_edges_do_no_harm(labels):
    both, features, _ = accuracies(clarity=2.5, faithful=0, labels=labels)
    assert both > features - 0.015


def test_a_graph_that_earns_no_weight_does_not_shape_the_decision():
    X, y, _, truth = network(clarity=3, labels=25)
    useless = edges(truth, 0, np.random.default_rng(0))
    radii = [AutoClassifier().fit(X, y, graph=g)._decision.squash.radius for g in (None, useless)]
    assert radii[1] == pytest.approx(radii[0], rel=0.2)


def test_features_that_are_noise_do_no_harm():
    both, _, graph = accuracies(clarity=0, faithful=0.8, labels=20)
    assert graph > 0.95
    assert both > graph - 0.015


def test_communities_that_are_not_the_classes_leave_curved_clusters_whole():
    X, truth = make_moons(600, noise=0.06, random_state=0)
    rng, y = np.random.default_rng(0), np.where(np.arange(600) < 12, truth, -1)
    graph = edges(rng.integers(2, size=600), 0.9, rng)
    assert np.mean(AutoClassifier().fit_predict(X, y, graph=graph) == truth) > 0.98


def test_nodes_with_equal_features_stay_apart():
    X, y, graph, truth = network(clarity=0, faithful=0.9)
    X = X[np.arange(600) // 3 % 4]  # four distinct rows, each in all three classes
    assert np.mean(AutoClassifier().fit_predict(X, y, graph=graph) == truth) > 0.95


def test_a_node_with_wild_features_keeps_its_edges_and_spoils_no_other():
    X, y, graph, truth = network(faithful=0.9)
    X[100:103] = 1e9
    hits = AutoClassifier().fit_predict(X, y, graph=graph) == truth
    assert hits[100:103].all()
    assert hits.mean() > 0.97


def test_isolated_nodes_go_by_their_features():
    X, y, graph, truth = network(clarity=3, faithful=0.9)
    kept = sparse.diags_array(1.0 * (np.arange(600) < 450))
    graph = kept @ graph @ kept
    assert np.mean((AutoClassifier().fit_predict(X, y, graph=graph) == truth)[450:]) > 0.9
    with pytest.warns(UserWarning, match="150 rows lie in components"):
        AutoClassifier().fit(None, y, graph=graph)


def test_a_graph_without_edges_leaves_the_features():
    X, y, graph, _ = network()
    found = AutoClassifier().fit_predict(X, y, graph=0 * graph)
    assert (found == AutoClassifier().fit_predict(X, y)).all()


def test_weights_count():
    _, y, graph, truth = network(faithful=0)
    weighted = graph * np.where(truth == truth[:, None], 1, 0.01)
    assert np.mean(AutoClassifier().fit_predict(None, y, graph=weighted) == truth) > 0.85


def _frame(graph):
    frame = pd.DataFrame(graph.toarray()).rename(index=str, columns=str)
    return frame[sorted(frame.columns)]


FORMS = {
    "dense": lambda graph: graph.toarray(),
    "lists": lambda graph: graph.toarray().tolist(),
    "booleans": lambda graph: graph.astype(bool),
    "bytes": lambda graph: 200 * graph.astype(np.uint8),
    "coo matrix": sparse.coo_matrix,
    "lil": sparse.lil_array,
    "reversed": lambda graph: graph.T,
    "symmetric": lambda graph: graph + graph.T,
    "loops": lambda graph: graph + 9 * sparse.eye_array(graph.shape[0]),
    "huge": lambda graph: 1e308 * graph,
    "tiny": lambda graph: 1e-300 * graph,
    "frame with sorted columns": _frame,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_graph_does_not_matter(form):
    X, y, graph, _ = network(n=150)
    given = FORMS[form](graph)
    before = pickle.dumps(given)
    np.testing.assert_allclose(scores(X, y, given), scores(X, y, graph), atol=1e-4)
    assert pickle.dumps(given) == before


def test_sparse_features_and_tables_work_like_an_array():
    X, y, graph, _ = network()
    X, model = np.maximum(X, 0), AutoClassifier()
    expected = model.fit_predict(X, y, graph=graph)
    table = pd.DataFrame(X).add_prefix("x").assign(id=np.arange(600))
    with pytest.warns(match="id"):
        assert np.mean(model.fit_predict(table, y, graph=graph) == expected) > 0.99
    assert np.mean(model.fit_predict(sparse.csr_array(X), y, graph=graph) == expected) > 0.99


@pytest.mark.parametrize("seed", range(25))
def test_any_small_graph_gives_probabilities(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 40)
    graph = (rng.random((n, n)) < rng.choice([0, 0.05, 0.4])) * rng.lognormal(0, seed, (n, n))
    graph[0, 1:] += rng.random(n - 1) < rng.choice([0, 1])  # perhaps a star
    graph[0, 1] += 1
    y = np.where(np.arange(n) < rng.integers(2, n + 1), np.arange(n) % 2, -1)
    for X in (None, rng.standard_normal((n, rng.integers(1, 5)))):
        model = AutoClassifier().fit(X, y, graph=graph)
        np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1, rtol=1e-5)
        assert sum(model.view_weights_.values()) == pytest.approx(1)


def test_new_rows_go_by_their_features_also_in_a_saved_model():
    X, y, graph, truth = network(clarity=2.5, faithful=0.8, labels=3)
    model, new = AutoClassifier().fit(X, y, graph=graph), network(clarity=2.5, seed=1)[0]
    assert sum(model.view_weights_[name] for name in ("smoothed", "graph", "self-training")) > 0.5
    assert model.score(new, truth) > 0.88
    np.testing.assert_array_equal(model.predict(X)[y < 0], model.transduction_[y < 0])
    opened = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(opened.predict_proba(new), model.predict_proba(new))


def test_a_model_without_features_says_that_it_cannot_predict():
    X, y, graph, truth = network(faithful=0.8)
    model = AutoClassifier().fit(pd.DataFrame(X).add_prefix("x"), y).fit(None, y, graph=graph)
    _, low, high = model.estimate_accuracy()
    assert low - 0.05 < np.mean(model.transduction_ == truth) < high + 0.05
    assert (y[model.suggest(3)] == -1).all()
    for new in (None, X, graph):
        with pytest.raises(ValueError, match=r"without features.*transduction_"):
            pickle.loads(pickle.dumps(model)).predict(new)


def test_a_warm_start_notices_another_graph():
    X, y, graph, _ = network(n=150)
    model = AutoClassifier(warm_start=True)
    for own in (graph, graph, network(n=150, seed=1)[2], None):
        np.testing.assert_array_equal(model.fit(X, y, graph=own).scores_, scores(X, y, own))


def test_a_pipeline_passes_the_graph_on():
    X, y, graph, _ = network(n=150)
    steps = make_pipeline(StandardScaler(), AutoClassifier())
    steps.fit(X, y, autoclassifier__graph=graph)
    np.testing.assert_allclose(steps[-1].scores_, scores(steps[0].transform(X), y, graph))


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("cv", [LabeledKFold(2), KFold(2, shuffle=True, random_state=0)])
def test_cross_validation_hides_labels_and_keeps_the_nodes(features, cv):
    X, y, graph, _ = network(n=150)
    X, model = X if features else None, AutoClassifier()
    found = cross_val_predict(model, X, y, cv=cv, method="predict_proba", graph=graph)
    for _, test in cv.split(y, y):
        hidden = y.copy()
        hidden[test] = -1
        expected = model.fit(X, hidden, graph=graph).label_distributions_
        np.testing.assert_allclose(found[test], expected[test])


def test_cross_validation_of_a_pipeline_on_a_graph():
    X, y, graph, _ = network(n=150)
    names = np.array(["ant", "bee", "cat", ""])
    steps = make_pipeline(StandardScaler(), AutoClassifier())
    found = cross_val_predict(steps, X, names[y], cv=2, graph=graph)
    expected = cross_val_predict(steps[-1], steps[0].fit_transform(X), y, cv=2, graph=graph)
    np.testing.assert_array_equal(found, names[expected])


def test_cross_validation_that_cannot_use_the_graph_says_what_can():
    X, y, graph, _ = network(n=150)
    model = AutoClassifier()
    with pytest.raises(ValueError, match="use 'predict_proba'"):
        cross_val_predict(model, X, y, method="decision_function", graph=graph)
    with pytest.raises(ValueError, match="GridSearchCV takes no graph"):
        cross_val_predict(GridSearchCV(model, {}), X, y, graph=graph)
    with pytest.raises(ValueError, match=r"model_selection\.cross_val_predict"):
        cross_val_score(model, X, y, cv=LabeledKFold(2), params={"graph": graph})


BAD = {
    "must be square": lambda X, graph: np.argwhere(graph),
    "has 149 nodes and . has 150 rows": lambda X, graph: graph[1:, 1:],
    "graph contains NaN": lambda X, graph: np.where(graph, graph, np.nan),
    "graph contains NaN or inf": lambda X, graph: sparse.csr_array(np.where(graph, np.inf, 0)),
    "negative weights": lambda X, graph: np.diag(graph.sum(axis=1)) - graph,
    "look like distances": lambda X, graph: cdist(X, X),
    "graph must hold numbers": lambda X, graph: np.where(graph, "yes", "no"),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_graph_is_refused(message):
    X, y, graph, _ = network(n=150)
    for features in (X, None):
        with pytest.raises(ValueError, match=message):
            AutoClassifier().fit(features, y, graph=BAD[message](X, graph.toarray()))


def test_nothing_to_learn_from_is_refused():
    y = network(n=150)[1]
    for graph in (None, np.eye(150)):
        with pytest.raises(ValueError, match="X is None"):
            AutoClassifier().fit(None, y, graph=graph)


def test_smoothing_is_personalized_pagerank():
    X, _, graph, _ = network(n=60)
    W = (graph + graph.T).toarray() + np.eye(60)
    step = (1 - linked.RESTART) * W / np.sqrt(np.outer(W.sum(axis=0), W.sum(axis=0)))
    powers = [np.linalg.matrix_power(step, i) for i in range(linked.ROUNDS + 1)]
    expected = (linked.RESTART * sum(powers[:-1]) + powers[-1]) @ X
    np.testing.assert_allclose(linked.smoothed(Graph(sparse.csr_array(W)), X), expected)


def test_homophily_tells_communities_from_chance_and_from_hubs():
    X, _, graph, truth = network(clarity=3)
    X, rng = (X - X.mean(axis=0)).astype(np.float32), np.random.default_rng(0)
    hubs = sparse.csr_array((np.ones(600), (np.arange(600), np.arange(600) % 30)), (600, 600))
    like, random, star = (
        homophily(Graph(read_adjacency(own)), X) for own in (graph, edges(truth, 0, rng), hubs)
    )
    assert min(like["evident"], star["evident"]) > 0.9 > 0.1 > random["evident"]
    assert like["direct"] > 0.7 > 0.1 > max(star["direct"], random["direct"])


def test_a_frame_of_edges_goes_by_the_names_of_the_nodes():
    rng, truth = np.random.default_rng(0), np.arange(150) % 3
    edges = 1.0 * (rng.random((150, 150)) < np.where(truth[:, None] == truth, 0.2, 0.01))
    names = [f"node {i}" for i in range(150)]
    y = pd.Series(np.where(np.arange(150) < 9, truth, -1), names)
    graph = pd.DataFrame(edges, names, names).sort_index().sort_index(axis=1)
    expected = AutoClassifier().fit_predict(None, y, graph=edges)
    assert (AutoClassifier().fit_predict(None, y, graph=graph) == expected).all()
    with pytest.raises(ValueError, match="index of X or y in another order"):
        AutoClassifier().fit(None, y.reset_index(drop=True)[::-1], graph=pd.DataFrame(edges))


@pytest.mark.parametrize("weights", ["counts that say nothing", "strong ties within the classes"])
def test_heavy_edges_count_as_far_as_they_should(weights):
    rng, truth = np.random.default_rng(0), np.arange(800) % 4
    idle = weights.startswith("counts")
    sources, targets = rng.integers(800, size=(2, 4000 if idle else 14_000))
    alike = rng.random(len(sources)) < (0.65 if idle else 0.15)
    targets[alike] += truth[sources[alike]] - truth[targets[alike]]
    values = np.ceil(rng.lognormal(0, 2, len(alike))) if idle else 1 + 9.0 * alike
    graph = sparse.coo_array((values, (sources, targets)), shape=(800, 800))
    y = np.where(np.arange(800) < 12, truth, -1)
    assert np.mean(AutoClassifier().fit_predict(None, y, graph=graph) == truth) > 0.92


def test_moderately_uneven_weights_stay_as_they_are():
    weights = np.where(np.arange(999) % 3, 0.1, 1)
    path = sparse.diags_array([weights], offsets=[1], format="csr")
    assert read_adjacency(path).diagonal(1) == pytest.approx(weights)


def test_suggest_seeks_the_components_that_have_no_label():
    rng, component = np.random.default_rng(0), np.arange(1200) // 40
    graph = sparse.csr_array((component == component[:, None]) & (rng.random((1200, 1200)) < 0.1))
    y = np.where((np.arange(1200) % 40 == 0) & (component < 6), component % 3, -1)
    picked = component[AutoClassifier().fit(None, y, graph=graph).suggest(12)]
    assert len(set(picked[picked >= 6])) >= 11


def test_a_far_row_is_the_most_novel_beside_a_graph():
    X, y, graph, _ = network()
    X[-1] *= 8
    model = AutoClassifier().fit(X, y, graph=graph)
    assert model.novelty().argmax() == len(X) - 1
    assert model.novelty(100 * X[:50]).min() > np.sort(model.novelty())[-2]


@pytest.mark.parametrize(
    "model", [AutoClassifier(), CenteredKernelClassifier("precomputed")], ids=["auto", "centered"]
)
def test_nodes_that_nothing_reaches_are_not_trusted(model):
    _, y, graph, truth = network(n=450, faithful=0.95)
    graph = sparse.block_diag([graph + graph.T, *[np.ones((3, 3))] * 100], "csr")
    y, truth = np.r_[y, np.full(300, -1)], np.r_[truth, np.arange(300) % 3]
    model.fit(None, y, graph=graph) if isinstance(model, AutoClassifier) else model.fit(graph, y)
    accepted = model.confident(0.9)
    assert accepted[:450].sum() > 300
    assert not accepted[450:].any()
    assert abs(model.label_distributions_[450:] - 1 / 3).max() < 0.05
    assert abs(model.estimate_shares()[0] - 1 / 3).max() < 0.05
    assert abs(model.estimate_accuracy()[0] - np.mean(model.transduction_ == truth)) < 0.05


def test_where_half_the_nodes_have_labels_the_nearest_decide():
    rng, nodes = np.random.default_rng(0), np.arange(12_000)
    truth, sources = rng.integers(3, size=2000)[nodes // 6], np.repeat(nodes, 3)
    inside = sources // 6 * 6 + rng.integers(6, size=len(sources))
    targets = np.where(rng.random(len(sources)) < 0.8, inside, rng.choice(nodes, len(sources)))
    graph = sparse.csr_array((np.ones(len(sources)), (sources, targets)))
    y = np.where(rng.random(len(nodes)) < 0.5, truth, -1)
    votes = (graph + graph.T) @ (y[:, None] == np.arange(3))
    found = AutoClassifier().fit_predict(None, y, graph=graph)
    assert np.mean((found == truth)[y < 0]) > np.mean((votes.argmax(axis=1) == truth)[y < 0])


def test_unreached_nodes_get_the_prior_times_the_class_weights():
    graph, y = sparse.block_diag([np.ones((4, 4))] * 20), np.r_[np.arange(16) // 4 % 2, [-1] * 64]
    model = AutoClassifier(class_prior=[0.8, 0.2], class_weight={0: 1, 1: 8})
    found = model.fit(None, y, graph=graph).label_distributions_[16:]
    assert abs(found - [1 / 3, 2 / 3]).max() < 1e-6


def test_a_graph_that_is_refused_leaves_no_earlier_fit():
    model = AutoClassifier().fit(np.arange(8.0)[:, None] ** 2, [0, 1] + [-1] * 6)
    with pytest.raises(ValueError, match="graph has 3 nodes"):
        model.fit(np.eye(8), [0, 1] + [-1] * 6, graph=np.ones((3, 3)))
    assert not hasattr(model, "classes_")


def test_a_graph_that_tells_only_the_side_does_not_swap_the_classes_on_it():
    rng = np.random.default_rng(0)
    truth, (a, b) = rng.integers(4, size=2000), rng.integers(2000, size=(2, 30_000))
    across = (truth[a] < 2) & (truth[b] >= 2)
    graph = sparse.csr_array((np.ones(across.sum()), (a[across], b[across])), shape=(2000, 2000))
    X = rng.normal(size=(2000, 6)) + 0.7 * np.eye(6)[truth]
    model = AutoClassifier().fit(X, np.where(np.arange(2000) < 200, truth, -1), graph=graph)
    assert np.mean((model.transduction_ == truth)[200:]) > 0.49
    assert not model.confident(0.95).any()


@pytest.mark.parametrize("form", [np.array, np.sign], ids=["numbers", "few distinct rows"])
def test_new_rows_are_no_surer_than_their_features_allow(form):
    X, y, graph, _ = network(n=900, clarity=1, faithful=0.9, labels=30)
    new, _, _, truth = network(n=1500, clarity=1, seed=1)
    X, new = form(X[:, :4]), form(new[:, :4])
    model = AutoClassifier().fit(X, y, graph=graph)
    assert model.label_distributions_.max(axis=1).mean() > 0.9
    probabilities = model.predict_proba(new)
    accuracy = np.mean(probabilities.argmax(axis=1) == truth)
    assert accuracy > 0.5
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert model.confident(0.95, new).mean() < 0.02
    assert np.mean(model.novelty(new) > model.novelty().max()) < 0.5
