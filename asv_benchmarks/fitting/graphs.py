"""Fit the table "weights, graph", which is added to "weights" when a graph is given.

    python -m asv_benchmarks.fitting.graphs [--cross-validate]

It rewrites that table in defaults.toml. Run it after "weights" has changed. The labels are random
draws, and the test nodes of the Planetoid splits are neither labeled nor scored.
"""

from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from asv_benchmarks.datasets import folder, load, load_graph
from asv_benchmarks.fitting import newton, tables
from asv_benchmarks.fitting.cases import SEED
from asv_benchmarks.fitting.records import (
    Fit,
    Residuals,
    Settings,
    WeightsRecord,
    blend_records,
    spied,
)
from asv_benchmarks.fitting.workers import equations, parallel
from asv_benchmarks.suite import made_up, wide
from asv_benchmarks.suite.graphs import GRAPHS, block_model, equal_draw, rewired, shuffled
from cksl import AutoClassifier
from cksl._inference import defaults, ensemble

TABLE = "weights, graph"
MADE_UP = [f"made up {i}" for i in range(60)]
_RELATIVES = {"cora_ml": "cora"}  # they share papers, and so a fold
_DRAWS = {1: 6, 5: 4, 20: 3, 60: 1, 1000: 1}  # for each budget
_UNTESTED = 3  # with one label a class, none can be held out and all rests on this table
_STEPS, _RIDGE = 6, 0.0005


@dataclass
class GraphRecord(WeightsRecord):
    """A fit with a graph. Its settings are added to those of "weights"."""

    def residuals_near(self, settings: Settings) -> Residuals:
        usual = defaults.settings("weights", self.traits)
        total = partial(ensemble.with_graph, usual, merits=self.merits)
        residuals = super().residuals_near(total(settings))
        return lambda settings: residuals(total(settings))


def _made_up(rng: np.random.Generator) -> tuple[str, np.ndarray, Any, np.ndarray]:
    """Curves, or Gaussian classes from clear to pure noise, in a block model of some kind."""
    n, k, p = 1500, rng.choice([2, 3, 5, 8]), rng.choice([4, 16, 64, 256])
    truth = rng.choice(k, n, p=rng.dirichlet(np.full(k, 12)))
    clarity = rng.choice([0, 0.8, 1.5, 2.2], p=[0.1, 0.3, 0.3, 0.3])
    centers = rng.standard_normal((k, p)) / np.sqrt(p) * clarity
    X = centers[truth] + rng.standard_normal((n, p))
    if rng.random() < 0.2:
        X, truth = made_up.curves(rng)
        k = truth.max() + 1
    kind = rng.choice(["like", "unlike", "other"], p=[0.6, 0.2, 0.2])
    blocks = rng.permutation(truth) if kind == "other" else truth
    targets = np.roll(np.arange(k), int(kind == "unlike"))
    return (
        kind,
        X,
        block_model(blocks, targets, rng.uniform(0.4, 0.9), rng.choice([4, 12]), rng),
        truth,
    )


def _inputs(source: str, rng: np.random.Generator) -> Iterator[tuple]:
    """Yield a situation, its weight, X, a graph, and the classes: −1 for a node not to be used."""
    if source in MADE_UP:
        kind, X, graph, truth = _made_up(rng)
        yield kind, 0.1, X, graph, truth
        if kind != "other":
            yield "no features", 0.03, None, graph, truth
        return
    (X, truth), graph = load(source, np.float32), load_graph(source)
    with np.load(folder() / f"{source}.npz") as file:
        truth[file.get("test_idx", [])] = -1
    yield "real", 1, X, graph, truth
    yield "rewired", 1, X, rewired(graph, rng), truth
    yield "shuffled", 1.5, X, shuffled(graph, rng), truth
    yield "no features", 1, None, graph, truth


def fits(source: str) -> Iterator[Fit]:
    """Fit each input of a source to some draws of labels."""
    rng = wide.generator(source, SEED)
    for situation, weight, X, graph, truth in _inputs(source, rng):
        model, usable = AutoClassifier(warm_start=True, unlabeled=-1), np.flatnonzero(truth >= 0)
        for budget, count in _DRAWS.items():
            for _ in range(draws := 1 if source in MADE_UP else count):
                rows = usable[equal_draw(truth[usable], budget, rng)]
                y = np.where(np.isin(np.arange(len(truth)), rows), truth, -1)
                share = weight / draws / len(_DRAWS) * (_UNTESTED if budget == 1 else 1)
                calls = spied(partial(model.fit, X, y, graph=graph))
                yield Fit(wide.Case(source, situation, budget, X, y, truth), share, calls)


def _records(source: str) -> list:
    return list(blend_records(TABLE, fits(source), GraphRecord))


def fit(records: list[GraphRecord]) -> newton.Table:
    """Return the table that suits these records, starting from the one in the file."""
    return newton.minimize(defaults.TABLES[TABLE], partial(equations, records), _STEPS, _RIDGE)


def _fold(source: str) -> int:
    source = _RELATIVES.get(source, source)
    return [*GRAPHS, *MADE_UP].index(source) % 3


def report(records: list[GraphRecord], by_fold: list[newton.Table]) -> None:
    """Print the accuracy at the true shares, where each fold has its own table."""
    found = defaultdict(list)
    for own in records:
        lines = by_fold[_fold(own.source)].items()
        settings = {s: sum(c * own.traits.get(t, 1) for t, c in line.items()) for s, line in lines}
        n = len(own.truth)
        probabilities = own.residuals_near(settings)(settings).reshape(n, -1) * np.sqrt(n)
        probabilities[np.arange(n), own.truth] += 1
        key = own.source.rstrip(" 0123456789"), own.situation
        found[key].append(100 * np.mean(probabilities.argmax(axis=1) == own.truth))
    for (source, situation), accuracies in found.items():
        print(f"{source:<20}{situation:<14}{np.mean(accuracies):.1f}")


if __name__ == "__main__":
    options = ArgumentParser(description=__doc__)
    options.add_argument("--cross-validate", action="store_true", help="by data set")
    cross_validate = options.parse_args().cross_validate
    records = [own for made in parallel(_records, [*GRAPHS, *MADE_UP]) for own in made]
    tables.write(None, TABLE, table := fit(records))
    report(records, [table] * 3)
    if cross_validate:
        report(records, [fit([r for r in records if _fold(r.source) != i]) for i in range(3)])
