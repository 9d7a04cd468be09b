"""Dask arrays on a cluster of real worker processes, against the same fit in memory."""

import os
import pickle
from unittest import mock

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster
from reference import assert_close, mixture
from samples import blobs, each, each_model
from scipy import sparse
from sklearn.base import clone

import cksl
from cksl._estimators import auto, held_rows, kernel_base
from cksl._input.table import read_table
from cksl._runtime import memory

CHUNKS = ((700, 3, 0, 1297, 1000), (5, 3))
MODELS = [
    cksl.QLDSClassifier(),
    cksl.CenteredKernelClassifier(rank=80),
    cksl.CenteredKernelClassifier("cosine", alpha=1.1),
    cksl.AutoClassifier(),
]
TAKE_DASK = [cksl.AutoClassifier, cksl.CenteredKernelClassifier, cksl.QLDSClassifier]
SAMPLE = 400


@pytest.fixture
def _small_sample(monkeypatch):
    """Most rows stay on the workers, as they do for a large array."""
    for module in (auto, kernel_base):
        monkeypatch.setattr(module, "_SAMPLE_ROWS", SAMPLE)


sampled = pytest.mark.usefixtures("_small_sample")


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


@pytest.fixture(scope="module")
def by_class():
    """Rows sorted by class, in chunks of which no two classes share one."""
    X, y, truth = blobs((1500, 1000, 500), labels=15, distance=5)
    order = np.argsort(truth, kind="stable")
    return X[order], y[order], truth[order], da.from_array(X[order], (500, -1))


@sampled
@each(TAKE_DASK)
def test_a_fit_on_a_sample_is_within_a_point_of_the_fit_in_memory(client, by_class, cls):
    X, y, truth, lazy = by_class
    model = cls().fit(lazy, da.from_array(y, 450))
    assert len(model._sample.rows) <= SAMPLE + 45
    assert isinstance(model.transduction_, da.Array)
    found = model.transduction_.compute()
    assert np.mean(found == truth) > np.mean(cls().fit_predict(X, y) == truth) - 0.01
    np.testing.assert_array_equal(found[y >= 0], y[y >= 0])
    np.testing.assert_allclose(model.estimate_shares()[0], np.bincount(truth) / 3000, atol=0.04)

    saved = pickle.loads(pickle.dumps(model))
    assert len(pickle.dumps(model)) < 2 * X.nbytes
    np.testing.assert_array_equal(saved.predict(X)[y < 0], found[y < 0])
    np.testing.assert_array_equal(saved.predict(lazy).compute(), model.predict(X))
    for call in saved.suggest, saved.novelty, saved.confident, saved.estimate_shares:
        with pytest.raises(ValueError, match="without its rows"):
            call()


@sampled
@each([cksl.AutoClassifier, cksl.QLDSClassifier])
def test_the_labeling_loop_speaks_of_the_rows_of_x(client, by_class, cls):
    X, y, truth, _ = by_class
    X, y, wrong = X.copy(), y.copy(), [1400, 2900]
    X[wrong], y[wrong] = 1.5 * X[truth == 1].mean(axis=0), [0, 2]
    model = cls().fit(da.from_array(X, (500, -1)), y)
    assert sorted(model.suspects(2)) == wrong
    doubt = 1 - model.label_distributions_.compute().max(axis=1)
    assert np.median(doubt[model.suggest(5)]) > np.quantile(doubt, 0.75)
    assert_close(model.novelty().compute(), model.novelty(X), 1e-3)
    accepted = model.confident(0.9)
    assert accepted.shape == y.shape
    assert accepted[y < 0].any()
    assert not accepted[y >= 0].any()
    with pytest.raises(ValueError, match="in the fit's sample"):
        model.suggest(2 * SAMPLE)


@sampled
def test_the_overview_maps_the_sample(by_class, monkeypatch):
    from cksl.plot import _overview

    monkeypatch.setattr(_overview, "_flattened", lambda layout: layout[:, :2])
    figure = cksl.plot.overview(cksl.AutoClassifier().fit(by_class[3], by_class[1]))
    assert "3,000 rows" in figure.get_suptitle()


@sampled
@pytest.mark.parametrize("chunks", [CHUNKS, ((1500, 1, 1499), -1)])
def test_every_row_but_an_outlier_enters_the_gram_matrix(client, data, chunks):
    X, y, _ = data
    model = cksl.QLDSClassifier(alpha_l=1, alpha_u=0.9)
    local = clone(model).fit(X, y)
    model.fit(da.from_array(X, chunks), y)
    assert 1500 not in model._sample.rows
    assert_close(np.delete(model.scores_.compute(), 1500, 0), np.delete(local.scores_, 1500, 0))
    assert model.reg_ == pytest.approx(local.reg_, rel=1e-3)


@sampled
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_refused_outside_the_sample(data, value):
    X = data[0].copy()
    X[1500] = value
    with pytest.raises(ValueError, match="NaN or infinity"):
        cksl.QLDSClassifier().fit(da.from_array(X, CHUNKS), data[1])


@sampled
def test_auto_fills_missing_cells_on_the_workers(client, by_class):
    X, y, truth, _ = by_class
    X = np.c_[X, np.full(len(X), np.nan)]
    X[::7, 4] = np.nan
    with pytest.warns(UserWarning, match="column 6 is left out"):
        model = cksl.AutoClassifier().fit(da.from_array(X, (500, -1)), y)
    found = model.transduction_.compute()
    np.testing.assert_array_equal(found[y < 0], model.predict(X)[y < 0])
    assert np.mean(found == truth) > 0.95


@sampled
def test_a_warm_start_sees_a_change_outside_the_sample(data):
    X, y = data[0].copy(), data[1]
    source = da.arange(3000, chunks=500).map_blocks(lambda i: X[i], new_axis=1, chunks=(500, 8))
    model = cksl.QLDSClassifier(warm_start=True)
    with dask.config.set(scheduler="synchronous"):  # so that the source reads this very X
        before = model.fit(source, y).reg_
        X[np.delete(np.arange(3000), model._sample.rows)] *= 2
        assert model.fit(source, y).reg_ > 2 * before


def test_wide_rows_make_the_sample_smaller_and_too_many_labels_are_refused():
    rng, labeled = np.random.default_rng(0), np.arange(0)
    wide = read_table(da.zeros((10**6, 2**14), dtype=np.float32, chunks=(10**4, -1)))
    with mock.patch.object(memory, "available", return_value=4e9):
        assert len(held_rows.draw_rows(wide, labeled, 2**17, rng)) == 2**14
        with pytest.raises(MemoryError, match="100,000 labeled rows"):
            held_rows.draw_rows(wide, np.arange(10**5), 2**17, rng)


@sampled
@each_model(
    [
        *(cls(warm_start=True) for cls in TAKE_DASK),
        cksl.CenteredKernelClassifier(alpha=1.1, order=3, rank=50),
        cksl.CenteredKernelClassifier("cosine"),
    ]
)
@pytest.mark.parametrize("hard", [False, True])
def test_a_fit_reads_each_chunk_at_most_three_times(client, model, hard, tmp_path):
    X, y, truth = mixture(2000)
    if hard:  # outliers of two sizes, and many labels
        y = np.where(np.arange(2000) % 2, truth, -1)
        X[0:2000:250], X[1000] = 1e3, 1e9

    def read(block, block_id=None):
        with open(tmp_path / str(block_id[0]), "a") as log:
            log.write("x")
        return block

    source = da.from_array(np.c_[X, y], (500, -1)).map_blocks(read, meta=X[:0])
    if hard:  # the length is unknown, and y comes from the same source
        source = source[source[:, 0] > -2]
        y = source[:, -1]
    clone(model).fit(source[:, :-1], y)
    reads = [len(log.read_text()) for log in tmp_path.iterdir()]
    assert len(reads) == 4
    assert max(reads) <= 3
    assert set(reads) == {1 + hard + (not isinstance(model, cksl.AutoClassifier))}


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


def test_a_graph_beside_a_dask_array_is_refused(data):
    with pytest.raises(ValueError, match="Dask array"):
        cksl.AutoClassifier().fit(da.from_array(data[0]), data[1], graph=sparse.eye_array(3000))


def test_the_theory_refuses_a_dask_array(data):
    with pytest.raises(ValueError, match="Dask array"):
        cksl.theory.estimate_mixture(da.from_array(data[0]), data[1])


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


def test_masked_cells_are_missing():
    X, y, _ = blobs()
    masked = np.ma.masked_array(X, np.arange(X.size).reshape(X.shape) % 101 == 0)
    lazy = cksl.AutoClassifier().fit(da.from_array(masked, chunks=50), y)
    assert_close(lazy.scores_.compute(), cksl.AutoClassifier().fit(masked, y).scores_, 1e-3)


def test_text_and_no_rows_are_refused_in_words():
    X, y, _ = blobs()
    lazy, text = da.from_array(X, chunks=50), np.where(X > 0, "up", "down").astype(object)
    with pytest.raises(ValueError, match="map_partitions"):
        cksl.AutoClassifier().fit(da.from_array(text, chunks=50), y)
    with pytest.raises(ValueError, match="map_partitions"):
        cksl.AutoClassifier().fit(text, y).predict(da.from_array(text, chunks=50))
    with pytest.raises(ValueError, match="0 samples"):
        cksl.QLDSClassifier().fit(X, y).predict(lazy[lazy[:, 0] > 1e9])
