"""Turn raw scores into decisions: logits = scores · weights + offset.

The bare argmax of raw scores wipes out classes with few labels, and lets two classes mask a third
between them. So the scores of the unlabeled rows are standardized, and a Gaussian mixture with one
shared covariance is fitted to them, starting from the class shares that are known or expected.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cksl import _core
from cksl._runtime.state import saved
from cksl._types import Array

# These were set on the accuracy suite, and checked on random tasks made from other classes.
_FIRST_SHARPNESS = 4  # logits per standard deviation, in the guess that the mixture starts from
_DECORRELATION = 1 / 4  # of the scores for that guess; 1/2 would whiten them, noise included
_SHRINKAGE = 0.01
_CAUTION = 0.5  # a mixture takes its own clusters for the classes, and is twice too sure
_MISFIT = 0.15  # a mixture that gets this many more of the labels wrong has found other clusters
_LEAST_VARIANCE = 0.01  # within a class, as a share of the whole


@saved
@dataclass(frozen=True)
class Decision:
    """An affine map from a row's scores to its logits."""

    weights: Array
    offset: Array

    def logits(self, scores: Array) -> Array:
        """Log-probabilities, up to a constant in each row."""
        logits = scores @ self.weights
        logits += self.offset
        return logits

    def probabilities(self, scores: Array) -> Array:
        """The softmax of the logits."""
        return softmax(self.logits(scores))

    def sharpened(self, factor: float) -> "Decision":
        """The same winners, with more or less confidence."""
        return Decision(factor * self.weights, factor * self.offset)


@dataclass(frozen=True)
class Evidence:
    """The scores of some unlabeled rows and of some labeled ones, and the classes of the latter.

    A row's own label inflates its score, so labeled rows join the population only where it must be
    ``anchored`` on them: where the unlabeled rows are few, or do not show every class.
    """

    unlabeled: Array
    labeled: Array
    codes: Array
    shares: Array  # of the classes among the unlabeled rows
    shares_are_known: bool
    anchored: bool

    @cached_property
    def population(self) -> Array:
        """The scores to fit a decision to; any labeled ones come first."""
        if not self.anchored:
            return self.unlabeled
        center, labeled = self.labeled.mean(axis=0), self.labeled
        if len(self.unlabeled) >= len(center):  # enough to show how inflated the labeled rows are
            usual, own = (np.square(rows - center).mean() for rows in (self.unlabeled, labeled))
            if 0 < 2 * usual < own:
                labeled = center + (labeled - center) * (2 * usual / own) ** 0.5
        return np.vstack([labeled, self.unlabeled])

    @cached_property
    def spread(self) -> Array:
        """Each class's standard deviation; the labeled rows' where the others all score alike."""
        spread = self.population.std(axis=0)
        if spread.min() > 1e-10 * abs(self.labeled).max():
            return spread
        overall = np.vstack([self.unlabeled, self.labeled]).std(axis=0)
        spread = np.where(spread > 1e-10 * overall, spread, overall)
        return np.where(spread > 0, spread, 1)

    def mistakes(self, decision: Decision) -> float:
        """The share of the labeled rows that a decision gets wrong."""
        winners = decision.logits(self.labeled).argmax(axis=1)
        return np.count_nonzero(winners != self.codes) / len(winners)


def softmax(logits: Array) -> Array:
    """Overwrite each row of a C-ordered array with its exponentials, scaled to sum to 1."""
    _core.softmax(logits)
    return logits


def mixture(evidence: Evidence, steps: int = 3) -> Decision:
    """The log-posterior of the Gaussian mixture, held to the shares if they are known.

    Each step of EM unmasks classes, and drifts toward clusters that are not the classes. Two
    classes cannot mask, and take one step.
    """
    decision = _fit_mixture(evidence, steps)
    if not evidence.anchored and (mistakes := evidence.mistakes(decision)) > _MISFIT:
        anchored = _fit_mixture(replace(evidence, anchored=True), steps)
        if evidence.mistakes(anchored) < mistakes - _MISFIT:
            return anchored
    return decision


def _fit_mixture(evidence: Evidence, steps: int) -> Decision:
    scores, shares = evidence.population, evidence.shares
    given = np.eye(len(shares))[evidence.codes[: len(scores) - len(evidence.unlabeled)]]
    if not evidence.shares_are_known:
        shares = (given.sum(axis=0) + shares * (len(scores) - len(given) + 1)) / (len(scores) + 1)
    mean, spread = scores.mean(axis=0), evidence.spread
    z = (scores - mean) / spread
    n, k = z.shape
    total = z.T @ z / n

    values, vectors = np.linalg.eigh(total)
    weights = vectors * (values + 0.05) ** -_DECORRELATION @ vectors.T
    variances = np.einsum("ij,ij->j", weights, total @ weights)
    weights *= _FIRST_SHARPNESS / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    offset = _match_shares(z @ weights, np.log(shares), shares, tol=0.02)
    for _ in range(steps if k > 2 else 1):
        memberships = softmax(z @ weights + offset).T
        memberships[:, : len(given)] = given.T
        sizes = memberships @ np.ones(n) + 1e-3
        means = memberships @ z / sizes[:, None]
        within = total - means.T * (sizes / n) @ means
        within.flat[:: k + 1] += (_SHRINKAGE + k / n) * np.trace(within) / k + _LEAST_VARIANCE
        weights = np.linalg.solve(within, means.T)
        offset = np.log(shares) - np.einsum("ij,ji->i", means, weights) / 2
        if evidence.shares_are_known:
            offset = _match_shares(z @ weights, offset, shares, tol=1e-4)
    weights /= spread[:, None]
    return Decision(weights, offset - mean @ weights).sharpened(_CAUTION)


def _match_shares(logits: Array, offset: Array, shares: Array, tol: float) -> Array:
    """The offsets under which the mean probabilities are ``shares``, by Sinkhorn's iteration."""
    odds, factors = softmax(logits + offset), np.ones(len(shares))
    for _ in range(int(2 / tol**0.5)):
        change = shares * len(odds) / (factors * (1 / (odds @ factors) @ odds) + 1e-30)
        factors = np.minimum(np.maximum(factors * change, 1e-30), 1e30)
        if abs(change - 1).max() < tol:
            break
    return offset + np.log(factors)


def class_mass(evidence: Evidence) -> Decision:
    """Scale each class's scores so that their sum is in proportion to its share, or equal."""
    mass = evidence.population.mean(axis=0)
    if mass.min() <= 0:
        raise ValueError(
            "normalization='class_mass' needs each class's scores to have a positive sum, and "
            "they do not. Use normalization='standard', or a lower order."
        )
    return _scaled(evidence, (evidence.shares if evidence.shares_are_known else 1) / mass)


def argmax(evidence: Evidence) -> Decision:
    """Let the largest raw score win."""
    if evidence.shares_are_known:
        raise ValueError("class_prior has no effect with normalization=None; drop one of them.")
    return _scaled(evidence, np.ones_like(evidence.shares))


def _scaled(evidence: Evidence, factors: Array) -> Decision:
    sharpness = _CAUTION * _FIRST_SHARPNESS / (evidence.spread * factors).mean()
    return Decision(np.diag(factors), 0 * factors).sharpened(sharpness)
