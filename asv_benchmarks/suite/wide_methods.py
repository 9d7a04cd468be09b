"""The methods that the wide suite compares. Each is made for a data set, and then takes its cases.

A method returns every row's probabilities, and the fitted model if that can judge itself.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

import cksl
from asv_benchmarks.suite import derived, r_tables, wide
from asv_benchmarks.suite.peers import Peers
from asv_benchmarks.suite.wide import GROUPS, Case

Method = Callable[[Case], tuple[np.ndarray, Any]]


def prepared(name: str, raw: bool = False) -> tuple[Any, np.ndarray]:
    """Return the rows and classes of a data set of any suite. A ``raw`` table stays as it is."""
    if name.startswith(r_tables.PREFIX):
        X, y, _ = r_tables.tasks()[name]
        return X if raw else wide.one_hot(X), y
    return derived.prepared(name) if name in derived.TASKS else wide.prepared(name, raw)


def _ours(name: str, cls: str = "AutoClassifier", rows: str = "all", **options: Any) -> Method:
    """An estimator whose defaults never saw this data set; or, in an earlier release, as it is."""
    model = getattr(cksl, cls)(unlabeled=-1, **options)
    raw = prepared(name, raw=True)[0] if rows == "raw" else None
    if "warm_start" in model.get_params():
        from asv_benchmarks.fitting import tables
        from asv_benchmarks.fitting.cases import fold
        from cksl._inference import defaults

        if not tables.path(fold(name)).exists():
            raise SystemExit(
                "Run `python -m asv_benchmarks.fitting` first, for the folds' defaults."
            )
        defaults.TABLES.update(tables.read(fold(name)))
        model.set_params(warm_start=True)

    def run(case: Case) -> tuple[np.ndarray, Any]:
        if rows == "labeled":
            return model.fit(case.X[case.y >= 0], case.y[case.y >= 0]).predict_proba(case.X), None
        model.fit(case.X if raw is None else raw, case.y)
        return model.label_distributions_, model

    return run


def _supervised(model: Any, X: Any) -> Method:
    return lambda case: (model.fit(X[case.y >= 0], case.y[case.y >= 0]).predict_proba(X), None)


def _dense(name: str) -> np.ndarray:
    X = prepared(name)[0]
    return X.toarray() if sparse.issparse(X) else X


def _peers(name: str) -> Peers:
    return Peers(
        scale(_dense(name)) if GROUPS.get(name, "table") == "table" else _dense(name), None
    )


def _logistic(name: str, **options: Any) -> Method:
    return _supervised(LogisticRegression(C=100, max_iter=1000, **options), _peers(name).X)


def _forest(name: str, **options: Any) -> Method:
    return _supervised(RandomForestClassifier(random_state=0, **options), np.float32(_dense(name)))


def _on_graph(name: str, method: str) -> Method:
    predict = getattr(_peers(name), method)
    return lambda case: (np.eye(case.y.max() + 1)[predict(case.y)], None)


METHODS: dict[str, Callable[[str], Method]] = {
    "auto": _ours,
    "auto, labels alone": lambda name: _ours(name, rows="labeled"),
    "auto, raw": lambda name: _ours(name, rows="raw"),
    "auto, balanced": lambda name: _ours(name, class_weight="balanced"),
    "centered": lambda name: _ours(name, "CenteredKernelClassifier"),
    "qlds": lambda name: _ours(name, "QLDSClassifier"),
    "poisson": lambda name: _ours(name, "PoissonClassifier"),
    "logistic": _logistic,
    "logistic, balanced": lambda name: _logistic(name, class_weight="balanced"),
    "forest": _forest,
    "forest, balanced": lambda name: _forest(name, class_weight="balanced"),
    "boosting": lambda name: _supervised(HistGradientBoostingClassifier(), _dense(name)),
    "GraphLearning Poisson": lambda name: _on_graph(name, "poisson"),
    "LabelSpreading": lambda name: _on_graph(name, "spreading"),
}
