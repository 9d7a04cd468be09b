"""The vote of the labels within two edges of a node, for a fit that has a great many labels.

The views then pool their labels, and lose the detail that the nearest ones give. A vote needs no
inverse, so it can hear them all. There are also enough held-out labels to fit its weight directly.
"""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from cksl._geometry.predictors import Predictor
from cksl._geometry.views.graph import GraphView
from cksl._inference.probes import Probes
from cksl._inference.result import HeldOut
from cksl._types import Array

LEAST_LABELS = 1000  # with fewer, the votes add nothing to the views


class Vote:
    """The vote on a graph. Like a candidate's scores, it has mean 0 and size 1 on the sample."""

    def __init__(self, view: GraphView, probes: Probes) -> None:
        shares = np.bincount(probes.codes) / len(probes.codes)
        targets = np.zeros((view.operator.n, len(shares)), view.operator.dtype)
        np.add.at(targets, (probes.labeled, probes.codes), 1)
        labeled = np.unique(probes.labeled)
        targets[labeled] = targets[labeled] / targets[labeled].sum(axis=1, keepdims=True) - shares

        self.view, (self.heard, self.scores) = view, view.walked(targets)
        mean = self.scores[probes.sample].mean(axis=0)
        size = math.sqrt(self.scores[probes.sample].var(axis=0).mean()) or math.inf
        for own in (self.heard, self.scores):
            own -= mean
            own /= size
        self.held_out = self.scores[probes.labeled[: probes.judged][probes.usable]]

    def extend(self, weight: float) -> tuple[Predictor, Array]:
        """The predictor of its scores times a weight, and those on the nodes."""
        return self.view.interpolate(weight * self.heard), weight * self.scores


def share(held_out: HeldOut, vote: Array) -> float:
    """The weight of a held-out ``vote`` beside the scores so far, by logistic regression."""
    scores, codes, _ = held_out
    counts = np.bincount(codes, minlength=scores.shape[1])
    terms = np.array([vote, scores, np.broadcast_to(np.log(counts + 1), scores.shape)])
    targets = codes[:, None] == np.arange(len(counts))

    def loss(slopes: Array) -> tuple[float, Array]:
        """The log-loss and its gradient, with a standard normal prior on the vote's slope."""
        logs = log_softmax(np.tensordot(slopes, terms, 1), axis=1)
        gradient = np.tensordot(terms, np.exp(logs) - targets) + slopes * [1, 0, 0]
        return slopes[0] ** 2 / 2 - logs[targets].sum(), gradient

    slopes = minimize(loss, [0, 1, 1], jac=True, bounds=[(0, None), (0.1, None), (0, 1)]).x
    return float(slopes[0] / slopes[:2].sum())
