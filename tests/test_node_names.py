"""Frames whose names say how their rows and columns go together."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from samples import ESTIMATORS

import cksl
from cksl.model_selection import cross_val_predict

RNG = np.random.default_rng(0)
TRUTH, IDS = RNG.integers(3, size=150), RNG.permutation(150) + 1000
EDGES = 1.0 * (RNG.random((150, 150)) < np.where(TRUTH[:, None] == TRUTH, 0.2, 0.01))
X = pd.DataFrame(RNG.normal(size=(150, 4)) + np.eye(4)[TRUTH], IDS)
Y = pd.Series(np.where(np.arange(150) < 30, TRUTH, -1), IDS)
SORTED = pd.DataFrame(EDGES, IDS, IDS).sort_index().sort_index(axis=1)


@pytest.mark.parametrize(
    "graph",
    [
        pd.read_csv(io.StringIO(SORTED.to_csv()), index_col=0),
        SORTED.rename(index=str, columns=str),
        SORTED.rename(columns=float),
        SORTED.set_axis(pd.CategoricalIndex(SORTED.index)),
    ],
)
def test_names_match_as_numbers_or_as_text(graph):
    found, expected = (cksl.AutoClassifier().fit(X, Y, graph=own) for own in (graph, EDGES))
    assert_array_equal(found.scores_, expected.scores_)


def test_one_name_that_differs_does_not_match_the_rest_by_position():
    renamed = {IDS[0]: 7}
    with pytest.raises(ValueError, match=f"no node named {IDS[0]}"):
        cksl.AutoClassifier().fit(X, Y, graph=SORTED.rename(index=renamed, columns=renamed))
    in_order = SORTED.loc[IDS, IDS].rename(index=renamed, columns=renamed)
    found, expected = (cksl.AutoClassifier().fit(X, Y, graph=own) for own in (in_order, EDGES))
    assert_array_equal(found.scores_, expected.scores_)


@pytest.mark.parametrize(
    "index", [np.delete(np.arange(155), [3, 9, 20, 21, 70]), np.arange(150) % 100]
)
def test_a_graph_numbered_from_one_goes_by_position_beside_a_leftover_index(index):
    graph = pd.DataFrame(EDGES, range(1, 151), range(1, 151))
    found = cksl.AutoClassifier().fit(X.set_axis(index), Y.to_numpy(), graph=graph)
    assert_array_equal(found.scores_, cksl.AutoClassifier().fit(X, Y, graph=EDGES).scores_)


def test_cross_validation_matches_the_names_too():
    model = cksl.AutoClassifier()
    found, expected = (cross_val_predict(model, None, Y, graph=own) for own in (SORTED, EDGES))
    assert_array_equal(found, expected)


def test_affinities_whose_columns_are_in_another_order_are_refused():
    with pytest.raises(ValueError, match="not in the order of its rows"):
        cksl.PoissonClassifier("precomputed").fit(SORTED.loc[IDS], Y)


@pytest.mark.parametrize("cls", [cls for cls in ESTIMATORS if cls is not cksl.AutoClassifier])
def test_numbered_columns_in_another_order_are_refused(cls):
    with pytest.raises(ValueError, match="in another order"):
        cls().fit(X, Y).predict(X.iloc[:, ::-1])


def test_labels_of_nearly_the_same_rows_in_another_order_are_refused():
    with pytest.raises(ValueError, match="different orders"):
        cksl.AutoClassifier().fit(X[1:], Y[:-1].sort_index())


def test_an_index_that_was_reset_goes_by_position():
    kept = Y.reset_index(drop=True).drop(3)
    model = cksl.AutoClassifier().fit(X.drop(IDS[3]).reset_index(drop=True), kept)
    assert_array_equal(model.transduction_[:29], kept[:29])


def test_the_columns_of_a_pyarrow_table_are_not_kept_as_names():
    table = pa.table(X.add_prefix("c").reset_index(drop=True))
    assert cksl.QLDSClassifier().fit(table, Y.to_numpy())._column_names == ()


@pytest.mark.parametrize(
    "index",
    [np.r_[IDS[:30], 1000:1120], np.r_[IDS[1:], 5], pd.array([*map(str, IDS[1:]), None], "string")],
    ids=["padded", "lagged", "with a gap"],
)
def test_indexes_that_merely_overlap_go_by_position(index):
    model = cksl.AutoClassifier().fit(X, Y.set_axis(index))
    assert_array_equal(model.transduction_[:30], TRUTH[:30])
