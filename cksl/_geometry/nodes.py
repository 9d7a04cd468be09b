"""Which rows of X a method works on, and the one mapping from rows to those nodes and back.

A *row* is a position in X as the user gave it. A *node* is a position in a kernel or a graph.
"""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from cksl._geometry.copies import find_originals
from cksl._geometry.predictors import ExactMatch, Predictor
from cksl._geometry.summary import Summary, summarize
from cksl._input.table import Table
from cksl._runtime.rows import hash_rows
from cksl._types import Array


class Nodes:
    """The rows of ``whole`` that are nodes, as ``table``.

    If ``protected`` names some rows, which are the labeled ones, grossly distant rows other than
    those are set aside, and ``inliers`` are the rest. With ``merge``, the copies of a row, exact or
    near, share a node.
    """

    def __init__(self, whole: Table, protected: Array | None = None, merge: bool = False) -> None:
        self.whole = self.inliers = whole
        self.has_features = protected is not None  # whose distances mean something
        if protected is not None:
            self.summary = summarize(whole, protected)
            self.inliers = self.summary.table
        self.table = self.inliers
        self._original: Array | None = None  # for each row, the copy of it that is the node
        if merge:
            rows = self.rows()
            originals = find_originals(self.inliers, self.hashes[rows], self.summary)
            self.table = self.inliers.only(np.unique(originals))
            self._original = np.arange(whole.n)
            self._original[rows] = rows[originals]

    def __len__(self) -> int:
        return self.table.n

    @cached_property
    def summary(self) -> Summary:
        """The mean and the spread of the inliers."""
        return summarize(self.inliers)

    @cached_property
    def hashes(self) -> Array:
        """A hash of each row of X."""
        return np.asarray(self.whole.map(hash_rows))

    def of(self, rows: Array | None = None) -> Array:
        """The node of each of these rows, or of all rows; −1 for a row that has none."""
        rows = np.arange(self.whole.n) if rows is None else rows
        rows = rows if self._original is None else self._original[rows]
        nodes = self.table.position(rows)
        return np.where(self.table.original(nodes) == rows, nodes, -1)

    def rows(self) -> Array:
        """The row that each node is."""
        return self.table.original(np.arange(len(self)))

    def only(self, kept: Array) -> Self:
        """Just these nodes, which must rise. The rows of the others are set aside."""
        nodes = copy(self)
        nodes.table = self.table.only(kept)
        return nodes

    def rows_of(self, marked: Array) -> Array:
        """The rows whose node is marked in this mask."""
        nodes = self.of()
        return np.flatnonzero(marked[nodes] & (nodes >= 0))

    def to_rows(self, scores: Array, predictor: Predictor) -> Array:
        """Each row's score: that of its node, or the predictor's if it has none."""
        if len(self) == self.whole.n:
            return scores
        nodes = self.of()
        scores, aside = scores[nodes], np.flatnonzero(nodes < 0)
        if len(aside):
            scores[aside] = self.whole.only(aside).map(predictor, predictor.block)
        return scores

    def matching(self, scores: Array, labeled: Array, otherwise: Predictor) -> ExactMatch:
        """The predictor that gives a training row its node's score, and asks ``otherwise`` else.

        If equal rows are separate nodes, one that is not among the ``labeled`` nodes answers.
        """
        nodes = self.of()
        rows = np.flatnonzero(nodes >= 0)
        rows = rows[np.argsort(np.isin(nodes[rows], labeled), kind="stable")]
        hashes, first = np.unique(self.hashes[rows], return_index=True)
        return ExactMatch(hashes, scores[nodes[rows[first]]], otherwise)
