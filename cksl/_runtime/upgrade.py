"""Bring the saved state of a model from an earlier format to the current one."""

from typing import Any

import numpy as np
from scipy.special import betaincinv

_PARTS = {
    "Frame": "Scaler",
    "BoostedKernelScorer": "BoostedKernelPredictor",
    "KernelScorer": "KernelPredictor",
    "LinearScorer": "LinearPredictor",
    "NeighborScorer": "NeighborPredictor",
    "Pair": "Ordinal",
    "RatioScorer": "RatioPredictor",
    "SumScorer": "SumPredictor",
}
_FIELDS = {"frame": "scaler", "tamed": "asinh"}
_PRIVATE = ("_accuracy", "_decision", "_labeled", "_layout", "_predictor")  # what a fit had set


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """Formats 2 to 9 mostly differ in the name of a part, and in using fewer parts and fields."""
    state = {name: _renamed(value) for name, value in state.items()}
    if "_review" in state:  # up to format 8, all models had the same factors
        state["_review"].setdefault("share_errors", {"sampling": 1.0, "overlap": 0.5})
    steps = {1: _from_format_1, 7: _from_format_7}
    return steps.get(state["cksl.format"], dict)(state)


def _from_format_7(state: dict[str, Any]) -> dict[str, Any]:
    """Format 7 holds only the rows of the guesses, whose probabilities are among the results."""
    if len(rows := state.pop("_guessed", ())):
        logits = np.log(state["label_distributions_"][rows[0]]) - state["_decision"]["offset"]
        state["_guesses"] = {"cksl.part": "Guesses", "rows": rows, "logits": logits}
        state["_fitted"] = [*state["_fitted"], "_guesses"]
    return state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 lacks two parameters and ``_fitted``."""
    state = {"class_weight": None, "warm_start": False, **state}
    if "_scorer" in state:
        state["_predictor"] = state.pop("_scorer")
        state["_fitted"] = [name for name in state if name.endswith("_") or name in _PRIVATE]
    if "_accuracy" in state:
        state["_accuracy"] = _with_interval(**state["_accuracy"])
    return state


def _with_interval(estimate: float, hits: int, count: int, **_: Any) -> tuple[float, float, float]:
    """Format 1 holds the counts behind the interval of the accuracy, and not its ends."""
    worth = 10 + 0.45 * count
    right, wrong = worth * estimate, worth * (1 - estimate)
    low, high = map(float, betaincinv(right + 0.5, wrong + 0.5, (0.05, 0.95)))
    alone = (hits + estimate) / (count + 1)
    return estimate, min(low, alone, estimate), 1.0 if wrong < 1 else max(high, alone)


def _renamed(value: Any) -> Any:
    if type(value) is dict and "cksl.part" in value:
        fields = {_FIELDS.get(name, name): _renamed(field) for name, field in value.items()}
        if value["cksl.part"] == "BoostedKernelScorer":  # it had no slope for a row's length
            fields["slopes"] = np.pad(fields["slopes"], ((0, 1), (0, 0)))
        if value["cksl.part"] == "Measure" and fields.get("latest") == np.inf:  # for no century
            fields["latest"] = None
        return fields | {"cksl.part": _PARTS.get(value["cksl.part"], value["cksl.part"])}
    return tuple(map(_renamed, value)) if type(value) is tuple else value
