"""The Poisson classifier."""

from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import GraphClassifier
from cksl._geometry.pairwise import Pairwise
from cksl._inference.result import Result
from cksl._input.labels import Labels
from cksl._linalg.solvers.laplacian import poisson


@documented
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

    def __init__(
        self,
        kernel: Any = "knn",
        *,
        gamma: float | str = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        n_neighbors: int = 10,
        tol: float | str = "auto",
        max_iter: int | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        unlabeled: Any = "auto",
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.unlabeled = unlabeled
        self.warm_start = warm_start
        self.verbose = verbose

    def _learn(self, geometry: Pairwise, labels: Labels) -> Result:
        problem = self._bind(geometry, labels)
        graph = problem.geometry.matrix, problem.components, problem.labeled, problem.targets
        return problem.average(self._record(poisson(*graph, self.tol, self.max_iter)))
