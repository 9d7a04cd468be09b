"""The estimators among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import ESTIMATORS, KERNEL_ESTIMATORS, blobs, each
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import cksl
from cksl.model_selection import LabeledKFold

X, Y, TRUTH = blobs(labels=6)
WORDS = pd.Series(np.array(["ant", "bee", "cow", None])[Y])


@parametrize_with_checks(
    [cls() for cls in ESTIMATORS],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "it uses -1 as a class"},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@each(ESTIMATORS)
def test_the_excepted_check_passes_once_minus_one_is_a_class(cls):
    from sklearn.utils.estimator_checks import check_classifiers_classes

    check_classifiers_classes(cls.__name__, cls(unlabeled=np.nan))


@each(ESTIMATORS)
def test_feature_names(cls):
    if cls is not cksl.AutoClassifier:  # which finds its columns by name, in any order
        check_dataframe_column_names_consistency(cls.__name__, cls())
    model = cls().fit(pd.DataFrame(X, columns=list("abcdef")), Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@each(ESTIMATORS)
def test_pipeline(cls):
    pipeline = make_pipeline(StandardScaler(), cls()).set_output(transform="pandas")
    expected = cls().fit_predict(StandardScaler().fit_transform(X), WORDS)
    assert_array_equal(pipeline.fit_predict(X, WORDS), expected)
    assert pipeline.score(X, WORDS) > 0.9


@each(ESTIMATORS)
def test_grid_search(cls):
    priors = [[1000, 1, 1], [1, 1, 1]]
    search = GridSearchCV(cls(), {"class_prior": priors}, cv=LabeledKFold(3), error_score="raise")
    assert search.fit(X, WORDS).best_params_ == {"class_prior": [1, 1, 1]}
    assert search.best_score_ > 0.85


@each(KERNEL_ESTIMATORS)
def test_cross_validation_cuts_a_precomputed_kernel_both_ways(cls):
    options = {"cv": LabeledKFold(3), "scoring": "neg_log_loss", "error_score": "raise"}
    found = cross_val_score(cls(kernel="precomputed"), rbf_kernel(X, gamma=0.2), Y, **options)
    assert_allclose(found, cross_val_score(cls(kernel="rbf", gamma=0.2), X, Y, **options), 1e-4)


class Tagged(cksl.CenteredKernelClassifier):
    """Adds parameters, one of them under a name that another estimator uses."""

    def __init__(self, alpha=2.0, p="mine", format="mine"):
        super().__init__("linear", alpha=alpha)
        self.p, self.format = p, format


def test_a_users_subclass():
    model = pickle.loads(pickle.dumps(clone(Tagged(p="other")).fit(X, Y)))
    expected = cksl.CenteredKernelClassifier("linear", alpha=2.0).fit(X, Y)
    assert (type(model), model.p, model.format) == (Tagged, "other", "mine")
    assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    with pytest.raises(ValueError, match="alpha='bogus'"):
        Tagged(alpha="bogus").fit(X, Y)
