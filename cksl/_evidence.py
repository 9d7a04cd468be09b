"""Gather what a decision is made from: a sample of the scores, and the share of each class.

Label counts give the shares only if the labels are a random sample, and often they are not. So
unlabeled rows vote for the class of their nearest label. Where the classes are apart, that finds
their shares however the labels were drawn; where they overlap, it falls back to the counts. The
vote counts as far as the label counts give reason to doubt that the classes are equal.
"""

import math
from collections.abc import Callable

import numpy as np

from cksl._decision import Evidence, softmax
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._kernels import Kernel
from cksl._sampling import at_random, evenly
from cksl._types import Array

_MOST_SCORES = 30_000  # more rows would not move the decision
_MOST_VOTERS = 512  # and about as many labels; enough for a share to within two points
_NEGLIGIBLE_DOUBT = 0.02
_SHARPNESS = 10  # of a vote, per standard deviation of the affinities: all but ties go to one label


def gather(
    inliers: Table,
    labels: Labels,
    scores_at: Callable[[Array], Array],
    prior: Array | None,
    kernel: Kernel | None,
) -> Evidence:
    """The evidence of a table. Without a ``kernel``, the table holds the affinities."""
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
        affinities = _affinities(inliers, rows[voters], rows[candidates], kernel)
        votes = _vote(affinities, labels.codes[some[candidates]], k)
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


def _affinities(table: Table, voters: Array, candidates: Array, kernel: Kernel | None) -> Array:
    if kernel is None:
        both = table.data[np.ix_(voters, candidates)], table.data[np.ix_(candidates, voters)].T
        average = both[0] / 2 + both[1] / 2
        return average.toarray() if table.sparse else average
    points = kernel.frame(table.take(table.position(np.concatenate([candidates, voters]))))
    return kernel.tile(points[len(candidates) :], points[: len(candidates)])


def _vote(affinities: Array, codes: Array, k: int) -> Array:
    """The votes for each of k classes, from each voter's affinities to labels with these codes."""
    # In a sparse graph most rows have no edge to a label, and no opinion.
    heard = affinities[affinities.any(axis=1)].astype(np.float64)
    votes = np.full(k, 1 + (len(affinities) - len(heard)) / k)
    if len(heard):
        # Centering keeps a label near the middle of the data from being nearest to every row.
        heard -= (heard @ (1 / (k * np.bincount(codes)[codes])))[:, None]
        heard -= heard.mean(axis=0)
        heard /= abs(heard).max() or 1
        ballots = softmax(heard * (_SHARPNESS / (heard.std() or 1)))
        votes += np.bincount(codes, ballots.sum(axis=0), k)
    return votes
