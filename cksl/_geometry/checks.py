"""Signs, in a sample of the rows, that X is not what a kernel estimator takes it for."""

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._linalg.operators.base import Affinities
from cksl._runtime.rows import column_squares
from cksl._runtime.sampling import at_random
from cksl._types import Array

_VARIANCE_ROWS = 1024  # enough to compare variances that differ a hundredfold
_DOMINANCE = 99  # a column with this many times the variance of all the rest leaves them no say
_MOST_DOMINANT = 3  # more columns than this are the signal, not strays in other units
_BLOCK_ROWS = 128
_SIGNIFICANCE = 5  # in standard deviations under random affinities


def dominant_columns(nodes: Nodes) -> Array:
    """The few columns beside which all the others, though they vary, count for nothing."""
    scaler, sample = nodes.summary.scaler(), nodes.table.only(at_random(len(nodes), _VARIANCE_ROWS))
    # Sparse columns have a mean of about 0.
    return _dominant(sample.sum(lambda rows: column_squares(scaler.coordinates(rows))))


def _dominant(variances: Array) -> Array:
    varying = np.flatnonzero(variances)
    columns = varying[np.argsort(-variances[varying])]
    for count in range(min(_MOST_DOMINANT, len(columns) // 2), 0, -1):
        if variances[columns[count - 1]] > _DOMINANCE * variances[columns[count:]].sum():
            return columns[:count]
    return columns[:0]


def are_distances(matrix: Affinities) -> bool:
    """Whether a matrix that is given as affinities grows as rows differ.

    Two rows that are both like a third are like each other. So with the row and column means
    removed, the products around triangles are positive for affinities and negative for distances.
    """
    block = matrix.block(at_random(matrix.n, _BLOCK_ROWS)).astype(np.float64)
    n, diagonal = len(block), block.diagonal().copy()
    np.fill_diagonal(block, 0)
    # A sparse graph may have no triangles, and no row is nearer to another than to itself.
    if n < 4 or np.mean(block > 0) < 0.5 or diagonal.mean() >= block.mean():
        return False
    block /= block.max()
    sums = block.sum(axis=0) / (n - 2)
    block += sums.sum() / (n - 1) - sums - sums[:, None]
    np.fill_diagonal(block, 0)
    by_chance = (6 * n**3) ** 0.5 * max(block.std(), 1e-6) ** 3
    return bool(np.vdot(block @ block, block) < -_SIGNIFICANCE * by_chance)
