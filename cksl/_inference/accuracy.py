"""Estimate accuracy from held-out labels, and make the probabilities agree with it.

The estimate is a Beta posterior. Its prior comes from the model's confidence and the agreement of
its views, which know nothing of mistakes but have seen every row; each held-out label then counts
as a hit or a miss.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, expit, logit

from cksl._inference.decision import Decision
from cksl._inference.evidence import Evidence
from cksl._inference.result import HeldOut
from cksl._input.rows import softmax
from cksl._runtime.state import saved

# The prior's log-odds weigh 1, the log-odds of the confidence, the agreement and the log of the
# number of classes. They were fitted on 1,400 random tasks, and checked on the accuracy suite.
_PRIOR = (-0.86, 0.43, 2.04, -0.42)
_PRIOR_LABELS = 30  # its weight in the estimate
# The interval is wider than those counts imply: the prior errs alike on all the rows of a table,
# and held-out predictions share their training labels.
_PRIOR_WORTH, _LABEL_WORTH = 10, 0.45
_SHARPNESSES = (1e-3, 30)


@saved
@dataclass(frozen=True)
class Accuracy:
    """An estimate of the accuracy, and the held-out labels behind it."""

    estimate: float
    hits: int
    count: int

    def interval(self) -> tuple[float, float]:
        """The central 90% of the posterior, widened to hold what the labels alone say."""
        worth = _PRIOR_WORTH + _LABEL_WORTH * self.count
        hits, misses = worth * self.estimate, worth * (1 - self.estimate)
        low, high = map(float, betaincinv(hits + 0.5, misses + 0.5, (0.05, 0.95)))
        if misses < 1:  # nothing then rules out that every row is right
            high = 1.0
        alone = (self.hits + self.estimate) / (self.count + 1)
        return min(low, alone, self.estimate), max(high, alone)


def calibrate(
    decision: Decision, evidence: Evidence, held_out: HeldOut
) -> tuple[Decision, Accuracy]:
    """Estimate the accuracy, and scale the logits until the mean confidence equals it."""
    logits = decision.logits(evidence.population)
    winners = np.arange(len(logits)), logits.argmax(axis=1)

    def confidence(sharpness: float) -> float:
        return float(softmax(sharpness * logits)[winners].mean())

    # Each view's scores have variance 1, so their average has less unless they agree.
    traits = (1, logit(min(confidence(1), 0.9999)), evidence.spread.mean(), np.log(logits.shape[1]))
    prior, count = float(expit(np.dot(_PRIOR, traits))), len(held_out.codes)
    hits = np.count_nonzero(decision.logits(held_out.scores).argmax(axis=1) == held_out.codes)
    estimate = (int(hits) + _PRIOR_LABELS * prior) / (count + _PRIOR_LABELS)

    low, high = _SHARPNESSES
    for _ in range(12):  # bisection, to a quarter of a percent
        middle = (low * high) ** 0.5
        low, high = (middle, high) if confidence(middle) < estimate else (low, middle)
    return decision.sharpened(low), Accuracy(estimate, int(hits), count)
