"""List the views of a table: a kernel and a graph, in each of two spaces."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cksl._geometry.neighbors import EXACT_ROWS, Neighbors, rerank
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import NeighborPredictor, Predictor
from cksl._geometry.scaling import Points
from cksl._geometry.summary import Summary, summarize
from cksl._geometry.views.base import View
from cksl._geometry.views.graph import GraphView
from cksl._geometry.views.kernel import KernelView
from cksl._geometry.views.layout import Layout
from cksl._geometry.views.pooled import anchored
from cksl._geometry.views.spaces import (
    Components,
    Space,
    plain_space,
    principal_components,
    standardized_space,
)
from cksl._geometry.views.table_in_space import TableInSpace
from cksl._input.table import Table
from cksl._linalg.operators.graph import neighbor_graph
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map
from cksl._types import Array, Rows

STANDARDIZED_AXES, STANDARDIZED_NEIGHBORS = 30, 15
PLAIN_AXES, PLAIN_NEIGHBORS = 40, 10
MOST_VARIANCE = 2 / 3  # components that hold this share make a better graph than the rows do
_PROPOSALS = 3  # for each neighbor of a long row, from among its neighbors in the components
_FITTING_ROWS = 16_384  # enough for the means, spreads and principal axes
_DOUBLE_ROWS = 512  # up to here, float32 would save no time worth having
_ANCHORS = 2**17  # the most nodes of a graph; more would add far more time than accuracy
_DIGITS = 1e3  # how much longer than its rounding error the typical edge must be


@dataclass(frozen=True)
class Views:
    """All that ``AutoClassifier`` knows before it sees y. A bare graph has no layout."""

    nodes: Nodes
    by_name: dict[str, View]
    seed: int  # for the samples of a fit, so that a warm one draws as a cold one does
    standardized: Components | None = None
    layout: Layout | None = None
    coordinates: Array | None = None  # of every row, in the layout
    graph_traits: dict[str, float] | None = None  # if a graph was given
    smoothed: Array | None = None  # the directions of the coordinates, averaged along its edges
    interpolate: Callable[[Array], Predictor] | None = None  # from such nodes' scores to new rows

    @property
    def dimensions(self) -> float:
        """How many of the standardized components it takes to hold nearly all their variance."""
        if self.standardized is None:
            return math.inf
        variances = self.standardized.variances
        return float(np.sum(variances / (variances + 0.01 * variances[0])))


@dataclass(frozen=True)
class _SpaceViews:
    """The views in one space, and whether its precision was enough to tell neighbors apart."""

    by_name: dict[str, View]
    components: Components
    reduced: Points
    precise: bool


def build_views(nodes: Nodes, rng: np.random.Generator, graphs: bool = True) -> Views:
    """The kernels of the nodes, and their ``graphs``. The spaces are fitted to a sample."""
    table, sample = nodes.table, nodes.summary
    seed, *seeds = rng.integers(2**32, size=3).tolist()
    if table.n < nodes.inliers.n or table.n > _FITTING_ROWS:
        sample = _summary_of_some(table, seed)

    def in_space(i: int) -> _SpaceViews:
        build = partial((_standardized, _plain)[i], table, sample, graphs)
        dtype = table.dtype if table.n <= _DOUBLE_ROWS else np.dtype(np.float32)
        views = build(dtype, np.random.default_rng(seeds[i]))
        if not views.precise and dtype != table.dtype:
            views = build(table.dtype, np.random.default_rng(seeds[i]))
        return views

    # The search among many sparse rows outweighs all else, so it gets every thread.
    in_turn = table.sparse and table.n > _FITTING_ROWS
    first, second = parallel_map(in_space, range(2), quick=in_turn)
    reduced = [first.reduced, second.reduced]
    layout = Layout.fitted([first.components, second.components], reduced)
    coordinates = nodes.to_rows(layout.of_components(reduced), layout)
    return Views(nodes, first.by_name | second.by_name, seed, first.components, layout, coordinates)


def kernel_view(table: Table, rng: np.random.Generator) -> KernelView:
    """The kernel on the columns of a table, in their own units."""
    space, points = plain_space(_summary_of_some(table, rng), table.dtype)
    placed = TableInSpace(table, space, points if len(points) == table.n else None)
    return KernelView(placed, principal_components(space, points, PLAIN_AXES, rng))


def _summary_of_some(table: Table, seed: int | np.random.Generator) -> Summary:
    return summarize(Table(table.take(at_random(table.n, _FITTING_ROWS, seed))))


def _standardized(
    table: Table, sample: Summary, graphs: bool, dtype: np.dtype, rng: np.random.Generator
) -> _SpaceViews:
    """The views of the standardized columns."""
    placed, components, reduced = _reduce(
        table, *standardized_space(sample, dtype, rng), STANDARDIZED_AXES, rng
    )
    views: dict[str, View] = {"standardized kernel": KernelView(placed, components)}
    if not graphs:
        return _SpaceViews(views, components, reduced, True)
    anchors = _anchors(reduced, rng)[1]
    graph, precise = _graph(components, anchors, _nearest(anchors, STANDARDIZED_NEIGHBORS))
    views["standardized components"] = anchored(graph, anchors, reduced)
    return _SpaceViews(views, components, reduced, precise)


def _plain(
    table: Table, sample: Summary, graphs: bool, dtype: np.dtype, rng: np.random.Generator
) -> _SpaceViews:
    """The views of the columns in their own units."""
    placed, components, reduced = _reduce(table, *plain_space(sample, dtype), PLAIN_AXES, rng)
    views: dict[str, View] = {"kernel": KernelView(placed, components)}
    if not graphs:
        return _SpaceViews(views, components, reduced, True)
    positions, anchors = _anchors(reduced, rng)
    suffice = components.variances.sum() > MOST_VARIANCE * components.total
    if table.p > PLAIN_AXES and (suffice or (table.sparse and table.n > EXACT_ROWS)):
        name = "components"
        graph, precise = _graph(components, anchors, _nearest(anchors, PLAIN_NEIGHBORS))
    else:
        name, points = "rows", placed.points(positions)
        if table.p <= PLAIN_AXES or table.sparse:
            neighbors = _nearest(points, PLAIN_NEIGHBORS)
        else:
            proposed = _nearest(anchors, _PROPOSALS * PLAIN_NEIGHBORS)[1]
            neighbors = rerank(points, proposed, -(-proposed.shape[1] // _PROPOSALS))
        graph, precise = _graph(components.space, points, neighbors)
    views[name] = anchored(graph, anchors, reduced)
    return _SpaceViews(views, components, reduced, precise)


def _anchors(points: Points, rng: np.random.Generator) -> tuple[Array, Points]:
    """The positions of the points that become a graph's nodes, and those points."""
    positions = at_random(len(points), _ANCHORS, rng)
    return positions, points if len(positions) == len(points) else points[positions]


def _reduce(
    table: Table, space: Space, sample: Points, axes: int, rng: np.random.Generator
) -> tuple[TableInSpace, Components, Points]:
    """The table in a space, the principal components of a sample there, and every row's."""
    components = principal_components(space, sample, axes, rng)
    placed = TableInSpace(table, space, sample if len(sample) == table.n else None)
    return placed, components, components.last(placed.map(components.along_axes, "placing"))


def _nearest(points: Points, k: int) -> tuple[Array, Array]:
    """k neighbors, or fewer on a small table, where they would reach across its clusters."""
    fewer = round(k * (math.log2(len(points)) - 1.5) / 8.5)
    return Neighbors(points).among_themselves(
        max(min(k, fewer, (len(points) + 1) // 3), min(len(points) - 1, 2))
    )


def _graph(
    place: Callable[[Rows], Points], points: Points, neighbors: tuple[Array, Array]
) -> tuple[GraphView, bool]:
    """The view of these neighbors, and whether their distances stand clear of rounding."""
    squares, indices = neighbors
    rounding = np.finfo(squares.dtype).eps ** 2
    radii = np.maximum(squares.max(axis=1), rounding)
    graph = neighbor_graph(squares, indices, denser_end=True)
    interpolate = partial(NeighborPredictor, place, points, k=indices.shape[1])
    precise = np.quantile(radii - _DIGITS**2 * rounding * points.norms, 0.05) > 0
    return GraphView(graph, np.median(radii) / radii, interpolate), bool(precise)
