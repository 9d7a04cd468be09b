"""Match the rows and columns of a square pandas frame, such as an adjacency, by their names.

Names are compared as text, since a CSV reader makes numbers of the rows' and not of the columns'.
"""

from typing import Any


def in_order(frame: Any, *beside: Any) -> Any:
    """A frame whose columns name its rows, with both in the order of X or y; else as it is."""
    if not _names_its_rows(frame):
        return frame
    rows, columns = frame.index.map(str), frame.columns.map(str)
    indexes = [own.index.map(str) for own in beside if hasattr(own, "iloc")]
    order = next((own for own in indexes if own.sort_values().equals(rows.sort_values())), rows)
    # A frame that was made from an array has positions for names, which may mean either.
    if list(rows) == list(map(str, range(len(rows)))) and not order.equals(rows):
        raise ValueError(
            "graph has the index of X or y in another order. Pass graph.loc[X.index, X.index] to "
            "match them by index, or graph.to_numpy() to match them by position."
        )
    return frame.iloc[rows.get_indexer(order), columns.get_indexer(order)]


def check_same_order(frame: Any) -> None:
    """Refuse affinities whose columns name their rows in another order."""
    if _names_its_rows(frame) and not frame.index.map(str).equals(frame.columns.map(str)):
        raise ValueError(
            "X holds affinities whose columns are not in the order of its rows. Reorder them, as "
            "by X[X.index], or pass X.to_numpy() to go by position."
        )


def _names_its_rows(frame: Any) -> bool:
    if not (hasattr(frame, "iloc") and frame.ndim == 2 and frame.shape[0] == frame.shape[1]):
        return False
    rows = set(map(str, frame.index))
    return len(rows) == len(frame) and rows == set(map(str, frame.columns))
