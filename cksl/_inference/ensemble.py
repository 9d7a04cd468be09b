"""The method of ``AutoClassifier``: regress on every view, weigh the candidates, add them up."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from cksl._geometry.predictors import NeighborPredictor, Predictor, SumPredictor
from cksl._geometry.views.base import View
from cksl._geometry.views.build import Views
from cksl._geometry.views.linked import EDGE_VIEWS
from cksl._inference import column_view, defaults
from cksl._inference.candidates import Candidate, regress
from cksl._inference.groups import Groups, fair_order
from cksl._inference.result import GIVEN_GRAPH_RADIUS, RADIUS, HeldOut, Result
from cksl._inference.self_training import Discriminant
from cksl._inference.weights import Merits
from cksl._input.labels import Labels
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_SAMPLE_NODES = 2048  # enough for the spread and separation of a candidate's scores
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so
_KERNEL_LABELS = 4096  # their columns cost about as much as a neighbor graph of 70,000 rows
_SIDE_BY_SIDE_NODES = 16_384  # with more, each view keeps all the threads busy by itself
_NEGLIGIBLE = 0.015  # a view with less weight is dropped
_HEEDED = 1 / 3  # the weight from which a given graph shapes the scores
KERNEL_FLOOR = 0.02  # the kernels keep this much, to speak for the rows that no graph reaches


def fit_ensemble(views: Views, labels: Labels) -> tuple[Result, dict[str, float]]:
    """The scores, and the weight of each view."""
    nodes, rng = views.nodes, np.random.default_rng(views.seed)
    labeled, codes, rows = _distinct_labels(views, labels, rng)
    k, judged = len(labels.classes), min(len(codes), _JUDGED_LABELS)
    probes = np.concatenate([labeled[:judged], _sample(len(nodes), labeled, k, rng)])
    most, by_name = max(_KERNEL_LABELS, 2 * k), dict(views.by_name)
    if views.standardized is not None and nodes.table.p <= column_view.WIDEST:
        by_name["columns"] = column_view.ColumnView(
            nodes.table, views.standardized.space, labeled[:most], codes[:most], judged
        )

    def regress_on(view: View) -> tuple[Groups, dict[str, Candidate]]:
        used = slice(None if view.spreads else most)
        groups = Groups.deal(labeled[used], codes[used], view.max_sources, len(nodes))
        covariances = view.covariances(groups.averaging, probes, k)
        fitted = parallel_map(
            partial(regress, groups=groups, judged=judged), [*covariances.values()]
        )
        return groups, dict(zip(covariances, fitted, strict=True))

    each = partial(parallel_map, stage="selection", quick=len(nodes) > _SIDE_BY_SIDE_NODES)
    fits = dict(zip(by_name, each(regress_on, [*by_name.values()]), strict=True))
    candidates = {
        f"{view}, {name}": c for view, (_, own) in fits.items() for name, c in own.items()
    }
    usable = np.bincount(codes)[codes[:judged]] > 1  # a class's only label cannot be predicted
    merits = Merits.of(
        candidates, codes[:judged], usable, nodes.table.p, views.dimensions, len(nodes)
    )
    settings = defaults.settings("weights", merits.traits)
    if views.graph_traits is not None:
        merits.traits.update(views.graph_traits, untested=float(not usable.any()))
        settings = with_graph(settings, defaults.settings("weights, graph", merits.traits), merits)
    flat, by_label = merits.weights(settings)
    held_out = HeldOut(
        sum(
            own[:, None] * c.held_out[usable]
            for own, c in zip(by_label, candidates.values(), strict=True)
        ),
        codes[:judged][usable],
        rows[:judged][usable],
    )
    weights = _by_view(flat, {view: len(own) for view, (_, own) in fits.items()})
    # A graph that has earned little weight should not change the decision either.
    by_edges = sum(weights[view].sum() for view in EDGE_VIEWS if view in weights) > _HEEDED

    taught = 0.0
    if views.layout is not None:
        blend = sum(own * c.sample for own, c in zip(flat, candidates.values(), strict=True))
        discriminant = Discriminant(views, nodes.table.original(probes[judged:]), blend)
        traits = merits.traits | discriminant.traits(
            held_out, dict(zip(candidates, flat, strict=True))
        )
        taught = expit(defaults.settings("self-training", traits)["weight"])
        taught *= taught >= _NEGLIGIBLE
        weights = {view: (1 - taught) * own for view, own in weights.items()}
        # It cannot forget a label, so the held-out scores get what it would be expected to say.
        kept = 1 - taught + taught * discriminant.correlation
        held_out = held_out._replace(scores=kept * held_out.scores)

    def extend(view: str) -> tuple:
        (groups, own), shares = fits[view], weights[view]
        scaled = {name: share * own[name].weights for name, share in zip(own, shares, strict=True)}
        offset = shares @ [c.offset for c in own.values()]
        return by_name[view].extend(groups.averaging, scaled, offset)

    parts = each(extend, [view for view in weights if weights[view].any()])
    predictors, terms = zip(*parts, *([discriminant.extend(taught)] if taught else []), strict=True)
    scores = sum(terms[1:], terms[0])
    reached = [view.reached(labeled) for view in by_name.values() if view.spreads]
    both = views.graph_traits is not None and views.layout is not None  # features reach the rest
    totals = {view: float(own.sum()) for view, own in weights.items()}
    if views.layout is not None:
        totals["self-training"] = float(taught)
    result = Result(
        nodes.matching(scores, labeled, _sum_of(predictors)),
        nodes,
        scores,
        0 if both else nodes.count_rows(~np.any(reached, axis=0)),
        views.coordinates,
        held_out,
        views.layout,
        given_graph=by_edges,
        blended=True,
        radius=GIVEN_GRAPH_RADIUS if by_edges else RADIUS,
    )
    return result, totals


def with_graph(usual: dict[str, float], more: dict[str, float], merits: Merits) -> dict[str, float]:
    """The ``usual`` settings, and ``more`` for a fit with a graph.

    A candidate that uses the graph gets a prior from its own line, its view's line, and its merits.
    Those of the features keep their priors, so a graph that gets no weight changes little.
    """
    settings = usual | {name: usual[name] + more["hits"] for name in ("hits", "balanced hits")}
    for i, name in enumerate(merits.names):
        if name in more:
            by_merit = sum(more.get(merit, 0) * own[i] for merit, own in merits.others.items())
            settings[name] = more[name] + more[name.split(",")[0]] + by_merit
    return settings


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


def _distinct_labels(
    views: Views, labels: Labels, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The nodes, codes and rows of the labels, in ``fair_order``. Copies of a label count once."""
    nodes = views.nodes.of(labels.rows)
    first = np.unique(nodes * len(labels.classes) + labels.codes, return_index=True)[1]
    order = first[fair_order(labels.codes[first], rng)]
    return nodes[order], labels.codes[order], labels.rows[order]


def _sample(n: int, labeled: Array, classes: int, rng: np.random.Generator) -> Array:
    """Some unlabeled nodes, or some of all the nodes if few are unlabeled."""
    unlabeled = np.delete(np.arange(n), labeled)
    population = unlabeled if 4 * len(unlabeled) > max(n, 40) else np.arange(n)
    return population[at_random(len(population), _SAMPLE_NODES, rng)]


def _by_view(weights: Array, counts: dict[str, int]) -> dict[str, Array]:
    """The candidates' weights, view by view, without those of the views that hardly count."""
    split = dict(zip(counts, np.split(weights, np.cumsum([*counts.values()])[:-1]), strict=True))
    if (kernel := split.get("standardized kernel")) is not None:
        kernel += max(KERNEL_FLOOR - kernel.sum() - split["kernel"].sum(), 0) / len(kernel)
    split = {view: own * (own.sum() >= _NEGLIGIBLE) for view, own in split.items()}
    total = sum(own.sum() for own in split.values())
    return {view: own / total for view, own in split.items()}
