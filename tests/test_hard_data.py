"""A right answer or a clear error on data that trips up graph methods."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import (
    ESTIMATORS,
    GRAPH_ESTIMATORS,
    KERNEL_ESTIMATORS,
    MODELS,
    SPECTRAL_ESTIMATORS,
    blobs,
    each,
    each_model,
    edges,
)
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import recall_score

import cksl

pytestmark = pytest.mark.filterwarnings("error")

X, Y, TRUTH = blobs()
NEW, _, NEW_TRUTH = blobs(seed=1)
AFFINITIES = np.exp(-cdist(X, X, "sqeuclidean") / 6)


def assert_distributions(probabilities):
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)


def assert_learns(model, rows, y, truth, least=0.9):
    model = clone(model).fit(rows, y)
    assert np.isfinite(model.decision_function(rows)).all()
    assert_distributions(model.label_distributions_)
    assert_array_equal(model.predict(rows)[y < 0], model.transduction_[y < 0])
    assert np.mean(model.transduction_ == truth) >= least
    return model


@each_model()
@pytest.mark.parametrize("sizes", [(50, 50), (50, 50, 50)])
def test_the_ways_to_predict_agree(model, sizes):
    model = assert_learns(model, *blobs(sizes))
    new, _, truth = blobs(sizes, seed=1)
    logits, winners = model.decision_function(new), model.predict(new)
    assert_array_equal(logits > 0 if len(sizes) == 2 else logits.argmax(axis=1), winners)
    assert_array_equal(model.predict_proba(new).argmax(axis=1), winners)
    assert model.score(new, truth) > 0.9


@each_model()
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("dtype", "scale", "shift"), [("f8", 1e30, 1e8), ("f4", 1e15, 1e4)])
def test_units_and_origin_do_not_matter(model, form, dtype, scale, shift):
    rows, new = np.round(256 * X) / 256, np.round(256 * NEW) / 256  # which the shift does not round
    plain = clone(model).fit(rows, Y)
    for a, b in [(scale, 0), (1 / scale, 0), (1, shift)]:
        moved = clone(model).fit(form((a * rows + b).astype(dtype)), Y)
        assert_array_equal(moved.transduction_, plain.transduction_)
        assert_array_equal(moved.predict(form((a * new + b).astype(dtype))), plain.predict(new))


@each_model()
def test_more_duplicates_than_neighbors(model):
    rows = np.r_[np.arange(150), np.repeat([0, 100, 101, 102], 25)]
    y = np.r_[Y, np.full(100, -1)]
    assert_learns(model, X[rows], y, TRUTH[rows])


@each_model()
def test_duplicates_with_opposite_labels(model):
    y = np.r_[Y, (Y[0] + 1) % 3]
    fitted = assert_learns(model, np.r_[X, X[:1]], y, np.r_[TRUTH, y[-1]], least=0.85)
    assert_array_equal(fitted.transduction_[[0, -1]], y[[0, -1]])


@each_model()
def test_constant_columns(model):
    padded = np.c_[np.zeros(150), X, np.full(150, 1e9 / 7)]
    assert_learns(model, padded, Y, clone(model).fit_predict(X, Y), least=0.99)


@each_model([*MODELS, cksl.CenteredKernelClassifier("cosine")])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_all_zero_row(model, form):
    assert_learns(model, form(np.r_[X[:-1], np.zeros((1, 6))]), Y, TRUTH)


@each_model()
def test_coarse_integer_features(model):
    assert_learns(model, np.round(X / 1.5).astype(int), Y, TRUTH, least=0.88)


@each_model()
@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array])
def test_one_distant_row_leaves_the_others_alone(model, form):
    plain = clone(model).fit(form(X), Y)
    spoiled = clone(model).fit(form(np.r_[X, np.full((1, 6), 1e6)]), np.r_[Y, -1])
    assert_allclose(spoiled.label_distributions_[:-1], plain.label_distributions_, atol=1e-3)
    assert_distributions(spoiled.label_distributions_)


@each_model([*MODELS, cksl.CenteredKernelClassifier("cosine")])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_new_row_far_from_all_data(model, dtype):
    model = clone(model).fit(X.astype(dtype), Y)
    far = np.outer([1e3, -1e6, 1e12, np.finfo(dtype).max / 8], np.arange(6.0))
    assert_distributions(model.predict_proba(far.astype(dtype)))


def test_a_polynomial_of_a_far_row_is_finite_or_refused():
    model = cksl.CenteredKernelClassifier("poly").fit(X.astype("f"), Y)
    assert_distributions(model.predict_proba(1e9 * NEW))
    with pytest.raises(ValueError, match="overflows float32"):
        model.predict_proba(1e20 * NEW)


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("kernel", ["knn", "rbf", "sparse", "dense"])
def test_a_component_without_a_label_is_counted(cls, kernel):
    rows, y = np.r_[X, NEW[:23] + 30], np.r_[Y, np.full(23, -1)]
    if kernel in ("sparse", "dense"):
        weights = np.exp(-cdist(rows, rows, "sqeuclidean") / 6).round(6)
        rows, kernel = sparse.csr_array(weights) if kernel == "sparse" else weights, "precomputed"
    with pytest.warns(UserWarning, match="^23 rows .* no label") as caught:
        model = cls(kernel=kernel, gamma=1 / 6).fit(rows, y)
    assert caught[0].filename == __file__
    assert_distributions(model.label_distributions_)
    assert_distributions(model.predict_proba(rows))
    assert np.mean(model.transduction_[:150] == TRUTH) > 0.85


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("gamma", [30, 300, 1e6])
def test_a_gamma_that_isolates_the_rows_is_not_silent(cls, dtype, gamma):
    with pytest.warns(UserWarning, match="no label.*gamma"):
        model = cls(kernel="rbf", gamma=gamma).fit(X.astype(dtype), Y)
    assert_distributions(model.predict_proba(NEW))


@each(SPECTRAL_ESTIMATORS)
def test_a_gamma_that_isolates_the_landmarks_is_refused(cls):
    with pytest.raises(ValueError, match="gamma"):
        cls(kernel="rbf", gamma=30, rank=40).fit(X, Y)


@each_model()
@pytest.mark.parametrize(("sizes", "labels"), [((100, 100), (30, 1)), ((180, 20), (9, 1))])
def test_neither_class_is_wiped_out(model, sizes, labels):
    for seed in range(3):
        rows, y, truth = blobs(sizes, labels, seed=seed)
        assert recall_score(truth, clone(model).fit_predict(rows, y), average=None).min() > 0.5


@each_model()
def test_class_prior_sets_the_shares(model):
    rows, y, truth = blobs((180, 20), 5, distance=4)
    found = clone(model).set_params(class_prior=[0.9, 0.1]).fit_predict(rows, y)
    assert 0.04 < found.mean() < 0.16
    assert np.mean(found == truth) > 0.93
    by_name = clone(model).set_params(class_prior={1: 10, 0: 90}).fit_predict(rows, y)
    assert_array_equal(by_name, found)


@each_model()
@pytest.mark.parametrize(
    "shape",
    [
        {"labels": 1, "distance": 6},
        {"sizes": (50, 50), "labels": 1},
        {"labels": (1, 5, 5), "distance": 6},
        {"sizes": (2, 2), "labels": 1, "distance": 20},
        {"sizes": (1, 1), "labels": 1},
        {"sizes": (50, 50), "p": 1},
        {"sizes": (15, 15), "p": 3000, "distance": 30},
    ],
    ids=str,
)
def test_extreme_shapes(model, shape):
    assert_learns(model, *blobs(**shape), least=0.85)


@each(SPECTRAL_ESTIMATORS)
def test_centered_methods_take_negative_affinities(cls):
    assert_learns(cls(kernel="precomputed"), X @ X.T, Y, TRUTH)


@each(GRAPH_ESTIMATORS)
def test_laplacians_refuse_negative_affinities(cls):
    for kernel, rows in [
        ("linear", X),
        ("precomputed", X @ X.T),
        ("precomputed", sparse.csr_array(X @ X.T)),
    ]:
        with pytest.raises(ValueError, match="negative entries"):
            cls(kernel=kernel).fit(rows, Y)


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_asymmetric_graph_is_averaged_with_its_transpose(cls, form):
    directed = AFFINITIES * (np.sort(AFFINITIES)[:, [-20]] <= AFFINITIES)
    model = assert_learns(cls(kernel="precomputed"), form(directed), Y, TRUTH)
    expected = cls(kernel="precomputed").fit(form((directed + directed.T) / 2), Y)
    assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-4)


@each_model([*MODELS, cksl.CenteredKernelClassifier(gamma=1.0)])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numpy_may_raise_on_every_floating_point_error(model, dtype):
    rows, far = X.astype(dtype), (1e3 * NEW).astype(dtype)
    model = clone(model).set_params(class_prior=[1, 1, 1])
    expected = clone(model).fit(rows, Y).predict_proba(far)
    with np.errstate(all="raise"):
        found = model.fit(rows, Y).predict_proba(far)
        assert set(np.geterr().values()) == {"raise"}
    assert_array_equal(found, expected)


def test_the_functions_also_bear_numpy_raising():
    with np.errstate(all="raise"):
        K = cksl.centered_kernel(X, gamma=20)
        f = cksl.solve(K, Y, 5.0), cksl.solve_path(K, Y, [5.0]), cksl.solve_with_norm(K, Y, 0.1)
    assert all(np.isfinite(scores).all() for scores in f)


@each(ESTIMATORS)
def test_every_bad_parameter_is_named_with_its_value(cls):
    for name in cls().get_params().keys() - {"unlabeled"}:
        for value in ("bogus", np.nan, [1.0]):
            with pytest.raises(ValueError, match=rf"^{name}=\W*(bogus|nan|1\.0)\W* is not valid; "):
                cls(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    "options",
    [
        {"gamma": 0},
        {"alpha": 0},
        {"order": 1.5},
        {"order": True},
        {"label_weight": -1},
        {"rank": 0},
        {"n_neighbors": 0},
        {"tol": 2},
        {"random_state": -1},
        {"class_prior": [0.5, 0.5, 0]},
    ],
    ids=str,
)
def test_parameters_out_of_range(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))}=.* is not valid"):
        cksl.CenteredKernelClassifier(**options).fit(X, Y)


def test_the_functions_name_bad_parameters():
    for name, call in {
        "kernel": lambda: cksl.centered_kernel(X, "bogus"),
        "gamma": lambda: cksl.centered_kernel(X, gamma=-1),
        "alpha": lambda: cksl.solve(AFFINITIES, Y, np.nan),
        "solver": lambda: cksl.solve(AFFINITIES, Y, 50.0, solver="bogus"),
        "alphas": lambda: cksl.solve_path(AFFINITIES, Y, 50.0),
        "norm": lambda: cksl.solve_with_norm(AFFINITIES, Y, 0),
    }.items():
        with pytest.raises(ValueError, match=f"^{name}=.* is not valid"):
            call()
    with pytest.raises(ValueError, match="K must be square"):
        cksl.solve(X, Y, 50.0)


@pytest.mark.parametrize("solver", ["auto", "cholesky", "eigh", "iterative"])
def test_alpha_on_an_eigenvalue_is_an_error(solver):
    K = cksl.centered_kernel(X)
    alpha = np.linalg.eigvalsh(K[Y < 0][:, Y < 0])[-2]
    with pytest.raises(np.linalg.LinAlgError, match=r"singular|eigenvalues"):
        cksl.solve(K, Y, alpha, solver=solver)
    with pytest.raises(np.linalg.LinAlgError, match=r"singular|eigenvalues"):
        cksl.CenteredKernelClassifier(alpha=alpha / np.linalg.eigvalsh(K)[-1], solver=solver).fit(
            X, Y
        )


def test_qlds_can_be_factored():
    factored, iterated = (cksl.QLDSClassifier(solver=own) for own in ("cholesky", "iterative"))
    assert_allclose(factored.fit(X, Y).scores_, iterated.fit(X, Y).scores_, atol=1e-6)


def test_only_cholesky_refuses_an_indefinite_system():
    with pytest.raises(np.linalg.LinAlgError, match="indefinite"):
        cksl.CenteredKernelClassifier(alpha=0.5, solver="cholesky").fit(X, Y)
    with pytest.warns(UserWarning, match="alpha=0.5"):
        auto = cksl.CenteredKernelClassifier(alpha=0.5).fit(X, Y)
    with pytest.warns(UserWarning, match="alpha=0.5"):
        eigh = cksl.CenteredKernelClassifier(alpha=0.5, solver="eigh").fit(X, Y)
    assert_allclose(auto.scores_, eigh.scores_, atol=1e-9)


@each([cls for cls in ESTIMATORS if "max_iter" in cls().get_params()])
def test_no_convergence_is_an_error_and_leaves_no_model(cls):
    model = cls(kernel="knn").fit(X, Y).set_params(max_iter=1)
    if "solver" in model.get_params():
        model.set_params(solver="iterative")
    with pytest.raises(np.linalg.LinAlgError, match=r"did not converge.*max_iter"):
        model.fit(X, Y)
    with pytest.raises(ValueError, match="not fitted"):
        model.predict(X)


@each_model()
@pytest.mark.parametrize("labels", [(10, 50, 50), (4, 50, 50)])
def test_unlabeled_rows_may_all_be_of_one_class(model, labels):
    rows, y, truth = blobs(labels=labels, distance=7)
    assert clone(model).fit(rows, y).score(rows, truth) > 0.93


@pytest.mark.parametrize("seed", [3, 7, 18])
def test_a_dropped_view_has_no_part_in_the_held_out_scores(seed):
    """Scaled on rows of one class, its scores for the other classes are huge."""
    rows, y, truth = blobs((100, 100, 100), labels=(10, 100, 100), distance=7, seed=seed)
    assert cksl.AutoClassifier().fit(rows, y).score(rows, truth) > 0.95


@each_model()
def test_a_class_may_have_no_unlabeled_rows(model):
    rows, y, _ = blobs((150, 150, 5), labels=5, distance=8)
    new, _, truth = blobs(distance=8, seed=1)
    assert clone(model).fit(rows, y).score(new, truth) > 0.8


@each_model()
@pytest.mark.parametrize("unlabeled", [0, 1, 2, 5, 12])
def test_a_few_unlabeled_rows_for_each_class(model, unlabeled):
    rows, y, _ = blobs((8 + unlabeled,) * 6, labels=8, distance=7)
    new, _, truth = blobs((30,) * 6, distance=7, seed=1)
    assert clone(model).fit(rows, y).score(new, truth) > 0.9


@each_model()
def test_each_class_may_be_a_component(model):
    rows, y, truth = blobs((67, 67, 66), labels=3, distance=40)
    assert_array_equal(clone(model).fit_predict(rows, y), truth)


@each(SPECTRAL_ESTIMATORS)
def test_hubs_and_isolated_labels_in_a_precomputed_graph(cls):
    rng, truth = np.random.default_rng(0), np.arange(1500) % 3
    pull = rng.pareto(1.5, 1500) + 1
    chances = np.outer(pull, pull) * np.where(truth == truth[:, None], 1, 0.1)
    edges = rng.poisson(chances * 6 / chances.sum(axis=1).mean()) * (1 - np.eye(1500))
    edges[0] = edges[:, 0] = 0
    graph, y = sparse.csr_array(edges + edges.T), np.where(np.arange(1500) < 45, truth, -1)
    with pytest.warns(UserWarning, match="components of the graph"):
        model = cls(kernel="precomputed").fit(graph, y)
    assert np.mean(model.transduction_ == truth) > 0.9
    assert model.score(graph[100:200] * 2, truth[100:200]) > 0.9


@pytest.mark.filterwarnings("ignore:.*components of the graph")
@pytest.mark.parametrize("cls", [cksl.CenteredKernelClassifier, cksl.QLDSClassifier])
def test_a_new_row_without_a_path_to_a_label_is_not_accepted(cls):
    rng, truth = np.random.default_rng(0), (np.arange(600) % 8 == 0).astype(int)
    graph = edges(truth, 0.9, rng, degree=10)
    y = np.where(np.arange(600) < 100, truth, -1)
    model = cls(kernel="precomputed").fit(graph + graph.T, y)
    accepted = model.confident(0.9, sparse.vstack([graph + graph.T, sparse.csr_array((20, 600))]))
    assert accepted[:600].mean() > 0.9
    assert not accepted[600:].any()


def test_affinities_without_an_edge_are_refused():
    with pytest.raises(ValueError, match="no edges"):
        cksl.CenteredKernelClassifier("precomputed").fit(sparse.csr_array((4, 4)), [0, 1, -1, -1])
