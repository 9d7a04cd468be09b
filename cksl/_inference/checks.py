"""Name the parameter at which a system is solved, and its solution is no use."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from cksl._geometry.kernels import auto_gamma
from cksl._geometry.nodes import Nodes
from cksl._inference.decision import Decision
from cksl._inference.problem import Problem
from cksl._inference.result import Result
from cksl._inference.score_sample import ScoreSample
from cksl._input.labels import Labels
from cksl._linalg.solvers.extremes import extremes
from cksl._linalg.solvers.path import UnlabeledBlock
from cksl._runtime.caller import warn
from cksl._runtime.sampling import at_random
from cksl._types import Array

_SAFE_ORDER = 2
_COMPARED_ROWS = 512  # enough for a share to within two points or so
_LEAST_AGREEMENT = 0.6  # on a scale from 0, by chance, to 1
_LEAST_RECALL = 0.5  # on that scale
_LEAST_LOGITS = 0.05  # a change this small moves a probability by about a point
_MOST_EXCESS = 0.5  # of a class's share of the predictions over its share of the labels
_MOST_OVERSHOOT = 2  # the labels' scores are usually the largest, since each saw its own label

# The sizes of a parameter that are ordinary. A value outside may work well, and is blamed only if
# the fit goes wrong. The bounds come from sweeps on digits, two moons and breast cancer data.
# gamma is in multiples of its "auto" value.
_ORDINARY = {
    "alpha": (0, 1e12),
    "alpha_l": (0, 1e4),
    "coef0": (0, 1e3),
    "degree": (1, 5),
    "gamma": (1e-3, 10),
    "label_weight": (1e-4, math.inf),
    "rank": (10, math.inf),
    "reg": (1e-4, 1e4),
}


def extreme_parameters(parameters: dict[str, Any], nodes: Nodes) -> str:
    """Those of a kernel estimator's parameters that are far from ordinary, as "name=value"."""
    kernel, named = parameters["kernel"], []
    applies = {"gamma": ("rbf", "poly"), "degree": ("poly",), "coef0": ("poly",)}
    for name, (low, high) in _ORDINARY.items():
        value = parameters.get(name)
        if isinstance(value, Real) and kernel in applies.get(name, (kernel,)):
            unit = auto_gamma(nodes.summary) if name == "gamma" else 1
            if not low * unit <= abs(float(value)) <= high * unit:
                named.append(f"{name}={value}")
    return " and ".join(named)


@contextmanager
def blaming(extreme: str) -> Iterator[None]:
    """Add the ``extreme`` parameters to the error of a solver, which does not know their names."""
    try:
        yield
    except np.linalg.LinAlgError as error:
        if extreme:
            error.args = (f"{error} {_blame(extreme)}",)
        raise


def check_decision(decision: Decision, sample: ScoreSample, result: Result, extreme: str) -> None:
    """Warn of ``extreme`` parameters if the model has learned next to nothing with them."""
    scores = sample.population[0]
    # Held-out labels show a model that only repeats its labels, but not every fit has them.
    judged = [(sample.labeled, sample.codes), (sample.held_out.scores, sample.held_out.codes)]
    recall = min(_mean_recall(decision, own, codes) for own, codes in judged if len(codes))
    chance = 1 / len(sample.counts)
    overshoots = _typical_size(scores) > _MOST_OVERSHOOT * _typical_size(sample.labeled)
    logits = decision.logits(scores)
    won = np.bincount(logits.argmax(axis=1), minlength=len(sample.counts)) / len(logits)
    if not _typical_size(logits) >= _LEAST_LOGITS:  # NaN as well
        warn(f"The model gives most rows the same probabilities. {_blame(extreme)}")
    elif (won - sample.counts / sample.counts.sum()).max() > _MOST_EXCESS:
        warn(f"The model gives {won.max():.0%} of the rows one class. {_blame(extreme)}")
    elif recall - chance < _LEAST_RECALL * (1 - chance):
        warn(f"The model predicts only {recall:.0%} of its own labels. {_blame(extreme)}")
    elif overshoots and result.smoothed is None:  # smoothing shrinks the labels' scores
        warn(f"The scores of the unlabeled rows overshoot those of the labels. {_blame(extreme)}")


def _typical_size(values: Array) -> float:
    """How far the median row's classes stand apart, beyond what is usual for each class."""
    values = values - values.mean(axis=1, keepdims=True)
    return float(np.median(np.ptp(values - np.median(values, axis=0), axis=1)))


def _mean_recall(decision: Decision, scores: Array, codes: Array) -> float:
    hits, counts = decision.logits(scores).argmax(axis=1) == codes, np.bincount(codes)
    return float(np.average(hits, weights=1 / counts[codes]))


def _blame(extreme: str) -> str:
    return f"The likely cause is {extreme}, far from ordinary values. Try nearer the default."


def check_alpha(problem: Problem, alpha: float, label_weight: float) -> bool:
    """Whether α / top(K) is above the eigenvalues among the nodes that are free. Warn if not."""
    centered, least = problem.geometry.centered, 1.0
    if alpha < least and label_weight == math.inf:
        block = UnlabeledBlock(centered, problem.labeled, problem.targets)
        least = extremes(block)[1] / problem.geometry.spectrum[1] if block.n else 0
    if alpha < least:
        warn(
            f"alpha={alpha} is below {least:.3g}, so the scores need not follow the labels. Unlike "
            "LabelSpreading's, this alpha is a multiple of the kernel's top eigenvalue: use "
            "'auto', or a value above 1."
        )
    return alpha >= least


def check_order(
    order: int, result: Result, at_order: Callable[[int], Result], labels: Labels
) -> None:
    """Warn if a high order predicts other classes than a safe one, and does not refine them."""
    if order <= _SAFE_ORDER:
        return
    inliers = result.nodes.inliers
    unlabeled = inliers.without(inliers.position(labels.rows))
    if unlabeled.n < 10 * len(labels.classes):  # too few to compare
        return
    sample = unlabeled.only(at_random(unlabeled.n, _COMPARED_ROWS))

    def classes(result: Result) -> Array:
        scores = np.asarray(sample.map(result.predictor, result.predictor.block))
        return (scores - np.median(scores, axis=0)).argmax(axis=1)

    agreement, chance = (
        np.mean(classes(result) == classes(at_order(_SAFE_ORDER))),
        1 / len(labels.classes),
    )
    if agreement - chance < _LEAST_AGREEMENT * (1 - chance):
        warn(
            f"order={order} gives {1 - agreement:.0%} of the unlabeled rows another class than "
            f"order={_SAFE_ORDER} does. A high power makes the scores overshoot, and loses them in "
            "rounding. Lower order."
        )
