"""The sets of numbers that the theory's parameters may come from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cksl._types import Array

Values: TypeAlias = float | Array  # a number for a number, an array for an array


@dataclass(frozen=True)
class Domain:
    """A set of finite numbers, with the words that describe one of them in an error."""

    description: str
    contains: Callable[[Array], Any]

    def array(self, name: str, value: ArrayLike) -> Array:
        """Return `value` as float64, or raise a ValueError that shows its first bad entry."""
        values = np.asarray(value)
        if values.dtype.kind not in "iuf":
            raise ValueError(f"{name}={value!r} is not valid; pass {self.description}.")
        values = values.astype(np.float64)
        bad = ~(np.isfinite(values) & self.contains(values))
        if bad.any():
            raise ValueError(f"{name}={values[bad][0]:g} is not valid; pass {self.description}.")
        return values

    def number(self, name: str, value: ArrayLike) -> float:
        """Like `array`, for a parameter that takes one number."""
        if np.ndim(value):
            raise ValueError(f"{name} has shape {np.shape(value)}; pass {self.description}.")
        return float(self.array(name, value))


REAL = Domain("a finite number", lambda x: True)
POSITIVE = Domain("a positive number", lambda x: x > 0)
NONNEGATIVE = Domain("zero or a positive number", lambda x: x >= 0)
FRACTION = Domain("a number from 0 to 1", lambda x: (x >= 0) & (x <= 1))
PROPER_FRACTION = Domain("a number strictly between 0 and 1", lambda x: (x > 0) & (x < 1))
