"""Run a method on every draw of labels of a task. Results are indexed [budget, draw, figure]."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from asv_benchmarks.suite.tasks import BUDGETS, Task

# What ``measure_model`` reports; ``measure_peer`` reports the first two.
FIGURES = ("accuracy", "macro F1", "calibration error", "covered", "width", "estimate error")
_BINS = 15


def quality(y: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Return the accuracy and the macro F1."""
    return np.mean(y == predicted), f1_score(y, predicted, average="macro")


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Return the expected calibration error of the top class, over bins of equal width."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def measure_model(model: Any, task: Task, seeds: Sequence[int], tell_shares: bool = False) -> Any:
    """Return the ``FIGURES`` of a cksl estimator, in percent."""
    X, y = task.load()
    if tell_shares:
        model.set_params(class_prior=np.bincount(y) / len(y))

    def figures(partial_y: np.ndarray) -> tuple[float, ...]:
        hidden = partial_y < 0
        predicted = model.fit(X, partial_y).transduction_[hidden]
        accuracy, f1 = quality(y[hidden], predicted)
        confidence = model.label_distributions_[hidden].max(axis=1)
        error = calibration_error(confidence, predicted == y[hidden])
        estimate, low, high = model.estimate_accuracy()
        return accuracy, f1, error, low <= accuracy <= high, high - low, abs(estimate - accuracy)

    return _each_draw(figures, task, y, seeds)


def measure_peer(name: str, task: Task, seeds: Sequence[int]) -> np.ndarray:
    """Return the accuracy and macro F1 of a peer, in percent. They are kept in ``CKSL_CACHE``."""
    cache = Path(os.environ.get("CKSL_CACHE", ".suite_cache"))
    path = cache / f"{task.key:x}-{name}-{seeds[0]}-{len(seeds)}.npy"
    if not path.exists():
        from asv_benchmarks.suite.peers import Peers

        X, y = task.load()
        predict = getattr(Peers(X, np.bincount(y) / len(y)), name)

        def figures(partial_y: np.ndarray) -> tuple[float, ...]:
            return quality(y[partial_y < 0], predict(partial_y)[partial_y < 0])

        cache.mkdir(exist_ok=True)
        np.save(path, _each_draw(figures, task, y, seeds))
    return np.load(path)


def _each_draw(figures: Callable, task: Task, y: np.ndarray, seeds: Sequence[int]) -> np.ndarray:
    return 100 * np.array([[figures(task.draw(y, b, seed)) for seed in seeds] for b in BUDGETS])
