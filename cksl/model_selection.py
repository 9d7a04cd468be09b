"""Cross-validation for tables with unlabeled rows.

scikit-learn's splitters and scorers take "unlabeled" for one more class. These read y as the
estimators do, and fit into ``GridSearchCV`` and ``cross_val_score`` as ``cv=`` and ``scoring=``.
"""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import BaseCrossValidator, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from cksl._input.labels import Labels, labels_to_score, read_labels, read_truth, weights_to_score
from cksl._input.marker import doubt
from cksl._input.node_names import in_order
from cksl._input.parameters import check_parameters, read_generator
from cksl._runtime.caller import warn
from cksl._types import Array

__all__ = ["LabeledKFold", "cross_val_predict", "hide_labels", "labeled_scorer"]


class LabeledKFold(BaseCrossValidator):
    """Stratified folds of the labeled rows. Every unlabeled row is in every training set.

    A fold's y therefore has all the missing values and markers of the whole y, and an estimator
    with ``unlabeled="auto"`` settles on the same marker in each.

    Parameters
    ----------
    n_splits : int
        The number of folds, from 2 to the number of labels. A class may have fewer labels.
    unlabeled : value or "auto"
        What marks an unlabeled row besides a missing value. Give the estimator the same.
    random_state : int, generator or None
        Deals the labels to the folds.
    """

    def __init__(
        self, n_splits: int = 5, *, unlabeled: Any = "auto", random_state: Any = 0
    ) -> None:
        check_parameters(n_splits=n_splits, random_state=random_state)
        self.n_splits = n_splits
        self.unlabeled = unlabeled
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield the training rows and the test rows of each fold."""
        if groups is not None:
            raise ValueError("LabeledKFold does not keep groups together; use GroupKFold.")
        labels = read_truth(y, self.unlabeled, like=X)
        if self.n_splits > len(labels.rows):
            raise ValueError(
                f"n_splits={self.n_splits} is not valid; use at most the {len(labels.rows)} labels."
            )
        if alone := labels.classes[np.bincount(labels.codes) == 1].tolist():
            warn(f"The classes {alone} have one label each, so one fold trains without them.")
        dealt = np.concatenate(_shuffled_classes(labels, self.random_state))
        for fold in range(self.n_splits):
            test = np.sort(dealt[fold :: self.n_splits])
            yield np.delete(np.arange(labels.n), test), test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


def labeled_scorer(scoring: str | Callable[..., float] = "accuracy") -> "_LabeledScorer":
    """Return a scorer that leaves out the unlabeled rows.

    It keeps to the marker that the estimator settled on at ``fit``, also inside a ``Pipeline`` or
    a search. For estimators from elsewhere the marker is -1.

    Parameters
    ----------
    scoring : str or callable
        The name of a scikit-learn scorer, such as "f1_macro", or a scorer.

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y, sample_weight=None)``. Under scikit-learn's metadata routing, ask
        for the weights with its ``set_score_request(sample_weight=True)``.
    """
    return _LabeledScorer(get_scorer(scoring))


def cross_val_predict(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    method: str = "predict",
    n_jobs: int | None = None,
    graph: Any = None,
) -> Array:
    """Predict each row with a model that did not see its label.

    The marker of unlabeled rows is settled once, from the estimator's ``unlabeled`` and the whole
    of y, and holds in every fold.

    Parameters
    ----------
    estimator : classifier, pipeline or search
        It is cloned for each fold.
    X, y
        As in ``fit``.
    cv : int, splitter or iterable of (train, test)
        An integer means ``LabeledKFold``. Each labeled row must be tested exactly once. Unlabeled
        rows that no fold tests are shared out among the folds' models.
    groups : array-like of shape (n_samples,), optional
        Each row's group, for a splitter such as ``GroupKFold``.
    method : {"predict", "predict_proba", "decision_function"}
        Columns follow the sorted classes. A class that a fold lacks has probability 0 there.
    n_jobs : int or None
        The number of folds to fit at once.
    graph : sparse matrix or array of shape (n_samples, n_samples), optional
        The edges, for an ``AutoClassifier`` or a pipeline that ends in one. Each fold then keeps
        every node, and hides the labels outside its training rows. X may be None.

    Returns
    -------
    predictions : ndarray of shape (n_samples,) or (n_samples, n_classes)
    """
    check_parameters(method=method)
    if graph is not None and method == "decision_function":
        raise ValueError("method='decision_function' does not see a graph; use 'predict_proba'.")
    settings = {
        name: value
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "unlabeled"
    }
    labels = read_labels(y, next(reversed(settings.values()), "auto"), like=X)
    marker = labels.marker if len(labels.rows) < labels.n else np.nan  # or each fold warns anew
    estimator = clone(estimator).set_params(**dict.fromkeys(settings, marker))
    if isinstance(cv, Integral):
        cv = LabeledKFold(int(cv), unlabeled=marker)
    graph, (X, y) = in_order(graph, X, y), indexable(X, y)
    trains, tests = zip(*check_cv(cv).split(y if X is None else X, y, groups), strict=True)

    times = np.bincount(np.concatenate(tests), minlength=labels.n)
    if times.max() > 1 or not times[labels.rows].all():
        raise ValueError(f"cv={cv!r} is not valid; it must test each labeled row exactly once.")
    untested = np.array_split(np.flatnonzero(times == 0), len(tests))
    asked = [np.concatenate(rows) for rows in zip(tests, untested, strict=True)]
    parts = Parallel(n_jobs)(
        delayed(_predict_fold)(clone(estimator), X, y, train, rows, method, labels, graph)
        for train, rows in zip(trains, asked, strict=True)
    )
    return np.concatenate(parts)[np.argsort(np.concatenate(asked))]


def hide_labels(y: Any, per_class: int, *, unlabeled: Any = "auto", random_state: Any = 0) -> Any:
    """Return a copy of y in which only a few rows of each class keep their label.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The labels.
    per_class : int
        How many labels each class keeps.
    unlabeled : value or "auto"
        The marker to write. "auto" is -1, or NaN if y has missing values already.
    random_state : int, generator or None
        Draws the rows that keep their label.

    Returns
    -------
    hidden : ndarray of shape (n_samples,)
        Of dtype object unless the labels and the marker are all numbers.
    """
    check_parameters(per_class=per_class, random_state=random_state)
    labels = read_truth(y, unlabeled)
    on_a_scale = labels.classes.tolist() == [0, 1] and labels.marker == -1
    if on_a_scale and unlabeled == "auto" and labels.n / 2 < len(labels.rows) < labels.n:
        doubt(-1, "y holds only -1, 0 and 1, and is expected to have every label")
    members = _shuffled_classes(labels, random_state)
    if per_class > (fewest := min(map(len, members))):
        raise ValueError(
            f"per_class={per_class} is not valid; use at most the {fewest} labels of the smallest "
            "class."
        )
    classes, marker = labels.classes, np.asarray(labels.marker)
    numeric = {classes.dtype.kind, marker.dtype.kind} <= set("iuf")
    dtype = np.promote_types(classes.dtype, marker.dtype) if numeric else object
    exact = classes.astype(dtype).tolist() == classes.tolist()  # floats round large ids
    hidden = np.full(labels.n, labels.marker, dtype if exact else object)
    for name, rows in zip(classes.tolist(), members, strict=True):
        hidden[rows[:per_class]] = name
    return hidden


def _shuffled_classes(labels: Labels, random_state: Any) -> list[Array]:
    """The labeled rows of each class, in random order."""
    order = read_generator(random_state).permutation(len(labels.rows))
    return [labels.rows[order][labels.codes[order] == code] for code in range(len(labels.classes))]


def _marker(model: Any) -> Any:
    if isinstance(model, Pipeline):
        return _marker(model[-1])
    if hasattr(model, "best_estimator_"):
        return _marker(model.best_estimator_)
    return getattr(model, "unlabeled_", -1)


def _refuse_supervised(model: Any, marker: Any) -> None:
    if marker in model.classes_.tolist():
        raise ValueError(
            f"{type(model).__name__} took the marker {marker} of unlabeled rows for a class. Give "
            "a supervised model the labeled rows alone, and use scikit-learn's own tools."
        )


class _LabeledScorer:
    """A scorer on the labeled rows. It starts with the metadata requests of the one it wraps."""

    def __init__(self, scorer: Callable[..., float]) -> None:
        self._scorer, self._requests = scorer, get_routing_for_object(scorer)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        _refuse_supervised(estimator, marker := _marker(estimator))
        rows, truth = labels_to_score(y, marker, estimator.classes_, like=X)
        weights = weights_to_score(sample_weight, y, rows)
        options = {} if weights is None else {"sample_weight": weights}
        return self._scorer(estimator, _safe_indexing(*indexable(X), rows), truth, **options)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Ask for routed weights (True, or the name they are passed by), or decline them."""
        self._requests.score.add_request(param="sample_weight", alias=sample_weight)
        return self

    def get_metadata_routing(self) -> Any:
        """Return what this scorer asks scikit-learn to route to it."""
        return self._requests

    def __repr__(self) -> str:
        return f"labeled_scorer({self._scorer!r})"


def _predict_rows(model: Any, X: Any, y: Any, train: Array, rows: Array, method: str) -> Array:
    """Fit on the ``train`` rows, and predict ``rows`` as new ones."""
    if get_tags(model).input_tags.pairwise:
        X = (X if sparse.issparse(X) else np.asarray(X))[:, train]
    model.fit(_safe_indexing(X, train), _safe_indexing(y, train))
    return getattr(model, method)(_safe_indexing(X, rows))


def _predict_nodes(
    model: Any, X: Any, graph: Any, labels: Labels, train: Array, method: str
) -> Array:
    """Fit the whole graph with only the labels of the ``train`` rows, and predict every node."""
    last, prefix = model, ""
    while isinstance(last, Pipeline):
        last, prefix = last[-1], f"{prefix}{last.steps[-1][0]}__"
    if not has_fit_parameter(last, "graph"):
        raise ValueError(
            f"{type(last).__name__} takes no graph. Use AutoClassifier, or a pipeline that ends in "
            "one; or pass the graph as X, with kernel='precomputed'."
        )
    shown, y = np.isin(labels.rows, train), np.full(labels.n, None, object)
    y[labels.rows[shown]] = labels.classes[labels.codes[shown]]
    model.fit(X, y, **{f"{prefix}graph": graph})
    if method == "predict":
        return last.transduction_.astype(labels.classes.dtype)
    return last.label_distributions_


def _predict_fold(
    model: Any, X: Any, y: Any, train: Array, rows: Array, method: str, labels: Labels, graph: Any
) -> Array:
    classes = labels.classes
    if graph is None:
        values = _predict_rows(model, X, y, train, rows, method)
    else:
        values = _predict_nodes(model, X, graph, labels, train, method)[rows]
    _refuse_supervised(model, labels.marker)
    if method == "predict" or len(model.classes_) == len(classes):
        return values
    if method == "decision_function":
        raise ValueError(
            f"A fold has labels for only the classes {model.classes_.tolist()}, so "
            "method='decision_function' lacks columns. Use method='predict_proba'."
        )
    padded = np.zeros((len(rows), len(classes)))
    padded[:, np.searchsorted(classes, model.classes_)] = values
    return padded
