"""Keep the far cells of a column from setting its scale, and keep their order.

Cells that stray beyond a wide gap are drawn in to a fence. A long tail, as of incomes, is put on a
logarithmic scale. A far cluster that is as tight as the rest of its column may be a class, and is
left where it is.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array

LEAST_CELLS = 20  # that differ from the median; fewer show no scale
FAR = 8  # typical deviations from the median, which is 5.4 standard ones in a normal column
SEVERAL = 3  # columns that must show a fault before it is taken for one, and not for a class
_GAP = 4  # before stray cells, in ranges of the others
_STRAYS = 0.05  # the largest share of cells that can stray, unless they are all one value
_FENCE = 0.25  # ranges beyond the last ordinary cell
_LONG_TAIL = 3  # the root mean square deviation over the typical one; a normal column has 1.5
_LINEAR_SHARE = 0.2  # of a skewed column's cells lie below the start of its logarithmic scale
_SUMMED_COLUMNS, _SUMMED_ROWS = 32, 64  # every three of so many columns are tried
_SUMMED_SHARE = 0.2  # of the rows, where two columns add up to a third


@saved
@dataclass(frozen=True)
class Tails:
    """f(x) − f(0) in some ``columns``, so that sparse rows stay so.

    f clips x between ``low`` and ``high``. Where ``width`` is not NaN, it then takes
    unit · asinh((x − origin) / width).
    """

    columns: Array
    low: Array
    high: Array
    origin: Array
    width: Array
    unit: Array

    def __call__(self, cells: Array, at: Array | slice = slice(None)) -> Array:
        """The cells are from the columns ``at`` these places among ours."""

        def f(x: Array | float) -> Array:
            x = np.clip(x, self.low[at], self.high[at])
            logs = self.unit[at] * np.arcsinh((x - self.origin[at]) / self.width[at])
            return np.where(np.isnan(logs), x, logs)

        return f(cells) - f(0.0)


class SortedColumns(NamedTuple):
    """Each column's sorted cells, of which the first so many are ``known``, and its statistics."""

    ranked: Array
    known: Array
    median: Array
    typical: Array  # distance from the median, among the cells that differ from it
    differing: Array  # how many do

    @classmethod
    def of(cls, sample: Array) -> Self:
        ranked = np.array(sample.T, order="C")
        ranked.sort()
        known, each = np.count_nonzero(ranked == ranked, axis=1), np.arange(len(ranked))
        median = ranked[each, known // 2]
        below = np.count_nonzero(ranked < median[:, None], axis=1)
        above = np.count_nonzero(ranked > median[:, None], axis=1)
        down = median - ranked[each, below // 2].astype(np.float64)
        up = ranked[each, known - 1 - above // 2].astype(np.float64) - median
        typical = (below * down + above * up) / np.maximum(below + above, 1)
        return cls(ranked, known, median, np.nan_to_num(typical), below + above)

    @property
    def ends(self) -> Array:
        """The least cell of each column, and the greatest."""
        last = self.ranked[np.arange(len(self.ranked)), self.known - 1]
        return np.array([self.ranked[:, 0], last], np.float64)

    @property
    def varied(self) -> Array:
        """Whether each column has enough cells to show a scale, and is no mere indicator."""
        return (self.differing >= LEAST_CELLS) & (self.typical < np.ptp(self.ends, axis=0))

    def cells(self, j: int) -> Array:
        """The known cells of a column, rising."""
        return self.ranked[j, : self.known[j]]

    def wild(self) -> Array:
        """The columns that have a far cell or a wide gap, and so deserve a closer look."""
        low, high = ends = self.ends
        far = abs(ends - self.median).max(axis=0) > FAR * self.typical
        gaps = np.fmax.reduce(np.diff(self.ranked), axis=1, initial=0)
        parted = (gaps > _GAP * (high - low - gaps)) & (gaps < 0.99999 * (high - low))
        return np.flatnonzero((far | parted) & (self.differing >= LEAST_CELLS))


def fit_tails(sample: Array, wild: Array) -> Tails:
    """The fences and logarithmic scales of those ``wild`` columns of a sample that need one."""
    columns = SortedColumns.of(sample[:, wild].astype(np.float64))
    each = [columns.cells(j) for j in range(len(wild))]
    lower = -np.reshape([_fences(-cells[::-1]) for cells in each], (-1, 2))
    upper = np.reshape([_fences(cells) for cells in each], (-1, 2))
    around_codes, around_all = np.stack([lower.T, upper.T], axis=-1)
    # Errors strike many columns. What strays in one or two may be a rare class.
    several = np.count_nonzero((around_all != around_codes).any(axis=1)) >= SEVERAL
    ends = around_all if several else around_codes
    scales = [_log_scale(cells.clip(*own)) for cells, own in zip(each, ends, strict=True)]
    found = np.c_[ends, np.reshape([scale or [np.nan] * 3 for scale in scales], (-1, 3))]
    if any(scales):
        found[_in_sums(sample[:, wild]), 2:] = np.nan
    needed = np.isfinite(found).any(axis=1)
    return Tails(wild[needed], *found[needed].T.copy())


def _fences(cells: Array) -> tuple[float, float]:
    """Two upper fences of some rising cells, which are infinite if none strays.

    The first clips one repeated far value, such as a code. The second clips scattered outliers too.
    """
    n, around_codes, around_scattered = len(cells), np.inf, np.inf
    # The range starts a little way in, since there may be strays at the other end too.
    ranges = cells[:-1] - np.repeat(cells[: n // 20 + 1], 20)[: n - 1]
    gaps = np.flatnonzero((np.diff(cells) > _GAP * ranges) & (ranges > 0))
    for last in gaps[gaps >= LEAST_CELLS]:
        beyond, reach = cells[last + 1 :], _FENCE * ranges[last]
        few = len(beyond) <= _STRAYS * n
        if few and (len(beyond) == 1 or _width(beyond) > _GAP * ranges[last]):
            around_scattered = min(around_scattered, cells[last] + reach)
        # A common 0 is an amount like any other.
        if beyond[0] == beyond[-1] and (few or beyond[0] != 0):
            # The rarer a code is, the farther out it can stay without setting the scale.
            around_codes = cells[last] + reach * math.sqrt(n / len(beyond))
    return around_codes, min(around_codes, around_scattered)


def _in_sums(sample: Array) -> Array:
    """Whether each column is often a term of a sum, as in a ledger. Logarithms would hide that."""
    if sample.shape[1] > _SUMMED_COLUMNS:
        return np.zeros(sample.shape[1], bool)
    rows = sample[at_random(len(sample), _SUMMED_ROWS)].astype(np.float64)
    a, b, total = rows[:, :, None, None], rows[:, None, :, None], rows[:, None, None, :]
    close = abs(a + b - total) < 1e-3 * np.minimum(abs(a), abs(b))
    sums = close.mean(axis=0) >= _SUMMED_SHARE
    return sums.any(axis=(0, 1)) | sums.any(axis=(1, 2))


def _log_scale(cells: Array) -> tuple[float, float, float] | None:
    """The origin, width and unit for rising cells with a long tail. The typical spread stays."""
    median = cells[len(cells) // 2]
    differing = cells[cells != median]
    if len(differing) < LEAST_CELLS:
        return None
    deviations = abs(differing - median)
    deviations /= (typical := np.sort(deviations)[len(deviations) // 2])
    if np.linalg.norm(deviations.clip(max=1e100)) <= _LONG_TAIL * len(deviations) ** 0.5:
        return None
    far = deviations > FAR
    if not far.any() or _width(differing[far]) / typical <= max(FAR, deviations[far].min() / 10):
        return None  # they are a few tight clusters
    origin, width = median, 2 * typical
    for end in (cells[0], cells[-1]):
        if abs(end - median) <= FAR * typical:  # the tail is on the other side alone
            origin, width = end, np.quantile(abs(cells[cells != end] - end), _LINEAR_SHARE)
    moved = np.arcsinh((differing - origin) / width) - np.arcsinh((median - origin) / width)
    return origin, width, typical / np.median(abs(moved))


def _width(cells: Array) -> float:
    """About how much room some cells take, without the gaps between their clusters."""
    steps = np.diff(np.unique(cells))
    return float(np.median(steps)) * (len(steps) + 1) if len(steps) else 0
