"""``AutoClassifier`` on real tables: its time, its threads, and the calls of the labeling loop.

python -m asv_benchmarks.speed.auto [table ...] [--release folder]

The folder holds another version, as left by ``pip install --no-deps --target folder``.
"""

import sys
import warnings
from argparse import ArgumentParser
from functools import partial
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from asv_benchmarks.speed.clock import best_times
from asv_benchmarks.speed.inputs import TABLES, real
from asv_benchmarks.suite.command import print_table


def fit_time(table: str, threads: int | None = None) -> float:
    """Return the time of a fit, with the version of cksl that comes first on the path."""
    import cksl

    (X, y, _), model = real(table), cksl.AutoClassifier()
    with threadpool_limits(threads), warnings.catch_warnings(action="ignore"):
        return best_times(partial(model.fit, X, y), seconds=0, rounds=1)[0]


def call_times(table: str) -> list[float]:
    """Return the time of a warm refit, of ``cksl.suggest``, and of the slowest other call."""
    import cksl

    X, y, _ = real(table)
    with warnings.catch_warnings(action="ignore"):
        model = cksl.AutoClassifier(warm_start=True).fit(X, y)
        calls = [partial(model.suggest, 10), partial(model.suspects, 10), model.novelty]
        calls += [model.confident, model.estimate_shares, model.estimate_accuracy]
        jobs = partial(model.fit, X, y), partial(cksl.suggest, X, 30), *calls
        refit, first_rows, *others = best_times(*jobs, seconds=0, rounds=1)
    return [refit, first_rows, max(others)]


def _prefer(folder: str | None) -> None:
    sys.path[:0] = [folder] if folder else []


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("tables", nargs="*", default=TABLES)
    options.add_argument("--release", help="to compare with")
    args, rows = options.parse_args(), {}
    with get_context("spawn").Pool(1, _prefer, (args.release,)) as release:
        for table in args.tables:
            turns = [[fit_time(table), release.apply(fit_time, (table,))] for _ in range(2)]
            (ours, theirs), (refit, *calls) = np.min(turns, axis=0), call_times(table)
            speeds = np.array([theirs, fit_time(table, 1)]) / ours
            rows[table] = [ours, *speeds, ours / refit, *np.divide(calls, ours)]
    rows["geometric mean"] = np.exp(np.log([*rows.values()]).mean(axis=0))
    header = ["seconds", "release / it", "one thread / it", "it / warm refit"]
    print_table(["", *header, "cksl.suggest / it", "slowest call / it"], rows, digits=3)


if __name__ == "__main__":
    main()
