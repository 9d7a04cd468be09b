"""Raw scores of the kernel estimators on small seeded data, which no refactoring may change.

``python tests/stored_scores.py`` writes them with the cksl that is installed. The stored ones come
from release 0.1.0. Write them again only for a change of method that is meant.
"""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from samples import GRAPH_ESTIMATORS, blobs
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from cksl import CenteredKernelClassifier as Centered
from cksl import LaplacianClassifier, PoissonClassifier
from cksl import QLDSClassifier as QLDS

FILE = Path(__file__).parent / "saved" / "scores.npz"
KEPT_ROWS = 40


def _problems():
    X, y, truth = blobs((60, 50, 40), distance=3.5)
    twice = np.r_[:150, :40]
    island = np.r_[X[:20] + 30, X]
    affinities = rbf_kernel(X, gamma=0.2)
    words = np.random.default_rng(0).random((900, 2000)) < 0.01
    return {
        "dense": (X, y),
        "two classes": blobs((300, 300), labels=10, p=20, distance=3)[:2],
        "many labels": blobs((400, 400), labels=350, distance=2)[:2],
        "wide": blobs((30, 30, 30), p=200)[:2],
        "wide sparse": (sparse.csr_array(1.0 * words), np.resize(y, 900)),
        "sparse": (sparse.csr_array(X * (X > 0)), y),
        "outlier": (np.r_[1e4 * X[:1], X], np.r_[-1, y]),
        "copies": (X[twice], np.r_[y, truth[:20], [-1] * 20]),
        "island": (island, np.r_[[-1] * 20, y]),
        "affinities": (affinities * np.linspace(1, 2, 150), y),
        "graph": (sparse.csr_array(affinities * (affinities > 0.1)), y),
    }


PROBLEMS = _problems()
# Most cases fix the parameters, since several values often predict the labels equally well.
centered, qlds = partial(Centered, alpha=1.1), partial(QLDS, 3, 0.9)
_CASES = [
    *((cls(), form) for cls in GRAPH_ESTIMATORS for form in ("dense", "copies", "island")),
    *((cls("rbf"), "outlier") for cls in GRAPH_ESTIMATORS),
    *((cls(), form) for cls in (centered, qlds) for form in list(PROBLEMS)[:8]),
    *((cls(), form) for cls in (Centered, QLDS) for form in ("two classes", "many labels")),
    *((centered(kernel), "dense") for kernel in ("linear", "cosine", "poly", "knn")),
    *((centered("knn"), form) for form in ("two classes", "copies", "island")),
    *(
        (cls(kernel="precomputed"), form)
        for cls in (centered, PoissonClassifier, qlds)
        for form in ("affinities", "graph")
    ),
    (Centered(order=2, label_weight=5), "dense"),
    (centered(rank=30), "dense"),
    (Centered(rank=30), "many labels"),
    (QLDS(1, 0.5), "many labels"),
    (QLDS(kernel="rbf", selection="cv"), "dense"),
    (LaplacianClassifier("rbf", gamma=1, normalization=None), "island"),
]
CASES = {f"{model!r} on {form}": (model, form) for model, form in _CASES}
CASES["a callable kernel"] = (Centered(laplacian_kernel), "dense")


def scores(name):
    model, form = CASES[name]
    with warnings.catch_warnings(action="ignore"):  # the island has no label
        return clone(model).set_params(unlabeled=-1).fit(*PROBLEMS[form]).scores_[:KEPT_ROWS]


if __name__ == "__main__":
    np.savez_compressed(FILE, **{name: scores(name) for name in CASES})
