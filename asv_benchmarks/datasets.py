"""Benchmark data, read from the folder that the environment variable ``CKSL_DATA`` names.

The folder holds one ``<name>.npz`` per data set, with the labels 0 to k - 1 in ``y`` and the
rows in ``X`` or, for a CSR matrix, in ``X_data``, ``X_indices``, ``X_indptr`` and ``X_shape``.
A graph also has ``edges``. A mixed table is a ``<name>.csv.gz`` with its class in ``target``.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike
from scipy import sparse

Matrix = np.ndarray | sparse.csr_array


def folder() -> Path:
    """Return the data folder."""
    if "CKSL_DATA" not in os.environ:
        raise FileNotFoundError("CKSL_DATA is not set; set it to the folder of .npz data files.")
    return Path(os.environ["CKSL_DATA"])


def cache_folder() -> Path:
    """Return the folder for what is kept between runs, which ``CKSL_CACHE`` may name."""
    path = Path(os.environ.get("CKSL_CACHE", ".suite_cache"))
    path.mkdir(exist_ok=True)
    return path


def load(name: str, dtype: DTypeLike = np.float64) -> tuple[Matrix, np.ndarray]:
    """Return the rows and the labels of a data set, in the stored order, which is not random."""
    with np.load(folder() / f"{name}.npz") as file:
        y = file["y"].astype(np.intp)
        if "X" in file:
            return file["X"].astype(dtype), y
        parts = file["X_data"].astype(dtype), file["X_indices"], file["X_indptr"]
        return sparse.csr_array(parts, shape=tuple(file["X_shape"])), y


def load_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a mixed table as pandas reads it, and its labels."""
    table = pd.read_csv(folder() / f"{name}.csv.gz")
    return table.drop(columns="target"), np.unique(table["target"], return_inverse=True)[1]


def load_graph(name: str) -> sparse.csr_array:
    """Return the symmetric adjacency of a data set that has edges."""
    with np.load(folder() / f"{name}.npz") as file:
        edges, n = file["edges"], len(file["y"])
    directed = sparse.coo_array((np.ones(len(edges)), edges.T), (n, n)).tocsr()
    return directed + directed.T
