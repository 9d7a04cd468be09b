"""X and y as Dask arrays. Each chunk becomes a ``Table`` on the worker that holds it."""

from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from cksl._input.label_column import Column
from cksl._input.table import NotNumbersError, Table, is_dask, read_table
from cksl._runtime.threads import own_threads, spans
from cksl._types import Array, Rows

_FAN_IN = 4  # sums meet in a tree of this width, so no worker holds many at once
_NUMBERS_ONLY = (
    "X must be a Dask array of numbers; call X.astype(float).to_dask_array(lengths=True). With "
    "text or categories, fit on a pandas sample and call X.map_partitions(model.predict)."
)


class DistributedTable(Table):
    """A table whose ``map`` is lazy, and whose ``sum`` and ``take`` run on the current client."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, da.Array):
            raise ValueError(_NUMBERS_ONLY)
        if not isinstance(data._meta, np.ndarray):
            raise ValueError("The chunks of a Dask X must be dense NumPy arrays.")
        super().__init__(measured(data)[0].rechunk({1: -1}))
        if not self.n:
            raise ValueError("X has 0 samples while a minimum of 1 is required.")

    def _chunks(self) -> list[tuple[int, int, Any]]:
        """The first and last position of each chunk that has rows, and its delayed table."""
        edges = np.cumsum((0, *self.data.chunks[0]))
        starts, cuts = self.position(edges), np.searchsorted(self.left_out, edges)
        return [
            (*starts[i : i + 2], _table(chunk, self.left_out[cuts[i] : cuts[i + 1]] - edges[i]))
            for i, chunk in enumerate(self.data.to_delayed().ravel())
            if starts[i + 1] > starts[i]
        ]

    def take(self, positions: Array | slice, then: Callable[[Rows], Any] = lambda x: x) -> Any:
        if isinstance(positions, slice):
            positions = np.arange(*positions.indices(self.n))
        order = np.argsort(positions)
        rising, job = positions[order], _job(Table.take, then=then)
        parts = []
        for start, stop, table in self._chunks():
            first, last = np.searchsorted(rising, (start, stop))
            if last > first:
                parts.append(_run(job, table, rising[first:last] - start))
        rows = np.concatenate(dask.compute(*parts))
        return rows[np.argsort(order)]

    def map(
        self, function: Callable[[Rows], Array], size: int | None = None, stage: str | None = None
    ) -> Any:
        like = function(np.zeros((1, self.p), self.dtype))
        job = _job(Table.map, function=function, size=size)
        return da.concatenate(
            [
                da.from_delayed(_run(job, table), (stop - start, *like.shape[1:]), like.dtype)
                for start, stop, table in self._chunks()
            ]
        )

    def sum(
        self, function: Callable[[Rows], Array], size: int | None = None, stage: str | None = None
    ) -> Array:
        job = _job(Table.sum, function=function, size=size)
        terms = [_run(job, table) for _, _, table in self._chunks()]
        while len(terms) > 1:
            terms = [dask.delayed(sum)(terms[group]) for group in spans(len(terms), _FAN_IN)]
        return terms[0].compute()

    def per_row(self, function: Callable[[int, Array], Array], values: Any) -> Any:
        like = function(0, np.zeros((0, *values.shape[1:]), values.dtype))
        sizes, job = values.chunks[0], _job(function)
        return da.concatenate(
            [
                da.from_delayed(_run(job, start, chunk), (size, *like.shape[1:]), like.dtype)
                for start, size, chunk in zip(
                    np.cumsum((0, *sizes)), sizes, values.to_delayed().ravel(), strict=False
                )
            ]
        )


def _job(method: Callable[..., Any], **arguments: Any) -> Any:
    """A method of ``Table`` as one node of the graph, so that its arrays are sent only once."""
    return dask.delayed(partial(partial, method, **arguments))()


def _read_chunk(chunk: Array, left_out: Array) -> Table:
    if np.ma.is_masked(chunk):
        chunk = np.where(np.ma.getmask(chunk), np.nan, chunk)
    try:
        return read_table(chunk).without(left_out)
    except (NotNumbersError, TypeError) as error:
        raise ValueError(_NUMBERS_ONLY) from error


def _run_job(job: Callable[..., Any], *arguments: Any) -> Any:
    with own_threads():  # arrays arrive at any offset in a message, and their copies are aligned
        return deepcopy(job)(*arguments)


_table, _run = dask.delayed(_read_chunk), dask.delayed(_run_job)


def measured(X: Any, y: Any = None) -> tuple[Any, Any]:
    """X with a known shape, and y stored on the workers if it is lazy.

    One pass does both, since a lazy y is often made from the same source as X.
    """
    unknown = isinstance(X, da.Array) and X.ndim == 2 and np.isnan(X.shape).any()
    chunks = X.to_delayed(optimize_graph=False).ravel() if unknown else []
    shapes = [dask.delayed(np.shape)(chunk) for chunk in chunks]
    if is_dask(y):  # optimizing would give X and y each their own copy of the shared tasks
        y, *shapes = dask.persist(y, *shapes, optimize_graph=False)
    if unknown:
        grid = np.reshape(dask.compute(*shapes), (*X.numblocks, 2))
        sizes = tuple(grid[:, 0, 0].tolist()), tuple(grid[0, :, 1].tolist())
        X = da.Array(X.dask, X.name, sizes, meta=X._meta)
    return X, y


class DistributedColumn:
    """A Dask y as a ``Column``. Only its counts and its labeled rows leave the workers."""

    def __init__(self, y: Any) -> None:
        self._chunks = [dask.delayed(Column)(chunk) for chunk in np.ravel(y.to_delayed())]
        sizes, self._counts = dask.compute(
            [chunk.n for chunk in self._chunks], [chunk.counts() for chunk in self._chunks]
        )
        self.n, self._starts = sum(sizes), np.cumsum([0, *sizes[:-1]])

    def counts(self) -> Counter[Any]:
        """How often each value occurs."""
        return sum(self._counts, Counter())

    def labeled(self, markers: list[Any]) -> tuple[Array, Array]:
        """The rows that hold none of the markers, and their values."""
        parts = dask.compute(*(chunk.labeled(markers) for chunk in self._chunks))
        rows = [start + local for start, (local, _) in zip(self._starts, parts, strict=True)]
        # A chunk with no label may be of another type, which the labels must not take on.
        values = [found for _, found in parts if len(found)] or [np.empty(0)]
        return np.concatenate(rows), np.concatenate(values)
