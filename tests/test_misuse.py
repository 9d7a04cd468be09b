"""Input and settings that would give a useless model: each gets a message that names the cause."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from samples import KERNEL_ESTIMATORS, blobs, each, each_model
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import kneighbors_graph

import cksl
from cksl._geometry.summary import summarize
from cksl._input.table import Table
from cksl.model_selection import hide_labels

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*hold no label")

DIGITS, DIGIT = (values[:400] for values in load_digits(return_X_y=True))
FEW = hide_labels(DIGIT, 5)
Centered, Laplacian = cksl.CenteredKernelClassifier, cksl.LaplacianClassifier


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("stamps", [["created"], ["created", "updated"]])
def test_a_column_with_all_the_variance_is_named(cls, stamps):
    X, y, _ = blobs()
    table, rng = pd.DataFrame(X, columns=list("abcdef")), np.random.default_rng(0)
    for i, name in enumerate(stamps):
        table[name] = 1.7e9 + 3e7 * rng.random(len(X)) / (i + 1)
    with pytest.warns(UserWarning, match=f"variance.*{str(stamps)[1:-1]}") as caught:
        cls().fit(table, y)
    assert caught[0].filename == __file__
    cksl.AutoClassifier().fit(table, y)


def test_a_column_without_a_name_goes_by_its_place_in_x():
    X, wine = load_wine(return_X_y=True)
    for rows in (
        np.c_[0 * X, X],
        sparse.csr_array(np.c_[0 * X, X]),
        da.from_array(np.c_[0 * X, X]),
    ):
        with pytest.warns(UserWarning, match=r"columns \[25\]"):
            Centered().fit(rows, hide_labels(wine, 5))


def test_ordinary_columns_and_constant_ones_pass():
    X, species = load_iris(return_X_y=True)
    for rows in (X, X[:, 2:3], np.c_[X[:, 2], np.full((150, 3), 0.1)]):
        Centered().fit(rows, hide_labels(species, 5))


@each(KERNEL_ESTIMATORS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "chebyshev", "hamming"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_distances_are_refused(cls, metric, form):
    with pytest.raises(ValueError, match="look like distances"):
        cls(kernel="precomputed").fit(form(pairwise_distances(DIGITS, metric=metric)), FEW)


def test_distances_among_few_rows_or_from_a_callable_are_refused():
    X, y, _ = blobs((8, 8), labels=1)
    with pytest.raises(ValueError, match="look like distances"):
        Laplacian("precomputed").fit(pairwise_distances(X), y)
    with pytest.raises(ValueError, match="look like distances"):
        Laplacian(pairwise_distances).fit(X, y)


@pytest.mark.parametrize("kind", ["rbf", "wide rbf", "inverse", "reversed", "knn", "bipartite"])
def test_affinities_without_a_diagonal_pass(kind):
    D, side = pairwise_distances(DIGITS), np.arange(400) % 2
    W = {
        "rbf": rbf_kernel(DIGITS, gamma=3e-3),
        "wide rbf": rbf_kernel(DIGITS, gamma=1e-6),
        "inverse": 1 / (1 + D),
        "reversed": D.max() - D,
        "knn": kneighbors_graph(DIGITS, 10).toarray(),
        "bipartite": (D < 35) * (side != side[:, None]),
    }[kind] * (1 - np.eye(400))
    scores = cksl.PoissonClassifier("precomputed").fit(W, FEW).scores_
    assert np.mean((scores - scores.mean(axis=0)).argmax(axis=1) == DIGIT) > 0.7


@pytest.mark.parametrize("kernel", ["rbf", "linear", "knn"])
@pytest.mark.parametrize("alpha", [-1, 0.2, 0.8])
def test_an_alpha_inside_the_spectrum_is_named(kernel, alpha):
    with pytest.warns(UserWarning, match=f"alpha={alpha} .*LabelSpreading"):
        Centered(kernel, alpha=alpha).fit(DIGITS, FEW)


def test_an_alpha_below_one_passes_where_the_labels_keep_the_loss_convex():
    y = np.where(np.arange(400) % 4, DIGIT, -1)
    scores = Centered(alpha=0.6).fit(DIGITS, y).scores_
    assert np.mean((scores.argmax(axis=1) == DIGIT)[y < 0]) > 0.8


@each_model(
    [
        Laplacian(order=20),
        Laplacian(order=50, laplacian="symmetric"),
        Centered("knn", alpha=1.01, order=100),
    ]
)
@pytest.mark.parametrize("per_class", [1, 5])
def test_an_order_that_loses_the_scores_is_named(model, per_class):
    y = hide_labels(DIGIT, per_class)
    with pytest.warns(UserWarning, match=f"order={model.order} gives"):
        scores = clone(model).fit(DIGITS, y).scores_
    assert np.mean(scores.argmax(axis=1) == DIGIT) < 0.7


@each_model([Laplacian(order=4), Centered(order=8), Centered("linear", order=3)])
def test_a_high_order_that_works_passes(model):
    assert np.mean(clone(model).fit(DIGITS, FEW).scores_.argmax(axis=1) == DIGIT) > 0.75


EXTREME = [
    (Centered(), "alpha", 1e300),
    (Centered("knn"), "alpha", 1e200),
    (Centered(), "label_weight", 1e-300),
    (Centered(), "label_weight", 1e-18),
    (Laplacian(), "label_weight", 1e-300),
    (Centered(), "gamma", 1e-300),
    (Laplacian("rbf"), "gamma", 1e-300),
    (cksl.PoissonClassifier("rbf"), "gamma", 1e-14),
    (cksl.EigenmapClassifier("rbf"), "gamma", 1e-300),
    (cksl.PLaplacianClassifier("rbf"), "gamma", 1e-300),
    (Centered("poly"), "degree", 100),
    (Centered("poly"), "degree", 50),
    (Centered("poly"), "coef0", 1e30),
    (Centered("poly"), "coef0", 1e100),
    (Centered(), "rank", 1),
    (cksl.QLDSClassifier(), "reg", 1e300),
    (cksl.QLDSClassifier(), "reg", 1e-300),
    (cksl.QLDSClassifier(), "alpha_l", 1e8),
    (cksl.QLDSClassifier(alpha_l=1, alpha_u=0), "reg", 1e-10),
]


@pytest.mark.parametrize(("model", "name", "value"), EXTREME, ids=str)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_parameter_that_ruins_the_fit_is_named(model, name, value, dtype):
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's own overflows name no parameter
    # The other warnings are raised here, and a LinAlgError is a ValueError.
    with pytest.raises((UserWarning, ValueError)) as raised:
        clone(model).set_params(**{name: value}).fit(DIGITS.astype(dtype), FEW)
    assert f"{name}={value}" in str(raised.value)


@each_model(
    [
        Centered(alpha=1e30),
        Centered(label_weight=1e-6),
        Centered(gamma=1e-10),
        Laplacian("rbf", gamma=0.01),
        Laplacian("poly", degree=10),
        cksl.EigenmapClassifier("poly", degree=10),
    ]
)
def test_an_extreme_parameter_that_works_passes(model):
    assert np.mean(clone(model).fit_predict(DIGITS, FEW) == DIGIT) > 0.8


@pytest.mark.parametrize("reg", [1e8, 1e16])
def test_a_large_reg_changes_nothing_if_the_weights_are_chosen_to_match(reg):
    X, model = DIGITS.astype(np.float32), cksl.QLDSClassifier(kernel="rbf")
    expected = model.fit(X, FEW).label_distributions_
    found = model.set_params(reg=reg).fit(X, FEW).label_distributions_
    np.testing.assert_allclose(found, expected, atol=1e-2)


@each_model([Centered(gamma=4e-16), Centered("linear", gamma=1e-300, degree=100)])
def test_ordinary_and_unused_parameters_are_not_blamed_for_random_labels(model):
    clone(model).fit(1e6 * DIGITS, np.random.default_rng(0).permutation(FEW))


def test_nan_in_a_sparse_matrix_is_named():
    X = sparse.csr_array(DIGITS)
    X.data[7] = np.nan
    with pytest.raises(ValueError, match=r"contains NaN.*unless X is sparse"):
        cksl.AutoClassifier().fit(X, FEW)


def test_an_outlier_is_left_out_even_if_no_row_is_protected():
    table = Table(np.r_[DIGITS, 1e6 * DIGITS[:1]])
    assert summarize(table, np.arange(0)).table.left_out.tolist() == [400]
