"""Where the labeled rows lie among the others: as a random sample would, or off to one side."""

import math
from typing import NamedTuple, Self

import numpy as np

from cksl._geometry.scaling import Points
from cksl._types import Array

# From the first value labels may be of another batch, and from the second they are. Set on the wide
# suite, to tell a shift of all the rows from rows that lack some classes.
BATCH_APART, BATCH_RANK = (0.05, 0.15), (0.87, 0.95)
# Labels that were picked at one end of the rows pass most of them too, but not far, and not all.
BEYOND_DISTANCE, BEYOND_RANK = (2.5, 3.2), (0.96, 0.985)
_RIDGE = 0.1  # of the rows' covariance, in mean variances


class Placement(NamedTuple):
    """How the labels lie. A random sample has about 0 for all three."""

    apart: float = 0  # how far they keep together, from 0 to 1
    avoidance: float = 0  # how surely they avoid each other, in standard errors
    another_batch: float = 0  # how surely they are all shifted alike, from 0 to 1

    @classmethod
    def of(cls, labeled: Array, codes: Array, unlabeled: Array) -> Self:
        """Compare the coordinates of some labeled rows, of these classes, with those of others."""
        if not len(unlabeled):
            return cls()
        mean = unlabeled.mean(axis=0, dtype=np.float64)
        labeled, unlabeled = labeled - mean, unlabeled - mean
        apart, avoidance = _spacing(labeled, unlabeled)
        if apart <= BATCH_APART[0]:
            return cls(apart, avoidance)
        ranks, distance = _along_shift(labeled, unlabeled)
        beyond = max(_ramp(distance, BEYOND_DISTANCE), _ramp(ranks.mean(), BEYOND_RANK))
        # The classes count alike, or many labels of one rare class would pass for another batch.
        rank = np.average(ranks, weights=1 / np.bincount(codes)[codes])
        batch = min(_ramp(apart, BATCH_APART), _ramp(rank, BATCH_RANK), beyond)
        return cls(apart, avoidance, batch)


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(value, ends, (0, 1)))


def _spacing(labeled: Array, unlabeled: Array) -> tuple[float, float]:
    """Compare how far the nearest label is from a label, and from another row.

    ``apart`` is a bounded log-ratio of the medians, and ``avoidance`` is Mann and Whitney's test.
    """
    count = len(labeled)
    squares = Points.of(np.concatenate([labeled, unlabeled])).squares(Points.of(labeled))
    squares[squares < 1e-9] = squares.max() + 1e-9  # a row itself, and its copies
    of_labels, of_rows = np.split(squares.min(axis=1), [count])
    # Where the rows lack some classes, only the labels that they are near set the standard.
    beside_own = of_rows / of_labels[squares[count:].argmin(axis=1)]
    ratio = min(np.median(of_rows) / np.median(of_labels), np.median(beside_own))
    # The medians of a few labels differ by chance.
    apart = math.tanh(math.log(max(ratio, 1)) * count / (count + 20))
    # Labels that are each other's nearest share a distance, so they count as fewer.
    error = math.sqrt((1.5 / count + 1 / len(of_rows)) / 12)
    return apart, float(np.mean(of_labels[:, None] > of_rows) - 0.5) / error


def _along_shift(labeled: Array, unlabeled: Array) -> tuple[Array, float]:
    """How far the labels lie beyond the centered rows, each in the direction of the others.

    That is the share of the rows that each passes, and their mean distance in standard deviations.
    The shares are all near 1 only if every label is shifted, and not just those of some classes.
    """
    covariance = unlabeled.T @ unlabeled
    covariance.flat[:: len(covariance) + 1] += _RIDGE * covariance.diagonal().mean() + 1e-12
    directions = np.linalg.solve(covariance, (labeled.sum(axis=0) - labeled).T)
    own, others = np.einsum("ij,ji->i", labeled, directions), unlabeled @ directions
    return np.mean(own > others, axis=0), float(np.mean(own / (others.std(axis=0) + 1e-30)))
