"""The Poisson classifier."""

from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import KernelClassifier
from cksl._geometry.representations.choose import store
from cksl._inference.learned import Learned
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._linalg.solvers.laplacian import poisson


@documented
class PoissonClassifier(KernelClassifier):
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

    def _learn(self, table: Table, labels: Labels) -> Learned:
        graph = store(table, labels, self)
        parts = graph.connect()
        solution = poisson(graph.matrix, parts, graph.rows, graph.targets, self.tol, self.max_iter)
        return self._averaged(graph, self._record(solution))
