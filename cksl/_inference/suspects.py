"""Rank the labels by how much likelier another class is, in a fit that did not see the label.

A fit holds out only so many labels. For the others, that log-odds is predicted from the one in the
fit that saw them and from their neighbors' labels, by a regression on those that were held out.
"""

import numpy as np

from cksl._geometry.nearest import without_self
from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._inference.review import Review
from cksl._inference.selector import margins
from cksl._runtime.sampling import at_random
from cksl._types import Array

_NEIGHBORS = 10
_MOST_SEARCHED = 4096  # labels among which to look for neighbors, so that the cost is linear


def rank_labels(review: Review, labeled: Array, scores: Array, layout: Array) -> Array:
    """The ``labeled`` rows, most suspect first. ``scores`` and ``layout`` are of just those rows.

    A class's only label comes last, since nothing can speak for it.
    """
    codes, held = review.codes, np.searchsorted(labeled, review.held_out_rows)
    # Copies of a labeled row score alike, and share one verdict.
    _, first, copy_of = np.unique(
        np.c_[scores, codes], axis=0, return_index=True, return_inverse=True
    )
    copy_of, row = copy_of.ravel(), np.unique(scores, axis=0, return_inverse=True)[1].ravel()
    own, everyone = np.bincount(copy_of)[copy_of], np.bincount(row)[row]
    outvoted = np.log(np.maximum((everyone - own) / own, 1))  # by the labels of equal rows
    scores, codes = scores[first], codes[first]
    against = np.full(len(first), -np.inf)
    known = -margins(review.decision.logits(review.held_out_scores), review.held_out_codes)
    against[copy_of[held]] = known

    missing = np.isinf(against) & (np.bincount(codes)[codes] > 1)
    if missing.any():
        seen = -margins(review.decision.logits(scores), codes)
        clues = np.c_[seen, _agreement(layout[first], codes), np.ones(len(codes))]
        against[missing] = clues[missing] @ np.linalg.lstsq(clues[copy_of[held]], known, None)[0]
    return labeled[np.argsort(-against[copy_of] - outvoted, kind="stable")]


def _agreement(layout: Array, codes: Array) -> Array:
    """The log of how many of each label's nearest others share its class."""
    points, searched = Points.of(layout), at_random(len(codes), _MOST_SEARCHED)
    squares, found = Neighbors(points[searched]).of(points, min(_NEIGHBORS + 1, len(searched)))
    others = without_self((squares, searched[found]), np.arange(len(codes)))[1]
    return np.log1p((codes[others] == codes[:, None]).sum(axis=1))
