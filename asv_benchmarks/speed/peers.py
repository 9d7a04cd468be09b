"""What a user would run instead: scikit-learn, GraphLearning, or the method in NumPy and SciPy."""

from typing import Any

import graphlearning as gl
import numpy as np
from scipy import linalg, sparse
from scipy.optimize import brentq
from scipy.sparse.linalg import LinearOperator, cg, eigsh
from scipy.special import softmax
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise_kernels
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils import check_X_y

from asv_benchmarks.datasets import Matrix


def auto_gamma(X: Matrix) -> float:
    """Return 1 / mean squared distance."""
    return float(1 / (2 * ((X * X).sum() / X.shape[0] - np.square(X.mean(axis=0)).sum())))


def _targets(y: np.ndarray) -> np.ndarray:
    one_hot = np.eye(y.max() + 1)[y[y >= 0]]
    return one_hot - one_hot.mean(axis=0)


def spreading(X: Matrix, y: np.ndarray, **options: Any) -> np.ndarray:
    return LabelSpreading(**options).fit(X, y).transduction_


def centered_kernel(X: Matrix, kernel: str = "rbf") -> np.ndarray:
    options = {"gamma": auto_gamma(X)} if kernel in ("rbf", "poly") else {}
    K = pairwise_kernels(X, metric=kernel, **options)
    means = K.mean(axis=0)
    K -= means
    K -= (means - means.mean())[:, None]
    return K


def top(K: Any) -> float:
    return eigsh(K, 1, which="LA", tol=1e-6, return_eigenvectors=False)[0]


def solve(K: np.ndarray, y: np.ndarray, alpha: float) -> np.ndarray:
    free = y < 0
    system = -K[np.ix_(free, free)]
    system.flat[:: len(system) + 1] += alpha
    factor = linalg.cho_factor(system, overwrite_a=True, check_finite=False)
    pull = K[np.ix_(free, ~free)] @ _targets(y).astype(K.dtype)
    return linalg.cho_solve(factor, pull, check_finite=False)


def _diagonalized(K: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, vectors = linalg.eigh(K[np.ix_(y < 0, y < 0)], driver="evd", check_finite=False)
    return values, vectors, vectors.T @ (K[np.ix_(y < 0, y >= 0)] @ _targets(y).astype(K.dtype))


def solve_path(K: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    values, vectors, pull = _diagonalized(K, y)
    weights = pull[:, None] / (alphas - values[:, None]).astype(K.dtype)[:, :, None]
    return vectors @ weights.reshape(len(pull), -1)


def solve_with_norm(K: np.ndarray, y: np.ndarray, norm: float) -> np.ndarray:
    values, vectors, pull = _diagonalized(K, y)
    gaps, sizes = values[-1] - values.astype(float), np.linalg.norm(pull, axis=1)
    bracket = sizes[-1] / norm / 2, 2 * np.linalg.norm(sizes) / norm
    t = brentq(lambda t: np.linalg.norm(sizes / (t + gaps)) - norm, *bracket)
    return vectors @ (pull / (t + gaps)[:, None]).astype(K.dtype)


def plain_centered(X: Matrix, y: np.ndarray, kernel: str = "rbf") -> np.ndarray:
    """The centered kernel at α = 1.05 · top."""
    K = centered_kernel(X, kernel)
    return solve(K, y, 1.05 * top(K)).argmax(axis=1)


def qlds(X: Matrix, y: np.ndarray) -> np.ndarray:
    """QLDS's probabilities at α_l = 1 and α_u = 0.9: primal, dual, or iterative if X is sparse."""
    X, y = check_X_y(X, y, accept_sparse=True)
    (n, p), d = X.shape, np.where(y >= 0, 1, -0.9).astype(X.dtype)[:, None]
    mean, padded = X.mean(axis=0), np.zeros((n, y.max() + 1), X.dtype)
    padded[y >= 0] = _targets(y)
    if sparse.issparse(X):

        def gram(v: np.ndarray, d: Any = 1) -> np.ndarray:
            image = d * (X @ v - mean @ v)
            return X.T @ image - mean * image.sum()

        reg = top(LinearOperator((p, p), gram))
        system = LinearOperator((p, p), lambda v: reg * v + gram(v, d[:, 0]))
        rtol = 1e-9 if X.dtype == np.float64 else 1e-5
        w = np.transpose([cg(system, b, rtol=rtol)[0] for b in (X.T @ padded).T])
    elif p < n:
        Z = X - mean
        total, labeled = Z.T @ Z, Z[y >= 0]
        system = top(total) * np.eye(p) - 0.9 * total + 1.9 * labeled.T @ labeled
        w = np.linalg.solve(system, labeled.T @ padded[y >= 0])
    else:
        Z = X - mean
        K = Z @ Z.T
        w = Z.T @ np.linalg.solve(top(K) * np.eye(n) + d * K, padded).astype(X.dtype)
    w, offset = w.astype(X.dtype), mean @ w
    scores = X @ w - offset
    return softmax(2 * scores / scores.std(axis=0), axis=1)


def nystrom(X: Matrix, y: np.ndarray, rank: int) -> np.ndarray:
    features = Nystroem(gamma=auto_gamma(X), n_components=rank, random_state=0).fit_transform(X)
    return qlds(features, y)


def graph(X: Matrix, method: str, y: np.ndarray) -> np.ndarray:
    """A model of GraphLearning, on scikit-learn's neighbors, which come faster than its own."""
    distances, neighbors = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
    W = gl.weightmatrix.knn(None, 10, knn_data=(neighbors, distances.astype(np.float64)))
    return getattr(gl.ssl, method)(W).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


def _weights(X: Matrix) -> sparse.csr_array:
    W = sparse.csr_array(NearestNeighbors(n_neighbors=10).fit(X).kneighbors_graph(mode="distance"))
    W.data = np.exp(-4 * (W.data / np.repeat(W.max(axis=1).toarray(), 10)) ** 2, dtype=float)
    return (W + W.T) / 2


def eigenmap(X: Matrix, y: np.ndarray, count: int) -> np.ndarray:
    W = _weights(X)
    scale = sparse.diags_array(W.sum(axis=1) ** -0.5)
    vectors = scale @ eigsh(scale @ W @ scale, count + 1, which="LA", tol=1e-9)[1][:, :-1]
    return (vectors @ np.linalg.lstsq(vectors[y >= 0], _targets(y))[0]).argmax(axis=1)


def p_laplace(X: Matrix, y: np.ndarray) -> np.ndarray:
    """Ten inexact Newton steps for p = 3. GraphLearning's p-Laplacian is another equation."""
    W, free = _weights(X).tocoo(), y < 0

    def toward_harmonic(weights: np.ndarray, f: np.ndarray, rtol: float) -> np.ndarray:
        L = sparse.csgraph.laplacian(sparse.coo_array((weights, W.coords))).tocsr()[free]
        jacobi = sparse.diags_array(1 / (A := L[:, free]).diagonal())
        return cg(A, -(L @ f), rtol=rtol, M=jacobi)[0]

    scores = np.zeros((y.max() + 1, len(y)))
    scores[:, ~free] = _targets(y).T
    for f in scores[: 1 if len(scores) == 2 else None]:
        f[free] += toward_harmonic(W.data**3, f, 1e-4)
        for _ in range(10):
            f[free] += toward_harmonic(W.data**3 * (abs(f[W.row] - f[W.col]) + 1e-9), f, 1e-2) / 2
    return scores.argmax(axis=0)
