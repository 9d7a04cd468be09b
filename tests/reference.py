"""The methods in plain NumPy, straight from their definitions, and data to try them on."""

import numpy as np
from scipy.spatial.distance import cdist


def mixture(n=120, p=6, k=3, per_class=4, seed=0, distance=3.0):
    """Gaussian classes: X, y with -1 for unlabeled, and the truth."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n) % k
    X = rng.standard_normal((n, p)) + distance / 2**0.5 * np.eye(k, p)[truth]
    y = np.where(np.arange(n) < k * per_class, truth, -1)
    order = rng.permutation(n)
    return X[order], y[order], truth[order]


def affinities(A, B, kernel, gamma):
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "poly":
        return (gamma * A @ B.T + 1) ** 3
    if kernel == "cosine":
        return 1 - cdist(A, B, "cosine")
    return A @ B.T / len(B)


def auto_gamma(X):
    return 1 / cdist(X, X, "sqeuclidean").mean()


def center(W):
    return W - W.mean(0) - W.mean(1)[:, None] + W.mean()


def kernel_matrix(X, kernel="rbf"):
    return center(affinities(X, X, kernel, auto_gamma(X)))


def knn_graph(X, k=10):
    squares = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    reach = np.sort(squares, axis=1)[:, [k - 1]]
    W = np.where(squares <= reach, np.exp(-4 * squares / reach), 0)
    return (W + W.T) / 2


def one_hot(y, centered=True):
    """One column per class, and zero rows where y is -1."""
    Y = (y[:, None] == np.unique(y[y >= 0])).astype(float)
    Y[y >= 0] -= centered * Y[y >= 0].mean(0)
    return Y


def clamp(M, y, weight=np.inf, centered=True):
    """The stationary point of f' M f + weight |f_l - y|^2."""
    f, u = one_hot(y, centered), y < 0
    if weight < np.inf:
        return np.linalg.solve(M + weight * np.diag(~u), weight * f)
    f[u] = -np.linalg.solve(M[np.ix_(u, u)], M[u] @ f)
    return f


def centered_scores(K, y, alpha, order=1, weight=np.inf):
    return clamp(np.linalg.matrix_power(alpha * np.eye(len(K)) - K, order), y, weight)


def qlds_scores(K, y, alpha_l, alpha_u, reg):
    d = np.where(y >= 0, alpha_l, -alpha_u)
    return K @ np.linalg.solve(reg * np.eye(len(K)) + d[:, None] * K, one_hot(y))


def top(K):
    return np.linalg.eigvalsh(K)[-1]


def assert_close(actual, expected, tol=1e-6):
    """Equal to within tol times the largest expected value."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tol * abs(expected).max())
