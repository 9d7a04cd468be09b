from typing import Any

from cksl._types import Array

BLOCK: int

def select(
    dots: Array, row: int, col: int, row_norms: Array, col_norms: Array, nearest: Any, mutual: bool
) -> None: ...
def scan_homes(queries: Array, homes: Array, cells: Any, nearest: Any) -> None: ...
def scan_others(
    queries: Array,
    homes: Array,
    cells: Any,
    centers: Any,
    gaps: Array,
    limits: Array,
    nearest: Any,
) -> int: ...
def distances(queries: Array, points: Array, picks: Array, out: Array) -> None: ...
