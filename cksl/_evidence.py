"""Gather what a decision is made from: a sample of the scores, and the share of each class.

Unlabeled rows vote for the class of their nearest label. Where classes overlap, that vote is noisy
and leans toward the label counts, so it needs a reason to be believed over equal shares:

- If the labeled rows look like a random sample of the rows, unequal counts are that reason.
- If they do not, the counts say only whom somebody chose to label, and the vote is believed as far
  as they cannot explain it.
"""

import math
from collections.abc import Callable

import numpy as np

from cksl._decision import Evidence, softmax
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._sampling import at_random, evenly
from cksl._types import Array

_MOST_SCORES = 2**14  # of more rows than the exact kernel takes, a random sample is scored
_FITTED, _FITTED_PER_CLASS = 2048, 20  # more rows would not move the decision
_MOST_VOTERS = 256  # and about as many labels; enough for a share to within three points
_LEAST_VOTERS = 10
_ANCHOR = 3  # with fewer unlabeled rows for each label, the labeled rows help to fit the decision
_SHARPNESS = 10  # of a ballot, per standard deviation of the cosines: only near ties are split
# Nearness is the cosine about the mean, which has no hubs. This much of a constant feature keeps
# the distance from the mean, which is all that there is in one dimension.
_LIFT = 0.1
_SUSPECT = 1.75  # the discrepancy at which a sample is as likely chosen as random


def gather(
    inliers: Table,
    labels: Labels,
    prior: Array | None,
    scores_at: Callable[[Array], Array],
    affinities_among: Callable[[Array], Array],
) -> Evidence:
    """The evidence of a table. The two functions take rows of its data."""
    others = inliers.without(inliers.position(labels.rows))
    some, k = at_random(len(labels.rows), _MOST_SCORES), len(labels.classes)
    rows = np.concatenate([labels.rows[some], others.original(at_random(others.n, _MOST_SCORES))])
    scores = scores_at(rows)
    # Spread by score, the samples are stratified and do not depend on the order of the rows.
    sizes = np.einsum("ij,ij->i", scores, scores)
    fitted = len(some) + evenly(sizes[len(some) :], max(_FITTED, _FITTED_PER_CLASS * k))
    shown, codes = evenly(sizes[: len(some)], _FITTED, labels.codes[some]), labels.codes[some]
    unlabeled, labeled = scores[fitted], scores[shown]
    del scores  # the kernel matrix is still held, so this is the peak of memory
    shares = np.full(k, 1 / k) if prior is None else prior
    if prior is None and others.n >= _LEAST_VOTERS:
        candidates = evenly(sizes[: len(some)], _MOST_VOTERS, codes)
        voters = fitted[evenly(sizes[fitted], _MOST_VOTERS)]
        affinities = affinities_among(rows[np.concatenate([candidates, voters])])
        poll = _poll(np.array(affinities, np.float64, order="C"), codes[candidates], k)
        shares = _believe(*poll, np.bincount(labels.codes))
    few = others.n < _ANCHOR * (len(labels.rows) + 3 * k)
    return Evidence(unlabeled, labeled, codes[shown], shares, prior is not None, few)


def _believe(vote: Array, chosen: float, counts: Array) -> Array:
    """The shares, given a vote, and the probability that the labels were not drawn at random."""

    def decisive(probability: float) -> float:  # a slight doubt is not worth the vote's noise
        return probability**2 / (probability**2 + (1 - probability) ** 2)

    lead, lean = vote - 1 / len(vote), counts / counts.sum() - 1 / len(vote)
    if_random = vote - (1 - decisive(_doubt_of_equal_shares(counts))) * lead
    if_chosen = vote - np.clip(lead, np.minimum(lean, 0), np.maximum(lean, 0))
    return if_random + decisive(chosen) * (if_chosen / if_chosen.sum() - if_random)


def _doubt_of_equal_shares(counts: Array) -> float:
    """The posterior probability that a random sample with these counts is of unequal classes.

    The odds are even between equal shares and shares drawn from a flat Dirichlet distribution. One
    label of each class is discounted, since a class without one would not be known.
    """
    k, free = len(counts), int(counts.sum()) - len(counts)
    flat = math.lgamma(k) + sum(map(math.lgamma, counts.tolist())) - math.lgamma(k + free)
    return (1 + math.tanh((flat + free * math.log(k)) / 2)) / 2


def _poll(affinities: Array, codes: Array, k: int) -> tuple[Array, float]:
    """Each class's share of the vote, and the probability that the labels are not random.

    The labels with these codes come first, and the voters follow. ``affinities`` is destroyed.
    """
    m, n = len(codes), len(affinities) - len(codes)
    heard = affinities[m:, :m].any(axis=1)  # in a sparse graph, most rows have no edge to a label
    affinities /= max(affinities.max(), -affinities.min()) or 1
    means = affinities[:, m:] @ np.full(n, 1 / n)
    means -= means[m:].mean() / 2
    affinities -= means
    affinities -= means[:, None]
    squares = np.maximum(affinities.diagonal(), 0)
    affinities.flat[:: m + n + 1] = 0

    # The squared distance between the two samples' means, in standard errors of a random sample.
    labels, voters = affinities[:m, :m], affinities[m:, m:]
    error = math.sqrt(2 * np.einsum("ij,ij", voters, voters)) / n * (1 / m + 1 / n)
    discrepancy = (labels.sum() / (m * (m - 1)) + voters.sum() / (n * (n - 1))) / (error or 1)

    lift = _LIFT * squares.mean() or 1e-30
    lengths = np.sqrt(squares + lift)
    cosines = (affinities[m:, :m] + lift) / lengths[:m] / lengths[m:, None]
    ballots = heard @ softmax(cosines * (_SHARPNESS / (cosines.std() or 1)))
    votes = np.bincount(codes, ballots, k) + 1 + (n - heard.sum()) / k
    return votes / votes.sum(), (1 + math.tanh(discrepancy - _SUSPECT)) / 2
