"""Choose the views of a table, and search for their neighbors."""

import math
from functools import partial

import numpy as np
from scipy import sparse

from cksl._geometry.neighbors import EXACT_ROWS, Neighbors, nearest_others, rerank
from cksl._geometry.scaling import Points
from cksl._geometry.summary import Summary
from cksl._inference.ensemble.graph_view import GraphView
from cksl._inference.ensemble.kernel_view import KernelView
from cksl._inference.ensemble.placed import Placed
from cksl._inference.ensemble.spaces import (
    Components,
    plain_space,
    principal_components,
    standardized_space,
)
from cksl._inference.ensemble.views import Probes, View
from cksl._input.table import Table
from cksl._types import Array

_SMALL = 4096  # up to this many rows, searches are exact and in the precision of X
_STANDARDIZED_AXES, _STANDARDIZED_NEIGHBORS = 30, 15
_PLAIN_AXES, _PLAIN_NEIGHBORS = 40, 10
_MOST_VARIANCE = 2 / 3  # components that hold this share make a better graph than the rows do
_LEAST_LAYOUT = 0.05  # added to each weight in the layout, since more labels may change the weights


def build_views(
    table: Table, sample: Summary, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The views of a table, by name. Their spaces are fitted to a sample of its rows."""
    dtype = table.dtype if table.n <= _SMALL else np.dtype(np.float32)
    return {
        **_standardized_views(table, sample, dtype, probes, rng),
        **_plain_views(table, sample, dtype, probes, rng),
    }


def layout(table: Table, distinct: Table, graphs: dict[str, GraphView], weights: dict) -> Array:
    """Every row's coordinates in the graphs that have few, side by side."""
    narrow = [name for name in graphs if name != "rows" or table.p <= _PLAIN_AXES]
    return np.hstack([_coordinates(table, distinct, graphs[n], weights[n]) for n in narrow])


def _standardized_views(
    table: Table, sample: Summary, dtype: np.dtype, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The views of the standardized columns."""
    space, points = standardized_space(sample, dtype, rng)
    components = principal_components(space, points, _STANDARDIZED_AXES, rng)
    placed = Placed(table, space, points if len(points) == table.n else None)
    reduced = _reduce(placed, components)
    graph = GraphView(components, reduced, _nearest(reduced, _STANDARDIZED_NEIGHBORS), probes)
    kernel = KernelView(placed, components, probes)
    return {"standardized kernel": kernel, "standardized components": graph}


def _plain_views(
    table: Table, sample: Summary, dtype: np.dtype, probes: Probes, rng: np.random.Generator
) -> dict[str, View]:
    """The views of the columns in their own units. A narrow table needs only its rows' graph."""
    space, points = plain_space(sample, dtype)
    placed = Placed(table, space, points if len(points) == table.n else None)
    views: dict[str, View] = {}
    search = partial(_nearest, k=_PLAIN_NEIGHBORS)
    if table.p > _PLAIN_AXES:
        components = principal_components(space, points, _PLAIN_AXES, rng)
        views["kernel"] = KernelView(placed, components, probes)
        reduced = _reduce(placed, components)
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
    points = placed.points()
    return {**views, "rows": GraphView(space, points, search(points), probes)}


def _coordinates(table: Table, distinct: Table, view: GraphView, weight: float) -> Array:
    """Every row's place in a graph's space, scaled so that squared distances go by its weight."""

    def dense(points: Points) -> Array:
        return points.rows.toarray() if sparse.issparse(points.rows) else points.rows

    rows = table.complete(distinct, dense(view.points), lambda rows: dense(view.place(rows)))
    scale = ((weight + _LEAST_LAYOUT) / rows[:: len(rows) // 1024 + 1].var(axis=0).sum()) ** 0.5
    return np.multiply(rows, scale, dtype=np.float32)


def _reduce(placed: Placed, components: Components) -> Points:
    """Every row's principal components."""
    return components.last(placed.map(components.along_axes, "placing"))


def _nearest(points: Points, k: int) -> tuple[Array, Array]:
    """k neighbors, or fewer on a small table, where they would reach across its clusters."""
    fewer = round(k * (math.log2(len(points)) - 1.5) / 8.5)
    return Neighbors(points).among_themselves(max(min(k, fewer, (len(points) + 1) // 3), 1))
