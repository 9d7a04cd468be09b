"""Fit the map from raw scores to probabilities.

    logits = sharpness · scores + some of a discriminant (``unmasking``) + offsets

The offsets bring each class's mean probability to its share of the rows, so weak evidence falls
back on the common class. The log of each share is a weighted sum of a few clues. The sharpness and
those weights are fitted functions of the task's traits, which ``defaults.toml`` explains. Held-out
labels then correct the sharpness. The clearer the scores' clusters, the more the mixture says.
Labels that were picked for being hard correct the offsets as well (``picked_labels``).
"""

import math

import numpy as np
from scipy.special import expit

from cksl._geometry.views.traits import NO_FEATURES
from cksl._inference.decision import Decision, Squash
from cksl._inference.defaults import size_traits
from cksl._inference.mixture import Mixture, fit_mixture
from cksl._inference.picked_labels import hardness, offsets_by_labels, typical_labels
from cksl._inference.score_sample import MANY_TIES, ScoreSample, tied
from cksl._inference.share_clues import (
    FIRMNESS,
    clear_shares,
    held_out_margins,
    match_shares,
    regression_shift,
)
from cksl._inference.shares import evenness
from cksl._inference.temperature import with_temperature
from cksl._inference.unmasking import fit_unmasking
from cksl._runtime.rows import softmax
from cksl._types import Array

COUNTED_LABELS = 40  # a class, at which the counts weigh as much as the clues
BATCH_COUNTS = 0.7  # the least weight of the counts among labels of another batch
UNLIKE_RANDOM = 8  # squared standard errors between the labels' mean score and the other rows'
ALWAYS_CLEAR = 0.04  # over the number of classes: so little doubt outweighs any sign of the shares
LEEWAY = 1.2  # of the shares on a given graph, as a factor
_GAP = 0.001  # the doubt of clusters that have a wide gap between them
_LEAST_ROWS = 2.5  # in each of those
_FEW_LABELS = 5
_CORRECTIONS = 3


class Calibration:
    """All that a decision needs of a sample: the task's ``traits``, and ``clues`` to the shares.

    The scores are squashed past ``radius``, if any. A ``prior`` gives the shares, if known.
    """

    def __init__(
        self, sample: ScoreSample, radius: float | None, prior: Array | None = None
    ) -> None:
        self.prior, sample = prior, sample.aligned()
        self.sample, (self.squash, own, self.mixture) = sample, _squashed(sample, radius)
        self.squashed, (scores, self.row_weights) = own, own.population
        self.scores, labeled = own.scaled(scores), own.scaled(own.labeled)
        self.held_out = own.scaled(own.held_out.scores)

        self.typical = typical_labels(sample)
        self.unmasking, advantage = fit_unmasking(own)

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
        self.cluster_sizes, self.clear = clear_shares(own, self.mixture)
        between = np.square(winners.T @ self.scores).sum(axis=1) / np.maximum(won, 1e-9)
        even = evenness(own.counts)
        # A prior counts as ten labels, and equal counts say nothing of the shares.
        expected = (1 - even) * own.counts if prior is None else 10 * prior
        self.traits = {
            **size_traits(total, k, own.columns),
            **(sample.traits or NO_FEATURES),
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
            "missed": _missed(self.mixture, self.held_out, own.held_out.codes),
            "advantage": advantage,
            "plenty": math.log(min(len(own.held_out.codes) + 1, 100 * k) / (4 * k * k)) / 2,
            "known": float(prior is not None),
            "matched": math.tanh(expected @ np.log(k * self.mixture.sizes + 0.01) / 4),
            "tied": tied(sample.ties),
            "few": 100 / (100 + len(scores)),
            "given": float(sample.given_graph),
            "hard": math.asinh(hardness(self.scores, self.held_out, own.held_out.codes) / 2),
            "apart": sample.placement.apart if sample.placement else 0,
        }
        # The clues of one kernel are too weak to overrule equal counts, unlike those of the others.
        # Twins pull against each other, which misleads every clue.
        strong = (sample.blended or sample.given_graph) and not sample.paired
        self.clue_weight = 1 if strong else 1 - even
        # With few labels a class, one kernel misplaces them however far apart the classes lie.
        self.mixture_penalty = self.traits["missed"] * (sample.blended or total > _FEW_LABELS * k)
        self.count_weight = (1 - even) * _like_random(own) / (1 + (COUNTED_LABELS * k / total) ** 2)
        # The other clues compare the labels with the rows, which misleads between two batches.
        self.count_weight += (1 - self.count_weight) * BATCH_COUNTS * own.another_batch**2

    def decide(self, settings: dict[str, float]) -> Decision:
        """The decision under these settings."""
        own, mixture, prior = self.squashed, self.mixture, self.prior
        if (shares := prior) is None:
            logs = np.sum([settings.get(name, 0) * clue for name, clue in self.clues.items()], 0)
            # Classes are often of one size, so faint signs that they are not count for less.
            logs *= logs.var() / (logs.var() + math.exp(settings["faint"]))
            shares = softmax(self.clue_weight * logs[None])[0] + 1e-9
            if own.given_graph:
                shares = _bounded(shares, self.sample)
            # Many labels that look like a random sample settle the shares by themselves.
            shares += self.count_weight * (own.counts / own.counts.sum() - shares)
            settled, others = self.clear * self.cluster_sizes, (1 - self.clear) * shares + 1e-9
            shares = settled + others * (1 - settled.sum()) / others.sum()

        firmness = FIRMNESS + (1 - FIRMNESS) * self.count_weight if prior is None else 1

        def matching(logits: Array) -> Array:
            return match_shares(logits, self.row_weights, shares, firmness)

        # Between one unit for all classes and each one's own: a rare class has little spread.
        slopes = math.exp(settings["sharpness"]) * (own.unit / own.spread) ** settings["own unit"]
        little = math.exp(settings.get("mixture part", -math.inf))
        start = Decision(np.diag(slopes) + little * mixture.weights, little * mixture.offset)
        if self.unmasking is not None:
            share = expit(settings["unmasking"])
            sharp = share * math.exp(settings["unmasking sharpness"])
            start = Decision(
                (1 - share) * start.weights + sharp * self.unmasking.weights,
                (1 - share) * start.offset + sharp * self.unmasking.offset,
            )
        logits, held_out = start.logits(self.scores), start.logits(self.held_out)
        change, offset = 0.0, matching(logits.copy())
        for _ in range(_CORRECTIONS if len(held_out) else 0):
            # The prior has long tails, so it gives way once the labels have moved far from it.
            stiffness = math.exp(settings["stiffness"]) / (1 + 4 * change**2)
            slope, curvature = _held_out_slopes(math.exp(change) * held_out + offset, own, shares)
            change += min(max((slope - stiffness * change) / (curvature + stiffness), -1.5), 1)
            offset = matching(math.exp(change) * logits)
        found = Decision(math.exp(change) * start.weights, math.exp(change) * start.offset + offset)

        doubt = math.exp(settings.get("clear", -math.inf)) + ALWAYS_CLEAR / len(shares)
        certain = mixture.clear(doubt) * math.exp(-(self.mixture_penalty**2))
        rest = (1 - certain) * (1 - self.clue_weight * expit(settings["trust"]))
        sure = (1 - rest) * math.exp(settings["mixture sharpness"])
        weights = rest * found.weights + sure * mixture.weights
        offset = rest * found.offset + sure * mixture.offset
        if prior is not None:
            offset += matching(self.scores @ weights + offset)
        elif len(held_out):
            held_out = self.held_out @ weights + offset
            # The odds among labels of another batch say nothing of those among the rows.
            picked = expit(settings["picked"]) * (1 - own.another_batch)
            asked = offsets_by_labels(held_out, own.held_out.codes)
            unsettled = 1 + 1e-9 - self.clear  # a clear cluster has settled its share
            offset += picked * unsettled * (asked - np.average(asked, weights=unsettled))
        weights /= own.unit
        found = Decision(weights, offset - own.mean @ weights, self.squash)
        return found if prior is not None else with_temperature(found, self.sample, self.typical)


def _squashed(
    sample: ScoreSample, radius: float | None
) -> tuple[Squash | None, ScoreSample, Mixture]:
    """The squash, the sample after it, and its mixture. A small, far class is not squashed."""

    def mixture_of(own: ScoreSample) -> Mixture:
        scores, weights = own.population
        found = fit_mixture(own.scaled(scores), weights, own.scaled(own.labeled), own.codes)
        # A few distinct rows have gaps between them wherever the classes part.
        return found._replace(doubt=max(found.doubt, min(sample.ties, MANY_TIES)))

    if radius is None:
        return None, sample, mixture_of(sample)
    squash = Squash.of(sample, radius)
    far = np.linalg.norm(sample.unlabeled - squash.center, axis=1) > 2 * squash.radius
    # On a given graph, the leaves beside a label would pass for such a class.
    if far.any() and not sample.given_graph:
        raw = mixture_of(sample)
        if raw.clear(_GAP) > 0.5 and raw.sizes.min() * len(far) > _LEAST_ROWS:
            return None, sample, raw
    own = sample.mapped(squash)
    return squash, own, mixture_of(own)


def _bounded(shares: Array, sample: ScoreSample) -> Array:
    """Shares about between those of the labels and those of the largest raw scores.

    On a given graph the clues follow the labels' degrees as much as the classes' sizes.
    """
    scores, weights = sample.population
    won = np.bincount(scores.argmax(axis=1), weights, len(shares)) + 1e-3
    low, high = np.sort([won, sample.counts / sample.counts.sum()], axis=0)
    shares = np.clip(shares, low / LEEWAY, high * LEEWAY)
    return shares / shares.sum()


def _like_random(sample: ScoreSample) -> float:
    """Near 1 if the labels score like the other rows."""

    def chi_square(scores: Array) -> float:
        spread = np.maximum(sample.spread, scores.std(axis=0))
        return len(scores) * np.square((scores.mean(axis=0) - sample.mean) / spread).mean()

    # Held-out labels leave out copies, which the rows have, and the others have seen themselves.
    least = min(chi_square(own) for own in (sample.held_out.scores, sample.labeled) if len(own))
    return math.exp(-(min(least / UNLIKE_RANDOM, 10) ** 2))


def _missed(mixture: Mixture, scores: Array, codes: Array) -> float:
    """Ten times the share of the held-out labels that fall in another class's cluster, up to 3."""
    wrong = (scores @ mixture.weights + mixture.offset).argmax(axis=1) != codes
    return min(10 * np.count_nonzero(wrong) / (len(codes) + 4), 3)


def _held_out_correlation(sample: ScoreSample) -> float:
    """The correlation of the held-out scores with their labels, shrunk where those are few."""
    scores, codes, _ = sample.held_out
    if len(codes) < 2:
        return 0.0
    scores, targets = (x - x.mean(axis=0) for x in (scores, np.eye(scores.shape[1])[codes]))
    correlation = np.vdot(scores, targets) / (np.linalg.norm(scores) * np.linalg.norm(targets) or 1)
    return float(correlation) * len(codes) / (len(codes) + 10)


def _held_out_slopes(logits: Array, sample: ScoreSample, shares: Array) -> tuple[float, float]:
    """The slope and curvature of the held-out labels' fit, in the log of the sharpness.

    The fit is by least squares, so that a wrong label counts no more for being missed by far.
    Their ``logits`` are destroyed.
    """
    codes = sample.held_out.codes
    # Among the labels, the classes have the shares of their counts.
    probabilities = softmax(logits + np.log(sample.counts / (shares + 1e-3)))
    logits -= logits.mean(axis=0)
    logits -= np.einsum("ij,ij->i", probabilities, logits)[:, None]
    moves, residuals = probabilities * logits, -probabilities
    residuals[np.arange(len(codes)), codes] += 1
    variance = (np.vdot(residuals, residuals) + 1) / (len(codes) + 2)
    return np.vdot(moves, residuals) / variance, np.vdot(moves, moves) / variance
