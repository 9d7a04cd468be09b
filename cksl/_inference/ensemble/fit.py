"""Fit the views of a table, weigh their candidates, and add up the scores."""

from functools import partial

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import Predictor, SumPredictor
from cksl._geometry.summary import summarize
from cksl._inference.ensemble.build import build_views, layout
from cksl._inference.ensemble.candidates import NOISES, Candidate, regress, weigh
from cksl._inference.ensemble.graph_view import GraphView
from cksl._inference.ensemble.groups import fair_order
from cksl._inference.ensemble.views import Probes, View
from cksl._inference.result import HeldOut, Result
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_FITTING_ROWS = 16_384  # enough for the means, spreads and principal axes
_SAMPLE_ROWS = 2048  # enough for the spread and separation of a candidate's scores
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so
_THREADED_GROUPS = 40
_NEGLIGIBLE = 0.01  # a graph with less weight is dropped
_KERNEL_FLOOR = 0.02  # the kernel keeps this much, to speak for the rows that no graph reaches


def fit_ensemble(
    nodes: Nodes, labels: Labels, rng: np.random.Generator
) -> tuple[Result, dict[str, float]]:
    """The scores, and the views' weights. Equal rows count once, and distant ones not at all."""
    table, inliers, distinct, measured = nodes.whole, nodes.inliers, nodes.table, nodes.summary

    # Separate streams, so that what is drawn among the columns does not depend on the rows.
    axes_rng, rows_rng = rng.spawn(2)
    order = fair_order(labels.codes, rows_rng)
    rows, codes = nodes.of(labels.rows[order]), labels.codes[order]
    unlabeled = np.delete(np.arange(distinct.n), rows)
    population = unlabeled if 4 * len(unlabeled) > distinct.n else np.arange(distinct.n)
    sample = population[at_random(len(population), _SAMPLE_ROWS, rows_rng)]
    probes = Probes(rows, codes, rows[:_JUDGED_LABELS], sample)
    if distinct is not inliers or distinct.n > _FITTING_ROWS:
        fitting = summarize(Table(distinct.take(at_random(distinct.n, _FITTING_ROWS, rows_rng))))
    else:
        fitting = measured
    views = build_views(distinct, fitting, probes, axes_rng)

    predictor, scores, held_out, weights = blend(views, probes, distinct.n)
    graphs = {name: view for name, view in views.items() if isinstance(view, GraphView)}
    reached = np.any([view.reached for view in graphs.values()], axis=0)
    unreached = nodes.count_rows(~reached)
    places = layout(table, distinct, graphs, weights)
    predictor = nodes.matching(scores, rows, predictor)
    affinities = partial(Kernel("linear", measured.scaler()).among, inliers)
    return Result(predictor, nodes, scores, affinities, unreached, places, held_out), weights


def _candidates(view: View) -> list[Candidate]:
    fit = partial(regress, groups=view.groups)
    quick = len(view.groups.codes) < _THREADED_GROUPS
    return [c for own in parallel_map(fit, view.covariances(), quick=quick) for c in own]


def blend(
    views: dict[str, View], probes: Probes, n: int
) -> tuple[Predictor, Array, HeldOut, dict[str, float]]:
    """The weighted sum of all candidates: a predictor, scores, held-out scores and weights."""
    candidates = {name: _candidates(view) for name, view in views.items()}
    codes = probes.codes[: len(probes.judged)]
    usable = np.bincount(probes.codes)[codes] > 1
    flat, held_out = weigh([c for own in candidates.values() for c in own], usable, n)
    cuts = np.cumsum([len(own) for own in candidates.values()])[:-1]
    weights = dict(zip(views, np.split(flat, cuts), strict=True))
    kernel = weights["standardized kernel"]
    kernel += max(_KERNEL_FLOOR - kernel.sum(), 0) / len(kernel)
    weights = {name: w * (w.sum() >= _NEGLIGIBLE) for name, w in weights.items()}
    total = sum(w.sum() for w in weights.values())

    parts = []
    for name, own in candidates.items():
        if (shares := weights[name] / total).any():
            scaled = shares[:, None, None] * [c.weights for c in own]
            by_filter = scaled.reshape(-1, len(NOISES), *scaled.shape[1:]).sum(axis=1)
            parts.append(views[name].extend(by_filter, shares @ [c.mean for c in own]))
    predictors, scores = zip(*parts, strict=True)
    view_weights = {name: float(w.sum() / total) for name, w in weights.items()}
    usable_held_out = HeldOut(held_out[usable], codes[usable])
    return SumPredictor(predictors), np.sum(scores, axis=0), usable_held_out, view_weights
