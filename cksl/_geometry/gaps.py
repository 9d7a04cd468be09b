"""Fill the missing cells of a matrix, and keep a record of where they were."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array

# Columns with no gap so far get the median of a sample, small enough not to slow a wide fit.
_SAMPLE_VALUES, _SAMPLE_ROWS = 2**19, (31, 255)
_TESTED_ROWS = 4096  # enough to find a correlation of 0.1
_TESTED_COLUMNS = 64
_MOST_FLAGS = 4  # more would outweigh the values of a table that has gaps all over
_FEW_COLUMNS = 4
_RARE = 0.005  # a few hundred labels seldom meet rarer gaps
_UNTICKED = 0.05  # with more gaps, a column of one value is a checkbox that is blank for "no"
_SIGNIFICANT = 4.5  # standard errors: chance gives one such correlation in 150,000
_REDUNDANT = 0.7  # with this correlation, half of an indicator's variance is there already


@saved
@dataclass(frozen=True)
class Imputer:
    """A value to fill each column with, and the ``flagged`` columns, whose gaps get an indicator.

    An indicator's height is its column's standard deviation, so that it is in the same unit.
    """

    fills: Array
    flagged: Array
    heights: Array

    def write(self, numbers: Array, out: Array) -> None:
        """Write the filled columns, and then the indicators, to the first columns of ``out``."""
        p, gaps = numbers.shape[1], np.isnan(numbers)
        out[:, :p] = np.where(gaps, self.fills, numbers)
        out[:, p : p + len(self.flagged)] = gaps[:, self.flagged] * self.heights


def count_gaps(numbers: Array, names: Sequence[Any]) -> Array:
    """The number of NaN in each column. Infinity is refused."""
    gaps = np.zeros(numbers.shape[1], np.intp)
    if numbers.dtype.kind == "f":
        with np.errstate(all="ignore"):  # one pass clears the finite columns, and makes no mask
            suspects = np.flatnonzero(~np.isfinite(numbers.sum(axis=0)))
        for j in suspects.tolist():
            column = np.ascontiguousarray(numbers[:, j])
            if np.isinf(column).any():
                raise ValueError(
                    f"X contains infinity in column {names[j]!r}. Put a number there, or NaN if "
                    "the value is unknown."
                )
            gaps[j] = np.count_nonzero(np.isnan(column))
    return gaps


def fit_imputer(numbers: Array, rows: Array, gaps: Array) -> Imputer:
    """Learn from the ``rows`` that are not blank. ``gaps`` counts the NaN in all rows."""
    gaps = gaps - (len(numbers) - len(rows))
    count = int(np.clip(_SAMPLE_VALUES // max(len(gaps), 1), *_SAMPLE_ROWS))
    fills = _typical(numbers[rows[at_random(len(rows), count)]])
    spreads = np.zeros(len(gaps))
    for j in np.flatnonzero(gaps):
        column = numbers[:, j].astype(np.float64)
        known = column[~np.isnan(column)]
        fills[j], spreads[j] = _typical(known), known.std() or 1.0
        if gaps[j] > _UNTICKED * len(rows) and known[0] != 0 and (known == known[0]).all():
            fills[j] = gaps[j] = 0
    flagged = _telling(numbers, rows, fills, gaps)
    return Imputer(fills, flagged, spreads[flagged])


def _telling(numbers: Array, rows: Array, fills: Array, gaps: Array) -> Array:
    """The columns whose gaps may say something, and something new.

    Where cells are lost at random, indicators are noise: on the wine data with a tenth lost they
    cost 6 points. Such gaps are as common in one column as in the next, and depend on nothing.
    """
    most = np.argsort(-gaps, kind="stable")[:_TESTED_COLUMNS]
    most = most[gaps[most] >= _RARE * len(rows)]
    if not len(most):
        return most
    sample = numbers[rows[at_random(len(rows), _TESTED_ROWS)]]
    missing = np.isnan(sample)
    columns = np.hstack([missing[:, most], np.where(missing, fills, sample)])
    columns -= columns.mean(axis=0)
    columns /= np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    k = len(most)
    correlations = abs(columns[:, :k].T @ columns)
    correlations[range(k), range(k)] = correlations[range(k), k + most] = 0
    depends = correlations.max(axis=1) * len(sample) ** 0.5 > _SIGNIFICANT
    # With few columns there is no telling how many gaps are usual.
    stands_out = gaps[most] > 2 * np.median(gaps) if len(gaps) > _FEW_COLUMNS else True
    chosen: list[int] = []
    for i in np.flatnonzero(depends | stands_out).tolist():
        if max(correlations[i, k:].max(), correlations[i, chosen].max(initial=0)) < _REDUNDANT:
            chosen.append(i)
    # Gaps that go together are a pattern, as of the tests that a doctor orders, and all count.
    together = correlations[:, :k].max(axis=1) * len(sample) ** 0.5 > _SIGNIFICANT
    return np.sort(most[[i for j, i in enumerate(chosen) if j < _MOST_FLAGS or together[i]]])


def _typical(values: Array) -> Array:
    """Each column's median; or its mean if it has two values, so that a gap is neither of them."""
    ranked = np.array(values.T, order="C")
    ranked.sort()  # several times faster than np.median
    low, high, n = ranked[..., :1], ranked[..., -1:], len(values)
    two = (low < high)[..., 0] & ((ranked == low) | (ranked == high)).all(axis=-1)
    median = ranked[..., [(n - 1) // 2, n // 2]].mean(axis=-1, dtype=np.float64)
    return np.where(two, ranked.mean(axis=-1, dtype=np.float64), median)
