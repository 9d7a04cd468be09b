"""The one leave-one-out selector: weigh candidates by how well they predict held-out labels.

    weights = softmax(prior + Σ trust · √labels · merit)

A merit is a mean over the labels, so √labels turns its differences into standard errors. Two count:

- correlation: of the held-out scores with the labels, class by class;
- hits: the mean share of a class's labels that come out right, with near misses counted in part.

``AutoClassifier`` adds up its candidates with these weights, once it has ``promoted`` any that is
far ahead. An estimator that solves one system takes the ``safest`` candidate.
"""

import math

import numpy as np
from scipy.special import expit, softmax

from cksl._types import Array

HIT_SHARPNESS = 3  # logits of a hit, per standard deviation of its margin
CHANCE_SKILL = 4  # over the number of labels: about the most that one of many reaches by luck
LEAD, PROMOTION = 1.22, 8.0  # past this multiple of the mean skill, weight grows by this power
_UNLIKE_ROWS = (1.5, 2.5)  # the size of held-out scores, where that of the rows' is 1


class Selector:
    """Judges ``held_out`` scores, candidates × labels × classes, of labels with these ``codes``.

    The scores must be centered, and of about unit variance in each class.
    """

    def __init__(self, held_out: Array, codes: Array) -> None:
        self.classes = held_out.shape[2]
        counts = np.bincount(codes, minlength=self.classes)
        targets = standardized(codes[:, None] == np.arange(len(counts))).astype(held_out.dtype)
        sizes = counts[counts > 0]
        # A correlation is as uncertain as if every class had the harmonic mean of their labels.
        evenness = len(sizes) / math.sqrt(sizes.sum() * (1 / sizes).sum() or 1)
        targets *= evenness * (counts > 1) / (np.count_nonzero(counts > 1) or 1)
        # Classes count alike, or a candidate would win by giving most rows to the common one.
        balance = evenness * len(codes) / max(len(sizes), 1) / counts[codes]
        self.sizes = np.sqrt(np.einsum("cik,cik->c", held_out, held_out) / (held_out[0].size or 1))
        # Each label's term of each merit, as candidates × labels.
        self.terms = {
            "correlation": np.einsum("cik,ik->ci", standardized(held_out), targets),
            "hits": soft_hits(held_out, codes) * balance,
        }

    def weights(self, prior: Array, trust: dict[str, float]) -> tuple[Array, Array]:
        """The weights, and for each label those that did not see its own terms."""
        evidence = np.sum([trust[name] * terms for name, terms in self.terms.items()], 0, float)
        evidence /= math.sqrt(max(evidence.shape[1], 1))
        logits = prior + evidence.sum(axis=1)
        return softmax(logits), softmax(logits[:, None] - evidence, axis=0)

    def promoted(self, weights: Array, by_label: Array) -> tuple[Array, Array]:
        """The ``weights``, with far more for a candidate whose skill is far above their mean.

        Close candidates are best averaged. But if one alone has found the classes, the others add
        only noise, however well they agree. Skill is the product of the two merits above chance.
        """
        count, k = by_label.shape[1], self.classes
        if count < 2:
            return weights, by_label
        correlation, hits = (_means(self.terms[name]) for name in ("correlation", "hits"))
        skill = correlation.clip(0, 1) * ((k * hits - 1) / (k - 1)).clip(0, 1)
        skill += CHANCE_SKILL / count / math.sqrt(k - 1)
        every = np.column_stack([weights, by_label])
        leads = np.maximum(skill / (LEAD * (every * skill).sum(axis=0)), 1)
        # Skill does not carry over to the rows where the labels score far beyond them.
        every *= leads ** np.interp(self.sizes, _UNLIKE_ROWS, (PROMOTION, 0))[:, None]
        every /= every.sum(axis=0)
        return every[:, 0], every[:, 1:]


def _means(terms: Array) -> Array:
    """The mean of each row: first over all the labels, then without each one."""
    count, total = terms.shape[1], terms.sum(axis=1, keepdims=True, dtype=np.float64)
    return np.hstack([total / count, (total - terms) / (count - 1)])


def safest(held_out: Array, weights: Array) -> int:
    """The candidate whose scores agree most with the weighted sum of them all."""
    flat = held_out.reshape(len(held_out), -1)
    return int(np.argmax(flat @ (weights @ flat)))


def standardized(scores: Array) -> Array:
    """Scores with mean 0 and variance 1 in each class, unless they are constant there."""
    count = max(scores.shape[-2], 1)
    centered = scores - scores.sum(axis=-2, keepdims=True) / count
    spread = np.sqrt(np.einsum("...ik,...ik->...k", centered, centered) / count)
    centered /= np.where(spread > 0, spread, 1)[..., None, :]
    return centered


def margins(scores: Array, codes: Array) -> Array:
    """How far each row's own class scores above the best of the others."""
    own = codes[:, None] == np.arange(scores.shape[-1])
    return scores[..., own] - scores.max(axis=-1, where=~own, initial=-np.inf)


def soft_hits(scores: Array, codes: Array) -> Array:
    """Near 1 for each row whose own class clearly wins, and near 0 if it clearly loses."""
    return expit(HIT_SHARPNESS * margins(scores, codes))
