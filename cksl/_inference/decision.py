"""Turn raw scores into probabilities, by an affine map to logits:

    logits = sharpness · standardized scores + mixture · the mixture's log-posterior + offsets,

with offsets that bring each class's mean probability to its share of the rows. Weak evidence has a
low sharpness, and so falls back on the common class. The log of each share is a weighted sum of a
few clues. All these settings are fitted functions of the task's traits: see ``defaults``.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cksl._inference.mixture import fit_mixture
from cksl._inference.score_sample import ScoreSample
from cksl._input.rows import softmax
from cksl._runtime.state import saved
from cksl._types import Array

_MATCHING_STEPS = 12
FIRMNESS = 0.9
_KNOWN_STEPS = 200  # for shares that the user gives, which are held exactly
CLEAR = 0.01  # clusters are clear if the mixture's doubt is well under this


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

    def weighted(self, class_weight: Array | str | None, sample: ScoreSample) -> "Decision":
        """This decision with each class's probability multiplied by its weight."""
        if class_weight is None:
            return self
        if isinstance(class_weight, str):
            scores, weights = sample.population
            # The labels count too, so that a class with no unlabeled row has a finite weight.
            sizes = len(scores) * weights @ self.probabilities(scores) + np.minimum(
                sample.counts, 1
            )
            class_weight = 1 / sizes
        return Decision(self.weights, self.offset + np.log(class_weight))


class Calibration:
    """All that a decision needs of a sample: the task's ``traits``, and ``clues`` to the shares."""

    def __init__(self, sample: ScoreSample) -> None:
        self.sample, (scores, self.row_weights) = sample, sample.population
        self.scores, labeled = sample.scaled(scores), sample.scaled(sample.labeled)
        self.mixture = fit_mixture(self.scores, self.row_weights, labeled, sample.codes)
        self.mixture_logits = self.scores @ self.mixture.weights + self.mixture.offset

        counts, k, total = sample.counts, len(sample.counts), sample.counts.sum()
        standardized = self.scores * (sample.unit / sample.spread)
        winners = np.eye(k)[standardized.argmax(axis=1)] * self.row_weights[:, None]
        won, shift = winners.sum(axis=0), _shift(sample)
        own, correlation = _held_out_fit(sample)
        self.clues = {
            "count": np.log(counts),
            "shift": np.arcsinh(shift),
            "vote": np.log(self.mixture.votes + 0.02 / k),
            "winners": np.log(won + 0.1 / k),
            "margin": -np.log(np.maximum(own, 0) + 0.3),
            "spread": np.log(sample.spread),
        }
        between = np.square(winners.T @ standardized).sum(axis=1) / np.maximum(won, 1e-9)
        unevenness = np.square(counts - total / k).sum() * k / total / (k - 1)
        self.traits = {
            "labels": math.log(min(total / k, 200) / 10) / 2,
            "classes": 1 - 2 / k,
            "columns": math.log(min(sample.columns, 1000) / 100) / 2,
            "even": math.exp(-4 * unevenness),
            "correlation": correlation,
            "strong": correlation**4,
            "separation": 2 * (between.sum() / k - 0.6),
            "clear": math.exp(-self.mixture.doubt / CLEAR) * (1 - self.mixture.misfit) ** 4,
            "agreement": 2 * math.log(sample.unit),
            "inflation": math.log1p(np.square(labeled).mean()) / 2,
            "distant": math.log(min(self.mixture.distance, 1) + 0.02) / 2 + 1,
            "shifted": math.tanh(np.square(shift).mean()),
        }

    def decide(self, settings: dict[str, float], prior: Array | None = None) -> Decision:
        """The decision under these settings, with shares that are estimated or a ``prior``."""
        sample, mixture = self.sample, self.mixture
        # Between one unit for all classes and each one's own: a rare class has little spread.
        slopes = (
            math.exp(settings["sharpness"]) * (sample.unit / sample.spread) ** settings["own unit"]
        )
        trust = expit(settings["trust"])
        blend = math.exp(settings["mixture"]) + trust**2
        logits = self.scores * slopes + blend * self.mixture_logits
        if prior is None:
            logs = np.sum([settings[name] * clue for name, clue in self.clues.items()], axis=0)
            shares = (1 - trust) * softmax(logs[None])[0] + trust * mixture.shares
            offset = match_shares(logits, self.row_weights, shares, _MATCHING_STEPS, FIRMNESS)
        else:
            offset = match_shares(logits, self.row_weights, prior, _KNOWN_STEPS, 1)
        weights = (np.diag(slopes) + blend * mixture.weights) / sample.unit
        return Decision(weights, offset + blend * mixture.offset - sample.mean @ weights)


def _shift(sample: ScoreSample) -> Array:
    """How much more of each class the scores see in the population than among the labels.

    This is the regression estimate of the share, less the class's share of the labels, in units of
    the latter's root.
    """
    k = len(sample.counts)
    shares, mean = np.bincount(sample.codes) / len(sample.codes), sample.labeled.mean(axis=0)
    own = sample.labeled[np.arange(len(sample.codes)), sample.codes] - mean[sample.codes]
    gain = max(own.mean() / (1 - shares @ shares), 0.1 * sample.spread.mean())
    return (sample.mean - mean) / gain * np.sqrt(k / shares)


def _held_out_fit(sample: ScoreSample) -> tuple[Array, float]:
    """Each class's mean held-out score on its own labels, and the correlation of all with theirs.

    A rare class lies far from the mean of the rows, so the first is a clue to its share. The second
    is shrunk toward 0 where the labels are few.
    """
    (scores, codes, _), k = sample.held_out, len(sample.counts)
    if len(codes) < 2:
        return np.ones(k), 0.0
    own = (scores[np.arange(len(codes)), codes] - sample.mean[codes]) / sample.spread[codes]
    means = (np.bincount(codes, own, k) + 1) / (np.bincount(codes, minlength=k) + 1)
    targets, scores = np.eye(k)[codes], scores - scores.mean(axis=0)
    targets -= targets.mean(axis=0)
    correlation = np.vdot(scores, targets) / (np.linalg.norm(scores) * np.linalg.norm(targets) or 1)
    return means, float(correlation) * len(codes) / (len(codes) + 10)


def match_shares(
    logits: Array, weights: Array, shares: Array, steps: int, firmness: float
) -> Array:
    """Offsets that bring the mean probabilities toward the shares, by Sinkhorn's iteration.

    A ``firmness`` under 1 bounds the offsets, so that a wrong share cannot cut into a clear cluster.
    """
    odds, factors = softmax(logits) + 1e-100, shares**firmness
    for _ in range(steps):
        factors = (shares / (weights / (odds @ factors) @ odds)) ** firmness
        factors = np.maximum(factors / factors.max(), 1e-100)
    return np.log(factors)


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
