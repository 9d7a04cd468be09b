"""Accept the surest predictions, as many as are together right at a given rate.

The held-out labels correct the model's confidence by Platt scaling, P(right) = expit(a + b ·
log-odds), with a Gaussian prior at a = 0, b = 1. That curve is conditional on confidence, so the
labels need not be a random sample. A set is accepted if its mean P(right) clears the level by a
margin, for the doubt about the curve and for the luck of the rows themselves.

No held-out label speaks for the rows whose class has no label. They are taken to be wrong, and to
be the commoner the less sure a row is.
"""

import numpy as np
from scipy.special import expit, logsumexp

from cksl._types import Array

_UNCORRECTED = np.array([0.0, 1.0])
_PRIOR_PRECISION = np.diag(np.array([0.5, 0.15]) ** -2)  # of a and b; set on the wide suite
_DOUBT, _LUCK = 0.5, 2  # standard errors; so set, under one run in ten falls 3 points short
_TAME = 10  # log-odds past this grow only as their log, lest one sure mistake flatten the curve
_NEWTON_STEPS, _LONGEST_STEP = 30, 0.5


def log_odds(logits: Array, codes: Array) -> Array:
    """Of one class in each row against the rest. Probabilities would round the surest rows to 1."""
    own = codes[:, None] == np.arange(logits.shape[1])
    return logits[own] - logsumexp(np.where(own, -np.inf, logits), axis=1)


def accept(
    confidence: Array,
    held_out: Array,
    hits: Array,
    level: float,
    small_batches: bool,
    unseen: float = 0,
) -> Array:
    """A mask of predictions, from their log-odds, those of ``held_out`` ones, and their hits."""
    if len(hits) < round(1 / (1 - level), 6):  # too few to expect even one mistake among them
        return np.zeros(len(confidence), bool)
    curve, covariance = _platt(_features(held_out), hits)
    ranked = np.sort(confidence)[::-1]
    features, taken = _features(ranked), np.arange(1, len(ranked) + 1)
    right = expit(features @ curve)
    mean = np.cumsum(right) / taken
    mean *= 1 - unseen * taken / max(len(taken), 1)
    gradient = np.cumsum(features * (right * (1 - right))[:, None], axis=0) / taken[:, None]
    doubt, luck = (gradient @ covariance * gradient).sum(axis=1), mean * (1 - mean) / taken
    if small_batches:  # a few rows need no more margin than to be all right at the given rate
        luck = np.minimum(luck, ((1 - level) * (1 - 1 / taken) / _LUCK) ** 2)
    margin = np.sqrt(_DOUBT**2 * doubt + _LUCK**2 * luck)
    last_of_ties = np.diff(ranked, append=-np.inf) < 0
    thresholds = ranked[last_of_ties & (mean - margin >= level)]
    return confidence >= thresholds.min(initial=np.inf)


def _features(confidence: Array) -> Array:
    return np.c_[np.ones(len(confidence)), _TAME * np.arcsinh(confidence / _TAME)]


def _platt(features: Array, hits: Array) -> tuple[Array, Array]:
    """The posterior mode of a and b, and their covariance by Laplace's approximation."""
    curve = _UNCORRECTED
    for _ in range(_NEWTON_STEPS):
        right = expit(features @ curve)
        covariance = np.linalg.inv(features.T * (right * (1 - right)) @ features + _PRIOR_PRECISION)
        step = covariance @ ((hits - right) @ features - _PRIOR_PRECISION @ (curve - _UNCORRECTED))
        curve = curve + step / max(abs(step).max() / _LONGEST_STEP, 1)
    return curve, covariance
