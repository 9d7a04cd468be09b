from collections.abc import Callable
from typing import Any

from cksl._types import Array

class Product: ...

class Callback(Product):
    def __init__(self, operator: Any, k: int) -> None: ...

class Sparse(Product):
    def __init__(
        self, indptr: Array, indices: Array, data: Array, k: int, uv: Array | None = None
    ) -> None: ...

class System(Product):
    def __init__(
        self,
        kernel: Product,
        scale: float,
        shift: float,
        order: int,
        rows: Array,
        s: tuple[float, float],
        e: tuple[float, float],
    ) -> None: ...

def chebyshev_terms(
    A: Product, pair: Array, scale: float, shift: float, first: int, rows: Array, out: Array
) -> None: ...
def clenshaw(
    A: Product,
    pair: Array,
    scale: float,
    shift: float,
    series: Array,
    rows: Array,
    sources: Array,
    report: Callable[[float], None],
) -> None: ...
def conjugate_gradient(
    A: Product, state: Array, square: float, goal: float, most: int, report: Callable[[float], None]
) -> tuple[float, int]: ...
def lanczos(
    A: Product, pair: Array, entries: Array, first: int, tolerance: float
) -> tuple[int, bool]: ...
def sinkhorn(odds: Array, weights: Array, shares: Array, power: float, steps: int) -> Array: ...
