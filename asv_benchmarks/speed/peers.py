"""What a user would run instead: scikit-learn, GraphLearning, or the method in NumPy and SciPy.

Each fitting function returns a function that predicts new rows, or None if the peer has none.
"""

from collections.abc import Callable
from typing import Any

import graphlearning as gl
import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg, eigsh
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise_kernels
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from ..datasets import Matrix

Predictor = Callable[[Matrix], np.ndarray] | None


def auto_gamma(X: Matrix) -> float:
    """Return 1 / mean squared distance."""
    return float(1 / (2 * ((X * X).sum() / X.shape[0] - np.square(X.mean(axis=0)).sum())))


def _targets(y: np.ndarray) -> np.ndarray:
    one_hot = np.eye(y.max() + 1)[y[y >= 0]]
    return one_hot - one_hot.mean(axis=0)


def spreading(X: Matrix, y: np.ndarray, **options: Any) -> Predictor:
    return LabelSpreading(**options).fit(X, y).predict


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


def solve_path(K: np.ndarray, y: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    values, vectors = linalg.eigh(K[np.ix_(y < 0, y < 0)], driver="evd", check_finite=False)
    pull = vectors.T @ (K[np.ix_(y < 0, y >= 0)] @ _targets(y))
    return vectors @ (pull / (alphas[:, None] - values)[:, :, None])


def plain_centered(X: Matrix, y: np.ndarray, kernel: str = "rbf") -> Predictor:
    """The centered kernel at α = 1.05 · top."""
    K = centered_kernel(X, kernel)
    solve(K, y, 1.05 * top(K))
    return None


def plain_qlds(X: Matrix, y: np.ndarray) -> Predictor:
    """QLDS at α_l = 1 and α_u = 0.9: primal, dual, or by conjugate gradients if X is sparse."""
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
    (X @ w - offset).argmax(axis=1)
    return None


def plain_nystrom(X: Matrix, y: np.ndarray, rank: int) -> Predictor:
    features = Nystroem(gamma=auto_gamma(X), n_components=rank, random_state=0).fit_transform(X)
    return plain_qlds(features, y)


def graph(X: Matrix, method: str, y: np.ndarray, **options: Any) -> Predictor:
    """A model of GraphLearning, on scikit-learn's neighbors, which come faster than its own."""
    distances, neighbors = NearestNeighbors(n_neighbors=11).fit(X).kneighbors(X)
    W = gl.weightmatrix.knn(None, 10, knn_data=(neighbors, distances.astype(np.float64)))
    getattr(gl.ssl, method)(W, **options).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])
    return None


def eigenmap(X: Matrix, y: np.ndarray, count: int) -> Predictor:
    W = sparse.csr_array(NearestNeighbors(n_neighbors=10).fit(X).kneighbors_graph(mode="distance"))
    W.data = np.exp(-4 * (W.data / np.repeat(W.max(axis=1).toarray(), 10)) ** 2)
    scale = sparse.diags_array((W + W.T).sum(axis=1) ** -0.5)
    vectors = scale @ eigsh(scale @ (W + W.T) @ scale, count + 1, which="LA", tol=1e-9)[1][:, :-1]
    (vectors @ np.linalg.lstsq(vectors[y >= 0], _targets(y))[0]).argmax(axis=1)
    return None
