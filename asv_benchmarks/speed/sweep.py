"""Every estimator and function beside its fastest peer, on tables of many shapes.

python -m asv_benchmarks.speed.sweep [--threads 1] [--shapes 0 3 7]

A number past the end of ``SHAPES`` is the seed of a random shape.

Each cell is the peer's time over cksl's. A peer that would take minutes or all the memory is left
out, and so is its cell.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

import cksl
from asv_benchmarks.datasets import Matrix
from asv_benchmarks.speed import peers
from asv_benchmarks.speed.clock import Job, best_times
from asv_benchmarks.speed.inputs import SHAPES, Shape, random_shape
from asv_benchmarks.suite.command import print_table

DENSE_ROWS = 10_000  # the peers hold three n × n matrices
GRAPH_ROWS = 50_000

Case = tuple[str, Job, Job]


class _Ridge(RidgeClassifier):
    def predict_proba(self, X: Matrix) -> np.ndarray:
        logits = self.decision_function(X)
        return expit(logits) if logits.ndim == 1 else softmax(logits, axis=1)


def fits(shape: Shape, X: Matrix, y: np.ndarray) -> Iterator[Case]:
    def fit(model: object) -> Job:
        return partial(model.fit, X, y)

    centered = partial(cksl.CenteredKernelClassifier, alpha=1.05)
    if shape.n <= DENSE_ROWS:
        spreading = partial(peers.spreading, X, y, gamma=peers.auto_gamma(X))
        yield "centered, defaults", fit(cksl.CenteredKernelClassifier()), spreading
        yield "centered, rbf", fit(centered()), spreading
        for kernel in ("poly", "cosine"):
            plain = partial(peers.plain_centered, X, y, kernel)
            yield f"centered, {kernel}", fit(centered(kernel)), plain
    else:
        yield "centered, rank=1024", fit(centered(rank=1024)), partial(peers.nystrom, X, y, 1024)
    if shape.n <= 3000 and shape.p <= 500:
        plain = partial(peers.plain_centered, X, y, "laplacian")
        yield "centered, callable", fit(centered(laplacian_kernel)), plain
    yield "QLDS", fit(cksl.QLDSClassifier(1, 0.9)), partial(peers.qlds, X, y)

    count = min(max(shape.labels // 5, shape.k - 1), 20)
    laplace = partial(peers.graph, X, "laplace", y)
    yield "Laplacian", fit(cksl.LaplacianClassifier()), laplace
    yield "Poisson", fit(cksl.PoissonClassifier()), partial(peers.graph, X, "poisson", y)
    eigenmap = cksl.EigenmapClassifier(n_components=count)
    yield "eigenmap", fit(eigenmap), partial(peers.eigenmap, X, y, count)
    if shape.n * shape.k <= GRAPH_ROWS * 3:
        yield "p-Laplacian", fit(cksl.PLaplacianClassifier()), partial(peers.p_laplace, X, y)


def predictions(shape: Shape, X: Matrix, y: np.ndarray, truth: np.ndarray) -> Iterator[Case]:
    """New rows. The peers' models are fitted to all the labels, which takes them less time."""
    pairs = {"linear": (cksl.QLDSClassifier(), _Ridge(solver="lsqr", max_iter=2))}
    pairs["knn"] = cksl.LaplacianClassifier(), LabelSpreading("knn", n_neighbors=10, max_iter=1)
    if shape.n <= DENSE_ROWS:
        spreading = LabelSpreading(gamma=peers.auto_gamma(X), max_iter=1)
        pairs["rbf"] = cksl.CenteredKernelClassifier(), spreading
    new = X[:2000] * 1.001
    for name, (ours, peer) in pairs.items():
        ours.fit(X, y), peer.fit(X, truth)
        yield f"{name}, predict 1", *(partial(m.predict, new[:1]) for m in (ours, peer))
        yield f"{name}, predict_proba", *(partial(m.predict_proba, new) for m in (ours, peer))


def functions(shape: Shape, X: Matrix, y: np.ndarray) -> Iterator[Case]:
    if shape.n > DENSE_ROWS:
        return
    yield "centered_kernel", partial(cksl.centered_kernel, X), partial(peers.centered_kernel, X)
    K = cksl.centered_kernel(X)
    alphas = peers.top(K) * np.geomspace(1.05, 10, 100)
    yield "solve", *(partial(m.solve, K, y, alphas[0]) for m in (cksl, peers))
    if shape.n <= 4000:
        yield "solve_path", *(partial(m.solve_path, K, y, alphas) for m in (cksl, peers))
        yield "solve_with_norm", *(partial(m.solve_with_norm, K, y, 3.0) for m in (cksl, peers))


def auto(X: Matrix, y: np.ndarray) -> list[float]:
    """Return the time of a fit over that of one fit for each view, and that of suggest."""
    model = cksl.AutoClassifier()
    parts = [cksl.QLDSClassifier(kernel="rbf"), cksl.CenteredKernelClassifier("knn")]
    jobs = [partial(m.fit, X, y) for m in (model, *parts)] + [partial(model.suggest, 10)]
    whole, kernel, graph, suggest = best_times(*jobs, seconds=0, rounds=1)
    views = sum(kernel if "kernel" in name else graph for name in model.view_weights_)
    return [whole, whole / views, suggest]


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("--threads", type=int, help="for cksl and the peers alike")
    options.add_argument("--shapes", type=int, nargs="+", default=range(len(SHAPES)))
    args = options.parse_args()
    threadpool_limits(args.threads)

    ratios: dict[str, np.ndarray] = {}
    autos = {}
    for column, number in enumerate(args.shapes):
        shape = SHAPES[number] if number < len(SHAPES) else random_shape(number)
        X, y, truth = shape.make()
        for cases in (fits(shape, X, y), predictions(shape, X, y, truth), functions(shape, X, y)):
            for name, ours, peer in cases:
                row = ratios.setdefault(name, np.full(len(args.shapes), np.nan))
                rounds = 2 if shape.n < 5000 else 1
                row[column] = np.divide(*best_times(peer, ours, seconds=0, rounds=rounds))
        autos[f"{number}: {shape}"] = auto(X, y)
    print_table(["AutoClassifier", "fit, s", "fit / its views", "suggest, s"], autos, digits=3)
    print_table(["shape", *map(str, args.shapes)], ratios)
    logs = np.log([ratio for row in ratios.values() for ratio in row if ratio > 0])
    print(f"Geometric mean {np.exp(logs.mean()):.2f}; {np.sum(logs < 0)} of {len(logs)} below 1.")


if __name__ == "__main__":
    main()
