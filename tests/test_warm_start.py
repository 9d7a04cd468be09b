"""A warm start reuses the geometry exactly when a cold fit would build the same one."""

import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from samples import ESTIMATORS, MODELS, blobs, each, each_model
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

import cksl

Centered = cksl.CenteredKernelClassifier


@pytest.fixture
def builds(monkeypatch):
    """Weak references to the geometries that have been built."""
    built = []
    for cls in ESTIMATORS:

        def build(self, nodes, original=cls._build, **data):
            geometry = original(self, nodes, **data)
            built.append(weakref.ref(geometry))
            return geometry

        monkeypatch.setattr(cls, "_build", build)
    return built


def warm(model):
    return clone(model).set_params(warm_start=True)


def assert_as_cold(model, X, y):
    cold = clone(model).set_params(warm_start=False).fit(X, y)
    assert_array_equal(model.scores_, cold.scores_)
    assert_array_equal(model.predict_proba(X[:20] * 1.01), cold.predict_proba(X[:20] * 1.01))


@each_model([*MODELS, Centered(rbf_kernel), cksl.QLDSClassifier(kernel="cosine")])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_new_labels_reuse_the_geometry(builds, model, form):
    X, y, truth = blobs()
    more = np.where(np.arange(len(y)) % 3, -1, np.minimum(truth, 1))
    model = warm(model).fit(form(X), y).fit(form(X), more)
    assert len(builds) == 1
    assert_as_cold(model, form(X), more)


@each_model()
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_edit_in_place_is_seen(model, form):
    X, y, _ = blobs()
    X = form(X)
    model = warm(model).fit(X, y)
    X[77, 3] += 0.5
    assert_as_cold(model.fit(X, y), X, y)


@each_model()
def test_an_edit_of_the_first_array_does_not_reach_a_fit_on_its_copy(model):
    X, y, _ = blobs()
    model, same = warm(model).fit(X, y), X.copy()
    X[:] = X[::-1]
    assert_as_cold(model.fit(same, y), same, y)


@pytest.mark.parametrize(
    ("model", "change", "rebuilds"),
    [
        (Centered(), {"gamma": 0.5}, True),
        (Centered(), {"kernel": "poly"}, True),
        (Centered(rank=20), {"random_state": 1}, True),
        (Centered(rank=20), {"rank": 30}, True),
        (cksl.PoissonClassifier(), {"n_neighbors": 20}, True),
        (cksl.AutoClassifier(), {"random_state": 1}, True),
        (Centered(), {"alpha": 3, "class_prior": [1, 2, 3]}, False),
        (Centered(order=2), {"order": 3}, False),
        (Centered(), {"tol": 1e-9}, True),
        (cksl.LaplacianClassifier(), {"laplacian": "symmetric"}, False),
    ],
    ids=repr,
)
def test_only_the_parameters_of_the_geometry_rebuild_it(builds, model, change, rebuilds):
    X, y, _ = blobs()
    model = warm(model).fit(X, y).set_params(**change).fit(X, y)
    assert len(builds) == 1 + rebuilds
    assert_as_cold(model, X, y)


def test_a_generator_draws_as_in_cold_fits():
    X, y, _ = blobs()
    models = [
        Centered(rank=20, random_state=np.random.default_rng(0), warm_start=flag)
        for flag in (False, True)
    ]
    assert_array_equal(*(model.fit(X, y).fit(X, y).scores_ for model in models))


def test_a_callable_kernel_that_has_changed_is_seen():
    X, y, _ = blobs()
    options = {"gamma": 0.1}
    model = Centered(lambda a, b: rbf_kernel(a, b, **options), warm_start=True).fit(X, y)
    options["gamma"] = 0.2
    assert_as_cold(model.fit(X, y), X, y)


@each_model()
@pytest.mark.filterwarnings("ignore:.*hold no label")
def test_labels_that_bring_rows_back(model):
    X, y, _ = blobs()
    X, y = np.r_[X, X[:15] + 20, 1e4 * X[:1]], np.r_[y, [-1] * 16]
    model = warm(model).fit(X, y)
    for row in (150, -1):  # in a cluster that no label had reached, and the row that was set aside
        y[row] = 0
        assert_as_cold(model.fit(X, y), X, y)


def test_further_data_of_a_subclass_join_the_key(builds):
    class WithGraph(cksl.PoissonClassifier):
        def fit(self, X, y, graph):
            return self._fit(X, y, graph=graph)

    X, y, _ = blobs()
    graph = sparse.csr_array(rbf_kernel(X))
    model = WithGraph(warm_start=True).fit(X, y, graph).fit(X, y, graph.copy())
    assert len(builds) == 1
    graph.data[5] += 1
    model.fit(X, y, graph)
    assert len(builds) == 2


@each(ESTIMATORS)
def test_the_geometry_is_held_only_for_a_warm_start_and_never_saved(builds, cls):
    X, y, _ = blobs()
    model = cls(warm_start=True).fit(X, y)
    size = len(pickle.dumps(model))
    assert builds[0]() is not None
    model.set_params(warm_start=False).fit(X, y)
    assert [built() for built in builds] == [None, None]
    assert size == pytest.approx(len(pickle.dumps(model)), abs=50)


@each(ESTIMATORS)
@pytest.mark.parametrize("fault", ["labels", "rows", "parameter"])
def test_a_failed_fit_leaves_nothing(cls, fault):
    X, y, _ = blobs()
    fitted = cls(warm_start=True).fit(X, y)
    for model in (pickle.loads(pickle.dumps(fitted)), fitted):
        model.note = "the user's own"
        model.set_params(class_prior=[1] if fault == "parameter" else None)
        with pytest.raises(ValueError, match=r"class|NaN"):
            model.fit(X * np.nan if fault == "rows" else X, np.minimum(y, 2 * (fault != "labels")))
        assert set(vars(model)) == {*model.get_params(), "note"}
        with pytest.raises(NotFittedError):
            model.predict(X)
