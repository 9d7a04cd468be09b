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


def frame(column):
    return pd.read_csv(file(column))


PERCENTS = [f"{x // 30_000 + 2}%" for x in AMOUNTS]
DOLLARS = [f"${x}" for x in AMOUNTS]


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        (PERCENTS, (AMOUNTS // 30_000 + 2) / 100, "may be fractions"),
        (DOLLARS, [f"¥{150 * x}" for x in AMOUNTS], "amounts in ¥"),
    ],
)
def test_another_unit_is_refused_later_and_within_one_file(before, after, message):
    with pytest.raises(ValueError, match=f"'c' .*{message}"):
        AutoClassifier().fit(frame(before), Y).predict(frame(after))
    with pytest.raises(ValueError, match=f"'c' .*{message}"):
        encoded(frame(np.where(np.arange(N) % 3, before, np.array(after, str))))


@pytest.mark.parametrize("column", [PERCENTS, DOLLARS])
def test_the_sign_of_a_unit_may_be_left_off(column):
    model = AutoClassifier().fit(frame(column), Y)
    bare = [cell.strip("$%") for cell in column]
    assert_array_equal(model.predict_proba(frame(bare)), model.predict_proba(frame(column)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (np.where(TRUTH, "M", "F"), np.where(TRUTH, "Male", "Female")),
        (np.resize(["a", "b", "c"], N), np.resize(["a", "x", "y"], N)),
    ],
)
def test_a_column_of_unseen_categories_is_named(before, after):
    model = AutoClassifier().fit(frame(before), Y)
    with pytest.warns(UserWarning, match="cells of column 'c'"):
        model.predict(frame(after))
    assert len(model.predict(frame(np.where(np.arange(N) < 9, after, before)))) == N
    assert len(model.predict(frame(np.where(TRUTH, "?", before)))) == N


def test_many_unreadable_cells_are_named_though_fit_saw_one():
    with pytest.warns(UserWarning, match="#DIV/0!"):
        model = AutoClassifier().fit(frame(["#DIV/0!", *AMOUNTS[1:]]), Y)
    with pytest.warns(UserWarning, match="200 cells of column 'c', such as '#REF!'"):
        model.predict(frame(["#REF!"] * N))


@pytest.mark.parametrize(("digits", "scale"), [("{:,.0f} €", 1), ("{:.3f} €", 1), ("{:g} €", 1e-3)])
def test_a_dot_before_three_digits_goes_by_the_rest_of_its_column(digits, scale):
    amounts = AMOUNTS // 1000 * scale
    column = [digits.format(x).replace(",", ".") for x in amounts]
    assert_allclose(encoded(frame(column)).data[:, 0], amounts)


@pytest.mark.parametrize("first", ["1945-01-01", "1985-01-01", "2030-01-01"])
def test_years_of_two_digits_keep_their_order(first):
    days = pd.Timestamp(first) + pd.to_timedelta(AMOUNTS // 150, "D")
    table = frame(days.strftime("%m/%d/%y"))
    assert_allclose(encoded(table).data, encoded(frame(days)).data, atol=1e-3)
    model = AutoClassifier().fit(table, Y)
    assert_array_equal(model.predict(table[20:]), model.transduction_[20:])


def test_a_column_that_is_only_partly_numbers_is_named():
    column = [f"{x // 10_000}" if x < 10**6 else f"{x / 1e6:.1f}{'GT'[x % 2]}" for x in AMOUNTS]
    with pytest.warns(UserWarning, match="'c' has many numbers, but is not read so"):
        encoded(frame(column))


def test_a_sign_in_a_note_is_no_unit():
    with pytest.warns(UserWarning, match="'50% off'"):
        found = encoded(frame(["50% off", *DOLLARS[1:]])).data[1:, 0]
    assert_array_equal(found, AMOUNTS[1:])


def test_a_small_percentage_without_its_sign_is_no_fraction():
    model = AutoClassifier().fit(frame([f"{x / 4e5:.2f}%" for x in AMOUNTS]), Y)
    assert model.predict(frame(np.full(N, 0.5))[:1]) == 0


@pytest.mark.parametrize(
    ("before", "after"), [([f"{x} USD" for x in AMOUNTS], "¥1200"), (AMOUNTS / 4e6, "12%")]
)
def test_a_sign_that_fit_did_not_see_is_refused(before, after):
    model = AutoClassifier().fit(frame(before), Y)
    with pytest.raises(ValueError, match="'c' has amounts in"):
        model.predict(frame(["-"] + [after] * (N - 1)))


@pytest.mark.parametrize("unit", ["", " km"])
def test_one_whole_number_does_not_turn_decimals_into_thousands(unit):
    amounts = np.r_[3, AMOUNTS[1:] // 1000 / 1000 + 1.001]
    column = [f"${x:.3f}".replace("$", "$" * (not unit)) + unit for x in amounts]
    assert_allclose(
        encoded(frame([column[0].replace(".000", ""), *column[1:]])).data[:, 0], amounts
    )


def test_dots_between_thousands_are_found_before_a_unit():
    column = [f"{x:,} km".replace(",", ".") for x in AMOUNTS // 1000]
    assert_array_equal(encoded(frame(column)).data[:, 0], AMOUNTS // 1000)


@pytest.mark.parametrize("form", ["%m/%d/%y", "%Y-%m-%d"])
def test_a_later_year_of_two_digits_lies_near_those_at_fit(form):
    days = pd.Timestamp("1945-01-01") + pd.to_timedelta(AMOUNTS // 370, "D")
    table = frame(days.strftime(form)) if "%y" in form else frame(AMOUNTS).assign(c=days)
    later = frame(["06/15/44", "06/15/69"] * (N // 2))[:2]
    assert list(AutoClassifier().fit(table, Y).predict(later)) == [0, 1]


@pytest.mark.parametrize("dtype", ["i8", "f4", "f8"])
def test_a_placeholder_that_fit_did_not_see_is_missing(dtype):
    X = np.c_[AMOUNTS // 1000, AMOUNTS % 7 - 3].astype(dtype)
    model, later = AutoClassifier().fit(X, Y), X[:4].copy()
    later[:2, 0] = -999
    with pytest.warns(UserWarning, match="-999 counts as missing"):
        found = model.predict_proba(later)
    assert_allclose(found, model.predict_proba(np.where(later == -999, np.nan, later)), atol=1e-5)


@each_reader
@pytest.mark.parametrize("censored", [0.05, 0.4])
def test_bounds_are_read_as_the_next_number_past_them(read, censored):
    low, high = np.quantile(AMOUNTS, [censored / 2, 1 - censored / 2]).astype(int)
    texts = np.where(low > AMOUNTS, f"<{low}", np.where(high < AMOUNTS, f">{high}", AMOUNTS))
    numbers = np.clip(AMOUNTS, low - 1, high + 1)
    assert_allclose(encoded(read(file(texts))).data, encoded(read(file(numbers))).data)


def test_a_bound_keeps_its_decimals_and_a_plus_means_at_least():
    column = ["<0.10", ">1.00", "2+", *np.linspace(0.1, 1, N - 3).round(2).astype(str)]
    assert_allclose(encoded(pd.read_csv(file(column))).data[:3, 0], [0.09, 1.01, 2])


def test_a_plus_among_a_few_values_is_a_category():
    column = np.tile(["1", "1+", "2", "2+"], N // 4)
    assert_array_equal(AutoClassifier().fit_predict(pd.read_csv(file(column)), Y), TRUTH)


def test_one_common_value_among_unique_texts_tells_the_class():
    guest = np.arange(N) % 5 == 0
    table = pd.read_csv(file(np.where(guest, "guest", [f"user{i}@shop" for i in range(N)])))
    with pytest.warns(UserWarning, match="rare values"):
        found = AutoClassifier().fit_predict(table, np.where(np.arange(N) < 20, guest, -1))
    assert_array_equal(found, guest)


def test_answers_that_have_become_booleans_keep_their_levels():
    answers = np.where(np.arange(N) % 10 == 9, "maybe", np.where(TRUTH, "TRUE", "FALSE"))
    first, later = (pd.read_csv(file(answers, rows)) for rows in (slice(None), slice(8)))
    assert later.c.dtype == bool
    assert_array_equal(AutoClassifier().fit(first, Y).predict(later), TRUTH[:8])
