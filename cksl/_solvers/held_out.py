"""What each label would be predicted as if it were hidden, without refitting.

Every method here is Gaussian-process regression: f = C[:, l] a with a = (C_ll + s I)⁻¹ y, where C
is a function of K. Without label i, its prediction is y_i − a_i / [(C_ll + s I)⁻¹]_ii.
"""

import numpy as np

from cksl._solvers.small import eigh
from cksl._types import Array


def held_out(covariance: Array, targets: Array, noises: Array) -> tuple[Array, Array]:
    """Held-out predictions of the targets, and the weights a, for each noise s.

    ``covariance`` is C[seen, rows], where the rows that are fitted come first among those seen.
    Those are predicted by leaving each out, and the rest from all of them.
    """
    count = covariance.shape[1]
    values, vectors = eigh(covariance[:count])
    inverse = 1 / (np.maximum(values, 0) + np.reshape(noises, (-1, 1)))
    weights = vectors @ (inverse[:, :, None] * (vectors.T @ targets[:count]))
    left_out = targets[:count] - weights / (inverse @ (vectors**2).T)[:, :, None]
    return np.concatenate([left_out, covariance[count:] @ weights], axis=1), weights
