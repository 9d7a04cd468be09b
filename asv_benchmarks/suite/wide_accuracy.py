"""Accuracy and probabilities on the wide suite, cross-validated by data set, beside the peers.

python -m asv_benchmarks.suite.wide_accuracy [method ...] [--suite wide] [--suffix " 0.1"]

Each named method is run, and its figures kept in ``CKSL_CACHE``. All that are there are printed.
To compare with a release, run "auto" where that release is installed, with a suffix.
"""

import warnings
from argparse import ArgumentParser
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import f1_score, recall_score

from asv_benchmarks.datasets import cache_folder
from asv_benchmarks.suite import derived, r_tables, wide
from asv_benchmarks.suite.command import print_table
from asv_benchmarks.suite.situations import situations
from asv_benchmarks.suite.wide_methods import METHODS, prepared

SEED, DRAWS = 0, 2
HARMFUL = {"some classes": 2, "another batch": 2, "foreign cluster": 2}
MISLEADING = {"suggested": 2, "copied labels": 2, "unseen classes": 2, "wrong labels": 2}
MISLEADING |= {"one end": 2, "clumps": 2, "long loop": 1, "rare class": 2}
_SITUATIONS = {"auto": HARMFUL | MISLEADING, "auto, labels alone": HARMFUL}
_SUITES = {"wide": lambda: wide.KINDS, "derived": lambda: derived.TASKS, "r": r_tables.tasks}
_MIXED_ONLY = ("auto, raw", "boosting")


def figures(case: wide.Case, probabilities: np.ndarray, model: Any) -> dict[str, float]:
    """Return the figures of one fit on its unlabeled rows, in percent."""
    # A foreign cluster's rows have no right answer. Those of a class with no label are mistakes.
    hidden = (case.y < 0) & ((case.truth >= 0) | (case.situation != "foreign cluster"))
    p, truth = probabilities[hidden], case.truth[hidden]
    winners, sure = p.argmax(axis=1), p.max(axis=1) >= 0.9
    found = {
        "accuracy": (accuracy := np.mean(winners == truth)),
        "F1": f1_score(truth, winners, average="macro"),
        "balanced": recall_score(truth, winners, labels=np.unique(truth), average="macro"),
        "Brier": np.square(p - (truth[:, None] == np.arange(p.shape[1]))).sum(axis=1).mean(),
        "sure": sure.mean(),
        "sure and right": np.mean(sure & (winners == truth)),
    }
    if hasattr(model, "estimate_shares"):
        (_, low, high), known = model.estimate_shares(), case.truth[case.truth >= 0]
        shares, accepted = np.bincount(known) / len(case.y), model.confident(0.95)[hidden]
        found["shares covered"] = np.mean((low - 1e-9 <= shares) & (shares <= high + 1e-9))
        found["accepted"] = accepted.mean()
        found["accepted and right"] = np.mean(accepted & (winners == truth))
    if hasattr(model, "estimate_accuracy"):
        middle, low, high = model.estimate_accuracy()
        found |= {
            "covered": low <= accuracy <= high,
            "width": high - low,
            "off": abs(middle - accuracy),
        }
    return {name: 100 * float(value) for name, value in found.items()}


def measure(method: str, extra: dict[str, int], names: Iterable[str]) -> pd.DataFrame:
    """Return a row for each fit of a method."""
    rows = []
    for name in names:
        if method in _MIXED_ONLY and wide.KINDS.get(name, "mixed") != "mixed":
            continue
        (X, y), run = prepared(name), METHODS[method](name)
        count = 1 if name.startswith(r_tables.PREFIX) else DRAWS
        cases = [] if "alone" in method else list(wide.draws(name, X, y, SEED, count))
        for case in [*cases, *situations(name, X, y, SEED, extra)]:
            if case.situation == "random" or "balanced" not in method:
                about = {"set": name, "situation": case.situation, "budget": case.budget}
                rows.append(about | {"labels": np.sum(case.y >= 0)} | figures(case, *run(case)))
    return pd.DataFrame(rows)


def by_set(runs: pd.DataFrame, situation: str) -> pd.DataFrame:
    """Return each method's mean figures on each data set. The budgets count alike."""
    own = (
        runs[runs.situation == situation]
        .groupby(["method", "set", "budget"])
        .mean(numeric_only=True)
    )
    return own.groupby(["method", "set"]).mean()


def _print(title: str, table: pd.DataFrame) -> None:
    print_table([title, *map(str, table.columns)], dict(table.iterrows()))


def report(runs: pd.DataFrame) -> None:
    """Print the tables of the documentation."""
    random, equal = by_set(runs, "random"), by_set(runs, "equal")
    accuracy = random.accuracy.unstack(0)
    kinds = accuracy.groupby(wide.GROUPS).mean().T
    kinds["mixed"] = accuracy.groupby(wide.KINDS).mean().loc["mixed"]
    means = random.groupby("method").mean()[["accuracy", "F1", "balanced", "Brier"]].join(kinds)
    _print(
        "random draws",
        means.join(equal.groupby("method").mean()[["accuracy", "Brier"]], rsuffix=", equal"),
    )
    rivals = {
        "the better of logistic and forest": accuracy.filter(["logistic", "forest"]).max(axis=1)
    }
    for name, rival in (rivals | dict(accuracy.filter(regex=r"^auto \d").items())).items():
        print(
            f"Least leads over {name}:", (accuracy["auto"] - rival).nsmallest(5).round(1).to_dict()
        )

    ours = runs[
        runs.method.str.fullmatch(r"(auto|centered|qlds)( \d.*)?") & (runs.situation == "random")
    ]
    table = ours.groupby(["method", "budget"])[
        ["covered", "width", "off", "sure", "sure and right"]
    ].mean()
    table["right, if given 90%"] = 100 * table.pop("sure and right") / table.pop("sure")
    _print("labels per class", table)
    print(
        "Off, from 100 labels on:",
        ours[ours.labels >= 100].groupby("method").off.mean().round(1).to_dict(),
    )

    ours = runs[runs.method == "auto"]
    ours = ours[(ours.situation != "wrong labels") | (ours.accuracy > 90)]
    table = ours.groupby("situation").mean(numeric_only=True)
    table["right"] = 100 * table["accepted and right"] / table.accepted
    shown = ["accuracy", "covered", "width", "off", "shares covered", "accepted", "right"]
    _print("situation", table[shown])
    for situation in HARMFUL if "auto, labels alone" in set(runs.method) else ():
        own = by_set(runs, situation).accuracy
        gains = own["auto"] - own["auto, labels alone"]
        worst = gains.nsmallest(3).round(1).to_dict()
        print(
            f"{situation}: {gains.mean():+.1f} over labels alone, {sum(gains < -3)} sets under -3",
            worst,
        )


def report_by_budget(runs: pd.DataFrame) -> None:
    """Print each method's figures at each budget, and how often it trails the peers."""
    random = runs[runs.situation == "random"]
    by_budget = random.groupby(["method", "budget", "set"]).mean(numeric_only=True)
    means = by_budget.groupby(["method", "budget"]).mean()
    for figure in means.filter(["accuracy", "Brier", "F1", "covered", "width", "off"]):
        _print(figure, means[figure].unstack().dropna(how="all"))
    accuracy = by_set(runs, "random").accuracy.unstack(0)
    leads = accuracy.sub(accuracy.filter(["logistic", "forest"]).max(axis=1), axis=0)
    table = {
        "accuracy": accuracy.mean(),
        "equal draws": by_set(runs, "equal").accuracy.unstack(0).mean(),
        "4 over the better peer": (leads > 4).sum(),
        "4 under it": (leads < -4).sum(),
        "least lead": leads.min(),
    }
    _print("all budgets", pd.DataFrame(table))


def draw(runs: pd.DataFrame) -> Figure:
    """Return the mean accuracy against the number of labels, on tables and on the other kinds."""
    names = {
        "auto": "cksl AutoClassifier",
        "logistic": "logistic regression",
        "forest": "random forest",
    }
    names |= {name: name for name in ("GraphLearning Poisson", "LabelSpreading")}
    runs = runs[(runs.situation == "random") & (runs.budget <= 20)]
    runs = runs[runs.groupby("set").budget.transform("max") == 20]
    figure, tables = (
        Figure(figsize=(7.5, 3.4), layout="constrained"),
        runs.set.map(wide.GROUPS) == "table",
    )
    for ax, own, title in zip(
        figure.subplots(1, 2),
        (runs[tables], runs[~tables]),
        ("tables", "embeddings, signals and texts"),
        strict=True,
    ):
        means = (
            own.groupby(["method", "budget", "set"]).accuracy.mean().groupby(level=[0, 1]).mean()
        )
        for method, label in names.items():
            ax.plot(means[method], "o-", lw=3 if method == "auto" else 1.2, label=label)
        ax.set(
            xscale="log",
            xlabel="labels per class",
            ylabel="accuracy, %",
            title=f"{own.set.nunique()} {title}",
        )
        ax.set_xticks(wide.BUDGETS[:3], labels=map(str, wide.BUDGETS[:3]))
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("methods", nargs="*", help=f"some of {list(METHODS)}")
    options.add_argument(
        "--suffix", default="", help="for the methods' names; skips the situations"
    )
    options.add_argument("--suite", choices=_SUITES, default="wide")
    options.add_argument("--figure", help="a file in which to draw accuracy against the labels")
    args, cache = options.parse_args(), cache_folder()
    warnings.simplefilter("ignore")
    for method in args.methods:
        name = method + args.suffix
        extra = _SITUATIONS.get(name, {}) if args.suite == "wide" else {}
        runs = measure(method, extra, _SUITES[args.suite]())
        runs.assign(method=name).to_csv(cache / f"{args.suite} {name}.csv", index=False)
    files = sorted(cache.glob(f"{args.suite} *.csv"))
    runs = pd.concat(map(pd.read_csv, files), ignore_index=True)
    if args.suite == "derived":
        accuracy = by_set(runs, "random").accuracy.unstack(0)
        by_recipe = accuracy.groupby(lambda task: task.split()[0]).mean().T
        _print("random draws", by_recipe.assign(all=accuracy.mean()))
    elif args.suite == "r":
        report_by_budget(runs)
    elif "auto" in set(runs.method):
        report(runs)
    if args.figure:
        draw(runs).savefig(args.figure, dpi=130)


if __name__ == "__main__":
    main()
