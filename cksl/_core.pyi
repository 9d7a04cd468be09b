from cksl._types import Array

SIMD_LEVELS: tuple[str, ...]

def use_simd(name: str) -> None: ...
def rbf(tile: Array, row_norms: Array, col_norms: Array, gamma: float) -> None: ...
def softmax(logits: Array) -> None: ...
def panel_product(panel: Array, x: Array, y: Array, scratch: Array) -> None: ...
def sparse_product(
    indptr: Array,
    indices: Array,
    data: Array,
    start: int,
    stop: int,
    x: Array,
    y: Array,
    a: float,
    b: float,
    c: float,
) -> None: ...
def select(
    dots: Array,
    row: int,
    col: int,
    row_norms: Array,
    col_norms: Array,
    worst: Array,
    distances: Array,
    indices: Array,
    mutual: bool,
) -> None: ...
def distances(queries: Array, points: Array, picks: Array, out: Array) -> None: ...
