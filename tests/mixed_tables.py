"""A small mixed table, and the ways to hold and read it."""

import io
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest

from cksl import AutoClassifier
from cksl._geometry.encoding import encoded

N = 200
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 2, N)
Y = np.where(np.arange(N) < 20, TRUTH, -1)
TABLE = pd.DataFrame(
    {
        "age": RNG.integers(20, 50, N) + 20 * TRUTH,
        "balance": np.where(RNG.random(N) < 0.2, np.nan, RNG.normal(900, 900, N).round(2)),
        "member": RNG.random(N) < 0.2 + 0.6 * TRUTH,
        "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 700, N), "D"),
        "city": np.array(["Graz", "Lyon", "Zürich", None])[RNG.integers(0, 3, N) + TRUTH],
    }
)
NUMBERS = pd.DataFrame(RNG.normal(TRUTH[:, None], size=(N, 3)), columns=list("abc"), dtype="f")
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "pyarrow": pa.table}
READERS = {
    "pandas": pd.read_csv,
    "polars": partial(pl.read_csv, infer_schema_length=None),
    "pyarrow": pyarrow.csv.read_csv,
}
each_library = pytest.mark.parametrize("library", LIBRARIES.values(), ids=LIBRARIES)
each_reader = pytest.mark.parametrize("reader", READERS.values(), ids=READERS)


def numbers(X):
    return encoded(X).data


def as_csv(frame, **options):
    return io.BytesIO(frame.to_csv(index=False, **options).encode())


def probabilities(X):
    return AutoClassifier().fit(X, Y).label_distributions_
