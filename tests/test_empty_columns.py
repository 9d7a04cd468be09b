"""Columns of a sparse X that are all zero take no space, and new rows may still use them."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import MODELS, blobs, each_model
from scipy import sparse
from sklearn.base import clone

import cksl

X, Y, _ = blobs(p=8)
X *= X > -0.5
PLACES = np.arange(3, 40, 5)
TRAINING = np.zeros((len(X), 40))
TRAINING[:, PLACES] = X
NEW = TRAINING[:30] + np.random.default_rng(0).normal(size=(30, 40)) * (np.arange(40) % 3 == 1)
KERNEL_MODELS = [
    *(model for model in MODELS if hasattr(model, "kernel")),
    *(cksl.CenteredKernelClassifier(kernel) for kernel in ("cosine", "poly")),
]


def spread_out(width):
    rows = sparse.csr_array(X)
    return sparse.csr_array((rows.data, rows.indices * (width // 8), rows.indptr), (len(X), width))


@each_model()
def test_the_saved_model_does_not_grow_with_them(model):
    sizes = [len(pickle.dumps(clone(model).fit(spread_out(width), Y))) for width in (16, 2**30)]
    assert sizes[1] == pytest.approx(sizes[0], abs=16)


@each_model(KERNEL_MODELS)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, da.from_array])
def test_new_rows_that_use_them_are_scored_as_by_a_dense_fit(model, form):
    narrow, full = (clone(model).fit(rows, Y) for rows in (sparse.csr_array(TRAINING), TRAINING))
    assert_allclose(narrow.predict_proba(form(NEW)), full.predict_proba(NEW), atol=1e-5)


def test_coef_keeps_its_width():
    model = cksl.QLDSClassifier().fit(sparse.csr_array(TRAINING), Y)
    assert not np.delete(model.coef_, PLACES, axis=1).any()
    assert_allclose(NEW @ model.coef_.T + model.intercept_, model.decision_function(NEW))


def test_a_callable_kernel_sees_every_column():
    model = cksl.CenteredKernelClassifier(lambda a, b: a[:, PLACES] @ b[:, PLACES].T)
    expected = cksl.CenteredKernelClassifier("linear").fit(X, Y).scores_
    assert_allclose(model.fit(sparse.csr_array(TRAINING), Y).scores_, expected, atol=1e-6)


def test_nan_in_an_unused_column_is_refused():
    model = cksl.QLDSClassifier().fit(sparse.csr_array(TRAINING), Y)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(np.where(np.arange(40) == 0, np.nan, NEW))
