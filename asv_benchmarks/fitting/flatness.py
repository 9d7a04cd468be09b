"""Halve and double each constant that is not fitted, and print how the results move.

python -m asv_benchmarks.fitting.flatness [--every 3]
"""

import warnings
from argparse import ArgumentParser
from importlib import import_module
from typing import Any
from unittest import mock

import numpy as np

import cksl
from asv_benchmarks.suite import wide
from asv_benchmarks.suite.command import print_table
from asv_benchmarks.suite.wide_accuracy import figures

CONSTANTS = {
    "_geometry.views.build": "STANDARDIZED_AXES PLAIN_AXES NEIGHBORS MOST_VARIANCE LEAST_RATIO",
    "_geometry.views.local_metric": "AXES ROUNDS NEIGHBORS POWER GLOBAL_RIDGE LOCAL_RIDGE",
    "_geometry.views.spaces": "_SOFTNESS",
    "_geometry.views.kernel": "FILTERS LENGTH_NOISE",
    "_geometry.views.graph": "FILTERS COARSE_NOISE _DEGREE",
    "_geometry.views.coarse": "EDGE_POWER _CELLS _SLOW",
    "_inference.column_view": "POWERS NOISES",
    "_inference.column_weights": "KEPT_COLUMNS _WINDOW _STEPS _FIRST_STEP",
    "_inference.selector": "HIT_SHARPNESS CHANCE_SKILL LEAD PROMOTION",
    "_inference.ensemble": "RADIUS",
    "_inference.self_training": "SHARPNESS SHRINKAGE",
    "_inference.mixture": "STEPS LABEL_WEIGHT OUTLYING",
    "_inference.calibration": "ALWAYS_CLEAR COUNTED_LABELS UNLIKE_RANDOM",
}


def _times(value: Any, factor: float) -> Any:
    """A number times the factor; of a filter, its reach and its noise."""
    if isinstance(value, dict):
        return {name: _times(own, factor) for name, own in value.items()}
    if isinstance(value, tuple):
        return (factor * value[0], *value[1:-1], factor * value[-1])
    return type(value)(value * factor)


def _measure(cases: list[wide.Case]) -> np.ndarray:
    model = cksl.AutoClassifier(warm_start=True)
    found = [figures(case, model.fit(case.X, case.y).label_distributions_, None) for case in cases]
    return np.mean([[own["accuracy"], own["Brier"]] for own in found], axis=0)


def main() -> None:
    options = ArgumentParser(description=__doc__)
    options.add_argument("--every", type=int, default=3, help="take one data set in so many")
    warnings.simplefilter("ignore")
    cases = [
        case
        for name in list(wide.KINDS)[:: options.parse_args().every]
        for case in wide.draws(name, *wide.prepared(name), seed=2000, count=1)
        if case.situation == "random" and np.sum(case.y >= 0) <= 200
    ]
    usual, rows = _measure(cases), {}
    for path, names in CONSTANTS.items():
        module = import_module(f"cksl.{path}")
        for name in names.split():
            changes = []
            for factor in (0.5, 2):
                with mock.patch.object(module, name, _times(getattr(module, name), factor)):
                    changes.extend(_measure(cases) - usual)
            rows[f"{path.rpartition('.')[2]}.{name}"] = changes
    header = [f"{len(cases)} fits", "halved: accuracy", "Brier", "doubled: accuracy", "Brier"]
    print_table(header, rows, digits=2)


if __name__ == "__main__":
    main()
