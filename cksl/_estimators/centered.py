"""The centered-kernel classifier."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from cksl._estimators.documentation import documented
from cksl._estimators.estimates import EstimatesAccuracy
from cksl._estimators.kernel_base import KernelClassifier
from cksl._geometry.base import Geometry
from cksl._geometry.spec import KernelSpec
from cksl._inference.checks import check_alpha, check_order
from cksl._inference.held_out import hold_out
from cksl._inference.problem import Problem, bind
from cksl._inference.result import Result
from cksl._inference.selection import GAPS, LabelSample, centered_filter, choose_alpha
from cksl._input.labels import Labels
from cksl._linalg.solvers.solve import solve
from cksl._linalg.solvers.system import System, clamped, in_units


@documented
@dataclass(eq=False, repr=False)
class CenteredKernelClassifier(EstimatesAccuracy, KernelClassifier):
    """Semi-supervised learning with a centered kernel (Mai & Couillet 2018).

    The scores f minimize fᵀ(αI − K)^order f with the labeled rows clamped, where K is the kernel
    matrix with its row and column means removed. Unlike Laplacian methods, it keeps gaining from
    unlabeled rows when the data is noisy and has many dimensions.

    Parameters
    ----------
    $kernel
    alpha : float or "auto"
        α as a multiple of the top eigenvalue of K. Just above 1 trusts the clusters of the data,
        and a large value only the labels. "auto" chooses by leave-one-out prediction. Much below 1
        the loss has no minimum, and a warning says so. With "auto", a sparse "precomputed" graph is
        first normalized by its degrees.
    order : int
        The power of αI − K, from 1 to 100. One so high that the scores fall apart gets a warning.
    label_weight : float
        The weight of the labels' squared error, in units of top(K)^order; inf clamps them.
    $solver
    $iteration
    $rank
    $common

    Attributes
    ----------
    $fitted
    alpha_, gamma_ : float
        The absolute α, and the gamma, that were used.
    rank_ : int or None
        The number of features of a low-rank fit.
    $solved
    """

    kernel: Any = "rbf"
    gamma: float | str = "auto"
    alpha: float | str = "auto"
    order: int = 1
    label_weight: float = math.inf
    solver: str = "auto"
    rank: int | str | None = "auto"
    _: KW_ONLY
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10
    tol: float | str = "auto"
    max_iter: int | None = None
    random_state: Any = 0
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _spec(self) -> KernelSpec:
        # A higher order, or an α nearer to the spectrum, would magnify the rounding.
        alpha: Any = self.alpha
        tame = self.order == 1 and (alpha == "auto" or alpha >= 1 + GAPS[0])
        spec = replace(super()._spec(), allow_float32=tame and self.tol == self.solver == "auto")
        return spec.normalized_if(alpha == "auto")

    def _learn(self, geometry: Geometry, labels: Labels) -> Result:
        alpha: Any = self.alpha
        problem = bind(geometry, labels, choosing=alpha == "auto")
        if sample := alpha == "auto" and LabelSample(problem):
            alpha = choose_alpha(sample, self.order, self.label_weight)
        self.alpha_ = float(alpha * problem.geometry.spectrum[1] * geometry.unit)
        self.gamma_, self.rank_ = geometry.gamma, geometry.rank

        system = self._system(problem, alpha, self.order)
        f = self._record(solve(system, problem.targets, self.solver, self.tol, self.max_iter))
        coefficients, held_out = system.coefficients(f), None
        if sample:
            function = centered_filter(alpha, self.order, self.label_weight)
            held_out = hold_out(
                problem, system, coefficients, partial(sample.covariance, function), 1
            )
        result = problem.expand(coefficients, held_out)

        def at_order(order: int) -> Result:
            system = self._system(problem, alpha, order)
            return problem.expand(system.coefficients(solve(system, problem.targets).f))

        if check_alpha(problem, alpha, self.label_weight):
            check_order(self.order, result, at_order, labels)
        return result

    def _system(self, problem: Problem, alpha: float, order: int) -> System:
        top, size = problem.geometry.spectrum[1], max(abs(alpha), 1.0)
        weight = in_units(self.label_weight, size, order)
        return clamped(
            problem.geometry.centered, problem.labeled, alpha * top, size * top, order, weight
        )
