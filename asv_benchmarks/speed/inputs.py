"""The tables that are timed. Labels are spread evenly over the classes; −1 is unlabeled."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from asv_benchmarks.datasets import Matrix, load

# From 569 to 70,000 rows, and from 2 to 11,971 columns.
TABLES = ["wdbc", "yeast", "cardiotocography", "emb_trec", "spambase", "banana", "agnews_counts"]
TABLES += ["gtsrb_grey_roi", "pendigits", "magic", "facebook_pages", "adult", "mnist"]


def hide(truth: np.ndarray, labels: int, seed: int = 0) -> np.ndarray:
    """Return the classes of ``labels`` random rows, as many from each class, and −1 elsewhere."""
    rng, k, y = np.random.default_rng(seed), truth.max() + 1, np.full(len(truth), -1)
    for code in range(k):
        y[rng.permutation(np.flatnonzero(truth == code))[: labels // k]] = code
    return y


def real(name: str) -> tuple[Matrix, np.ndarray, np.ndarray]:
    """Return a data set in float64, ten labels a class, and its classes. Counts become TF-IDF."""
    X, truth = load(name)
    if sparse.issparse(X):
        X = sparse.csr_array(TfidfTransformer().fit_transform(X))
    return X, hide(truth, 10 * (truth.max() + 1)), truth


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
