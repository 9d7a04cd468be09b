"""What speaks for each of ``AutoClassifier``'s candidates, besides the held-out labels.

A candidate's prior logit depends on the size of the task, and on merits that need no labels:

- separation: how cleanly its scores fall into classes;
- agreement: the correlation of its scores with those of the others;
- tails: the kurtosis of its scores, which is high where they only spike around the labels;
- rank: how many independent directions its scores have, beside the most that the classes allow.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from cksl._geometry.views.build import Views
from cksl._geometry.views.traits import NO_FEATURES
from cksl._inference.candidates import Candidate
from cksl._inference.defaults import size_traits
from cksl._inference.probes import Probes
from cksl._inference.score_sample import tied
from cksl._inference.selector import Selector
from cksl._runtime.sampling import tie_rate
from cksl._types import Array

MOST_SEPARATION = 0.99
_MOST_CLASSES = 256  # two merits cost the square of the classes, so they look at no more


@dataclass(frozen=True)
class Merits:
    """How good each of the named candidates looks, and the traits of the task."""

    names: list[str]
    selector: Selector
    others: dict[str, Array]
    correlations: Array  # between the candidates' scores
    traits: dict[str, float]

    @classmethod
    def of(cls, candidates: dict[str, Candidate], probes: Probes, views: Views) -> Self:
        """Judge the candidates of these views."""
        codes, usable = probes.codes[: probes.judged], probes.usable
        samples = np.array([own.sample.T for own in candidates.values()], np.float32)
        held_out = np.array([own.held_out[usable] for own in candidates.values()], np.float32)
        count, k, n = samples.shape
        flat = samples.reshape(count, -1)
        correlations = (flat @ flat.T).astype(np.float64) / (k * n)

        spread = np.sqrt(np.einsum("ckn,ckn->ck", samples, samples) / n + 0.05**2)
        samples /= spread[..., None]
        held_out /= spread[:, None]
        samples = samples[:, :: math.ceil(k / _MOST_CLASSES)]
        separation = -np.log1p(-MOST_SEPARATION * np.array(list(map(_separation, samples))))
        ranks = np.array([_effective_rank(scores) for scores in samples])
        np.square(samples, out=samples)
        others = {
            "separation": separation,
            "tails": np.log(np.einsum("ckn,ckn->c", samples, samples) / samples[0].size + 1),
            "rank": np.log(ranks / (k - 1)),
        }
        traits = {
            **size_traits(len(codes), k, views.nodes.table.p),
            "rows": math.log(min(max(len(views.nodes), 500), 10_000) / 1500) / 2,
            **(views.features.traits if views.features else NO_FEATURES),
            "tied": tied(tie_rate(probes.sample)),
            "untested": float(not usable.any()),
            "bare": float(views.features is None),
            **(views.graph_traits or {}),
        }
        return cls(
            list(candidates), Selector(held_out, codes[usable]), others, correlations, traits
        )

    def weights(self, settings: dict[str, float]) -> tuple[Array, Array]:
        """The weights, and for each held-out label those that did not see its hit."""
        # A view that was added since the defaults were fitted starts in the middle.
        prior = np.array([settings.get(name, 0) for name in self.names])
        merits = self.others | {"agreement": 5 * self.correlations @ softmax(prior)}
        logits = prior + sum(settings[name] * merit for name, merit in merits.items())
        return self.selector.promoted(*self.selector.weights(logits, settings))


def _effective_rank(scores: Array) -> float:
    """(Σ λ)² / Σ λ² over the eigenvalues of the covariance of scores, a row per class."""
    covariance = (scores @ scores.T).astype(np.float64)
    return max(covariance.trace() ** 2 / (np.vdot(covariance, covariance) or 1), 1)


def _separation(scores: Array) -> float:
    """The share of the variance of scores, a row per class, that lies between their winners."""
    winners = scores == scores.max(axis=0)
    sums = winners.astype(scores.dtype) @ scores.T
    between = np.square(sums).sum(axis=1) / np.maximum(winners.sum(axis=1), 1)
    return min(float(between.sum()) / scores.size, 1)
