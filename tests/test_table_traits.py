"""The traits by which the defaults tell a survey from measurements, and what follows from them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from cksl import AutoClassifier
from cksl._geometry.nodes import Nodes
from cksl._geometry.views.build import build_views
from cksl._input.table import read_table


def traits(X):
    return build_views(Nodes(read_table(X)), np.random.default_rng(0), graphs=False).features.traits


@pytest.mark.parametrize("rounded", [0, 5, 20])
def test_discrete_is_the_share_of_columns_with_few_values(rounded):
    X = np.random.default_rng(0).normal(size=(800, 20))
    X[:, :rounded] = X[:, :rounded].round()
    assert traits(X)["discrete"] == pytest.approx(rounded / 20, abs=0.02)


def test_counts_of_words_are_not_discrete():
    counts = np.random.default_rng(0).poisson(0.04, size=(600, 1500)).astype(float)
    assert traits(counts)["discrete"] == traits(sparse.csr_array(counts))["discrete"] == 0


@pytest.mark.parametrize("shared", [0, 0.5, 1.5])
def test_correlated_follows_the_correlation_matrix(shared):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 12)) + shared * rng.normal(size=(2000, 1))
    expected = np.log(np.square(np.corrcoef(X.T)).sum(axis=0).mean()) / 2 - 0.5
    assert traits(X * np.geomspace(1, 1000, 12))["correlated"] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("towns", [0, 100, 300])
def test_a_category_with_many_levels_does_not_hide_a_small_difference_of_two_amounts(towns):
    rng = np.random.default_rng(0)
    income, margin = rng.lognormal(size=1000), rng.normal(size=1000)
    table = pd.DataFrame({"income": income, "spending": income + 0.1 * margin})
    if towns:
        table["town"] = [f"town {i}" for i in rng.integers(towns, size=1000)]
    truth = (margin > 0).astype(int)
    y = np.where(np.arange(1000) < 80, truth, -1)
    assert np.mean(AutoClassifier().fit(table, y).transduction_ == truth) > 0.85
