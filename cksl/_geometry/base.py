"""What a method may ask of a geometry: all that a kernel estimator knows of X before it sees y."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cksl._geometry.nodes import Nodes
from cksl._geometry.predictors import Predictor
from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers.extremes import extremes
from cksl._types import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Geometry(ABC):
    """The centered kernel K among some nodes, and a way to extend its scores to new rows."""

    nodes: Nodes
    gamma: float | None = None  # in the units of X
    unit: float = 1  # the kernel matrix in the units of X is this multiple of K

    @property
    @abstractmethod
    def centered(self) -> Operator:
        """K."""

    @abstractmethod
    def extend(self, coefficients: Array) -> tuple[Predictor, Array | None]:
        """The predictor of K · coefficients, and the nodes' scores if they come cheaper here."""

    @property
    def rank(self) -> int | None:
        """The number of features, if K is held by those."""
        return None

    @property
    def predicts_its_nodes(self) -> bool:
        """Whether the predictor of ``extend`` gives the nodes the scores that they have."""
        return True

    def to_scores(self, values: Array, nodes: Array) -> Array:
        """The scores of some nodes, from their rows of K · coefficients."""
        return values

    def _extremes(self) -> tuple[float, float]:
        return extremes(self.centered)

    @cached_property
    def spectrum(self) -> tuple[float, float]:
        """The bottom and the top eigenvalue of K."""
        bottom, top = map(float, self._extremes())
        if top <= 100 * np.finfo(self.nodes.table.dtype).eps * abs(bottom):
            raise ValueError(
                "The centered kernel has no positive eigenvalue. The kernel must give affinities, "
                "not distances, and must not be constant: check kernel and gamma."
            )
        return bottom, top
