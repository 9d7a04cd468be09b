"""y in every form that users have it, through every entry that reads it."""

import re
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESTIMATORS, blobs, each
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import cksl
from cksl._input.labels import read_labels
from cksl.model_selection import cross_val_predict, hide_labels, labeled_scorer

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y, TRUTH = blobs((30, 30))
K = cksl.centered_kernel(X)
ALPHA = 2 * np.linalg.eigvalsh(K)[-1]
FUNCTIONS = {
    "solve": lambda y, **options: cksl.solve(K, y, ALPHA, **options),
    "solve_path": lambda y, **options: cksl.solve_path(K, y, [ALPHA], **options),
    "solve_with_norm": lambda y, **options: cksl.solve_with_norm(K, y, 3.0, **options),
}
READERS = FUNCTIONS | {
    cls.__name__: lambda y, cls=cls, **options: cls(**options).fit(X, y).label_distributions_
    for cls in ESTIMATORS
}
READERS["cross_val_predict"] = lambda y, **options: cross_val_predict(
    cksl.QLDSClassifier(**options), X, y, cv=2, method="predict_proba"
)
each_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


def spelled(first, second, unknown):
    return [(first, second, unknown)[code] for code in Y]


def column(*runs):
    """60 labels: so many of each value, and then the last argument."""
    *runs, rest = runs
    values = [value for value, count in runs for _ in range(count)]
    return values + [rest] * (60 - len(values))


def in_chunks(values, encode=lambda chunk: chunk):
    return pa.chunked_array([encode(pa.array(values)[part]) for part in np.s_[:7, 7:7, 7:]])


WORDS, NUMBERS, FLAGS, IDS = ("cat", "dog"), (3, 7), (False, True), (2**53 + 1, 2**53 + 3)
FORMS = {
    "int list": (spelled(*NUMBERS, -1), NUMBERS),
    "int list with None": (spelled(*NUMBERS, None), NUMBERS),
    "int list with NaN": (spelled(*NUMBERS, np.nan), NUMBERS),
    "int list with NA": (spelled(*NUMBERS, pd.NA), NUMBERS),
    "int list with blanks": (spelled(*NUMBERS, ""), NUMBERS),
    "int list with '-1'": (spelled(*NUMBERS, "-1"), NUMBERS),
    "int tuple": (tuple(spelled(*NUMBERS, -1)), NUMBERS),
    "int8": (np.array(spelled(*NUMBERS, -1), np.int8), NUMBERS),
    "huge ints": (spelled(2**60, 2**60 + 1, None), (2**60, 2**60 + 1)),
    "float with -1": (np.array(spelled(3.0, 7.0, -1)), (3.0, 7.0)),
    "float32 with NaN": (np.array(spelled(3, 7, np.nan), np.float32), (3.0, 7.0)),
    "-1 as a class beside NaN": (np.array(spelled(-1, 1, np.nan)), (-1.0, 1.0)),
    "masked": (np.ma.array(TRUTH, mask=Y < 0), (0, 1)),
    "list of masked": (list(np.ma.array(TRUTH, mask=Y < 0)), (0, 1)),
    "bool list with None": (spelled(*FLAGS, None), FLAGS),
    "bool list with -1": (spelled(*FLAGS, -1), FLAGS),
    "str list with -1": (spelled(*WORDS, -1), WORDS),
    "str list with NaN": (spelled(*WORDS, np.nan), WORDS),
    "str list with spaces": (spelled(*WORDS, " \t"), WORDS),
    "unicode with '-1'": (np.array(spelled(*WORDS, -1)), WORDS),
    "unicode with ' -1'": (np.array(spelled(*WORDS, " -1")), WORDS),
    "unicode with blanks": (np.array(spelled(*WORDS, "")), WORDS),
    "bytes with '-1'": (np.array(spelled(b"a", b"b", b"-1")), (b"a", b"b")),
    "bytes with blanks": (np.array(spelled(b"a", b"b", b"")), (b"a", b"b")),
    "Series object": (pd.Series(spelled(*WORDS, None), dtype=object), WORDS),
    "Series str": (pd.Series(spelled(*WORDS, None)), WORDS),
    "Series string": (pd.Series(spelled(*WORDS, None), dtype="string"), WORDS),
    "Series category": (pd.Series(spelled(*WORDS, None), dtype="category"), WORDS),
    "Series category of ints": (pd.Series(pd.Categorical(spelled(3, 7, None))), NUMBERS),
    "unused category": (pd.Categorical(spelled(*WORDS, None), ["dog", "eel", "cat"]), WORDS),
    "Series Int64": (pd.Series(spelled(*NUMBERS, None), dtype="Int64"), NUMBERS),
    "Series UInt8": (pd.Series(spelled(*NUMBERS, None), dtype="UInt8"), NUMBERS),
    "Series Float64": (pd.Series(spelled(*NUMBERS, None), dtype="Float64"), (3.0, 7.0)),
    "Series float": (pd.Series(spelled(*NUMBERS, None), dtype=float), (3.0, 7.0)),
    "Series boolean": (pd.Series(spelled(*FLAGS, None), dtype="boolean"), FLAGS),
    "Series sparse": (pd.Series(spelled(3, 7, np.nan), dtype="Sparse[float]"), (3.0, 7.0)),
    "Series with its own index": (pd.Series(spelled(*WORDS, ""), np.arange(60)[::-1]), WORDS),
    "Index": (pd.Index(spelled(*WORDS, None)), WORDS),
    "pandas array": (pd.array(spelled(*NUMBERS, None)), NUMBERS),
    "Series Int64 of ids": (pd.Series(spelled(*IDS, None), dtype="Int64"), IDS),
    "Series category of ids": (pd.Series(pd.Categorical(spelled(*IDS, None), IDS)), IDS),
    "Series backed by Arrow": (pd.Series(spelled(*IDS, None), dtype="int64[pyarrow]"), IDS),
    "ints past int64": (spelled(-5, 2**63 + 1, None), (-5, 2**63 + 1)),
    "words with -1 and None": ([*spelled(*WORDS, -1)[:-9], *[None] * 9], WORDS),
    "polars str": (pl.Series(spelled(*WORDS, None)), WORDS),
    "polars ids": (pl.Series(spelled(*IDS, None)), IDS),
    "polars bool": (pl.Series(spelled(*FLAGS, None)), FLAGS),
    "polars NaN and null": (pl.Series([*spelled(3.0, 7.0, np.nan)[:-1], None]), (3.0, 7.0)),
    "polars category": (pl.Series(spelled(*WORDS, None), dtype=pl.Categorical), WORDS),
    "polars enum": (pl.Series(spelled(*WORDS, None), dtype=pl.Enum(["dog", "eel", "cat"])), WORDS),
    "Arrow str": (pa.array(spelled(*WORDS, None)), WORDS),
    "Arrow string views": (pa.array(spelled(*WORDS, None), pa.string_view()), WORDS),
    "Arrow bool": (pa.array(spelled(*FLAGS, None)), FLAGS),
    "Arrow dictionary": (pa.array(spelled(*WORDS, None)).dictionary_encode(), WORDS),
    "Arrow chunks of ids": (in_chunks(spelled(*IDS, None)), IDS),
    "Arrow dictionaries": (in_chunks(spelled(*WORDS, None), pa.Array.dictionary_encode), WORDS),
    "Arrow dictionaries that hold the null": (
        in_chunks(spelled(*IDS, None), lambda chunk: chunk.dictionary_encode("encode")),
        IDS,
    ),
}
if hasattr(np.dtypes, "StringDType"):
    FORMS["StringDType with blanks"] = np.array(spelled(*WORDS, ""), "T"), WORDS
    for gap in (None, np.nan, pd.NA, "gap"):
        strings = np.array(spelled(*WORDS, gap), np.dtypes.StringDType(na_object=gap))
        FORMS[f"StringDType with {gap}"] = strings, WORDS


@each(ESTIMATORS)
def test_every_form_gives_the_same_model_in_the_users_values(cls):
    plain = cls().fit(X, Y)
    for name, (y, classes) in FORMS.items():
        model = cls().fit(X, y)
        expected = [classes[code] for code in plain.transduction_]
        assert repr(model.classes_.tolist()) == repr(list(classes)), name
        assert model.transduction_.tolist() == expected, name
        assert model.predict(X).dtype == model.classes_.dtype, name
        assert model.score(X, y) == plain.score(X, Y), name


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_every_form_gives_the_same_scores(function):
    for name, (y, _) in FORMS.items():
        assert_array_equal(function(y), function(Y), name)


@each_reader
def test_a_named_marker_is_obeyed(read):
    for y, marker in [
        (spelled(-1, 1, 0), 0),
        (np.array(spelled(-1, 1, 0), float), 0),
        (spelled("-1", "1", "0"), 0.0),
        (spelled(*WORDS, "?"), "?"),
        (spelled(*NUMBERS, "?"), "?"),
        (np.array(spelled(*NUMBERS, 255), np.uint8), 255),
        (spelled(*WORDS, "nan"), "nan"),
        (spelled("None", "Some", None), np.nan),
        ([None if i == 59 else value for i, value in enumerate(Y)], -1),
    ]:
        assert_array_equal(read(y, unlabeled=marker), read(Y))
    assert_array_equal(read(2 * TRUTH - 1, unlabeled=np.nan), read(TRUTH))


@each_reader
def test_a_doubtful_marker_is_an_error_that_names_both_readings(read):
    for y in [
        2 * TRUTH - 1,
        2.0 * TRUTH - 1,
        np.where(TRUTH, "+1", "-1"),
        np.r_[Y[:-2], np.nan, np.nan],
        column((0, 4), (1, 4), (-1, 20), None),
        column((0, 4), (1, 4), (2, 4), (-1, 1), None),
        column((-2, 12), (-1, 12), (0, 12), (1, 12), 2),
        *(spelled(*WORDS, text) for text in ("nan", "None", "<NA>", "-1.0", "−1")),
        np.array(spelled(b"a", b"b", b"nan")),
        Y.astype(np.uint8),
        Y.astype(np.uint16),
    ]:
        with pytest.raises(ValueError, match=r"is a class or means 'unlabeled'.*unlabeled="):
            read(y)


@each_reader
def test_labels_that_cannot_be_learned_are_refused(read):
    for y, message in [
        (np.full(60, -1), "0 classes"),
        ([None] * 60, "0 classes"),
        (spelled("cat", "cat", None), "1 class"),
        (spelled(0.5, 1.5, np.nan), "continuous"),
        (spelled(0, np.inf, np.nan), "continuous"),
        (spelled("cat", 1, None), "mixes numbers and text"),
        (spelled("cat", "cat ", None), r"'cat' \(4 rows\) and 'cat ' .* only in spaces"),
        (pl.Series(spelled([1, 2], [3, 4], None)), "one label"),
        (pl.DataFrame({"a": Y, "b": Y}), "1d array"),
        (pd.Series(spelled(["cat"], ["cat", "dog"], None)), "one label"),
        (np.eye(2)[TRUTH], "1d array"),
        (Y[:-1], "60 rows and y has 59"),
        (None, "y is None"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(y)
    with pytest.raises(ValueError, match=r"unlabeled=\[0, 1\]"):
        read(Y, unlabeled=[0, 1])


@each(ESTIMATORS)
def test_every_row_may_be_labeled(cls):
    model = cls().fit(X, TRUTH)
    new, _, truth = blobs((30, 30), seed=1)
    assert_array_equal(model.transduction_, TRUTH)
    assert model.score(new, truth) > 0.9


@each(ESTIMATORS)
def test_a_given_label_is_kept_even_if_it_is_wrong(cls):
    y = Y.copy()
    y[-1] = 1 - TRUTH[-1]
    assert_array_equal(cls().fit_predict(X, y)[y >= 0], y[y >= 0])


@each(ESTIMATORS)
def test_score_keeps_to_the_marker_of_fit(cls):
    signs = cls().fit(X, spelled(-1, 1, None))
    assert signs.score(X, 2 * TRUTH - 1) == np.mean(signs.predict(X) == 2 * TRUTH - 1)
    assert signs.score(X, 1 - 2 * TRUTH) < 0.1

    model = cls().fit(X, Y)
    right = model.predict(X) == TRUTH
    assert model.score(X, np.where(TRUTH, 1, -1)) == right[TRUTH == 1].mean()
    weights = np.arange(60.0)
    assert_allclose(model.score(X, TRUTH, weights), np.average(right, weights=weights))
    with pytest.raises(ValueError, match="no labeled row"):
        model.score(X, np.full(60, -1))
    with pytest.raises(ValueError, match="type that they had at fit"):
        model.score(X, TRUTH.astype(str))


@each(ESTIMATORS)
def test_a_series_in_another_order_than_the_frame_is_refused(cls):
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        cls().fit(pd.DataFrame(X), pd.Series(Y).sort_values())


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_one_column(frame):
    labels = read_labels(frame({"y": spelled(*WORDS, None)}))
    assert_array_equal(labels.classes[labels.codes], np.array(WORDS)[Y[Y >= 0]])
    assert_array_equal(labels.rows, np.flatnonzero(Y >= 0))


@given(
    st.lists(st.integers(0, 2**63 - 1) | st.none(), max_size=15),
    st.sampled_from([list, pl.Series, pa.array, in_chunks, lambda y: pd.array(y, "Int64")]),
)
def test_any_ids_come_back_exactly(tail, form):
    y = [2**62 + 1, None, 2**62 + 2, *tail]
    labels = read_labels(form(y))
    found = dict(zip(labels.rows, labels.classes[labels.codes].tolist(), strict=True))
    assert [found.get(row) for row in range(labels.n)] == y


PLACEHOLDERS = ["?", "???", "-", "—", "N/A", "n.a.", "#N/A", "NULL", "Unknown", "UNLABELLED", "\\N"]


@each_reader
def test_a_word_for_no_label_is_an_error_until_it_is_settled(read):
    for word in PLACEHOLDERS:
        for y in spelled(*WORDS, word), [*spelled(*WORDS, None)[:-1], word]:
            with pytest.raises(ValueError, match=re.escape(f"unlabeled={word!r}")):
                read(y)
    assert_array_equal(read(spelled(*WORDS, "N/A"), unlabeled="N/A"), read(Y))
    assert_array_equal(read(spelled("known", "unknown", None), unlabeled=np.nan), read(Y))
    assert_array_equal(read(spelled("known", "unknown", -1), unlabeled=-1), read(Y))


@each_reader
def test_a_class_that_may_be_a_marker_is_named_once_at_the_users_line(read):
    for y, name in [
        (spelled(1, 2, 0), "0"),
        (spelled(1, 2, -999), "-999"),
        (spelled(*WORDS, "later"), "'later'"),
        (spelled(*WORDS, "TBD"), "'TBD'"),
        (column((0, 20), (1, 20), -999), "-999"),
        (column((1, 4), 0), "0"),
    ]:
        with pytest.warns(UserWarning, match=f"unlabeled={name} ") as caught:
            read(y)
        assert [warning.filename for warning in caught] == [__file__]
        read(y, unlabeled=np.nan)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: VotingClassifier([("", model)]),
        partial(CalibratedClassifierCV, ensemble=False),
        OneVsRestClassifier,
    ],
)
def test_a_wrapper_that_turns_the_marker_into_a_class(wrap):
    rows, y, _ = blobs(labels=5)
    advice = "No row of y is unlabeled.*fit without the wrapper.*Otherwise: Pass unlabeled="
    with pytest.warns(UserWarning, match=advice) as caught:
        make_pipeline(wrap(cksl.QLDSClassifier())).fit(rows, y)
    assert {warning.filename for warning in caught} == {__file__}


@each_reader
def test_a_marker_spelled_otherwise_than_in_y(read):
    for written, marker in [("Later", "later"), ("N/A", "NA"), ("0.0", 0), ("to do", "todo")]:
        both = re.escape(f"unlabeled={marker!r}, but y holds {written!r} (52 rows)")
        with pytest.raises(ValueError, match=both):
            read(spelled(*WORDS, written), unlabeled=marker)
    with pytest.raises(ValueError, match="unlabeled=-1, but y holds 255"):
        read(Y.astype(np.uint8), unlabeled=-1)
    with pytest.warns(UserWarning, match=r"unlabeled='\?', y holds 'n/a'"):
        read(spelled("cat", "n/a", "?"), unlabeled="?")


@each_reader
def test_one_class_typed_in_two_ways(read):
    for usual, rare in [
        ("cat", "Cat"),
        ("a", "A"),
        ("cat", "cat."),
        ("big cat", "big  cat"),
        ("cat", "\ufeffcat"),
        ("caf\u00e9", "cafe\u0301"),
        ("1", "1.0"),
    ]:
        with pytest.warns(UserWarning, match="differ only") as caught:
            read(column((usual, 6), (rare, 2), ("dog", 6), None))
        assert f"{usual!r} (6 rows)" in str(caught[0].message)
        assert f"{rare!r} (2 rows)" in str(caught[0].message)


@each_reader
def test_minus_one_among_zeros_and_ones_is_unlabeled_even_if_outnumbered(read):
    y = np.where(np.arange(60) % 6, TRUTH, -1)
    with pytest.warns(UserWarning, match="10 rows of -1 are taken as unlabeled"):
        found = read(y)
    assert_array_equal(found, read(np.where(y < 0, np.nan, y)))


@pytest.mark.parametrize(
    "y",
    [
        column(("a", 5), ("A", 4), None),
        column(("a", 1), ("A", 1), None),
        column(*((letter, 5) for letter in "aAbBcCd"), ("D", 1), None),
        column(("AA", 5), ("Aa", 10), ("aa", 5), None),
        column(("A", 9), ("A-", 1), ("A+", 2), None),
        column(("+", 9), ("-", 2), None),
        column(("++", 3), ("+", 3), ("-", 3), ("--", 3), None),
        column(("1.1", 9), ("1.10", 1), ("11", 1), ("10", 5), ("1", 1), None),
        column(("C", 9), ("C#", 1), ("C++", 1), ("Nat", 2), ("other", 2), None),
        column((-1, 6), (0, 4), (1, 4), None),
        column((-2, 4), (-1, 4), (0, 4), (1, 4), (2, 4), None),
        column((1, 15), 0),
        column((1, 15), (2, 15), 0),
        [0, 0, 0, 0, 1, 2],
    ],
    ids=lambda y: " ".join(map(str, dict.fromkeys(y))),
)
def test_real_classes_raise_no_alarm(y):
    assert read_labels(y).classes.tolist() == sorted(set(y) - {None})


def test_hiding_the_labels_of_unequal_classes_raises_no_alarm():
    hidden = hide_labels(column((1, 3), (2, 3), 0), 2)
    assert read_labels(hidden).counts() == {0: 2, 1: 2, 2: 2}
    assert read_labels(hide_labels(spelled(*IDS, None), 2)).classes.tolist() == list(IDS)


def test_minus_one_on_most_rows_is_unlabeled_beside_negative_classes():
    assert read_labels(spelled(-2, 0, -1)).classes.tolist() == [-2, 0]


@each(ESTIMATORS)
@pytest.mark.parametrize("score", [lambda model, *data: model.score(*data), labeled_scorer()])
def test_another_marker_at_score_than_at_fit(cls, score):
    markers = (None, -1)
    for fitted_with in (*markers, "?"):
        options = {"unlabeled": "?"} if fitted_with == "?" else {}
        model = cls(**options).fit(X, spelled(*WORDS, fitted_with))
        expected = np.mean((model.predict(X) == np.array(WORDS)[TRUTH])[Y >= 0])
        assert [score(model, X, spelled(*WORDS, marker)) for marker in markers] == [expected] * 2
    with pytest.raises(ValueError, match=r"'N/A' \(52 rows\).*unlabeled='\?'"):
        score(model, X, spelled(*WORDS, "N/A"))
    with pytest.warns(UserWarning, match="'Cat' .* if it is 'cat'"):
        score(model, X, spelled("Cat", "dog", None))
    with pytest.warns(UserWarning, match=r"'later' \(52 rows\)"):
        score(model, X, spelled(*WORDS, "later"))
    with pytest.raises(ValueError, match=r"holds -1 .*unlabeled=nan"):
        score(cls().fit(X, spelled(-2, 0, None)), X, spelled(-2, 0, -1))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_label_column_left_in_the_table(library):
    table = library.DataFrame({"a": X[:, 0], "b": X[:, 1], "kind": Y})
    with pytest.warns(UserWarning, match="X still holds the label column 'kind'"):
        cksl.AutoClassifier().fit(table, table["kind"])
    with pytest.warns(UserWarning, match="column 'kind' is set in just the labeled rows"):
        cksl.CenteredKernelClassifier().fit(table, Y)
    words = library.DataFrame({"a": X[:, 0], "by": [None if y < 0 else "me" for y in Y]})
    with pytest.warns(UserWarning, match="column 'by' is set in just the labeled rows"):
        cksl.AutoClassifier().fit(words, Y)
    namesake = library.DataFrame({"a": X[:, 0], "kind": X[:, 1]})
    cksl.AutoClassifier().fit(namesake, table["kind"])
