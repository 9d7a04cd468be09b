"""Kinds of tables on which plain distances or plain least squares go wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.signal import lfilter
from sklearn.preprocessing import normalize

import cksl
from cksl._geometry.summary import summarize
from cksl._geometry.views.column_scales import ColumnScales
from cksl._inference.placement import Placement
from cksl._input.table import Table


def accuracy(X, truth, labels, cls=cksl.AutoClassifier):
    y = np.where(np.arange(len(truth)) < labels, truth, -1)
    return np.mean((cls().fit_predict(X, y) == truth)[labels:])


@pytest.mark.parametrize("cls", [cksl.AutoClassifier, cksl.QLDSClassifier])
def test_middle_grades_are_not_masked(cls):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 15))
    score = X @ rng.normal(size=15)
    grades = np.digitize(score, np.quantile(score, [0.2, 0.4, 0.6, 0.8]))
    assert accuracy(X, grades, 500, cls) > 0.72  # the plain scores give 0.6


@pytest.mark.parametrize("cls", [cksl.CenteredKernelClassifier, cksl.QLDSClassifier])
def test_classes_that_share_a_cluster_are_not_swapped(cls):
    hits = []
    for rng in np.random.default_rng(0).spawn(4):
        truth = rng.integers(4, size=800)
        X = rng.normal(size=(800, 9)) + 0.7 * np.eye(9)[truth]
        X[:, 6:] += 30 * (truth[:, None] // 2)
        hits.append(accuracy(X, truth, 40, cls))
    assert np.mean(hits) > 0.5  # what a coin gets, once it knows the cluster


@pytest.mark.parametrize("column", range(3))
def test_a_class_may_be_a_range_of_one_column(column):
    X = np.random.default_rng(0).normal(size=(1000, 40))
    assert accuracy(X, (abs(X[:, column]) > 0.7).astype(int), 120) > 0.93


def test_idle_categories_do_not_drown_an_embedding():
    rng, truth = np.random.default_rng(0), np.arange(900) % 6
    vectors = 0.25 * rng.normal(size=(6, 300))[truth] + rng.normal(size=(900, 300))
    vectors += 0.12 * rng.normal(size=(900, 20)) @ rng.normal(size=(20, 300))
    table = pd.DataFrame(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).add_prefix("e")
    mixed = table.assign(**{name: rng.choice(list("vwxyz"), 900) for name in "ab"})
    assert accuracy(mixed, truth, 30) > accuracy(table, truth, 30) - 0.03


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_units_of_indicators(form):
    rng, rows = np.random.default_rng(0), np.arange(1000)
    numbers = rng.normal(size=(1000, 3)) * [0.01, 0.1, 50]
    X = np.c_[numbers, 7 * (rows < 500), 3 + (rows < 10), rows % 3, np.ones(1000)]
    scales = ColumnScales.of(summarize(Table(form(X))))
    expected = [1, 1, 1, 1, np.sqrt(4 * 0.01 * 0.99), 1, 0]
    assert_allclose((X * scales.standard.factor).var(axis=0), expected, atol=1e-9)
    spreads, median = X.std(axis=0), np.median(X.std(axis=0)[[0, 1, 2, 5]])
    own = spreads * scales.own_units.factor / scales.own_units.factor[0]
    assert_allclose(own, np.where(np.arange(7) == 3, median, spreads))


def test_labels_from_one_end_are_no_other_batch():
    X = np.random.default_rng(0).normal(size=(1200, 8))
    X = X[np.argsort(-X[:, 0])]
    assert Placement.of(X[:150:2], np.arange(75) % 2, X[1::4]).another_batch < 0.1
    assert Placement.of(X[::8] + 1.5, np.arange(150) % 2, X[1::4]).another_batch == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_allows_for_labels_from_one_stretch_of_time(seed):
    series = lfilter([0.14], [1, -0.99], np.random.default_rng(seed).normal(size=(9, 2300)))[
        :, 300:
    ]
    score = 0.6 * series[0] + series[8]  # mostly a cause that X lacks
    truth = (score > np.median(score[:200])).astype(int)
    model = cksl.AutoClassifier().fit(series[:8].T, np.where(np.arange(2000) < 200, truth, -1))
    assert model.estimate_accuracy()[1] < 0.55  # it is no better than chance on the later rows


def test_two_tight_clusters_of_numbers_are_no_indicator():
    rng, flag = np.random.default_rng(0), np.arange(200) % 2
    filled = np.where(np.arange(200) < 20, 0.5, flag)
    X = np.c_[flag + rng.normal(0, 0.01, 200), flag, filled, np.arange(200) % 3]
    assert ColumnScales.of(summarize(Table(X))).indicators.tolist() == [False, True, True, False]


@pytest.mark.parametrize("p", [2000, 5000])
def test_a_few_markers_are_found_among_thousands_of_columns(p):
    X, truth = np.random.default_rng(0).normal(size=(200, p)), np.arange(200) % 2
    X[:, -5:] += 2.5 * truth[:, None]
    assert accuracy(X, truth, 40) > 0.9


def test_a_pattern_of_gaps_may_be_all_that_tells_the_classes():
    rng, truth = np.random.default_rng(0), np.arange(1000) % 4
    lost = rng.random((1000, 20)) < rng.choice([0.1, 0.7], (4, 20))[truth]
    X = np.where(lost, np.nan, rng.normal(size=(1000, 20)))
    assert accuracy(X, truth, 20) > accuracy(np.c_[np.nan_to_num(X), lost], truth, 20) - 0.03 > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_known_positives_and_a_few_negatives_are_no_other_batch(seed):
    truth = (np.arange(3000) < 250).astype(int)
    X = np.random.default_rng(seed).normal(size=(3000, 20)) + 1.5 * truth[:, None]
    y = np.where((np.arange(3000) < 150) | (np.arange(3000) >= 2990), truth, -1)
    assert np.mean(cksl.AutoClassifier().fit_predict(X, y) == truth) > 0.9


@pytest.mark.parametrize("n", [3000, 36_000])
def test_a_category_with_a_long_tail_may_set_the_class(n):
    rng, odds = np.random.default_rng(0), 1 / np.arange(5, 125)
    merchant = rng.choice(120, n, p=odds / odds.sum())
    truth = rng.integers(4, size=120)[merchant]
    table = pd.DataFrame({"merchant": [f"m{j}" for j in merchant], "amount": rng.normal(size=n)})
    y = np.where(np.arange(n) < 700, truth, -1)
    assert np.mean(cksl.AutoClassifier().fit_predict(table, y) == truth) > 0.95


def test_amounts_beside_a_text_do_not_drown_it():
    rng, truth = np.random.default_rng(0), np.arange(800) % 2
    odds = 0.004 * (1 + 3 * (np.arange(3000) < 600) * (np.arange(3000) % 2 == truth[:, None]))
    words = normalize(rng.poisson(odds * 300 / np.arange(30, 3030) ** 0.8))
    y = np.where(np.arange(800) < 60, truth, -1)
    amounts = np.c_[rng.normal(500, 200, 800), rng.integers(18, 80, 800)]
    alone, both = (
        np.mean(cksl.AutoClassifier().fit_predict(sparse.csr_array(X), y) == truth)
        for X in (words, np.c_[words, amounts])
    )
    assert both > alone - 0.05 > 0.8
    X = np.c_[words, amounts]
    variances = ColumnScales.of(summarize(Table(X))).own_units.coordinates(X).var(axis=0)
    assert variances[-2:].sum() < variances[:-2].sum() / 4


def beside_noise(rng, n, **columns):
    return pd.DataFrame(rng.normal(size=(n, 6))).add_prefix("x").assign(**columns)


@pytest.mark.filterwarnings("ignore:In X")
@pytest.mark.parametrize("absent", [np.nan, 0, None], ids=["NaN", "zero", "text"])
def test_having_an_id_may_tell_the_class(absent):
    rng = np.random.default_rng(0)
    truth, ids = (rng.random(1000) < 0.6).astype(int), rng.permutation(1000) + 5000
    column = np.where(truth, np.char.add("c", ids.astype(str)) if absent is None else ids, absent)
    y = np.where(np.arange(1000) < 100, truth, -1)
    found = cksl.AutoClassifier().fit_predict(beside_noise(rng, 1000, claim_id=column), y)
    assert np.mean(found == truth) > 0.95


def test_rare_gaps_may_mark_a_rare_class():
    rng, truth = np.random.default_rng(0), (np.arange(2000) % 70 == 0).astype(int)
    table = beside_noise(rng, 2000, lab=np.where(truth, np.nan, rng.normal(size=2000)))
    found = cksl.AutoClassifier().fit_predict(table, np.where(np.arange(2000) < 500, truth, -1))
    assert found[500:][truth[500:] == 1].mean() > 0.9


def test_thousands_of_indicators_do_not_hide_a_number():
    rng = np.random.default_rng(0)
    ratio, y = rng.random(2500), np.full(2500, -1)
    levels = {f"c{j}": [f"v{i}" for i in rng.integers(550, size=2500)] for j in range(5)}
    table = (1000 * beside_noise(rng, 2500)).assign(ratio=ratio, **levels)
    y[:120] = ratio[:120] > 0.5
    model = cksl.AutoClassifier().fit(table, y)
    assert np.mean(model.transduction_ == (ratio > 0.5)) > 0.9
    assert model.view_weights_["columns"] > 0.5
