"""What a decision is made from: the scores of some unlabeled rows and of some labeled ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._inference.placement import Placement
from cksl._inference.result import HeldOut, Result
from cksl._input.labels import Labels
from cksl._runtime.rows import hash_rows
from cksl._runtime.sampling import at_random, evenly, tie_rate, with_every_group
from cksl._types import Array

_MOST_SCORED = 2**14  # of more rows than the exact kernel takes, a random sample is scored
_FITTED, _FITTED_PER_CLASS = 2048, 20  # more rows would hardly move the decision
_COMPARED = 256  # rows, and as many labels, whose distances are compared
ENOUGH_PER_CLASS = 25  # with fewer unlabeled rows than this, the labeled ones help out
MANY_TIES = 0.1  # as among ten distinct rows


@dataclass(frozen=True)
class ScoreSample:
    """The scores of the unlabeled ``rows``, and those of some labeled rows with these ``codes``."""

    rows: Array
    unlabeled: Array
    labeled: Array  # inflated, since each saw its own label
    codes: Array
    counts: Array  # of all the labels in each class
    held_out: HeldOut
    columns: int  # of X
    ties: float  # the chance that two unlabeled rows are equal
    placement: Placement | None  # of the labels, if the rows have a layout
    given_graph: bool = False
    blended: bool = False
    paired: bool = False  # whether a quarter of the labels have an earlier twin
    traits: dict[str, float] | None = None  # of the table

    @cached_property
    def population(self) -> tuple[Array, Array]:
        """Scores like those of new rows, and a weight for each. The weights sum to 1.

        They are those of the unlabeled rows. Where those are too few to show every class, labeled
        rows follow, held out if they can be.
        """
        n, k = self.unlabeled.shape
        scores, weights = self.unlabeled, np.ones(n)
        if (lack := 1 - n / (ENOUGH_PER_CLASS * k)) > 0:
            others = self.labeled[~np.isin(self.codes, self.held_out.codes)]
            scores = np.concatenate([scores, self.held_out.scores, others])
            weights = np.append(weights, np.full(len(scores) - n, lack))
        return scores, weights / weights.sum()

    @cached_property
    def mean(self) -> Array:
        """Each class's mean score in the population."""
        scores, weights = self.population
        return weights @ scores

    @cached_property
    def spread(self) -> Array:
        """Each class's standard deviation; a little of the labels' where the others score alike."""
        scores, weights = self.population
        floor = 1e-6 * np.square(self.labeled - self.mean).mean() or 1
        return np.sqrt(weights @ np.square(scores - self.mean) + floor)

    @cached_property
    def unit(self) -> float:
        """The root mean square of the spreads."""
        return float(np.sqrt(np.square(self.spread).mean()))

    @property
    def another_batch(self) -> float:
        """How surely the labels are all shifted alike, from 0 to 1."""
        return self.placement.another_batch if self.placement else 0

    def aligned(self) -> Self:
        """If the labels are from another batch, move their scores onto the rows'."""
        if not (share := self.another_batch):
            return self

        def moved(scores: Array) -> Array:
            return scores + share * (self.mean - scores.sum(axis=0) / max(len(scores), 1))

        return self.mapped(moved, unlabeled=False)

    def mapped(self, function: Callable[[Array], Array], unlabeled: bool = True) -> Self:
        """This sample with a function of the labels' scores, and of the ``unlabeled`` rows' too."""
        return replace(
            self,
            unlabeled=function(self.unlabeled) if unlabeled else self.unlabeled,
            labeled=function(self.labeled),
            held_out=self.held_out._replace(scores=function(self.held_out.scores)),
        )

    def label_weights(self, probabilities: Array, counted: Array) -> Array:
        """Weights for the ``counted`` held-out labels, given the population's ``probabilities``.

        They sum to 1. A class's labels stand for its share of the rows, however many they are.
        """
        shares = self.population[1] @ probabilities + 0.01 / len(self.counts)
        weights = (shares / self.counts)[self.held_out.codes] * counted
        return weights / (weights.sum() or 1)

    def scaled(self, scores: Array) -> Array:
        """Scores about the population's mean, in its ``unit``."""
        return (scores - self.mean) / self.unit


def sample_scores(
    result: Result, labels: Labels, scores_at: Callable[[Array], Array]
) -> ScoreSample:
    """Sample the scores of a result. ``scores_at`` takes rows of X."""
    nodes, inliers, k = result.nodes, result.nodes.inliers, len(labels.classes)
    rest = inliers.without(inliers.position(np.union1d(labels.rows, result.guessed)))
    some = np.delete(np.arange(len(labels.rows)), [] if result.repeats is None else result.repeats)
    some = some[with_every_group(labels.codes[some], _MOST_SCORED)]
    rows = np.concatenate([labels.rows[some], rest.original(at_random(rest.n, _MOST_SCORED))])
    scores = scores_at(rows)
    if result.smoothed is not None:
        scores[: len(some)] = result.smoothed[nodes.of(rows[: len(some)])]
    # Spread by score, the samples are stratified and do not depend on the order of the rows.
    sizes, codes = np.einsum("ij,ij->i", scores, scores), labels.codes[some]
    # Rounding may change which rows those are, so all are taken where that is cheap enough.
    most = _MOST_SCORED if result.dense else max(_FITTED, _FITTED_PER_CLASS * k)
    unlabeled = len(some) + evenly(sizes[len(some) :], most)
    labeled = evenly(sizes[: len(some)], _FITTED, codes)
    others, known = (own[evenly(sizes[own], _COMPARED)] for own in (unlabeled, labeled))
    layout = result.layout if result.place else None  # a bare graph's is made of the scores
    placement = None
    if layout is not None:
        if result.twins is not None:  # which would pass for labels in clumps
            known = known[~np.isin(rows[known], result.twins)]
        placement = Placement.of(layout[rows[known]], codes[known], layout[rows[others]])
    return ScoreSample(
        rows[unlabeled],
        scores[unlabeled].astype(np.float64, copy=False),
        scores[labeled].astype(np.float64, copy=False),
        codes[labeled],
        np.bincount(labels.codes),
        result.held_out or HeldOut(np.empty((0, k)), np.arange(0), np.arange(0)),
        inliers.p,
        _ties(nodes, rows[others]),
        placement,
        result.given_graph,
        result.blended,
        result.twins is not None and 4 * len(result.twins) > len(codes),
        result.traits,
    )


def tied(ties: float) -> float:
    """A trait from 0, if all the rows differ, to 1, if they have ``MANY_TIES``."""
    return min(ties / MANY_TIES, 1) ** 0.5


def _ties(nodes: Nodes, rows: Array) -> float:
    if not (nodes.has_features and len(rows)):
        return 0
    return tie_rate(nodes.whole.only(np.sort(rows)).map(hash_rows))
