"""What held-out labels say of a linear method, whatever the shape of the classes.

    held out      without its own label, row i scores u_i = (f_i − h_i y_i)/(1 − α_l h_i)
    separation    Δ = √2 Φ⁻¹(AUC): that of two Gaussians that rank the labels as the u_i do
    label noise   fits to random signs show how much of the scores' variance more labels remove

The noise passes through the same resolvent as the labels, and so through the data's own spectrum.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import erfcx, ndtri

from cksl._inference import defaults
from cksl._inference.calibration import Calibration
from cksl._inference.held_out import solved_response
from cksl._inference.leave_one_out import leave_groups_out
from cksl._inference.problem import Problem
from cksl._inference.score_sample import sample_scores
from cksl._inference.selection import LabelSample, choose_alpha
from cksl._input.labels import Labels
from cksl._linalg.solvers.solve import solve
from cksl._linalg.solvers.system import qlds
from cksl._types import Array

# Each label that is left out costs a right-hand side; this many give σ to about 3%.
_MOST_LEFT_OUT = 512
_SIDES_PER_SOLVE = 64  # bounds the memory of an iterative solve
_NOISE_FITS = 16  # their mean variance is then known better than the separation is
# The share of the variance within a class that is put down to label noise. Near 1 its estimate
# would promise anything, so unlimited labels at most double Δ; at 0 no mixture fits.
_LEAST_NOISE, MOST_NOISE = 1e-6, 0.75


@dataclass(frozen=True)
class LeftOut:
    """Some labeled rows' scores as new rows, up to a constant, and their classes.

    `influence[i, j]` is what label j adds to the first score of row i, or NaN if it is not known.
    """

    scores: Array
    codes: Array
    influence: Array

    def separation(self) -> float:
        """Return Δ for α_l = 0 from the ranks, which skewed scores and outliers do not mislead."""
        measured, error = _separation_of(self._signs()), self._error()
        # The mean of N(measured, error²) above zero: labels that show nothing do not prove Δ = 0.
        return float(measured + error * math.sqrt(2 / math.pi) / erfcx(-measured / error / 2**0.5))

    def belies(self, expected: float) -> bool:
        """Whether Δ is nearer to 0 than to the ``expected``, and two standard errors under it."""
        signs = self._signs()
        expected = min(expected, _separation_of(np.ones_like(signs)))  # the most that they can show
        return _separation_of(signs) < expected - max(expected / 2, 2 * self._error())

    def _error(self) -> float:
        return math.sqrt(np.sum(1 / np.bincount(self.codes)))

    def _signs(self) -> Array:
        """For each pair of labels of two classes, 1 if they rank rightly and −1 if wrongly."""
        # Two rows are compared with neither label, or near ties would all fall the wrong way.
        without = self.scores[:, :1] - self.influence
        leads = (without - without.T)[np.ix_(self.codes == 1, self.codes == 0)]
        return np.sign(leads[~np.isnan(leads)])


def _separation_of(signs: Array) -> float:
    auc = (1 + signs.sum() / (signs.size + 1)) / 2  # one tie more keeps Δ finite
    return float(2**0.5 * ndtri(auc))


def chosen_alpha(problem: Problem) -> float:
    """Return the α that `CenteredKernelClassifier` chooses, in the units of the problem's K."""
    return choose_alpha(LabelSample(problem), 1, math.inf) * problem.geometry.spectrum[1]


def first_share(problem: Problem, labels: Labels, alpha: float) -> float:
    """Return the first class's share of the unlabeled rows, as the estimators judge it."""
    system = qlds(problem.geometry.centered, problem.labeled, alpha, 0, 1)
    result = problem.expand(system.coefficients(solve(system, problem.targets).f))
    scores_at = partial(result.nodes.whole.take, then=result.predictor)
    calibration = Calibration(sample_scores(result, labels, scores_at), result.radius)
    decision = calibration.decide(defaults.settings("decision", calibration.traits))
    return float(decision.probabilities(calibration.sample.unlabeled)[:, 0].mean())


def measure_separations(problem: Problem, labels: Labels, alpha: float) -> tuple[float, ...]:
    """Return Δ on held-out labels: at this α, for the labels alone, and with unlimited labels."""
    y = np.diff(problem.targets)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(y), _NOISE_FITS))
    noise = 2 * labels.codes.std() * signs  # as large as the centered labels
    left_out = leave_out(problem, np.c_[y, noise], alpha, 0, 1)
    centered, supervised = left_out.separation(), leave_out(problem, y, alpha, 0, 0).separation()

    # Noise along the scores themselves only rescales them, so it does not count.
    covariance = np.cov(left_out.scores.T)
    total = max(covariance[0, 0], np.finfo(float).tiny)
    across = np.mean(covariance.diagonal()[1:] - covariance[0, 1:] ** 2 / total)
    within = total / (1 + left_out.codes.var() * centered**2)
    limit = centered / math.sqrt(1 - np.clip(across / within, _LEAST_NOISE, MOST_NOISE))
    return centered, supervised, limit


def leave_out(problem: Problem, y: Array, ridge: float, alpha_l: float, alpha_u: float) -> LeftOut:
    """Return the held-out scores of QLDS, with a column for each column of the targets `y`."""
    system = qlds(problem.geometry.centered, problem.labeled, ridge, alpha_l, alpha_u)
    codes = problem.targets[: len(problem.nodes)].argmax(axis=1)
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(codes == code)) for code in (0, 1)]
    chosen = np.concatenate([members[: _MOST_LEFT_OUT // 2] for members in classes])
    fitted = system.inner.product(system.coefficients(solve(system, y).f))[problem.labeled]
    count, solves = len(chosen), math.ceil(len(chosen) / _SIDES_PER_SOLVE)
    scores, influence = np.empty((count, y.shape[1])), np.full((count, count), np.nan)
    for first in range(solves):
        some = chosen[part := slice(first, None, solves)]  # so that it has both classes
        response, alone = solved_response(problem, system, some, "auto"), np.arange(len(some))
        scores[part] = leave_groups_out(fitted[some], y[some], response, alpha_l, alone)
        influence[part, part] = response * y[some, 0]
    return LeftOut(scores, codes[chosen], influence)
