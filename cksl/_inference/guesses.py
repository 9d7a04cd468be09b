"""Rows of which nothing is known: they have no features, and no path joins them to a label.

Their scores mean nothing, so they get the classes' shares as their probabilities.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from cksl._inference.decision import Decision
from cksl._inference.score_sample import ScoreSample
from cksl._runtime.state import saved
from cksl._types import Array


@saved
@dataclass(frozen=True)
class Guesses:
    """Such ``rows``, and their ``logits`` less a decision's offset, which has the class weights."""

    rows: Array
    logits: Array

    @classmethod
    def of(cls, rows: Array, decision: Decision, sample: ScoreSample, prior: Array | None) -> Self:
        """Without a ``prior``, the shares are the mean probabilities of the other rows."""
        scores, weights = sample.population
        shares = weights @ decision.probabilities(scores) if prior is None else prior
        return cls(rows, np.log(shares + 1e-9) - decision.offset)

    def fill(self, probabilities: Array, decision: Decision) -> None:
        """Overwrite their part of the probabilities that a decision gives to all the rows."""
        probabilities[self.rows] = softmax(self.logits + decision.offset)

    def lower(self, accuracy: tuple[float, ...], decision: Decision, unlabeled: int) -> Array:
        """An estimate of the accuracy and its ends, once these rows count among the unlabeled.

        Their classes are right by chance, give or take half the way to 0 or 1.
        """
        chance, share = softmax(self.logits + decision.offset).max(), len(self.rows) / unlabeled
        return accuracy + share * (np.array([chance, chance / 2, (1 + chance) / 2]) - accuracy)
