"""Turn raw scores into decisions: logits = scores · weights + offset.

The bare argmax of raw scores wipes out classes with few labels, and lets two classes mask a third
between them. So the scores of the unlabeled rows are standardized, and a Gaussian mixture with one
shared covariance is fitted to them, starting from the class shares that are known or expected.
"""

from dataclasses import dataclass, replace

import numpy as np

from cksl._inference.evidence import Evidence
from cksl._input.rows import softmax
from cksl._linalg.solvers.small import eigh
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

    def mistakes(self, evidence: Evidence) -> float:
        """The share of the labeled rows that this gets wrong."""
        winners = self.logits(evidence.labeled).argmax(axis=1)
        return np.count_nonzero(winners != evidence.codes) / len(winners)

    def weighted(self, class_weight: Array | str | None, shares: Array) -> "Decision":
        """This decision with each class's probability multiplied by its weight."""
        if class_weight is None:
            return self
        factors = 1 / shares if isinstance(class_weight, str) else class_weight
        return Decision(self.weights, self.offset + np.log(factors))

    def sharpened(self, factor: float) -> "Decision":
        """The same winners, with more or less confidence."""
        return Decision(factor * self.weights, factor * self.offset)


def mixture(evidence: Evidence, steps: int = 3) -> Decision:
    """The log-posterior of the Gaussian mixture, held to the shares if they are known.

    Each step of EM unmasks classes, and drifts toward clusters that are not the classes. Two
    classes cannot mask, and take one step.
    """
    decision = _fit_mixture(evidence, steps)
    if not evidence.anchored and (mistakes := decision.mistakes(evidence)) > _MISFIT:
        anchored = _fit_mixture(replace(evidence, anchored=True), steps)
        if anchored.mistakes(evidence) < mistakes - _MISFIT:
            return anchored
    return decision


def _fit_mixture(evidence: Evidence, steps: int) -> Decision:
    """EM in units of the spread. The scores stay as they are, and the small matrices are scaled."""
    (n, k), shares, spread = evidence.population.shape, evidence.shares, evidence.spread
    given = np.eye(k)[evidence.codes[: n - len(evidence.unlabeled)]]
    if not evidence.shares_are_known:
        shares = (given.sum(axis=0) + shares * (n - len(given) + 1)) / (n + 1)
    total = evidence.covariance / spread / spread[:, None]

    def posteriors(weights: Array, offset: Array) -> Array:
        affine = np.concatenate([weights / spread[:, None], offset[None]])
        return softmax(evidence.deviations.T @ affine)

    values, vectors = eigh(total)
    weights = vectors * (values + 0.05) ** -_DECORRELATION @ vectors.T
    variances = (weights * (total @ weights)).sum(axis=0)
    weights *= _FIRST_SHARPNESS / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    offset = np.log(shares)
    offset += _share_offsets(posteriors(weights, offset), shares, tol=0.02)
    for _ in range(steps if k > 2 else 1):
        memberships = posteriors(weights, offset)
        memberships[: len(given)] = given
        sums = evidence.deviations @ memberships
        sizes = sums[-1] + 1e-3
        means = sums[:-1] / sizes / spread[:, None]  # one column for each class
        within = total - means * (sizes / n) @ means.T
        within.flat[:: k + 1] += (_SHRINKAGE + k / n) * within.trace() / k + _LEAST_VARIANCE
        weights = np.linalg.solve(within, means)
        offset = np.log(shares) - (means * weights).sum(axis=0) / 2
        if evidence.shares_are_known:
            offset += _share_offsets(posteriors(weights, offset), shares, tol=1e-4)
    weights = weights * (_CAUTION / spread[:, None])
    return Decision(weights, _CAUTION * offset - evidence.mean @ weights)


def _share_offsets(odds: Array, shares: Array, tol: float) -> Array:
    """What to add to the logits for mean probabilities of ``shares``, by Sinkhorn's iteration."""
    factors, sizes = np.ones(len(shares)), shares * len(odds)
    for _ in range(int(2 / tol**0.5)):
        change = sizes / (factors * (1 / (odds @ factors) @ odds) + 1e-30)
        factors = np.minimum(np.maximum(factors * change, 1e-30), 1e30)
        if abs(change - 1).max() < tol:
            break
    return np.log(factors)


def class_mass(evidence: Evidence) -> Decision:
    """Scale each class's scores so that their sum is in proportion to its share, or equal."""
    mass = evidence.mean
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
