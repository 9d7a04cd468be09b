"""Choose the centered kernel's α and QLDS's (α_l, α_u) from the labels alone.

The ``Selector`` weighs the values on a grid by their held-out predictions. One Krylov space or
Chebyshev sweep from the labeled rows serves the whole grid.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.graphs import NormalizedGraph
from cksl._geometry.low_rank import LowRank
from cksl._inference.leave_one_out import LEAST_PRECISION, held_out
from cksl._inference.mixture import fit_mixture
from cksl._inference.problem import Problem
from cksl._inference.selector import Selector, safest, standardized
from cksl._input.labels import Labels
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers.convexity import negative_part
from cksl._linalg.solvers.filters import ChebyshevFilters, Filter, RitzFilters
from cksl._runtime.sampling import at_random, evenly
from cksl._types import Array

# α = (1 + t) · top(K), for these t.
GAPS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
ALPHAS_L = np.array([0, 0.3, 1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6])
ALPHAS_U = np.array([0, 0.25, 0.5, 0.75, 0.9, 0.97, 1])

_MOST_FITTED = 64  # on a graph, each label that is fitted costs one column of every product
_MOST_SEEN = 1024  # the others only check the predictions, which costs next to nothing
_MOST_CLASSES = 16
_FEW_LABELS = 12  # with more, held-out predictions outweigh the lead of the top eigenvector
_CLUSTERED_NODES = 1024
_CLEAR = 0.003  # the share of those that may be in doubt
_GRAPH_GAP = 0.003  # a closer pole would need more Chebyshev terms than it repays
# With two classes the top eigenvector is so often the answer that its candidate starts this far
# ahead in logits. QLDS has ten times as many rivals.
_LEADS = {"alpha": 2, "qlds": 7}
_SAFETY = 1.05  # the bottom eigenvalue is estimated from above
_TRUST = 0.8  # logits for each label and unit of correlation; results are flat from 0.6 to 1


class LabelSample:
    """Some of a problem's labels, on which candidates are compared.

    A candidate is a filter, a function of K / top(K), that serves as the covariance of the scores.
    """

    def __init__(self, problem: Problem) -> None:
        self.geometry, centered = problem.geometry, problem.geometry.centered
        rows, targets = problem.labeled[: len(problem.nodes)], problem.targets[: len(problem.nodes)]
        self.top = self.geometry.spectrum[1]
        codes = targets.argmax(axis=1)
        order, count = _sample(centered, rows, targets, codes)
        self.classes = targets.shape[1]
        one_hot = codes[order, None] == np.unique(codes[order])
        self.targets = one_hot - one_hot[:count].mean(axis=0)
        self.rows, self.fitted = rows[order], count
        self._problem = problem
        self.least_gap = _GRAPH_GAP if centered.is_graph else 1e-5  # between top(K) and a pole

    @cached_property
    def _filters(self) -> Any:
        centered, (bottom, top) = self.geometry.centered, self.geometry.spectrum
        if not centered.is_graph:
            return RitzFilters(centered, self.rows, self.fitted, min(4 + 40 // self.fitted, 9))
        interval = (bottom - 0.05 * (top - bottom), top)
        degree = int(2 * math.sqrt((top - interval[0]) / (_GRAPH_GAP * top)))
        return ChebyshevFilters(centered, self.rows, self.fitted, degree, interval)

    def labels_suffice(self) -> bool:
        """Whether a few labels of two classes split the rows into clear clusters by themselves.

        Too few to be held out, they would leave the choice to the top eigenvector. That is noise
        where one class is small, however far apart the two are.
        """
        problem, table = self._problem, self.geometry.nodes.table
        if (
            self.classes > 2
            or len(problem.labeled) > _FEW_LABELS
            or self.geometry.centered.is_graph
        ):
            return False
        codes = problem.targets.argmax(axis=1)
        nodes = np.concatenate([problem.nodes, at_random(table.n, _CLUSTERED_NODES)])
        if isinstance(self.geometry, LowRank):
            features = self.geometry.features_of(nodes)
            scores = features @ (features[: len(codes)].T @ problem.targets)
        else:
            scores = self.geometry.centered.combine(problem.labeled, problem.targets)[nodes]
        scores = (scores - scores.mean(axis=0, dtype=np.float64)) / (scores.std() or 1)
        labeled, others = np.split(scores, [len(codes)])
        weights = np.full(len(others), 1 / len(others))
        return (
            codes.any()
            and not codes.all()
            and fit_mixture(others, weights, labeled, codes).clear(_CLEAR) > 0.5
        )

    def predict(self, function: Filter, noises: Array) -> Array:
        """Held-out predictions under a filter, for each noise."""
        covariance = self._filters(lambda values: function(values / self.top))
        return held_out(covariance, self.targets, noises)

    def covariance(self, function: Filter, rows: Array) -> Array:
        """A filter among any rows of K, which must not be a graph."""
        return self._filters.among(lambda values: function(values / self.top), rows)

    def choose(self, predictions: Array, usual: int, lead: float, by_hits: bool = False) -> int:
        """The safest candidate. With two classes, the ``usual`` one starts with a lead."""
        scores, codes = standardized(predictions), self.targets.argmax(axis=1)
        if np.count_nonzero(np.bincount(codes) > 1) < 2:  # no held-out class has a rival
            return usual
        selector = Selector(scores, codes)
        if by_hits:  # the correlation only breaks ties
            hits = (scores.argmax(axis=2) == codes) + 1e-4 * selector.terms["correlation"]
            return int(hits.sum(axis=1).argmax())
        prior = lead * (self.classes == 2) * (np.arange(len(scores)) == usual)
        trust = {"correlation": _TRUST * math.sqrt(len(codes)), "hits": 0}
        return safest(scores, selector.weights(prior, trust)[0])


def _long_graph_alpha(geometry: Geometry, order: int) -> float | None:
    """α / top(K) if the geometry is a long graph, where there is nothing to choose.

    Labels cross such a graph only if α is as near the top eigenvalue as the trivial one, 1, is.
    """
    gap = 1 - geometry.spectrum[1]
    if isinstance(geometry, NormalizedGraph) and gap < _GRAPH_GAP:
        return 1 + max(gap, 1e-6 ** (1 / order))
    return None


def centered_filter(alpha: float, order: int, label_weight: float) -> Filter:
    """The centered kernel's covariance (I − K/α)^−order, for labels with a noise of 1.

    The identity in that covariance acts as noise, so it moves there.
    """
    noise = 1 + alpha**order / label_weight
    return lambda v: ((1 - v / alpha) ** -order - 1) / noise


def qlds_filter(reg: float, alpha_u: float, least_gap: float) -> Filter:
    """QLDS's covariance K (λ − α_u K)⁻¹, for labels with a precision of α_l + α_u."""
    pole = max(reg, alpha_u * (1 + least_gap))
    return lambda v: v / (pole - alpha_u * v)


def choose_alpha(sample: LabelSample, order: int, label_weight: float) -> float:
    """α / top(K) for the centered kernel."""
    if alpha := _long_graph_alpha(sample.geometry, order):
        return alpha
    alphas = 1 + GAPS[(sample.least_gap <= GAPS) & (GAPS**order >= 1e-8)]
    if sample.labels_suffice():
        return alphas[-1]
    filters = (centered_filter(alpha, order, label_weight) for alpha in alphas)
    predictions = np.concatenate([sample.predict(function, np.ones(1)) for function in filters])
    close = sample.classes == 2 or sample.geometry.centered.is_graph
    usual = int(np.searchsorted(alphas, 1.01 if close else 2))
    return alphas[sample.choose(predictions, usual, _LEADS["alpha"])]


def qlds_grids(alpha_l: Any, alpha_u: Any, reg: float, n: int) -> tuple[Array, Array]:
    """The values to try for each weight: the one given, or a grid if that is "auto"."""
    useful = ALPHAS_L[: np.searchsorted(ALPHAS_L, 10 * n, side="right")]  # more only interpolates
    return (
        reg * useful if alpha_l == "auto" else np.array([alpha_l]),
        reg * ALPHAS_U if alpha_u == "auto" else np.array([alpha_u]),
    )


def choose_qlds(
    sample: LabelSample, alpha_l: Any, alpha_u: Any, reg: float, selection: str, labels: Labels
) -> tuple[float, float]:
    """(α_l, α_u) for λ = reg · top(K), with the best value for each that is "auto"."""
    if alpha_u == "auto" and (alpha := _long_graph_alpha(sample.geometry, 1)):
        return 0 if alpha_l == "auto" else alpha_l, reg / alpha
    alphas_l, alphas_u = qlds_grids(alpha_l, alpha_u, reg, labels.n)
    if alpha_l == "auto":
        alphas_l = alphas_l[_SAFETY * alphas_l * negative_part(sample.geometry.spectrum) < reg]
    if alpha_u == "auto" and sample.labels_suffice():
        return float(alphas_l[0]), 0.0
    share = len(labels.rows) / labels.n

    def predict(alpha_u: float) -> Array:
        noises = 1 / np.maximum(alphas_l + alpha_u, LEAST_PRECISION)
        return sample.predict(qlds_filter(reg, alpha_u, sample.least_gap), noises)

    predictions = np.concatenate(list(map(predict, alphas_u)))
    # With two classes the top eigenvector usually leads, short of the pole where a label or two
    # could flip its sign, and the labels pull a tenth as hard. With more, the labels lead.
    pull, alpha_u = (0.1, 0.97 * reg) if sample.classes == 2 else (10, reg / 2)
    usual = abs(alphas_u - alpha_u).argmin() * len(alphas_l)
    usual += abs(np.log(abs(alphas_l) * share / (pull * reg) + 1e-9)).argmin()
    best = sample.choose(predictions, int(usual), _LEADS["qlds"], by_hits=selection == "cv")
    return float(alphas_l[best % len(alphas_l)]), float(alphas_u[best // len(alphas_l)])


def _sample(centered: Operator, rows: Array, targets: Array, codes: Array) -> tuple[Array, int]:
    """The labels to look at, and how many of the first are to be fitted.

    They are spread evenly over how typical they are of their class, so that the sample does not
    depend on the order of the rows or the names of the classes.
    """
    if len(rows) <= _MOST_FITTED:
        return np.arange(len(rows)), len(rows)
    typical = centered.combine(rows, targets)[rows, codes]
    counts = np.bincount(codes)
    classes = np.lexsort((np.bincount(codes, typical), -counts))[:_MOST_CLASSES]
    classes = classes[counts[classes] > 0]
    fitted, others = [], []
    for code in classes:
        members = np.flatnonzero(codes == code)
        members = members[evenly(typical[members], _MOST_SEEN // len(classes))]
        chosen = evenly(typical[members], _MOST_FITTED // len(classes))
        fitted.append(members[chosen])
        others.append(np.delete(members, chosen))
    return np.concatenate(fitted + others), sum(map(len, fitted))
