"""Roots of the scalar equations behind the theory and the norm-constrained solver.

Stieltjes     α δ² + (α + c0 − c_u) δ + c0 = 0, on the branch that increases with α
leverage      κ = c0 · mean_j s_j / (λ + e s_j),  e = c_l α_l/(1 + κ α_l) − c_u α_u/(1 − κ α_u)
secular       Σ_j c_j² / (t + gap_j)² = norm²

The symbols are those of docs/theory.md. Where an equation has no root the answer is NaN, and the
caller words the error.
"""

import numpy as np

from libc.math cimport NAN, copysign, fabs, fmax, sqrt

# At a relative distance ε from the edge of the bulk the leverage iteration needs about 20/√ε
# steps, so this many resolve λ down to ε = 1e-8.
cdef Py_ssize_t MAX_LEVERAGE_STEPS = 200_000


cdef struct Stieltjes:
    double delta
    double theta
    double radical


cdef Stieltjes stieltjes_at(double alpha, double c0, double cu) noexcept nogil:
    """Solve the Stieltjes equation in the forms that never subtract like magnitudes."""
    cdef double lower = (sqrt(cu) - sqrt(c0)) ** 2
    cdef double upper = (sqrt(cu) + sqrt(c0)) ** 2
    cdef double offset = alpha - c0 - cu
    cdef double linear = alpha + (c0 - cu)
    cdef Stieltjes root
    if lower < alpha < upper:
        root.delta = root.theta = root.radical = NAN
        return root
    root.radical = copysign(sqrt(fabs(alpha - lower)) * sqrt(fabs(alpha - upper)), offset)
    root.theta = 2 * c0 / (offset + root.radical)
    if (linear > 0) == (offset > 0):
        root.delta = -2 * c0 / (linear + root.radical)
    else:
        root.delta = (root.radical - linear) / (2 * alpha)
    return root


def stieltjes_roots(const double[::1] alphas, double c0, double cu):
    """Return the rows δ, θ = −δ/(1 + δ) and R, with one column for each α; NaN in the bulk."""
    roots = np.empty((3, alphas.shape[0]))
    cdef double[:, ::1] out = roots
    cdef Stieltjes root
    cdef Py_ssize_t i
    with nogil:
        for i in range(alphas.shape[0]):
            root = stieltjes_at(alphas[i], c0, cu)
            out[0, i] = root.delta
            out[1, i] = root.theta
            out[2, i] = root.radical
    return roots


cdef double leverage_at(
    const double[::1] spectrum, double c0, double cu, double reg, double alpha_l, double alpha_u
) noexcept nogil:
    """Iterate from κ = 0. The map increases, so it rises to the smallest root or meets a pole."""
    cdef double kappa = 0, weight, denominator, total
    cdef Py_ssize_t j
    for _ in range(MAX_LEVERAGE_STEPS):
        if 1 + kappa * alpha_l <= 0 or 1 - kappa * alpha_u <= 0:
            return NAN
        weight = (1 - cu) * alpha_l / (1 + kappa * alpha_l) - cu * alpha_u / (1 - kappa * alpha_u)
        total = 0
        for j in range(spectrum.shape[0]):
            denominator = reg + weight * spectrum[j]
            if denominator <= 0:
                return NAN
            total += spectrum[j] / denominator
        total *= c0 / spectrum.shape[0]
        if total <= kappa:
            return kappa
        kappa = total
    return NAN


def leverage_roots(
    const double[::1] spectrum, double c0, double cu, const double[:, ::1] settings
):
    """Return κ for each row (λ, α_l, α_u) of `settings`; NaN where λ is in or below the bulk.

    `spectrum` holds the eigenvalues s_j of the covariance, or any sample of their distribution.
    """
    if settings.shape[1] != 3:
        raise ValueError(f"settings has {settings.shape[1]} columns; pass reg, alpha_l, alpha_u.")
    roots = np.empty(settings.shape[0])
    cdef double[::1] out = roots
    cdef Py_ssize_t i
    with nogil:
        for i in range(settings.shape[0]):
            out[i] = leverage_at(spectrum, c0, cu, settings[i, 0], settings[i, 1], settings[i, 2])
    return roots


cdef double secular_step(
    const double[:] gaps, const double[:] coefficients, double norm, double shift
) noexcept nogil:
    """Return Newton's step for norm/‖f(t)‖ = 1 at t = `shift`, or 0 once ‖f(t)‖ ≤ norm."""
    cdef double squared = 0, slope = 0, term
    cdef Py_ssize_t j
    for j in range(gaps.shape[0]):
        if shift + gaps[j] > 0:  # otherwise the coefficient is zero, given where the shift starts
            term = (coefficients[j] / norm / (shift + gaps[j])) ** 2
            squared += term
            slope += term / (shift + gaps[j])
    return (sqrt(squared) - 1) * squared / slope if squared > 1 else 0


def secular_root(const double[:] gaps, const double[:] coefficients, double norm):
    """Return the t ≥ 0 at which f_j = c_j / (t + gap_j) has the given norm.

    The gaps are nonnegative and in any order. The answer is exactly 0 when no positive root exists:
    the coefficients vanish on the zero gaps, and the rest of f is no longer than `norm`.

    1/‖f(t)‖ is increasing and concave, so Newton's method rises to the root from any lower bound
    without overshooting. It starts where the largest term alone reaches the norm.
    """
    if gaps.shape[0] != coefficients.shape[0]:
        raise ValueError(
            f"There are {gaps.shape[0]} gaps and {coefficients.shape[0]} coefficients; "
            "pass one of each for every eigenvalue."
        )
    if not norm > 0:
        raise ValueError(f"norm={norm} cannot be reached; pass a positive number.")
    cdef double shift = 0, previous = -1
    cdef Py_ssize_t j
    with nogil:
        for j in range(gaps.shape[0]):
            shift = fmax(shift, fabs(coefficients[j]) / norm - gaps[j])
        while shift > previous:
            previous = shift
            shift += secular_step(gaps, coefficients, norm, shift)
    return shift
