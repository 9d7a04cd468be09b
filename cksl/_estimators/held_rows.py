"""The training rows that a fit holds in memory: all of X, or a sample of a Dask array."""

from typing import NamedTuple

import numpy as np

from cksl._input.table import Table
from cksl._runtime import memory
from cksl._runtime.sampling import at_random
from cksl._types import Array

# Wide rows make the sample smaller, but not so small that it lacks rows for the landmarks. The
# limit is fixed, so that the answer does not depend on how much memory is free.
_MOST_BYTES, _FEWEST_ROWS = 2**30, 2048


class HeldRows(NamedTuple):
    """What a fit knows of the rows that it held. ``rows`` are their positions in X."""

    rows: Array
    labeled: Array  # positions among these rows
    scores: Array
    layout: Array
    probabilities: Array
    source: Table | None = None  # the Dask array that they were drawn from


def draw_rows(table: Table, labeled: Array, most: int, rng: np.random.Generator) -> Array:
    """The rising positions of the ``labeled`` rows, and of up to ``most`` from all over a table."""
    row_bytes = table.p * table.dtype.itemsize
    count = min(most, max(_MOST_BYTES // max(row_bytes, 1), _FEWEST_ROWS))
    rows = np.union1d(labeled, at_random(table.n, count, rng))
    memory.require(
        2 * len(rows) * row_bytes,  # as they arrive, and joined into one array
        f"Fetching the {len(labeled):,} labeled rows and a sample of {count:,} from Dask",
        "Use fewer labels or columns, or float32.",
    )
    return rows
