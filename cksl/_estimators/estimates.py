"""What a model can say of itself, if it has predicted its labels from each other."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import get_tags

from cksl._estimators.base import Classifier
from cksl._geometry.predictors import Predictor
from cksl._inference.acceptance import accept, log_odds
from cksl._inference.decision import Decision
from cksl._inference.new_rows import untempered
from cksl._inference.novelty import REMOTE_NOVELTY, Novelty
from cksl._inference.review import Review
from cksl._inference.shares import estimate_shares
from cksl._inference.suspects import rank_labels
from cksl._input.parameters import check_parameters
from cksl._input.table import Table
from cksl._runtime.threads import own_threads, parallel_map, spans
from cksl._types import Array, Rows

_BLOCK = 4096  # rows at a time, so that their distances and probabilities take little memory


class EstimatesAccuracy(Classifier):
    """A classifier whose fit holds labels out."""

    def estimate_accuracy(self) -> tuple[float, float, float]:
        """Estimate the accuracy on the unlabeled rows, without a test set.

        It starts from the model's confidence on those rows, and corrects that by predicting each
        label from the others. The labels need not be a random sample, and some may be wrong. Rows
        of classes that have no label yet count as mistakes.

        Returns
        -------
        estimate, low, high : float
            The estimate and a 90% interval.

        Notes
        -----
        It is the accuracy before ``class_weight``, which trades accuracy for the weighted classes.
        With a handful of labels it mostly says how clear the clusters are, and is too high where
        those are not the classes.
        """
        self._check_fitted()
        if not hasattr(self, "_accuracy"):
            raise ValueError(
                "This model has no estimate of its accuracy. Labels are held out only while a "
                "parameter is chosen: fit it with alpha, alpha_l or alpha_u left at 'auto'."
            )
        estimate, low, high = map(float, self._accuracy)
        return estimate, low, high

    def estimate_shares(self) -> tuple[Array, Array, Array]:
        """Estimate each class's share of all the training rows.

        The labels need not be a random sample, and ``class_weight`` has no effect. Rows of a class
        that has no label are shared out among the others.

        Returns
        -------
        estimate, low, high : ndarray of shape (n_classes,)
            The shares in the order of ``classes_``, and a 90% interval for each.
        """
        review = self._reviewed()
        with own_threads():
            probabilities = self._unweighted(self._all_scores())
        unlabeled = np.delete(probabilities, self._labeled, axis=0)
        counts = np.bincount(review.codes)
        return estimate_shares(unlabeled, counts, self._accuracy[0], review.share_errors)

    def suspects(self, n: int = 1) -> Array:
        """Return the positions of the n labeled rows whose labels are most likely wrong.

        The worst comes first. Each label is judged by a fit that did not see it, so a class's only
        label cannot be judged, and comes last. This is a ranking: it is as long if all are right.
        """
        review, held = self._reviewed(), self._held_rows()
        labeled = held.labeled
        check_parameters(n=n)
        if n > len(labeled):
            raise ValueError(f"n={n} is not valid: {len(labeled)} training rows have a label.")
        scores, layout = held.scores[labeled], held.layout[labeled]
        with own_threads():
            return held.rows[rank_labels(review, labeled, scores, layout)[:n]]

    def novelty(self, X: Any = None) -> Array:
        """Return how unlike every labeled class each training row is, or each row of X.

        Most training rows score between −3 and 3. Look at the highest to find a class that has no
        label yet, or rows that belong to none. ``AutoClassifier`` does this best: the others know
        a row only by its scores.
        """
        review, held = self._reviewed(), self._held_rows()
        scores, layout = held.scores, held.layout
        with own_threads():
            novelty = Novelty(layout, scores, held.labeled, review.codes)
            table = held.source if X is None else self._read_new(X)
            if table is None:
                blocks = spans(len(scores), _BLOCK)
                found = np.hstack(parallel_map(lambda b: novelty(layout[b], scores[b]), blocks))
            else:
                of_rows = partial(_novelty_of, novelty, review.place, untempered(self._predictor))
                found = table.map(of_rows, self._predictor.block)
            return found + REMOTE_NOVELTY * self._remoteness(table)

    def confident(self, level: float = 0.95, X: Any = None) -> Array:
        """Return a mask of the rows whose predictions can be accepted unchecked.

        Parameters
        ----------
        level : float
            The share of the accepted predictions that should be right.
        X : array, DataFrame or sparse matrix, optional
            New rows. By default, the unlabeled training rows.

        Returns
        -------
        ndarray of bool
            One for each row of X, or for each training row. A labeled row has no prediction to
            accept, and is False.

        Notes
        -----
        The level holds for the accepted rows together, so a row's answer depends on the rest of X,
        and a batch of a few rows needs surer ones. It is an estimate and no guarantee. It takes
        the classes to keep their shares, and allows for unlabeled ones as the estimate does. With
        fewer than 1 / (1 − level) held-out labels, no row is accepted. Nor is one that lies far
        outside the training rows, or that has no features and no path to a label.
        """
        review = self._reviewed()
        check_parameters(level=level)
        predict = partial(_predictions, self._decision, review.decision)
        typical = slice(None) if review.typical is None else review.typical
        with own_threads():
            winners, held_out = predict(review.held_out_scores)
            hits = winners == review.held_out_codes
            if X is None:
                table, confidence = self._held_rows().source, predict(self._all_scores())[1]
            else:
                table, score = self._read_new(X), self._predictor
                of_rows = partial(_confidence_of, self._decision, review.decision, score)
                confidence = np.asarray(table.map(of_rows, score.block))
            mask = np.ones(len(confidence), bool) & (np.asarray(self._remoteness(table)) == 0)
            if table is not None and get_tags(self).input_tags.pairwise:
                mask &= table.map(partial(_is_reached, self._predictor), self._predictor.block)
        if X is None:
            mask[self._labeled] = False
            if self._guesses:
                mask[self._guesses.rows] = False
        known = held_out[typical], hits[typical]
        mask[mask] = accept(confidence[mask], *known, level, review.small_batches, review.unseen)
        return mask

    def _remoteness(self, table: Table | None) -> Any:
        """Of a table's rows, or else of the training rows; 0 if the model cannot tell."""
        if (remoteness := self._reviewed().remoteness) is None:
            return 0
        return remoteness.known if table is None else table.map(remoteness, self._predictor.block)

    def _all_scores(self) -> Array:
        """The scores of every training row, computed if they are lazy."""
        self._held_rows()  # refuses a model that was saved without them
        return np.asarray(self.scores_)

    def _reviewed(self) -> Review:
        """What the fit kept for a review."""
        self._check_fitted()
        if not hasattr(self, "_review"):
            raise ValueError(
                "This model holds no held-out labels. It was saved by an earlier release, or chose "
                "no parameter. Fit it again, with any alpha, alpha_l or alpha_u left at 'auto'."
            )
        return self._review


def _predictions(weighted: Decision, plain: Decision, scores: Array) -> tuple[Array, Array]:
    """The classes that ``class_weight`` makes win, and their log-odds without it."""
    winners = weighted.logits(scores).argmax(axis=1)
    return winners, log_odds(plain.logits(scores), winners)


# These go to Dask's workers, where a closure would take the whole model with it.
def _confidence_of(weighted: Decision, plain: Decision, score: Predictor, rows: Rows) -> Array:
    return _predictions(weighted, plain, score(rows))[1]


def _is_reached(score: Predictor, affinities: Rows) -> Array:
    """Whether each row scores other than one that has no affinity to any node."""
    return np.asarray((score(affinities) != score(0 * affinities[:1])).any(axis=1))


def _novelty_of(novelty: Novelty, place: Predictor, score: Predictor, rows: Rows) -> Array:
    return novelty(place(rows), score(rows))
