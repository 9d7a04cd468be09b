"""Made-up tasks whose right answer is known, of kinds that real data sets seldom show cleanly."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.datasets import make_circles, make_moons

from asv_benchmarks.suite.situations import arbitrary_counts, some_classes
from asv_benchmarks.suite.wide import Case, at_random, by_class, case, generator

Generator = np.random.Generator
Data = tuple[np.ndarray, np.ndarray]


def _classes(rng: Generator, k: int, uneven: float) -> np.ndarray:
    shares = np.exp(rng.choice([0, uneven]) * rng.uniform(size=k))
    return np.repeat(
        np.arange(k), 8 + (rng.choice([150, 500, 1500]) * shares / shares.sum()).astype(int)
    )


def blobs(rng: Generator) -> Data:
    """Classes far apart, in a row or scattered, with shares up to about 100 to 1."""
    k, p = rng.choice([2, 2, 3, 5, 8]), rng.choice([2, 5, 10, 50, 200])
    y, distance = _classes(rng, k, 7), rng.uniform(10, 30)
    centers = np.outer(np.arange(k), np.ones(p)) if rng.random() < 0.4 else rng.normal(size=(k, p))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2)
    return rng.normal(size=(len(y), p)) + centers[y] * distance / gaps[gaps > 0].min(), y


def clusters(rng: Generator) -> Data:
    """Small classes in few dimensions, with a narrow gap between them."""
    k, p = rng.choice([2, 2, 3, 5]), rng.choice([2, 6, 6, 20])
    y = rng.permutation(_classes(rng, k, 3))[: rng.choice([150, 300, 800])]
    y = np.r_[y, np.repeat(np.arange(k), 8)]
    centers = np.eye(k, p) / 2**0.5 if p >= k else np.outer(np.arange(k), np.eye(1, p))
    return rng.normal(size=(len(y), p)) + rng.uniform(3.5, 8) * centers[y], y


def gaussians(rng: Generator) -> Data:
    """Classes that overlap, in few dimensions or in the many of the papers' model."""
    k, p = rng.choice([2, 2, 2, 3, 6]), rng.choice([6, 30, 200, 600])
    y = _classes(rng, k, 2.5)
    distance = rng.uniform(2.5, 6) * max(p / len(y), 1) ** 0.25
    centers = np.linalg.qr(rng.normal(size=(p, k)))[0].T * distance / 2**0.5
    return rng.normal(size=(len(y), p)) + centers[y], y


def curves(rng: Generator) -> Data:
    """Moons, rings or spirals, some turned into more dimensions."""
    n, seed, shape = rng.choice([200, 600, 2000]), rng.integers(2**31), rng.integers(4)
    if shape == 0:
        X, y = make_moons(n, noise=rng.uniform(0.02, 0.1), random_state=seed)
    elif shape < 3:
        factor = rng.uniform(0.3, 0.8)
        X, y = make_circles(
            n, noise=rng.uniform(0, 0.1) * (1 - factor), factor=factor, random_state=seed
        )
    else:
        y, turn = (
            np.arange(3 * n) % 2,
            np.sqrt(rng.uniform(0.05, 1, 3 * n)) * rng.uniform(2, 5) * np.pi,
        )
        X = turn[:, None] * np.c_[np.cos(turn + np.pi * y), np.sin(turn + np.pi * y)]
        X += 0.2 * rng.normal(size=X.shape)
    if rng.random() < 0.3:
        X = X @ np.linalg.qr(rng.normal(size=(rng.choice([5, 30]), 2)))[0].T
    return X, y


def spreads(rng: Generator) -> Data:
    """Two classes with one mean."""
    y, p = _classes(rng, 2, 4), rng.choice([10, 60, 300])
    return rng.normal(size=(len(y), p)) * np.where(y, rng.uniform(2, 5), 1)[:, None], y


def grades(rng: Generator) -> Data:
    """Ordered classes: bands of one linear score, with some noise. The columns may correlate."""
    X = rng.normal(size=(rng.choice([600, 1500]), rng.choice([3, 8, 20])))
    score = X @ rng.normal(size=X.shape[1])
    score += rng.uniform(0, 0.6) * score.std() * rng.normal(size=len(X))
    cuts = np.cumsum(rng.dirichlet(np.full(rng.choice([3, 4, 6]), 12)))[:-1]
    mixing = np.eye(X.shape[1]) + rng.choice([0, 0.3, 1]) * rng.normal(size=2 * X.shape[1:])
    return X @ mixing, np.digitize(score, np.quantile(score, cuts))


def segments(rng: Generator) -> Data:
    """Clusters far apart, in each of which only most rows are of one class."""
    X, y = blobs(rng)
    others = rng.random(len(y)) < rng.uniform(0.05, 0.5)
    return X, np.where(others, rng.permutation(y), y)


def rules(rng: Generator) -> Data:
    """The leaves of a decision tree on a few of many columns, some skewed or of two values."""
    X, k = rng.normal(size=(1500, rng.choice([8, 15, 30]))), rng.choice([2, 2, 3])
    X[:, ::3], X[:, 1::5] = np.exp(2 * X[:, ::3]), X[:, 1::5] > 0
    leaves = np.zeros(len(X), int)
    for depth in range(rng.choice([2, 3])):
        columns = rng.integers(X.shape[1], size=2**depth)[leaves]
        leaves = 2 * leaves + (X[np.arange(len(X)), columns] > np.quantile(X, 0.4, axis=0)[columns])
    leaves = np.unique(leaves, return_inverse=True)[1]
    y = rng.permutation(leaves.max() + 1)[leaves] % k
    return X, np.where(rng.random(len(y)) < rng.uniform(0, 0.2), rng.permutation(y), y)


def communities(rng: Generator) -> tuple[sparse.csr_array, np.ndarray]:
    """The adjacency of a graph with hubs, whose edges mostly stay within the classes."""
    y = _classes(rng, rng.choice([2, 3, 5, 8]), 2)
    pull = 1 + rng.pareto(rng.uniform(2, 6), len(y))
    odds = np.outer(pull, pull) * np.where(y[:, None] == y, rng.uniform(5, 30), 1)
    edges = np.triu(rng.random(odds.shape) < rng.uniform(3, 12) * odds / odds.sum(axis=1).mean(), 1)
    return sparse.csr_array(1.0 * (edges + edges.T)), y


KINDS = {
    function.__name__: function
    for function in (blobs, clusters, gaussians, curves, spreads, grades, segments, rules)
}
_BUDGETS = {
    "spreads": [10, 30],
    "grades": [5, 20, 60],
    "segments": [5, 20, 60],
    "rules": [10, 30, 100],
    "graph": [1, 5, 20, 20],
}


def made_up(name: str, seed: int, count: int) -> Iterator[Case]:
    """Yield some draws on each of ``count`` tables of the kind that ``name`` starts with."""
    kind = name.split()[0]
    for i in range(count):
        rng = generator(name, seed, i)
        X, y = communities(rng) if kind == "graph" else KINDS[kind](rng)
        for draw in (at_random, by_class):
            most = np.bincount(y).min() // 2 if draw is by_class else len(y) // (4 * (y.max() + 1))
            budget = min(rng.choice(_BUDGETS.get(kind, [1, 1, 2, 2, 5, 20])), most)
            yield case(name, kind, budget, X, y, draw(y, budget, rng))
        for situation in (arbitrary_counts, arbitrary_counts, some_classes) * (kind == "clusters"):
            yield case(name, kind, 0, *situation(X, y, rng.choice([2, 5, 15]), rng))
