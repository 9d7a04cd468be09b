"""Ways in which users' labels and rows are not a clean random sample, made from any data set.

Each function takes a data set and a budget of labels per class, and returns a ``Case``.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_selection import f_classif
from sklearn.neighbors import NearestNeighbors

import cksl
from asv_benchmarks.datasets import Matrix
from asv_benchmarks.suite.wide import MOST_LABELED, Case, at_random, by_class, case, generator

Generator = np.random.Generator
Made = tuple[Matrix, np.ndarray, np.ndarray]  # the rows, their classes, and the labeled ones


def other_shares(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A few of the classes, in shares drawn anew."""
    classes = rng.permutation(y.max() + 1)[: rng.choice([2, 2, 3, 5])]
    sizes, shares = (
        np.bincount(y)[classes],
        rng.dirichlet(np.full(len(classes), rng.choice([2, 50]))),
    )
    counts = np.zeros(y.max() + 1, int)
    counts[classes] = np.maximum(shares * (sizes / shares).min(), 6)
    rows = by_class(y, counts, rng)
    y = np.unique(y[rows], return_inverse=True)[1]
    budget = max(min(budget, len(y) // (4 * len(classes))), 1)
    equal = rng.random() < 0.3 and budget < np.bincount(y).min() / 2
    return X[rows], y, (by_class if equal else at_random)(y, budget, rng)


def few_rows(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A table of one or two hundred rows, with at least six in each class."""
    counts = np.maximum(np.bincount(y) * rng.choice([100, 200]) // len(y), 6)
    rows = by_class(y, counts, rng)
    budget = min(budget, len(rows) // (2 * len(counts)))
    equal = rng.random() < 0.3 and budget <= counts.min() / 2
    return X[rows], y[rows], (by_class if equal else at_random)(y[rows], budget, rng)


def coarse_columns(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A few telling columns, cut into two or three levels, so that most rows have many equals."""
    telling = np.argsort(-np.nan_to_num(f_classif(X, y)[0]))[:10]
    columns = X[:, rng.permutation(telling)[: rng.integers(3, 7)]]
    ranks = rankdata(columns.toarray() if sparse.issparse(X) else columns, axis=0) / len(y)
    cuts = rng.uniform(0.4, 0.95, (rng.integers(1, 3), 1, ranks.shape[1]))
    equal = rng.random() < 0.3 and budget < np.bincount(y).min() / 2
    levels = (ranks > cuts).sum(axis=0, dtype=np.float64)
    return (
        levels if levels.std(axis=0).any() else ranks,
        y,
        (by_class if equal else at_random)(y, budget, rng),
    )


def one_label(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """One label a class, so that none can be held out."""
    return X, y, by_class(y, 1, rng)


def arbitrary_counts(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Label counts that have nothing to do with the shares."""
    counts = np.rint(budget * np.exp(rng.normal(size=y.max() + 1))).astype(int)
    return X, y, by_class(y, np.clip(counts, 1, np.bincount(y) // 2), rng)


def rare_class(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """One class, thinned to 2 to 12% of the rows, against the rest; as many labels for each."""
    sizes = np.bincount(y)
    rare = y == (sizes.argmin() if len(sizes) == 2 else rng.integers(len(sizes)))
    budget = min(budget, rare.sum() // 2, (~rare).sum() // 2)
    rows = by_class(rare * 1, [len(y), budget + int(rng.uniform(0.02, 0.12) * (~rare).sum())], rng)
    return X[rows], rare[rows] * 1, by_class(rare[rows] * 1, budget, rng)


def some_classes(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Unlabeled rows from only some of the classes."""
    labeled, k = by_class(y, np.minimum(budget, np.bincount(y) // 2), rng), y.max() + 1
    present = rng.choice(k, rng.integers(1, k // 2 + 1), replace=False, p=np.bincount(y) / len(y))
    rows = np.r_[labeled, np.setdiff1d(np.flatnonzero(np.isin(y, present)), labeled)]
    return X[rows], y[rows], np.arange(len(labeled))


def another_batch(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Every unlabeled row is shifted alike, by half to one standard deviation in each column."""
    X, labeled = X.toarray() if sparse.issparse(X) else X, at_random(y, budget, rng)
    shifted = X + rng.uniform(0.5, 1) * X.std(axis=0) * rng.normal(size=X.shape[1])
    shifted[labeled] = X[labeled]
    return shifted, y, labeled


def several_sites(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Rows from two or three sites, each with a shift of its own and with all the classes."""
    X, sites = X.toarray() if sparse.issparse(X) else X, rng.integers(2, 4)
    shifts = rng.uniform(0.5, 2) * X.std(axis=0) * rng.normal(size=(sites, X.shape[1]))
    return X + shifts[rng.integers(sites, size=len(y))], y, at_random(y, budget, rng)


def one_end(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Labels for rows that score high by some rule, as when only large customers are checked."""
    columns = X[:, rng.permutation(X.shape[1])[: max(X.shape[1] // 8, 1)]]
    columns = columns.toarray() if sparse.issparse(X) else columns
    ranks = rankdata(columns, axis=0) @ rng.normal(size=columns.shape[1]) + rng.random(len(y))
    count = budget * (y.max() + 1)
    top = np.argsort(ranks)[: max(int(rng.choice([0.1, 0.25]) * len(y)), count)]
    return X, y, np.union1d(rng.permutation(top)[:count], by_class(y, 1, rng))


def clumps(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A few rows and their nearest neighbors, as when labels come subject by subject."""
    size = rng.choice([3, 8])
    seeds = at_random(y, max(round(budget / size), 1), rng)
    search = NearestNeighbors(n_neighbors=size).fit(X)
    return X, y, np.union1d(seeds, search.kneighbors(X[seeds], return_distance=False))


def foreign_cluster(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A fifth more rows, which lie apart and belong to no class."""
    X, labeled = X.toarray() if sparse.issparse(X) else X, at_random(y, budget, rng)
    mixed = rng.permuted(X, axis=0)[: len(X) // 5]
    foreign = mixed + rng.uniform(1, 3) * X.std(axis=0) * rng.normal(size=X.shape[1])
    return np.r_[X, foreign], np.r_[y, np.full(len(foreign), y.max() + 1)], labeled


def unseen_classes(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Labels purely at random, so that rare classes may have none."""
    rows = rng.permutation(len(y))
    second = np.flatnonzero(y[rows] != y[rows[0]])[0]
    return X, y, rows[: max(int(rng.choice([0.7, 1, 2, 3]) * (y.max() + 1)), 6, second + 1)]


def suggested(X: Matrix, y: np.ndarray, budget: int, rng: Generator, rounds: int = 4) -> Made:
    """A fifth of the labels at random, and the rest from some rounds of ``suggest``."""
    labeled, model = at_random(y, max(budget // 5, 1), rng), cksl.AutoClassifier(warm_start=True)
    batch = max((budget * (y.max() + 1) - len(labeled)) // rounds, 1)
    for _ in range(rounds):
        labeled = np.r_[labeled, model.fit(X, case("", "", 0, X, y, labeled).y).suggest(batch)]
    return X, y, labeled


def long_loop(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Eight rounds of ``suggest`` up to 200 labels, in which a bias can feed on itself."""
    return suggested(X, y, max(min(200, len(y) // 3) // (y.max() + 1), 2), rng, rounds=8)


def copied_labels(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """Every labeled row is there twice."""
    labeled = at_random(y, budget, rng)
    rows = np.r_[: len(y), labeled]
    return X[rows], y[rows], np.r_[labeled, len(y) : len(rows)]


def wrong_labels(X: Matrix, y: np.ndarray, budget: int, rng: Generator) -> Made:
    """A fifth of the labels name another class."""
    labeled, y, k = at_random(y, budget, rng), y.copy(), y.max() + 1
    wrong = rng.choice(labeled[k:], len(labeled) // 5, replace=False)
    y[wrong] = (y[wrong] + rng.integers(1, k, len(wrong))) % k
    return X, y, labeled


SITUATIONS: dict[str, Callable[..., Made]] = {
    function.__name__.replace("_", " "): function
    for function in (
        other_shares,
        few_rows,
        coarse_columns,
        one_label,
        arbitrary_counts,
        rare_class,
        some_classes,
        another_batch,
        several_sites,
        one_end,
        clumps,
        foreign_cluster,
        unseen_classes,
        suggested,
        long_loop,
        copied_labels,
        wrong_labels,
    )
}


def situations(
    name: str, X: Matrix, y: np.ndarray, seed: int, counts: dict[str, int]
) -> Iterator[Case]:
    """Yield so many cases of each named situation, at budgets of 5, 20, 2 and 50 in turn."""
    for situation, count in counts.items():
        for i in range(count):
            budget = min((5, 20, 2, 50)[i % 4], int(MOST_LABELED / 2 * len(y) / (y.max() + 1)))
            rng = generator(name + situation, seed, i)
            made = case(name, situation, budget, *SITUATIONS[situation](X, y, budget, rng))
            yield replace(made, truth=y) if situation == "wrong labels" else made
