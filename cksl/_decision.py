"""Turn raw scores into decisions: logit = scale · score + offset, class by class.

The bare argmax of raw scores wipes out classes with few labels, so each class's scores are
standardized over the unlabeled rows first. Known class shares then set the offsets.
"""

from dataclasses import dataclass

import numpy as np

from cksl._runtime.state import saved
from cksl._types import Array

_SHARPNESS = 2  # logits per standard deviation of a score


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
    """Standardize each class's scores, and shift them until the classes have the prior's shares."""
    scores = evidence.population()
    scale = _SHARPNESS / _spread(evidence)
    offset = -scale * scores.mean(axis=0)
    if prior is not None:
        for _ in range(100):
            change = np.log(prior / softmax(scores * scale + offset).mean(axis=0))
            offset += change
            if abs(change).max() < 1e-4:
                break
    return Decision(scale, offset)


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
