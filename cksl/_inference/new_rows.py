"""Temper the scores of new rows, in a model whose nodes had the help of a given graph.

The decision is calibrated on nodes, and a new row has no edges, so it is right less often than a
node that scores the same. Some nodes are therefore scored as if they were new. Their scores are
drawn toward neutral ones until they best foretell the probabilities that those nodes really got.
"""

from dataclasses import dataclass, replace
from typing import TypeGuard

import numpy as np

from cksl._geometry.predictors import ExactMatch, NeighborPredictor, Predictor, SumPredictor
from cksl._geometry.views.linked import LayoutPoints
from cksl._inference.decision import Decision
from cksl._inference.result import Result
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_TRIED, _SEARCHED = 512, 16_384  # the nodes that play new rows, and those that they may be near
_FACTORS = np.geomspace(1, 0.002, 32)
_STEPS = 20  # toward the neutral scores; without a squash, one would do


@saved
@dataclass(frozen=True)
class Tempered:
    """The scores of a ``predictor``, at ``factor`` times their distance from ``neutral``."""

    predictor: Predictor
    factor: float
    neutral: Array

    @property
    def block(self) -> int | None:
        return self.predictor.block

    def __call__(self, rows: Rows) -> Array:
        return self.neutral + self.factor * (self.predictor(rows) - self.neutral)


def without_edges(result: Result, decision: Decision) -> Predictor:
    """The predictor of an ensemble's result, tempered if any of its views went by edges."""
    match, nodes = result.predictor, result.nodes
    assert isinstance(match, ExactMatch)
    assert isinstance(match.otherwise, SumPredictor)
    if not any(map(_borrows, match.otherwise.parts)):
        return match

    order = np.random.default_rng(0).permutation(at_random(len(nodes), _SEARCHED))
    tried, others = map(np.sort, np.split(order, [min(_TRIED, len(order) // 4 + 1)]))
    parts = tuple(_among(others, own) if _borrows(own) else own for own in match.otherwise.parts)
    scores = nodes.table.only(tried).map(SumPredictor(parts), match.block)
    targets = decision.probabilities(result.row_scores()[tried])
    neutral = _scores_for(targets.mean(axis=0), decision, scores.mean(axis=0)).astype(scores.dtype)
    drawn = (decision.probabilities(neutral + own * (scores - neutral)) for own in _FACTORS)
    factor = _FACTORS[np.argmin([np.square(own - targets).sum() for own in drawn])]
    tempered = Tempered(match.otherwise, float(factor), neutral)
    # Where nodes have equal features, a row that equals them is none of them in particular.
    alone = np.unique(nodes.hashes, return_counts=True)[1] == 1
    if not alone.any():
        return tempered
    return ExactMatch(match.hashes[alone], match.scores[alone], tempered)


def untempered(predictor: Predictor) -> Predictor:
    """The predictor whose scores are on the scale of the nodes' own."""
    if isinstance(predictor, ExactMatch):
        return replace(predictor, otherwise=untempered(predictor.otherwise))
    return predictor.predictor if isinstance(predictor, Tempered) else predictor


def _borrows(part: Predictor) -> TypeGuard[NeighborPredictor]:
    """Whether it gives a new row the scores of the graph's nearest nodes."""
    return isinstance(part, NeighborPredictor) and isinstance(part.scaler, LayoutPoints)


def _among(nodes: Array, part: NeighborPredictor) -> NeighborPredictor:
    points, scores = part.points[nodes], part.scores[nodes]
    return replace(part, points=points, scores=scores, k=min(part.k, len(nodes)))


def _scores_for(shares: Array, decision: Decision, start: Array) -> Array:
    """The scores near ``start`` that get these shares as their probabilities."""
    centered = decision.weights - decision.weights.mean(axis=1, keepdims=True)
    inverse, scores = np.linalg.pinv(centered, 1e-3), start[None].astype(np.float64)
    for _ in range(_STEPS):
        scores += (np.log(shares + 1e-6) - decision.logits(scores)) @ inverse
    return scores[0]
