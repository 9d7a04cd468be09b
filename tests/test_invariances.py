"""Changes to a problem that must not change its answer, on problems that Hypothesis draws."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, blobs, each_model
from scipy import sparse
from sklearn.base import clone

EXACT_MODELS = [model for model in MODELS if getattr(model, "rank", "auto") == "auto"]
TOLERANCE = 2e-3  # of a probability; AutoClassifier works in float32

few = settings(max_examples=6)
seeds = st.integers(0, 2**16)


@st.composite
def problems(draw):
    """X, y and new rows."""
    sizes = draw(st.lists(st.integers(12, 40), min_size=2, max_size=4))
    labels = [draw(st.integers(1, 5)) for _ in sizes]
    p, seed = draw(st.integers(4, 30)), draw(seeds)
    X, y, _ = blobs(sizes, labels, p, distance=4.0, seed=seed)
    return X, y, blobs(sizes, labels, p, distance=4.0, seed=seed + 1)[0]


def answers(model, X, y, new):
    """The probabilities of the training rows, then those of the new rows."""
    fitted = clone(model).set_params(unlabeled=-1).fit(X, y)
    return np.r_[fitted.label_distributions_, fitted.predict_proba(new)]


@each_model()
@few
@given(problem=problems(), exponent=st.floats(-30, 30))
def test_scale(model, problem, exponent):
    X, y, new = problem
    scaled = answers(model, X * 10**exponent, y, new * 10**exponent)
    assert_allclose(scaled, answers(model, *problem), atol=TOLERANCE)


@each_model()
@few
@given(problem=problems(), exponent=st.floats(0, 8), seed=seeds)
def test_shift(model, problem, exponent, seed):
    X, y, new = problem
    shift = 10**exponent * np.random.default_rng(seed).uniform(-1, 1, X.shape[1])
    shifted = answers(model, X + shift, y, new + shift)
    assert_allclose(shifted, answers(model, *problem), atol=TOLERANCE)


@each_model(EXACT_MODELS)
@few
@given(problem=problems(), seed=seeds)
def test_row_order(model, problem, seed):
    X, y, new = problem
    order = np.random.default_rng(seed).permutation(len(X))
    expected = answers(model, *problem)
    expected[: len(X)] = expected[order]
    assert_allclose(answers(model, X[order], y[order], new), expected, atol=TOLERANCE)


@each_model()
@few
@given(problem=problems(), names=st.permutations(["ant", "bee", "cat", "dog"]))
def test_class_names(model, problem, names):
    X, y, new = problem
    names = np.array(names[: y.max() + 1])
    renamed = clone(model).fit(X, np.where(y < 0, "", names[y]))
    assert_array_equal(renamed.classes_, sorted(names))
    found = np.r_[renamed.label_distributions_, renamed.predict_proba(new)]
    assert_allclose(found, answers(model, *problem)[:, names.argsort()], atol=TOLERANCE)


@each_model()
@few
@given(
    problem=problems(),
    floor=st.floats(-2, 0),
    form=st.sampled_from([sparse.csr_array, sparse.csc_matrix, sparse.coo_array]),
)
def test_sparse_is_dense(model, problem, floor, form):
    X, y, new = problem
    X, new = X * (floor < X), new * (floor < new)
    assert_allclose(
        answers(model, form(X), y, form(new)), answers(model, X, y, new), atol=TOLERANCE
    )


@each_model()
@few
@given(problem=problems(), size=st.integers(1, 20))
def test_a_new_row_does_not_depend_on_its_batch(model, problem, size):
    X, y, new = problem
    fitted = clone(model).fit(X, y)
    among_far_rows = fitted.predict_proba(np.r_[new, 1e3 * new])[:size]
    assert_allclose(fitted.predict_proba(new[:size]), among_far_rows, atol=TOLERANCE)
