"""The Laplacian classifier."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import GraphClassifier
from cksl._geometry.pairwise import Pairwise
from cksl._inference import decision
from cksl._inference.checks import check_order
from cksl._inference.decision import Decision
from cksl._inference.result import Result
from cksl._inference.score_sample import ScoreSample
from cksl._input.labels import Labels
from cksl._linalg.solvers.laplacian import harmonic
from cksl._types import Array

_PLAIN_DECISIONS = {"class_mass": decision.class_mass, None: decision.argmax}


@documented
@dataclass(eq=False, repr=False)
class LaplacianClassifier(GraphClassifier):
    """Label propagation: the smoothest scores on a graph that agree with the labels.

    The defaults solve the equation of ``LabelPropagation`` (Zhu, Ghahramani & Lafferty 2003). An
    ``order`` above 1 gives the iterated Laplacian (Zhou & Belkin 2011).

    Parameters
    ----------
    $kernel
    laplacian : {"combinatorial", "symmetric", "random_walk", "geometric"}
        D − W, I − D^−½ W D^−½, I − D⁻¹ W, or that last one for the weights D⁻¹ W D⁻¹.
    order : int
        The power of the Laplacian, from 1 to 100. One so high that the scores fall apart gets a
        warning.
    label_weight : float
        The weight of the labels' squared error; inf clamps them.
    normalization : {"standard", "class_mass", None}
        How scores become classes: as in every other estimator; scaled so that each class's sum is
        in proportion to ``class_prior``, or equal; or compared as they are.
    $solver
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
    laplacian: str = "combinatorial"
    order: int = 1
    label_weight: float = math.inf
    normalization: str | None = "standard"
    solver: str = "auto"
    tol: float | str = "auto"
    max_iter: int | None = None
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _learn(self, geometry: Pairwise, labels: Labels) -> Result:
        problem = self._bind(geometry, labels)
        targets = problem.targets if self.normalization == "standard" else problem.one_hot
        graph = problem.geometry.matrix, problem.labeled, targets, self.laplacian
        options: dict = {"solver": self.solver, "tol": self.tol, "max_iter": self.max_iter}
        result = problem.average(
            self._record(harmonic(*graph, self.order, self.label_weight, **options))
        )

        def at_order(order: int) -> Result:
            return problem.average(harmonic(*graph, order, self.label_weight).f)

        check_order(self.order, result, at_order, labels)
        return result

    def _decide(self, sample: ScoreSample, prior: Array | None, result: Result) -> Decision:
        if self.normalization == "standard":
            return super()._decide(sample, prior, result)
        return _PLAIN_DECISIONS[self.normalization](sample, prior)
