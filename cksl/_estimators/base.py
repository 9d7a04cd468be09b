"""What all estimators share: reading input, deciding, predicting and saving.

A fit reads X and y, picks the nodes, builds a geometry on them without the labels, learns scores
from the geometry and the labels, and turns the scores into classes. Of a Dask array, it does all
that on a sample, and leaves the workers to score every row.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils.validation import validate_data

from cksl._estimators import outputs
from cksl._estimators.held_rows import HeldRows, draw_rows
from cksl._estimators.warm_start import KeptGeometry, fingerprint
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import Predictor
from cksl._geometry.remoteness import Remoteness
from cksl._geometry.used_columns import narrowed, used_columns
from cksl._inference import defaults
from cksl._inference.accuracy import estimate_accuracy, unseen_share
from cksl._inference.calibration import Calibration
from cksl._inference.checks import blaming, check_decision
from cksl._inference.decision import Decision
from cksl._inference.guesses import Guesses
from cksl._inference.picked_labels import typical_labels
from cksl._inference.result import Result
from cksl._inference.review import Review
from cksl._inference.score_sample import ScoreSample, sample_scores
from cksl._inference.suggestions import suggest
from cksl._input.labels import Labels, labels_to_score, read_labels, weights_to_score
from cksl._input.leaks import warn_of_leaks
from cksl._input.parameters import check_parameters, read_class_weight, read_generator, read_prior
from cksl._input.table import Table, is_dask, read_table
from cksl._runtime import progress, state
from cksl._runtime.caller import warn
from cksl._runtime.threads import own_threads
from cksl._types import Array, Rows

_UNREACHED = "that hold no label, so their classes are guesses. Label one row in each"
_JOIN = "or join them: with more edges or neighbors, or a lower gamma"


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A semi-supervised classifier. Subclasses write the five abstract methods."""

    class_prior: Any
    class_weight: Any
    random_state: Any
    unlabeled: Any
    warm_start: bool
    verbose: bool
    scores_: Array
    label_distributions_: Array
    _used_columns: Array | None = None  # of a sparse X, if the model leaves its empty ones out
    _column_names: tuple[str, ...] = ()  # of a pandas X; scikit-learn checks only strings
    _guesses: Guesses | None = None
    _sample: HeldRows | None = None  # of a Dask X; it is not saved

    @abstractmethod
    def _sample_size(self) -> int:
        """How many rows of a Dask array to hold, or an error if a sample will not do."""

    @abstractmethod
    def _nodes(self, table: Table, labeled: Array) -> Nodes:
        """Pick the rows to work on. The ``labeled`` rows must be among them."""

    @abstractmethod
    def _build(self, nodes: Nodes, **data: Any) -> Any:
        """Compute all that does not depend on y. A warm start skips this, so it sets nothing."""

    @abstractmethod
    def _geometry_parameters(self, nodes: Nodes) -> Any:
        """All of this estimator that ``_build`` reads, in any form that can be pickled."""

    @abstractmethod
    def _learn(self, geometry: Any, labels: Labels) -> Result:
        """Compute the scores and set the subclass's own attributes. Leave the geometry as it is."""

    def _extreme_parameters(self, nodes: Nodes) -> str:
        """The parameters to name if the fit goes wrong, in words. Empty if all are ordinary."""
        return ""

    def _decide(self, sample: ScoreSample, prior: Array | None, result: Result) -> Decision:
        """Fit the map from scores to probabilities, and estimate its accuracy if that can be."""
        calibration = Calibration(sample, result.radius, prior)
        decision = calibration.decide(defaults.settings(result.decision_table, calibration.traits))
        if result.held_out is not None:
            self._accuracy: Any = estimate_accuracy(calibration, decision)
        return decision

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from labeled and unlabeled rows together.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, or their affinities if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            The labels: NaN, None, an empty string or -1 where the label is unknown.

        Returns
        -------
        self
        """
        return self._fit(X, y)

    def _fit(self, X: Any, y: Any, **data: Any) -> Self:
        """``fit``, with any further ``data`` for ``_build``. A warm start watches those as well."""
        with self._fresh_attributes(), own_threads(), progress.shown(self.verbose):
            check_parameters(**self._parameters())
            if is_dask(X):
                self._fit_distributed(X, y)
            else:
                table = self._read(X, reset=True)
                self._used_columns = self._columns_to_use(table)
                table = narrowed(table, self._used_columns)
                self._fit_in_memory(table, self._read_labels(y, X), data)
        return self

    def _fit_in_memory(self, table: Table, labels: Labels, data: dict[str, Any]) -> None:
        prior = read_prior(self.class_prior, labels.classes)
        weights = read_class_weight(self.class_weight, labels.classes)
        nodes = self._nodes(table, labels.rows)
        extreme = self._extreme_parameters(nodes)
        with blaming(extreme):
            result = self._learn(self._geometry(nodes, data), labels)
            self._keep_scores(result)
            self._fit_decision(result, nodes, labels, prior, weights, extreme)
        del nodes, result  # and with them the kernel matrix, before more arrays of n rows are made
        self._label_rows(table, labels)

    def _fit_distributed(self, X: Any, y: Any) -> None:
        """Fit on the labeled rows and a sample of a Dask array, and score all its rows lazily.

        X is read at most three times: for its length if that is unknown, for the sample, and by a
        ``_build`` that adds up the ``rest`` of the rows.
        """
        from cksl._input.distributed import measured

        size = self._sample_size()
        X, y = measured(X, y)
        whole, labels = read_table(X), self._read_labels(y, X)
        rows = draw_rows(whole, labels.rows, size, read_generator(self.random_state))
        labeled, rest = np.searchsorted(rows, labels.rows), whole.without(rows)
        sample = self._read(whole.take(rows), reset=True)
        self._fit_in_memory(sample, replace(labels, rows=labeled), {"rest": rest} if rest.n else {})

        source, layout = self._read_new(X), self.__dict__.pop("_layout")
        self._sample = HeldRows(
            rows, labeled, self.scores_, layout, self.label_distributions_, source
        )
        self.scores_ = source.map(self._predictor, self._predictor.block)
        self._label_rows(source, labels)

    @contextmanager
    def _fresh_attributes(self) -> Iterator[None]:
        """Drop what the last fit set, and note what this one sets. If it fails, drop that too."""
        attributes = self.__dict__
        for name in attributes.pop("_fitted", ()):
            attributes.pop(name, None)
        others = attributes.keys() - {"_kept"}
        try:
            yield
        except BaseException:
            for name in attributes.keys() - others:
                del attributes[name]
            raise
        self._fitted = sorted(attributes.keys() - others - {"_kept"})

    def _read_labels(self, y: Any, X: Any) -> Labels:
        labels = read_labels(y, self.unlabeled, like=X)
        warn_of_leaks(X, y, labels)
        if getattr(y, "ndim", 1) == 2:
            message = "A column-vector y was passed when a 1d array was expected."
            warn(message, DataConversionWarning)
        self.classes_, self.unlabeled_, self._labeled = labels.classes, labels.marker, labels.rows
        return labels

    def _geometry(self, nodes: Nodes, data: dict[str, Any]) -> Any:
        """Build the geometry, unless a warm start has kept the very same one."""
        kept = self.__dict__.pop("_kept", None)
        # Only one more pass could tell whether the rows that stay on Dask's workers have changed.
        warm = self.warm_start and "rest" not in data
        key = warm and fingerprint(nodes, (self._geometry_parameters(nodes), data))
        if not (key and kept and kept.serves(nodes, key)):
            del kept  # free the old one first
            kept = KeptGeometry(self._build(nodes, **data), nodes, key or "")
        if warm:
            self._kept = kept
        return kept.geometry

    def _keep_scores(self, result: Result) -> None:
        if (count := len(result.unreached)) and result.blended and result.nodes.has_features:
            warn(f"{count} rows lie in separate clusters {_UNREACHED}; suggest() finds them.")
        elif count:
            warn(f"{count} rows lie in components of the graph {_UNREACHED}, {_JOIN}.")
        self._predictor, self.scores_ = result.predictor, result.row_scores()
        self._layout = self.scores_ if result.layout is None else result.layout

    def _fit_decision(
        self,
        result: Result,
        nodes: Nodes,
        labels: Labels,
        prior: Array | None,
        weights: Array | str | None,
        extreme: str,
    ) -> None:
        """Fit the map from scores to probabilities."""
        sample = sample_scores(result, labels, self.scores_.__getitem__)
        decision = self._decide(sample, prior, result)
        if extreme and not len(result.unreached):  # which has had its own warning
            check_decision(decision, sample, result, extreme)
        self._decision = decision.weighted(weights, sample)
        if len(result.guessed):
            self._guesses = Guesses.of(result.guessed, decision, sample, prior)
        if result.held_out is not None:
            if self._guesses:
                unlabeled = labels.n - len(labels.rows)
                self._accuracy = self._guesses.lower(self._accuracy, decision, unlabeled)
            self._review = Review(
                decision,
                *result.held_out,
                labels.codes,
                result.place or result.predictor,  # without a layout, the scores are one
                defaults.settings("shares", {"guessed": float(prior is None)}),
                Remoteness.of(nodes, labels.rows) if nodes.has_features else None,
                typical_labels(sample),
                small_batches=True,
                unseen=math.prod(unseen_share(sample, prior)),
            )

    def _label_rows(self, table: Table, labels: Labels) -> None:
        distributions = partial(outputs.distributions, self._decision, labels)
        self.label_distributions_ = table.per_row(distributions, self.scores_)
        if self._guesses:
            self._guesses.fill(self.label_distributions_, self._decision)
        winners = partial(outputs.most_probable, labels.classes)
        self.transduction_ = table.per_row(winners, self.label_distributions_)

    def fit_predict(self, X: Any, y: Any) -> Array:
        """Fit, and return ``transduction_``: a label for every row of X."""
        return self.fit(X, y).transduction_

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        return self._apply(X, outputs.winners)

    def predict_proba(self, X: Any) -> Array:
        """Return each row's class probabilities, in the order of ``classes_``."""
        return self._apply(X, outputs.probabilities)

    def decision_function(self, X: Any) -> Array:
        """Return each row's logits; with two classes, the log-odds of the second."""
        return self._apply(X, outputs.logits)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows of X that have a label in y."""
        table = self._read_new(X)
        rows, truth = labels_to_score(y, self.unlabeled_, self.classes_, like=X)
        predict = partial(outputs.winners, self._predictor, self._decision, self.classes_)
        with own_threads():
            predicted = np.asarray(table.only(rows).map(predict, self._predictor.block))
        weights = weights_to_score(sample_weight, y, rows)
        return float(np.average(predicted == truth, weights=weights))

    def suggest(self, n: int = 1) -> Array:
        """Return the positions of n unlabeled training rows that are most worth labeling.

        They are typical of regions where the model is unsure, and far from each other and from the
        labels. The best comes first. Label them and fit again.
        """
        self._check_fitted()
        check_parameters(n=n)
        held = self._held_rows()
        if n > (left := len(held.rows) - len(held.labeled)):
            among = " in the fit's sample of the Dask array" if held.source else ""
            raise ValueError(f"n={n} is not valid: {left} training rows{among} have no label.")
        with own_threads():
            # Class weights would put the doubt where a rare class is not.
            weighted = self.class_weight is not None and hasattr(self, "_review")
            probabilities = self._unweighted(held.scores) if weighted else held.probabilities
            return held.rows[suggest(held.layout, probabilities, held.labeled, n)]

    def _unweighted(self, scores: Array) -> Array:
        """The probabilities of the training rows before ``class_weight``."""
        probabilities = self._review.decision.probabilities(scores)
        if self._guesses:
            self._guesses.fill(probabilities, self._review.decision)
        return probabilities

    def _apply(self, X: Any, step: Callable[[Predictor, Decision, Array, Rows], Array]) -> Array:
        table = self._read_new(X)
        function = partial(step, self._predictor, self._decision, self.classes_)
        with own_threads():
            return table.map(function, self._predictor.block)

    def _read(self, X: Any, reset: bool) -> Table:
        if hasattr(X, "columns") or hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=reset, skip_check_array=True, ensure_2d=False)
        is_pandas_frame = hasattr(X, "iloc") and X.ndim == 2
        table, names = read_table(X), tuple(map(str, X.columns)) if is_pandas_frame else ()
        if reset:
            self.n_features_in_, self._column_names = table.p, names
        elif names != self._column_names and sorted(names) == sorted(self._column_names):
            raise ValueError("X has the columns that it had at fit, but in another order.")
        elif table.p != self.n_features_in_:
            raise ValueError(
                f"X has {table.p} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table

    def _read_new(self, X: Any) -> Table:
        """New rows, in the columns that the fitted model works on."""
        self._check_fitted()
        return narrowed(self._read(X, reset=False), self._used_columns)

    def _columns_to_use(self, table: Table) -> Array | None:
        return used_columns(table)

    def _parameters(self) -> dict[str, Any]:
        """The parameters of our estimator; those that a user's subclass adds are its own."""
        ours: Any = next(base for base in type(self).__mro__ if base.__module__ == "cksl")
        return {field.name: getattr(self, field.name) for field in fields(ours)}

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _held_rows(self) -> HeldRows:
        if self._sample is not None:
            return self._sample
        if not hasattr(self, "_layout"):
            raise ValueError("A model fitted on Dask is saved without its rows. Fit it again.")
        rows = np.arange(len(self._layout))
        return HeldRows(rows, self._labeled, self.scores_, self._layout, self.label_distributions_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "kernel", None) == "precomputed"
        return tags

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("cksl._"):
            cls.__module__ = "cksl"  # so that a pickle does not name a private module

    def __getstate__(self) -> dict[str, Any]:
        # A lazy result of a fit on Dask would take the whole training table with it.
        saved = {name: value for name, value in vars(self).items() if not is_dask(value)}
        saved.pop("_kept", None)
        saved.pop("_sample", None)
        return state.store(saved)

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.__dict__.update(state.restore(saved))
