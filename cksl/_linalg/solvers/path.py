"""The hard centered kernel for many α at once, and the α that gives f_u a chosen length.

With K_uu = U diag(ν) Uᵀ and c = Uᵀ K_ul y, f_u = U c / (α − ν) for every α. A Krylov space does
not change when its operator is shifted, so one basis stands in for U along the whole path.
"""

import numpy as np

from cksl._linalg.operators.base import Operator, scaled_and_shifted
from cksl._linalg.solvers import direct
from cksl._linalg.solvers.krylov import Krylov
from cksl._linalg.solvers.small import eigh
from cksl._linalg.solvers.solve import growth_limit, iteration_limit, refuse_singular, tolerance
from cksl._roots import secular_root
from cksl._runtime.sampling import noise
from cksl._types import Array

_DIRECT_ORDER = 150  # up to here, diagonalizing costs less than iterating


class UnlabeledBlock(Operator):
    """K_uu, and K_ul y as ``pull``."""

    def __init__(self, operator: Operator, rows: Array, targets: Array) -> None:
        self.operator, self.free = operator, np.delete(np.arange(operator.n), rows)
        self.n, self.dtype = len(self.free), operator.dtype
        self.clamped = operator.padded(rows, targets)
        self.pull = operator.combine(rows, targets)[self.free]

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        return scaled_and_shifted(self.operator.combine(self.free, x)[self.free], x, scale, shift)

    def to_array(self, out: Array | None = None) -> Array:
        return self.operator.to_array()[np.ix_(self.free, self.free)]


def solve_path(operator: Operator, rows: Array, targets: Array, alphas: Array) -> Array:
    """f for each α, with shape (len(alphas), n, k)."""
    block = UnlabeledBlock(operator, rows, targets)
    f = np.repeat(block.clamped.T[None], len(alphas), axis=0)
    if block.pull.any():
        basis, z = _project(block, alphas) or _diagonalize(block, alphas)
        padded = np.zeros((len(basis), operator.n), operator.dtype)
        padded[:, block.free] = basis
        f += (operator.cast(z.transpose(0, 2, 1)).reshape(-1, len(basis)) @ padded).reshape(f.shape)
    return f.transpose(0, 2, 1)


def _project(block: UnlabeledBlock, alphas: Array) -> tuple[Array, Array] | None:
    """A Krylov basis and each solution's coordinates in it, unless convergence is slow."""
    if block.n <= _DIRECT_ORDER:
        return None
    space, limit = Krylov(block, block.pull), iteration_limit(block, block.pull.shape[1], True)
    while space.steps < limit and space.advance():
        values, vectors = eigh(space.matrix)
        c = vectors.T @ (space.basis @ block.pull)
        gaps = alphas[:, None] - values
        hardest = np.argsort(abs(gaps).min(axis=1))[:1]  # try one α before paying for them all
        for some in (hardest, slice(None)):
            z = vectors @ _divide(c, gaps[some], values, block.dtype)
            if space.remainder(z).max() > tolerance(block.dtype) * np.linalg.norm(c):
                break
        else:
            return space.basis, z
    return None


def _diagonalize(block: UnlabeledBlock, alphas: Array) -> tuple[Array, Array]:
    values, vectors = direct.diagonalize(block)
    return vectors.T, _divide(vectors.T @ block.pull, alphas[:, None] - values, values, block.dtype)


def _divide(c: Array, gaps: Array, values: Array, dtype: np.dtype) -> Array:
    if abs(gaps).min() <= abs(values).max() / growth_limit(dtype):
        refuse_singular()
    return c / gaps[:, :, None]


def solve_with_norm(operator: Operator, rows: Array, targets: Array, norm: float) -> Array:
    """The f that minimizes −tr fᵀ K f with f_l = y and ‖f_u‖ = norm."""
    block = UnlabeledBlock(operator, rows, targets)
    f = block.clamped
    if not block.n:
        return f
    if block.n > _DIRECT_ORDER:
        # The random column finds the top eigenvector even where K_ul y has no part along it.
        probe = noise(block.n, 1) * (abs(block.pull).max() or 1)
        space = Krylov(block, np.c_[block.pull, probe])
        tol, limit = tolerance(block.dtype), iteration_limit(block, f.shape[1] + 2, True)
        while space.steps < limit and space.advance():
            values, vectors = eigh(space.matrix)
            c = vectors.T @ (space.basis @ block.pull)
            z = vectors @ _constrained(values, c, norm)
            top_is_found = space.remainder(vectors[:, -1:])[0] <= tol**0.5 * abs(values).max()
            if top_is_found and space.remainder(z).max() <= tol * np.linalg.norm(c):
                f[block.free] = space.lift(z)
                return f
    values, vectors = direct.diagonalize(block)
    f[block.free] = vectors @ _constrained(values, vectors.T @ block.pull, norm)
    return f


def _constrained(values: Array, c: Array, norm: float) -> Array:
    """c / (α − ν), at the α ≥ max ν where its length is ``norm``."""
    gaps, c = (values[-1] - values).astype(np.float64), c.astype(np.float64)
    t = secular_root(gaps, np.linalg.norm(c, axis=1), norm)
    z = np.divide(c, (t + gaps)[:, None], out=np.zeros_like(c), where=(t + gaps)[:, None] > 0)
    if t == 0:  # c has no part along the top eigenvector, which then makes up the length
        z[-1, 0] = np.sqrt(max(norm**2 - np.sum(z**2), 0))
    return z
