"""The views of rows that a given graph links: those of the features, and four that use the edges.

With S = D^−½ W D^−½ for the graph with self-loops, and Z the layout of the features:

- "graph" spreads the labels along the edges;
- "spectral" is a kernel on the graph's eigenvectors, which finds communities in noisy edges;
- "smoothed" is a kernel on Z after personalized PageRank, H ← 0.9 S H + 0.1 Z (Gasteiger,
  Bojchevski and Günnemann, 2019), which averages out noise where edges join like with like;
- "neighbors" is a kernel on the mean Z of each node's neighbors, which also tells classes apart
  where edges join unlike ones.

Every row is a node, since rows with equal features have different edges. A new row has no edges,
so these four score it as they did its nearest nodes in the layout.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import NeighborPredictor, Predictor, SumPredictor
from cksl._geometry.scaling import Points
from cksl._geometry.views.base import Covariance, View
from cksl._geometry.views.build import PLAIN_AXES, Views, build_views, smoothed_kernel
from cksl._geometry.views.graph import GraphView
from cksl._geometry.views.homophily import NO_HOMOPHILY, homophily
from cksl._geometry.views.layout import Layout
from cksl._geometry.views.pooled import PooledView
from cksl._geometry.views.spectral import spectral_coordinates
from cksl._input.table import Table
from cksl._linalg.operators.graph import Graph
from cksl._runtime.rows import squared_norms
from cksl._runtime.state import saved
from cksl._types import Array, Rows

EDGE_VIEWS = ("graph", "spectral", "smoothed", "neighbors")
ROUNDS, RESTART = 10, 0.1
NEW_ROW_NEIGHBORS = 15
MOST_SEARCHED = 300_000  # for more long rows, graphs of the features would be most of the cost
_TYPICAL_LEAVING = 0.2  # only centers the trait "slow"

Interpolate = Callable[[Array], Predictor]


def graph_views(nodes: Nodes, edges: Any, rng: np.random.Generator) -> Views:
    """The views of nodes that have no features. They predict no new row."""
    by_name, traits = _edge_views(Graph(edges), _with_loops(edges), lambda _: SumPredictor(()), rng)
    return Views(nodes, by_name, int(rng.integers(2**32)), graph_traits=NO_HOMOPHILY | traits)


def linked_views(distinct: Nodes, edges: Any, rng: np.random.Generator) -> Views:
    """The views of all the rows. Those of the features alone are built on the ``distinct`` rows."""
    costly = len(distinct) > MOST_SEARCHED and distinct.table.p > PLAIN_AXES
    unlinked = build_views(distinct, rng, graphs=not costly)
    assert unlinked.features is not None
    layout, own = unlinked.features.layout, unlinked.features.coordinates
    points = Points.of(own)
    k = min(NEW_ROW_NEIGHBORS, len(own))
    interpolate = partial(NeighborPredictor, LayoutPoints(layout), points, k=k)

    # An outlier has no node. It is never a source, and as a probe any node can stand in.
    stand_ins = np.maximum(distinct.of(), 0)
    by_name: dict[str, View] = {
        name: PooledView(view, len(stand_ins), stand_ins.take, distinct.to_rows)
        for name, view in unlinked.by_name.items()
    }
    own = own - own.mean(axis=0)
    graph, looped = Graph(edges), _with_loops(edges)
    of_edges, traits = _edge_views(graph, looped, interpolate, rng)
    ranked = smoothed(looped, own)
    by_name |= of_edges | {"smoothed": _Derived(ranked, interpolate, rng)}
    degrees = edges.sum(axis=1)[:, None]
    means = graph.product(own) / np.where(degrees > 0, degrees, 1)
    if np.ptp(means, axis=0).any():
        by_name["neighbors"] = _Derived(means, interpolate, rng)
    return replace(
        unlinked,
        nodes=Nodes(distinct.whole),
        by_name=by_name,
        graph_traits=traits | homophily(graph, own),
        smoothed=ranked / np.sqrt(squared_norms(ranked) / 2 + 1e-12)[:, None],
        interpolate=interpolate,
    )


def _edge_views(
    graph: Graph, looped: Graph, interpolate: Interpolate, rng: np.random.Generator
) -> tuple[dict[str, View], dict[str, float]]:
    """The views of the edges alone, and how slowly a walk leaves the communities."""
    coordinates = spectral_coordinates(graph, rng)
    by_name = {
        "graph": GraphView(looped, np.ones(graph.n), interpolate, hubs=True),
        "spectral": _Derived(coordinates, interpolate, rng),
    }
    # The Rayleigh quotient of the normalized Laplacian.
    whole = looped.degrees() @ squared_norms(coordinates)
    leaving = 1 - np.einsum("ij,ij->i", coordinates, looped.product(coordinates)).sum() / whole
    return by_name, {"slow": -float(np.log(np.clip(leaving / _TYPICAL_LEAVING, 0.1, 3)))}


def smoothed(graph: Graph, rows: Array) -> Array:
    """The rows after some rounds of personalized PageRank."""
    operator, result = graph.rescaled(1 / np.sqrt(graph.degrees())), rows
    for _ in range(ROUNDS):
        result = operator.multiply(result, 1 - RESTART, into=rows.copy(), keep=RESTART)
    return result


def _with_loops(edges: Any) -> Graph:
    """Each node gets a loop as heavy as its mean edge, so an isolated one has a degree too."""
    counts = np.diff(edges.indptr)
    loops = np.where(counts, edges.sum(axis=1) / np.maximum(counts, 1), 1).astype(edges.dtype)
    return Graph(edges + sparse.diags_array(loops, format="csr"))


@saved
@dataclass(frozen=True)
class LayoutPoints:
    """New rows as points of a layout."""

    layout: Layout

    def __call__(self, rows: Rows) -> Points:
        return Points.of(self.layout(rows))


class _Derived(View):
    """The kernel on ``features`` that only a node of the graph has."""

    def __init__(self, features: Array, interpolate: Interpolate, rng: np.random.Generator) -> None:
        self.view, self.interpolate = smoothed_kernel(Table(features), rng), interpolate

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        return self.view.covariances(sources, probes, classes)

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        scores = self.view.extend(sources, weights, offset)[1]
        return self.interpolate(scores), scores
