"""The Poisson classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import GraphClassifier
from cksl._geometry.pairwise import Pairwise
from cksl._inference.result import Result
from cksl._input.labels import Labels
from cksl._linalg.solvers.laplacian import poisson


@documented
@dataclass(eq=False, repr=False)
class PoissonClassifier(GraphClassifier):
    """Poisson learning (Calder, Cook, Thorpe & Slepčev 2020).

    The labels are sources and sinks, (D − W) f = y, not boundary values, so the scores do not
    flatten out when labels are very few.

    Parameters
    ----------
    $kernel
    $iteration
    $common

    Attributes
    ----------
    $fitted
    $solved
    """

    kernel: Any = "knn"
    _: KW_ONLY
    gamma: float | str = "auto"
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10
    tol: float | str = "auto"
    max_iter: int | None = None
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _learn(self, geometry: Pairwise, labels: Labels) -> Result:
        problem = self._bind(geometry, labels)
        graph = problem.geometry.matrix, problem.components, problem.labeled, problem.targets
        return problem.average(self._record(poisson(*graph, self.tol, self.max_iter)))
