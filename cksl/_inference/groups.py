"""Keep the cost of a fit from growing with the number of labels.

A view pays for each label that it regresses on. Beyond a limit, labels of one class are pooled, and
a group counts as one observation of the mean score of its nodes. Within the limit every group is
one label, and the regression is exact.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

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
    def deal(cls, nodes: Array, codes: Array, limit: int, n: int) -> Self:
        """Deal each class's labels into its share of about ``limit`` groups, among n nodes."""
        counts = np.bincount(codes)
        sizes = np.minimum(np.maximum(limit * counts // len(codes), _LEAST_GROUPS), counts)
        member = (np.cumsum(sizes) - sizes)[codes] + ranks_within(codes) % sizes[codes]
        weights = 1 / np.bincount(member)[member]
        averaging = sparse.csr_array((weights, (member, nodes)), shape=(sizes.sum(), n))
        return cls(member, np.repeat(np.arange(len(counts)), sizes), averaging)
