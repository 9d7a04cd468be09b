"""The method of ``AutoClassifier``: regress on every view, weigh the candidates, add them up."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np

from cksl._geometry.predictors import NeighborPredictor, Predictor, SumPredictor
from cksl._geometry.views.base import View
from cksl._geometry.views.build import Views
from cksl._geometry.views.graph import GraphView
from cksl._geometry.views.linked import EDGE_VIEWS
from cksl._geometry.views.spaces import Space
from cksl._inference import defaults, votes
from cksl._inference.candidates import Candidate, ViewFit
from cksl._inference.column_view import ColumnView
from cksl._inference.probes import Probes, pick_probes
from cksl._inference.projection_view import ProjectionView, suits_projection
from cksl._inference.result import GIVEN_GRAPH_RADIUS, RADIUS, HeldOut, Result
from cksl._inference.self_training import Discriminant, weight_of
from cksl._inference.weights import Merits
from cksl._input.labels import Labels
from cksl._runtime.sampling import noise
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_KERNEL_LABELS = 4096  # their columns cost about as much as a neighbor graph of 70,000 rows
_NEGLIGIBLE = 0.015  # a view with less weight is dropped
_HEEDED = 1 / 3  # the weight from which a given graph shapes the scores
_ISLAND_AXES, _ISLAND_DISTANCE = 8, 3  # beside scores of size 1
KERNEL_FLOOR = 0.02  # the kernels keep this much, to speak for the rows that no graph reaches

Extend = Callable[[float], tuple[Predictor, Array]]  # a term's predictor and scores, at a weight


@dataclass
class _Sum:
    """The named terms of the scores so far, with ``weights`` that sum to 1."""

    held_out: HeldOut
    weights: dict[str, float] = field(default_factory=dict)
    extend: dict[str, Extend] = field(default_factory=dict)

    def add(self, name: str, weight: float, extend: Extend, held_out: Array) -> None:
        """Give a new term this weight, at the expense of all the others."""
        weight *= weight >= _NEGLIGIBLE
        self.weights = {other: (1 - weight) * own for other, own in self.weights.items()}
        self.weights[name], self.extend[name] = weight, extend
        scores = (1 - weight) * self.held_out.scores + weight * held_out
        self.held_out = self.held_out._replace(scores=scores)


def fit_ensemble(views: Views, labels: Labels) -> tuple[Result, dict[str, float]]:
    """The scores, and the weight of each view."""
    nodes, features = views.nodes, views.features
    layout = features.coordinates if features else None
    probes = pick_probes(nodes, labels, layout, np.random.default_rng(views.seed))
    each = partial(parallel_map, call, stage="selection")
    regressions = _regressions(views, probes, len(labels.classes))
    fits: dict[str, ViewFit] = dict(zip(regressions, each([*regressions.values()]), strict=True))
    candidates = {
        f"{view}, {name}": own for view in fits for name, own in fits[view].candidates.items()
    }

    merits = Merits.of(candidates, probes, views)
    flat, by_label = merits.weights(_settings(merits, views))
    by_view = _by_view(flat, fits)
    flat = np.concatenate([*by_view.values()])
    # A view that is dropped must leave the held-out scores too, or they would be unlike the rows'.
    by_label = by_label * (flat > 0)[:, None]
    by_label /= by_label.sum(axis=0)
    blend, left_out = _blended([*candidates.values()], flat, by_label, probes.usable)
    total = _Sum(probes.held_out(left_out))
    for view, own in by_view.items():
        total.weights[view] = weight = float(own.sum())
        total.extend[view] = partial(fits[view].extend, own / (weight or 1))
    # A graph that has earned little weight should not change the decision either.
    by_edges = sum(total.weights.get(view, 0) for view in EDGE_VIEWS) > _HEEDED

    if features:
        discriminant = Discriminant(views, features, probes.sample_rows, blend)
        traits = discriminant.traits(total.held_out, dict(zip(candidates, flat, strict=True)))
        weight = weight_of(defaults.settings("self-training", merits.traits | traits))
        # It cannot forget a label, so the held-out scores get what it would be expected to say.
        total.add("self-training", weight, discriminant.extend, discriminant.slope * left_out)
    if min(len(probes.codes), 2 * probes.usable.sum()) >= votes.LEAST_LABELS:
        for name, graph in views.by_name.items():
            if isinstance(graph, GraphView):
                vote = votes.Vote(graph, probes)
                weight = votes.share(total.held_out, vote.held_out)
                total.add(f"{name} vote", weight, vote.extend, vote.held_out)

    tasks = [partial(total.extend[name], own) for name, own in total.weights.items() if own]
    predictors, terms = zip(*each(tasks), strict=True)
    scores = sum(terms[1:], terms[0])
    if layout is None:
        layout = _with_islands(scores, views.by_name["graph"], probes.labeled)
    result = Result(
        nodes.matching(scores, probes.labeled, _sum_of(predictors)),
        nodes,
        scores,
        _unreached(views, probes.labeled),
        layout,
        total.held_out,
        features.layout if features else None,
        given_graph=by_edges,
        blended=True,
        radius=GIVEN_GRAPH_RADIUS if by_edges else RADIUS,
        repeats=probes.repeats,
        twins=probes.rows[[label for own in probes.twins for label in own[1:]]],
        traits=features.traits if features else None,
    )
    return result, total.weights


def _regressions(views: Views, probes: Probes, classes: int) -> dict[str, Callable[[], ViewFit]]:
    """The task of regressing on each view, those that the labels shape among them."""
    table, most = views.nodes.table, max(_KERNEL_LABELS, 2 * classes)

    def regress_on(view: View) -> ViewFit:
        return ViewFit(view, probes, None if view.is_graph else most, table.n)

    tasks: dict[str, Callable[[], ViewFit]]
    tasks = {name: partial(regress_on, view) for name, view in views.by_name.items()}
    if features := views.features:
        space, fullest = features.standardized.space, features.fullest
        assert isinstance(space, Space)
        tasks["columns"] = lambda: regress_on(ColumnView(table, space, probes, most))
        if suits_projection(table, probes, features.coordinates):
            tasks["projection"] = lambda: regress_on(ProjectionView(table, fullest, probes, most))
    return tasks


def _settings(merits: Merits, views: Views) -> dict[str, float]:
    usual = defaults.settings("weights", merits.traits)
    if views.graph_traits is None:
        return usual
    return with_graph(usual, defaults.settings("weights, graph", merits.traits), merits)


def with_graph(usual: dict[str, float], more: dict[str, float], merits: Merits) -> dict[str, float]:
    """The ``usual`` settings, and ``more`` for a fit with a graph.

    A candidate that uses the graph gets a prior from its own line, its view's line, and its merits.
    Those of the features keep their priors, so a graph that gets no weight changes little.
    """
    settings = usual | {name: usual[name] + more[name] for name in merits.selector.terms}
    for i, name in enumerate(merits.names):
        if name in more:
            by_merit = sum(more.get(merit, 0) * own[i] for merit, own in merits.others.items())
            settings[name] = more[name] + more[name.split(",")[0]] + by_merit
    return settings


def _blended(
    candidates: list[Candidate], weights: Array, by_label: Array, usable: Array
) -> tuple[Any, Any]:
    """The weighted sum of the candidates' scores: on the sample, and on the usable labels."""
    sample = left_out = 0
    for own, weight, without_own in zip(candidates, weights.tolist(), by_label, strict=True):
        sample = sample + weight * own.sample
        left_out = left_out + without_own[:, None] * own.held_out[usable]
    return sample, left_out


def _by_view(weights: Array, fits: dict[str, ViewFit]) -> dict[str, Array]:
    """The candidates' weights, view by view, without those of the views that hardly count."""
    ends = np.cumsum([len(fit.candidates) for fit in fits.values()])
    split = dict(zip(fits, np.split(weights.copy(), ends[:-1]), strict=True))
    if (kernel := split.get("standardized kernel")) is not None:
        kernel += max(KERNEL_FLOOR - kernel.sum() - split["kernel"].sum(), 0) / len(kernel)
    split = {view: own * (own.sum() >= _NEGLIGIBLE) for view, own in split.items()}
    total = sum(own.sum() for own in split.values())
    return {view: own / total for view, own in split.items()}


def _unreached(views: Views, labeled: Array) -> Array:
    """The rows that no graph joins to a label. Beside a given graph, the features reach them."""
    if views.graph_traits and views.features:
        return np.arange(0)
    reached = [view.reached(labeled) for view in views.by_name.values() if view.is_graph]
    return views.nodes.rows_of(~np.any(reached, axis=0))


def _with_islands(scores: Array, graph: View, labeled: Array) -> Array:
    """A layout for a bare graph: the scores, and a far place for each component with no label."""
    assert isinstance(graph, GraphView)
    places = noise(graph.components.max() + 1, _ISLAND_AXES)[graph.components]
    places *= _ISLAND_DISTANCE * ~graph.reached(labeled)[:, None]
    return np.hstack([scores, places], dtype=np.float32) if places.any() else scores


def _sum_of(predictors: tuple[Predictor, ...]) -> SumPredictor:
    """Predictors that search among the same points become one."""
    parts: dict[int, Any] = {}
    for part in predictors:
        key = id(part.points if isinstance(part, NeighborPredictor) else part)
        if isinstance(part, NeighborPredictor) and key in parts:
            parts[key] = replace(part, scores=part.scores + parts[key].scores)
        else:
            parts[key] = part
    return SumPredictor(tuple(parts.values()))
