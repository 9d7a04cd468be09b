"""An inverted file: dense points filed in k-means cells, so that a query meets only a few of them.

A query first meets the points of its home, the cell with the nearest center, and the farthest of
the k that it keeps sets a radius. Every point of another cell lies beyond the plane halfway
between the two centers, so visiting the cells whose plane is within the radius gives the exact
answer. Among many points a query visits only those of them whose center is not much farther than
its home's. How much farther, the ``reach``, is measured on a sample against the exact search.

Distances come from differences, so they keep their digits, and no query depends on its batch.
Memory is a copy of the points.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cksl import _search
from cksl._geometry.nearest import Found, Nearest, candidate_distances, without_self
from cksl._runtime.memory import aligned
from cksl._runtime.rows import squared_norms
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

EXACT = math.inf  # the reach of the exact search
EXACT_POINTS = 16_384  # up to here the search is exact
_MISSES_PER_DOUBLING = 0.01  # beyond, the share of wrong neighbors that is allowed grows from 0,
_MOST_MISSES = 0.04  # so that no size changes the answer at a stroke
_ROUGH_MISSES = 0.3  # where any points nearby will do
_AS_NEAR = 1.01  # in squared distance: a point this close to the true k-th neighbor is no miss
_REACHES = [*np.geomspace(0.1, 10, 127).tolist(), EXACT]
_CHECKED = 512  # points in the sample; they tell the share of misses to within a fifth
_ADJACENT = 8  # the nearest other centers, whose distance is the unit of the reach
# Fewer points, in all or for each column, are quicker to search exactly as one cell.
_FILED_POINTS, _FILED_PER_COLUMN = 2048, 512
_CELLS_PER_ROOT = 2  # cells per √n: more cost more to choose among than they save
_TRAINING_PER_CELL, _ROUNDS = 32, 4  # a longer k-means saves no time in the search
_QUERIES = 2048  # a task's worth: each cell that is read from memory serves many of them


class Plan(NamedTuple):
    """The reach that a table needs, and the share of all distances that a search then takes."""

    reach: float
    cost: float


class Partition:
    """Rows in blocks of p × BLOCK, cell after cell. Each cell's last block ends in infinities."""

    def __init__(self, rows: Array, homes: Array, count: int) -> None:
        block, sizes = _search.BLOCK, np.bincount(homes, minlength=count)
        blocks = -(-sizes // block)
        self.starts = np.concatenate([[0], np.cumsum(blocks)]).astype(np.int64)
        filled = np.arange(self.starts[-1] * block) < np.repeat(
            self.starts[:-1] * block + sizes, blocks * block
        )
        self.indices = np.zeros(len(filled), np.int32)
        self.indices[filled] = self.order = np.argsort(homes, kind="stable").astype(np.int32)
        self.blocks = aligned((int(self.starts[-1]), rows.shape[1], block), rows.dtype)

        def fill(span: slice) -> None:
            places = slice(span.start * block, span.stop * block)
            values = rows[self.indices[places]]
            values[~filled[places]] = np.inf
            self.blocks[span] = values.reshape(-1, block, rows.shape[1]).transpose(0, 2, 1)

        parallel_map(fill, spans(len(self.blocks), 1 + 2**13 // rows.shape[1]))


class InvertedFile:
    """A search among dense ``rows``."""

    def __init__(self, rows: Array) -> None:
        self.centers: Partition | None = None
        self.rows, self.homes = rows, np.zeros(len(rows), np.int32)
        self._plans: dict[tuple[int, bool], Plan] = {}
        count = 1
        if len(rows) > max(_FILED_POINTS, min(_FILED_PER_COLUMN * rows.shape[1], EXACT_POINTS)):
            count = round(_CELLS_PER_ROOT * math.sqrt(len(rows)))
            # Samples that are taken by length do not depend on the order of the rows.
            by_length = np.argsort(squared_norms(rows))
            self._checked = by_length[at_random(len(rows), _CHECKED)]
            step = max(len(rows) // (_TRAINING_PER_CELL * count), 4)
            self._means = _k_means(rows[by_length[::step]], count)
            if len(rows) > EXACT_POINTS:
                self._means = _side_by_side(self._means)
            self.centers = _one_cell(self._means)
            self.homes = _assign(rows, self.centers)
            self._gaps = _gaps(self._means, len(self.centers.indices))
            adjacent = np.partition(self._gaps[:, :count], _ADJACENT)[:, : _ADJACENT + 1]
            self._spacing = adjacent.sum(axis=1) / _ADJACENT
        self.cells = Partition(rows, self.homes, count)

    def plan(self, k: int, rough: bool = False) -> Plan:
        """The least reach at which a sample of the points has few enough wrong neighbors."""
        if len(self.rows) <= EXACT_POINTS:
            return Plan(EXACT, 1)
        if (k, rough) not in self._plans:
            usual = min(
                _MISSES_PER_DOUBLING * math.log2(len(self.rows) / EXACT_POINTS), _MOST_MISSES
            )
            self._plans[k, rough] = self._measure(k, _ROUGH_MISSES if rough else usual)
        return self._plans[k, rough]

    def search(self, queries: Array, k: int, reach: float) -> Found:
        """The k nearest points to each query."""
        return self._search(queries, k, reach)[0]

    def among_themselves(self, k: int, reach: float) -> Found:
        """The k nearest other points to each point."""
        return self._by_homes(lambda own: self._others(own, k, reach)[0], self.cells.order, k)

    def search_many(self, queries: Array, k: int, reach: float) -> Found:
        """As ``search``, on all threads."""
        homes = (
            np.zeros(len(queries), np.int32)
            if self.centers is None
            else _assign(queries, self.centers)
        )
        return self._by_homes(
            lambda own: self._search(queries[own], k, reach, homes[own])[0], np.argsort(homes), k
        )

    def _by_homes(self, search: Callable[[Array], Found], order: Array, k: int) -> Found:
        """Search in runs of ``order``, since queries from the same cell visit the same others."""
        n = len(order)
        squares, indices = np.empty((n, k), self.rows.dtype), np.empty((n, k), np.int32)

        def fill(span: slice) -> None:
            squares[order[span]], indices[order[span]] = search(order[span])

        parallel_map(fill, spans(n, min(_QUERIES, max(n // 16, 256))), "neighbors")
        return squares, indices

    def _measure(self, k: int, allowed: float) -> Plan:
        n, (exact, cost) = len(self.rows), self._sample(k, EXACT)
        if cost * n <= len(self._means):  # in few dimensions, choosing cells is the larger cost
            return Plan(EXACT, cost)

        def suffices(reach: float) -> bool:
            return bool(np.mean(self._sample(k, reach)[0] > _AS_NEAR * exact[:, -1:]) <= allowed)

        reach = _REACHES[bisect_left(_REACHES, True, hi=len(_REACHES) - 1, key=suffices)]
        return Plan(reach, self._sample(k, reach)[1])

    def _sample(self, k: int, reach: float) -> tuple[Array, float]:
        """The sample's squared distances to its neighbors, and the cost of finding them."""
        tasks = np.array_split(self._checked, 4)
        results = parallel_map(lambda own: self._others(own, k, reach), tasks)
        cost = sum(measured for _, measured in results) / len(self._checked) / len(self.rows)
        return np.concatenate([found[0] for found, _ in results]), cost

    def _others(self, own: Array, k: int, reach: float) -> tuple[Found, int]:
        found, measured = self._search(self.rows[own], k + 1, reach, self.homes[own])
        return without_self(found, own), measured

    def _search(
        self, queries: Array, k: int, reach: float, homes: Array | None = None
    ) -> tuple[Found, int]:
        """The neighbors, and how many distances were measured outside the homes."""
        if self.centers is None:
            return _scan(queries, self.cells, k).result(), 0
        if homes is None:
            homes = _scan(queries, self.centers, 1).result()[1][:, 0]
        nearest = Nearest(len(queries), len(self.rows), k, self.rows.dtype)
        _search.scan_homes(queries, homes, self.cells, nearest)
        # The plane before cell c lies (‖query − c‖² − ‖query − home‖²) / (2 ‖c − home‖) away.
        rounding = 1 + 2 * (queries.shape[1] + 2) * float(np.finfo(queries.dtype).eps)
        base = rounding * squared_norms(queries - self._means[homes])
        slope = rounding * 2 * np.sqrt(nearest.worst)
        with np.errstate(invalid="ignore", over="ignore"):  # 0 · ∞ is NaN, which sets no limit
            most = np.fmin(base + slope * reach * self._spacing[homes], np.inf)
        limits = np.stack([base, slope, most], axis=1)
        cells = (self.cells, self.centers, self._gaps)
        measured = _search.scan_others(queries, homes, *cells, limits, nearest)
        return nearest.result(), measured


def _one_cell(rows: Array) -> Partition:
    return Partition(rows, np.zeros(len(rows), np.int32), 1)


def _scan(queries: Array, cell: Partition, k: int) -> Nearest:
    """The k nearest points of a single cell."""
    nearest = Nearest(len(queries), len(cell.order), k, queries.dtype)
    _search.scan_homes(queries, np.zeros(len(queries), np.int32), cell, nearest)
    return nearest


def _assign(rows: Array, centers: Partition) -> Array:
    """The nearest center to each row."""

    def nearest(span: slice) -> Array:
        return _scan(rows[span], centers, 1).result()[1][:, 0]

    quick = rows.size * len(centers.order) < 2**24
    return np.concatenate(parallel_map(nearest, spans(len(rows), _QUERIES // 2), quick=quick))


def _k_means(rows: Array, count: int) -> Array:
    """Lloyd's method, from evenly spaced rows. A center that no row chooses stays where it is."""
    centers = rows[np.arange(count) * len(rows) // count]
    for _ in range(_ROUNDS):
        homes = _assign(rows, _one_cell(centers))
        members = sparse.csc_array(
            (np.ones(len(rows)), homes, np.arange(len(rows) + 1)), (count, len(rows))
        )
        sizes = np.bincount(homes, minlength=count)[:, None]
        np.divide(members @ rows, sizes, out=centers, where=sizes > 0, casting="same_kind")
    return centers


def _side_by_side(centers: Array) -> Array:
    """The centers in an order where near ones are close, so that a task's queries share cells."""
    from scipy.cluster.hierarchy import leaves_list, ward

    return centers[leaves_list(ward(centers))]


def _gaps(centers: Array, width: int) -> Array:
    """The distances between the centers, in rows that zeros fill up to ``width``."""
    gaps = np.zeros((len(centers), width), centers.dtype)
    everyone = np.broadcast_to(np.arange(len(centers)), (len(centers), len(centers)))
    np.sqrt(candidate_distances(centers, centers, everyone), out=gaps[:, : len(centers)])
    return gaps
