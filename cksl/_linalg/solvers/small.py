"""Dense linear algebra on the small matrices that solvers project onto."""

import numpy as np

from cksl import _lapack
from cksl._types import Array


def eigh(matrix: Array) -> tuple[Array, Array]:
    """The rising eigenvalues of a small matrix, and its eigenvectors as columns, in float64."""
    vectors = np.array(matrix, np.float64, order="C")
    return _lapack.eigh(vectors), vectors.T
