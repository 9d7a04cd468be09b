"""The tables that are timed. Labels are spread evenly over the classes; −1 is unlabeled."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from asv_benchmarks.datasets import Matrix, load


def hide(truth: np.ndarray, labels: int, seed: int = 0) -> np.ndarray:
    """Return the classes of ``labels`` random rows, as many from each class, and −1 elsewhere."""
    rng, k, y = np.random.default_rng(seed), truth.max() + 1, np.full(len(truth), -1)
    for code in range(k):
        y[rng.permutation(np.flatnonzero(truth == code))[: labels // k]] = code
    return y


def mnist(n: int, dtype: str = "float64", name: str = "mnist") -> tuple[np.ndarray, np.ndarray]:
    """Return n random rows of MNIST, or of another set of bytes, and their classes."""
    X, truth = load(name, np.uint8)
    rows = np.random.default_rng(0).permutation(len(X))[:n]
    return X[rows].astype(dtype), truth[rows]


def clusters(n: int, p: int, k: int, dtype: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return overlapping classes in at most 16 dimensions, turned into p, with a little noise.

    The classes are the same for every seed.
    """
    fixed, rng, d = np.random.default_rng(0), np.random.default_rng([1, seed]), min(p, 16)
    centers = fixed.standard_normal((k, d)) * 4 / np.sqrt(d) * k ** (1 / d)
    turn = np.linalg.qr(fixed.standard_normal((p, d)))[0].T.astype(dtype)
    truth, X = rng.permutation(np.arange(n) % k), np.empty((n, p), dtype)
    for start in range(0, n, 20_000):
        latent = centers[truth[start : start + 20_000]]
        latent = (latent + rng.standard_normal(latent.shape)).astype(dtype)
        noise = rng.standard_normal((len(latent), p), dtype)
        X[start : start + 20_000] = latent @ turn + noise * (d / p) ** 0.5 / 2
    return X, truth


def documents(n: int, p: int, k: int, dtype: str) -> tuple[sparse.csr_array, np.ndarray]:
    """Return unit rows of 60 words by Zipf's law, a third of them particular to the class."""
    rng = np.random.default_rng(0)
    truth, frequencies = rng.permutation(np.arange(n) % k), 1 / np.arange(10, p + 10)
    words = rng.choice(p, (n, 60), p=frequencies / frequencies.sum())
    words[:, :20] = (words[:, :20] + (1 + truth[:, None]) * (p // (k + 1))) % p
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 60 * np.arange(n + 1)), (n, p))
    X.sum_duplicates()
    X = sparse.csr_array(X / np.sqrt((X * X).sum(axis=1))[:, None], dtype=dtype)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, truth


@dataclass(frozen=True)
class Shape:
    """A made-up table of n rows, p columns and k classes."""

    n: int
    p: int
    k: int
    labels: int
    dtype: str = "float64"
    sparse: bool = False

    def __str__(self) -> str:
        form = "sparse " * self.sparse + self.dtype
        return f"{self.n:,} × {self.p:,} {form}, {self.k} classes, {self.labels:,} labels"

    def make(self) -> tuple[Matrix, np.ndarray, np.ndarray]:
        """Return X, y and the true classes."""
        X, truth = (documents if self.sparse else clusters)(self.n, self.p, self.k, self.dtype)
        return X, hide(truth, self.labels), truth


def random_shape(seed: int) -> Shape:
    """Return a shape that nothing was tuned to, with sizes that are even on a log scale."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> int:
        return round(low * (high / low) ** rng.random())

    n, is_sparse = between(100, 30_000), bool(rng.random() < 0.2)
    p = between(2000, 50_000) if is_sparse else between(2, min(50_000, 3e7 / n))
    k = between(2, min(100, n / 25))
    labels = between(2 * k, min(5000, n / 2))
    return Shape(n, p, k, labels, str(rng.choice(["float32", "float64"])), is_sparse)


SHAPES = [
    Shape(103, 7, 2, 4),
    Shape(317, 401, 3, 15, "float32"),
    Shape(611, 50_021, 2, 20, "float32"),
    Shape(1_213, 2, 4, 40),
    Shape(2_731, 97, 100, 300),
    Shape(3_301, 20_011, 5, 50, sparse=True),
    Shape(7_919, 211, 7, 4_998, "float32"),
    Shape(9_203, 33, 12, 60),
    Shape(23_003, 50_000, 2, 200, "float32", sparse=True),
    Shape(41_017, 3, 3, 30),
    Shape(100_003, 61, 20, 200, "float32"),
]
