"""Notice labels that were picked for being hard, or for being easy.

Hard labels, such as ``suggest`` picks, crowd at the boundary between the classes, and mislead every
clue to the classes' shares. The boundary would then move, the next picks with it, and so on until a
class is gone. But a row that is picked by its features has the same odds as any other row with
those features. So the right offsets are those under which the held-out labels' probabilities add up
to their counts.

Easy labels, such as a model's own sure predictions, say nothing of how sure to be of the rest.
"""

import math

import numpy as np

from cksl._inference.score_sample import ScoreSample
from cksl._inference.share_clues import match_shares
from cksl._runtime.rows import softmax
from cksl._types import Array

_SHARPNESS = 2  # logits for each standard deviation of the scores; about the usual
_FAR_EASIER = -8  # in standard errors; a model's own predictions have about −20
_HARDER_ROWS = 0.5  # labels that are easier than this share of the rows are not typical


def offsets_by_labels(logits: Array, codes: Array) -> Array:
    """What to add to held-out ``logits`` so that they expect as many of each class as there are.

    One more label a class goes by the logits as they are, which bounds the change.
    """
    (n, k), expected = logits.shape, softmax(logits.copy()).mean(axis=0)
    shares = (np.bincount(codes, minlength=k) + k * expected) / (n + k)
    return match_shares(logits.copy(), np.full(n, 1 / n), shares, firmness=1)


def hardness(rows: Array, held_out: Array, codes: Array) -> float:
    """How surely the labels' scores lie nearer to a boundary than the rows', in standard errors.

    It is Mann and Whitney's test on the lead of the best class over the next.
    """
    if not len(codes):
        return 0
    return _rank_test(*_leads(rows, held_out, codes))


def typical_labels(sample: ScoreSample) -> Array:
    """A mask of the held-out labels: all, or the harder ones if they are far easier than rows."""
    scores, codes, _ = sample.held_out
    if len(codes) and len(sample.unlabeled) and not sample.another_batch:
        of_rows, of_labels = _leads(sample.scaled(sample.unlabeled), sample.scaled(scores), codes)
        if _rank_test(of_rows, of_labels) < _FAR_EASIER:
            return of_labels <= np.quantile(of_rows, _HARDER_ROWS)
    return np.ones(len(codes), bool)


def _leads(rows: Array, held_out: Array, codes: Array) -> tuple[Array, Array]:
    offsets = offsets_by_labels(_SHARPNESS * held_out, codes) / _SHARPNESS
    of_rows, of_labels = (np.ptp(np.sort(x + offsets)[:, -2:], axis=1) for x in (rows, held_out))
    return np.sort(of_rows), of_labels


def _rank_test(rising: Array, others: Array) -> float:
    """How surely the others are the smaller, in standard errors."""
    ranks = [np.searchsorted(rising, others, side) for side in ("left", "right")]
    error = math.sqrt((1 / len(others) + 1 / len(rising)) / 12)
    return float(0.5 - np.mean(ranks) / len(rising)) / error
