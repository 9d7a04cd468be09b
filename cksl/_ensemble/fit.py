"""Build the three views of a table, weigh their candidates, and add up the scores."""

from dataclasses import dataclass

import numpy as np

from cksl._decision import HeldOut
from cksl._ensemble.candidates import NOISES, regress, weigh
from cksl._ensemble.graph_view import GraphView
from cksl._ensemble.groups import fair_order
from cksl._ensemble.kernel_view import KernelView
from cksl._ensemble.spaces import Components, Space, plain_space, principal_components, tamed_space
from cksl._ensemble.views import Probes, View
from cksl._input.frame import Points, Survey, squared_norms, survey
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._neighbors import EXACT_ROWS, Neighbors, rerank
from cksl._representations.base import warn_unreached
from cksl._scorers import Scorer, SumScorer, exact_match, hash_rows
from cksl._types import Array

_SMALL = 4096  # up to this many rows, searches are exact and in the precision of X
_FITTING_ROWS = 16_384  # enough for the means, spreads and principal axes
_SAMPLE_ROWS = 2048  # enough for the spread and separation of a candidate's scores
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so
_TAMED_AXES, _TAMED_NEIGHBORS = 30, 15
_PLAIN_AXES, _PLAIN_NEIGHBORS = 50, 10
_MOST_VARIANCE = 2 / 3  # components that hold this share make a better graph than the rows do
_NEGLIGIBLE = 0.01  # a graph with less weight is dropped
_KERNEL_FLOOR = 0.02  # the kernel keeps this much, to speak for the rows that no graph reaches


@dataclass(frozen=True)
class Ensemble:
    """``scores`` and ``points`` belong to the rows of ``distinct``."""

    scorer: Scorer
    inliers: Table
    distinct: Table
    scores: Array
    points: Points  # in the graph that has the most weight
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
    probes = Probes(rows, codes, rows[:_JUDGED_LABELS], _some(population, _SAMPLE_ROWS, rows_rng))
    fitting = _some(np.arange(distinct.n), _FITTING_ROWS, rows_rng)
    views = build_views(distinct, survey(Table(distinct.take(fitting))), probes, axes_rng)

    scorer, scores, held_out, weights = blend(views, probes)
    graphs = {name: view for name, view in views.items() if isinstance(view, GraphView)}
    reached = np.any([view.reached for view in graphs.values()], axis=0)
    warn_unreached(np.where(reached, 0, -1)[nodes])
    points = graphs[max(graphs, key=weights.__getitem__)].points
    scorer = exact_match(hashes[kept], scores, rows, scorer)
    return Ensemble(scorer, inliers, distinct, scores, points, held_out, weights)


def build_views(
    table: Table, sample: Survey, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The views of a table, by name. Their spaces are fitted to a sample of its rows."""
    dtype = table.dtype if table.n <= _SMALL else np.dtype(np.float32)
    tamed = principal_components(*tamed_space(sample, dtype, rng), _TAMED_AXES, rng)
    return {
        "kernel": KernelView(table, tamed, probes),
        "component graph": _component_graph(table, tamed, _TAMED_NEIGHBORS, probes),
        "row graph": _row_graph(table, sample, dtype, probes, rng),
    }


def _component_graph(table: Table, components: Components, k: int, probes: Probes) -> GraphView:
    points = _place(table, components)
    return GraphView(components, points, _nearest(points, k), probes)


def _row_graph(
    table: Table, sample: Survey, dtype: np.dtype, probes: Probes, rng: np.random.Generator
) -> GraphView:
    space, placed = plain_space(sample, dtype)
    components = None
    if table.n > _SMALL and table.p > _PLAIN_AXES:
        components = principal_components(space, placed, _PLAIN_AXES, rng)
        if table.n > EXACT_ROWS or components.variances.sum() > _MOST_VARIANCE * components.total:
            return _component_graph(table, components, _PLAIN_NEIGHBORS, probes)
    points = placed if len(placed) == table.n else _place(table, space)
    if components is None or table.sparse:
        return GraphView(space, points, _nearest(points, _PLAIN_NEIGHBORS), probes)
    rough = components.along_axes(points)
    proposed = _nearest(Points(rough, squared_norms(rough)), 3 * _PLAIN_NEIGHBORS)[1]
    return GraphView(space, points, rerank(points, proposed, _PLAIN_NEIGHBORS), probes)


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


def _some(rows: Array, count: int, rng: np.random.Generator) -> Array:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def _place(table: Table, space: Space | Components) -> Points:
    if table.sparse and not isinstance(space, Components):
        return table.take(slice(None), space)
    rows = table.map(lambda block: space(block).rows, stage="placing")
    return Points(rows, squared_norms(rows))


def _nearest(points: Points, k: int) -> tuple[Array, Array]:
    # On a tiny table, k neighbors would join every row to every other.
    return Neighbors(points).among_themselves(min(k, (len(points) + 1) // 3 or 1))
