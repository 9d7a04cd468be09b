"""The table of Feofanov, Tiomoko & Virmaux: QLDS on seven data sets with 1% of the rows labeled."""

import numpy as np
from sklearn.preprocessing import scale

import cksl
from asv_benchmarks.datasets import load
from asv_benchmarks.papers import published
from asv_benchmarks.papers.draws import generators
from asv_benchmarks.papers.tables import cell, markdown

LABELED_SHARE = 0.01
SETTINGS = {
    "LS-SVM (1, 0)": {"alpha_l": 1.0, "alpha_u": 0.0},
    "graph (0, 1)": {"alpha_l": 0.0, "alpha_u": 1.0},
    "by cross-validation": {"selection": "cv"},
    "by theory (default)": {},
}
OTHER_ENCODING = "adult"  # the paper's columns are not ours, so it stays out of the mean


def errors(X: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> list[float]:
    """Return the error in percent of each setting, on one stratified draw of the labels."""
    y = np.full(len(X), -1)
    for label in (0, 1):
        rows = np.flatnonzero(truth == label)
        y[rng.choice(rows, max(2, round(LABELED_SHARE * len(rows))), replace=False)] = label
    guesses = [cksl.QLDSClassifier(**options).fit_predict(X, y) for options in SETTINGS.values()]
    return [100 * np.mean((guess != truth)[y == -1]) for guess in guesses]


def table(draws: int) -> str:
    """Return our errors beside the paper's, with a row for each data set."""
    ours = {}
    for name in published.QLDS:
        X, truth = load(name)
        X = scale(X)
        ours[name] = np.array([errors(X, truth, rng) for rng in generators(draws, name)]).T
    rows = [[name, *map(cell, ours[name], published.QLDS[name])] for name in ours]
    alike = [name for name in ours if name != OTHER_ENCODING]
    means = [np.mean([source[name] for name in alike], axis=0) for source in (ours, published.QLDS)]
    rows.append([f"mean without {OTHER_ENCODING}", *map(cell, *means)])
    return markdown(["error", *SETTINGS], rows)
