"""Single columns, each on a scale that suits a kernel along the columns.

Such a kernel should tell 0 from 1 dollar as well as from 1,000, and two streets of one city as well
as two cities. Standard deviations cannot, and ranks alone would forget the gaps between clusters.
So a column of a narrow table counts half by each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from cksl._geometry.scaling import Scaler
from cksl._geometry.views.spaces import Space
from cksl._input.table import Table
from cksl._runtime.rows import arcsinh
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_MOST_RANKED = 256  # columns; in longer rows the scale of any one hardly matters
_RANKED_ROWS, _KNOTS = 2048, 64


@saved
@dataclass(frozen=True)
class Ranks:
    """A rising, piecewise linear function of a ``column``, through the ``knots``."""

    column: int
    knots: Array
    heights: Array


@saved
@dataclass(frozen=True)
class ColumnPicker:
    """Some ``columns`` of the rows, dense, as asinh(``scaler``) · ``factor``.

    Those that have ``ranks`` are then averaged with them.
    """

    columns: Array
    scaler: Scaler
    factor: Array
    ranks: tuple[Ranks, ...] = ()

    @classmethod
    def of(cls, space: Space, columns: Array, ranks: tuple[Ranks, ...] = ()) -> Self:
        """The rising columns as the standardized ``space`` has them, up to a constant in each."""
        center, factor = space.first.center[columns], space.first.factor[columns]
        if space.first.shift is not None:  # the rest of the mean, which sparse rows leave implicit
            center = center + space.first.shift[columns] / np.where(factor > 0, factor, 1)
        wanted = set(columns.tolist())
        ranks = tuple(own for own in ranks if own.column in wanted)
        return cls(columns, Scaler(center, factor), space.last.factor[columns], ranks)

    def __call__(self, rows: Rows) -> Array:
        picked = rows[:, self.columns] if sparse.issparse(rows) else rows.take(self.columns, axis=1)
        z = self.scaler.coordinates(picked).astype(self.factor.dtype, copy=False)
        z = arcsinh(z) * self.factor
        places = np.searchsorted(self.columns, [own.column for own in self.ranks])
        for j, own in zip(places, self.ranks, strict=True):
            z[:, j] = (z[:, j] + np.interp(z[:, j], own.knots, own.heights)) / 2
        return z


def fit_ranks(table: Table, space: Space) -> tuple[Ranks, ...]:
    """The ranks of each column that has over two values, with the spread of the column itself."""
    if table.p > _MOST_RANKED:
        return ()
    sample = table.take(
        at_random(table.n, _RANKED_ROWS), ColumnPicker.of(space, np.arange(table.p))
    )
    # Values that differ only by rounding must not get ranks of their own.
    columns, found = np.sort(sample.T.astype(np.float32)), []
    steps = np.linspace(0, len(sample) - 1, _KNOTS).astype(int)
    for j in np.flatnonzero(np.count_nonzero(np.diff(columns), axis=1) > 1).tolist():
        cells = columns[j]
        below, through = (np.searchsorted(cells, cells, side) for side in ("left", "right"))
        ranks = (below + through - len(cells)) * (cells.std() / (below + through).std())
        # The next value on either side of a common one, such as 0, is a knot too.
        common = steps[through[steps] - below[steps] > len(cells) / _KNOTS]
        beside = np.clip([below[common] - 1, through[common]], 0, len(cells) - 1)
        knots = np.unique(below[np.append(steps, beside)])
        found.append(Ranks(j, cells[knots], ranks[knots]))
    return tuple(found)
