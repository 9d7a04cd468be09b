"""Signs, without labels, that a graph's edges join like with like. Random edges give about 0.

- likeness: Moran's I, the correlation of the features at the two ends of an edge;
- evident: how surely that is above chance, from 0 to 1, however small it is;
- direct: whether an evident likeness halves in a second step, from 0 to 1. It does not where
  nodes of one kind link to a common hub, and not to each other.
"""

import numpy as np

from cksl._linalg.operators.graph import Graph
from cksl._runtime.rows import inverse_roots, squared_norms
from cksl._types import Array

NO_HOMOPHILY = {"likeness": 0.0, "evident": 0.0, "direct": 0.0}
_FAINT = 0.1  # above this, a correlation counts by its logarithm
_DEVIATIONS = 4  # this far above chance is halfway to evident


def homophily(graph: Graph, rows: Array) -> dict[str, float]:
    """The traits of a graph without loops, whose nodes have these centered features."""
    root = np.sqrt(graph.cast(graph.degrees()))
    step = graph.rescaled(inverse_roots(root**2))
    rows = rows - np.outer(root, root @ rows / (root @ root))  # any graph preserves this part
    norms, moved = squared_norms(rows).astype(np.float64), step.product(rows)
    total, squares = norms.sum(), np.square(step.matrix.data, dtype=np.float64)
    one = np.einsum("ij,ij->i", rows, moved).sum(dtype=np.float64) / total
    # Walks of two steps, less those that return to their start.
    two = (
        squared_norms(moved).sum(dtype=np.float64) - squares @ norms[step.matrix.indices]
    ) / total
    by_chance = np.sqrt(2 * squares.sum()) / len(rows) * np.linalg.norm(rows.T @ rows) / total
    evident = 1 - 1 / (1 + (max(one, 0) / by_chance / _DEVIATIONS) ** 4)
    return {
        "likeness": float(np.arcsinh(one / _FAINT)),
        "evident": float(evident),
        "direct": float(evident * np.clip(2 - 2 * two / max(one, by_chance), 0, 1)),
    }
