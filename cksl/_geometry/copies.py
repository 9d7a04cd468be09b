"""Find copies: rows that are equal but for rounding, or for jitter far below their spacing.

A group of rows counts as copies if it is tiny beside its distance to the nearest other row. A
densely sampled curve has no such gaps. The groups are found by joining nearest neighbors, round
after round as in Borůvka's algorithm, in a sketch of eight columns. The cost is one pass over the
rows and about n log n.
"""

from functools import partial

import numpy as np
from scipy import sparse

from cksl._geometry.predictors import LinearPredictor
from cksl._geometry.summary import Summary, summarize
from cksl._input.table import Table
from cksl._runtime.rows import hash_rows, largest
from cksl._runtime.sampling import noise
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

_SKETCH_COLUMNS = 8  # two distinct rows seem 50 times nearer than they are once in 10¹² pairs
_TINY = 0.02  # the radius of a group of copies, beside its distance to the next row
_JITTER = 0.01  # the longest step between copies, in units of the table's spread
_ROUNDING = 2.0**-22  # and the longest that a round trip through float32 explains
# A table that falls into fewer tight groups has clusters, with classes that may lie inside them.
_LEAST_GROUPS = 50
_QUERIES = 1024  # a task's worth
_ROUNDINGS = 8  # of one row; a few groups with more members than this are clusters, however tight


def find_originals(table: Table, hashes: Array, summary: Summary | None = None) -> Array:
    """For each row of a table, the one among its copies that stands for them all.

    That is the copy with the least hash, so the order of the rows does not pick its values.
    """
    _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) > 2:  # two rows are near or far only beside a third
        distinct = np.sort(first)
        order, summary = np.searchsorted(distinct, first), summary or summarize(table)
        first = distinct[_near_copies(table.only(distinct), summary, order)[order]]
    return first[kinds]


def _near_copies(table: Table, summary: Summary, order: Array) -> Array:
    """For each of a table's distinct rows, the first of its near copies in ``order``."""
    sketch, place = _sketch(table, summary)[order], np.argsort(order)

    def search(longest: float) -> tuple[Array, Array]:
        originals = order[_isolated_groups(sketch, longest)][place]
        return originals, _apart_in_a_column(table, originals)

    rows, (originals, refused) = np.arange(table.n), search(_JITTER)
    if np.count_nonzero(originals == rows) < min(_LEAST_GROUPS, table.n):
        refused[:] = True
    if refused.any():  # there may still be closer copies inside those groups
        closer, also_refused = search(_ROUNDING)
        groups = np.count_nonzero(closer == rows)
        also_refused |= groups < min(_LEAST_GROUPS, table.n / _ROUNDINGS)
        originals[refused] = np.where(also_refused, rows, closer)[refused]
    return originals


def _sketch(table: Table, summary: Summary) -> Array:
    """The rows in a few columns, with about the distances that they have in units of the spread."""
    if table.p <= _SKETCH_COLUMNS:
        weights = np.eye(table.p)
    else:
        weights = noise(table.p, _SKETCH_COLUMNS) * (3 / _SKETCH_COLUMNS) ** 0.5
    origin = np.zeros(weights.shape[1])
    return table.map(LinearPredictor(summary.scaler(), weights.astype(table.dtype), origin))


def _isolated_groups(points: Array, longest: float) -> Array:
    """The first point of each point's widest isolated group with no step above ``longest``."""
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    # A tree cannot split equal points, so those start out joined.
    _, heads, group = np.unique(hash_rows(points), return_index=True, return_inverse=True)
    radii, growing = np.zeros(len(heads)), np.arange(len(heads))
    originals = heads[group]
    while len(growing) and len(heads) > 1:
        gaps, nearest = np.full(len(heads), np.inf), np.arange(len(heads))
        tree = KDTree(points[heads], balanced_tree=False, compact_nodes=False)
        growing = tree.indices[np.isin(tree.indices, growing)]  # this order stays in cache
        bound = max(longest, radii[growing].max() / _TINY)
        query = partial(tree.query, k=[2], eps=1, distance_upper_bound=bound)
        found = parallel_map(
            query, np.array_split(tree.data[growing], 1 + len(growing) // _QUERIES)
        )
        gaps[growing], nearest[growing] = np.concatenate(found, axis=1)[:, :, 0]
        isolated = np.zeros(len(heads), bool)
        isolated[growing] = radii[growing] <= _TINY * gaps[growing]
        originals = np.where(isolated[group], heads[group], originals)

        # A group waits while its neighbor has a much nearer one, so that copies unite first.
        growing = growing[gaps[growing] <= longest]
        joining = growing[gaps[growing] <= 3 * gaps[nearest[growing]]]
        if not len(joining):
            break
        links = (np.ones(len(joining)), (joining, nearest[joining]))
        count, union = connected_components(sparse.csr_array(links, (len(heads),) * 2), False)
        group, growing = union[group], np.unique(union[growing])
        heads, radii = np.full(count, len(points)), np.zeros(count)
        np.minimum.at(heads, group, np.arange(len(points)))
        np.maximum.at(radii, group, np.linalg.norm(points - points[heads[group]], axis=1))
    return originals


def _apart_in_a_column(table: Table, originals: Array) -> Array:
    """Whether each row's group differs by much in some column, by that column's own measure.

    Rows that share a postcode are near in the units of X, though their other columns differ.
    """
    copies = np.flatnonzero(originals != np.arange(table.n))
    if not len(copies):
        return np.zeros(table.n, bool)
    blocks = [copies[span] for span in spans(len(copies), table.blocks()[0].stop)]

    def differences(rows: Array) -> Rows:
        return abs(table.take(rows) - table.take(originals[rows]))

    ends = table.column_ends()
    ranges = ends.sum(axis=0)
    within = np.max(parallel_map(lambda rows: largest(differences(rows), 0), blocks), axis=0)
    allowed = _TINY * ranges + _ROUNDING * abs(ends).max(axis=0)
    if (steady := within < allowed).any():
        # Jitter is as large in a column that is constant but for it as it is in the others.
        jitter = np.median(within[steady])
        allowed[(jitter / 4 <= within) & (within <= 4 * jitter)] = np.inf
    scales = sparse.diags_array(np.divide(1, allowed, np.zeros(table.p), where=allowed > 0))
    excess = parallel_map(lambda rows: largest(differences(rows) @ scales, 1), blocks)
    return np.isin(originals, originals[copies[np.concatenate(excess) > 1]])
