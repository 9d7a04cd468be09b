"""Dask arrays on a cluster of real worker processes, against the same fit in memory."""

import os
import pickle

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from reference import assert_close, mixture

import cksl

CHUNKS = ((700, 3, 0, 1297, 1000), (5, 3))
MODELS = [
    cksl.QLDSClassifier(),
    cksl.CenteredKernelClassifier(rank=80),
    cksl.CenteredKernelClassifier("cosine", alpha=1.1),
]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def data():
    X, _, truth = mixture(3000, p=8)
    X[1500] = 1e6
    y = np.where((np.arange(3000) < 9) | (np.arange(3000) > 2990), truth, np.nan)
    return X, y, truth


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("labels", [np.asarray, lambda y: da.from_array(y, 450)])
def test_same_answers_as_in_memory(client, data, model, labels):
    X, y, truth = data
    local = pickle.loads(pickle.dumps(model.fit(X, y)))
    lazy = da.from_array(X, CHUNKS)
    model.fit(lazy, labels(y))
    for result, expected in [
        (model.transduction_, local.transduction_),
        (model.label_distributions_, local.label_distributions_),
        (model.predict(lazy), local.predict(X)),
        (model.predict_proba(lazy), local.predict_proba(X)),
    ]:
        assert isinstance(result, da.Array)
        assert_close(result.compute(), expected)
    assert model.score(lazy, labels(truth)) == local.score(X, truth) > 0.8
    np.testing.assert_array_equal(model.predict(X[:50]), local.predict(X[:50]))


@pytest.mark.parametrize("alpha", [1.1, "auto"])
def test_passes_are_few_whatever_the_grid(client, alpha, tmp_path):
    X, y, _ = mixture(2000)

    def read(block):
        with open(tmp_path / "reads", "a") as log:
            log.write("x")
        return block

    lazy = da.from_array(X, (500, -1)).map_blocks(read, meta=X[:0])
    cksl.CenteredKernelClassifier(alpha=alpha, rank=50).fit(lazy, y)
    assert 4 <= len((tmp_path / "reads").read_text()) <= 7 * 4 + 1


def test_a_worker_may_die_during_the_fit(client, data, tmp_path):
    X, y, _ = data

    def die_once(block):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return block
        os._exit(1)

    lazy = da.from_array(X, (500, -1)).map_blocks(die_once, meta=X[:0])
    found = cksl.QLDSClassifier().fit(lazy, y).transduction_.compute()
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(found, cksl.QLDSClassifier().fit_predict(X, y))


@pytest.mark.parametrize(
    "model",
    [
        cksl.PoissonClassifier(),
        cksl.LaplacianClassifier("rbf"),
        cksl.CenteredKernelClassifier("knn"),
        cksl.CenteredKernelClassifier(rank=None),
    ],
    ids=str,
)
def test_what_cannot_be_distributed_says_so(data, model):
    with pytest.raises(ValueError, match="Dask array"):
        model.fit(da.from_array(data[0]), data[1])


def test_a_saved_model_predicts_without_the_training_table(data):
    X, y = data[:2]
    model = cksl.QLDSClassifier().fit(da.from_array(X, (500, -1)), y)
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes / 4
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))
    assert len(set(model.suggest(3)) - set(np.flatnonzero(y >= 0))) == 3


def test_rows_of_unknown_number_are_counted(data):
    X, y, truth = data
    whole = da.from_array(X, (500, -1))
    lazy, kept = whole[whole[:, 0] > 0], X[:, 0] > 0
    model = cksl.QLDSClassifier().fit(lazy, da.from_array(y, 500)[whole[:, 0] > 0])
    expected = cksl.QLDSClassifier().fit_predict(X[kept], y[kept])
    np.testing.assert_array_equal(model.transduction_.compute(), expected)
    for call in model.score, model.fit:
        for length in (kept.sum() - 1, kept.sum() + 1):
            with pytest.raises(ValueError, match=f"X has {kept.sum()} rows and y has {length}"):
                call(lazy, truth[:length])


def test_labels_are_judged_over_all_chunks(data):
    X, y, truth = data
    words = np.where(np.isnan(y), "", np.array(["cat", "dog", "eel"])[truth])
    words[1000] = "?"
    with pytest.raises(ValueError, match=r"unlabeled='\?'"):
        cksl.QLDSClassifier().fit(X, da.from_array(words, 450))
    words[1000] = "Cat"
    with pytest.warns(UserWarning, match=r"'Cat' \(1 row\) and 'cat'"):
        cksl.QLDSClassifier().fit(X, da.from_array(words, 450))
