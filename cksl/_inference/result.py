"""What a method hands back to its estimator."""

from typing import NamedTuple

from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import Predictor
from cksl._types import Array

# The longer the tails of the scores, the sooner they are squashed. A kernel's are left as they are.
RADIUS, GIVEN_GRAPH_RADIUS = 2.5, 0.5


class HeldOut(NamedTuple):
    """Some labeled rows' scores from fits that did not see their labels, and their classes."""

    scores: Array
    codes: Array
    rows: Array  # of X


class Result(NamedTuple):
    """A predictor of new rows, and what is already known of the training rows."""

    predictor: Predictor
    nodes: Nodes
    scores: Array | None  # of the nodes; None if they cost no less than the predictor's
    unreached: Array  # rows that no path joins to a label
    layout: Array | None = None  # coordinates of every row, if there are better than the scores
    held_out: HeldOut | None = None
    place: Predictor | None = None  # gives new rows their coordinates in the layout
    smoothed: Array | None = None  # the neighbors' mean score, where labels make spikes
    given_graph: bool = False  # whether the user gave the graph, as sparse affinities
    blended: bool = False  # whether the scores are a blend of several views
    dense: bool = False  # whether the scores cost n², beside which the decision is free
    radius: float | None = None  # in median distances; past it the decision squashes the scores
    repeats: Array | None = None  # positions of the labels that a repeat stands for
    twins: Array | None = None  # the labeled rows that have an earlier twin
    traits: dict[str, float] | None = None  # of the table, if it has views

    @property
    def decision_table(self) -> str:
        """The table of fitted defaults that suits these scores."""
        if self.blended:
            return "decision, views"
        return "decision" if self.held_out is None else "decision, held out"

    @property
    def guessed(self) -> Array:
        """The rows of which nothing is known: they have no features, and no path to a label."""
        return self.unreached[:0] if self.nodes.has_features else self.unreached

    def row_scores(self) -> Array:
        """The scores of every row."""
        if self.scores is None:
            return self.nodes.whole.map(self.predictor, self.predictor.block, "scores")
        return self.nodes.to_rows(self.scores, self.predictor)
