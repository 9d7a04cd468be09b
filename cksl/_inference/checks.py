"""Warn of an ``alpha`` or an ``order`` at which a system is solved, and its solution is no use."""

import math
from collections.abc import Callable

import numpy as np

from cksl._inference.problem import Problem
from cksl._inference.result import Result
from cksl._input.labels import Labels
from cksl._linalg.solvers.extremes import extremes
from cksl._linalg.solvers.path import UnlabeledBlock
from cksl._runtime.caller import warn
from cksl._runtime.sampling import at_random
from cksl._types import Array

_SAFE_ORDER = 2
_COMPARED_ROWS = 512  # enough for a share to within two points or so
_LEAST_AGREEMENT = 0.6  # on a scale from 0, by chance, to 1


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
