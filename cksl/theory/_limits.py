"""The squared separation Δ² that each way of using the data reaches.

An estimate of μ_2 − μ_1 that is worth a share r of the rows, all labeled, gives

    Δ² = S τ r / (c0 + τ r),      τ = c1 c2 S.

The methods differ only in r. A labeled row counts in full; an unlabeled one counts for nothing
(labels only), for the part of its label that a linear function of its score explains (centered
kernel), or for the part that its posterior mean explains (Bayes). All arguments are for noise of
unit variance.
"""

import math

import numpy as np
from scipy.special import expit, logit, roots_hermitenorm

# The integrand is a smooth sigmoid; this many Gauss–Hermite nodes give Δ² to about 1e-9.
_QUADRATURE_NODES = 201
# The Bayes iteration is slowest at the phase transition with almost no labels, where its error
# falls as 1/steps. Elsewhere it stops after some tens of steps.
_MAX_BAYES_STEPS = 100_000


def supervised(snr: float, prior: float, c0: float, cu: float) -> float:
    """Return Δ² for the difference of the labeled class means: the limit α → ∞."""
    return _from_share(1 - cu, snr, prior, c0)


def spectral(snr: float, prior: float, c0: float, cu: float) -> float:
    """Return Δ² for the top eigenvector of K_uu: the limit as α falls to the spike."""
    v = prior * (1 - prior)
    tau = v * snr
    return max(cu * tau**2 - c0, 0.0) / (v * (cu * tau + c0))


def centered(snr: float, prior: float, c0: float, cu: float) -> float:
    """Return Δ² at the optimal α, from r = c_l + c_u x/(1 + x), a quadratic in x = c1 c2 Δ²."""
    v = prior * (1 - prior)
    tau = v * snr
    linear, constant = c0 + (1 - cu) * tau - tau**2, (1 - cu) * tau**2
    radical = math.sqrt(linear**2 + 4 * (c0 + tau) * constant)
    if linear > 0:
        return 2 * constant / (radical + linear) / v
    return (radical - linear) / (2 * (c0 + tau)) / v


def bayes(snr: float, prior: float, c0: float, cu: float) -> float:
    """Return Δ² for the posterior: the largest fixed point, reached from above."""
    nodes, weights = roots_hermitenorm(_QUADRATURE_NODES)
    weights /= weights.sum()
    squared = snr
    for _ in range(_MAX_BAYES_STEPS):
        # The posterior probability of class 1, averaged over the rows of class 2.
        confusion = weights @ expit(logit(prior) - squared / 2 - np.sqrt(squared) * nodes)
        lowered = _from_share(max(1 - cu * confusion / prior, 0.0), snr, prior, c0)
        if lowered >= squared:
            break
        squared = lowered
    return squared


def _from_share(share: float, snr: float, prior: float, c0: float) -> float:
    signal = prior * (1 - prior) * snr * share
    return snr * signal / (c0 + signal)
