"""What four rounds of ``suggest`` gain over as many random labels, from 2 labels per class.

python -m asv_benchmarks.suite.suggestions [--held-aside] [--first-seed 0] [--draws 8]
"""

from collections.abc import Callable

import numpy as np

import cksl
from asv_benchmarks.suite.command import parser, print_table, selection
from asv_benchmarks.suite.peers import Peers
from asv_benchmarks.suite.tasks import Task

ROUNDS = 4
ACQUISITIONS = ("unc_sampling", "var_opt", "sigma_opt", "model_change", "model_change_var_opt")

Picker = Callable[[np.ndarray, int], np.ndarray]


def grow(partial_y: np.ndarray, y: np.ndarray, pick: Picker) -> np.ndarray:
    """Return the labels after ``ROUNDS`` rounds of one pick per class."""
    partial_y = partial_y.copy()
    for _ in range(ROUNDS):
        rows = pick(partial_y, y.max() + 1)
        partial_y[rows] = y[rows]
    return partial_y


def measure(task: Task, seed: int) -> list[float]:
    """Return the accuracy after random labels and after suggested ones, in percent."""
    (X, y), model, rng = task.load(), cksl.AutoClassifier(), np.random.default_rng(seed)
    pickers: list[Picker] = [
        lambda known, k: rng.choice(np.flatnonzero(known < 0), k, replace=False),
        lambda known, k: model.fit(X, known).suggest(k),
    ]
    grown = [grow(task.draw(y, 2, seed), y, pick) for pick in pickers]
    return [100 * np.mean((model.fit_predict(X, known) == y)[known < 0]) for known in grown]


def measure_peers(task: Task, seeds: range) -> dict[str, list[float]]:
    """Return the accuracy after each of GraphLearning's acquisition functions, in percent."""
    X, y = task.load()
    peers, count = Peers(X, np.bincount(y) / len(y)), ROUNDS * (y.max() + 1)
    return {
        name: [100 * np.mean([peers.active(task.draw(y, 2, s), y, name, count) for s in seeds])]
        for name in ACQUISITIONS
    }


def main() -> None:
    tasks, seeds = selection(parser(__doc__).parse_args())
    results = {t.name: np.mean([measure(t, seed) for seed in seeds], axis=0) for t in tasks}
    results["mean"] = np.mean(list(results.values()), axis=0)
    print_table(["accuracy", "random labels", "suggested"], results)
    print_table([f"GraphLearning on {tasks[0].name}", "accuracy"], measure_peers(tasks[0], seeds))


if __name__ == "__main__":
    main()
