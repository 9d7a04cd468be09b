"""Pick the representation for a table and an estimator's kernel parameters."""

from typing import Any

import numpy as np

from cksl._geometry.kernels import LINEAR_KERNELS, Kernel, fit_kernel
from cksl._geometry.representations.base import Representation, Stored
from cksl._geometry.representations.exact import Exact, Precomputed
from cksl._geometry.representations.graph import NeighborGraph
from cksl._geometry.representations.low_rank import Coordinates, Nystrom, Reduced, nystrom_size
from cksl._geometry.representations.wide import Dual, Wide
from cksl._geometry.summary import summarize
from cksl._input.labels import Labels
from cksl._input.parameters import read_generator
from cksl._input.table import Table
from cksl._linalg.operators.triangle import Triangle
from cksl._runtime import memory
from cksl._types import Array

_EXACT_ROWS = 16_000  # the exact kernel takes seconds up to here
# Past that, the rank starts where Nyström costs what the exact kernel did, and falls to a floor.
_RANKS = (2048, 1024)
_GRAM_COLUMNS = 1500  # up to here, a Gram matrix costs less than the passes of an iterative solve
_DUAL_ROWS, _SPARSE_DUAL_ROWS = 3000, 800  # and up to here, so does the n × n linear kernel


def represent(table: Table, labels: Labels, options: Any, choosing: bool) -> Representation:
    """The cheapest faithful form of ``options.kernel``, of ``options.rank``.

    If the caller is ``choosing`` parameters, enough labels keep their own rows to be held out.
    """
    name, rank = options.kernel, options.rank
    if name in ("knn", "precomputed"):
        if rank not in ("auto", None):
            raise ValueError(f"rank={rank} does not apply to kernel={name!r}; use rank='auto'.")
        stored = store(table, labels, options)
        if name == "knn":
            stored.connect()
            # Centered on the label counts, a common class's targets would vanish beside the
            # degree-weighted mean that this kernel removes.
            stored.targets = stored.one_hot - 1 / len(labels.classes)
        else:
            stored.count_unreached()
        return stored
    if name not in LINEAR_KERNELS and rank is None:
        _require_exact(table, "Use rank='auto', or an integer rank.")
    table, kernel, gamma, varying = _fit_kernel(table, labels, options)
    result: Representation
    if name in LINEAR_KERNELS and rank in ("auto", None):
        result = _linear(table, labels, kernel, choosing)
    elif rank is None or (rank == "auto" and _exact_is_quick(table)):
        result = Exact(table, labels, kernel, varying)
        if callable(name) or options.gamma != "auto":
            result.count_unreached()
    else:
        rank = min(auto_rank(table.n) if rank == "auto" else rank, table.n)
        features = Nystrom(table, kernel, rank, read_generator(options.random_state))
        result = Reduced(table, labels, features, choosing)
    result.function, result.gamma, result.unit = kernel, gamma, kernel.unit
    return result


def store(table: Table, labels: Labels, options: Any) -> Stored:
    """Every affinity of ``options.kernel``, as the Laplacian methods need them."""
    if table.distributed:
        raise ValueError(
            f"kernel={options.kernel!r} needs all the rows on one machine, and X is a Dask array. "
            "Use CenteredKernelClassifier or QLDSClassifier with kernel='rbf' or 'linear', or "
            "pass X.compute()."
        )
    if options.kernel == "precomputed":
        return Precomputed(table, labels)
    if options.kernel == "knn":
        measured = summarize(table, labels.rows)
        return NeighborGraph(measured.table, labels, measured.scaler(), options.n_neighbors)
    _require_exact(table, "Use kernel='knn'.")
    table, kernel, gamma, varying = _fit_kernel(table, labels, options)
    result = Exact(table, labels, kernel, varying)
    result.gamma = gamma
    return result


def auto_rank(n: int) -> int:
    """The Nyström rank for n rows that are too many for the exact kernel."""
    rank = int(np.clip(_RANKS[0] * (_EXACT_ROWS / n) ** 0.5, _RANKS[1], _RANKS[0]))
    while rank > 64 and not memory.fits(nystrom_size(rank)):
        rank //= 2
    return rank


def _fit_kernel(
    table: Table, labels: Labels, options: Any
) -> tuple[Table, Kernel, float, Array | None]:
    # A long row is no outlier to the cosine kernel, and a callable has a geometry of its own.
    trims = options.kernel != "cosine" and not callable(options.kernel)
    measured = summarize(table, labels.rows if trims else None)
    kernel, gamma = fit_kernel(
        measured, options.kernel, options.gamma, options.degree, options.coef0
    )
    centered = options.kernel in ("rbf", "linear")  # so that a constant column adds nothing
    return measured.table, kernel, gamma, measured.varying if centered else None


def _linear(table: Table, labels: Labels, kernel: Kernel, choosing: bool) -> Representation:
    if table.distributed or table.p <= min(table.n / 2, _GRAM_COLUMNS):
        what = f"The Gram matrix of {table.p:,} columns"
        memory.require(nystrom_size(table.p), what, "Use an integer rank.")
        return Reduced(table, labels, Coordinates(kernel.scaler), choosing)
    most_rows = _SPARSE_DUAL_ROWS if table.sparse else _DUAL_ROWS
    if table.n > most_rows or isinstance(table.data, np.memmap):
        return Wide(table, labels, kernel.scaler)
    return Dual(table, labels, kernel)


def _exact_size(table: Table) -> int:
    points = 2 * table.data.nnz if table.sparse else table.n * table.p
    return Triangle.size(table.n, table.dtype) + points * table.dtype.itemsize


def _exact_is_quick(table: Table) -> bool:
    return not table.distributed and table.n <= _EXACT_ROWS and memory.fits(_exact_size(table))


def _require_exact(table: Table, remedy: str) -> None:
    if table.distributed:
        raise ValueError(
            f"rank=None needs all the rows on one machine; X is a Dask array. {remedy}"
        )
    memory.require(_exact_size(table), f"The exact kernel matrix of {table.n:,} rows", remedy)
