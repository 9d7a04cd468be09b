"""The one linear system behind the centered kernel, QLDS and the Laplacians.

With M = ((α I − K) / σ)^m, ỹ the targets padded with zeros, and S and E diagonal matrices that
take one value on labeled rows and another elsewhere, each method's solution is

    f = β ỹ + S h,    where    (S M S + E) h = β S (ỹ − M ỹ) + ρ ỹ.

The matrix is symmetric, and a clamped row is a row of the identity, so nothing is cut out of K.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cksl._linalg.operators.base import Operator
from cksl._linalg.operators.triangle import rescale_panel
from cksl._runtime import memory
from cksl._runtime.threads import blas_threads
from cksl._types import Array


@dataclass
class System(Operator):
    """S M S + E. Pairs hold the value on (labeled, unlabeled) rows."""

    inner: Operator  # K
    rows: Array
    alpha: float
    sigma: float
    order: int
    s: tuple[float, float]
    e: tuple[float, float]
    beta: float
    rho: float = 0

    def __post_init__(self) -> None:
        self.n, self.dtype = self.inner.n, self.inner.dtype
        self.is_graph = self.inner.is_graph

    def _penalty(self, x: Array, power: int) -> Array:
        for _ in range(power):
            x = self.inner.product(x, -1 / self.sigma, self.alpha / self.sigma)
        return x

    def _times_s(self, x: Array) -> Array:
        y = x * self.s[1]
        y[self.rows] = x[self.rows] * self.s[0]
        return y

    def _diagonal(self, pair: tuple[float, float]) -> Array:
        values = np.full(self.n, pair[1], self.dtype)
        values[self.rows] = pair[0]
        return values

    def product(self, x: Array, scale: float = 1, shift: float = 0) -> Array:
        if self.s[1] == 1 and x.flags.writeable:  # few rows change, so x is borrowed, not copied
            own = x[self.rows]
            x[self.rows] = own * self.s[0]
            y = self._penalty(x, self.order)
            x[self.rows] = own
        else:
            y = self._penalty(self._times_s(x), self.order)
        labeled = scale * self.s[0] * y[self.rows] + (scale * self.e[0] + shift) * x[self.rows]
        if scale * self.s[1] != 1:
            y *= scale * self.s[1]
        if self.e[1] or shift:
            y += (scale * self.e[1] + shift) * x
        y[self.rows] = labeled
        return y

    @cached_property
    def power(self) -> Array:
        """M in full, which a direct solver needs when the order is above 1."""
        what = f"A direct solve of order={self.order} on {self.n:,} rows"
        memory.require(4 * self.n**2 * self.dtype.itemsize, what, "Use solver='iterative'.")
        base = self.inner.to_array()
        base /= -self.sigma
        base.flat[:: self.n + 1] += self.alpha / self.sigma
        with blas_threads(self.n):
            return np.linalg.matrix_power(base, self.order)

    def panel(self, columns: slice, out: Array) -> None:
        s, e = self._diagonal(self.s), self._diagonal(self.e)
        if self.order > 1:
            out[:] = self.power[columns.start :, columns]
            rescale_panel(out, columns, s, e)
        else:
            self.inner.panel(columns, out)
            rescale_panel(out, columns, s, e + self.alpha / self.sigma * s**2, -1 / self.sigma)

    def right_side(self, targets: Array) -> Array:
        """β S (ỹ − M ỹ) + ρ ỹ."""
        padded = self.padded(self.rows, targets)
        if not self.beta:
            return self.rho * padded
        once = self.inner.combine(self.rows, targets / -self.sigma)
        once[self.rows] += self.alpha / self.sigma * targets
        return self.beta * self._times_s(padded - self._penalty(once, self.order - 1))

    def solution(self, h: Array, targets: Array) -> Array:
        """β ỹ + S h."""
        f = self._times_s(h)
        f[self.rows] += self.beta * targets
        return f

    def coefficients(self, f: Array) -> Array:
        """a = Σ_{j<m} (I − K/α)^j f / α, for which K a = f on the unlabeled rows."""
        a = f
        for _ in range(self.order - 1):
            a = f + self.inner.product(a, -1 / self.alpha, 1)
        return a / self.alpha


def clamped(
    operator: Operator, rows: Array, alpha: float, sigma: float, order: int, weight: float
) -> System:
    """Minimize fᵀ M f + weight · ‖f_l − y‖², with f_l = y if the weight is infinite.

    σ only keeps M from overflowing: take the larger of |α| and the size of K.
    """
    pull = 1 / (1 + 1 / weight)
    s = (1 / math.sqrt(1 + weight), 1.0)
    return System(operator, rows, float(alpha), float(sigma), int(order), s, (pull, 0), pull)


def in_units(weight: float, sigma: float, order: int) -> float:
    """weight / σ^order, where the power itself may be out of range."""
    exponent = math.log(weight) - order * math.log(sigma)
    return math.inf if exponent > 700 else math.exp(max(exponent, -700))


def qlds(operator: Operator, rows: Array, reg: float, alpha_l: float, alpha_u: float) -> System:
    """(I + diag(d) K / λ) f = ỹ, where d is α_l on labeled rows and −α_u elsewhere."""
    sign, s = -1 if alpha_l > 0 else 1, (math.sqrt(abs(alpha_l)), math.sqrt(alpha_u))
    e = (sign - abs(float(alpha_l)), 1 - float(alpha_u))
    # With a large α_l, f is far smaller than ỹ, and starting from ỹ would lose its digits.
    beta, rho = (0, sign / s[0]) if s[0] > 1 else (1, 0)
    return System(operator, rows, float(reg), float(reg), 1, s, e, beta, rho)
