"""What kind of table this is, in a few numbers that the fitted defaults depend on.

In a survey or a business table, the columns have few values and little to do with each other. Its
rows' clusters are then those of some categories, which may be any but the classes. Measurements
that rise and fall together, as pixels and embeddings do, more often cluster by class.
"""

import math

import numpy as np
from scipy import sparse

from cksl._geometry.views.column_scales import ColumnScales, is_like_text
from cksl._geometry.views.spaces import Components
from cksl._runtime.sampling import at_random

NO_FEATURES = {"narrow": 0.0, "discrete": 0.0, "correlated": 0.0}
_ROWS, _COLUMNS = 512, 128
_FEW_VALUES = 32  # a column with so many among those rows counts as half discrete


def table_traits(scales: ColumnScales, standardized: Components) -> dict[str, float]:
    """The traits of a table that has these scales and components; ``defaults.toml`` lists them."""
    variances = standardized.variances.astype(np.float64)
    filled = np.sum(variances / (variances + 0.01 * variances[0]))
    # The mean, over the columns, of the sum of their squared correlations.
    overlap = scales.variances.sum() * (variances @ variances) / standardized.total**2
    return {
        "narrow": 2 / max(float(filled), 2),
        "discrete": _discrete(scales),
        "correlated": math.log(min(max(overlap, 1), 100)) / 2 - 0.5,
    }


def _discrete(scales: ColumnScales) -> float:
    """About the share of the columns that have few values. Counts of words are not meant."""
    table, varying = scales.sample.table, np.flatnonzero(scales.variances)
    wide = np.count_nonzero(~scales.indicators[varying]) > _COLUMNS
    if not len(varying) or (wide and is_like_text(table)):
        return 0
    some = varying[at_random(len(varying), _COLUMNS)]
    cells = table.take(at_random(table.n, _ROWS), lambda rows: rows[:, some])
    columns = np.array((cells.toarray() if sparse.issparse(cells) else cells).T, order="C")
    columns.sort()
    values = 1 + np.count_nonzero(columns[:, 1:] > columns[:, :-1], axis=1)
    return float(np.mean(1 / (1 + (values / min(_FEW_VALUES, table.n / 4)) ** 4)))
