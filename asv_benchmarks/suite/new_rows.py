"""Accuracy on rows that ``AutoClassifier`` has not seen, beside that on its unlabeled rows.

python -m asv_benchmarks.suite.new_rows [--held-aside] [--first-seed 0] [--draws 8]
"""

import numpy as np

import cksl
from asv_benchmarks.suite.command import parser, print_table, selection
from asv_benchmarks.suite.tasks import Task


def measure(task: Task, seeds: range) -> np.ndarray:
    """Return the two accuracies in percent, with 5 labels per class and a third of the rest new."""
    (X, y), results = task.load(), []
    for seed in seeds:
        known = task.draw(y, 5, seed)
        new = (known < 0) & (np.random.default_rng(seed).random(len(y)) < 1 / 3)
        model = cksl.AutoClassifier().fit(X[~new], known[~new])
        own = (model.transduction_ == y[~new])[known[~new] < 0].mean()
        results.append((own, model.score(X[new], y[new])))
    return 100 * np.mean(results, axis=0)


def main() -> None:
    tasks, seeds = selection(parser(__doc__).parse_args())
    results = {task.name: measure(task, seeds) for task in tasks}
    results["mean"] = np.mean(list(results.values()), axis=0)
    print_table(["accuracy", "unlabeled rows", "new rows"], results)


if __name__ == "__main__":
    main()
