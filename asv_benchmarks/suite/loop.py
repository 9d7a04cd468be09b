"""Each call of the labeling loop beside its peers, on the wide suite, in percent.

python -m asv_benchmarks.suite.loop [first next suspects novelty out_of_scope confident shares cost]
    [--first-seed 0] [--draws 3] [--tables]
"""

import time
import tracemalloc
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.preprocessing import normalize, scale

import cksl
from asv_benchmarks.datasets import folder, load
from asv_benchmarks.suite.command import print_table
from asv_benchmarks.suite.wide import GROUPS, MOST_LABELED, at_random, case, generator, prepared

BUDGETS = (5, 20)  # labels per class
ROUNDS, WRONG, LEVEL, SHORT = 4, 0.15, 0.95, 0.92

Record = dict[str, float | str]  # the "row" of the table that it counts toward, and its figures


class Trial:
    """A data set, and a model that keeps its geometry from fit to fit."""

    def __init__(self, name: str) -> None:
        self.X, self.truth = prepared(name)
        self.k, self.model = int(self.truth.max()) + 1, cksl.AutoClassifier(warm_start=True)
        # The peers get embeddings at unit length, and other columns standardized first.
        X = self.X.toarray() if sparse.issparse(self.X) else self.X
        self.unit = normalize(X if GROUPS[name] == "embedding" else scale(X))
        self.budgets = [b for b in BUDGETS if b * self.k <= MOST_LABELED * len(self.truth)]

    def fit(self, rows: np.ndarray, given: np.ndarray | None = None) -> float:
        """Fit with these rows labeled, and return the accuracy on the others."""
        own = case("", "", 0, self.X, self.truth if given is None else given, rows)
        if own.y.max() == 0:  # a single class
            return np.mean(own.truth[own.y < 0] == 0)
        truth = own.truth if given is None else self.truth
        return np.mean((self.model.fit_predict(self.X, own.y) == truth)[own.y < 0])

    def others(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows that are not among these."""
        return np.delete(np.arange(len(self.truth)), rows)

    def grown(
        self, rows: np.ndarray, batch: int, pick: Callable, rounds: int = ROUNDS
    ) -> np.ndarray:
        """Return the labeled rows after some rounds of picks."""
        for _ in range(rounds):
            self.fit(rows)
            rows = np.r_[rows, pick(rows, batch)]
        return rows

    def suggested(self, rows: np.ndarray, n: int) -> np.ndarray:
        """Pick by ``suggest``."""
        return self.model.suggest(n)

    def by_margin(self, rows: np.ndarray, n: int) -> np.ndarray:
        """Pick the rows whose two likeliest classes are closest."""
        others = self.others(rows)
        second, best = np.sort(self.model.label_distributions_[others])[:, -2:].T
        return others[np.argsort(best - second)[:n]]

    def draws(self, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
        """Fit to random labels and to suggested ones, at each budget."""
        for budget in self.budgets:
            start = at_random(self.truth, budget // 5, rng)
            for how, rows in {
                "random": at_random(self.truth, budget, rng),
                "suggested": self.grown(start, len(start), self.suggested),
            }.items():
                self.fit(rows)
                yield f"{budget} a class, {how}", rows


def logistic() -> LogisticRegression:
    """Return the peers' classifier, for rows of unit length."""
    return LogisticRegression(C=30, max_iter=300)


def first(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """Three picks a class, with no label to go by."""
    from skactiveml.pool import MaxHerding, TypiClust

    n, seed, unknown = 3 * trial.k, int(rng.integers(2**31)), np.full(len(trial.truth), np.nan)
    picks = {
        "random": rng.choice(len(unknown), n, replace=False),
        **{
            peer.__name__: peer(random_state=seed).query(trial.unit, unknown, batch_size=n)
            for peer in (TypiClust, MaxHerding)
        },
        "cksl.suggest": cksl.suggest(trial.X, n, random_state=seed),
    }
    for name, rows in picks.items():
        found = len(set(trial.truth[rows])) / trial.k
        yield {"row": name, "accuracy": trial.fit(rows), "classes found": found}


def next_rows(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """From 2 labels a class, four rounds of a pick a class, or one from half of the classes."""
    k, start = trial.k, at_random(trial.truth, 2, rng)
    half = start[np.isin(trial.truth[start], rng.permutation(k)[: max(k // 2, 2)])]

    def randomly(rows: np.ndarray, n: int) -> np.ndarray:
        return rng.choice(trial.others(rows), n, replace=False)

    for name, pick in {
        "random": randomly,
        "margin": trial.by_margin,
        "suggest": trial.suggested,
    }.items():
        found = set(trial.truth[trial.grown(half, k, pick, 1)]) - set(trial.truth[half])
        yield {
            "row": name,
            "accuracy": trial.fit(trial.grown(start, k, pick)),
            "missing classes found": len(found) / (k - len(set(trial.truth[half])) or np.nan),
        }
    more = randomly(start, min(10 * k, int(0.7 * len(trial.truth))))
    yield {"row": "random, twice as many", "accuracy": trial.fit(np.r_[start, more])}


def suspects(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """The share of wrong labels among as many suspects as there are wrong labels."""
    from cleanlab.rank import get_label_quality_scores

    for budget in trial.budgets:
        rows, given = at_random(trial.truth, budget, rng), trial.truth.copy()
        # The first k rows, one of each class, stay right, so that no class is lost.
        wrong = rng.choice(rows[trial.k :], round(WRONG * len(rows)), replace=False)
        given[wrong] = (given[wrong] + rng.integers(1, trial.k, len(wrong))) % trial.k
        folds = KFold(10, shuffle=True, random_state=0)
        peer = cross_val_predict(
            logistic(), trial.unit[rows], given[rows], cv=folds, method="predict_proba"
        )
        by_peer = rows[np.argsort(get_label_quality_scores(given[rows], peer))]
        loss = trial.fit(rows) - trial.fit(rows, given)
        yield {
            "row": f"{budget} a class",
            "suspects": np.isin(trial.model.suspects(len(wrong)), wrong).mean(),
            "cleanlab": np.isin(by_peer[: len(wrong)], wrong).mean(),
            "accuracy lost": loss,
        }


def novelty(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """The AUC for a class whose labels are withheld."""
    for budget in trial.budgets * int(trial.k > 2):
        rows, novel = at_random(trial.truth, budget, rng), trial.truth == rng.integers(trial.k)
        trial.fit(rows := rows[~novel[rows]])
        others, distance = trial.others(rows), _distance(trial.unit, trial.unit[rows])
        yield {
            "row": f"{budget} a class",
            "novelty": roc_auc_score(novel[others], trial.model.novelty()[others]),
            "nearest label": roc_auc_score(novel[others], distance[others]),
        }


def _distance(rows: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    return pairwise_distances_argmin_min(rows, labeled)[1]


def out_of_scope(rng: np.random.Generator) -> Iterator[Record]:
    """The AUC for CLINC150's out-of-scope rows, with 5 labels for each of its 150 classes."""
    X, truth = load("emb_clinc150", np.float32)
    outside = rng.permutation(np.load(folder() / "emb_clinc150.npz")["X_outside"]).astype(X.dtype)
    y = case("", "", 0, X, truth, rows := at_random(truth, 5, rng)).y
    usual, strays = rng.permutation(np.flatnonzero(y < 0))[:750], outside[:250]
    asked, novel = np.r_[X[usual], strays], np.arange(1000) >= 750
    among = cksl.AutoClassifier().fit(np.r_[X, strays], np.r_[y, [-1] * 250]).novelty()
    new = cksl.AutoClassifier().fit(np.delete(X, usual, 0), np.delete(y, usual)).novelty(asked)
    for row, scores in {
        "among the rows": np.r_[among[usual], among[len(X) :]],
        "new rows": new,
    }.items():
        peer = roc_auc_score(novel, _distance(asked, X[rows]))
        yield {"row": row, "novelty": roc_auc_score(novel, scores), "nearest label": peer}


def confident(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """The accepted rows, beside the most that hindsight could accept in the same order."""
    for row, rows in trial.draws(rng):
        others, model = trial.others(rows), trial.model
        truth = trial.truth[others]
        hits = model.transduction_[others] == truth
        peer = logistic().fit(trial.unit[rows], trial.truth[rows]).predict_proba(trial.unit[others])
        surest = np.argsort(-model.label_distributions_[others].max(axis=1))
        for name, taken, right in [
            ("confident", model.confident(LEVEL)[others], hits),
            (
                "logistic",
                _longest(peer.max(axis=1), peer.max(axis=1)),
                peer.argmax(axis=1) == truth,
            ),
        ]:
            accuracy = right[taken].mean() if taken.any() else np.nan
            yield {
                "row": f"{name}, {row}",
                "right": accuracy,
                "runs under 92%": float(accuracy < SHORT) if taken.any() else np.nan,
                "runs with none": float(not taken.any()),
                "accepted": taken.mean(),
                "hindsight": _longest(-np.argsort(surest), hits).mean(),
            }


def _longest(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The most rows, surest first, over which the mean of ``right`` reaches the level."""
    order = np.argsort(-confidence)
    means = np.cumsum(right[order]) / np.arange(1, len(order) + 1)
    return np.argsort(order) <= np.flatnonzero(means >= LEVEL).max(initial=-1)


def shares(trial: Trial, rng: np.random.Generator) -> Iterator[Record]:
    """The total variation from the true shares, and how often an interval holds its share."""
    true = np.bincount(trial.truth) / len(trial.truth)
    for row, rows in trial.draws(rng):
        estimate, low, high = trial.model.estimate_shares()
        yield {
            "row": row,
            "error": abs(estimate - true).sum() / 2,
            "error of counts": abs(np.bincount(trial.truth[rows]) / len(rows) - true).sum() / 2,
            "covered": np.mean((low <= true) & (true <= high)),
        }


def cost(rng: np.random.Generator) -> Iterator[Record]:
    """Time and memory beside a fit's, on 100,000 rows of MNIST and Fashion-MNIST, 400 labeled."""
    (digits, digit), (clothes, kind) = (
        load(name, np.float32) for name in ("mnist", "fashion_mnist")
    )
    X, truth = np.r_[digits[:50_000], clothes[:50_000]], np.r_[digit[:50_000], kind[:50_000] + 10]
    model, y = cksl.AutoClassifier(), case("", "", 0, X, truth, at_random(truth, 20, rng)).y
    calls = {
        "fit": partial(model.fit, X, y),
        "cksl.suggest": partial(cksl.suggest, X, 60),
        "suggest": partial(model.suggest, 20),
        **{
            name: getattr(model, name)
            for name in ("suspects", "novelty", "confident", "estimate_shares")
        },
    }
    costs = {name: _cost(call) for name, call in calls.items()}
    for name, own in costs.items():
        yield {"row": name, **dict(zip(["CPU time", "memory"], own / costs["fit"], strict=True))}


def _cost(call: Callable) -> np.ndarray:
    start = time.process_time()
    call()
    seconds = time.process_time() - start
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


ON_EACH_SET = {
    "first": first,
    "next": next_rows,
    "suspects": suspects,
    "novelty": novelty,
    "confident": confident,
    "shares": shares,
}
ON_THEIR_OWN = {"out_of_scope": out_of_scope, "cost": cost}


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("calls", nargs="*", default=[*ON_EACH_SET, *ON_THEIR_OWN])
    options.add_argument("--first-seed", type=int, default=0, help="of the draws of labels")
    options.add_argument("--draws", type=int, default=3, help="for each data set and budget")
    options.add_argument("--tables", action="store_true", help="in place of embeddings and signals")
    args = options.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.draws)
    groups = ["table"] if args.tables else ["embedding", "signal"]
    warnings.simplefilter("ignore")
    records: dict[str, list[Record]] = {call: [] for call in args.calls}
    on_each = [call for call in args.calls if call in ON_EACH_SET]
    for name in (name for name in GROUPS if on_each and GROUPS[name] in groups):
        trial = Trial(name)
        for call, seed in product(on_each, seeds):
            records[call] += ON_EACH_SET[call](trial, generator(name, seed))
    for call, own in records.items():
        for seed in seeds if call not in on_each else ():
            own += ON_THEIR_OWN[call](generator(call, seed))
        means = 100 * pd.DataFrame(own).groupby("row", sort=False).mean()
        print_table([call, *means], dict(means.iterrows()))


if __name__ == "__main__":
    main()
