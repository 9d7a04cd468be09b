"""Turn raw scores into decisions: logit = scale · score + offset, class by class.

The bare argmax of raw scores wipes out classes with few labels, so each class's scores are
standardized over the unlabeled rows first. Known class shares then set the offsets.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln

from cksl._runtime.state import saved
from cksl._types import Array

_SHARPNESS = 2  # logits per standard deviation of a score
_MIXTURE_STEPS = 3  # with more, the mixture drifts toward clusters that are not the classes
_LEAST_VARIANCE = 0.05  # within a class, as a share of the whole
_MOST_VALUES = 300_000  # scores that the mixture is fitted to


@saved
@dataclass(frozen=True)
class Decision:
    """A scale and an offset for each class."""

    scale: Array
    offset: Array

    def logits(self, scores: Array) -> Array:
        """Log-probabilities, up to a constant in each row."""
        return scores * self.scale + self.offset

    def probabilities(self, scores: Array) -> Array:
        """The softmax of the logits."""
        return softmax(self.logits(scores))


@dataclass(frozen=True)
class HeldOut:
    """Some labeled rows' scores from fits that did not see their labels, and their classes."""

    scores: Array
    codes: Array


@dataclass(frozen=True)
class Evidence:
    """The scores of some unlabeled rows and of some labeled ones, and the classes of the latter."""

    unlabeled: Array
    labeled: Array
    codes: Array

    def population(self) -> Array:
        """The scores to standardize over: a labeled row's own label inflates its score."""
        if len(self.unlabeled) >= max(len(self.labeled) / 4, 10):
            return self.unlabeled
        return np.vstack([self.unlabeled, self.labeled])


def softmax(logits: Array) -> Array:
    """exp(logits), scaled so that each row sums to 1."""
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -700))
    return odds / odds.sum(axis=1, keepdims=True)


def standardized(evidence: Evidence, prior: Array | None) -> Decision:
    """Standardize each class's scores, and allow for classes of unequal size."""
    scores = evidence.population()
    mean, spread = scores.mean(axis=0), _spread(evidence)
    z = (scores[:: -(-scores.size // _MOST_VALUES)] - mean) / spread
    counts = np.bincount(evidence.codes, minlength=len(mean))
    scale, offset = _mixture(z, prior)
    if prior is None:
        unequal = probability_unequal(counts)
        scale, offset = unequal * scale + (1 - unequal) * _SHARPNESS, unequal * offset
    return Decision(scale / spread, offset - scale * mean / spread)


def probability_unequal(counts: Array) -> float:
    """The posterior probability that labels with these counts came from unequal classes.

    The odds are even between equal shares and shares drawn from a flat Dirichlet distribution. One
    label of each class is discounted, since a class without one would not be known.
    """
    free, k = np.maximum(counts - 1, 0), len(counts)
    flat = gammaln(k) + gammaln(free + 1).sum() - gammaln(k + free.sum())
    return float(expit(flat + free.sum() * np.log(k)))


def _mixture(z: Array, prior: Array | None) -> tuple[Array, Array]:
    """The scale and offset under which each standardized score is a mixture of two Gaussians.

    One is for the score's own class and one for the rest. They share a variance, and their means
    average to zero, so a class whose rows stand far out is a small one.
    """
    n, k = z.shape
    scale, offset = np.full(k, float(_SHARPNESS)), np.zeros(k)
    for _ in range(_MIXTURE_STEPS):
        if prior is not None:
            offset = _match_shares(z * scale, offset, prior)
        memberships = softmax(z * scale + offset)
        shares = (memberships.sum(axis=0) + 1 / k) / (n + 1)
        inside = np.einsum("ij,ij->j", memberships, z) / (n * shares)
        outside = -inside * shares / (1 - shares)
        scale = np.maximum(inside - outside, 1e-3) / np.maximum(
            1 + inside * outside, _LEAST_VARIANCE
        )
        if k == 2:  # the two scores say the same thing
            scale /= 2
        offset = np.log(shares) - scale * (inside + outside) / 2
    return scale, offset if prior is None else _match_shares(z * scale, offset, prior)


def _match_shares(logits: Array, offset: Array, shares: Array) -> Array:
    """The offsets under which the mean probabilities are ``shares``, by Sinkhorn's iteration."""
    odds, factors = softmax(logits + offset), np.ones(len(shares))
    for _ in range(200):
        change = shares * len(odds) / (factors * (1 / (odds @ factors) @ odds) + 1e-30)
        factors = np.clip(factors * change, 1e-30, 1e30)
        if abs(change - 1).max() < 1e-4:
            break
    return offset + np.log(factors)


def class_mass(evidence: Evidence, prior: Array | None) -> Decision:
    """Scale each class's scores so that their sum is in proportion to its share."""
    scores = evidence.population()
    mass = scores.mean(axis=0)
    if mass.min() <= 0:
        raise ValueError(
            "normalization='class_mass' needs each class's scores to have a positive sum, and "
            "they do not. Use normalization='standard', or a lower order."
        )
    weights = (1 if prior is None else prior) / mass
    return Decision(weights * _SHARPNESS / (_spread(evidence) * weights).mean(), 0 * mass)


def argmax(evidence: Evidence, prior: Array | None) -> Decision:
    """Let the largest raw score win."""
    if prior is not None:
        raise ValueError("class_prior has no effect with normalization=None; drop one of them.")
    spread = _spread(evidence)
    return Decision(np.full_like(spread, _SHARPNESS / spread.mean()), 0 * spread)


def _spread(evidence: Evidence) -> Array:
    """Each class's standard deviation; the labeled rows' where the others all score alike."""
    spread = evidence.population().std(axis=0)
    overall = np.vstack([evidence.unlabeled, evidence.labeled]).std(axis=0)
    spread = np.where(spread > 1e-10 * overall, spread, overall)
    return np.where(spread > 0, spread, 1)
