"""Find labels that are repeats: nearly the same row, such as two measurements of one subject.

A label that is held out beside its repeat is predicted by it, as no unlabeled row can be. So where
labels have repeats far more often than unlabeled rows have labeled ones, those of one class count
as one label. *Twins* are repeats of different classes, such as a subject before and after a
treatment. Each tells what the other would be without it, so they are held out together.
"""

from collections.abc import Callable

import numpy as np

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._runtime.sampling import at_random
from cksl._types import Array

_CLOSE = 0.4  # a repeat's squared distance, beside the usual one to the nearest label
_EXCESS = 0.25  # chance explains this much more of the labels having one than of the other rows
_LEAST_REPEATS = 4
_PROBES, _MOST_COMPARED = 128, 4096
_MOST_REPEATS = 32  # of one label; a larger group is a cluster


def first_repeats(
    points_of: Callable[[Array], Points], labeled: Array, codes: Array, unlabeled: Array
) -> tuple[Array, Array]:
    """For each ``labeled`` node, the position of its first repeat: in its class, and in any."""
    own = np.arange(len(labeled))
    if min(len(labeled), len(unlabeled)) < _LEAST_REPEATS:
        return own, own
    if not (radius := _repeat_radius(points_of, labeled, unlabeled)):
        return own, own
    search = Neighbors(points_of(labeled))
    squares, others = search.among_themselves(min(_MOST_REPEATS, len(labeled) - 1))

    def first_among(repeats: Array) -> Array:
        first = np.minimum(own, np.where(repeats, others, own[:, None]).min(axis=1))
        while (first[first] != first).any():
            first = first[first]
        return first

    near = squares < radius
    return first_among(near & (codes[others] == codes[:, None])), first_among(near)


def _repeat_radius(points_of: Callable[[Array], Points], labeled: Array, unlabeled: Array) -> float:
    """The squared distance within which labels are repeats, or 0 if few have one."""

    def some(nodes: Array, count: int) -> Points:
        return points_of(nodes[at_random(len(nodes), count)])

    labels = some(labeled, _MOST_COMPARED)
    probes, rank = labels[at_random(len(labels), _PROBES)], min(_MOST_REPEATS, len(labels) // 2)
    # Each probe finds itself first.
    nearest, past_repeats = np.partition(probes.squares(labels), (1, rank))[:, (1, rank)].T
    to_labels = some(unlabeled, _PROBES).squares(labels).min(axis=1)
    radius = _CLOSE * float(np.median(to_labels))
    expected = np.mean(to_labels < radius) + _EXCESS
    # Labels of another batch are all nearer to each other than to the rows, and are no repeats.
    if np.mean(nearest < radius) <= expected or np.median(to_labels) > np.median(past_repeats):
        return 0
    # The labels of a small, tight class are close together, but no closer than its other rows.
    to_rows = probes.squares(some(unlabeled, _MOST_COMPARED)).min(axis=1)
    repeats = nearest < np.minimum(radius, _CLOSE * to_rows)
    return radius if repeats.mean() > expected and repeats.sum() >= _LEAST_REPEATS else 0
