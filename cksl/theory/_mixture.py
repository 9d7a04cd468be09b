"""The hard centered kernel, K = PXXᵀP/n, on two Gaussian classes with white noise.

The unlabeled scores of class k tend to N(m_k, σ²). With g = τ/c0, ξ = c_u g θ, and θ and R from
the Stieltjes equation at α,

    m_1 = −c2 H,   m_2 = c1 H,   H = 2 c_l g θ / (1 − ξ),
    σ² = 4 c1 c2 c_l (θ/R) (1 + c_l g (1 + ξθ) / (1 − ξ)²).

Source: Theorem 1 of Mai & Couillet (2018), with the corrections listed in docs/theory.md.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from cksl.theory import _limits
from cksl.theory._domains import FRACTION, NONNEGATIVE, POSITIVE, PROPER_FRACTION, REAL, Values
from cksl.theory._scores import ScoreDistribution, accuracy_at_separation
from cksl.theory._spectrum import bulk_edges, marchenko_pastur, roots_outside_bulk

# Beyond this many rows, one more no longer changes a float64 count.
_MOST_ROWS = 2**53


@dataclass(frozen=True)
class MixtureModel:
    """Two Gaussian classes, N(μ_1, noise²·I) and N(μ_2, noise²·I), partly labeled.

    The methods predict what the centered kernel does with a linear kernel and hard labels. Here α
    is absolute, as in `cksl.solve`; an estimator's `alpha` is α divided by `top_eigenvalue()`.

    Parameters
    ----------
    n_features : int
        Number of columns.
    n_labeled, n_unlabeled : int
        Numbers of rows. Both sets have the same class shares.
    distance : float
        ‖μ_2 − μ_1‖.
    prior : float, default=0.5
        Share of class 1, the first in sorted order.
    noise : float, default=1.0
        Standard deviation of each feature within a class.
    effective_features : float, optional
        For noise that is not white: the number of white features that would take as many labels.
    unlabeled_worth : float, default=1.0
        For noise that is not white: an unlabeled row counts for this share of a row. Both fields
        act on the best accuracies and on planning, and not on the spectrum or on a given α.
    stretch : float, default=1.0
        For noise that is not white: the data's top eigenvalue over that of white noise. It
        multiplies `top_eigenvalue()` and every α, so that they suit the data.

    See Also
    --------
    estimate_mixture : The model that fits a data set.
    qlds_scores : Any shared covariance, and class shares that differ between the two sets.

    Examples
    --------
    >>> from cksl.theory import MixtureModel
    >>> model = MixtureModel(n_features=500, n_labeled=10, n_unlabeled=300, distance=3.6)
    >>> print(f"{model.optimal_accuracy():.3f}")
    0.913
    >>> model.extra_labels_for(0.95), model.extra_unlabeled_for(0.95)
    (553, 757)
    """

    n_features: int
    n_labeled: int
    n_unlabeled: int
    distance: float
    prior: float = 0.5
    noise: float = 1.0
    effective_features: float | None = None
    unlabeled_worth: float = 1.0
    stretch: float = 1.0

    def __post_init__(self) -> None:
        POSITIVE.number("n_features", self.n_features)
        POSITIVE.number("n_labeled", self.n_labeled)
        NONNEGATIVE.number("n_unlabeled", self.n_unlabeled)
        NONNEGATIVE.number("distance", self.distance)
        PROPER_FRACTION.number("prior", self.prior)
        POSITIVE.number("noise", self.noise)
        if self.effective_features is not None:
            POSITIVE.number("effective_features", self.effective_features)
        FRACTION.number("unlabeled_worth", self.unlabeled_worth)
        POSITIVE.number("stretch", self.stretch)
        for name, value in vars(self).items():  # NumPy's narrow integers would overflow
            object.__setattr__(self, name, np.asarray(value).item())

    @property
    def c0(self) -> float:
        """Features per row, p/n."""
        return self.n_features / (self.n_labeled + self.n_unlabeled)

    @property
    def cu(self) -> float:
        """Share of the rows that are unlabeled."""
        return self.n_unlabeled / (self.n_labeled + self.n_unlabeled)

    @property
    def _snr(self) -> float:
        return (self.distance / self.noise) ** 2

    @property
    def _tau(self) -> float:
        return self.prior * (1 - self.prior) * self._snr

    # The spectrum

    def bulk_edges(self) -> tuple[float, float]:
        """Return the ends of the interval that the noise eigenvalues of K_uu fill."""
        lower, upper = bulk_edges(self.c0, self.cu)
        return self.noise**2 * lower, self.noise**2 * upper

    def density(self, x: ArrayLike) -> Values:
        """Return the Marchenko–Pastur density of the eigenvalues of K_uu at `x`."""
        variance = self.noise**2
        return marchenko_pastur(REAL.array("x", x) / variance, self.c0, self.cu) / variance

    def critical_distance(self) -> float:
        """Return the phase transition: the distance above which K_uu has a spike."""
        if self.n_unlabeled == 0:
            return math.inf
        return self.noise * (self.c0 / self.cu) ** 0.25 / math.sqrt(self.prior * (1 - self.prior))

    def spike(self) -> float | None:
        """Return the eigenvalue of K_uu that the classes lift out of the bulk, or None."""
        if self.distance <= self.critical_distance():
            return None
        return self.noise**2 * (1 + self._tau) * (self.cu + self.c0 / self._tau)

    def top_eigenvalue(self) -> float:
        """Return the largest eigenvalue of the whole of K: the unit of an estimator's `alpha`."""
        tau = max(self._tau, math.sqrt(self.c0))  # a weaker signal stays at the edge of the bulk
        return self.stretch * self.noise**2 * (1 + tau) * (1 + self.c0 / tau)

    # The scores at a given α

    def scores(self, alpha: ArrayLike, *, new_rows: bool = False) -> ScoreDistribution:
        """Return the distribution of the raw scores.

        Parameters
        ----------
        alpha : float or array_like
            Absolute α, outside the bulk. Below the spike or the bulk the classes come out swapped.
        new_rows : bool, default=False
            Describe rows that the fit has not seen, rather than its unlabeled rows. Their scores
            are smaller by a factor 1 + θ.

        Returns
        -------
        ScoreDistribution

        Raises
        ------
        ValueError
            If an α is in the bulk or on the spike.
        """
        alphas = REAL.array("alpha", alpha)
        variance = self.stretch * self.noise**2
        _, theta, radical = roots_outside_bulk(alphas, self.c0, self.cu, variance)
        prior, cl, gain = self.prior, 1 - self.cu, self._tau / self.c0
        xi = self.cu * gain * theta
        singular = (radical == 0) | (xi == 1) | (alphas / self.stretch == self.spike())
        if singular.any():
            raise ValueError(
                f"alpha={alphas[singular][0]:g} is on an eigenvalue of K_uu, where the scores are "
                f"infinite; pass a larger alpha, such as {self.top_eigenvalue():g}."
            )
        gap = 2 * cl * gain * theta / (1 - xi)
        inflation = 1 + cl * gain * (1 + xi * theta) / (1 - xi) ** 2
        # θ/R itself underflows for a large α, so the square root is taken of θR.
        std = np.sqrt(4 * prior * (1 - prior) * cl * inflation * theta * radical) / np.abs(radical)
        if new_rows:
            gap, std = gap / (1 + theta), std / np.abs(1 + theta)
        return ScoreDistribution((prior - 1) * gap, prior * gap, std, prior)

    def accuracy(self, alpha: ArrayLike, threshold: ArrayLike = 0.0) -> Values:
        """Return the accuracy on the unlabeled rows.

        Parameters
        ----------
        alpha : float or array_like
            Absolute α, outside the bulk.
        threshold : float or array_like, default=0.0
            The raw score from which a row goes to class 2. Zero is costly for unequal classes:
            see ``scores(alpha).optimal_threshold()``.

        Returns
        -------
        float or ndarray
        """
        return self.scores(alpha).accuracy(threshold)

    def optimal_alpha(self) -> float:
        """Return the absolute α that separates the classes best; infinite if `distance` is 0.

        Where K has a spike this is `top_eigenvalue()`. On a sample with few labels use the
        sample's own top eigenvalue, because its spike often lies beyond the limiting value.
        """
        if self._tau == 0:
            return math.inf
        return self.stretch * self.noise**2 * (1 + self._tau) * (1 + self.c0 / self._tau)

    # What each method can reach, at its optimal threshold

    def optimal_accuracy(self) -> float:
        """Return the accuracy of the centered kernel at the optimal α and threshold."""
        return self._accuracy_of(_limits.centered)

    def supervised_accuracy(self) -> float:
        """Return the accuracy from the labeled rows alone: the limit α → ∞."""
        return self._accuracy_of(_limits.supervised)

    def spectral_accuracy(self) -> float:
        """Return the accuracy of spectral clustering of the unlabeled rows, suitably oriented."""
        return self._accuracy_of(_limits.spectral)

    def bayes_accuracy(self) -> float:
        """Return the accuracy that no method can beat with these labeled and unlabeled rows."""
        return self._accuracy_of(_limits.bayes)

    def neyman_pearson_accuracy(self) -> float:
        """Return the accuracy with the class means known, which no amount of data can beat."""
        return float(accuracy_at_separation(self.distance / self.noise, self.prior))

    def _accuracy_of(self, limit: Callable[[float, float, float, float], float]) -> float:
        p, useful = (
            self.effective_features or self.n_features,
            self.unlabeled_worth * self.n_unlabeled,
        )
        n = self.n_labeled + useful
        squared_separation = limit(self._snr, self.prior, p / n, useful / n)
        return float(accuracy_at_separation(math.sqrt(squared_separation), self.prior))

    # Planning

    def extra_labels_for(self, accuracy: float) -> int:
        """Return how many labeled rows to add for `optimal_accuracy()` to reach `accuracy`.

        Raises a ValueError if `accuracy` is not below `neyman_pearson_accuracy()`.
        """
        return self._fewest(accuracy, lambda k: replace(self, n_labeled=self.n_labeled + k))

    def extra_unlabeled_for(self, accuracy: float) -> int:
        """Return how many unlabeled rows to add for `optimal_accuracy()` to reach `accuracy`.

        Raises a ValueError if no number of them is enough.
        """
        return self._fewest(accuracy, lambda k: replace(self, n_unlabeled=self.n_unlabeled + k))

    def _fewest(self, accuracy: float, grown: Callable[[int], "MixtureModel"]) -> int:
        target = PROPER_FRACTION.number("accuracy", accuracy)
        extra = bisect_left(range(_MOST_ROWS), target, key=lambda k: grown(k).optimal_accuracy())
        if extra == _MOST_ROWS:
            raise ValueError(
                f"accuracy={target:g} is out of reach in this model: unlimited rows of that kind "
                f"give {grown(extra).optimal_accuracy():.4f}. Ask for less than that."
            )
        return extra
