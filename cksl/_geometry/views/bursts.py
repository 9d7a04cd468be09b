"""Keep one row of each burst, so that a neighbor graph reaches past it.

A *burst* is a few rows that are far nearer to each other than to any other, such as augmented
copies of an image. They would use up each other's neighbors, and the graph would fall apart.
"""

import math

import numpy as np

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._runtime.sampling import at_random
from cksl._types import Array

# How much farther than a row's burst the next row is: at least, and among rows on a line.
_LEAST_GAP, _GAP_ON_A_LINE = 1.5, 3
_LONGEST = 48  # a larger group is a cluster
_LEAST_BURSTS = 100  # fewer tight groups are clusters too
_COMMON = 0.3  # of the rows must be in bursts; on a line, chance puts a sixth in one
_PROBES = 64


def without_bursts(points: Points) -> Array:
    """The positions of all the points, or of just each burst's first if bursts are common."""
    every = np.arange(len(points))
    if len(points) < 3 * _LEAST_BURSTS:
        return every
    probes = points[at_random(len(points), _PROBES)]
    squares = probes.squares(points)
    nearest = np.sort(np.partition(squares, _LONGEST)[:, : _LONGEST + 1])[:, 1:]  # but itself
    steps = _steps(np.maximum(nearest, 1e-6 * probes.norms[:, None]))
    # In d dimensions, chance makes the m-th step exponential with mean 1 / (d m).
    inverse_dimension = np.median(steps * np.arange(1, _LONGEST)) / math.log(2)
    wide = max(math.log(_LEAST_GAP), inverse_dimension * math.log(_GAP_ON_A_LINE))
    others = _others_in_burst(steps, wide)
    if np.mean(others > 1) < _COMMON:
        return every
    squares, indices = Neighbors(points).among_themselves(int(others.max()) + 1)
    others = _others_in_burst(_steps(squares), wide)[:, None]
    # The members of a burst agree on its size. The first of them stays.
    fellows = (np.arange(indices.shape[1]) < others) & (others[indices, 0] == others)
    stay = np.flatnonzero(~(fellows & (indices < every[:, None])).any(axis=1))
    return stay if _LEAST_BURSTS <= len(stay) < (1 - _COMMON) * len(points) else every


def _steps(squares: Array) -> Array:
    """By how much the log of the distance rises from each neighbor of a row to the next."""
    return np.diff(np.log(squares + 1e-30)) / 2


def _others_in_burst(steps: Array, wide: float) -> Array:
    """How many neighbors of each row come before the least likely of its ``wide`` steps."""
    surprise = np.where(steps > wide, steps * np.arange(1, steps.shape[1] + 1), 0)
    return np.where(surprise.any(axis=1), surprise.argmax(axis=1) + 1, 0)
