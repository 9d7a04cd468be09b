"""Refit the tables of ``cksl/_inference/defaults.toml``, and cross-validate them by data set.

python -m asv_benchmarks.fitting [table ...] [--steps 4] [--from-zero] [--reuse] [--folds]

The file says which traits each setting has, and gives the start. The tables that leave out each
fold of the data sets go to the cache, where ``suite.wide_accuracy`` finds them.
``fitting.graphs`` fits the one table for a given graph.
"""

import pickle
from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from asv_benchmarks.datasets import cache_folder
from asv_benchmarks.fitting import cases, graphs, newton, quantiles, records, tables
from asv_benchmarks.fitting.workers import equations, parallel
from asv_benchmarks.suite import r_tables
from asv_benchmarks.suite.wide import FOLDS
from cksl import AutoClassifier

BLENDS = ["weights", "self-training"]
STEPS = [*BLENDS, *records.MODELS, *quantiles.FITS]
RIDGE = 0.02
_LINKED = "linked "  # before the name of a real graph that comes with its features
_TOLD_EVERY = 11  # so many fits come once more, told the true shares as by class_prior


def _record(step: str, reuse: bool, source: str) -> Path:
    """Record a source's fits, under the earlier tables that never saw it."""
    path = cache_folder() / f"{step} {source}.pickle"
    if not (reuse and path.exists()):
        with tables.without_fold(cases.fold(source)):
            if source.startswith(_LINKED):
                fits = graphs.fits(source.removeprefix(_LINKED))
            else:
                fits = records.fits(source, records.MODELS.get(step, [AutoClassifier()]))
            blends = step in BLENDS
            made = records.blend_records(step, fits) if blends else records.decision_records(fits)
            path.write_bytes(pickle.dumps(list(made)))
    return path


def load(step: str, reuse: bool) -> list[Any]:
    """Return the records of a step."""
    sources = cases.SOURCES + cases.GRAPHS * (step not in BLENDS)
    if step in (*BLENDS, "decision, views"):  # the other estimators take only numbers
        sources += r_tables.tasks()
    if step == "self-training":
        sources += [_LINKED + name for name in graphs.GRAPHS]
    paths = parallel(partial(_record, step, reuse), sources)
    made = [record for path in paths for record in pickle.loads(path.read_bytes())]
    if step in BLENDS:
        return made
    with threadpool_limits(1):
        told = [records.DecisionRecord(*record, told=True) for record in made[::_TOLD_EVERY]]
        return [records.DecisionRecord(*record) for record in made] + told


def fit(step: str, steps: int, from_zero: bool, reuse: bool, folds: bool) -> None:
    """Fit one table on all the data sets, unless only ``folds`` are wanted; then without each."""
    table, made = tables.read(None)[step], load(step, reuse)
    if from_zero:
        table = newton.with_values(table, [0] * len(newton.entries(table)))
    if not folds:
        table = newton.minimize(table, partial(equations, made), steps, RIDGE)
        tables.write(None, step, table)
    for fold in range(FOLDS):
        others = partial(
            equations, [record for record in made if cases.fold(record.source) != fold]
        )
        tables.write(fold, step, newton.minimize(table, others, steps - 1, RIDGE))


def fit_interval(table: str, folds: bool) -> None:
    """Fit a table of quantiles, on decisions that never saw the data set."""
    (observe, regress), observed = quantiles.FITS[table], []
    for step in ("decision, views", "decision, held out"):
        for fold, group in enumerate(_by_fold(load(step, reuse=True))):
            with tables.without_fold(fold), threadpool_limits(1):
                observed += [(fold, observe(record, step)) for record in group]
    for fold in [*range(FOLDS)] + [None] * (not folds):
        kept = [observation for own, observation in observed if own != fold]
        tables.write(fold, table, regress(tables.read(None)[table], kept))


def _by_fold(made: list[Any]) -> list[list[Any]]:
    return [[record for record in made if cases.fold(record.source) == i] for i in range(FOLDS)]


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("tables", nargs="*", default=STEPS, help=f"some of {STEPS}")
    options.add_argument("--steps", type=int, default=4, help="of Gauss-Newton; 15 from zero")
    options.add_argument("--from-zero", action="store_true", help="ignore the file's coefficients")
    options.add_argument("--reuse", action="store_true", help="keep the fits recorded before")
    options.add_argument("--folds", action="store_true", help="leave the tables that ship alone")
    args = options.parse_args()
    for step in args.tables:
        print(f"\n{step}:", end=" ", flush=True)
        if step in quantiles.FITS:
            fit_interval(step, args.folds)
        else:
            fit(step, args.steps, args.from_zero, args.reuse, args.folds)


if __name__ == "__main__":
    main()
