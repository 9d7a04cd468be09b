"""The QLDS classifier."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from cksl._estimators.documentation import documented
from cksl._estimators.estimates import EstimatesAccuracy
from cksl._estimators.kernel_base import KernelClassifier
from cksl._geometry.base import Geometry
from cksl._geometry.predictors import LinearPredictor
from cksl._geometry.spec import KernelSpec
from cksl._inference.held_out import hold_out
from cksl._inference.problem import bind
from cksl._inference.result import Result
from cksl._inference.selection import LabelSample, choose_qlds, qlds_filter
from cksl._input.labels import Labels
from cksl._linalg.solvers.convexity import check_convex
from cksl._linalg.solvers.solve import solve
from cksl._linalg.solvers.system import qlds
from cksl._types import Array


@documented
@dataclass(eq=False, repr=False)
class QLDSClassifier(EstimatesAccuracy, KernelClassifier):
    """Quadratic low-density separation (Feofanov, Tiomoko & Virmaux 2023).

    The weights ω minimize α_l ‖y − X_l ω‖² − α_u ‖X_u ω‖² + n λ ‖ω‖² on centered data: they fit
    the labels while pushing unlabeled rows away from the boundary. α_u = 0 is the least-squares
    SVM, and α_l = 0 the centered kernel.

    Parameters
    ----------
    alpha_l, alpha_u : float or "auto"
        The weights of the labeled and the unlabeled rows. "auto" chooses from a grid. With
        that for alpha_u, a sparse "precomputed" graph is first normalized by its degrees.
    reg : float or "auto"
        λ as a multiple of the top eigenvalue of the centered kernel. "auto" is 1. The loss is
        convex whenever alpha_l ≥ 0 and alpha_u ≤ reg; a loss that is not convex is an error.
    selection : {"theory", "cv"}
        How "auto" chooses, from each pair's leave-one-out scores. "theory" weighs the pairs by how
        well those separate the classes, and takes the one that agrees most with that consensus.
        "cv" takes the highest leave-one-out accuracy.
    $kernel
    $solver
    $iteration
    $rank
    $common

    Attributes
    ----------
    $fitted
    alpha_l_, alpha_u_, reg_ : float
        The weights, and the absolute λ, that were used.
    coef_, intercept_ : ndarray
        For the linear kernel, ``decision_function(X)`` is ``X @ coef_.T + intercept_``.
    rank_ : int or None
        The number of features of a low-rank fit.
    $solved
    """

    alpha_l: float | str = "auto"
    alpha_u: float | str = "auto"
    reg: float | str = "auto"
    selection: str = "theory"
    kernel: Any = "linear"
    _: KW_ONLY
    gamma: float | str = "auto"
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10
    solver: str = "auto"
    rank: int | str | None = "auto"
    tol: float | str = "auto"
    max_iter: int | None = None
    random_state: Any = 0
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _spec(self) -> KernelSpec:
        return super()._spec().normalized_if(self.alpha_u == "auto")

    def _learn(self, geometry: Geometry, labels: Labels) -> Result:
        pair, reg = (self.alpha_l, self.alpha_u), 1.0 if isinstance(self.reg, str) else self.reg
        problem = bind(geometry, labels, choosing="auto" in pair)
        if sample := "auto" in pair and LabelSample(problem):
            pair = choose_qlds(sample, *pair, reg, self.selection, labels)
        self.alpha_l_, self.alpha_u_ = weights = float(pair[0]), float(pair[1])
        centered, top = problem.geometry.centered, problem.geometry.spectrum[1]
        self.reg_ = reg * top * geometry.unit
        self.gamma_, self.rank_ = geometry.gamma, geometry.rank

        check_convex(centered, problem.geometry.spectrum, problem.labeled, reg, *weights)
        # Dividing λ and the weights alike only multiplies the scores. Left large, they would round
        # away the identity in the system.
        size = max(reg, 1)
        reg, alpha_l, alpha_u = reg / size, weights[0] / size, weights[1] / size
        system = qlds(centered, problem.labeled, reg * top, alpha_l, alpha_u)
        f = self._record(solve(system, problem.targets, self.solver, self.tol, self.max_iter))
        coefficients, held_out = system.coefficients(f), None
        if sample:
            covariance = partial(sample.covariance, qlds_filter(reg, alpha_u, sample.least_gap))
            held_out = hold_out(problem, system, coefficients, covariance, alpha_l + alpha_u)
            held_out = held_out._replace(scores=held_out.scores / size)
        return problem.expand(coefficients / size, held_out)

    @property
    def coef_(self) -> Array:
        return self._hyperplanes()[0]

    @property
    def intercept_(self) -> Array:
        return self._hyperplanes()[1]

    def _hyperplanes(self) -> tuple[Array, Array]:
        self._check_fitted()
        if self.kernel != "linear" or not isinstance(self._predictor, LinearPredictor):
            raise AttributeError("coef_ and intercept_ need kernel='linear' and no integer rank.")
        weights, offset = self._predictor.in_original_units()
        coef, intercept = (weights @ self._decision.weights).T, self._decision.logits(offset)
        if self._used_columns is not None:
            coef, narrow = np.zeros((len(coef), self.n_features_in_)), coef
            coef[:, self._used_columns] = narrow[:, :-1]
        if len(self.classes_) == 2:
            return np.diff(coef, axis=0), np.diff(intercept)
        return coef, intercept
