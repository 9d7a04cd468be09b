"""Columns as spreadsheets, forms and surveys write them give what their tidy forms give."""

import numpy as np
import pandas as pd
import pytest
from mixed_tables import NUMBERS, TRUTH, N, Y, as_csv, each_reader, numbers
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from cksl import AutoClassifier

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(1)
TICKS = RNG.random((N, 12)) < RNG.uniform(0.1, 0.6, (2, 12))[TRUTH]
AMOUNTS = np.round(10 ** RNG.uniform(2.5, 3.5, N), -2) * RNG.choice([1, 1000], N)
MOMENTS = pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 900 * 1440, N), "min")


def column(cells):
    return numbers(pd.DataFrame({"c": cells}))


@each_reader
@pytest.mark.parametrize("tick", ["Yes", "1", "TRUE"])
def test_a_checkbox_that_is_blank_for_no(reader, tick):
    form = pd.DataFrame(np.where(TICKS, tick, "")).add_prefix("q").join(NUMBERS)
    assert_array_equal(numbers(reader(as_csv(form)))[:, :-3], TICKS)


def test_gaps_in_a_column_of_zeros_are_no_checkbox():
    X = np.c_[NUMBERS, NUMBERS, np.zeros(N)]
    X[RNG.random(X.shape) < 0.1] = np.nan
    assert not numbers(X)[:, 6].any()


def test_a_gap_or_two_in_a_constant_are_no_checkbox():
    assert (column(np.where(np.arange(N) < 2, np.nan, 1))[:, 0] == 1).all()


def test_a_stray_sign_among_abbreviated_numbers_is_missing():
    with pytest.warns(UserWarning, match="such as '<', count as missing"):
        found = column(["<", *(f"{x / 1e3:g}K" for x in AMOUNTS[1:])])
    assert_allclose(found[1:, 0], AMOUNTS[1:])


def test_thousands_and_millions_that_are_abbreviated():
    def abbreviated(x):
        return f"{x / 1e6:g}M" if x >= 1e6 else f"{x / 1e3:g}K" if x >= 1e3 else f"{x:g}"

    assert_allclose(column([*map(abbreviated, AMOUNTS)]), column(AMOUNTS))
    few = np.minimum(AMOUNTS, 9000)  # K is then the unit of most cells, but not of all
    assert_allclose(column([f"${abbreviated(x)}" for x in few]), column(few))


@pytest.mark.parametrize(("zero", "form"), [(" -   ", " {:,.2f} "), (" $-   ", " ${:,.2f} ")])
def test_an_accountants_dash_is_zero(zero, form):
    amounts = RNG.integers(900, 2000, N) * TICKS[:, 0]
    assert_array_equal(column([form.format(x) if x else zero for x in amounts]), column(amounts))


@pytest.mark.parametrize(
    ("form", "resolution"),
    [
        ("%d.%m.%y", "D"),
        ("%d%b%Y", "D"),
        ("%d %b %y", "D"),
        ("%a, %d %b %Y %H:%M:%S GMT", "min"),
        ("%A, %B %d, %Y", "D"),
        ("%d/%b/%y %I:%M %p", "min"),
        ("%Y-%m-%d %H:%M:%S.000 -0800", "min"),
        ("%Y-%m-%d %H:%M:%S EST", "min"),
        ("%b-%y", "M"),
    ],
)
def test_dates_as_other_programs_write_them(form, resolution):
    expected = column(MOMENTS.to_period(resolution).to_timestamp())
    assert_allclose(column(MOMENTS.strftime(form)), expected, atol=1e-9)


def test_a_zone_after_a_space_counts():
    texts = ["2024-01-31 12:00:00 -0800", "2024-01-31 21:00:00 +0100", "2024-01-31 13:00:00 +0000"]
    first, same, earlier = column(texts * 9)[:3, 0]
    assert first == same > earlier


@pytest.mark.parametrize("levels", [["Blue", "Red"], ["Blue", "Green", "Red"]])
def test_sources_that_differ_in_letter_case_share_their_categories(levels):
    tidy = RNG.choice(levels, N)
    stacked = np.where(np.arange(N) % 3, tidy, np.char.upper(tidy))
    assert_array_equal(column(stacked), column(tidy))


@pytest.mark.parametrize(
    "codes",
    [
        ["AA", "Aa", "aa", "bb"],
        ["A/A", "A/a", "a/a", "B/b"],
        ["AABB", "AaBb", "Aabb", "aabb"],
        ["1", "2", "2B", "3M"],
        ["3.9.18", "3.10.12", "3.8.10", "2.7.18"],
        [" - ", "0", "x", "y"],
    ],
)
def test_codes_that_look_like_something_else_stay_apart(codes):
    assert column(RNG.choice(codes, N)).shape == (N, 4)


def test_none_is_a_level_beside_two_others():
    grades = RNG.integers(0, 3, N)
    named, empty = (np.array([word, "Mild", "Severe"])[grades] for word in ("Zero", "None"))
    assert_array_equal(column(empty), column(named))


def test_an_empty_string_does_not_make_amounts_of_postal_codes():
    codes = RNG.choice(["02134", "07030", "10001", "94110"], N).astype(object)
    codes[0] = ""
    with pytest.warns(UserWarning, match="read as categories"):
        assert_array_equal(column(codes)[1:], pd.get_dummies(codes[1:]))


@pytest.mark.parametrize("stray", ["N/A", "unknown", "02134-1001"])
def test_a_stray_cell_does_not_make_amounts_of_postal_codes(stray):
    codes = np.resize(np.array(["02134", "07030", "10001", "94110"], object), N)
    codes[0] = stray
    with pytest.warns(UserWarning, match="read as categories"):
        assert_array_equal(column(codes)[1:], pd.get_dummies(codes[1:]))


def test_single_digits_beside_a_word_stay_amounts():
    answers = np.resize(np.array([*"0123456789"], object), N)
    answers[0] = "N/A"
    assert_array_equal(column(answers)[1:, 0], answers[1:].astype(int))


@pytest.mark.parametrize("codes", [(99, 98), (99, 77), (-999, -998), (-99, -999), (9999, 8888)])
def test_two_codes_for_no_answer_do_not_hide_each_other(codes):
    answers, lost = RNG.integers(0, 11, (N, 6)), RNG.random((N, 6)) < 0.08
    with pytest.warns(UserWarning, match=f"{codes[1]} counts as missing"):
        found = numbers(np.where(lost, RNG.choice(codes, lost.shape), answers))
    assert_array_equal(found, numbers(np.where(lost, np.nan, answers)))


def test_values_that_run_on_into_the_codes_stay():
    answers = np.where(RNG.random((N, 4)) < 0.1, RNG.choice([98, 99], (N, 4)), TICKS[:, :4])
    scores = np.c_[RNG.integers(97, 102, N), RNG.integers(95, 100, (N, 3))]
    with pytest.warns(UserWarning, match="98 counts as missing"):
        assert_array_equal(numbers(np.c_[scores, answers])[:, :4], scores)


def test_a_negative_code_stays_unless_all_other_cells_are_amounts():
    amounts = RNG.uniform(50, 900, 5000)
    amounts[:30], amounts[-1] = -99, -20
    X = np.c_[amounts, np.full(5000, -999)]
    assert_array_equal(numbers(X), X)


@pytest.mark.parametrize("count", [1, 40])
def test_a_negative_code_in_one_column_of_amounts_is_missing(count):
    X, lost = np.c_[NUMBERS, RNG.uniform(1, 9, N)], np.zeros((N, 4), bool)
    lost[-count:, 3] = True
    with pytest.warns(UserWarning, match="-999 counts as missing"):
        assert_array_equal(numbers(np.where(lost, -999, X)), numbers(np.where(lost, np.nan, X)))


def test_a_code_in_one_new_row_does_not_hide_those_of_the_others():
    X = np.c_[NUMBERS, RNG.uniform(1, 9, N)]
    model, coded, blank = AutoClassifier().fit(X, Y), X[:3].copy(), X[:3].copy()
    coded[:, 3], blank[:, 3] = [-99, -99, -999], np.nan
    with pytest.warns(UserWarning, match="-99 counts as missing"):
        assert_array_equal(model.predict_proba(coded), model.predict_proba(blank))


@pytest.mark.parametrize(("then", "now"), [(20240131, 20240201), (0, 500), ("2024-01", "2024-02")])
def test_a_column_that_was_constant_at_fit_changes_no_prediction(then, now):
    X, digits = load_digits(return_X_y=True, as_frame=True)
    model = AutoClassifier().fit(
        X[:300].assign(export=then), digits[:300].where(X.index[:300] < 50)
    )
    same, later = (model.predict_proba(X[300:400].assign(export=day)) for day in (then, now))
    assert_allclose(later, same, atol=1e-6)


def test_a_later_date_counts_as_the_last_one_at_fit():
    loaded = pd.Timestamp("2024-01-31") + pd.to_timedelta(RNG.integers(0, 600, N), "s")
    model, new = AutoClassifier().fit(NUMBERS.assign(loaded=loaded), Y), NUMBERS + 0.01
    next_day = new.assign(loaded=loaded + pd.Timedelta(days=1))
    last = model.predict_proba(new.assign(loaded=loaded.max()))
    assert_array_equal(model.predict_proba(next_day), last)
    assert model.confident(0.8, next_day).any()
