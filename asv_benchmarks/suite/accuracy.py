"""``AutoClassifier`` on the 34 check tasks, beside the peers.

python -m asv_benchmarks.suite.accuracy [--held-aside] [--tell-shares] [--first-seed 0] [--draws 8]
"""

import numpy as np

import cksl
from asv_benchmarks.suite.command import parser, print_table, selection
from asv_benchmarks.suite.measure import FIGURES, measure_model, measure_peer
from asv_benchmarks.suite.tasks import BUDGETS

BLIND_PEERS = ("laplace", "spreading", "logistic", "poisson")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--tell-shares", action="store_true", help="give the true class_prior")
    args = options.parse_args()
    tasks, seeds = selection(args)
    peers = ("poisson_mbo",) if args.tell_shares else BLIND_PEERS

    # Indexed [task, budget, figure].
    results = {p: np.mean([measure_peer(p, t, seeds) for t in tasks], axis=2) for p in peers}
    best = np.max(list(results.values()), axis=0)
    runs = [measure_model(cksl.AutoClassifier(), t, seeds, args.tell_shares) for t in tasks]
    ours = np.mean(runs, axis=2)

    columns = {"cksl": ours, **results}
    print_table(
        ["accuracy, macro F1", *(name for name in columns for name in (name, ""))],
        {
            t.name: np.ravel([result[i, :, :2].mean(axis=0) for result in columns.values()])
            for i, t in enumerate(tasks)
        },
    )
    groups = np.array([task.group for task in tasks])
    names = list(dict.fromkeys(groups))
    print_table(
        ["mean", *FIGURES[:2], *names, *(f"{budget} labels" for budget in BUDGETS)],
        {
            name: [
                *result[..., :2].mean(axis=(0, 1)),
                *(result[groups == group, :, 0].mean() for group in names),
                *result[..., 0].mean(axis=0),
            ]
            for name, result in {**results, "best peer per task": best, "cksl": ours}.items()
        },
    )
    print_table(
        ["labels per class", *FIGURES[2:]],
        {str(budget): ours[:, j, 2:].mean(axis=0) for j, budget in enumerate(BUDGETS)},
    )
    if "logistic" in results:
        leads = (ours[..., :2] - results["logistic"]).mean(axis=1).max(axis=1)
        print(f"Least lead over logistic, in the better figure: {leads.min():+.1f}", end=" ")
        print(f"({tasks[leads.argmin()].name})")


if __name__ == "__main__":
    main()
