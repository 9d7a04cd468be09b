"""What a fit keeps so that its labels and its predictions can be reviewed later."""

from dataclasses import dataclass

from cksl._geometry.predictors import Predictor
from cksl._geometry.remoteness import Remoteness
from cksl._inference.decision import Decision
from cksl._runtime.state import saved
from cksl._types import Array


@saved
@dataclass(frozen=True)
class Review:
    """The calibrated ``decision``, before any class weights, and the labels that were held out."""

    decision: Decision
    held_out_scores: Array
    held_out_codes: Array
    held_out_rows: Array
    codes: Array  # of all the labels
    place: Predictor  # gives new rows their coordinates in the layout
    share_errors: dict[str, float]  # the factor of each part of the shares' squared errors
    remoteness: Remoteness | None = None  # if the rows have features
    typical: Array | None = None  # a mask of the held-out labels that are like unlabeled rows
    small_batches: bool = False  # see ``accept``; a model of format 7 or before keeps its answers
    unseen: float = 0  # the likely share of the rows whose class has no label
