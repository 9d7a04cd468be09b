"""Center and scale the rows, so that distances taken from dot products keep their digits.

``survey`` makes two passes over a table for its mean and spread. A ``Frame`` built from them turns
blocks of rows into ``Points``, whose dot products are all that kernels and neighbor searches need.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from cksl import _lapack, _scan
from cksl._input.table import Table, check_finite, refuse_nonfinite
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

# A row this many times farther from the mean than is typical would set the scale of all others.
_GROSSLY_DISTANT = 20
# Coordinates are clipped to this many spreads, so that squared distances fit in float32.
_LIMIT = 1e15


def csr_parts(matrix: Any) -> tuple[Array, Array, Array]:
    """A CSR matrix's arrays, with the integer widths that the compiled loops take."""
    indptr, indices = matrix.indptr, matrix.indices
    return indptr.astype(np.int64, copy=False), indices.astype(np.int32, copy=False), matrix.data


def squared_norms(rows: Rows) -> Array:
    """The squared length of each row."""
    if sparse.issparse(rows):
        return with_data(rows, rows.data**2) @ np.ones(rows.shape[1], rows.dtype)
    return np.einsum("ij,ij->i", rows, rows)


def with_data(matrix: Any, data: Array) -> Any:
    """A CSR array with the pattern of ``matrix`` and other values."""
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


@saved
@dataclass(frozen=True)
class Points:
    """Rows in a frame, with their squared lengths.

    Sparse rows that were centered and then scaled to unit length stay sparse: their dot products
    are those of ``rows``, less ``offsets[i] · offsets[j, ::-1]``.
    """

    rows: Rows
    norms: Array
    offsets: Array | None = None

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, index: slice | Array) -> "Points":
        if isinstance(index, slice) and index == slice(0, len(self)):
            return self
        offsets = None if self.offsets is None else self.offsets[index]
        return Points(self.rows[index], self.norms[index], offsets)

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array]:
        return csr_parts(self.rows.tocsc())

    @cached_property
    def _tiles(self) -> dict[int, list[tuple[slice, "Points"]]]:
        return {}

    def tiles(self, size: int) -> list[tuple[slice, "Points"]]:
        """The points in runs of ``size``; kept, so that a sparse run is transposed only once."""
        if len(self) <= size:
            return [(slice(0, len(self)), self)]
        if size not in self._tiles:
            self._tiles[size] = [(span, self[span]) for span in spans(len(self), size)]
        return self._tiles[size]

    def dots(self, other: "Points", out: Array | None = None) -> Array:
        """The dot product of each of these points with each of the others."""
        if not sparse.issparse(self.rows):
            return np.matmul(self.rows, other.rows.T, out=out)
        if out is None:
            out = np.empty((len(self), len(other)), self.rows.dtype)
        _scan.sparse_dots(*csr_parts(self.rows), *other._columns, out)
        if self.offsets is not None and other.offsets is not None:
            _lapack.subtract_product(out, self.offsets.copy(), other.offsets[:, ::-1].copy())
        return out


@saved
@dataclass(frozen=True)
class Frame:
    """z = (x − center) · factor, by columns, then divided by √(‖z‖² + softness) if ``unit``.

    A frame fitted to sparse rows subtracts ``center`` only in columns that are nearly full;
    ``shift`` is the rest of the mean, in units of z. Dense frames have no shift.
    """

    center: Array
    factor: Array
    shift: Array | None = None
    unit: bool = False
    softness: float = 0

    def __call__(self, rows: Rows, out: Array | None = None) -> Points:
        """Place a block, dense or sparse, in the format that the frame was fitted to."""
        z = self.coordinates(rows, out)
        norms = squared_norms(z)
        if not self.unit:
            return Points(z, norms)
        if self.shift is None:
            weights, norms = self._shrink(norms)
            z *= weights[:, None]
            return Points(z, norms)
        along = z @ self.shift - self.shift @ self.shift / 2
        weights, norms = self._shrink(norms - 2 * along)
        z = with_data(z, z.data * np.repeat(weights, np.diff(z.indptr)))
        return Points(z, norms, np.c_[weights * along, weights])

    def _shrink(self, norms: Array) -> tuple[Array, Array]:
        """What multiplies rows of these squared lengths, and the squared lengths that result."""
        weights = _inverse_root(norms + self.softness)
        return weights, (weights > 0) - self.softness * weights**2

    def features(self, rows: Rows) -> Rows:
        """The placed rows alone, without the cost of their lengths where those are not needed."""
        return self(rows).rows if self.unit else self.coordinates(rows)

    def coordinates(self, rows: Rows, out: Array | None = None) -> Rows:
        """(x − center) · factor, as a new block or, if dense and of our dtype, in ``out``."""
        dtype = self.center.dtype
        if rows.dtype.itemsize > dtype.itemsize:  # keep the range and digits until scaled
            wide = replace(self, center=self.center.astype(float), factor=self.factor.astype(float))
            return wide.coordinates(rows).astype(dtype)
        if self.shift is not None:
            if not sparse.issparse(rows):
                check_finite(rows)
            z = _subtract(sparse.csr_array(rows, dtype=dtype), self.center)
            return with_data(z, np.clip(z.data * self.factor[z.indices], -_LIMIT, _LIMIT))
        rows = np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, dtype)
        z = np.empty(rows.shape, dtype) if out is None else out
        if not _scan.standardize(rows, self.center, self.factor, _LIMIT, z):
            refuse_nonfinite()
        return z

    def place(self, table: Table, columns: Array | None = None) -> Points:
        """All the rows of a table, in memory that shares nothing with the caller's.

        ``columns`` may name those of a dense table that are not zero all the way down.
        """
        if table.sparse:
            points = table.take(slice(None), self)
            return replace(points, rows=points.rows.copy())
        frame = self
        if columns is not None:
            frame = replace(self, center=self.center[columns], factor=self.factor[columns])
        z = np.empty((table.n, len(frame.center)), table.dtype)
        norms = np.empty(table.n, table.dtype)

        def fill(block: slice) -> None:
            rows = table.take(block) if columns is None else table.take(block).take(columns, 1)
            norms[block] = frame(rows, z[block]).norms

        parallel_map(fill, table.blocks())
        return Points(z, norms)


@dataclass(frozen=True)
class Survey:
    """A table's mean, and its spread: the root mean squared distance from that mean."""

    table: Table
    mean: Array
    spread: float
    full: Array | None  # the columns of a sparse table that are centered explicitly
    varying: Array | None  # the columns of a dense table that are not constant, if many are

    def frame(self, scale: float | Array | None = None, unit: bool = False) -> Frame:
        """The frame about the mean, with columns in units of ``scale`` or of the spread."""
        dtype = self.table.dtype
        factor = (np.ones(self.table.p) / (self.spread if scale is None else scale)).astype(dtype)
        if self.full is None:
            return Frame(self.mean.astype(dtype), factor, None, unit)
        center = self.mean * self.full
        shift = (self.mean - center) * factor
        return Frame(center.astype(dtype), factor, shift.astype(dtype), unit)

    def about_origin(self) -> Self:
        """This survey for kernels that depend on where the origin is."""
        return replace(self, mean=np.zeros_like(self.mean))


def survey(table: Table, keep: Array | None = None) -> Survey:
    """Measure a table, refusing NaN, inf and identical rows.

    If ``keep`` names rows of the data, rows grossly more distant than both these and the typical
    row are left out of the survey's table. Typical means the square of the mean root distance,
    which a few outliers barely move and which does not depend on the order of the rows.
    """
    while True:
        mean, full, varying = _mean(table)
        squares = table.keep(table.map(partial(_squared_distances, mean=mean, full=full)))
        spread = float(squares.mean()) ** 0.5
        if not 0 < spread < np.inf:
            problem = "too large to square; rescale X" if spread else "identical"
            aside = f", but for {len(table.left_out)} far from the rest" * bool(len(table.left_out))
            raise ValueError(f"All rows of X ({table.n} sample(s)) are {problem}{aside}.")
        if keep is None:
            break
        # One outlier among n rows drags the mean, so it seems at most about n times as far.
        ratio = min(max(table.n / 3, 4), _GROSSLY_DISTANT)
        radius = ratio * float(np.sqrt(np.sqrt(squares)).mean()) ** 2
        if float(squares.max()) <= radius**2:
            break
        limit = max(radius**2, 4 * float(squares[table.position(keep)].max()))
        distant = np.asarray(np.flatnonzero(squares > limit))
        if not len(distant):
            break
        table = table.without(distant)
    return Survey(table, mean, spread, full, varying)


def _mean(table: Table) -> tuple[Array, Array | None, Array | None]:
    if table.sparse:
        rows = table.take(slice(None))
        # A column whose mean dwarfs its spread has almost no zeros, so centering it fills little.
        full = np.bincount(rows.indices, minlength=table.p) > 0.9 * table.n
        origin = rows[[0]].toarray()[0].astype(np.float64) * full
        rows = _subtract(rows, origin)
        return origin + np.bincount(rows.indices, rows.data, table.p) / table.n, full, None
    # Summing about the first row gives a constant column exactly its value.
    origin = table.take(slice(0, 1))[0].astype(np.float64)
    sums, sizes = table.sum(partial(column_sums, origin=origin))
    check_finite(sums)
    varying = np.flatnonzero(sizes)
    return origin + sums / table.n, None, varying if len(varying) < 0.95 * table.p else None


def column_sums(rows: Array, origin: Array) -> Array:
    """The sum of the rows less ``origin``, and the sum of their absolute values, in float64."""
    sums = np.zeros((2, len(origin)))
    _scan.add_column_sums(rows, origin, sums)
    return sums


def _squared_distances(rows: Rows, mean: Array, full: Array | None) -> Array:
    if full is None:
        squares = np.empty(len(rows))
        _scan.squared_distances(rows, mean, squares)
        return squares
    rows, shift = _subtract(rows.astype(np.float64, copy=False), mean * full), mean * ~full
    return np.maximum(squared_norms(rows) - 2 * (rows @ shift) + shift @ shift, 0)


def _subtract(rows: Any, center: Array) -> Any:
    """Sparse rows less a mostly zero center."""
    if not center.any():
        return rows
    ones = sparse.csr_array(np.ones((rows.shape[0], 1), center.dtype))
    return rows - ones @ sparse.csr_array(center[None])


def _inverse_root(squares: Array) -> Array:
    return np.divide(1, np.sqrt(abs(squares)), out=np.zeros_like(squares), where=squares > 0)
