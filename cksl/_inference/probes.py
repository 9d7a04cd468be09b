"""The nodes at which candidates are judged: some of the labeled ones, and a sample of the rest."""

from dataclasses import dataclass

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.scaling import Points
from cksl._inference.groups import fair_order
from cksl._inference.repeats import first_repeats
from cksl._inference.result import HeldOut
from cksl._input.labels import Labels
from cksl._runtime.sampling import at_random
from cksl._types import Array

_SAMPLE_NODES = 2048  # enough for the spread and separation of a candidate's scores
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so


@dataclass(frozen=True)
class Probes:
    """Each distinct label's node, code and row, in ``fair_order``, and a ``sample`` of nodes."""

    labeled: Array
    codes: Array
    rows: Array
    sample: Array
    repeats: Array | None = None  # positions of the labels that a repeat stands for

    @property
    def judged(self) -> int:
        """How many of the first labels are probes."""
        return min(len(self.codes), _JUDGED_LABELS)

    @property
    def nodes(self) -> Array:
        """The judged labels, and then the sample."""
        return np.concatenate([self.labeled[: self.judged], self.sample])

    @property
    def usable(self) -> Array:
        """Which of the judged labels can be predicted from others; a class's only one cannot."""
        return np.bincount(self.codes)[self.codes[: self.judged]] > 1

    def held_out(self, scores: Array) -> HeldOut:
        """The usable labels, with these scores."""
        usable = np.flatnonzero(self.usable)
        return HeldOut(scores, self.codes[usable], self.rows[usable])


def pick_probes(
    nodes: Nodes, labels: Labels, coordinates: Array | None, rng: np.random.Generator
) -> Probes:
    """If few nodes are unlabeled, the sample is of them all.

    ``coordinates`` has those of the rows, by which repeats are found.
    """
    labeled, n = nodes.of(labels.rows), len(nodes)
    unlabeled, first = np.delete(np.arange(n), labeled), _distinct(labeled, labels.codes)
    repeats = None
    if coordinates is not None:

        def points_of(some: Array) -> Points:
            return Points.of(coordinates[nodes.table.original(some)])

        leaders = first[first_repeats(points_of, labeled[first], labels.codes[first], unlabeled)]
        first, repeats = first[leaders == first], first[leaders != first]
    order = first[fair_order(labels.codes[first], rng)]
    population = unlabeled if 4 * len(unlabeled) > max(n, 40) else np.arange(n)
    sample = population[at_random(len(population), _SAMPLE_NODES, rng)]
    return Probes(labeled[order], labels.codes[order], labels.rows[order], sample, repeats)


def _distinct(nodes: Array, codes: Array) -> Array:
    """The position of one label for each node and class, less those outvoted at their node.

    Counted once each, a stray label would weigh as much as fifty others on the same node. A class
    that is outvoted everywhere keeps its labels.
    """
    _, first, votes = np.unique(
        nodes * (codes.max() + 1) + codes, return_index=True, return_counts=True
    )
    nodes, codes = nodes[first], codes[first]
    most = np.zeros(nodes.max() + 1, votes.dtype)
    np.maximum.at(most, nodes, votes)
    leads = votes == most[nodes]
    return first[leads | ~np.isin(codes, codes[leads])]
