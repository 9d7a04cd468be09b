"""Regress the labels on each covariance C, and weigh the results.

A candidate's scores are f = C[:, l] a + b, with (C_ll + s I) a + b = y and Σ a = 0. If H is the
map from y to a, leaving group g out takes H[:, g] a_g / H_gg from a, so one small inverse gives
every held-out score. Candidates are standardized, class by class, and averaged with the weights

    w ∝ (held-out squared error)^(−0.3 · labels) · (1 − separation)^(−clustering),

where separation is the share of the scores' variance that lies between the predicted classes.
The second factor needs no labels: it decides when there are too few to hold any out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from cksl._inference.ensemble.groups import Groups
from cksl._inference.leave_one_out import inverses, leave_out
from cksl._types import Array

# In units of the prior variance of a score: for classes that are apart, and that overlap.
NOISES = (0.03, 0.3)
# A Gaussian likelihood would give 0.5; held-out errors are correlated, and say less.
_TRUST_PER_LABEL = 0.3
_MOST_SEPARATION = 0.99


@dataclass(frozen=True)
class Covariance:
    """The covariance with the groups' mean scores, of three sets of scores."""

    groups: Array  # the groups' own
    judged: Array  # those of the first labels
    sample: Array  # those of a sample of the rows


@dataclass(frozen=True)
class Candidate:
    """Standardized scores C[:, l] ``weights`` − ``mean``, and how good they look."""

    weights: Array
    mean: Array
    held_out: Array  # the scores of each judged label from a fit without its group
    errors: Array  # the squared error of each of them
    separation: float


def regress(covariance: Covariance, groups: Groups) -> list[Candidate]:
    """One candidate for each of the ``NOISES``."""
    own, judged = covariance.groups.astype(np.float64), covariance.judged.astype(np.float64)
    targets = np.eye(groups.codes[-1] + 1)[groups.codes]
    member = groups.member[: len(judged)]
    sample_mean = covariance.sample.mean(axis=0, dtype=np.float64)
    sample = covariance.sample - sample_mean

    unit = max(own.diagonal().mean() - own.mean(), 1e-6 * own.trace(), np.finfo(np.float32).tiny)

    def candidate(inverse: Array) -> Candidate:
        to_intercept = inverse.sum(axis=0) / inverse.sum()
        inverse -= np.outer(inverse.sum(axis=0), to_intercept)
        weights, residuals = leave_out(inverse, targets)
        residuals, removed = residuals[member], inverse[member]

        held_out = judged @ weights - np.einsum("ij,ij->i", judged, removed)[:, None] * residuals
        intercepts = to_intercept @ targets - to_intercept[member, None] * residuals
        errors = np.square(held_out + intercepts - targets[member]).sum(axis=1)

        scores, mean = sample @ weights, sample_mean @ weights
        spread = np.maximum(np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(scores)), 1e-12)
        held_out -= mean - (removed @ sample_mean)[:, None] * residuals
        separation = _separation(scores / spread)
        return Candidate(weights / spread, mean / spread, held_out / spread, errors, separation)

    return list(map(candidate, inverses(own, unit * np.array(NOISES))))


def _clustering(n: int) -> float:
    """1.5 was set on the suite's tables of 1,200 rows; more rows show their clusters better."""
    return 1.5 * max(n / 1200, 1) ** 0.25


def _separation(scores: Array) -> float:
    winners = np.eye(scores.shape[1])[scores.argmax(axis=1)]
    between = np.square(winners.T @ scores).sum(axis=1) / np.maximum(winners.sum(axis=0), 1)
    return between.sum() / scores.size


def weigh(candidates: list[Candidate], usable: Array, n: int) -> tuple[Array, Array]:
    """The candidates' weights, and the held-out scores of their average.

    Only ``usable`` labels count: a class's only label cannot be predicted from the others. Each
    label's held-out scores are averaged with weights that did not see its own error either, so
    that they do not flatter the choice.
    """
    errors = np.array([candidate.errors * usable for candidate in candidates]).T
    separations = np.array([candidate.separation for candidate in candidates])
    prior = -_clustering(n) * np.log1p(-_MOST_SEPARATION * separations)

    def weights(totals: Array) -> Array:
        evidence = -_TRUST_PER_LABEL * len(usable) * np.log(totals + 1e-9)
        return softmax(prior + evidence, axis=-1)

    totals = errors.sum(axis=0)
    held_out = np.array([candidate.held_out for candidate in candidates])
    return weights(totals), np.einsum("ic,cik->ik", weights(totals - errors), held_out)
