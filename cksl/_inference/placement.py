"""Where the labeled rows lie among the others: as a random sample would, or off to one side."""

from typing import NamedTuple, Self

import numpy as np

from cksl._types import Array

# From the first value labels may be of another batch, and from the second they are. Set on the wide
# suite, to tell a shift of all the rows from rows that lack some classes.
BATCH_APART, BATCH_RANK = (0.05, 0.15), (0.87, 0.95)
# Labels that were picked at one end of the rows pass most of them too, but not far, and not all.
BEYOND_DISTANCE, BEYOND_RANK = (2.5, 3.2), (0.96, 0.985)
_RIDGE = 0.1  # of the rows' covariance, in mean variances


class Placement(NamedTuple):
    """How the labels lie. A random sample has about 0 for both."""

    apart: float  # over 0 if they keep together, and under 0 if they avoid each other
    another_batch: float  # how surely they are all shifted alike, from 0 to 1

    @classmethod
    def of(cls, labeled: Array, unlabeled: Array) -> Self:
        """Compare the coordinates of some labeled rows with those of some others."""
        if not len(unlabeled):
            return cls(0, 0)
        mean = unlabeled.mean(axis=0, dtype=np.float64)
        labeled, unlabeled = labeled - mean, unlabeled - mean
        if (apart := _apart(labeled, unlabeled)) <= BATCH_APART[0]:
            return cls(apart, 0)
        rank, distance = _along_shift(labeled, unlabeled)
        beyond = max(_ramp(distance, BEYOND_DISTANCE), _ramp(rank, BEYOND_RANK))
        return cls(apart, min(_ramp(apart, BATCH_APART), _ramp(rank, BATCH_RANK), beyond))


def _ramp(value: float, ends: tuple[float, float]) -> float:
    return float(np.interp(value, ends, (0, 1)))


def _apart(labeled: Array, unlabeled: Array) -> float:
    """How much farther the nearest label is from an unlabeled row than from a labeled one.

    This is a log-ratio of medians, bounded by ±1.
    """
    points, count = np.concatenate([labeled, unlabeled]), len(labeled)
    lengths = np.einsum("ij,ij->i", points, points)
    squares = lengths[:, None] + lengths[:count] - 2 * points @ labeled.T
    squares[squares < 1e-9] = squares.max() + 1e-9  # a row itself, and its copies
    nearest = squares.min(axis=1)
    # Where the rows lack some classes, only the labels that they are near set the standard.
    beside_own = nearest[count:] / nearest[squares[count:].argmin(axis=1)]
    ratio = min(np.median(nearest[count:]) / np.median(nearest[:count]), np.median(beside_own))
    # The medians of a few labels differ by chance.
    return float(np.tanh(np.log(ratio) * count / (count + 20)))


def _along_shift(labeled: Array, unlabeled: Array) -> tuple[float, float]:
    """How far a label lies beyond the centered rows, in the direction of the other labels.

    That is the share of the rows that it passes, and its distance in their standard deviations.
    The first is near 1 only if every label is shifted, and not just those of some classes.
    """
    covariance = unlabeled.T @ unlabeled
    covariance.flat[:: len(covariance) + 1] += _RIDGE * covariance.diagonal().mean() + 1e-12
    directions = np.linalg.solve(covariance, (labeled.sum(axis=0) - labeled).T)
    own, others = np.einsum("ij,ji->i", labeled, directions), unlabeled @ directions
    return float(np.mean(own > others)), float(np.mean(own / (others.std(axis=0) + 1e-30)))
