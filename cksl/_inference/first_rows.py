"""Pick the first rows to label, when no row has a label: those that together cover the table best.

It is the greedy cover of ``suggestions``, with every row equally in doubt.
"""

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.scaling import Points
from cksl._geometry.views.build import build_views
from cksl._inference.suggestions import greedy_cover
from cksl._input.table import Table
from cksl._runtime.rows import hash_rows, squared_norms
from cksl._types import Array

_POOL = 4096  # rows to pick among and to cover; the similarities take its square
_WIDTH = 0.5  # of the similarity, in mean squared distances; half or twice this loses half a point


def first_rows(table: Table, count: int, rng: np.random.Generator) -> Array:
    """``count`` rows, best first. Those past the distinct rows of the pool come in random order."""
    order = rng.permutation(table.n)
    distinct = np.sort(np.unique(table.map(hash_rows)[order], return_index=True)[1])
    order = np.concatenate([order[distinct], np.delete(order, distinct)])
    pool = np.sort(order[:_POOL])
    some = table.take(pool)
    typical = np.argsort(squared_norms(some))[[len(pool) // 2]]  # stands in for the labels
    nodes = Nodes(Table(some), typical, merge=True)
    features = build_views(Nodes(nodes.table), rng, graphs=False).features
    assert features is not None
    rows = features.coordinates
    points, gamma = Points.of(rows), 1 / (_WIDTH * 2 * rows.var(axis=0).sum())
    everywhere = np.ones(len(rows), np.float32)
    covering = greedy_cover(points, gamma, 0 * everywhere, everywhere, min(count, len(rows)))
    picks = pool[nodes.rows()[covering]]
    return np.concatenate([picks, order[~np.isin(order, picks)]])[:count]
