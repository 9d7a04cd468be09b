"""What a fitted model keeps to turn scores into probabilities, and the two plain ways to get it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cksl._inference.score_sample import ScoreSample
from cksl._runtime.rows import softmax
from cksl._runtime.state import saved
from cksl._types import Array


@saved
@dataclass(frozen=True)
class Squash:
    """Draw in the scores that lie far from ``center``: past ``radius``, distances go by their root.

    Graphs give a few rows huge scores. Those would set the scale of all others, and be too sure.
    """

    center: Array
    radius: float

    @classmethod
    def of(cls, sample: ScoreSample, radius: float) -> Self:
        """The squash that begins at this many median distances from the middle of a sample."""
        scores = sample.population[0]
        # On a given graph, a few leaves beside the labels can hold the mean far from all the rest.
        center = np.median(scores, axis=0) if sample.given_graph else sample.mean
        square = np.median(np.square(scores - center).sum(axis=1))
        return cls(center, radius * float(np.sqrt(square + 1e-6 * sample.unit**2)))

    def __call__(self, scores: Array) -> Array:
        away = (scores - self.center) / self.radius
        away *= (self.radius / np.sqrt(np.sqrt(1 + np.einsum("ij,ij->i", away, away))))[:, None]
        away += self.center
        return away


@saved
@dataclass(frozen=True)
class Decision:
    """An affine map from a row's scores, squashed if there is a ``squash``, to its logits."""

    weights: Array
    offset: Array
    squash: Squash | None = None

    def logits(self, scores: Array) -> Array:
        """Log-probabilities, up to a constant in each row."""
        logits = (self.squash(scores) if self.squash else scores) @ self.weights
        logits += self.offset
        return logits

    def probabilities(self, scores: Array) -> Array:
        """The softmax of the logits."""
        return softmax(self.logits(scores))

    def weighted(self, class_weight: Array | str | None, sample: ScoreSample) -> Self:
        """This decision with each class's probability multiplied by its weight."""
        if class_weight is None:
            return self
        if isinstance(class_weight, str):
            scores, weights = sample.population
            # One more row of each class, so that one with no unlabeled rows has a finite weight.
            class_weight = 1 / (len(scores) * weights @ self.probabilities(scores) + 1)
        return replace(self, offset=self.offset + np.log(class_weight))


def class_mass(sample: ScoreSample, prior: Array | None) -> Decision:
    """Scale each class's scores so that their sum is in proportion to its share, or equal."""
    if sample.mean.min() <= 0:
        raise ValueError(
            "normalization='class_mass' needs each class's scores to have a positive sum, and "
            "they do not. Use normalization='standard', or a lower order."
        )
    return _scaled(sample, (1 if prior is None else prior) / sample.mean)


def argmax(sample: ScoreSample, prior: Array | None) -> Decision:
    """Let the largest raw score win."""
    if prior is not None:
        raise ValueError("class_prior has no effect with normalization=None; drop one of them.")
    return _scaled(sample, np.ones_like(sample.mean))


def _scaled(sample: ScoreSample, factors: Array) -> Decision:
    """Two logits for each standard deviation: only the winners mean much in these decisions."""
    return Decision(np.diag(2 * factors / (sample.spread * factors).mean()), 0 * factors)
