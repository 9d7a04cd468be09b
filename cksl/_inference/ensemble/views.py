"""What every view offers: a few covariances between rows, and scores under any mix of them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from cksl._geometry.predictors import Predictor
from cksl._inference.ensemble.candidates import Covariance
from cksl._inference.ensemble.groups import Groups
from cksl._types import Array


@dataclass(frozen=True)
class Probes:
    """The labels, in ``fair_order``, and the rows at which candidates are judged."""

    rows: Array
    codes: Array
    judged: Array  # the first of ``rows``
    sample: Array


class View(ABC):
    """Covariances C_1, C_2, ... between all the rows and the ``groups`` of labels."""

    groups: Groups

    @abstractmethod
    def covariances(self) -> list[Covariance]:
        """Each C_i at the probes."""

    @abstractmethod
    def extend(self, weights: Array, mean: Array) -> tuple[Predictor, Array]:
        """The predictor for Σ C_i · weights[i] − mean, and its scores on the rows."""
