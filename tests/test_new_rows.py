"""New rows of a mixed table, at ``predict``."""

import io

import numpy as np
import pandas as pd
import pytest
from mixed_tables import (
    NUMBERS,
    TABLE,
    N,
    Y,
    each_library,
    each_reader,
)
from numpy.testing import assert_allclose, assert_array_equal

from cksl import AutoClassifier
from cksl._geometry.encoding import fit_encoding
from cksl._input.sheet import read_sheet

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def model():
    return AutoClassifier().fit(TABLE, Y)


@each_library
def test_predict_finds_columns_by_name(model, library):
    new = TABLE.assign(label="a").iloc[:, ::-1]
    assert_array_equal(model.predict_proba(library(new)), model.predict_proba(TABLE))
    with pytest.raises(ValueError, match=r"lacks the columns \['city'\].*\['City'\]"):
        model.predict(library(TABLE.rename(columns={"city": "City"})))


def test_so_it_does_where_names_are_numbers():
    frame = NUMBERS.set_axis([1, 2, 3], axis=1) * [1, -1, 5]
    model = AutoClassifier().fit(frame, Y)
    assert_array_equal(model.predict_proba(frame[[3, 1, 2]]), model.predict_proba(frame))


@each_reader
def test_new_categories_and_gaps_at_predict(reader):
    encoding, table = fit_encoding(read_sheet(TABLE))
    text = b"age,balance,member,joined,city\n?,,,,Rome\n31,,,,LYON\n32,,,,\n"
    found = encoding.transform(read_sheet(reader(io.BytesIO(text)))).data
    assert_array_equal(found[:, 0], [TABLE.age.median(), 31, 32])
    typical = [TABLE.balance.median(), TABLE.member.mean(), np.median(table.data[:, 3])]
    assert_allclose(found[:, 1:4], [typical] * 3, 1e-5)
    assert_array_equal(found[:, 5:], [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def test_rare_and_unseen_categories_share_a_column():
    encoding, table = fit_encoding(read_sheet(pd.DataFrame({"x": [*"aaabbbcd"]})))
    assert_array_equal(table.data, np.eye(3)[[0, 0, 0, 1, 1, 1, 2, 2]])
    assert_array_equal(encoding.transform(read_sheet(pd.DataFrame({"x": ["e"]}))).data, [[0, 0, 1]])


@each_library
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("age", "old"),
        ("age", TABLE.age.astype(str)),
        ("age", TABLE.joined),
        ("joined", 3),
        ("joined", "soon"),
        ("member", 2.5),
        ("city", 1),
        ("city", TABLE.joined),
        ("balance", np.inf),
        ("balance", [[1.0, 2.0]] * N),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_column_that_has_changed_is_named(model, library, name, column):
    with pytest.raises(ValueError, match=f"olumn '{name}'"):
        model.predict(library(TABLE.assign(**{name: column})))


def test_blank_new_rows_are_named():
    model = AutoClassifier().fit(TABLE, Y)
    with pytest.warns(UserWarning, match="1 row.* blank, the first at 2"):
        model.predict(TABLE.reindex([0, 1, N, 2]))
