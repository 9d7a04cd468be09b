"""The neighbor searches against all pairwise distances in float64."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import assert_close
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import cksl
from cksl._geometry import inverted_file, neighbors
from cksl._geometry.inverted_file import InvertedFile
from cksl._geometry.neighbors import Neighbors, rerank
from cksl._geometry.scaling import Points
from cksl._runtime.rows import squared_norms

dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])
simd = pytest.mark.usefixtures("_each_simd_level")


@pytest.fixture(autouse=True, scope="module")
def _search_small_tables_in_float32_and_in_cells_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbors, "_RERANK_COST", 50)
        patch.setattr(inverted_file, "_FILED_PER_COLUMN", 1)
        yield


@pytest.fixture
def _approximate_small_tables(monkeypatch):
    monkeypatch.setattr(inverted_file, "EXACT_POINTS", 400)


def points_of(X):
    return Points(X, squared_norms(X))


def assert_exact(X, n, k, form=np.asarray, tolerance=1e-5):
    """Search among the first n rows, for themselves and for the others."""
    search, squares = Neighbors(points_of(form(X[:n]))), cdist(X, X[:n], "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    answers = (search.among_themselves(k), search.of(points_of(form(X[n:])), k))
    for (found, indices), truth in zip(answers, (squares[:n], squares[n:]), strict=True):
        np.testing.assert_allclose(found, np.sort(truth)[:, :k], rtol=tolerance)
        np.testing.assert_allclose(found, np.take_along_axis(truth, indices, 1), rtol=tolerance)
        assert (np.diff(np.sort(indices)) > 0).all()


def misses(X, rows, indices):
    """The share of the neighbors found for some rows that are 1% beyond their true ones."""
    squares = cdist(X[rows], X, "sqeuclidean")
    farthest = 1.01 * np.sort(squares)[:, indices.shape[1], None]
    return np.mean(np.take_along_axis(squares, indices[rows], 1) > farthest)


@simd
@dtypes
@pytest.mark.parametrize(
    ("n", "p"),
    [(8, 1), (31, 3), (32, 20), (33, 19), (2100, 2), (2100, 17), (511, 64), (700, 90), (300, 7100)],
)
def test_neighbors_are_exact(n, p, dtype):
    assert_exact(np.random.default_rng(0).standard_normal((n + 71, p)).astype(dtype), n, 7)


@given(st.integers(2, 150), st.integers(1, 70), st.integers(1, 40), st.integers(2, 50))
def test_neighbors_of_any_shape_with_ties_and_copies(n, p, k, levels):
    X = np.random.default_rng(n).integers(levels, size=(n + 3, p)).astype(np.float32)
    assert_exact(X, n, min(k, n - 1))


@pytest.mark.parametrize("kinds", [1, 5, 300])
def test_cells_with_more_copies_than_neighbors(kinds):
    rng = np.random.default_rng(0)
    assert_exact(rng.standard_normal((kinds, 4))[rng.integers(kinds, size=2200)], 2150, 9)


def test_more_neighbors_than_a_cell_holds():
    assert_exact(np.random.default_rng(0).standard_normal((2200, 3)), 2150, 200)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e9)])
@pytest.mark.parametrize(("n", "p"), [(300, 8), (2200, 8), (300, 80), (2200, 80)])
def test_distances_keep_their_digits_in_clusters_far_apart(n, p, dtype, offset):
    rng = np.random.default_rng(0)
    sites = offset * rng.standard_normal((4, p))[np.arange(n + 20) % 4]
    assert_exact((sites + rng.standard_normal(sites.shape)).astype(dtype), n, 6)


def test_sparse_distances_keep_their_digits_too():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((620, 30)) + 1e4 * np.eye(30)[np.arange(620) % 4]
    assert_exact(X.astype(np.float32), 600, 6, sparse.csr_array)


@simd
@pytest.mark.parametrize(
    ("n", "levels", "p"), [(700, 3, 12), (2100, 4, 5), (700, 2, 64), (700, 9, 64)]
)
def test_equal_distances_go_to_the_lower_index_whatever_the_rounding(n, levels, p):
    X = np.random.default_rng(0).integers(levels, size=(n, p))
    squares = cdist(X, X, "sqeuclidean") + 1e6 * np.eye(n)
    indices = Neighbors(points_of((X - X.mean(0)) / 7)).among_themselves(5)[1]
    np.testing.assert_array_equal(indices, np.argsort(squares, kind="stable")[:, :5])


def test_neighbors_are_exact_where_float32_cannot_tell_them_apart():
    X = np.random.default_rng(0).standard_normal((720, 64))
    X[::7] = 5 + 1e-4 * X[::7]
    assert_exact(X, 700, 5, tolerance=1e-3)


@simd
@dtypes
def test_reranking_all_candidates_is_exact(dtype):
    X = np.random.default_rng(0).standard_normal((40, 37)).astype(dtype)
    found = rerank(points_of(X), np.tile(np.arange(40), (40, 1)), 4)[0]
    assert_close(found, np.sort(cdist(X, X, "sqeuclidean"))[:, 1:5], 1e-6)


def table(kind, n):
    rng = np.random.default_rng(0)
    turn = rng.uniform(1, 30, n)
    latent = {
        "spiral": turn[:, None] * np.c_[np.cos(turn), np.sin(turn)] + rng.normal(0, 0.3, (n, 2)),
        "clusters": 3 * rng.standard_normal((20, 8))[np.arange(n) % 20] + rng.normal(size=(n, 8)),
        "heavy tails": rng.standard_cauchy((n, 6)),
        "noise": rng.standard_normal((n, 24)),
    }[kind]
    return (latent @ np.linalg.qr(rng.normal(size=(24, latent.shape[1])))[0].T).astype(np.float32)


@pytest.mark.usefixtures("_approximate_small_tables")
@pytest.mark.parametrize("kind", ["spiral", "clusters", "heavy tails", "noise"])
def test_a_large_table_is_searched_as_far_as_it_needs(kind):
    X = table(kind, 8000)
    file = InvertedFile(X)
    wrong = misses(X, np.arange(0, 8000, 8), file.among_themselves(10, file.plan(10).reach)[1])
    assert wrong == 0 if kind == "spiral" else 0 < wrong < 0.055
    assert (file.plan(10).cost > 0.2) == (kind == "noise")


@pytest.mark.usefixtures("_approximate_small_tables")
def test_a_rough_search_finds_most_neighbors_and_reports_their_true_distances():
    X, queries = np.random.default_rng(0).normal(size=(2, 5000, 12))
    squares, indices = Neighbors(points_of(X)).roughly(points_of(queries), 5)
    true = cdist(queries, X, "sqeuclidean")
    assert_close(squares, np.take_along_axis(true, indices, 1))
    assert 0.6 < np.mean(squares <= np.sort(true)[:, [4]] * 1.01) < 0.9


def test_the_answer_does_not_jump_where_the_search_stops_being_exact():
    X = table("clusters", inverted_file.EXACT_POINTS + 1)
    before, after = (Neighbors(points_of(rows)).among_themselves(10)[1] for rows in (X[:-1], X))
    assert np.mean(np.any(before != after[:-1], axis=1)) < 0.02


@pytest.mark.usefixtures("_approximate_small_tables")
def test_many_long_rows_are_filed_if_that_saves_distances():
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((3000, 72))
    assert misses(noise, np.arange(300), Neighbors(points_of(noise)).among_themselves(5)[1]) == 0
    X = np.tile(table("clusters", 3000), 3)
    assert 0 < misses(X, np.arange(1000), Neighbors(points_of(X)).among_themselves(5)[1]) < 0.055


@pytest.mark.usefixtures("_approximate_small_tables")
def test_neighbors_depend_on_neither_threads_nor_batches():
    X, answers = table("clusters", 6050), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            search = Neighbors(points_of(X[50:]))
            answers.append(search.among_themselves(8))
    np.testing.assert_array_equal(*answers)
    alone = [search.of(points_of(row[None]), 8) for row in X[:50]]
    np.testing.assert_array_equal(np.concatenate(alone, axis=1), search.of(points_of(X[:50]), 8))


@pytest.mark.usefixtures("_approximate_small_tables")
def test_a_fit_leaves_its_file_to_predict_and_a_loaded_model_builds_the_same(monkeypatch):
    X, y = table("clusters", 5300), np.full(5000, -1)
    y[:40] = np.arange(40) % 2
    built = []
    monkeypatch.setattr(
        neighbors, "InvertedFile", lambda rows: built.append(1) or InvertedFile(rows)
    )
    model = cksl.CenteredKernelClassifier(kernel="knn").fit(X[:5000], y)
    expected = model.predict_proba(X[5000:])
    assert len(built) == 1
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(X[5000:]), expected
    )
    assert len(built) == 2
    sent = pickle.loads(pickle.dumps(model._predictor))  # as Dask sends it to a worker
    np.testing.assert_array_equal(sent(X[5000:]), model._predictor(X[5000:]))
    assert len(built) == 2


def test_two_spirals_in_a_large_table_are_told_apart():
    rng, truth = np.random.default_rng(0), np.arange(40_000) % 2
    turn = np.sqrt(rng.uniform(0.05, 1, len(truth))) * 6 * np.pi
    plane = turn[:, None] * np.c_[np.cos(turn + np.pi * truth), np.sin(turn + np.pi * truth)]
    X = (plane + rng.normal(0, 0.25, plane.shape)) @ np.linalg.qr(rng.normal(size=(12, 2)))[0].T
    model = cksl.AutoClassifier().fit(X, np.where(np.arange(len(X)) < 10, truth, -1))
    assert np.mean(model.transduction_ == truth) > 0.99
