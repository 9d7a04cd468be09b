"""Clues to each class's share of the rows, and offsets that bring probabilities to the shares."""

import numpy as np

from cksl import _iterations
from cksl._inference.mixture import MOST_CLASSES, Mixture
from cksl._inference.score_sample import MANY_TIES, ScoreSample
from cksl._runtime.rows import softmax
from cksl._types import Array

FIRMNESS = 0.9  # under 1 it bounds the offsets, so that a wrong share cannot cut into a cluster
_IN_GAP, _MISSED = 0.1, 0.3  # shares of its rows and of its labels at which a cluster is unclear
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


def clear_shares(sample: ScoreSample, mixture: Mixture) -> tuple[Array, Array]:
    """Each cluster's share of the rows, and how surely it is its class's, from 0 to 1.

    A cluster with a gap around it, that holds its own held-out labels and no others, settles its
    class's share even where other classes overlap.
    """
    (scores, weights), (held_out, codes, _) = sample.population, sample.held_out
    k = len(sample.counts)
    if not 2 < k <= MOST_CLASSES:  # one of two classes is only as clear as the whole mixture
        return np.zeros(k), np.zeros(k)
    logits, of_labels = (
        sample.scaled(own) @ mixture.weights + mixture.offset for own in (scores, held_out)
    )
    winners, (second, best) = logits.argmax(axis=1), np.sort(logits)[:, -2:].T
    leads = logits - np.where(winners[:, None] == np.arange(k), second[:, None], best[:, None])
    sizes = np.bincount(winners, weights, k) + 1e-9
    typical = np.bincount(winners, weights * (best - second), k) / sizes
    in_gap = (weights @ (abs(leads) < typical / 3) + 1 / len(scores)) / sizes
    # A few distinct rows have gaps between them wherever the classes part.
    doubt = in_gap + sample.ties / MANY_TIES + sample.another_batch

    found, counts = of_labels.argmax(axis=1), np.bincount(codes, minlength=k)
    missed = np.bincount(np.append(found, codes), np.tile(found != codes, 2), k) / (counts + 1)
    return sizes, (counts > 1) * np.exp(-np.square(doubt / _IN_GAP) - np.square(missed / _MISSED))


def match_shares(logits: Array, weights: Array, shares: Array, firmness: float = FIRMNESS) -> Array:
    """Offsets that bring the weighted mean probabilities to the shares, by Sinkhorn's iteration.

    A ``firmness`` of 1 meets the shares exactly. The logits are destroyed.
    """
    odds = np.add(softmax(logits).T, 1e-60, order="C")
    steps = _EXACT_STEPS if firmness == 1 else _STEPS
    return np.log(_iterations.sinkhorn(odds, weights, shares, firmness, steps))
