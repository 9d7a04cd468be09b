"""The last word on a decision's confidence: one factor on its logits, which changes no class."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from cksl._inference.decision import Decision
from cksl._inference.score_sample import ScoreSample
from cksl._runtime.rows import softmax
from cksl._types import Array

_LEAST_LABELS = 100  # fewer would hardly move the factor
# The usual factor, the largest, and the weight of that prior beside the labels' squared errors.
_AS_A_RULE, _BESIDE_EASY_LABELS = (1, 4, 10), (0.5, 1, 1)
_LEAST_FACTOR = 0.1


def with_temperature(decision: Decision, sample: ScoreSample, typical: Array) -> Decision:
    """The decision with the confidence that the ``typical`` held-out labels bear out."""
    scores, codes = (part[typical] for part in sample.held_out[:2])
    if typical.all() and len(codes) < _LEAST_LABELS:
        return decision
    usual, largest, stiffness = _AS_A_RULE if typical.all() else _BESIDE_EASY_LABELS
    logits, targets = decision.logits(scores), np.eye(len(sample.counts))[codes]
    weights = sample.label_weights(decision.probabilities(sample.population[0]), typical)[typical]
    weights /= weights @ weights or 1  # their sum is then the labels that they are worth

    def loss(log: float) -> float:
        errors = np.square(softmax(math.exp(log) * logits) - targets).sum(axis=1)
        return float(weights @ errors) + stiffness * (log - math.log(usual)) ** 2

    bounds = math.log(_LEAST_FACTOR), math.log(largest)
    factor = math.exp(minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-3}).x)
    return replace(decision, weights=factor * decision.weights, offset=factor * decision.offset)
