"""Names for the array types that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# A block of rows: a C-ordered ndarray or a CSR array, in float32 or float64.
Rows: TypeAlias = Any
