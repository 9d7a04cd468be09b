"""Gather what a decision is made from: a sample of the scores, and the share of each class.

Label counts give the shares only if the labels are a random sample, and often they are not. So
unlabeled rows vote for the class of their nearest label. Where the classes are apart, that finds
their shares however the labels were drawn; where they overlap, it falls back to the counts. The
vote counts as far as the label counts give reason to doubt that the classes are equal.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cksl._decision import Evidence
from cksl._input.frame import survey
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._sampling import at_random, evenly
from cksl._types import Array

_MOST_SCORES = 30_000  # more rows would not move the decision
_MOST_VOTERS = 512  # and about as many labels; enough for a share to within two points
_NEGLIGIBLE_DOUBT = 0.02
# Nearness is the cosine about the mean, which has no hubs. This much of a constant column keeps the
# distance from the mean, which is all that there is in one dimension.
_LIFT = 0.1


def gather(
    inliers: Table,
    labels: Labels,
    scores_at: Callable[[Array], Array],
    prior: Array | None,
    pairwise: bool,
) -> Evidence:
    """The evidence of a table, which holds affinities if it is ``pairwise``."""
    rng, others = np.random.default_rng(0), inliers.without(inliers.position(labels.rows))
    some = at_random(len(labels.rows), _MOST_SCORES, rng)
    rows = np.concatenate(
        [labels.rows[some], others.original(at_random(others.n, _MOST_SCORES, rng))]
    )
    scores = scores_at(rows)
    labeled, unlabeled = scores[: len(some)], scores[len(some) :]
    if prior is not None:
        return Evidence(unlabeled, labeled, prior, True)

    k, doubt = len(labels.classes), _doubt_of_equal_shares(np.bincount(labels.codes))
    shares = np.full(k, 1 / k)
    if doubt > _NEGLIGIBLE_DOUBT and others.n:
        # Spread by score, the sample is stratified and does not depend on the order of the rows.
        candidates = evenly(np.square(labeled).sum(axis=1), _MOST_VOTERS, labels.codes[some])
        voters = len(some) + evenly(np.square(unlabeled).sum(axis=1), _MOST_VOTERS)
        nearest = _by_affinity if pairwise else _by_cosine
        choices, heard = nearest(inliers, rows[voters], rows[candidates])
        # Most rows of a sparse table have nothing in common with any label, and no opinion.
        votes = np.bincount(labels.codes[some[candidates[choices[heard]]]], minlength=k)
        votes = votes + 1 + np.count_nonzero(~heard) / k
        shares += doubt * (votes / votes.sum() - shares)
    return Evidence(unlabeled, labeled, shares, False)


def _doubt_of_equal_shares(counts: Array) -> float:
    """The posterior probability that labels with these counts came from unequal classes.

    The odds are even between equal shares and shares drawn from a flat Dirichlet distribution. One
    label of each class is discounted, since a class without one would not be known.
    """
    k, free = len(counts), int(counts.sum()) - len(counts)
    flat = math.lgamma(k) + sum(map(math.lgamma, counts)) - math.lgamma(k + free)
    return (1 + math.tanh((flat + free * math.log(k)) / 2)) / 2


def _by_cosine(table: Table, voters: Array, candidates: Array) -> tuple[Array, Array]:
    """Each voter's nearest candidate, and whether the two share a column."""
    rows, count = table.take(table.position(np.concatenate([candidates, voters]))), len(candidates)
    points = replace(survey(Table(rows)).frame(), unit=True, softness=_LIFT)(rows)
    lifts = np.sqrt(np.maximum(1 - points.norms, 0))
    cosines = points[count:].dots(points[:count]) + np.outer(lifts[count:], lifts[:count])
    nearest, present = cosines.argmax(axis=1), rows != 0
    return nearest, (present[count:] * present[nearest]).sum(axis=1) > 0


def _by_affinity(table: Table, voters: Array, candidates: Array) -> tuple[Array, Array]:
    """Each voter's nearest candidate, and whether the two have an edge."""
    ties = table.data[np.ix_(voters, candidates)] / 2 + table.data[np.ix_(candidates, voters)].T / 2
    ties = ties.toarray() if table.sparse else ties
    return ties.argmax(axis=1), ties.any(axis=1)
