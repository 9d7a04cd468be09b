"""Notice labels that were picked for being hard, as ``suggest`` picks them, and go by those.

Such labels crowd at the boundary between the classes, and mislead every clue to the classes'
shares. The boundary would then move, the next picks with it, and so on until a class is gone. But a
row that is picked by its features has the same odds as any other row with those features. So the
right offsets are those under which the held-out labels' probabilities add up to their counts.
"""

import math

import numpy as np

from cksl._inference.share_clues import match_shares
from cksl._runtime.rows import softmax
from cksl._types import Array

_SHARPNESS = 2  # logits for each standard deviation of the scores; about the usual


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
    offsets = offsets_by_labels(_SHARPNESS * held_out, codes) / _SHARPNESS
    of_rows, of_labels = (
        np.ptp(np.sort(own + offsets)[:, -2:], axis=1) for own in (rows, held_out)
    )
    of_rows.sort()
    ends = [np.searchsorted(of_rows, of_labels, side) for side in ("left", "right")]
    return float(0.5 - np.mean(ends) / len(rows)) * math.sqrt(12 / (1 / len(codes) + 1 / len(rows)))
