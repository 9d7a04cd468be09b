"""Estimate accuracy from held-out labels, and make the probabilities agree with it.

The estimate is a Beta posterior. Its prior is the model's own confidence, which knows nothing of
mistakes but has seen every row; each held-out label then counts as a hit or a miss.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from cksl._decision import Decision, Evidence
from cksl._runtime.state import saved
from cksl._types import Array

# The next three were set on the accuracy suite.
_PRIOR_SHARPNESS = 1  # logits times this give a confidence that is right on average
_PRIOR_LABELS = 8  # how many labels that confidence is worth
_INDEPENDENCE = 0.55  # held-out predictions share their training labels, so each counts for less
_MOST_ROWS = 2048  # enough for a mean confidence
_SHARPNESSES = (1e-3, 30)


@dataclass(frozen=True)
class HeldOut:
    """Some labeled rows' scores from fits that did not see their labels, and their classes."""

    scores: Array
    codes: Array


@saved
@dataclass(frozen=True)
class Accuracy:
    """An estimate of the accuracy, and the number of independent labels that it is worth."""

    estimate: float
    worth: float

    def interval(self) -> tuple[float, float]:
        """The central 90% of the posterior."""
        hits, misses = self.worth * self.estimate + 0.5, self.worth * (1 - self.estimate) + 0.5
        low, high = betaincinv(hits, misses, (0.05, 0.95))
        # No number of hits rules out that every row is right.
        return min(float(low), self.estimate), 1.0 if misses < 1.5 else float(high)


def calibrate(
    decision: Decision, evidence: Evidence, held_out: HeldOut
) -> tuple[Decision, Accuracy]:
    """Estimate the accuracy, and scale the logits until the mean confidence equals it."""
    scores = evidence.population()
    logits = decision.logits(scores[:: -(-len(scores) // _MOST_ROWS)])
    gaps = logits - logits.max(axis=1, keepdims=True)

    def confidence(sharpness: float) -> float:
        return float(np.mean(1 / np.exp(sharpness * gaps).sum(axis=1)))

    hits = np.count_nonzero(decision.logits(held_out.scores).argmax(axis=1) == held_out.codes)
    count = len(held_out.codes) + _PRIOR_LABELS
    estimate = (int(hits) + _PRIOR_LABELS * confidence(_PRIOR_SHARPNESS)) / count

    low, high = _SHARPNESSES
    for _ in range(12):  # bisection, to a quarter of a percent
        middle = (low * high) ** 0.5
        low, high = (middle, high) if confidence(middle) < estimate else (low, middle)
    return decision.sharpened(low), Accuracy(estimate, _INDEPENDENCE * count)
