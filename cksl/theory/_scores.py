"""Two Gaussians of equal variance: the form that every method's scores take in the limit.

With Δ = (m_2 − m_1)/σ and ℓ = ln(c1/c2), the accuracy at a threshold T is

    c1 Φ((T − m_1)/σ) + c2 Φ((m_2 − T)/σ),

and it is largest at T = (m_1 + m_2)/2 + σ ℓ/Δ, where it is c1 Φ(Δ/2 + ℓ/Δ) + c2 Φ(Δ/2 − ℓ/Δ).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit, ndtr

from cksl.theory._domains import POSITIVE, PROPER_FRACTION, REAL, Values


@dataclass(frozen=True)
class ScoreDistribution:
    """The scores of two classes: N(mean_1, std²) and N(mean_2, std²).

    A row goes to class 2, the second in sorted order, when its score is at least the threshold.
    The means and `std` may be arrays, with one entry for each setting of a method.

    Attributes
    ----------
    mean_1, mean_2 : float or ndarray
        Mean score of each class.
    std : float or ndarray
        Standard deviation within either class.
    prior : float, default=0.5
        Share of class 1.
    """

    mean_1: Values
    mean_2: Values
    std: Values
    prior: float = 0.5

    def __post_init__(self) -> None:
        REAL.array("mean_1", self.mean_1)
        REAL.array("mean_2", self.mean_2)
        POSITIVE.array("std", self.std)
        PROPER_FRACTION.number("prior", self.prior)

    @property
    def separation(self) -> Values:
        """Δ, the gap between the means in standard deviations; negative if the classes swap."""
        return (self.mean_2 - self.mean_1) / self.std

    def class_accuracies(self, threshold: ArrayLike = 0.0) -> tuple[Values, Values]:
        """Return the shares of class 1 and of class 2 that `threshold` gets right."""
        cut = REAL.array("threshold", threshold)
        return ndtr((cut - self.mean_1) / self.std), ndtr((self.mean_2 - cut) / self.std)

    def accuracy(self, threshold: ArrayLike = 0.0) -> Values:
        """Return the share of all rows that `threshold` gets right."""
        first, second = self.class_accuracies(threshold)
        return self.prior * first + (1 - self.prior) * second

    def optimal_threshold(self, *, balanced: bool = False) -> Values:
        """Return the threshold with the best accuracy, or balanced accuracy if `balanced`.

        Where `separation` is negative, class 2 belongs below the threshold. Where it is zero and
        the classes are unequal, the threshold is infinite: always name the larger class.
        """
        middle = (self.mean_1 + self.mean_2) / 2
        return middle if balanced else middle + self.std * _prior_shift(self.separation, self.prior)

    def optimal_accuracy(self) -> Values:
        """Return the accuracy at the optimal threshold, with the classes the right way round."""
        return accuracy_at_separation(np.abs(self.separation), self.prior)


def accuracy_at_separation(separation: Values, prior: float) -> Values:
    """Return the accuracy at the optimal threshold for a given Δ ≥ 0."""
    shift = _prior_shift(separation, prior)
    return prior * ndtr(separation / 2 + shift) + (1 - prior) * ndtr(separation / 2 - shift)


def _prior_shift(separation: Values, prior: float) -> Values:
    """Return ℓ/Δ: by how many standard deviations unequal classes move the threshold."""
    if prior == 0.5:
        return 0.0
    with np.errstate(divide="ignore", over="ignore"):
        return logit(prior) / separation
