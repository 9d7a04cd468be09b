"""``AutoClassifier`` on all 70,000 rows of MNIST, from pixels to labels, beside GraphLearning.

python -m asv_benchmarks.speed.full_mnist
"""

from functools import partial

import graphlearning as gl
import numpy as np

import cksl
from asv_benchmarks.speed.clock import best_times, peak_bytes
from asv_benchmarks.speed.inputs import hide, mnist
from asv_benchmarks.suite.command import print_table

DRAWS = 4


def poisson(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the labels from GraphLearning's own graph, as its documentation builds it."""
    return gl.ssl.poisson(gl.weightmatrix.knn(X, 10)).fit_predict(np.flatnonzero(y >= 0), y[y >= 0])


def accuracy(X: np.ndarray, truth: np.ndarray, labels: int) -> float:
    draws = (hide(truth, labels, seed) for seed in range(DRAWS))
    model = cksl.AutoClassifier()
    return 100 * np.mean([(model.fit_predict(X, y) == truth)[y < 0].mean() for y in draws])


def main() -> None:
    sets = {name: mnist(70_000, name=name) for name in ("mnist", "fashion_mnist")}
    print_table(
        ["accuracy", "1 label per class", "5"],
        {name: [accuracy(*data, labels) for labels in (10, 50)] for name, data in sets.items()},
    )

    (X, truth), fit = sets["mnist"], cksl.AutoClassifier().fit
    # A hundred classes: each digit, cut into tenths by its amount of ink.
    tenths = X.sum(axis=1).argsort().argsort() * 10 // len(X)
    jobs = {
        "50 labels": partial(fit, X, hide(truth, 50)),
        "5,000 labels": partial(fit, X, hide(truth, 5000)),
        "100 classes, 500 labels": partial(fit, X, hide(10 * truth + tenths, 500)),
    }
    *times, peer = best_times(*jobs.values(), partial(poisson, X, hide(truth, 50)), rounds=2)
    print_table(
        ["AutoClassifier", "seconds", "GraphLearning / it", "peak GB"],
        {
            name: [time, peer / time, peak_bytes(job) / 1e9]
            for (name, job), time in zip(jobs.items(), times, strict=True)
        },
        digits=2,
    )


if __name__ == "__main__":
    main()
