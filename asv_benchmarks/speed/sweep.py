"""Every estimator and function beside its fastest peer, on real tables.

python -m asv_benchmarks.speed.sweep [table ...] [--threads 1] [--spreading]

Each cell is the peer's time over cksl's. A peer that would take minutes or all the memory is left
out, and so is its cell.
"""

import warnings
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.linear_model import RidgeClassifier
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

import cksl
from asv_benchmarks.datasets import Matrix
from asv_benchmarks.speed import peers
from asv_benchmarks.speed.clock import Job, best_times
from asv_benchmarks.speed.inputs import TABLES, real
from asv_benchmarks.suite.command import print_table

DENSE_ROWS = 11_000  # the peers hold three n × n matrices

Case = tuple[str, Job, Job]


class _Ridge(RidgeClassifier):
    def predict_proba(self, X: Matrix) -> np.ndarray:
        logits = self.decision_function(X)
        return expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)


def spreading(X: Matrix, y: np.ndarray) -> Iterator[Case]:
    """The defaults beside ``LabelSpreading``, at the same width and number of neighbors."""
    rivals = {"knn": LabelSpreading("knn", n_neighbors=10)}
    if X.shape[0] <= DENSE_ROWS:
        rivals["rbf"] = LabelSpreading("rbf", gamma=peers.auto_gamma(X))
    for kernel, peer in rivals.items():
        both = cksl.CenteredKernelClassifier(kernel), peer
        yield f"{kernel}, fit", *(partial(model.fit, X, y) for model in both)
        yield f"{kernel}, predict", *(partial(model.predict, _new(X)) for model in both)


def fits(X: Matrix, y: np.ndarray) -> Iterator[Case]:
    def fit(model: object) -> Job:
        return partial(model.fit, X, y)

    centered, k = partial(cksl.CenteredKernelClassifier, alpha=1.05), y.max() + 1
    if X.shape[0] <= DENSE_ROWS:
        for kernel in ("poly", "cosine"):
            plain = partial(peers.plain_centered, X, y, kernel)
            yield f"centered, {kernel}", fit(centered(kernel)), plain
    else:
        yield "centered, rank=1024", fit(centered(rank=1024)), partial(peers.nystrom, X, y, 1024)
    yield "QLDS", fit(cksl.QLDSClassifier(1, 0.9)), partial(peers.qlds, X, y)
    yield "Laplacian", fit(cksl.LaplacianClassifier()), partial(peers.graph, X, "laplace", y)
    yield "Poisson", fit(cksl.PoissonClassifier()), partial(peers.graph, X, "poisson", y)
    eigenmap = cksl.EigenmapClassifier(n_components=2 * k)
    yield "eigenmap", fit(eigenmap), partial(peers.eigenmap, X, y, 2 * k)
    yield "p-Laplacian", fit(cksl.PLaplacianClassifier()), partial(peers.p_laplace, X, y)


def linear_predictions(X: Matrix, y: np.ndarray) -> Iterator[Case]:
    both = cksl.QLDSClassifier().fit(X, y), _Ridge(solver="lsqr").fit(X[y >= 0], y[y >= 0])
    yield "linear, predict one row", *(partial(model.predict, _new(X)[:1]) for model in both)
    yield "linear, predict_proba", *(partial(model.predict_proba, _new(X)) for model in both)


def functions(X: Matrix, y: np.ndarray) -> Iterator[Case]:
    if X.shape[0] > DENSE_ROWS:
        return
    yield "centered_kernel", partial(cksl.centered_kernel, X), partial(peers.centered_kernel, X)
    K = cksl.centered_kernel(X)
    alphas = peers.top(K) * np.geomspace(1.05, 10, 100)
    yield "solve", *(partial(m.solve, K, y, alphas[0]) for m in (cksl, peers))
    if X.shape[0] <= 4000:
        yield "solve_path", *(partial(m.solve_path, K, y, alphas) for m in (cksl, peers))
        yield "solve_with_norm", *(partial(m.solve_with_norm, K, y, 3.0) for m in (cksl, peers))


def _new(X: Matrix) -> Matrix:
    return X[:2000] * 1.001


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("tables", nargs="*", default=TABLES[:-2])
    options.add_argument("--threads", type=int, help="for cksl and the peers alike")
    options.add_argument("--spreading", action="store_true", help="the cases beside LabelSpreading")
    args = options.parse_args()
    threadpool_limits(args.threads)
    warnings.simplefilter("ignore")

    ratios: dict[str, dict[str, float]] = {name: {} for name in args.tables}
    for table in args.tables:
        X, y, _ = real(table)
        for cases in [spreading] if args.spreading else [fits, linear_predictions, functions]:
            for name, ours, peer in cases(X, y):
                times = best_times(peer, ours, seconds=0, rounds=2 if len(y) < 5000 else 1)
                ratios[table][name] = times[0] / times[1]
    cells = pd.DataFrame(ratios).T
    print_table(["", *cells.columns], dict(cells.iterrows()))
    logs = np.log(cells.stack().dropna())
    print(f"Geometric mean {np.exp(logs.mean()):.2f}; {np.sum(logs < 0)} of {len(logs)} below 1.")


if __name__ == "__main__":
    main()
