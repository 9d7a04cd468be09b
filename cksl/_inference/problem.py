"""Bind labels to a geometry: which nodes have one, their targets, and which nodes they reach."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.graphs import NormalizedGraph
from cksl._geometry.low_rank import LowRank
from cksl._geometry.nodes import Nodes
from cksl._geometry.pairwise import Pairwise, Precomputed
from cksl._inference.result import GIVEN_GRAPH_RADIUS, RADIUS, HeldOut, Result
from cksl._input.labels import Labels
from cksl._runtime.sampling import evenly
from cksl._types import Array

G = TypeVar("G", bound=Geometry, covariant=True)

_MOST_LABELS = 512  # enough to choose parameters by
_SPARE_LABELS = 64  # rotating fewer rows away saves less time than it takes


@dataclass(frozen=True)
class Problem(Generic[G]):
    """``targets`` at the positions ``labeled`` of a geometry's matrices.

    The first positions are those of the ``nodes``. Any after those belong to a low-rank geometry,
    where they stand for many labels together.
    """

    geometry: G
    nodes: Array
    rows: Array  # of X; for each of the nodes, one that has the node's commonest label
    labeled: Array
    targets: Array
    unreached: Array  # rows that no path joins to a label

    @property
    def given_graph(self) -> bool:
        """Whether the geometry is a sparse graph that the user gave."""
        return isinstance(self.geometry, Precomputed) and self.geometry.matrix.is_graph

    @property
    def radius(self) -> float:
        """Where to squash scores that spread along this geometry's edges."""
        return GIVEN_GRAPH_RADIUS if self.given_graph else RADIUS

    def expand(self, coefficients: Array, held_out: HeldOut | None = None) -> Result:
        """The result whose scores are K · coefficients."""
        nodes, (predictor, scores) = self.geometry.nodes, self.geometry.extend(coefficients)
        if scores is not None and not self.geometry.predicts_its_nodes:
            predictor = nodes.matching(scores, self.labeled, predictor)
        is_graph = self.geometry.centered.is_graph
        return Result(
            predictor,
            nodes,
            scores,
            self.unreached,
            held_out=held_out,
            given_graph=self.given_graph,
            dense=isinstance(self.geometry, Pairwise) and not is_graph,
            radius=self.radius if is_graph else None,
        )


@dataclass(frozen=True, kw_only=True)
class GraphProblem(Problem[Pairwise]):
    """A problem whose every node is joined to a label, as a Laplacian needs."""

    components: Array  # the connected component of each node
    one_hot: Array  # the targets before they were centered

    def average(self, scores: Array) -> Result:
        """The result that has these scores, and gives a new row the mean of its neighbors'."""
        nodes = self.geometry.nodes
        predictor = nodes.matching(scores, self.labeled, self.geometry.average(scores))
        sums = self.geometry.matrix.product(np.c_[scores, np.ones(len(scores))])
        smoothed = np.divide(
            sums[:, :-1], sums[:, -1:], out=np.array(scores, float), where=sums[:, -1:] > 0
        )
        return Result(
            predictor,
            nodes,
            scores,
            self.unreached,
            smoothed=smoothed,
            given_graph=self.given_graph,
            radius=self.radius,
        )


def bind(geometry: Geometry, labels: Labels, choosing: bool) -> Problem:
    """The problem for a method that works with K.

    If the caller is ``choosing`` parameters, enough labels stay apart to be held out.
    """
    if isinstance(geometry, NormalizedGraph):
        graph = bind_graph(geometry, labels)
        # Centered on the label counts, a common class's targets would vanish beside the
        # degree-weighted mean that this kernel removes.
        return replace(graph, targets=graph.one_hot - 1 / len(labels.classes))
    labeled, targets = geometry.nodes.of(labels.rows), labels.centered()
    if isinstance(geometry, LowRank):
        return _bind_low_rank(geometry, labeled, targets, labels, choosing)
    unreached = np.arange(0)
    if isinstance(geometry, Pairwise) and not geometry.connected:
        unreached = geometry.nodes.rows_of(~geometry.matrix.reached(labeled))
    return Problem(geometry, labeled, labels.rows, labeled, targets, unreached)


def bind_graph(geometry: Pairwise, labels: Labels) -> GraphProblem:
    """The problem for a Laplacian. Nodes that no path joins to a label are left out of it."""
    if geometry.matrix.minimum() < 0:
        raise ValueError(
            "The kernel has negative entries, and a Laplacian needs nonnegative ones. Use "
            "kernel='knn' or 'rbf', or CenteredKernelClassifier."
        )
    labeled, rows, one_hot = _label_nodes(geometry.nodes, labels)
    components = geometry.matrix.components(labeled)
    if len(unreached := geometry.nodes.rows_of(components < 0)):
        kept = np.flatnonzero(components >= 0)
        geometry, components = geometry.only(kept), components[kept]
        labeled = np.searchsorted(kept, labeled)
    problem = geometry, labeled, rows, labeled, one_hot - one_hot.mean(axis=0), unreached
    return GraphProblem(*problem, components=components, one_hot=one_hot)


def _label_nodes(nodes: Nodes, labels: Labels) -> tuple[Array, Array, Array]:
    """The nodes that have a label, a labeled row of each, and each class's share of its labels."""
    labeled, node = np.unique(nodes.of(labels.rows), return_inverse=True)
    k = len(labels.classes)
    counts = np.bincount(node * k + labels.codes, minlength=len(labeled) * k).reshape(-1, k)
    leading = np.flatnonzero(labels.codes == counts.argmax(axis=1)[node])
    first = leading[np.unique(node[leading], return_index=True)[1]]
    return labeled, labels.rows[first], counts / counts.sum(axis=1, keepdims=True)


def _bind_low_rank(
    geometry: LowRank, labeled: Array, targets: Array, labels: Labels, choosing: bool
) -> Problem:
    """Give the labels the first rows of K. Many are rotated into as few as there are features."""
    if len(labeled) <= geometry.rank + (_MOST_LABELS if choosing else _SPARE_LABELS):
        apart = np.arange(len(labeled))
    elif choosing:
        apart = evenly(geometry.squared_lengths(labeled), _MOST_LABELS, labels.codes)
    else:
        apart = np.arange(0)
    leading, wanted = geometry.features_of(labeled[apart]), targets[apart]
    if len(rest := np.delete(np.arange(len(labeled)), apart)):
        rotated, rotated_targets = geometry.rotate(labeled[rest], targets[rest])
        leading, wanted = np.r_[leading, rotated], np.r_[wanted, rotated_targets]
    geometry = replace(geometry, leading=leading)
    nodes, rows = labeled[apart], labels.rows[apart]
    return Problem(geometry, nodes, rows, np.arange(len(wanted)), wanted, np.arange(0))
