"""The unit in which each column counts, in the spaces that compare rows.

An *indicator* is a column of two values, such as a level of a category. Its unit means nothing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from cksl._geometry.scaling import Scaler
from cksl._geometry.summary import Summary
from cksl._input.table import Table
from cksl._runtime.rows import column_squares
from cksl._runtime.sampling import at_random
from cksl._types import Array

_WIDEST, _MOST_INDICATORS = 4096, 512  # past these, indicators are words and not categories
_COUNTED_ROWS = 64
_WORDS = 0.1  # long rows that are less full than this are text
_MOST_AMOUNTS, _AMOUNT_SHARE = 32, 0.1  # beside a text; each may have this share of its variance
_MOST_FILLED = 0.25  # of an indicator's cells may be filled gaps; three even levels look like 1/3


@dataclass(frozen=True)
class ColumnScales:
    """Two scalers of a ``sample``, and each column's variance in the second."""

    sample: Summary
    own_units: Scaler
    standard: Scaler
    variances: Array
    indicators: Array  # a mask of the columns

    @classmethod
    def of(cls, sample: Summary) -> Self:
        """Measure the columns of a sample."""
        spreads = column_spreads(sample)
        balance = _balance(sample, spreads)
        indicators, numbers = balance > 0, (balance == 0) & (spreads < np.inf)
        # Beside an embedding of length 1, a few indicators would decide which rows are neighbors.
        most = np.median(spreads[numbers]) if numbers.any() else np.inf
        shrink = np.ones(len(spreads))
        shrink[indicators] = np.maximum(spreads[indicators] / most, 1)
        # At variance 1, each level of a category would count as much as a whole number does.
        variances = balance + numbers
        standard = spreads / np.sqrt(np.where(indicators, balance, 1))
        if numbers.sum() > _MOST_INDICATORS and is_like_text(sample.table):
            shrink *= _excess_over_words(spreads / shrink)
        # A constant, such as the year of an export, may be another one in new rows.
        own_units = sample.scaler(np.where(spreads < np.inf, sample.spread * shrink, np.inf))
        return cls(sample, own_units, sample.scaler(standard), variances, indicators)


def column_spreads(sample: Summary) -> Array:
    """Each column's standard deviation, or infinity if it is constant."""
    scaler, table = sample.scaler(), sample.table
    variances = table.sum(lambda rows: column_squares(scaler.coordinates(rows))) / table.n
    if scaler.shift is not None:
        variances -= np.square(scaler.shift, dtype=np.float64)
    return np.where(variances > 0, sample.spread * np.sqrt(abs(variances)), np.inf)


def is_like_text(table: Table) -> bool:
    """Whether the rows are mostly zeros, as counts of words are."""
    return bool((table.take(at_random(table.n, _COUNTED_ROWS)) != 0).mean() <= _WORDS)


def _excess_over_words(spreads: Array) -> Array:
    """What to divide each column by, so that a few amounts beside a text do not drown it."""
    variances = np.square(np.where(spreads < np.inf, spreads, 0))
    words = np.sort(variances)[:-_MOST_AMOUNTS].sum()
    return np.sqrt(np.maximum(variances / (_AMOUNT_SHARE * words), 1))


def _balance(sample: Summary, spreads: Array) -> Array:
    """√(4 p q) for an indicator whose values have the shares p and q, and 0 for other columns."""
    table, balance = sample.table, np.zeros(len(spreads))
    if table.p <= _WIDEST:
        ends = table.column_ends()
        above, below = (ends - [sample.mean, -sample.mean]) / spreads
        # Only two values give a variance as large as the product of those (Bhatia and Davis).
        indicators = (above * below < 1 / (1 - _MOST_FILLED)) & (spreads < np.inf)
        if np.count_nonzero(indicators) <= _MOST_INDICATORS:
            unsure = np.flatnonzero(indicators & (above * below > 1.001))
            indicators[unsure] = _few_values(table, unsure)
            balance[indicators] = 2 / (above + below)[indicators]
    return balance


def _few_values(table: Table, columns: Array) -> list[bool]:
    """Whether each column has three values at most, and is not two tight clusters of numbers."""
    cells = table.take(at_random(table.n, _COUNTED_ROWS))[:, columns]
    cells = cells.toarray() if sparse.issparse(cells) else cells
    return [len(np.unique(own)) <= 3 for own in cells.T]
