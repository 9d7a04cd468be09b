"""The nodes at which candidates are judged: some of the labeled ones, and a sample of the rest."""

from dataclasses import dataclass

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.scaling import Points
from cksl._inference.groups import fair_order, ranks_within
from cksl._inference.repeats import first_repeats
from cksl._inference.result import HeldOut
from cksl._input.labels import Labels
from cksl._runtime.sampling import at_random
from cksl._types import Array

_SAMPLE_ROWS = 2048  # enough for the spread and separation of a candidate's scores
_SURPLUS = 3  # a node may have this many times its share of the labels, as of a rare class
_JUDGED_LABELS = 1024  # enough to tell accuracy to within two points or so


@dataclass(frozen=True)
class Probes:
    """Each label's node, code and row, in ``fair_order``, and the nodes of a sample of rows."""

    labeled: Array
    codes: Array
    rows: Array
    sample: Array
    sample_rows: Array
    coordinates: Array | None = None  # of the labels, if the rows have a layout
    repeats: Array | None = None  # positions of the labels that a repeat stands for
    twins: tuple[Array, ...] = ()  # groups of the labels here, which are held out together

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
    """If few rows are unlabeled, the sample is of them all.

    ``coordinates`` has those of the rows, by which repeats are found.
    """
    node_of, codes, n = nodes.of(), labels.codes, len(nodes)
    inliers, labeled = np.flatnonzero(node_of >= 0), node_of[labels.rows]
    others = np.delete(inliers, np.searchsorted(inliers, labels.rows))
    # Where rows coincide by chance, as small counts do, a node has many unlabeled rows as well, and
    # its labels are independent. Labels beyond that number are duplicates of one record.
    by_chance = np.bincount(node_of[others], minlength=n) * (len(labeled) / max(len(others), 1))
    kept, leaders = _independent(labeled, codes, 1 + _SURPLUS * by_chance)
    repeats, subject = None, np.arange(len(codes))
    if coordinates is not None:

        def points_of(some: Array) -> Points:
            return Points.of(coordinates[nodes.table.original(some)])

        distinct, unlabeled = np.unique(leaders), np.delete(np.arange(n), labeled)
        first, of_any = first_repeats(points_of, labeled[distinct], codes[distinct], unlabeled)
        subject[distinct], stays = distinct[of_any], np.isin(leaders, distinct[first])
        kept, repeats = kept[stays], kept[~stays]
    order = kept[fair_order(codes[kept], rng)]
    population = others if 4 * len(others) > max(len(inliers), 40) else inliers
    sample = population[at_random(len(population), _SAMPLE_ROWS, rng)]
    known = labeled[order], codes[order], labels.rows[order]
    places = None if coordinates is None else coordinates[labels.rows[order]]
    subject = subject[order]
    shared = np.intersect1d(np.flatnonzero(np.bincount(subject) > 1), subject[:_JUDGED_LABELS])
    twins = tuple(np.flatnonzero(subject == own) for own in shared)
    return Probes(*known, node_of[sample], sample, places, repeats, twins)


def _independent(nodes: Array, codes: Array, most: Array) -> tuple[Array, Array]:
    """The positions of the labels to keep, and for each that of the first with its node and class.

    A node keeps about ``most``, in proportion to its classes' votes. So a stray label goes, where
    fifty copies count as one. A class that is outvoted everywhere keeps a label at each node.
    """
    _, first, pair, votes = np.unique(nodes * (codes.max() + 1) + codes, True, True, True)
    highest = np.zeros(len(most), votes.dtype)
    np.maximum.at(highest, nodes[first], votes)
    leads = votes[pair] == highest[nodes]
    allowed = np.rint(most[nodes] * votes[pair] / np.bincount(nodes)[nodes])
    allowed = np.maximum(allowed, leads | ~np.isin(codes, codes[leads]))
    kept = np.flatnonzero(ranks_within(pair) < allowed)
    return kept, first[pair[kept]]
