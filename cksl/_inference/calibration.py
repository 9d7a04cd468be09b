"""Fit the map from raw scores to probabilities.

    logits = sharpness · scores + a little of a Gaussian mixture's logits + offsets

The offsets bring each class's mean probability to its share of the rows, so weak evidence falls
back on the common class. The log of each share is a weighted sum of a few clues. The sharpness and
those weights are fitted functions of the task's traits, which ``defaults.toml`` explains. Held-out
labels then correct the sharpness. Where the scores fall into clear clusters, the mixture decides.
"""

import math
from dataclasses import replace

import numpy as np

from cksl._inference.decision import Decision, Squash
from cksl._inference.mixture import Mixture, fit_mixture
from cksl._inference.score_sample import ScoreSample
from cksl._inference.share_clues import FIRMNESS, held_out_margins, match_shares, regression_shift
from cksl._input.rows import softmax
from cksl._types import Array

COUNTED_LABELS = 40  # a class, at which the counts weigh as much as the clues
UNLIKE_RANDOM = 8  # squared standard errors between the labels' mean score and the other rows'
ALWAYS_CLEAR = 0.04  # over the number of classes: so little doubt outweighs any sign of the shares
_GAP = 0.001  # the doubt of clusters that have a wide gap between them
_LEAST_ROWS = 2.5  # in each of those
_CORRECTIONS = 3
_WORST_MARGIN = -6  # in logits; a label that is missed by more is likely wrong, and counts no more


class Calibration:
    """All that a decision needs of a sample: the task's ``traits``, and ``clues`` to the shares.

    The scores are squashed past ``radius``, if any. A ``prior`` gives the shares, if known.
    """

    def __init__(
        self, sample: ScoreSample, radius: float | None, prior: Array | None = None
    ) -> None:
        self.radius, self.prior = radius, prior
        self.sample, (self.squash, own, self.mixture) = sample, _squashed(sample, radius)
        self.squashed, (scores, self.row_weights) = own, own.population
        self.scores, labeled = own.scaled(scores), own.scaled(own.labeled)

        k, total, shift = len(own.counts), own.counts.sum(), regression_shift(own)
        winners = np.eye(k)[scores.argmax(axis=1)] * self.row_weights[:, None]
        won = winners.sum(axis=0)
        self.clues = {
            "count": np.log(own.counts),
            "shift": np.arcsinh(shift),
            "vote": np.log(self.mixture.votes + 0.02 / k),
            "wins": np.log(won + 0.1 / k),
            "margin": -np.log(np.maximum(held_out_margins(own), 0) + 0.3),
            "spread": np.log(own.spread),
        }
        between = np.square(winners.T @ self.scores).sum(axis=1) / np.maximum(won, 1e-9)
        unevenness = np.square(own.counts - total / k).sum() * k / total / (k - 1)
        even = math.exp(-4 * unevenness)
        # A prior counts as ten labels, and equal counts say nothing of the shares.
        expected = (1 - even) * own.counts if prior is None else 10 * prior
        self.traits = {
            "labels": math.log(min(total / k, 200) / 10) / 2,
            "classes": 1 - 2 / k,
            "columns": math.log(min(own.columns, 1000) / 100) / 2,
            "even": even,
            "correlation": _held_out_correlation(own),
            "separation": 2 * (between.sum() / k - 0.6),
            "agreement": 2 * math.log(sample.unit),
            "inflation": math.log1p(np.square(labeled).mean()) / 2,
            "shifted": math.tanh(np.square(shift).mean()),
            "surprise": math.log1p(min(total * np.square(shift).mean() / 10, 100)) / 2,
            "gap": -math.log(self.mixture.doubt / 0.05 + 0.1),
            "tails": abs(self.mixture.tails),
            "misfit": min(5 * self.mixture.misfit, 2),
            "confirmed": _confirmation(self.mixture, own),
            "known": float(prior is not None),
            "matched": math.tanh(expected @ np.log(k * self.mixture.sizes + 0.01) / 4),
            "given": float(sample.given_graph),
            "apart": max(sample.apart or 0, 0),
        }
        # One kernel is too poor a witness to overrule equal counts. Views and a user's graph can.
        self.heeded = 1 if sample.blended or sample.given_graph else 1 - even
        self.counted = (1 - even) * _like_random(own) / (1 + (COUNTED_LABELS * k / total) ** 2)

    def decide(self, settings: dict[str, float]) -> Decision:
        """The decision under these settings."""
        own, mixture, prior = self.squashed, self.mixture, self.prior
        if (shares := prior) is None:
            logs = np.sum([settings.get(name, 0) * clue for name, clue in self.clues.items()], 0)
            # Classes are often of one size, so faint signs that they are not count for less.
            logs *= logs.var() / (logs.var() + math.exp(settings["faint"]))
            shares = softmax(self.heeded * logs[None])[0] + 1e-9
            # Many labels that look like a random sample settle the shares by themselves.
            shares += self.counted * (own.counts / own.counts.sum() - shares)

        firmness = FIRMNESS + (1 - FIRMNESS) * self.counted if prior is None else 1

        def matched(weights: Array, offset: Array) -> Decision:
            logits = self.scores @ weights + offset
            change = match_shares(logits, self.row_weights, shares, firmness)
            return Decision(weights, offset + change)

        # Between one unit for all classes and each one's own: a rare class has little spread.
        slopes = math.exp(settings["sharpness"]) * (own.unit / own.spread) ** settings["own unit"]
        little = math.exp(settings["unmasking"])
        found = matched(np.diag(slopes) + little * mixture.weights, little * mixture.offset)
        start, change = found.weights, 0.0
        for _ in range(_CORRECTIONS if len(own.held_out.codes) else 0):
            # The prior has long tails, so it gives way once the labels have moved far from it.
            stiffness = math.exp(settings["stiffness"]) / (1 + 4 * change**2)
            slope, curvature = _likelihood_slopes(found, own, shares)
            change += min(max((slope - stiffness * change) / (curvature + stiffness), -1.5), 1)
            found = matched(math.exp(change) * start, math.exp(change) * little * mixture.offset)

        rest = 1 - mixture.clear(math.exp(settings["clear"]) + ALWAYS_CLEAR / len(shares))
        rest /= 1 + math.exp(settings.get("trust", -math.inf))
        sure = (1 - rest) * math.exp(settings["mixture sharpness"])
        weights = rest * found.weights + sure * mixture.weights
        offset = rest * found.offset + sure * mixture.offset
        if prior is not None:
            offset = matched(weights, offset).offset
        weights /= own.unit
        return Decision(weights, offset - own.mean @ weights, self.squash)


def _squashed(
    sample: ScoreSample, radius: float | None
) -> tuple[Squash | None, ScoreSample, Mixture]:
    """The squash, the sample after it, and its mixture. A small, far class is not squashed."""

    def mixture_of(own: ScoreSample) -> Mixture:
        scores, weights = own.population
        return fit_mixture(own.scaled(scores), weights, own.scaled(own.labeled), own.codes)

    if radius is None:
        return None, sample, mixture_of(sample)
    squash = Squash.of(sample, radius)
    far = np.linalg.norm(sample.unlabeled - squash.center, axis=1) > 2 * squash.radius
    # On a given graph, the leaves beside a label would pass for such a class.
    if far.any() and not sample.given_graph:
        raw = mixture_of(sample)
        if raw.clear(_GAP) > 0.5 and raw.sizes.min() * len(far) > _LEAST_ROWS:
            return None, sample, raw
    held_out = sample.held_out._replace(scores=squash(sample.held_out.scores))
    own = replace(
        sample,
        unlabeled=squash(sample.unlabeled),
        labeled=squash(sample.labeled),
        held_out=held_out,
    )
    return squash, own, mixture_of(own)


def _like_random(sample: ScoreSample) -> float:
    """Near 1 if the labels score like the other rows, and do not keep together."""
    scores = sample.held_out.scores if len(sample.held_out.codes) else sample.labeled
    spread = np.maximum(sample.spread, scores.std(axis=0))
    chi_square = len(scores) * np.square((scores.mean(axis=0) - sample.mean) / spread).mean()
    doubts = chi_square / UNLIKE_RANDOM + 3 * max(sample.apart or 0, 0)
    return math.exp(-(min(doubts, 10) ** 2))


def _confirmation(mixture: Mixture, sample: ScoreSample) -> float:
    """Near 1 if held-out labels fall in their class's cluster, and too many of them for chance."""
    held_out, codes, _ = sample.held_out
    if not len(codes):
        return 0
    hits = (sample.scaled(held_out) @ mixture.weights + mixture.offset).argmax(axis=1) == codes
    misses = np.bincount(codes, ~hits)[codes] / np.bincount(codes)[codes]
    by_chance = math.exp(np.log(mixture.sizes[codes[hits]] + 1e-9).sum() / 3)
    return (1 - min(by_chance, 1)) * math.exp(
        -20 * np.average(misses, weights=1 / sample.counts[codes])
    )


def _held_out_correlation(sample: ScoreSample) -> float:
    """The correlation of the held-out scores with their labels, shrunk where those are few."""
    scores, codes, _ = sample.held_out
    if len(codes) < 2:
        return 0.0
    scores, targets = (x - x.mean(axis=0) for x in (scores, np.eye(scores.shape[1])[codes]))
    correlation = np.vdot(scores, targets) / (np.linalg.norm(scores) * np.linalg.norm(targets) or 1)
    return float(correlation) * len(codes) / (len(codes) + 10)


def _likelihood_slopes(
    decision: Decision, sample: ScoreSample, shares: Array
) -> tuple[float, float]:
    """The slope and curvature of the held-out log-likelihood, in the log of the sharpness."""
    scores, codes, _ = sample.held_out
    logits = decision.logits(sample.scaled(scores))
    # Among the labels, the classes have the shares of their counts.
    probabilities = softmax(logits + np.log(sample.counts / (shares + 1e-3)))
    logits -= logits.mean(axis=0)
    logits -= np.einsum("ij,ij->i", probabilities, logits)[:, None]
    slope = np.maximum(logits[np.arange(len(codes)), codes], _WORST_MARGIN).sum()
    return slope, float(np.vdot(probabilities, np.square(logits)))
