"""AutoClassifier on graphs with features, beside each alone and GraphLearning.

python -m asv_benchmarks.suite.graphs [planetoid] [draws] [million]
"""

import resource
import time
import warnings
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from asv_benchmarks.datasets import folder, load, load_graph
from asv_benchmarks.suite import wide
from asv_benchmarks.suite.command import print_table
from cksl import AutoClassifier

GRAPHS = [
    *("cora", "citeseer", "cora_ml", "facebook_pages"),
    *("actor", "chameleon_filtered", "wisconsin_webkb"),  # most of whose edges join unlike classes
]
BUDGETS = (1, 5, 20)


def shuffled(graph: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Return the graph with its nodes renumbered: it keeps its communities, and says nothing."""
    order = rng.permutation(graph.shape[0])
    return graph[order][:, order]


def rewired(graph: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """Return the graph with one end of each edge dealt out again. Nodes keep their degrees."""
    edges = sparse.triu(graph).tocoo()
    directed = sparse.csr_array((edges.data, (edges.row, rng.permutation(edges.col))), graph.shape)
    return directed + directed.T


def block_model(
    truth: np.ndarray, targets: np.ndarray, faithful: float, degree: float, rng: np.random.Generator
) -> sparse.csr_array:
    """Return random edges. A share ``faithful`` of those from class c go to class targets[c]."""
    n, counts, members = len(truth), np.bincount(truth), np.argsort(truth)
    sources = rng.integers(n, size=int(n * degree / 2))
    aimed = targets[truth[sources]]
    ends = members[(np.cumsum(counts) - counts)[aimed] + rng.integers(counts[aimed])]
    ends = np.where(rng.random(len(ends)) < faithful, ends, rng.integers(n, size=len(ends)))
    return sparse.csr_array((np.ones(len(ends)), (sources, ends)), (n, n))


def equal_draw(truth: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``budget`` nodes of each class, or half of a class that is too small for that."""
    return wide.by_class(truth, np.minimum(budget, np.bincount(truth) // 2), rng)


def _hidden(truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(np.isin(np.arange(len(truth)), rows), truth, -1)


def _ours(X: object, graph: sparse.csr_array | None) -> Callable:
    return partial(AutoClassifier(warm_start=True, unlabeled=-1).fit_predict, X, graph=graph)


def _peer(method: str, graph: sparse.csr_array) -> Callable:
    """GraphLearning's method on the components that hold a label; it has no answer for others."""
    import graphlearning as gl

    components = sparse.csgraph.connected_components(graph)[1]
    sizes = np.bincount(components)[components]

    def predict(y: np.ndarray) -> np.ndarray:
        # Poisson's equation has no solution on a graph in pieces, so each is solved by itself.
        predicted = np.where(y >= 0, y, 0)
        for component in np.unique(components[(y >= 0) & (sizes > 1)]):
            nodes = np.flatnonzero(components == component)
            known = np.flatnonzero(y[nodes] >= 0)
            classes, codes = np.unique(y[nodes[known]], return_inverse=True)
            predicted[nodes] = classes[0]
            if len(classes) > 1 and len(known) < len(nodes):
                model = getattr(gl.ssl, method)(sparse.csr_matrix(graph[nodes][:, nodes]))
                predicted[nodes] = classes[model.fit_predict(known, codes)]
        return predicted

    return predict


def planetoid() -> None:
    """Print the test accuracy from the 20 training labels a class, and the time of a fit."""
    rows = {}
    for name in ("cora", "citeseer"):
        (X, truth), graph = load(name), load_graph(name)
        with np.load(folder() / f"{name}.npz") as file:
            y, test = _hidden(truth, file["train_idx"]), file["test_idx"]
        methods = [_ours(X, graph), _ours(X, None), _ours(None, graph)]
        methods += [_peer("laplace", graph), _peer("poisson", graph)]
        rows[name] = [100 * np.mean((method(y) == truth)[test]) for method in methods]
        start = time.perf_counter()
        AutoClassifier().fit(X, y, graph=graph)
        rows[name].append(1000 * (time.perf_counter() - start))
    print_table(["Planetoid", "both", "features", "graph", "Laplace", "Poisson", "fit, ms"], rows)


def draws(count: int) -> None:
    """Print the mean accuracy on the unlabeled nodes over random draws of the labels."""
    rows = {}
    for name in GRAPHS:
        (X, truth), graph, rng = load(name, np.float32), load_graph(name), wide.generator(name)
        methods = [_ours(X, edges) for edges in (graph, rewired(graph, rng), shuffled(graph, rng))]
        methods += [_ours(X, None), _ours(None, graph)]
        methods += [_peer("laplace", graph), _peer("poisson", graph)]
        for budget in BUDGETS:
            drawn = [_hidden(truth, equal_draw(truth, budget, rng)) for _ in range(count)]
            hits = [[np.mean((method(y) == truth)[y < 0]) for method in methods] for y in drawn]
            rows[f"{name}, {budget}"] = 100 * np.mean(hits, axis=0)
    header = ["both", "rewired", "shuffled", "features", "graph", "Laplace", "Poisson"]
    print_table(["labels a class", *header], rows)


def million() -> None:
    """Print the cost of a million nodes with 10 million edges, 128 features and 10 classes."""
    rng, n = np.random.default_rng(0), 1_000_000
    truth = rng.integers(10, size=n)
    graph = block_model(truth, np.arange(10), 0.6, 20, rng)
    X = rng.standard_normal((n, 128), np.float32)
    X[np.arange(n), truth] += 2
    y, start = _hidden(truth, equal_draw(truth, 20, rng)), time.perf_counter()
    accuracy = 100 * np.mean(AutoClassifier().fit_predict(X, y, graph=graph) == truth)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB
    row = [accuracy, time.perf_counter() - start, peak]
    print_table(["nodes", "accuracy", "seconds", "peak GB, with the input"], {f"{n:,}": row})


if __name__ == "__main__":
    options = ArgumentParser(description=__doc__)
    options.add_argument("parts", nargs="*", default=["planetoid", "draws"])
    options.add_argument("--draws", type=int, default=10, help="for each graph and budget")
    args = options.parse_args()
    parts = {"planetoid": planetoid, "draws": partial(draws, args.draws), "million": million}
    with warnings.catch_warnings(action="ignore"):  # of nodes that no label reaches
        for part in args.parts:
            parts[part]()
