"""Center and scale the rows, so that distances taken from dot products keep their digits.

A ``Scaler`` turns blocks of rows into ``Points``, whose dot products are all that kernels and
neighbor searches need.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from cksl import _core, _lapack, _scan
from cksl._input.table import Table, check_finite, refuse_nonfinite
from cksl._runtime.rows import csr_parts, inverse_roots, squared_norms, subtract, with_data
from cksl._runtime.state import saved
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array, Rows

# Coordinates are clipped to this many spreads, so that squared distances fit in float32.
_LIMIT = 1e15
_MIRRORED_COLUMNS = 128  # from here, half the dot products save more than mirroring them costs


@saved
@dataclass(frozen=True)
class Points:
    """Scaled rows, with their squared lengths.

    Sparse rows that were centered and then scaled to unit length stay sparse: their dot products
    are those of ``rows``, less ``offsets[i] · offsets[j, ::-1]``.
    """

    rows: Rows
    norms: Array
    offsets: Array | None = None

    @classmethod
    def of(cls, rows: Rows) -> "Points":
        """The points that are these rows."""
        return cls(rows, squared_norms(rows))

    def __len__(self) -> int:
        return len(self.norms)

    def __getitem__(self, index: slice | Array) -> "Points":
        if isinstance(index, slice) and index == slice(0, len(self)):
            return self
        offsets = None if self.offsets is None else self.offsets[index]
        return Points(self.rows[index], self.norms[index], offsets)

    def astype(self, dtype: DTypeLike) -> "Points":
        """The points in some precision, with lengths that have all its digits."""
        if self.norms.dtype == dtype:
            return self
        rows = self.rows.astype(dtype)
        if self.offsets is None:
            return Points.of(rows)
        offsets: Array = self.offsets.astype(dtype)
        return Points(rows, squared_norms(rows) - 2 * offsets.prod(axis=1), offsets)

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
        tiles = self._tiles  # read once: two threads may each make the dictionary
        if size not in tiles:
            tiles[size] = [(span, self[span]) for span in spans(len(self), size)]
        return tiles[size]

    def dots(self, other: "Points", out: Array | None = None) -> Array:
        """The dot product of each of these points with each of the others."""
        if not sparse.issparse(self.rows):
            # Given one array twice, NumPy computes half and mirrors it, which is slow.
            twice = other is self and self.rows.shape[1] < _MIRRORED_COLUMNS
            return np.matmul(self.rows.copy() if twice else self.rows, other.rows.T, out=out)
        if out is None:
            out = np.empty((len(self), len(other)), self.rows.dtype)
        _scan.sparse_dots(*csr_parts(self.rows), *other._columns, out)
        if self.offsets is not None and other.offsets is not None:
            _lapack.subtract_product(out, self.offsets.copy(), other.offsets[:, ::-1].copy())
        return out

    def squares(self, other: "Points") -> Array:
        """The squared distance from each of these points to each of the others."""
        return np.maximum(self.norms[:, None] + other.norms - 2 * self.dots(other), 0)


@saved
@dataclass(frozen=True)
class Scaler:
    """z = (x − center) · factor, by columns, then divided by √(‖z‖² + softness) if ``unit``.

    A scaler fitted to sparse rows subtracts ``center`` only in columns that are nearly full;
    ``shift`` is the rest of the mean, in units of z. One fitted to dense rows has no shift.
    """

    center: Array
    factor: Array
    shift: Array | None = None
    unit: bool = False
    softness: float = 0

    def __call__(self, rows: Rows, out: Array | None = None) -> Points:
        """Scale a block, dense or sparse. The points have the format of the training rows."""
        return self.points(self.coordinates(rows, out))

    def points(self, z: Rows) -> Points:
        """The points with these ``coordinates``, which are overwritten if dense."""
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
        weights = inverse_roots(norms + self.softness)
        return weights, (weights > 0) - self.softness * weights**2

    def features(self, rows: Rows) -> Rows:
        """The scaled rows alone, without the cost of their lengths where those are not needed."""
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
            z = subtract(sparse.csr_array(rows, dtype=dtype), self.center)
            data = self.factor.take(z.indices)
            data *= z.data
            return with_data(z, data.clip(-_LIMIT, _LIMIT, out=data))
        rows = np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, dtype)
        z = np.empty(rows.shape, dtype) if out is None else out
        if not _core.standardize(rows, self.center, self.factor, _LIMIT, z):
            refuse_nonfinite()
        return z

    def place(self, table: Table, columns: Array | None = None, out: Array | None = None) -> Points:
        """Scale all the rows of a table, into memory that shares nothing with the caller's.

        ``columns`` keeps only those of a dense table. ``out`` takes the points, and may be the
        table's own data.
        """
        if table.sparse:
            points = table.take(slice(None), self)
            return replace(points, rows=points.rows.copy())
        scaler = self
        if columns is not None:
            scaler = replace(self, center=self.center[columns], factor=self.factor[columns])
        z = np.empty((table.n, len(scaler.center)), table.dtype) if out is None else out
        norms = np.empty(table.n, table.dtype)

        def fill(block: slice) -> None:
            rows = table.take(block) if columns is None else table.take(block).take(columns, 1)
            norms[block] = scaler(rows, z[block]).norms

        parallel_map(fill, table.blocks())
        return Points(z, norms)
