"""Keep the cost of a fit from growing with the number of labels.

A view pays for each label it regresses on. Beyond a limit, labels of one class are pooled, and a
group counts as one observation of the mean score of its rows. Within the limit every group is one
label, and the regression is exact.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from cksl._types import Array

_LEAST_GROUPS = 2  # for each class, so that one can be left out


def _ranks(codes: Array) -> Array:
    """How many earlier labels have the same class."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def fair_order(codes: Array, rng: np.random.Generator) -> Array:
    """A random order of the labels whose every prefix, past the first few, has all the classes."""
    order = rng.permutation(len(codes))
    return order[np.argsort(np.minimum(_ranks(codes[order]), _LEAST_GROUPS), kind="stable")]


@dataclass(frozen=True)
class Groups:
    """The label at ``rows[i]`` is in the group ``member[i]``, of the class ``codes[member[i]]``."""

    rows: Array
    member: Array
    codes: Array

    @classmethod
    def deal(cls, rows: Array, codes: Array, limit: int) -> Self:
        """Deal each class's labels into its share of about ``limit`` groups."""
        counts = np.bincount(codes)
        sizes = np.minimum(np.maximum(limit * counts // len(codes), _LEAST_GROUPS), counts)
        member = (np.cumsum(sizes) - sizes)[codes] + _ranks(codes) % sizes[codes]
        return cls(rows, member, np.repeat(np.arange(len(counts)), sizes))

    def averaging(self, dtype: Any) -> Any:
        """The sparse groups × labels matrix that takes each group's mean."""
        weights = (1 / np.bincount(self.member)).astype(dtype)[self.member]
        return sparse.csr_array((weights, (self.member, np.arange(len(self.member)))))
