"""List the views of a table: three kernels and two graphs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from typing import Self

import numpy as np
from numpy.random import Generator

from cksl._geometry.neighbors import EXACT_ROWS, Neighbors, rerank
from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import NeighborPredictor, Predictor
from cksl._geometry.scaling import Points
from cksl._geometry.summary import Summary, summarize
from cksl._geometry.views.base import View
from cksl._geometry.views.bursts import without_bursts
from cksl._geometry.views.column_scales import ColumnScales
from cksl._geometry.views.graph import GraphView
from cksl._geometry.views.kernel import KernelView
from cksl._geometry.views.layout import Layout
from cksl._geometry.views.local_metric import local_components
from cksl._geometry.views.pooled import anchored
from cksl._geometry.views.spaces import (
    NARROW,
    Components,
    Space,
    linear_space,
    plain_space,
    principal_components,
    standardized_space,
)
from cksl._geometry.views.table_in_space import TableInSpace
from cksl._geometry.views.traits import table_traits
from cksl._input.table import Table
from cksl._linalg.operators.graph import neighbor_graph
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map
from cksl._types import Array, Rows

STANDARDIZED_AXES, PLAIN_AXES = 30, 40
NEIGHBORS = 10
MOST_VARIANCE = 2 / 3  # components that hold this share make a better graph than the rows do
LEAST_RATIO = 1e-3  # of the last component's variance to the first's; images stay above it
_FEW_COLUMNS = 8
_PROPOSALS = 3  # for each neighbor of a long row, from among its neighbors in the components
_FITTING_ROWS = 16_384  # enough for the means, spreads and principal axes
_DOUBLE_ROWS = 512  # up to here, float32 would save no time worth having
_ANCHORS = 2**17  # the most nodes of a graph; more would add far more time than accuracy
_DIGITS = 1e3  # how much longer than its rounding error the typical edge must be

_Found = tuple[dict[str, View], bool]  # some views, and whether their neighbors are precise


@dataclass(frozen=True)
class Features:
    """The components that the views of a table start from, and every row's place in the layout."""

    standardized: Components
    fullest: Components  # the components that lose the least of the rows
    layout: Layout
    coordinates: Array
    traits: dict[str, float]


@dataclass(frozen=True)
class Views:
    """All that ``AutoClassifier`` knows before it sees y. A bare graph has no ``features``."""

    nodes: Nodes
    by_name: dict[str, View]
    seed: int  # for the samples of a fit, so that a warm one draws as a cold one does
    features: Features | None = None
    graph_traits: dict[str, float] | None = None  # if a graph was given
    smoothed: Array | None = None  # the directions of the coordinates, averaged along its edges
    interpolate: Callable[[Array], Predictor] | None = None  # from such nodes' scores to new rows


@dataclass(frozen=True)
class _Reduced:
    """A table in a space, the principal components of a sample there, and each row along them."""

    placed: TableInSpace
    components: Components
    coordinates: Array

    @classmethod
    def of(
        cls, table: Table, fit: Callable[[], tuple[Space, Points]], axes: int, rng: Generator
    ) -> Self:
        """``fit`` gives the space, and the sample's points in it."""
        space, sample = fit()
        components = principal_components(space, sample, axes, rng)
        placed = TableInSpace(table, space, sample if len(sample) == table.n else None)
        return cls(placed, components, placed.map(components.along_axes, "placing"))

    @cached_property
    def points(self) -> Points:
        return self.components.last(self.coordinates)

    @property
    def suffices(self) -> bool:
        """Whether the components hold enough of the variance to stand for the rows."""
        return self.components.variances.sum() > MOST_VARIANCE * self.components.total

    @property
    def is_lopsided(self) -> bool:
        """Whether the first component dwarfs the last, and is made of just a few columns."""
        # Few rows leave the last components with no variance, whatever the columns are.
        variances = self.components.variances[: max(len(self.coordinates) // 2, 1)]
        columns = 1 / np.sum(self.components.axes[:, 0] ** 4)
        return bool(variances[-1] < LEAST_RATIO * variances[0] and columns < _FEW_COLUMNS)


def build_views(nodes: Nodes, rng: Generator, graphs: bool = True) -> Views:
    """The kernels of the nodes, and their ``graphs``. The spaces are fitted to a sample."""
    table, sample = nodes.table, nodes.summary
    seed = int(rng.integers(2**32))
    if table.n < nodes.inliers.n or table.n > _FITTING_ROWS:
        sample = _summary_of_some(table, seed)
    dtype = table.dtype if table.n <= _DOUBLE_ROWS else np.dtype(np.float32)
    views, precise = _in_precision(dtype, nodes, sample, graphs, seed)
    if precise or dtype == table.dtype:
        return views
    del views
    return _in_precision(table.dtype, nodes, sample, graphs, seed)[0]


def _in_precision(
    dtype: np.dtype, nodes: Nodes, sample: Summary, graphs: bool, seed: int
) -> tuple[Views, bool]:
    """The views, and whether this precision was enough to tell neighbors apart."""
    table, rngs = nodes.table, np.random.default_rng(seed).spawn(3)
    scales = ColumnScales.of(sample)
    spaces = [
        (partial(standardized_space, scales, dtype, rngs[0]), STANDARDIZED_AXES, rngs[0]),
        (partial(plain_space, scales, dtype), PLAIN_AXES, rngs[1]),
    ]
    if np.count_nonzero(~scales.indicators) <= NARROW:
        spaces.append((partial(linear_space, scales, dtype), NARROW, rngs[2]))
    standardized, plain, *linear = parallel_map(lambda own: _Reduced.of(table, *own), spaces)
    # In their own units, a few large columns of a wide table would hide all the others.
    natural = standardized if table.p > NARROW and plain.is_lopsided else plain
    fullest = linear[0] if linear else natural if natural.suffices else standardized

    tasks = [partial(_local_views, fullest, scales.indicators, graphs, rngs[0])]
    found = parallel_map(call, tasks + [partial(_plain_graph, natural, rngs[1])] * graphs)
    by_name: dict[str, View] = {
        "standardized kernel": KernelView(standardized.placed, standardized.components),
        "kernel": KernelView(plain.placed, plain.components),
        **{name: view for own, _ in found for name, view in own.items()},
    }
    reduced = [standardized.points, plain.points]
    layout = Layout.fitted([standardized.components, plain.components], reduced)
    coordinates = nodes.to_rows(layout.of_components(reduced), layout)
    traits = table_traits(scales, standardized.components)
    features = Features(standardized.components, fullest.components, layout, coordinates, traits)
    return Views(nodes, by_name, seed, features), all(precise for _, precise in found)


def smoothed_kernel(table: Table, rng: Generator) -> KernelView:
    """The kernel on columns that a graph has smoothed, in their own units."""
    space, points = plain_space(ColumnScales.of(_summary_of_some(table, rng)), table.dtype)
    placed = TableInSpace(table, space, points if len(points) == table.n else None)
    return KernelView(placed, principal_components(space, points, PLAIN_AXES, rng), smoothed=True)


def _summary_of_some(table: Table, seed: int | Generator) -> Summary:
    return summarize(Table(table.take(at_random(table.n, _FITTING_ROWS, seed))))


def _local_views(start: _Reduced, indicators: Array, graphs: bool, rng: Generator) -> _Found:
    """The kernel and the graph in the local metric."""
    local, points = local_components(start.components, start.coordinates, indicators)
    sample = points[at_random(len(points), _FITTING_ROWS, rng)]
    placed = TableInSpace(start.placed.table, local, points)
    kernel = KernelView(placed, principal_components(local, sample, PLAIN_AXES, rng))
    if not graphs:
        return {"local kernel": kernel}, True
    anchors = _anchors(points, rng)[1]
    graph, precise = _graph(local, anchors, _nearest(anchors, NEIGHBORS))
    return {"local kernel": kernel, "local graph": anchored(graph, anchors, points)}, precise


def _plain_graph(plain: _Reduced, rng: Generator) -> _Found:
    """The graph of the rows in a space, or of their components."""
    table, components = plain.placed.table, plain.components
    positions, anchors = _anchors(plain.points, rng)
    # The local graph keeps the bursts whole, in case the classes differ within them.
    if len(kept := without_bursts(anchors)) < len(anchors):
        positions, anchors = positions[kept], anchors[kept]
    if table.p > PLAIN_AXES and (plain.suffices or (table.sparse and table.n > EXACT_ROWS)):
        name = "components"
        graph, precise = _graph(components, anchors, _nearest(anchors, NEIGHBORS))
    else:
        name, points = "rows", plain.placed.points(positions)
        if table.p <= PLAIN_AXES or table.sparse:
            neighbors = _nearest(points, NEIGHBORS)
        else:
            proposed = _nearest(anchors, _PROPOSALS * NEIGHBORS)[1]
            neighbors = rerank(points, proposed, -(-proposed.shape[1] // _PROPOSALS))
        graph, precise = _graph(components.space, points, neighbors)
    return {name: anchored(graph, anchors, plain.points)}, precise


def _anchors(points: Points, rng: Generator) -> tuple[Array, Points]:
    """The positions of the points that become a graph's nodes, and those points."""
    positions = at_random(len(points), _ANCHORS, rng)
    return positions, points if len(positions) == len(points) else points[positions]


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
