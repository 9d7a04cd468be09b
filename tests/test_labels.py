"""y in every form that users have it, through every entry that reads it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESTIMATORS, blobs, each

import cksl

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
each_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


def spelled(first, second, unknown):
    return [(first, second, unknown)[code] for code in Y]


WORDS, NUMBERS, FLAGS = ("cat", "dog"), (3, 7), (False, True)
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
}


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
        spelled(-1, 1, 0),
        *(spelled(*WORDS, text) for text in ("nan", "None", "<NA>", "-1.0")),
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
        (spelled("cat", "cat ", None), "differ only in spaces"),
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
