"""Tables as they are read: categories, dates, and columns that only name rows."""

import io
import pickle
import tracemalloc
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mixed_tables import (
    LIBRARIES,
    NUMBERS,
    RNG,
    TABLE,
    TRUTH,
    N,
    Y,
    as_csv,
    each_library,
    each_reader,
    numbers,
    probabilities,
)
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs

from cksl import AutoClassifier
from cksl._geometry.encoding import fit_encoding
from cksl._input.sheet import read_sheet

pytestmark = pytest.mark.filterwarnings("error")


@each_library
def test_the_encoding_is_what_one_would_write_by_hand(library):
    days = (TABLE.joined - TABLE.joined.min()).dt.days
    expected = np.column_stack(
        [
            TABLE.age,
            TABLE.balance.fillna(TABLE.balance.median()),
            TABLE.member,
            (days - days.mean()) / days.std(ddof=0),
            TABLE.balance.isna() * TABLE.balance.std(ddof=0),
            pd.get_dummies(TABLE.city, dummy_na=True),
        ]
    )
    found = numbers(library(TABLE))
    assert found.dtype == np.float32
    assert_allclose(found, expected, atol=1e-6, rtol=1e-6)


@each_library
def test_fit_and_predict_agree(library):
    model = AutoClassifier().fit(library(TABLE), Y)
    assert model.ignored_columns_ == []
    assert (model.n_features_in_, list(model.feature_names_in_)) == (5, list(TABLE))
    assert np.mean(model.transduction_ == TRUTH) > 0.8
    for other in LIBRARIES.values():
        assert_allclose(model.predict_proba(other(TABLE))[20:], probabilities(TABLE)[20:], 1e-4)


@pytest.mark.parametrize(
    "form",
    [
        TABLE.convert_dtypes(),
        TABLE.convert_dtypes(dtype_backend="pyarrow"),
        TABLE.astype(object),
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
        TABLE.set_axis([4, 3, 2, 1, 0], axis=1).set_axis([7] * N),
        TABLE.astype({"city": "category", "member": "category"}),
        TABLE.assign(city=pd.Categorical(TABLE.city.map({"Graz": 1, "Lyon": 2, "Zürich": 3}))),
        TABLE.assign(joined=TABLE.joined.dt.date),
        TABLE.assign(joined=TABLE.joined.dt.to_period("D")),
        TABLE.assign(joined=TABLE.joined.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")),
        TABLE.assign(joined=TABLE.joined - TABLE.joined[0]),
        pl.from_pandas(TABLE).cast({"city": pl.Categorical, "joined": pl.Date}),
        pl.from_pandas(TABLE).cast({"city": pl.Enum(["Zürich", "Lyon", "Graz", "Rome"])}),
        pa.concat_tables([pa.table(TABLE.astype({"city": "category"}))] * 2).slice(0, N),
    ],
    ids=lambda form: type(form).__name__,
)
def test_every_type_gives_the_same_numbers(form):
    assert_allclose(numbers(form), numbers(TABLE), atol=1e-6, rtol=1e-6)


def written(name, form, gap=""):
    return TABLE.assign(**{name: [gap if pd.isna(x) else form(x) for x in TABLE[name]]})


SPELLINGS = {
    **{
        form: written("joined", lambda day, form=form: day.strftime(form))
        for form in (
            *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"),
            *("%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%d-%b-%y"),
        )
    },
    **{
        words: written("member", lambda x, words=words: words.split()[x])
        for words in ("FALSE TRUE", "No Yes", "n y", "f t", "0 1", "falsch wahr")
    },
    "thousands": written("balance", "{:,}".format),
    "decimal comma": written("balance", lambda x: f"{x:,}".translate({44: ".", 46: ","})),
    "thin spaces": written("balance", lambda x: f"{x:,}".translate({44: "\u202f", 46: ","})),
    "accounts": written("balance", lambda x: f"(${-x:,})" if x < 0 else f"${x:,}"),
    "minus sign": written("balance", lambda x: str(x).replace("-", "−")),
    **{f"gap {gap}": written("balance", str, gap) for gap in ("?", "NA", " ", "-", "#N/A")},
    "category gap": written("city", str, "NULL"),
    "spaces": written("city", lambda x: x + " " * RNG.integers(2)),
    "accents": written("city", lambda x: x.replace("ü", RNG.choice(["ü", "u\u0308"]))),
}


@each_reader
@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_numbers(reader, name):
    file = io.BytesIO(b"\xef\xbb\xbf" + as_csv(SPELLINGS[name]).read())  # with a BOM
    table = reader(file)
    encoding, found = fit_encoding(read_sheet(table))
    assert_allclose(found.data, numbers(TABLE), atol=1e-6, rtol=1e-6)
    assert_array_equal(encoding.transform(read_sheet(table[5:7])).data, found.data[5:7])
    assert encoding.names == tuple(TABLE)


def test_times_of_day_on_both_clocks():
    times = ["12:30 AM", "1:00 am", "12:00 PM", "11:15:00 PM", "13:45"]
    hours = np.array([0.5, 1, 12, 23.25, 13.75])
    assert_allclose(numbers(pd.DataFrame({"t": times}))[:, 0], (hours - hours.mean()) / hours.std())


def test_dates_that_read_both_ways_are_refused():
    frame = NUMBERS.assign(day=[f"{1 + i % 12}/{1 + i % 7}/2020" for i in range(N)])
    with pytest.raises(ValueError, match=r"'day'.*day or the month"):
        numbers(frame)


def test_a_stray_word_among_numbers_is_named():
    with pytest.warns(UserWarning, match="'balance' holds numbers.*'#DIV/0!'"):
        assert_array_equal(numbers(written("balance", str, "#DIV/0!")), numbers(TABLE))


@pytest.mark.parametrize("levels", [("AA", "Aa", "aa"), ("f", "n", "y"), ("yes", "no", "maybe")])
def test_levels_that_only_look_alike_stay_apart(levels):
    frame = pd.DataFrame({"x": np.repeat(levels, [100, 95, 5])})
    assert_array_equal(numbers(frame), pd.get_dummies(frame))


def test_digits_as_text_are_codes():
    frame = pd.DataFrame({"zip": ["02139", "10001", "94305"] * 9})
    with pytest.warns(UserWarning, match="'zip' is digits as text"):
        assert_array_equal(numbers(frame), pd.get_dummies(frame))


@each_reader
@pytest.mark.parametrize("clean", [TABLE, NUMBERS], ids=["mixed", "numbers"])
@pytest.mark.parametrize("cell", [b"", b"-"])
def test_blank_rows_leave_the_others_as_they_were(reader, clean, cell):
    file = as_csv(clean).read()
    blank = (b",".join([cell] * clean.shape[1]) + b"\n") * 30
    with pytest.warns(UserWarning, match="30 row.* blank, the first at 200"):
        found = numbers(reader(io.BytesIO(file + blank)))
    assert_allclose(found[:N], numbers(clean), atol=1e-6, rtol=1e-6)


USELESS = {
    "Unnamed: 0": np.arange(N),
    "index": np.r_[: N // 2, : N // 2],
    "position": RNG.permutation(2 * N)[:N] + 1000.0,
    "CustomerID": RNG.integers(10**8, 10**9, N),
    "account_no": RNG.integers(10**8, 10**9, N),
    "code": [f"c{i % 190}" for i in range(N)],
    "remark": [f"called {i} times" if i % 9 else None for i in range(N)],
    "nothing": np.nan,
    "blanks": " ",
}


@each_library
@pytest.mark.parametrize("clean", [TABLE, NUMBERS], ids=["mixed", "numbers"])
@pytest.mark.parametrize("names", [*([name] for name in USELESS), list(USELESS)], ids="+".join)
def test_useless_columns_change_nothing_and_are_named_once(library, clean, names):
    frame = pd.DataFrame({name: USELESS[name] for name in names}, index=range(N)).join(clean)
    with pytest.warns(UserWarning, match="left out") as caught:
        model = AutoClassifier().fit(library(frame), Y)
    (warning,) = caught
    assert warning.filename == __file__
    assert all(repr(name) in str(warning.message) for name in names)
    assert ("embed" in str(warning.message)) == ("remark" in names)
    assert model.ignored_columns_ == names
    assert_array_equal(model.label_distributions_, probabilities(clean))
    assert_array_equal(model.predict_proba(clean), model.predict_proba(frame))


def test_measurements_that_resemble_ids_are_kept():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "sorted": np.sort(rng.normal(size=N)),
            "sorted counts": np.sort(rng.integers(0, N, N)),
            "price": np.sort(rng.choice(10**5, N, replace=False)),
            "grid": np.linspace(0, 1, N),
            "paid": rng.choice(10**5, N, replace=False),
            "mach_number": rng.random(N),
            "atomic_number": rng.integers(1, 119, N),
            "store_id": rng.integers(0, 9, N),
        }
    )
    assert_array_equal(numbers(frame), frame.to_numpy())


def test_a_table_with_nothing_to_learn_from_says_why():
    with pytest.raises(ValueError, match=r"no column to learn from.*'id'.*'none'"):
        AutoClassifier().fit(pd.DataFrame({"id": range(N), "none": np.nan}), Y)


def test_finite_numbers_are_not_copied():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(N, 4))
    for form in (X, pd.DataFrame(X, copy=False)):
        assert np.shares_memory(numbers(form), X)
    assert_array_equal(probabilities(NUMBERS), probabilities(NUMBERS.to_numpy()))


@pytest.mark.parametrize("column", [1.7e9 + RNG.random(N), 1e60 * RNG.random(N)])
def test_numbers_that_need_float64_keep_it(column):
    assert_array_equal(numbers(TABLE.assign(age=column))[:, 0], column)


def test_many_categories_cost_no_more_than_the_rows():
    rng = np.random.default_rng(1)
    n = 150_000
    codes = np.where(rng.random(n) < 0.5, rng.integers(0, 100, n), rng.integers(0, 200_000, n))
    frame = pd.DataFrame({"shop": pd.Categorical(codes)})
    tracemalloc.start()
    with pytest.warns(UserWarning, match="'shop' has .* rare values"):
        found = numbers(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.shape == (n, 101)  # the common values, and one column for the rest
    assert_array_equal(found.sum(axis=1), 1)
    assert peak < 500 * n


@each_library
def test_one_long_text_does_not_set_the_cost_of_every_row(library):
    table = library(NUMBERS.assign(text=["x" * 100_000] + ["a"] * (N - 1)))
    tracemalloc.start()
    numbers(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000 * N / 4


@st.composite
def tables(draw):
    n = draw(st.integers(2, 25))
    kinds = [
        st.floats(-1e6, 1e6).map(lambda x: round(x, 3)),
        st.integers(-3, 3),
        st.booleans(),
        st.dates(),
        st.sampled_from(["a", "b", "c d", "É", "?", "7"]),
    ]
    chosen = draw(st.lists(st.sampled_from(kinds), max_size=4))
    cells = [draw(st.lists(st.none() | kind, min_size=n, max_size=n)) for kind in chosen]
    return {"x": np.linspace(0.1, 0.9, n).tolist(), **{f"c{j}": c for j, c in enumerate(cells)}}


@given(tables())
@settings(max_examples=60, deadline=None, derandomize=True)
def test_neither_the_library_nor_the_order_of_rows_matters(columns):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        encoding, table = fit_encoding(read_sheet(pd.DataFrame(columns)))
        backward = numbers(pd.DataFrame(columns)[::-1])[::-1]
        assert np.isfinite(table.data).all()
        assert_allclose(backward, table.data, atol=1e-5, rtol=1e-5)
        for other in (pl.DataFrame(columns), pa.table(columns)):
            assert_allclose(numbers(other), table.data, atol=1e-5, rtol=1e-5)
            assert_allclose(encoding.transform(read_sheet(other)).data, table.data, atol=1e-5)


@pytest.mark.parametrize(
    "X", ["table.csv", TABLE.iloc[0], TABLE.iloc[0].to_dict(), TABLE.to_dict("records")]
)
def test_what_is_not_a_table_is_told_how_to_become_one(X):
    with pytest.raises(ValueError, match=r"must be a table.*X\.iloc\[\[i\]\]"):
        AutoClassifier().fit(X, [0, 1])


@pytest.mark.parametrize("form", ["{} kg", "{}kg", "USD {}", "R$ {}", "{} °C", "{} km/h", "{} kr."])
def test_numbers_with_one_unit_are_numbers(form):
    X, y, _ = blobs((40, 40), p=2)
    table = pd.DataFrame(X.round(2), columns=["a", "b"])
    written = table.assign(b=[form.format(value) for value in table.b])
    model, expected = (AutoClassifier().fit(own, y) for own in (written, table))
    assert_allclose(model.predict_proba(written), expected.predict_proba(table), atol=1e-6)
    with pytest.raises(ValueError, match=r"Column 'b' held numbers.*'3 lb'"):
        model.predict(written.assign(b="3 lb"))


def test_hundreds_of_categories_each_count_in_a_small_table():
    product = np.arange(2000) % 150
    table = pd.DataFrame({"product": [f"item {i}" for i in product]})
    y = np.where(np.arange(2000) < 300, product % 2, -1)
    assert np.mean(AutoClassifier().fit_predict(table, y) == product % 2) > 0.95  # 64 give 0.7


@pytest.mark.parametrize("library", [pd.DataFrame, pa.table])
def test_ordered_categories_are_their_ranks(library):
    names, ranks = ["poor", "fair", "good", "best"], RNG.integers(-1, 4, N)
    table = NUMBERS.assign(grade=pd.Categorical.from_codes(ranks, names, ordered=True))
    expected = NUMBERS.assign(grade=np.where(ranks < 0, np.nan, ranks))
    assert_allclose(numbers(library(table)), numbers(expected))
    model = AutoClassifier().fit(library(table), Y)
    as_text = table.assign(grade=table["grade"].astype(object))
    assert_array_equal(model.predict_proba(as_text), model.predict_proba(table))


def test_an_ordered_level_called_none_is_not_filled_in():
    grades = pd.Categorical.from_codes(np.arange(N) % 3, ["None", "Mild", "Bad"], ordered=True)
    assert len(np.unique(numbers(pd.DataFrame({"pain": grades})), axis=0)) == 3


def test_intervals_that_polars_holds_as_pairs_are_named():
    table = pl.from_pandas(NUMBERS.assign(band=pd.cut(NUMBERS["a"].astype(float), 4)))
    with pytest.raises(ValueError, match="'band' holds several values"):
        numbers(table)


def test_the_encoding_is_saved_with_the_model(tmp_path):
    frame = SPELLINGS["%d/%m/%Y"].assign(side=np.array(["left", "right"])[TRUTH])
    model = AutoClassifier().fit(frame, Y)
    saved = pickle.dumps(model)
    assert not any(word in saved for word in (b"cksl._", b"pandas", b"narwhals", b"datetime"))
    joblib.dump(model, tmp_path / "model")
    new = frame[:3].assign(joined="01/02/2021")  # by itself, it reads both ways
    for copy in (pickle.loads(saved), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(copy.predict_proba(new), model.predict_proba(new))


def test_a_wide_frame_of_several_types_is_read_like_a_narrow_one(monkeypatch):
    table = pd.concat([TABLE, NUMBERS], axis=1)
    expected = numbers(table)
    monkeypatch.setattr("cksl._input.sheet._WIDE", 1)
    assert_array_equal(numbers(table), expected)
