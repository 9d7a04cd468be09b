"""Spread the fitting over the cores. The workers are forked, so this needs Linux."""

import multiprocessing
import os
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from asv_benchmarks.fitting import newton

_RECORDS: list[Any] = []  # the workers inherit them, which spares sending them at each step


def parallel(function: Callable, items: Iterable) -> list:
    """Return the function of each item."""
    quiet = warnings.catch_warnings(action="ignore")  # of rows that no label reaches
    with quiet, threadpool_limits(1), multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(function, items, chunksize=1)


def _equations_of(table: newton.Table, part: slice) -> tuple:
    return newton.normal_equations(table, _RECORDS[part])


def equations(records: list[Any], table: newton.Table) -> list:
    """Return the normal equations of the records."""
    _RECORDS[:], count = records, 2 * (os.cpu_count() or 1)
    parts = parallel(partial(_equations_of, table), [slice(i, None, count) for i in range(count)])
    return [sum(terms) for terms in zip(*parts, strict=True)]
