"""What every view offers: a few covariances between nodes, and scores under any mix of them.

A view is asked about *sources*: the rows of a sparse matrix A with a column per node, each of which
averages a few nodes. It does not know that these are the labeled ones.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from cksl._geometry.predictors import Predictor
from cksl._types import Array


class Covariance(NamedTuple):
    """Two blocks of a covariance C between nodes, and the noise to assume in a regression on it."""

    among_sources: Array  # A C Aᵀ
    at_probes: Array  # (C Aᵀ)[probes]
    noise: float  # in units of the prior variance of a score


class View(ABC):
    """Covariances between the nodes, one for each of the view's filters."""

    max_sources = 1024  # a regression on this many takes a few hundredths of a second
    is_graph = False  # then any number of nodes cost the same, and some may not be reached

    def reached(self, nodes: Array) -> Array:
        """Whether a path joins each node to one of these, in a view that is a graph."""
        raise NotImplementedError

    @abstractmethod
    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        """Each covariance that can tell this many classes apart, by the name of its filter."""

    @abstractmethod
    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        """The predictor of Σ C_filter Aᵀ weights[filter] + offset, and its scores on the nodes."""


def support(sources: Any, dtype: Any) -> tuple[Array, Any]:
    """The nodes that the sources average, and the sources as a matrix over just those."""
    nodes, columns = np.unique(sources.indices, return_inverse=True)
    parts = (sources.data.astype(dtype), columns, sources.indptr)
    return nodes, sparse.csr_array(parts, shape=(sources.shape[0], len(nodes)))
