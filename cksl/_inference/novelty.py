"""Score how unlike every labeled class a row is:

    novelty = max(region, distance − ½) + 0.7 · weakness + 10 · remoteness,

the first three in standard deviations of the training rows. ``distance`` is that to the nearest
label, and finds a lone stray row. ``region`` finds a class that has no label: it is how scarce
labels are among the rows nearby. That goes by rank and not by distance, so a merely sparse region
does not count. ``weakness`` is how little the best class's score stands out. ``remoteness`` is 0
but for rows far outside the training rows, which the others cannot see.
"""

import numpy as np

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._runtime.sampling import at_random, with_every_group
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_POOL = 2048  # training rows that stand for the regions
_MOST_LABELS = 8192  # with more, every class of any size is in a sample
_RANKED = 1024  # rows, and as many labels, that are ranked by their distance from each of the pool
_REACH = 2  # of a label, in rows per label
_REGION_NEIGHBORS = 10
# Set on withheld classes, which favor the region, and on out-of-scope rows, which favor the others.
_LONE_HANDICAP, _WEAKNESS = 0.5, 0.7
REMOTE_NOVELTY = 10  # so that a row at two radii passes every ordinary one


class Novelty:
    """The novelty of any rows, beside the training rows that have this layout and these scores."""

    def __init__(self, layout: Array, scores: Array, labeled: Array, codes: Array) -> None:
        rows = at_random(len(layout), _POOL)
        known, pool = labeled[with_every_group(codes, _MOST_LABELS)], _points(layout[rows])
        self._pool, self._labels = Neighbors(pool), Neighbors(_points(layout[known]))

        ranked = (
            layout[labeled[with_every_group(codes, _RANKED)]],
            layout[at_random(len(layout), _RANKED)],
        )
        nearby = self._nearby(pool)
        self._scarcity = _scarcity(pool, *ranked)[nearby].mean(axis=1)

        nearest, second = self._labels.of(pool, 2)[0].T
        squares = np.where(np.isin(rows, known), second, nearest)  # a label is not its own
        terms = self._terms(nearby, squares, np.asarray(scores[rows]))
        self._mean, spread = terms.mean(axis=1, keepdims=True), terms.std(axis=1, keepdims=True)
        self._spread = np.where(spread > 0, spread, 1)

    def __call__(self, layout: Array, scores: Array) -> Array:
        points = _points(layout)
        terms = self._terms(self._nearby(points), self._labels.of(points, 1)[0][:, 0], scores)
        region, distance, weakness = (terms - self._mean) / self._spread
        return np.maximum(region, distance - _LONE_HANDICAP) + _WEAKNESS * weakness

    def _nearby(self, points: Points) -> Array:
        return self._pool.of(points, min(_REGION_NEIGHBORS, len(self._pool.points)))[1]

    def _terms(self, nearby: Array, squares: Array, scores: Array) -> Array:
        """Of rows that have these neighbors in the pool, and these squared distances to a label."""
        region, weakness = self._scarcity[nearby].mean(axis=1), scores.mean(1) - scores.max(1)
        return np.array([region, np.sqrt(squares), weakness], np.float64)


def _scarcity(pool: Points, labels: Array, rows: Array) -> Array:
    """−log of the labels' weight at each point. A label's falls with each row that is nearer."""
    others = _points(np.concatenate([labels, rows]))

    def weight(span: slice) -> Array:
        is_label = np.argsort(others.norms - 2 * pool[span].dots(others)) < len(labels)
        places = np.nonzero(is_label)[1]
        nearer = places.reshape(-1, len(labels)) - np.arange(len(labels))
        return np.exp(nearer * (-len(labels) / (_REACH * len(rows)))).sum(axis=1)

    return -np.log(np.concatenate(parallel_map(weight, spans(len(pool), 256))) + 0.01)


def _points(layout: Array) -> Points:
    return Points.of(np.ascontiguousarray(layout, np.float32))
