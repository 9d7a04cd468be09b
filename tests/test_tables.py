"""X in every form that users have it."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESTIMATORS, KERNEL_ESTIMATORS, blobs, each, each_model
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import cksl
from cksl._input.table import read_table

X, Y, TRUTH = blobs()
# Whole numbers that every dtype holds exactly, with zeros for the sparse formats.
X = np.maximum(np.round(15 * X + 10), 0)
FRAME = pd.DataFrame(X, columns=list("abcdef"))
AFFINITIES = np.exp(-cdist(X, X, "sqeuclidean") / 1000)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def with_repeated_entries(matrix):
    parts = (np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr)
    return sparse.csr_array(parts, shape=matrix.shape)


def with_parts(matrix, change):
    matrix.data, matrix.indices, matrix.indptr = map(
        change, (matrix.data, matrix.indices, matrix.indptr)
    )
    return matrix


def forms(folder):
    np.save(folder / "X.npy", X)
    frame = pd.DataFrame(X)
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    return {
        "list": X.tolist(),
        **{str(kind): X.astype(kind) for kind in ("u1", "i2", "i8", "g", ">f8", "O")},
        "Fortran": np.asfortranarray(X),
        "strided": np.repeat(X, 2, axis=1)[:, ::2],
        "reversed": X[::-1].copy()[::-1],
        "unaligned": np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
        "read-only": read_only(X),
        "memory map": np.load(folder / "X.npy", mmap_mode="r"),
        "nothing masked": np.ma.array(X),
        "matrix": sparse.csr_matrix(X).todense(),
        "DataFrame": frame,
        "mixed DataFrame": frame.astype({0: "int16", 1: "Int64", 2: "Float64", 3: object}),
        "partly sparse DataFrame": frame.astype({0: pd.SparseDtype(float, 0)}),
        "Arrow-backed DataFrame": frame.astype("double[pyarrow]"),
        "polars": pl.DataFrame(X).cast({"column_0": pl.Int16}),
        "polars with decimals": pl.DataFrame(X).cast({"column_0": pl.Decimal(9, 2)}),
        "pyarrow in chunks": pa.concat_tables([pa.table(FRAME[:70]), pa.table(FRAME[70:])]),
        "sparse DataFrame": frame.astype(pd.SparseDtype(float, 0)),
        "sparse DataFrame filled with NaN": frame.astype(pd.SparseDtype(float)),
        "column of arrays": pd.Series(list(X)),
        "column of lists": pd.Series(X.tolist()),
        **{kind: sparse.coo_array(X).asformat(kind) for kind in ("csr", "csc", "coo", "lil")},
        "csr_matrix of ints": sparse.csr_matrix(X.astype(int)),
        "csr with 64-bit indices": wide,
        "csr with repeats": with_repeated_entries(sparse.csr_array(X)),
        "read-only csr": with_parts(sparse.csr_array(X), read_only),
        "strided csr": with_parts(sparse.csr_array(X), lambda part: np.repeat(part, 2)[::2]),
    }


@each_model()
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_every_form_gives_the_same_model(model, tmp_path):
    plain = clone(model).fit(X, Y)
    expected = plain.predict_proba(X)
    for name, form in forms(tmp_path).items():
        fitted = clone(model).fit(form, Y)
        assert_allclose(fitted.predict_proba(X), expected, atol=1e-4, err_msg=name)
        assert_allclose(plain.predict_proba(form), expected, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "cosine", "knn"])
def test_every_form_gives_the_same_kernel(kernel, tmp_path):
    expected = cksl.centered_kernel(X, kernel)
    for name, form in forms(tmp_path).items():
        assert_allclose(cksl.centered_kernel(form, kernel), expected, atol=1e-9, err_msg=name)


@each_model()
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_narrow_floats_give_the_same_classes(model, dtype):
    expected = clone(model).fit_predict(X, Y)
    assert_array_equal(clone(model).fit_predict(X.astype(dtype), Y), expected)
    assert_array_equal(clone(model).fit_predict(sparse.csr_array(X, dtype="f"), Y), expected)


def test_float32_is_stored_in_float32():
    for form in (X.astype("f"), pd.DataFrame(X, dtype="Float32"), pd.Series(list(X.astype("f")))):
        assert cksl.centered_kernel(form).dtype == np.float32


@each(ESTIMATORS)
def test_sparse_rows_are_never_made_dense(cls):
    n, p = 1000, 30_000
    rng = np.random.default_rng(0)
    truth = np.arange(n) % 2
    columns = np.c_[rng.integers(40, p, (n, 5)), rng.integers(0, 20, (n, 10)) + 20 * truth[:, None]]
    words = sparse.csr_array((np.ones(15 * n), columns.ravel(), 15 * np.arange(n + 1)), (n, p))
    tracemalloc.start()
    model = cls().fit(words, np.where(np.arange(n) < 20, truth, -1))
    accuracy = model.score(words, truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.95
    assert peak < 0.4 * 8 * n * p


@each_model()
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_model_and_the_callers_arrays_leave_each_other_alone(model, form):
    check_separate(model, form(X))


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_same_holds_for_affinities(cls, form):
    check_separate(cls(kernel="precomputed"), form(AFFINITIES))


def check_separate(model, rows):
    before, y = rows.copy(), Y.copy()
    model = clone(model).fit(rows, y)
    expected, labels = model.predict_proba(before * 1.01), model.transduction_.copy()
    assert abs(rows - before).max() == 0
    assert_array_equal(y, Y)
    rows *= -3
    y[:] = 9
    assert_array_equal(model.predict_proba(before * 1.01), expected)
    assert_array_equal(model.transduction_, labels)


@pytest.mark.parametrize("solver", ["auto", "cholesky", "eigh", "iterative"])
def test_the_functions_take_read_only_input(solver):
    K = read_only(cksl.centered_kernel(read_only(X)))
    f = cksl.solve(K, read_only(Y), 50.0, solver=solver, overwrite=True)
    assert_allclose(cksl.solve_path(K, Y, [50.0])[0], f, atol=1e-7)
    assert_allclose(cksl.solve_with_norm(K, Y, np.linalg.norm(f[Y < 0])), f, atol=1e-6)


@each_model()
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame])
def test_nan_and_inf_are_refused(model, value, form):
    message = "X contains (NaN|infinity)"
    if isinstance(model, cksl.AutoClassifier) and form is not sparse.csr_array:
        value, message = np.copysign(np.inf, value), "infinity in column 2"  # it takes NaN
    fitted = clone(model).fit(X, Y)
    for row in (0, 77):
        spoiled = X.copy()
        spoiled[row, 2] = value
        with pytest.raises(ValueError, match=message):
            clone(model).fit(form(spoiled), Y)
        with pytest.raises(ValueError, match=message):
            fitted.predict(form(spoiled))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_nan_and_inf_in_affinities_are_refused(value, form):
    K = AFFINITIES.copy()
    K[3, 140] = value
    for call in [
        *(lambda K, cls=cls: cls(kernel="precomputed").fit(K, Y) for cls in KERNEL_ESTIMATORS),
        cksl.centered_kernel,
        lambda K: cksl.solve(K, Y, 50.0),
        lambda K: cksl.solve_path(K, Y, [50.0]),
        lambda K: cksl.solve_with_norm(K, Y, 1.0),
    ]:
        with pytest.raises(ValueError, match="contains NaN"):
            call(form(K))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.full((150, 3), 0.1), "identical"),
        (sparse.csr_array((150, 3)), "identical"),
        (X[:, 0], "Reshape your data"),
        (X[:, :, None], "one row per sample"),
        (X[:, :0], "0 feature"),
        (X + 1j, "Complex"),
        (pl.LazyFrame(X), r"X.collect\(\)"),
        (["some words"] * 150, "Encode text"),
        (pd.Series(["some words"] * 150), "Encode text"),
        ([[1.0, 2.0]] * 149 + [[1.0]], "as many in every row"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(rows, message):
    for cls in ESTIMATORS:
        with pytest.raises(ValueError, match=message):
            cls().fit(rows, Y)
    with pytest.raises(ValueError, match=message):
        cksl.centered_kernel(rows)


NUMBERS_ONLY = [
    *(lambda X, cls=cls: cls().fit(X, Y) for cls in ESTIMATORS if cls is not cksl.AutoClassifier),
    cksl.centered_kernel,
]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    "column",
    [
        "a",
        "1",
        pd.Categorical(TRUTH.astype(str)),
        pd.Timestamp("2020-01-01"),
        pd.Timestamp("2020-01-01").date(),
        pd.Timedelta(days=1),
        np.where(Y < 0, np.nan, Y),
        pd.array([True, None] * 75),
    ],
    ids=["text", "digits", "categories", "moment", "date", "duration", "gaps", "boolean gaps"],
)
def test_a_column_that_is_not_numbers_is_named(library, column):
    for call in NUMBERS_ONLY:
        with pytest.raises(ValueError, match=r"columns \['odd'\].*AutoClassifier"):
            call(library(FRAME.assign(odd=column)))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.ma.masked_greater(X, 50), "contains NaN"),
        (FRAME.assign(odd=pd.Categorical(TRUTH)), r"columns \['odd'\]"),
        (pa.table(FRAME.assign(odd=pd.Categorical(TRUTH))), r"columns \['odd'\]"),
        (FRAME.assign(odd="a").to_numpy(), "must hold numbers"),
    ],
)
def test_other_input_that_only_autoclassifier_takes(rows, message):
    for call in NUMBERS_ONLY:
        with pytest.raises(ValueError, match=f"{message}.*AutoClassifier"):
            call(rows)


@each(ESTIMATORS)
def test_a_sparse_frame_whose_gaps_may_be_zeros_is_refused(cls):
    frame = FRAME.where(FRAME > 0).astype(pd.SparseDtype(float))
    with pytest.raises(ValueError, match=r"X.fillna\(0\) if they are zeros"):
        cls().fit(frame, Y)
    assert read_table(frame.fillna(0)).sparse
    assert_array_equal(cls().fit_predict(frame.fillna(0), Y), cls().fit_predict(X, Y))


@each(ESTIMATORS)
@pytest.mark.parametrize("options", [{}, {"dtype_backend": "numpy_nullable"}])
def test_a_csv_file_with_a_mostly_empty_label_column(cls, options):
    names = np.array(["ant", "bee", "cow", ""])
    text = FRAME.assign(label=names[Y]).to_csv(index=False)
    frame = pd.read_csv(io.StringIO(text), **options).sample(frac=1, random_state=0)
    frame["guess"] = cls().fit_predict(frame.drop(columns="label"), frame["label"])
    assert np.mean(frame["guess"].sort_index() == names[TRUTH]) > 0.9
