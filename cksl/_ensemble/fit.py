"""Build the views of a table, weigh their candidates, and add up the scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from cksl._accuracy import HeldOut
from cksl._ensemble.candidates import NOISES, regress, weigh
from cksl._ensemble.graph_view import GraphView
from cksl._ensemble.groups import fair_order
from cksl._ensemble.kernel_view import KernelView
from cksl._ensemble.spaces import Components, Space, plain_space, principal_components, tamed_space
from cksl._ensemble.views import Probes, View
from cksl._input.frame import Points, Survey, squared_norms, survey
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._kernels import Kernel
from cksl._neighbors import EXACT_ROWS, Neighbors, nearest_others, rerank
from cksl._representations.base import warn_unreached
from cksl._sampling import at_random
from cksl._scorers import Scorer, SumScorer, exact_match, hash_rows
from cksl._types import Array

_SMALL = 4096  # up to this many rows, searches are exact and in the precision of X
_FITTING_ROWS = 16_384  # enough for the means, spreads and principal axes
_SAMPLE_ROWS = 2048  # enough for the spread and separation of a candidate's scores
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so
_TAMED_AXES, _TAMED_NEIGHBORS = 30, 15
_PLAIN_AXES, _PLAIN_NEIGHBORS = 40, 10
_MOST_VARIANCE = 2 / 3  # components that hold this share make a better graph than the rows do
_NEGLIGIBLE = 0.01  # a graph with less weight is dropped
_LEAST_LAYOUT = 0.05  # added to each weight in the layout, since more labels may change the weights
_KERNEL_FLOOR = 0.02  # the kernel keeps this much, to speak for the rows that no graph reaches


@dataclass(frozen=True)
class Ensemble:
    """``scores`` belong to the rows of ``distinct``, and ``layout`` to all."""

    scorer: Scorer
    inliers: Table
    distinct: Table
    scores: Array
    affinities: Callable[[Array], Array]
    layout: Array  # the coordinates in the graphs that have few, side by side
    held_out: HeldOut
    view_weights: dict[str, float]


def fit_ensemble(table: Table, labels: Labels, rng: np.random.Generator) -> Ensemble:
    """Score the rows. Equal rows count once, and grossly distant ones are left out."""
    measured = survey(table, labels.rows)
    inliers = measured.table
    hashes = inliers.map(hash_rows)
    _, first, nodes = np.unique(hashes, return_index=True, return_inverse=True)
    kept = np.sort(first)
    nodes = np.searchsorted(kept, first)[nodes]
    distinct = inliers.only(kept)

    # Separate streams, so that what is drawn among the columns does not depend on the rows.
    axes_rng, rows_rng = rng.spawn(2)
    order = fair_order(labels.codes, rows_rng)
    rows, codes = nodes[inliers.position(labels.rows[order])], labels.codes[order]
    unlabeled = np.delete(np.arange(distinct.n), rows)
    population = unlabeled if 4 * len(unlabeled) > distinct.n else np.arange(distinct.n)
    sample = population[at_random(len(population), _SAMPLE_ROWS, rows_rng)]
    probes = Probes(rows, codes, rows[:_JUDGED_LABELS], sample)
    fitting = at_random(distinct.n, _FITTING_ROWS, rows_rng)
    views = build_views(distinct, survey(Table(distinct.take(fitting))), probes, axes_rng)

    scorer, scores, held_out, weights = blend(views, probes)
    graphs = {name: view for name, view in views.items() if isinstance(view, GraphView)}
    reached = np.any([view.reached for view in graphs.values()], axis=0)
    warn_unreached(np.where(reached, 0, -1)[nodes])
    narrow = [name for name in graphs if name != "rows" or table.p <= _PLAIN_AXES]
    layout = np.hstack([_coordinates(table, distinct, graphs[n], weights[n]) for n in narrow])
    scorer = exact_match(hashes[kept], scores, rows, scorer)
    affinities = partial(Kernel("linear", measured.frame()).among, inliers)
    return Ensemble(scorer, inliers, distinct, scores, affinities, layout, held_out, weights)


def build_views(
    table: Table, sample: Survey, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The views of a table, by name. Their spaces are fitted to a sample of its rows."""
    dtype = table.dtype if table.n <= _SMALL else np.dtype(np.float32)
    tamed = principal_components(*tamed_space(sample, dtype, rng), _TAMED_AXES, rng)
    return {
        "kernel": KernelView(table, tamed, probes),
        "standardized components": _component_graph(table, tamed, _TAMED_NEIGHBORS, probes),
        **_plain_graphs(table, sample, dtype, probes, rng),
    }


def _component_graph(table: Table, components: Components, k: int, probes: Probes) -> GraphView:
    points = _place(table, components)
    return GraphView(components, points, _nearest(points, k), probes)


def _plain_graphs(
    table: Table, sample: Survey, dtype: np.dtype, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The graphs of the columns in their own units: of their components, of all, or both."""
    space, placed = plain_space(sample, dtype)
    views: dict[str, View] = {}
    search = partial(_nearest, k=_PLAIN_NEIGHBORS)
    if table.p > _PLAIN_AXES:
        components = principal_components(space, placed, _PLAIN_AXES, rng)
        reduced = _place(table, components)
        suffice = components.variances.sum() > _MOST_VARIANCE * components.total
        alone = table.n > (_SMALL if suffice else EXACT_ROWS)
        proposes = table.n > _SMALL and not (alone or table.sparse)
        proposed = _nearest(reduced, (3 if proposes else 1) * _PLAIN_NEIGHBORS)
        own = nearest_others(*proposed, _PLAIN_NEIGHBORS) if proposes else proposed
        views["components"] = GraphView(components, reduced, own, probes)
        if alone:
            return views
        if proposes:
            search = partial(rerank, candidates=proposed[1], k=_PLAIN_NEIGHBORS)
    points = placed if len(placed) == table.n else _place(table, space)
    return {**views, "rows": GraphView(space, points, search(points), probes)}


def blend(
    views: dict[str, View], probes: Probes
) -> tuple[Scorer, Array, HeldOut, dict[str, float]]:
    """The weighted sum of all candidates: its scorer, scores, held-out scores and view weights."""
    candidates = {
        name: [c for covariance in view.covariances() for c in regress(covariance, view.groups)]
        for name, view in views.items()
    }
    codes = probes.codes[: len(probes.judged)]
    usable = np.bincount(probes.codes)[codes] > 1
    n = max(len(view.points) for view in views.values() if isinstance(view, GraphView))
    flat, held_out = weigh([c for own in candidates.values() for c in own], usable, n)
    cuts = np.cumsum([len(own) for own in candidates.values()])[:-1]
    weights = dict(zip(views, np.split(flat, cuts), strict=True))
    if "kernel" in weights and weights["kernel"].sum() < _KERNEL_FLOOR:
        weights["kernel"] += (_KERNEL_FLOOR - weights["kernel"].sum()) / len(weights["kernel"])
    weights = {name: w * (w.sum() >= _NEGLIGIBLE) for name, w in weights.items()}
    total = sum(w.sum() for w in weights.values())

    parts = []
    for name, own in candidates.items():
        if (shares := weights[name] / total).any():
            scaled = shares[:, None, None] * [c.weights for c in own]
            by_filter = scaled.reshape(-1, len(NOISES), *scaled.shape[1:]).sum(axis=1)
            parts.append(views[name].extend(by_filter, shares @ [c.mean for c in own]))
    scorers, scores = zip(*parts, strict=True)
    view_weights = {name: float(w.sum() / total) for name, w in weights.items()}
    usable_held_out = HeldOut(held_out[usable], codes[usable])
    return SumScorer(scorers), np.sum(scores, axis=0), usable_held_out, view_weights


def _coordinates(table: Table, distinct: Table, view: GraphView, weight: float) -> Array:
    """Every row's place in a graph's space, scaled so that squared distances go by its weight."""

    def dense(points: Points) -> Array:
        return points.rows.toarray() if sparse.issparse(points.rows) else points.rows

    rows = table.complete(distinct, dense(view.points), lambda rows: dense(view.place(rows)))
    scale = ((weight + _LEAST_LAYOUT) / rows[:: len(rows) // 1024 + 1].var(axis=0).sum()) ** 0.5
    return np.multiply(rows, scale, dtype=np.float32)


def _place(table: Table, space: Space | Components) -> Points:
    if table.sparse and not isinstance(space, Components):
        return table.take(slice(None), space)
    rows = table.map(lambda block: space(block).rows, stage="placing")
    return Points(rows, squared_norms(rows))


def _nearest(points: Points, k: int) -> tuple[Array, Array]:
    # On a tiny table, k neighbors would join every row to every other.
    return Neighbors(points).among_themselves(min(k, (len(points) + 1) // 3 or 1))
