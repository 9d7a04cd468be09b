"""What each label would be predicted as if it were hidden, without refitting.

Every method here is Gaussian-process regression: f = C[:, l] a with a = (C_ll + s I)⁻¹ y, where C
is a function of K. Without label i, its prediction is y_i − a_i / [(C_ll + s I)⁻¹]_ii.
"""

import numpy as np

from cksl import _lapack
from cksl._linalg.solvers.small import eigh
from cksl._types import Array

LEAST_PRECISION = 1e-6  # of a label. Its noise is then so large that any more would change nothing
_FEW_NOISES = 3  # up to here, inverting for each costs less than one diagonalization
_ROUNDING = 1e-3  # a negative eigenvalue this small, beside C and the noise, is left as it is


def inverses(covariance: Array, noises: Array) -> Array:
    """(C + s I)⁻¹ for each noise s. Negative eigenvalues of C count as 0."""
    if len(noises) <= _FEW_NOISES:
        size = min(covariance.trace() / len(covariance), noises.min())
        shifts = np.append(_ROUNDING * size, noises)[:, None, None]
        shifted = np.add(covariance, shifts * np.eye(len(covariance)), order="C")
        if _lapack.cholesky(shifted[0]) and all(map(_lapack.invert, shifted[1:])):
            return shifted[1:]
    values, vectors = eigh(covariance)
    return vectors / (np.maximum(values, 0) + noises[:, None, None]) @ vectors.T


def inverse_of(covariance: Array, noises: Array) -> Array:
    """(C + diag(noises))⁻¹, for a C that has negative eigenvalues only by rounding."""
    shifted = np.array(covariance, np.float64, order="C")
    shifted.flat[:: len(shifted) + 1] += noises
    if _lapack.invert(shifted):
        return shifted
    scale = np.sqrt(np.outer(noises, noises))
    return inverses(covariance / scale, np.ones(1))[0] / scale


def remove_intercept(inverse: Array) -> None:
    """Take from (C + s I)⁻¹, in place, what a constant with a flat prior explains."""
    sums = inverse.sum(axis=1, keepdims=True)
    _lapack.subtract_product(inverse, sums, sums / sums.sum())


def held_out(covariance: Array, targets: Array, noises: Array) -> Array:
    """Held-out predictions of the targets, for each noise s.

    ``covariance`` is C[seen, rows], where the rows that are fitted come first among those seen.
    Those are predicted by leaving each out, and the rest from all of them.
    """
    count = covariance.shape[1]
    inverse = inverses(covariance[:count], noises)
    weights = inverse @ targets[:count]
    residuals = weights / inverse.diagonal(axis1=1, axis2=2)[..., None]
    return np.concatenate([targets[:count] - residuals, covariance[count:] @ weights], axis=1)


def response_of(covariance: Array, precision: float) -> Array:
    """A = C (I + precision · C)⁻¹, which takes the targets to the scores at the labels."""
    noise = 1 / max(precision, LEAST_PRECISION)
    inverse = inverses(covariance, np.array([noise]))[0]
    return noise * (np.eye(len(inverse)) - noise * inverse)


def leave_groups_out(
    scores: Array, targets: Array, response: Array, precision: float, groups: Array
) -> Array:
    """The scores of labeled rows if each of the ``groups`` in turn had no labels.

    With the scores s = A y of ``response_of``, those of a group g become
    (I − precision · A_gg)⁻¹ (s_g − A_gg y_g).
    """
    leverage = response.diagonal()[:, None]
    left_out = (scores - leverage * targets) / (1 - precision * leverage)
    for group in np.flatnonzero(np.bincount(groups) > 1):
        own = np.flatnonzero(groups == group)
        block = response[np.ix_(own, own)]
        others = scores[own] - block @ targets[own]
        left_out[own] = np.linalg.solve(np.eye(len(own)) - precision * block, others)
    return left_out
