"""The estimators under test, and small seeded problems for them."""

import re

import numpy as np
import pytest
from scipy import sparse

import cksl

ESTIMATORS = [getattr(cksl, name) for name in cksl.__all__ if name.endswith("Classifier")]
KERNEL_ESTIMATORS = [cls for cls in ESTIMATORS if "kernel" in cls().get_params()]
SPECTRAL_ESTIMATORS = [cksl.CenteredKernelClassifier, cksl.QLDSClassifier]
GRAPH_ESTIMATORS = [cls for cls in KERNEL_ESTIMATORS if cls not in SPECTRAL_ESTIMATORS]

# Each estimator as it comes, and each other representation of the rows at least once.
MODELS = [
    *(cls() for cls in ESTIMATORS),
    cksl.CenteredKernelClassifier("linear"),
    cksl.CenteredKernelClassifier("knn"),
    cksl.CenteredKernelClassifier(rank=40),
    cksl.QLDSClassifier(kernel="rbf"),
    cksl.LaplacianClassifier("rbf"),
]


def each(classes):
    return pytest.mark.parametrize("cls", classes, ids=lambda cls: cls.__name__)


def each_model(models=MODELS):
    return pytest.mark.parametrize(
        "model", models, ids=lambda model: re.sub(" at 0x\\w+", "", repr(model))
    )


def blobs(sizes=(50, 50, 50), labels=4, p=6, distance=5.0, seed=0):
    """Gaussian classes in shuffled order: X, y with -1 for unlabeled, and the true classes."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    if p >= len(sizes):
        centers = np.eye(len(sizes), p) * distance / np.sqrt(2)
    else:
        centers = np.outer(np.arange(len(sizes)), np.eye(1, p)) * distance
    y = np.full(len(truth), -1)
    for code, count in enumerate(np.broadcast_to(labels, len(sizes))):
        y[np.flatnonzero(truth == code)[:count]] = code
    return centers[truth] + rng.standard_normal((len(truth), p)), y, truth


def edges(truth, faithful, rng, shift=0, degree=5):
    """Directed edges. A ``faithful`` share go to the class ``shift`` after that of their source."""
    n, k = len(truth), truth.max() + 1
    wanted = truth == (truth[:, None] + shift) % k
    chances = degree / n * (faithful * k * wanted + 1 - faithful)
    return sparse.csr_array((rng.random((n, n)) < chances) * 1.0)
