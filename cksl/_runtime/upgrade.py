"""Bring the saved state of a model from an earlier format to the current one."""

from typing import Any

_PARTS = {
    "Frame": "Scaler",
    "BoostedKernelScorer": "BoostedKernelPredictor",
    "KernelScorer": "KernelPredictor",
    "LinearScorer": "LinearPredictor",
    "NeighborScorer": "NeighborPredictor",
    "RatioScorer": "RatioPredictor",
    "SumScorer": "SumPredictor",
}
_FIELDS = {"frame": "scaler", "tamed": "asinh"}
_PRIVATE = ("_accuracy", "_decision", "_labeled", "_layout", "_predictor")  # what a fit had set


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has other names for some parts, and lacks two parameters and ``_fitted``."""
    state = {"class_weight": None, "warm_start": False, **state}
    if "_scorer" in state:
        state["_predictor"] = _renamed(state.pop("_scorer"))
        state["_fitted"] = [name for name in state if name.endswith("_") or name in _PRIVATE]
    return state


def _renamed(value: Any) -> Any:
    if type(value) is dict and "cksl.part" in value:
        fields = {_FIELDS.get(name, name): _renamed(field) for name, field in value.items()}
        return fields | {"cksl.part": _PARTS.get(value["cksl.part"], value["cksl.part"])}
    return tuple(map(_renamed, value)) if type(value) is tuple else value
