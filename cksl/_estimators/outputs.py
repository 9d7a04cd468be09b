"""Turn a block of rows, or of scores, into what a classifier returns. Dask's workers call these."""

import numpy as np

from cksl._geometry.predictors import Predictor
from cksl._inference.decision import Decision
from cksl._input.labels import Labels
from cksl._types import Array, Rows


def winners(predictor: Predictor, decision: Decision, classes: Array, rows: Rows) -> Array:
    """The most probable class of each row."""
    return classes[decision.logits(predictor(rows)).argmax(axis=1)]


def probabilities(predictor: Predictor, decision: Decision, classes: Array, rows: Rows) -> Array:
    """Each row's class probabilities."""
    return decision.probabilities(predictor(rows))


def logits(predictor: Predictor, decision: Decision, classes: Array, rows: Rows) -> Array:
    """Each row's logits; with two classes, the log-odds of the second."""
    found = decision.logits(predictor(rows))
    return found[:, 1] - found[:, 0] if len(classes) == 2 else found


def distributions(decision: Decision, labels: Labels, start: int, scores: Array) -> Array:
    """The probabilities of the training rows from ``start`` on; a given label is certain."""
    probabilities = decision.probabilities(scores)
    given = slice(*np.searchsorted(labels.rows, (start, start + len(scores))))
    probabilities[labels.rows[given] - start] = 0
    probabilities[labels.rows[given] - start, labels.codes[given]] = 1
    return probabilities


def most_probable(classes: Array, start: int, probabilities: Array) -> Array:
    """The winners among the probabilities of the training rows from ``start`` on."""
    return classes[probabilities.argmax(axis=1)]
