"""The scores of a method at every value of its parameters, from one eigendecomposition.

Mai & Couillet tune each method on the test labels, which takes some hundreds of fits per draw.
All of those fits minimize fᵀ U diag(q)^m Uᵀ f with f_l = y, so they share U, and each then costs
O(n²). The labeled rows come first throughout, and scores have shape (settings, n_u).
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh, solve_triangular

# A direction that is e^18 times cheaper than the n_l-th is free to within rounding (e^-36), and
# one that is e^18 times dearer is unused. Clipping there keeps any order within range.
_LOG_RANGE = 18.0


def clamp(
    vectors: np.ndarray, penalties: np.ndarray, orders: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return the unlabeled scores for each row of `penalties` (q) and each of the `orders` (m).

    q must be nonnegative, or m even. With f = U diag(s) z and s = |q|^(−m/2), the problem is to
    find the shortest z that gives the `targets`, of shape (n_l, columns). A QR factorization with
    the rows in falling order of s does this at any order, where inverting the kernel does not.
    """
    n_labeled, n = len(targets), len(vectors)
    logs = np.log(np.maximum(np.abs(penalties), np.finfo(float).tiny))
    ranks = np.argsort(logs, axis=1)
    logs = np.take_along_axis(logs, ranks, axis=1)
    logs = (logs[:, [n_labeled - 1]] - logs) * orders[:, None, None] / 2
    scales = np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE))[..., None]
    Q, R = np.linalg.qr(scales * vectors[:n_labeled].T[ranks])
    ranked = scales * (Q @ np.linalg.solve(R.swapaxes(-1, -2), targets[None, None]))
    coefficients = np.take_along_axis(ranked, ranks.argsort(axis=1)[None, ..., None], axis=2)
    coefficients = coefficients.reshape(-1, n, targets.shape[1])
    return np.tensordot(coefficients, vectors[n_labeled:], (1, 1)).swapaxes(1, 2)


def iterated_centered(
    K: np.ndarray, y: np.ndarray, alphas: np.ndarray, orders: np.ndarray
) -> np.ndarray:
    """Return the scores under (αI − K)^m for each even order, then each α; `y` is centered."""
    values, vectors = eigh(K, driver="evd")
    return clamp(vectors, alphas[:, None] - values, orders, y[:, None])[..., 0]


Spectrum = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, vectors U, row scales r


def laplacian_spectra(W: np.ndarray) -> Iterator[Spectrum]:
    """Yield L, L_s, L_r and L_g, each as diag(r) U diag(values) Uᵀ diag(r)⁻¹."""
    degrees, ones = W.sum(axis=1), np.ones(len(W))
    yield *eigh(np.diag(degrees) - W, driver="evd"), ones
    values, vectors, scales = _random_walk_spectrum(W)
    yield values, vectors, ones
    yield values, vectors, scales
    yield _random_walk_spectrum(W / np.outer(degrees, degrees))


def _random_walk_spectrum(W: np.ndarray) -> Spectrum:
    scales = W.sum(axis=1) ** -0.5
    return *eigh(np.eye(len(W)) - W * np.outer(scales, scales), driver="evd"), scales


def iterated_laplacian(spectrum: Spectrum, y: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """Return the class-mass-normalized scores of two equal classes, for each order."""
    values, vectors, scales = spectrum
    one_hot = np.column_stack([y < 0, y > 0]) / scales[: len(y), None]
    masses = clamp(vectors, values[None], orders, one_hot) * scales[len(y) :, None]
    masses /= masses.sum(axis=1, keepdims=True)
    return masses[..., 1] - masses[..., 0]


def eigenmap(spectrum: Spectrum, y: np.ndarray) -> np.ndarray:
    """Return the least-squares scores on the first 1, 2, ..., n_l nonconstant eigenvectors."""
    _, vectors, scales = spectrum
    basis = vectors[:, 1 : len(y) + 1] * scales[:, None]
    Q, R = np.linalg.qr(basis[: len(y)])
    coefficients = solve_triangular(R, np.diag(y @ Q)).cumsum(axis=1)
    return (basis[len(y) :] @ coefficients).T
