"""Match the rows and columns of a square pandas frame, such as an adjacency, by their names.

The names 7, 7.0 and "7" are the same: a CSV reader makes numbers of the rows' names alone.
"""

import re
from numbers import Integral
from operator import eq
from typing import Any


def in_order(frame: Any, *beside: Any) -> Any:
    """A frame whose columns name its rows, with both in the order of X or y; else as it is."""
    if not _names_its_rows(frame):
        return frame
    rows, columns = _names(frame.index), _names(frame.columns)
    indexes = [_names(own.index) for own in beside if hasattr(own, "iloc")]
    order = next(([*own] for own in indexes if own.keys() == rows.keys()), None)
    if order is None:
        order = [*rows]
        for own in indexes:
            _refuse_near_match([*own], order)
    # A frame that was made from an array has positions for names, which may mean either.
    if [*rows] == [*range(len(rows))] != order:
        raise ValueError(
            "graph has the index of X or y in another order. Pass graph.loc[X.index, X.index] to "
            "match them by index, or graph.to_numpy() to match them by position."
        )
    return frame.iloc[[rows[name] for name in order], [columns[name] for name in order]]


def _refuse_near_match(index: list[Any], nodes: list[Any]) -> None:
    """Names that mostly agree, in another order, were meant to be matched."""
    if len(index) != len(nodes) or (_are_row_numbers(index) and _are_row_numbers(nodes)):
        return
    if [*range(len(nodes))] in (index, nodes):  # positions name nothing
        return
    lacking, in_place = set(index) - set(nodes), sum(map(eq, index, nodes))
    if 2 * len(lacking) < len(index) and 2 * in_place < len(index) and lacking:
        raise ValueError(
            f"graph has no node named {next(name for name in index if name in lacking)!r}, and "
            f"lacks {len(lacking)} of the names in the index of X or y. Make the names agree, or "
            "pass graph.to_numpy() to match them by position."
        )


def _are_row_numbers(names: list[Any]) -> bool:
    return all(isinstance(name, Integral) for name in names) and names == sorted(names)


def check_same_order(frame: Any) -> None:
    """Refuse affinities whose columns name their rows in another order."""
    if _names_its_rows(frame) and _names(frame.index) != _names(frame.columns):
        raise ValueError(
            "X holds affinities whose columns are not in the order of its rows. Reorder them, as "
            "by X[X.index], or pass X.to_numpy() to go by position."
        )


def _names_its_rows(frame: Any) -> bool:
    if not (hasattr(frame, "iloc") and frame.ndim == 2 and frame.shape[0] == frame.shape[1]):
        return False
    rows = _names(frame.index)
    return len(rows) == len(frame) and rows.keys() == _names(frame.columns).keys()


def _names(index: Any) -> dict[Any, int]:
    """The position of each name, with numbers for those that spell one, unless two are the same."""
    numbers = {_as_number(name): i for i, name in enumerate(index)}
    return numbers if len(numbers) == len(index) else {name: i for i, name in enumerate(index)}


def _as_number(name: Any) -> Any:
    whole = isinstance(name, str) and re.fullmatch(r"(-?\d+)(\.0*)?", name)
    return int(whole[1]) if whole else name
