"""What the numerics hand back to an estimator."""

from collections.abc import Callable
from typing import NamedTuple

from cksl._geometry.predictors import Predictor
from cksl._input.table import Table
from cksl._types import Array


class HeldOut(NamedTuple):
    """Some labeled rows' scores from fits that did not see their labels, and their classes."""

    scores: Array
    codes: Array


class Learned(NamedTuple):
    """A predictor of new rows, and what is already known of the training rows."""

    predictor: Predictor
    inliers: Table  # the rows that were not set aside as grossly distant
    scored: Table
    scores: Array | None  # of the rows of ``scored``; any others go through the predictor
    affinities: Callable[[Array], Array]  # the matrix among some rows of the data
    unreached: int  # rows that no path joins to a label
    layout: Array | None = None  # coordinates of every row, if there are better than the scores
    held_out: HeldOut | None = None
