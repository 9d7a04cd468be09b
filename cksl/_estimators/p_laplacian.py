"""The p-Laplacian classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import GraphClassifier
from cksl._geometry.pairwise import Pairwise
from cksl._inference.result import Result
from cksl._input.labels import Labels
from cksl._linalg.solvers.p_laplacian import p_harmonic


@documented
@dataclass(eq=False, repr=False)
class PLaplacianClassifier(GraphClassifier):
    """The scores that minimize ``Σ W_ij^p |f_i − f_j|^p`` with the labels clamped.

    Parameters
    ----------
    $kernel
    p : float
        The exponent, above 1 and at most 32. Above 2, the scores spike less around the labels.
    tol : float or "auto"
        Stop when a Newton step lowers the energy by less than this share; "auto" is 1e-10.
    max_iter : int or None
        The most Newton steps; None is 1000. Reaching it is an error.
    $common

    Attributes
    ----------
    $fitted
    n_iter_ : int
        The most Newton steps that any class took.
    """

    kernel: Any = "knn"
    _: KW_ONLY
    gamma: float | str = "auto"
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10
    p: float = 3.0
    tol: float | str = "auto"
    max_iter: int | None = None
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _learn(self, geometry: Pairwise, labels: Labels) -> Result:
        problem = self._bind(geometry, labels)
        graph = problem.geometry.matrix, problem.labeled, problem.targets
        return problem.average(self._record(p_harmonic(*graph, self.p, self.tol, self.max_iter)))
