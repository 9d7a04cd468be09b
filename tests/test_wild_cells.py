"""Placeholders, stray cells and long tails, which would otherwise set the scale of a table."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits, load_wine

import cksl
from cksl._geometry.wild_cells import fit_repairs, repaired
from cksl._input.table import Table

pytestmark = pytest.mark.filterwarnings("error")


def some_labels(truth, each=10):
    order = np.random.default_rng(0).permutation(len(truth))
    rows = np.concatenate([order[truth[order] == c][:each] for c in np.unique(truth)])
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def accuracy(X, truth):
    y = some_labels(truth)
    return np.mean((cksl.AutoClassifier().fit_predict(X, y) == truth)[y < 0])


def repair(X):
    repairs = fit_repairs(Table(X))
    return repaired(Table(X), repairs) if repairs else X


def at_random(shape, share):
    return np.random.default_rng(1).random(shape) < share


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [-999, 9999, -999.9, -9])
def test_a_placeholder_is_as_good_as_nan(value, dtype):
    X, truth = load_wine(return_X_y=True)
    X, y, lost = (X / X.max(axis=0)).astype(dtype), some_labels(truth), at_random(X.shape, 0.05)
    lost[:, 0] = False
    with pytest.warns(UserWarning, match=f"{value} counts as missing"):
        model = cksl.AutoClassifier().fit(np.where(lost, value, X), y)
    expected = cksl.AutoClassifier().fit(np.where(lost, np.nan, X), y)
    assert_array_equal(model.label_distributions_, expected.label_distributions_)

    lost[:, 0] = True  # a column that had none at fit
    model, new = pickle.loads(pickle.dumps(model)), np.where(lost, value, X)
    wanted = expected.predict_proba(np.where(lost, np.nan, X))
    assert_array_equal(model.predict_proba(new), wanted)


def test_99_is_a_placeholder_only_where_it_stands_apart():
    rng = np.random.default_rng(0)
    answers = np.where(at_random((500, 4), 0.03), 99, rng.integers(1, 6, (500, 4)))
    age = rng.integers(18, 100, 500)
    fixed = repair(np.c_[answers, age])
    assert_array_equal(np.isnan(fixed[:, :4]), answers == 99)
    assert_array_equal(fixed[:, 4], age)
    assert not np.isnan(repair(np.c_[answers[:, :2], age])).any()  # two columns prove nothing


@pytest.mark.parametrize("placeholder", ["9999-12-31", "1900-01-01"])
@pytest.mark.parametrize("share", [0.15, 0.6])
def test_a_placeholder_date_leaves_the_other_dates_their_say(placeholder, share):
    rng, truth = np.random.default_rng(0), np.arange(600) % 2
    days = np.datetime64("2020-01-01") + (300 * truth + 50 * rng.normal(size=600)).astype(int)
    known, y = ~at_random(600, share), some_labels(truth, 30)
    table = pd.DataFrame({"noise": rng.normal(size=600)})
    table["end"] = np.where(known, days.astype(str), placeholder)
    assert np.mean((cksl.AutoClassifier().fit_predict(table, y) == truth)[known]) > 0.93


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_a_few_cells_in_the_wrong_unit_cost_little(load):
    X, truth = (own[:800] for own in load(return_X_y=True))
    wrong = np.where(at_random(X.shape, 0.01), 1000 * X, X)
    assert accuracy(wrong, truth) > accuracy(X, truth) - 0.06  # unrepaired, they cost 0.14 or more


def test_strays_in_several_columns_are_drawn_in_to_a_fence():
    X, wrong = 10 + np.random.default_rng(0).random((1000, 8)), at_random((1000, 8), 0.01)
    fixed = repair(np.where(wrong, 1000 * X, X))
    assert_array_equal(fixed[~wrong], X[~wrong])
    assert_allclose(fixed[wrong], 11.24, atol=0.03)  # a quarter of the range past the last cell


def test_amounts_do_as_well_as_their_logarithms():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3
    logs = 2 * (rng.normal(size=(3, 20))[truth] + rng.normal(size=(900, 20)))
    assert accuracy(np.exp(logs), truth) > accuracy(logs, truth) - 0.03
    assert accuracy(-np.exp(logs), truth) > accuracy(logs, truth) - 0.03


def test_a_small_balance_is_told_from_none():
    rng = np.random.default_rng(0)
    truth = (rng.random(1000) < 0.3).astype(int)
    X = np.c_[rng.normal(size=(1000, 5)), truth * rng.lognormal(6, 2, 1000)]
    assert accuracy(X, truth) > 0.93


@pytest.mark.parametrize("seed", range(20))
def test_repairs_keep_the_order_of_the_cells_and_follow_their_unit(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(100, 1000)
    X = np.c_[rng.standard_cauchy((n, 2)), rng.pareto(0.7, (n, 2)), rng.normal(size=(n, 5))]
    X[at_random(X.shape, 0.02)] = np.nan
    fixed = repair(X)
    assert_array_equal(np.isnan(fixed), np.isnan(X))
    assert not (np.diff(np.take_along_axis(fixed, X.argsort(axis=0), 0), axis=0) < 0).any()
    assert (np.nanstd(fixed, axis=0) < 0.7 * np.nanstd(X, axis=0))[:4].all()
    assert_array_equal(fixed[:, 4:], X[:, 4:])
    assert_allclose(repair(X[::-1] * 1e6)[::-1], fixed * 1e6, rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("genes", [600, 2500])
def test_raw_counts_do_as_well_as_their_logarithms(genes, form):
    rng, truth = np.random.default_rng(0), np.arange(600) % 6
    changes = rng.normal(size=(6, genes)) * at_random((6, genes), 60 / genes)
    means = (rng.lognormal(-1, 2, genes) * np.exp(changes))[truth] * rng.lognormal(0, 0.7, (600, 1))
    counts = rng.poisson(means * rng.gamma(2, 0.5, means.shape))
    assert accuracy(form(counts), truth) > accuracy(np.log1p(counts), truth) - 0.03


def test_the_columns_of_a_ledger_still_add_up():
    rng = np.random.default_rng(0)
    before, amount, other = rng.lognormal(5, 1.7, (3, 1000))
    X = np.c_[before, amount, before + rng.choice([-1, 1], 1000) * amount, other]
    fixed = repair(X)
    assert_array_equal(fixed[:, :3], X[:, :3])
    assert fixed[:, 3].max() < other.max() / 5


def test_rare_faults_of_one_sensor_stay_apart():
    rng = np.random.default_rng(0)
    truth, X = rng.choice(3, 3000, p=[0.96, 0.02, 0.02]), rng.normal(size=(3000, 6))
    X[:, 0] += np.array([0, 100, 400])[truth] * rng.lognormal(0, 0.2, 3000)
    found = cksl.AutoClassifier().fit_predict(X, np.where(np.arange(3000) < 600, truth, -1))
    assert np.mean((found == truth)[600:][truth[600:] > 0]) > 0.9


def test_sparse_rows_get_the_same_repairs():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    X = at_random((400, 6), 0.4) * np.exp(3 * rng.normal(size=(400, 6)) + 3 * truth[:, None])
    X[:, 0] = np.where(at_random(400, 0.02), 0, 2000 + rng.random(400))
    forms, y = (X, sparse.csr_array(X)), some_labels(truth)
    assert_allclose(repair(forms[1]).toarray(), repair(X))
    found = [cksl.AutoClassifier().fit(a, y).predict_proba(b * 0.9) for a in forms for b in forms]
    assert np.ptp(found, axis=0).max() < 1e-3
    forms[1].data[-1] = np.inf
    with pytest.raises(ValueError, match="inf"):
        cksl.AutoClassifier().fit(forms[1], y)


def ordinary_tables():
    rng = np.random.default_rng(0)
    normal, far = rng.normal(size=(1000, 6)), np.arange(1000) % 50
    yield pytest.param(normal, id="normal")
    yield pytest.param(rng.exponential(size=(1000, 6)), id="exponential")
    yield pytest.param(rng.poisson(0.3, (1000, 6)), id="counts")
    yield pytest.param((normal > 2) * 1e6, id="indicators")
    yield pytest.param((normal > 0) * (100 + normal), id="zero or large")
    yield pytest.param(normal + 100 * np.eye(50, 6)[far], id="a small class on each axis")
    yield pytest.param(normal + np.eye(50, 2)[far] @ np.eye(6)[[0, 0]] * [[60]], id="one far class")
    pixels = np.clip(abs(rng.standard_t(2, (1000, 100))) * np.geomspace(0.02, 2, 100), 0, 1) - 0.5
    yield pytest.param(pixels, id="many columns of one range")
    yield pytest.param(np.r_[normal, np.full((1, 6), 1e6)], id="a row of totals")


@pytest.mark.parametrize("X", list(ordinary_tables()))
def test_ordinary_columns_and_far_clusters_are_left_alone(X):
    assert repair(X) is X
