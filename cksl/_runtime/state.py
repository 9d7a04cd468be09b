"""Saved models: a fitted estimator's parts as plain arrays, numbers, strings and containers.

A pickle names the estimator's public class and nothing else of ours, so modules can move. A part
is stored as ``{"cksl.part": class name, field: value, ...}``. Renaming a part or a field, or
changing its meaning, needs a new ``FORMAT`` and a step in ``upgrade`` for the older ones.
"""

from dataclasses import fields
from typing import Any, TypeVar

from scipy import sparse

from cksl._runtime.upgrade import upgraded

FORMAT = 10

Part = TypeVar("Part", bound=type)
_parts: dict[str, type] = {}


def saved(part: Part) -> Part:
    """Mark a dataclass as something that a fitted model holds."""
    _parts[part.__name__] = part
    return part


def _pack(value: Any) -> Any:
    if type(value) in _parts.values():
        packed = {field.name: _pack(getattr(value, field.name)) for field in fields(value)}
        return {"cksl.part": type(value).__name__, **packed}
    if sparse.issparse(value):
        return {"cksl.csr": (value.data, value.indices, value.indptr), "shape": value.shape}
    if type(value) in (list, tuple):
        return type(value)(map(_pack, value))
    return value


def _unpack(value: Any) -> Any:
    if type(value) is dict and "cksl.part" in value:
        arguments = {name: _unpack(field) for name, field in value.items() if name != "cksl.part"}
        return _parts[value["cksl.part"]](**arguments)
    if type(value) is dict and "cksl.csr" in value:
        return sparse.csr_array(value["cksl.csr"], shape=value["shape"])
    if type(value) in (list, tuple):
        return type(value)(map(_unpack, value))
    return value


def store(attributes: dict[str, Any]) -> dict[str, Any]:
    """The state to save for an estimator with these attributes."""
    return {"cksl.format": FORMAT, **{name: _pack(value) for name, value in attributes.items()}}


def restore(state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of the estimator that saved ``state``."""
    if state["cksl.format"] > FORMAT:
        raise ValueError(
            f"This model was saved in format {state['cksl.format']}, and this release of cksl "
            f"reads formats up to {FORMAT}. Upgrade cksl."
        )
    if state["cksl.format"] < FORMAT:
        state = upgraded(state)
    return {name: _unpack(value) for name, value in state.items() if name != "cksl.format"}
