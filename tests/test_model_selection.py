"""Splitters, scorers and cross-validated predictions, against loops written out by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import blobs
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import LabelSpreading

import cksl
from cksl.model_selection import LabeledKFold, cross_val_predict, hide_labels, labeled_scorer

pytestmark = pytest.mark.filterwarnings("error")

X, Y, TRUTH = blobs(labels=(6, 9, 12), distance=2.5)
LABELED = np.flatnonzero(Y >= 0)
NAMES = np.array(["ant", "bee", "cat"], dtype=object)
MODEL = cksl.CenteredKernelClassifier(alpha=1.5)
FORMS = {
    "minus one": Y,
    "nan": np.where(Y < 0, np.nan, Y),
    "list of text": np.where(Y < 0, None, NAMES[Y]).tolist(),
    "categorical": pd.Series(np.where(Y < 0, None, NAMES[Y]), range(150, 0, -1), "category"),
}
each_form = pytest.mark.parametrize("y", FORMS.values(), ids=FORMS)


@each_form
def test_folds_test_each_label_once_and_train_on_all_else(y):
    folds = list(LabeledKFold(3).split(X, y))
    assert len(folds) == LabeledKFold(3).get_n_splits() == 3
    assert_array_equal(np.sort(np.concatenate([test for _, test in folds])), LABELED)
    for train, test in folds:
        assert_array_equal(np.sort(np.r_[train, test]), np.arange(150))
        assert_array_equal(np.bincount(Y[test]), [2, 3, 4])


def test_folds_follow_the_seed_and_the_marker():
    def tested(y, **options):
        return [test.tolist() for _, test in LabeledKFold(**options).split(X, y)]

    assert tested(Y) == tested(Y) == tested(Y + 1, unlabeled=0) != tested(Y, random_state=1)


def test_folds_that_cannot_be_made():
    with pytest.raises(ValueError, match="n_splits=1"):
        LabeledKFold(1)
    with pytest.raises(ValueError, match=r"n_splits=28 .* 27 labels"):
        next(LabeledKFold(28).split(X, Y))
    with pytest.raises(ValueError, match="groups"):
        next(LabeledKFold().split(X, Y, groups=TRUTH))


@pytest.mark.parametrize(
    "model", [MODEL, make_pipeline(StandardScaler(), MODEL), LabelSpreading(gamma=0.3)], ids=str
)
def test_scorers_skip_the_unlabeled_rows(model):
    model = clone(model).fit(X, Y)
    new, y, _ = blobs(labels=20, distance=2.5, seed=1)
    known, weights = y >= 0, np.arange(150.0)
    expected = f1_score(
        y[known], model.predict(new[known]), average="macro", sample_weight=weights[known]
    )
    scorer = pickle.loads(pickle.dumps(labeled_scorer("f1_macro")))
    assert scorer(model, new, y, sample_weight=weights) == pytest.approx(expected)
    expected = -log_loss(y[known], model.predict_proba(new[known]))
    assert labeled_scorer("neg_log_loss")(model, new, y) == pytest.approx(expected)


def test_a_scorer_keeps_to_the_marker_inside_a_search():
    pipeline = make_pipeline(StandardScaler(), MODEL)
    grid = {"centeredkernelclassifier__alpha": [1.1, 3.0]}
    search = GridSearchCV(pipeline, grid, cv=LabeledKFold(3), scoring=labeled_scorer())
    search.fit(X, np.where(Y < 0, np.nan, Y - 1))  # so -1 is a class
    expected = np.mean(search.predict(X) == TRUTH - 1)
    assert labeled_scorer()(search, X, TRUTH - 1) == pytest.approx(expected)


def held_out(method):
    """Each label's prediction by a model fitted without the rows of its fold."""
    found = {}
    for train, test in LabeledKFold(3).split(X, Y):
        model = clone(MODEL).fit(X[train], Y[train])
        found.update(zip(test, getattr(model, method)(X[test]), strict=True))
    return np.array([found[row] for row in LABELED])


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: labeled_scorer().set_score_request(sample_weight=True), "sample_weight"),
        (lambda: labeled_scorer().set_score_request(sample_weight="cost"), "cost"),
        (lambda: labeled_scorer(get_scorer("accuracy").set_score_request(sample_weight="w")), "w"),
    ],
)
def test_a_scorer_takes_routed_weights(make, name):
    weights, cv = np.arange(150.0) ** 2, KFold(3, shuffle=True, random_state=0)
    expected = []
    for train, test in cv.split(X):
        test = test[Y[test] >= 0]
        right = clone(MODEL).fit(X[train], Y[train]).predict(X[test]) == Y[test]
        expected.append(np.average(right, weights=weights[test]))
    with config_context(enable_metadata_routing=True):
        scorer, routed = pickle.loads(pickle.dumps(make())), {name: weights}
        found = cross_validate(MODEL, X, Y, cv=cv, scoring={"it": scorer}, params=routed)
        search = GridSearchCV(MODEL, {"order": [1]}, cv=cv, scoring=scorer).fit(X, Y, **routed)
    assert_allclose(found["test_it"], expected)
    assert search.best_score_ == pytest.approx(np.mean(expected))


@each_form
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_cross_val_predict(y, method):
    found = cross_val_predict(MODEL, X, y, cv=3, method=method)
    assert found.shape == (150, 3)
    assert_allclose(found[LABELED], held_out(method))


@pytest.mark.parametrize("form", [np.ndarray.tolist, pd.DataFrame, sparse.coo_array])
def test_cross_val_predict_gives_the_users_labels(form):
    found = cross_val_predict(MODEL, form(X), FORMS["list of text"], cv=3)
    assert_array_equal(found[LABELED], NAMES[held_out("predict")])
    assert np.mean(found == NAMES[TRUTH]) > 0.7


@each_form
def test_cross_val_score(y):
    scores = cross_val_score(MODEL, X, y, cv=LabeledKFold(3), scoring=labeled_scorer())
    assert scores.mean() == pytest.approx(np.mean(held_out("predict") == Y[LABELED]))


def test_cross_val_predict_cuts_a_precomputed_kernel_both_ways():
    options = {"cv": KFold(3, shuffle=True, random_state=0), "method": "predict_proba"}
    given = clone(MODEL).set_params(kernel="precomputed")
    expected = cross_val_predict(clone(MODEL).set_params(gamma=0.1), X, Y, **options)
    assert_allclose(cross_val_predict(given, rbf_kernel(X, gamma=0.1), Y, **options), expected)


def test_the_marker_holds_in_a_fold_that_has_no_missing_value():
    y = np.r_[np.nan, TRUTH[1:] - 1]
    model = make_pipeline(StandardScaler(), clone(MODEL).set_params(unlabeled=np.nan))
    assert set(cross_val_predict(model, X, y, cv=KFold(3))[:50]) == {-1, 0, 1}
    y[1:60] = np.nan
    assert set(cross_val_predict(MODEL, X, y, cv=KFold(2))[:75]) == {-1, 0, 1}


def test_a_class_that_a_fold_lacks():
    rows, y, _ = blobs(labels=(4, 1, 4))
    with pytest.warns(UserWarning, match=r"classes \[1\] have one label"):
        found = cross_val_predict(MODEL, rows, y, cv=2, method="predict_proba")
    assert found[y == 1, 1] == 0
    assert_allclose(found.sum(axis=1), 1)
    with pytest.warns(UserWarning, match="one label"), pytest.raises(ValueError, match="lacks"):
        cross_val_predict(MODEL, rows, y, cv=2, method="decision_function")


def test_cross_val_predict_needs_each_label_tested_once():
    with pytest.raises(ValueError, match="exactly once"):
        cross_val_predict(MODEL, X, Y, cv=list(LabeledKFold(3).split(X, Y))[:2])


@pytest.mark.parametrize(
    ("y", "options", "marker"),
    [
        (TRUTH, {}, -1),
        (TRUTH.astype(np.uint8), {}, -1),
        (NAMES[TRUTH], {}, -1),
        (TRUTH > 0, {}, -1),
        (TRUTH + 1, {"unlabeled": 0}, 0),
        (np.where(np.arange(150) < 9, np.nan, TRUTH), {}, np.nan),
    ],
)
def test_hide_labels(y, options, marker):
    before = y.copy()
    hidden = hide_labels(y, 3, **options)
    kept = ~pd.isna(hidden) if marker is np.nan else hidden != marker
    assert_array_equal(hidden[kept], y[kept])
    assert pd.Series(hidden[kept]).value_counts().tolist() == [3] * pd.Series(y).nunique()
    assert_array_equal(y, before)
    model = clone(MODEL).set_params(**options).fit(X, hidden)
    assert_array_equal(model.classes_, np.unique(y[kept]))


def test_hide_labels_follows_the_seed_and_the_smallest_class():
    assert_array_equal(hide_labels(TRUTH, 3), hide_labels(TRUTH, 3))
    assert (hide_labels(TRUTH, 3) != hide_labels(TRUTH, 3, random_state=1)).any()
    with pytest.raises(ValueError, match=r"per_class=7 .* 6 labels"):
        hide_labels(Y, 7)


@pytest.mark.parametrize("count", [len(LABELED), len(Y) + 1])
def test_weights_of_another_length_are_refused(count):
    model = clone(MODEL).fit(X, Y)
    for score in (type(model).score, labeled_scorer()):
        with pytest.raises(ValueError, match="one weight for each row"):
            score(model, X, Y, sample_weight=np.ones(count))


def test_a_supervised_model_is_not_left_to_learn_the_marker():
    with pytest.raises(ValueError, match="took the marker -1"):
        cross_val_predict(LogisticRegression(), X, Y)
    with pytest.raises(ValueError, match="took the marker -1"):
        labeled_scorer()(LogisticRegression().fit(X, Y), X, Y)


def test_groups_reach_the_splitter():
    groups, cv = np.arange(len(Y)) % 7, GroupKFold(3)
    expected = cross_val_predict(MODEL, X, Y, cv=cv.split(X, Y, groups))
    assert_array_equal(cross_val_predict(MODEL, X, Y, cv=cv, groups=groups), expected)


def test_hiding_labels_does_not_drop_a_class_named_minus_one():
    sentiment = np.repeat([-1, 0, 1], [60, 50, 40])
    with pytest.raises(ValueError, match="whether -1 is a class"):
        hide_labels(sentiment, 5)
    assert np.count_nonzero(hide_labels(sentiment, 5, unlabeled=np.nan) == -1) == 5
