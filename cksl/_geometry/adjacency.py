"""Read the graph that a user gives beside X."""

from typing import Any

import numpy as np
from scipy import sparse

from cksl._geometry.checks import are_distances
from cksl._input.node_names import in_order
from cksl._input.table import is_dask, read_table
from cksl._linalg.operators.graph import Graph
from cksl._types import Array

_FAINTEST = 1e-9  # of the heaviest edge; the coarse graph cubes the weights, in float32
_TOO_FEW, _ENOUGH = (2, 0.2), (8, 0.6)  # edges for each node, and the share of all the edges


def read_adjacency(graph: Any, *beside: Any) -> sparse.csr_array:
    """The edges in both directions, without self-loops, in float32 with a largest weight of 1.

    ``beside`` are X and y, whose index may give the order of the nodes.
    """
    if hasattr(graph, "edges") or is_dask(graph):
        raise TypeError(
            f"graph must be a SciPy sparse matrix or an array, and is a {type(graph).__name__}. "
            "Convert it first, as by networkx.to_scipy_sparse_array(graph)."
        )
    graph = in_order(graph, *beside)
    shape = np.shape(graph)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"graph must be square, with a row and a column for each node, and has shape {shape}. "
            "From a list of edges, make scipy.sparse.coo_array((weights, (sources, targets)), "
            "shape=(n, n)). If cross-validation has cut its rows, use "
            "cksl.model_selection.cross_val_predict(model, X, y, graph=graph)."
        )
    matrix = sparse.csr_array(read_table(graph, "graph").take(slice(None)))
    if not np.isfinite(matrix.data).all():
        raise ValueError("graph contains NaN or infinity. Put 0 where there is no edge.")
    if matrix.data.min(initial=0) < 0:
        raise ValueError(
            f"graph has negative weights, down to {matrix.data.min():.3g}. A weight is the "
            "strength of an edge; drop the negative ones, or take their absolute values."
        )
    if are_distances(Graph(matrix)):
        raise ValueError(
            "graph must hold weights that are high for close nodes, and these look like "
            "distances. Convert them, as by exp(-(d / d.mean()) ** 2)."
        )
    matrix = matrix - sparse.diags_array(matrix.diagonal(), format="csr")
    matrix.data /= matrix.data.max(initial=0)  # so that the sum cannot overflow
    matrix = matrix + matrix.T
    weights = _damped(matrix.data / matrix.data.max(initial=0), shape[0])
    matrix.data = np.maximum(weights, _FAINTEST, dtype=np.float32)
    return matrix


def _damped(weights: Array, n: int) -> Array:
    """The weights, or a root of them if a few would drown the rest, as counts of messages do."""

    def too_few(per_node: float, share: float) -> bool:
        """Whether the effective number of edges, (Σ w)² / Σ w², is under both these limits."""
        least = min(per_node * n, share * np.count_nonzero(weights))
        return bool(weights.sum() ** 2 < least * (weights @ weights))

    if too_few(*_TOO_FEW):
        while too_few(*_ENOUGH):
            weights = np.sqrt(weights)
    return weights
