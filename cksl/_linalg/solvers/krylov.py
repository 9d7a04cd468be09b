"""Block Krylov spaces span{B, A B, A² B, ...}, for operators whose products are the main cost.

A product with ten vectors reads a dense matrix once, as one with a single vector does, and the
block takes in the few large eigenvalues of a kernel matrix at once. The basis is kept orthonormal
in full. Memory is n values per basis vector.
"""

import numpy as np

from cksl._linalg.operators.base import Operator
from cksl._linalg.solvers.small import eigh
from cksl._types import Array


class Krylov:
    """An orthonormal ``basis`` Q, one vector per row, and ``matrix`` = Q A Qᵀ.

    With a ``width``, each block keeps only that many of its longest new directions.
    """

    def __init__(self, operator: Operator, start: Array, width: int | None = None) -> None:
        self.operator, self.steps, self._width = operator, 0, width or start.shape[1]
        self.basis = np.empty((0, operator.n), operator.dtype)
        self.matrix = np.empty((0, 0))
        # The part of the last block's product that lies outside the basis, in units of _size.
        self._size = float(abs(start).max()) or 1.0
        self._outside = operator.cast(start.T / self._size)
        self._gram = self._outside @ self._outside.T

    def __len__(self) -> int:
        return len(self.basis)

    def extend(self) -> bool:
        """Add a block, at the cost of one product. Return False if the space cannot grow."""
        block = self._next_block()
        if len(block):
            self.add(block, self.operator.product(block.T).T)
        return len(block) > 0

    def add(self, block: Array, image: Array) -> None:
        """Add an orthonormal block, given its product. Both hold one vector per row."""
        old, self.steps = len(self), self.steps + 1
        self.basis = np.concatenate([self.basis, block])
        inside = image @ self.basis.T
        matrix = np.empty((len(self), len(self)))
        matrix[:old, :old], matrix[old:], matrix[:, old:] = self.matrix, inside, inside.T
        self.matrix, self._size = matrix, float(abs(inside).max()) or 1.0
        self._outside = (image - inside @ self.basis) / self._size
        self._gram = self._outside @ self._outside.T

    def _next_block(self) -> Array:
        """Orthonormalize in two passes. What the first cannot lift above rounding is dropped."""
        cast, eps = self.operator.cast, float(np.finfo(self.operator.dtype).eps)
        squares, turn = eigh(self._gram)
        squares, turn = squares[-self._width :], turn[:, -self._width :]
        floor = max(eps * squares[-1], (1e3 * eps) ** 2)
        block = cast((turn / np.sqrt(np.maximum(squares, floor))).T) @ self._outside
        block -= (block @ self.basis.T) @ self.basis
        squares, turn = eigh(block @ block.T)
        kept = np.flatnonzero(squares > 1e-2)[::-1][: self.operator.n - len(self)]
        return cast((turn[:, kept] / np.sqrt(squares[kept])).T) @ block

    def advance(self) -> bool:
        """Extend by enough blocks to be worth another look at ``matrix``."""
        return sum(self.extend() for _ in range(1 + self.steps // 10)) > 0

    def remainder(self, z: Array) -> Array:
        """For x = Qᵀ z, column by column, the length of the part of A x outside the basis."""
        last = z[..., -len(self._gram) :, :]
        return self._size * np.sqrt(abs(np.sum(last * (self._gram @ last), axis=-2)))

    def lift(self, z: Array) -> Array:
        """Qᵀ z."""
        return self.basis.T @ self.operator.cast(z)
