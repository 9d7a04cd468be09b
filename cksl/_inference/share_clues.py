"""Clues to each class's share of the rows, and offsets that bring probabilities to the shares."""

import numpy as np

from cksl import _iterations
from cksl._inference.score_sample import ScoreSample
from cksl._runtime.rows import softmax
from cksl._types import Array

FIRMNESS = 0.9  # under 1 it bounds the offsets, so that a wrong share cannot cut into a cluster
_STEPS, _EXACT_STEPS = 10, 200


def regression_shift(sample: ScoreSample) -> Array:
    """How much more of each class the scores see in the population than among the labels.

    This is the regression estimate of the class's share less its share of the labels, in units of
    the latter's root. It needs no random sample.
    """
    shares, mean = np.bincount(sample.codes) / len(sample.codes), sample.labeled.mean(axis=0)
    own = sample.labeled[np.arange(len(sample.codes)), sample.codes] - mean[sample.codes]
    gain = max(own.mean() / (1 - shares @ shares), 0.1 * sample.unit)  # of a score, from its label
    return (sample.mean - mean) / gain * np.sqrt(len(shares) / shares)


def held_out_margins(sample: ScoreSample) -> Array:
    """How far each class's held-out labels lie from the rows' mean. A rare class's lie far."""
    (scores, codes, _), k = sample.held_out, len(sample.counts)
    own = (scores[np.arange(len(codes)), codes] - sample.mean[codes]) / sample.spread[codes]
    return (np.bincount(codes, own, k) + 1) / (np.bincount(codes, minlength=k) + 1)


def match_shares(logits: Array, weights: Array, shares: Array, firmness: float = FIRMNESS) -> Array:
    """Offsets that bring the weighted mean probabilities to the shares, by Sinkhorn's iteration.

    A ``firmness`` of 1 meets the shares exactly. The logits are destroyed.
    """
    odds = np.add(softmax(logits).T, 1e-60, order="C")
    steps = _EXACT_STEPS if firmness == 1 else _STEPS
    return np.log(_iterations.sinkhorn(odds, weights, shares, firmness, steps))
