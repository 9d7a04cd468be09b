"""The cases that the defaults are fitted on, and how much each counts.

The benchmarks use other seeds.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from asv_benchmarks.datasets import load, load_graph
from asv_benchmarks.suite import derived, made_up, r_tables, wide
from asv_benchmarks.suite.situations import situations
from asv_benchmarks.suite.wide import Case

SEED = 1000
MADE_UP = [f"{kind} {i}" for kind in made_up.KINDS for i in range(3)]
GRAPHS = [f"graph {name}" for name in ("facebook_pages", "cora", "citeseer", "cora_ml", 0, 1, 2)]
# The suite has no more than 1,500 rows of a set, and graphs gain from more.
_LARGE = ["mnist", "fashion_mnist", "gtsrb_grey_roi", "pendigits", "agnews_minilm", "emb_cifar10"]
_LARGE += ["emb_stackoverflow", "facebook_pages", "worm_neurons", "magic", "mushrooms", "banana"]
_LARGE += ["spambase", "annthyroid", "grid_stability", "telco_churn"]
_LARGE_ROWS = 10_000
SOURCES = [*(f"large {name}" for name in _LARGE), *wide.KINDS, *derived.TASKS, *MADE_UP]

# For each source: the number of cases of a situation, and what they weigh together.
_SITUATIONS = {
    "other shares": (4, 0.25),
    "few rows": (3, 0.2),
    "coarse columns": (4, 0.2),
    "one label": (3, 0.15),
    "arbitrary counts": (2, 0.06),
    "rare class": (2, 0.1),
    "some classes": (2, 0.08),
    "another batch": (2, 0.2),
    "several sites": (2, 0.1),
    "one end": (2, 0.1),
    "clumps": (2, 0.06),
    "foreign cluster": (1, 0.03),
    "unseen classes": (3, 0.03),
    "suggested": (4, 0.15),
    "long loop": (2, 0.4),
    "wrong labels": (2, 0.04),
}
_WEIGHTS = {name: weight for name, (_, weight) in _SITUATIONS.items()}
_WEIGHTS |= {
    "random": 1,
    "equal": 0.4,
    "blobs": 4,
    "graph": 4,
    "clusters": 5,
    "gaussians": 2,
    "curves": 3,
    "spreads": 0.5,
    "grades": 1,
    "segments": 1,
    "rules": 1,
}
_DERIVED = 0.5  # such a task shares its rows with others
_R_TABLE = 0.25  # together they count about as much as the wide suite's random and equal draws
_PLAIN = ("spreads", "grades", "segments", "rules")  # whose tables vary little, so fewer do
_APART = ("blobs", "clusters")


def fold(source: str) -> int:
    """Return the fold of a source. The name of a made-up one ends in its fold."""
    if source.startswith(r_tables.PREFIX):
        return r_tables.tasks()[source].fold
    return int(source[-1]) if source[-2] == " " else wide.fold(source)


def weighted_cases(source: str) -> Iterator[tuple[Case, float]]:
    """Yield the cases of one source. Each budget of a data set counts alike."""
    if source[-2] == " ":
        cases = list(made_up.made_up(source, SEED, 10 if source.startswith(_PLAIN) else 30))
    elif source in GRAPHS:
        name = source.removeprefix("graph ")
        cases = list(wide.draws(source, load_graph(name), load(name)[1], SEED, 4, (1, 2, 5, 20)))
    elif source.startswith("large "):
        X, y = wide.prepared(source.removeprefix("large "), most=_LARGE_ROWS)
        cases = list(wide.draws(source, X, y, SEED, 2, budgets=(1, 2, 5, 20, 150)))
    elif source in derived.TASKS:
        cases = list(wide.draws(source, *derived.prepared(source), SEED, 2))
    elif source.startswith(r_tables.PREFIX):
        cases = list(wide.draws(source, *r_tables.tasks()[source][:2], SEED, 1))
    else:
        X, y = wide.prepared(source)
        counts = {name: count for name, (count, _) in _SITUATIONS.items()}
        draws = wide.draws(source, X, y, SEED, 4 if y.max() < 4 else 2)
        cases = [*draws, *situations(source, X, y, SEED, counts)]
    drawn = np.isin([case.situation for case in cases], ["random", "equal"])
    keys = [(case.situation, case.budget * even) for case, even in zip(cases, drawn, strict=True)]
    sizes, budgets = Counter(keys), Counter(situation for situation, _ in set(keys))
    for case, key in zip(cases, keys, strict=True):
        weight = _WEIGHTS[case.situation] / sizes[key] / budgets[case.situation]
        weight *= _DERIVED if source in derived.TASKS else 1
        weight *= _R_TABLE if source.startswith(r_tables.PREFIX) else 1
        yield case, weight * (_rarity(case.truth) if case.situation in _APART else 1)


def _rarity(truth: np.ndarray) -> float:
    """Losing a class that lies apart is a fault, however few of the rows it has."""
    sizes = np.bincount(truth[truth >= 0])
    return min(sizes.mean() / sizes.min(), 6)
