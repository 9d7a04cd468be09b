"""Weigh the candidates: w = softmax(prior + Σ trust · merit).

A candidate's prior depends on the size of the task alone. Its merits are

- hits: the share of held-out labels that it gets right, with near misses counted in part;
- balanced hits: the same with every class counting alike, so favoring a common one is no merit;
- separation: how cleanly its scores fall into classes, which needs no labels;
- agreement: the correlation of its scores with those of the others;
- tails: the kurtosis of its scores, which is high where they only spike around the labels;
- rank: how many independent directions its scores have, beside the most that the classes allow.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from cksl._geometry.views.build import Views
from cksl._inference.candidates import Candidate
from cksl._inference.probes import Probes
from cksl._types import Array

HIT_SHARPNESS = 3  # logits of a hit, per standard deviation of its margin
MOST_SEPARATION = 0.99


@dataclass(frozen=True)
class Merits:
    """How good each of the named candidates looks, and the traits of the task."""

    names: list[str]
    hits: Array  # candidates × labels that can be held out
    balancing: Array  # a weight for each of those labels, with the same sum in each class
    others: dict[str, Array]
    correlations: Array  # between the candidates' scores
    traits: dict[str, float]

    @classmethod
    def of(cls, candidates: dict[str, Candidate], probes: Probes, views: Views) -> Self:
        """Judge the candidates of these views."""
        codes, usable = probes.codes[: probes.judged], probes.usable
        samples = np.array([own.sample.T for own in candidates.values()], np.float32)
        held_out = np.array([own.held_out[usable].T for own in candidates.values()], np.float32)
        count, k, n = samples.shape
        flat = samples.reshape(count, -1)
        correlations = (flat @ flat.T).astype(np.float64) / (k * n)

        spread = np.sqrt(np.einsum("ckn,ckn->ck", samples, samples) / n + 0.05**2)[..., None]
        samples, held_out = samples / spread, held_out / spread
        labels = np.arange(held_out.shape[2])
        own = held_out[:, codes[usable], labels]
        held_out[:, codes[usable], labels] = -np.inf
        separation = np.array([_separation(scores) for scores in samples])
        ranks = np.array([_effective_rank(scores) for scores in samples])
        np.square(samples, out=samples)
        others = {
            "separation": -np.log1p(-MOST_SEPARATION * separation),
            "tails": np.log(np.einsum("ckn,ckn->c", samples, samples) / (k * n) + 1),
            "rank": np.log(ranks / (k - 1)),
        }
        traits = {
            "labels": math.log(min(len(codes) / k, 200) / 10) / 2,
            "classes": 1 - 2 / k,
            "columns": math.log(min(views.nodes.table.p, 1000) / 100) / 2,
            "rows": math.log(min(max(len(views.nodes), 500), 30_000) / 1500) / 2,
            "narrow": 2 / max(views.dimensions, 2),
            "untested": float(not usable.any()),
            **(views.graph_traits or {}),
        }
        hits = expit(HIT_SHARPNESS * (own - held_out.max(axis=1)))
        balancing = 1 / np.bincount(codes[usable], minlength=k)[codes[usable]]
        return cls(list(candidates), hits, balancing, others, correlations, traits)

    def weights(self, settings: dict[str, float]) -> tuple[Array, Array]:
        """The weights, and for each held-out label those that did not see its hit."""
        # A view that was added since the defaults were fitted starts in the middle.
        prior = np.array([settings.get(name, 0) for name in self.names])
        merits = self.others | {"agreement": 5 * self.correlations @ softmax(prior)}
        logits = prior + sum(settings[name] * merit for name, merit in merits.items())
        # A weighted sum of hits is off by about the length of its weights, so that is its unit.
        trust = math.exp(settings["hits"]) / math.sqrt(max(len(self.balancing), 1))
        balanced = math.exp(settings["balanced hits"]) / (np.linalg.norm(self.balancing) or 1)
        evidence = self.hits * (trust + balanced * self.balancing)
        logits = logits + evidence.sum(axis=1)
        return softmax(logits), softmax(logits[:, None] - evidence, axis=0)


def margins(scores: Array, codes: Array) -> Array:
    """How far each row's own class scores above the best of the others."""
    own = codes[:, None] == np.arange(scores.shape[1])
    return scores[own] - np.where(own, -np.inf, scores).max(axis=1)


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
