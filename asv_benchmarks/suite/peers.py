"""The methods of scikit-learn and GraphLearning that the suite runs beside cksl.

All get centered rows of mean squared length 1 and exact neighbors. Only ``poisson_mbo``, which
cannot run without them, is told the class shares.
"""

import graphlearning as gl
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from asv_benchmarks.datasets import Matrix


class Peers:
    """One task's rows and neighbor graph, ready for many draws of labels."""

    def __init__(self, X: Matrix, shares: np.ndarray) -> None:
        X = X.toarray() if sparse.issparse(X) else X
        X = X - X.mean(axis=0)
        if X.shape[1] > len(X):  # a rotation, which changes no answer, makes wide tables quick
            X = np.linalg.qr(X.T, mode="r").T
        self.X = X / np.sqrt((X**2).sum(axis=1).mean())
        self.shares = shares
        distances, neighbors = NearestNeighbors(n_neighbors=11).fit(self.X).kneighbors(self.X)
        distances[:, -1] += 1e-12  # GraphLearning divides by this, and duplicates make it zero
        self.W = gl.weightmatrix.knn(None, 10, knn_data=(neighbors, distances))
        # On a graph in pieces Poisson's equation has no solution and the default solver diverges.
        connected = sparse.csgraph.connected_components(self.W)[0] == 1
        self.solver = "conjugate_gradient" if connected else "gradient_descent"

    def logistic(self, y: np.ndarray) -> np.ndarray:
        model = LogisticRegression(C=100, max_iter=1000)
        return model.fit(self.X[y >= 0], y[y >= 0]).predict(self.X)

    def spreading(self, y: np.ndarray) -> np.ndarray:
        return LabelSpreading(kernel="knn", n_neighbors=7).fit(self.X, y).transduction_

    def laplace(self, y: np.ndarray) -> np.ndarray:
        return _fit_predict(gl.ssl.laplace(self.W), y)

    def poisson(self, y: np.ndarray) -> np.ndarray:
        return _fit_predict(gl.ssl.poisson(self.W, solver=self.solver), y)

    def poisson_mbo(self, y: np.ndarray) -> np.ndarray:
        return _fit_predict(gl.ssl.poisson_mbo(self.W, self.shares, solver=self.solver), y)


def _fit_predict(model: gl.ssl.ssl, y: np.ndarray) -> np.ndarray:
    return model.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])
