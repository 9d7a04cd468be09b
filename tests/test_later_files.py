"""A model is fitted on one CSV file, and predicts another whose reader guesses other types."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cksl import AutoClassifier
from cksl._geometry.encoding import encoded

N = 200
TRUTH = np.arange(N) % 2
Y = np.where(np.arange(N) < 20, TRUTH, -1)
AMOUNTS = np.random.default_rng(0).integers(10_000, 900_000, N) + 2_000_000 * TRUTH
DAYS = pd.Timestamp("2023-01-01") + pd.to_timedelta(AMOUNTS // 9000, "D")
each_reader = pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])


def file(column, rows=slice(None)):
    table = pd.DataFrame({"c": column, "noise": np.random.default_rng(0).normal(size=N)})
    return io.BytesIO(table.iloc[rows].to_csv(index=False).encode())


@each_reader
@pytest.mark.parametrize("levels", [["01", "02", "03", "2A"], ["1.0", "2.0", "3.0", "other"]])
def test_codes_that_have_become_numbers_keep_their_levels(read, levels):
    column, numeric = np.tile(levels, N // 4), np.arange(N) % 4 < 3
    model = AutoClassifier().fit(read(file(column)), Y)
    expected = model.predict_proba(read(file(column)))[numeric]
    assert_array_equal(model.predict_proba(read(file(column, numeric))), expected)


def test_codes_that_have_become_the_same_number_are_refused():
    column = np.tile(["1.1", "1.10", "2", "none yet"], N // 4)
    model = AutoClassifier().fit(pd.read_csv(file(column)), Y)
    with pytest.raises(ValueError, match=r"'c' held the categories \['1.1', '1.10'\]"):
        model.predict(pd.read_csv(file(column, [0, 1])))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (DAYS.strftime("%Y-%m-%d"), DAYS.strftime("%d/%m/%Y")),
        ([f"{x} kg" for x in AMOUNTS], [f"{x} lb" for x in AMOUNTS]),
    ],
)
def test_a_stray_word_at_fit_does_not_excuse_another_format(before, after):
    before = np.where(np.arange(N) == 100, "pending", before)
    with pytest.warns(UserWarning, match="'pending'"):
        model = AutoClassifier().fit(pd.read_csv(file(before)), Y)
    assert len(model.predict(pd.read_csv(file(before, [100])))) == 1
    with pytest.raises(ValueError, match=r"Column 'c' held .* and now holds text"):
        model.predict(pd.read_csv(file(after)))


@each_reader
def test_dots_between_thousands_are_not_taken_for_decimal_points(read):
    column = [f"{x:,}".replace(",", ".") for x in AMOUNTS]
    model = AutoClassifier().fit(read(file(column)), Y)
    assert model.score(read(file(AMOUNTS)), TRUTH) > 0.95
    with pytest.raises(ValueError, match="'c' held whole numbers with dots"):
        model.predict(read(file(column, TRUTH == 0)))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: str(pd.Timedelta(seconds=x)),
        lambda x: str(pd.Timedelta(seconds=x).to_pytimedelta()),
        lambda x: f"{x // 3600}:{x // 60 % 60:02}:{x % 60:02}",
    ],
)
def test_durations_are_read(write):
    found = encoded(pd.read_csv(file([write(x) for x in AMOUNTS]))).data[:, 0]
    assert_allclose(found, (AMOUNTS - AMOUNTS.mean()) / AMOUNTS.std())


def test_long_integer_codes_stay_apart():
    table = pd.DataFrame({"c": 2**60 + np.arange(N) % 4, "noise": np.arange(N) / 7})
    model = AutoClassifier().fit(table.astype({"c": "category"}), Y)
    assert_array_equal(model.predict(table), model.transduction_)
