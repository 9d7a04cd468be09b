"""Estimate each class's share of the unlabeled rows.

Unlabeled rows vote for the class of their nearest label. Where classes overlap, that vote is noisy
and leans toward the label counts, so it needs a reason to be believed over equal shares:

- If the labeled rows look like a random sample of the rows, unequal counts are that reason.
- If they do not, the counts say only whom somebody chose to label, and the vote is believed as far
  as they cannot explain it.
"""

import math

import numpy as np

from cksl import _lapack
from cksl._input.rows import softmax
from cksl._types import Array

_SHARPNESS = 10  # of a ballot, per standard deviation of the cosines: only near ties are split
# Nearness is the cosine about the mean, which has no hubs. This much of a constant feature keeps
# the distance from the mean, which is all that there is in one dimension.
_LIFT = 0.1
_SUSPECT = 1.75  # the discrepancy at which a sample is as likely chosen as random


def estimate_shares(affinities: Array, codes: Array, counts: Array) -> Array:
    """The shares, from the affinities among some labels with these codes and then some voters.

    ``counts`` has the number of labels in each class, all told.
    """
    size = float(max(affinities.max(), -float(affinities.min()))) or 1
    scaled = np.multiply(affinities, 1 / size, dtype=np.float64, order="C")
    return _believe(*_poll(scaled, codes, len(counts)), counts)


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
    means, ones = affinities[:, m:] @ np.full(n, 1 / n), np.ones(m + n)
    means -= means[m:].sum() / (2 * n)
    pair = np.array([means, ones]).T.copy()
    _lapack.subtract_product(affinities, pair, pair[:, ::-1].copy())
    squares = np.maximum(affinities.diagonal(), 0)
    affinities.flat[:: m + n + 1] = 0

    # The squared distance between the two samples' means, in standard errors of a random sample.
    voters = affinities[m:, m:]
    error = math.sqrt(2 * np.einsum("ij,ij", voters, voters)) / n * (1 / m + 1 / n)
    among_labels, among_voters = (ones[:m] @ affinities[:m, :m]).sum(), (ones[m:] @ voters).sum()
    discrepancy = (among_labels / (m * (m - 1)) + among_voters / (n * (n - 1))) / (error or 1)

    lift = _LIFT * squares.sum() / (m + n) or 1e-30
    inverse_lengths = (squares + lift) ** -0.5
    cosines = affinities[m:, :m] + lift
    cosines *= np.outer(inverse_lengths[m:], inverse_lengths[:m])
    cosines -= cosines.sum() / cosines.size
    cosines *= _SHARPNESS / (math.sqrt(np.vdot(cosines, cosines) / cosines.size) or 1)
    ballots = heard @ softmax(cosines)
    votes = np.bincount(codes, ballots, k) + 1 + (n - heard.sum()) / k
    return votes / votes.sum(), (1 + math.tanh(discrepancy - _SUSPECT)) / 2
