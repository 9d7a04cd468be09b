"""Missing cells: how they are filled, and when they get an indicator."""

import numpy as np
import pandas as pd
import pytest
from mixed_tables import NUMBERS, TABLE, TRUTH, N, Y, numbers, probabilities
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs
from scipy import sparse

from cksl import AutoClassifier

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, np.ma.masked_invalid])
def test_a_gap_may_be_all_that_tells_the_classes(form):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(N, 5))
    X[TRUTH == 1, 0] = np.nan
    model = AutoClassifier().fit(form(X), Y)
    assert np.mean(model.transduction_ == TRUTH) > 0.9
    assert model.score(form(X * 1.01), TRUTH) > 0.9


def test_only_gaps_that_may_say_something_get_an_indicator():
    rng = np.random.default_rng(0)
    full = rng.normal(size=(2000, 10))
    X = np.where(rng.random(full.shape) < 0.2, np.nan, full)
    assert_array_equal(numbers(X), np.where(np.isnan(X), np.nanmedian(X, axis=0), X))
    X[:, 1:3] = np.where(full[:, :1] > 0.85, np.nan, full[:, 1:3])  # as many, but for one reason
    assert_array_equal(numbers(X)[:, 10:] > 0, np.isnan(X[:, 1:2]))


def test_a_table_with_telling_gaps_all_over_gets_few_indicators():
    full = np.random.default_rng(0).normal(size=(2000, 20))
    X = np.c_[full[:, :10], np.where(full[:, :10] > 1.5, np.nan, full[:, 10:])]
    assert numbers(X).shape[1] == 24


def test_nan_first_met_at_predict_is_the_median():
    rng = np.random.default_rng(1)
    X, y, _ = blobs()
    model = AutoClassifier().fit(X, y)
    gappy = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    filled = np.where(np.isnan(gappy), np.median(X, axis=0), X)
    assert_array_equal(model.predict_proba(gappy), model.predict_proba(filled))


def test_an_array_with_gaps_may_be_scaled_and_have_an_empty_column():
    X = np.c_[np.full(N, np.nan), NUMBERS.mask(NUMBERS > 1.5), TABLE.age]
    with pytest.warns(UserWarning, match="column 0 is left out as empty"):
        model = AutoClassifier().fit(X, Y)
    assert model.ignored_columns_ == [0]
    assert_allclose(model.label_distributions_, probabilities(X[:, 1:] / 1000 + 5), atol=1e-4)
    with pytest.raises(ValueError, match="dense"):
        model.predict(sparse.csr_array(np.nan_to_num(X)))
