"""Coordinates for the nodes of a graph: the extreme eigenvectors of (D + τ)^−½ W (D + τ)^−½.

τ, the mean degree, keeps small components and dangling trees from taking the top of the spectrum
(Qin and Rohe, 2013). Communities then stand out above the eigenvalues of random edges, and classes
that link to each other below them, however far from ±1 that is.
"""

import numpy as np
from scipy import linalg

from cksl._linalg.operators.graph import Graph
from cksl._linalg.solvers import chebyshev
from cksl._linalg.solvers.small import eigh
from cksl._types import Array

AXES = 32
_ROUNDS, _DEGREE = 6, 5  # a higher degree would drown all but the top eigenvector in float32
_LEAST_BULK = 0.2  # for the same reason; a dense graph's is narrower
_EMPHASIS = 6  # an eigenvector counts by this power of its eigenvalue


def spectral_coordinates(graph: Graph, rng: np.random.Generator) -> Array:
    """Subspace iteration, with a polynomial that damps the eigenvalues of random edges."""
    degrees = graph.degrees()
    operator = graph.rescaled(graph.cast(1 / np.sqrt(degrees + degrees.mean())))
    # The radius of Wigner's semicircle.
    radius = 2 * np.sqrt(np.square(operator.matrix.data).sum() / graph.n)
    bulk = float(np.clip(radius, _LEAST_BULK, 0.5))
    vectors = graph.cast(rng.standard_normal((graph.n, min(AXES, graph.n)), np.float32))
    for _ in range(_ROUNDS):
        vectors = chebyshev.term(operator, vectors, _DEGREE, (-bulk, bulk))
        vectors = graph.cast(linalg.qr(vectors, mode="economic", check_finite=False)[0])
    values, turn = eigh((vectors.T @ operator.product(vectors)).astype(np.float64))
    sizes = abs(values[:-1])  # the top eigenvector only tells the degrees
    return vectors @ graph.cast(turn[:, :-1] * (sizes / sizes.max()) ** _EMPHASIS)
