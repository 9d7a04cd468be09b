"""The scores of QLDS on two Gaussian classes with any shared covariance.

Each row has a weight d (α_l or −α_u), a centered label ỹ (0 if unlabeled) and a centered class t
(−c2 or c1). There are four kinds of row, so an average ⟨·⟩ over the rows has four terms. Leaving a
row out of the fit scales its residual by a = 1/(1 + κd), and the fit sees the covariance through
(λ + e s_j)⁻¹, with e = ⟨da⟩. docs/theory.md has the system in full.

Source: the loss is that of Feofanov, Tiomoko & Virmaux (2023). The limit comes from a
leave-one-out argument and is confirmed by simulation, not proved.
"""

import numpy as np
from numpy.typing import ArrayLike

from cksl._roots import leverage_roots
from cksl._types import Array
from cksl.theory._domains import POSITIVE, REAL
from cksl.theory._scores import ScoreDistribution

# Rounding leaves a covariance this far from symmetric or semidefinite, relative to its largest
# entry, when it was computed in float32.
_COVARIANCE_TOLERANCE = 1e-5


def qlds_scores(
    mean_difference: ArrayLike,
    n_labeled: tuple[int, int],
    n_unlabeled: tuple[int, int],
    *,
    reg: ArrayLike,
    alpha_l: ArrayLike = 0.0,
    alpha_u: ArrayLike = 1.0,
    covariance: ArrayLike = 1.0,
    new_rows: bool = False,
) -> ScoreDistribution:
    """Return the distribution of the raw scores of linear QLDS.

    The score of x is wᵀ(x − x̄), with w = (λI + (α_l X_lᵀX_l − α_u X_uᵀX_u)/n)⁻¹ X_lᵀy/n.

    Parameters
    ----------
    mean_difference : array_like of shape (n_features,)
        μ_2 − μ_1.
    n_labeled, n_unlabeled : (int, int)
        Rows of class 1 and of class 2 in each set.
    reg : float or array_like
        Absolute λ. `QLDSClassifier` takes it divided by the top eigenvalue of XᵀX/n.
    alpha_l, alpha_u : float or array_like, default=0 and 1
        Weights of the labeled and unlabeled terms, broadcast with `reg`.
    covariance : float or array_like, default=1.0
        Within either class: one variance, one for each feature, or a matrix.
    new_rows : bool, default=False
        Describe rows that the fit has not seen, rather than its unlabeled rows.

    Returns
    -------
    ScoreDistribution
        Its `prior` is the share of class 1 among the unlabeled rows.

    Raises
    ------
    ValueError
        If the loss is not convex at one of the settings.

    Examples
    --------
    >>> import numpy as np
    >>> from cksl.theory import qlds_scores
    >>> scores = qlds_scores(np.full(400, 0.125), (100, 100), (500, 500), reg=3.2)
    >>> print(f"{scores.accuracy():.3f}")
    0.859
    """
    spectrum, signal = _diagonalize(mean_difference, covariance)
    counts = np.append(_pair("n_labeled", n_labeled), _pair("n_unlabeled", n_unlabeled))
    n = counts.sum()
    share = counts / n
    t = np.array([0, 1, 0, 1]) - share[1] - share[3]
    y = 2 * np.array([-counts[1], counts[0], 0, 0]) / (counts[0] + counts[1])

    def mean(values: Array) -> Array:
        return (share * values).sum(axis=-1, keepdims=True)

    def total(values: Array) -> Array:
        return values.sum(axis=-1, keepdims=True)

    # From here on, the last axis runs over the four kinds of row or over the spectrum.
    columns = (
        POSITIVE.array("reg", reg),
        REAL.array("alpha_l", alpha_l),
        REAL.array("alpha_u", alpha_u),
    )
    settings = np.stack(np.broadcast_arrays(*columns), axis=-1)
    d = settings[..., [1, 1, 2, 2]] * [1, 1, -1, -1]
    rows = np.ascontiguousarray(settings.reshape(-1, 3))
    kappa = leverage_roots(spectrum, spectrum.size / n, share[2:].sum(), rows)
    kappa = kappa.reshape(*settings.shape[:-1], 1)
    a = 1 / (1 + kappa * d)
    resolvent = 1 / (settings[..., :1] + mean(d * a) * spectrum)
    q1, q2 = total(signal * resolvent), total(signal * spectrum * resolvent**2)
    eta = total((spectrum * resolvent) ** 2) / n
    t_tilde = t - mean(a * t) / mean(a)
    curvature = 1 + q1 * mean(a * d * t * t_tilde)
    _require_convex(curvature[..., 0] > 0, settings)  # a NaN from the root fails this too

    beta = mean(a * t_tilde * y) / curvature
    means = t * q1 * beta
    intercept = mean(a * (y - d * means)) / mean(a)
    residual = a * (y - intercept - d * means)
    std = np.sqrt((beta**2 * q2 + eta * mean(residual**2)) / (1 - eta * mean((d * a) ** 2)))
    if not new_rows:
        means, std = a * (means - kappa * intercept), a * std
    prior = counts[2] / (counts[2] + counts[3])
    return ScoreDistribution(means[..., 2][()], means[..., 3][()], std[..., -1][()], float(prior))


def _pair(name: str, counts: tuple[int, int]) -> Array:
    if np.shape(counts) != (2,):
        raise ValueError(f"{name}={counts!r} is not valid; pass the counts of the two classes.")
    return POSITIVE.array(name, counts)


def _diagonalize(mean_difference: ArrayLike, covariance: ArrayLike) -> tuple[Array, Array]:
    """Return the covariance's eigenvalues, and the squared mean difference along each."""
    shift = REAL.array("mean_difference", mean_difference)
    matrix = REAL.array("covariance", covariance)
    p = shift.size
    if shift.ndim != 1 or p == 0 or matrix.shape not in [(), (p,), (p, p)]:
        raise ValueError(
            f"mean_difference has shape {shift.shape} and covariance {matrix.shape}; pass a vector "
            "of p values, and a number, p variances or a p by p matrix."
        )
    tolerance = _COVARIANCE_TOLERANCE * np.abs(matrix).max()
    if matrix.ndim == 2:
        spectrum, basis = np.linalg.eigh(matrix)
        shift = shift @ basis
    else:
        spectrum = np.broadcast_to(matrix, p)
    if spectrum.min() <= -tolerance or np.abs(matrix - matrix.T).max() > tolerance:
        raise ValueError(
            f"covariance is asymmetric, zero or indefinite (least eigenvalue {spectrum.min():g}); "
            "pass a symmetric, positive semidefinite one."
        )
    return np.maximum(spectrum, 0.0), shift**2


def _require_convex(convex: Array, settings: Array) -> None:
    if not convex.all():
        reg, alpha_l, alpha_u = settings[~convex][0]
        raise ValueError(
            f"The loss is not convex at reg={reg:g}, alpha_l={alpha_l:g}, alpha_u={alpha_u:g}; "
            "raise reg or lower alpha_u."
        )
