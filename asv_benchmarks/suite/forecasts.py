"""What ``theory.estimate_mixture`` forecasts from 100 labels, beside what the method then gets.

python -m asv_benchmarks.suite.forecasts
"""

from dataclasses import replace
from typing import Any

import numpy as np

import cksl
from asv_benchmarks.suite import wide
from asv_benchmarks.suite.command import print_table

BUDGETS = (100, 400)
_MOST_LABELED = 0.7  # of a class, so that enough of its rows are left to be judged


def draw(truth: np.ndarray, budget: int, equal: bool, seed: int) -> np.ndarray | None:
    """Return labels at random or in equal numbers, or None if the rows are too few.

    A seed's larger draws hold its smaller ones. Each class has two labels at least.
    """
    order, sizes = np.random.default_rng(seed).permutation(len(truth)), np.bincount(truth)
    if budget > _MOST_LABELED * (2 * sizes.min() if equal else len(truth)):
        return None
    first = np.concatenate(
        [order[truth[order] == c][: budget // 2 if equal else 2] for c in (0, 1)]
    )
    rows = np.r_[first, order[~np.isin(order, first)]][:budget]
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def errors(X: Any, truth: np.ndarray, equal: bool, seeds: range) -> np.ndarray:
    """Return the forecast less the accuracy, in points, for each seed and each of the budgets."""
    found = np.full((len(seeds), len(BUDGETS)), np.nan)
    for row, seed in enumerate(seeds):
        draws = [y for b in BUDGETS if (y := draw(truth, b, equal, seed)) is not None]
        model = cksl.theory.estimate_mixture(X, draws[0]) if draws else None
        for column, (budget, y) in enumerate(zip(BUDGETS, draws, strict=False)):
            right = cksl.CenteredKernelClassifier("linear").fit_predict(X, y) == truth
            grown = replace(model, n_labeled=budget, n_unlabeled=len(y) - budget)
            found[row, column] = 100 * (grown.optimal_accuracy() - right[y < 0].mean())
    return found


def main() -> None:
    sets = [(X, y) for X, y in map(wide.prepared, wide.KINDS) if y.max() == 1]
    rows = {}
    for name, equal in {"random": False, "equal": True}.items():
        found = np.concatenate([errors(X, y, equal, range(6)) for X, y in sets])
        rows[name] = np.nanmean(abs(found), axis=0)
    print_table(["mean absolute error", *(f"{budget} labels" for budget in BUDGETS)], rows)


if __name__ == "__main__":
    main()
