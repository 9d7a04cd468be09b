"""Keep the cost of a fit from growing with the number of labels.

A view pays for each label that it regresses on. Beyond a limit, nearby labels of one class are
pooled, and a group counts as one observation of the mean score of its nodes, the surer the larger
it is. Within the limit every group is one label, and the regression is exact.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from cksl._runtime.rows import squared_norms
from cksl._types import Array

_LEAST_GROUPS = 2  # for each class, so that one can be left out


def ranks_within(codes: Array) -> Array:
    """For each code, how many earlier ones equal it."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def fair_order(codes: Array, rng: np.random.Generator) -> Array:
    """A random order of the labels whose every prefix, past the first few, has all the classes."""
    order = rng.permutation(len(codes))
    return order[np.argsort(np.minimum(ranks_within(codes[order]), _LEAST_GROUPS), kind="stable")]


@dataclass(frozen=True)
class Groups:
    """Label i is in group ``member[i]``. Group g has the class ``codes[g]``."""

    member: Array
    codes: Array
    averaging: Any  # the sparse groups × nodes matrix that takes each group's mean

    @classmethod
    def deal(
        cls, nodes: Array, codes: Array, limit: int, n: int, coordinates: Array | None = None
    ) -> Self:
        """Deal each class's labels into its share of about ``limit`` groups, among n nodes.

        The labels must be in random order. With their ``coordinates``, near ones go together.
        """
        counts = np.bincount(codes)
        sizes = np.minimum(np.maximum(limit * counts // len(codes), _LEAST_GROUPS), counts)
        member = (np.cumsum(sizes) - sizes)[codes] + ranks_within(codes) % sizes[codes]
        if coordinates is not None:
            for code in np.flatnonzero((sizes > _LEAST_GROUPS) & (counts > sizes)):
                _gather(member, np.flatnonzero(codes == code), sizes[code], coordinates)
        weights = 1 / np.bincount(member)[member]
        averaging = sparse.csr_array((weights, (member, nodes)), shape=(sizes.sum(), n))
        return cls(member, np.repeat(np.arange(len(counts)), sizes), averaging)


def _gather(member: Array, labels: Array, groups: int, coordinates: Array) -> None:
    """Move each of the ``labels`` to the group of the nearest among the first ``groups`` of them.

    Two halves do so apart. Otherwise, to leave a group out would be to leave a whole region without
    labels, and its held-out scores would be worse than those of any unlabeled row.
    """
    for half in (0, 1):
        seeds, others = labels[half:groups:2], labels[groups + half :: 2]
        centers = coordinates[seeds]
        nearness = coordinates[others] @ centers.T - squared_norms(centers) / 2
        member[others] = member[seeds[nearness.argmax(axis=1)]]
