"""Single columns, each on a scale that suits a kernel along the columns.

Such a kernel should tell 0 from 1 dollar as well as from 1,000, and two streets of one city as well
as two cities. Standard deviations cannot, and ranks alone would forget the gaps between clusters.
So a column of a narrow table counts half by each.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from cksl import _scan
from cksl._geometry.scaling import Scaler
from cksl._geometry.views.spaces import Space
from cksl._input.table import Table
from cksl._runtime.rows import arcsinh
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

_MOST_RANKED = 256  # columns; in longer rows the scale of any one hardly matters
_RANKED_ROWS, _QUANTILES = 2048, 43  # with two more knots beside each, a search takes seven steps


@saved
@dataclass(frozen=True)
class ColumnPicker:
    """Some ``columns`` of the rows, dense, as asinh(``scaler``) · ``factor``.

    If there are ``ranks``, each is then averaged with a function that is linear between knots.
    """

    columns: Array
    scaler: Scaler
    factor: Array
    ranks: Array | None = None  # each column's knots, and then each column's heights there

    @classmethod
    def of(cls, space: Space, columns: Array, ranks: Array | None = None) -> Self:
        """The columns as the standardized ``space`` has them, up to a constant in each."""
        center, factor = space.first.center[columns], space.first.factor[columns]
        if space.first.shift is not None:  # the rest of the mean, which sparse rows leave implicit
            center = center + space.first.shift[columns] / np.where(factor > 0, factor, 1)
        picker = cls(columns, Scaler(center, factor), space.last.factor[columns])
        return picker if ranks is None else replace(picker, ranks=ranks.take(columns, axis=1))

    def __call__(self, rows: Rows) -> Array:
        picked = rows[:, self.columns] if sparse.issparse(rows) else rows.take(self.columns, axis=1)
        z = self.scaler.coordinates(picked).astype(self.factor.dtype, copy=False)
        z = np.multiply(arcsinh(z), self.factor, order="C")
        if self.ranks is not None:
            _scan.add_interpolated(z, *self.ranks)
            z /= 2
        return z


def fit_ranks(table: Table, space: Space) -> Array | None:
    """The ranks of every column in a sample, with the spread of the column itself."""
    if table.p > _MOST_RANKED:
        return None
    picker = ColumnPicker.of(space, np.arange(table.p))
    # In float32, values that differ only by rounding get no ranks of their own.
    sample = table.take(at_random(table.n, _RANKED_ROWS), picker)
    n, columns = len(sample), np.sort(np.array(sample.T, np.float32, order="C"))
    steps = np.linspace(0, n - 1, _QUANTILES).astype(int)

    # A cell's run of equal values goes from ``first`` to ``last``, and its rank is their middle.
    rises, places = columns[:, 1:] > columns[:, :-1], np.arange(n, dtype=np.int16)
    first = np.maximum.accumulate(np.pad(rises, ((0, 0), (1, 0))) * places, axis=1)
    ends = np.where(np.pad(rises, ((0, 0), (0, 1))), places, n - 1)
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    ranks = (first + last - n + 1).astype(np.float32)
    ranks *= (columns.std(axis=1) / np.maximum(ranks.std(axis=1), 1e-9))[:, None]
    # The next value on either side of a common one, such as 0, must be a knot too.
    knots = np.sort(np.hstack([first[:, steps] - 1, first[:, steps], last[:, steps] + 1]))
    return np.take_along_axis(np.array([columns, ranks]), knots.clip(0, n - 1)[None], axis=2)
