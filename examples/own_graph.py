"""Label the nodes of a graph that you already have, given as a list of edges."""

import numpy as np
from scipy import sparse

import cksl

# A network of three communities, in which one link in five goes to a node chosen at random.
rng = np.random.default_rng(0)
n, size = 3000, 1000
community = np.arange(n) // size
source = np.repeat(np.arange(n), 6)
inside = community[source] * size + rng.integers(size, size=len(source))
target = np.where(rng.random(len(source)) < 0.8, inside, rng.integers(n, size=len(source)))

# Entry (i, j) is the weight of the edge. cksl averages the matrix with its transpose.
graph = sparse.csr_array((np.ones(len(source)), (source, target)), shape=(n, n))
y = np.where(np.arange(n) % size < 3, community, -1)

for cls in (cksl.CenteredKernelClassifier, cksl.PoissonClassifier):
    model = cls(kernel="precomputed").fit(graph, y)
    accuracy = (model.transduction_ == community)[y == -1].mean()
    print(f"{cls.__name__:<26}{accuracy:.1%} of the nodes, from {(y != -1).sum()} labels")

# A new node is a row of its edges to the n nodes of the fit.
newcomer = np.zeros((1, n))
newcomer[0, [2100, 2200, 2300]] = 1
print(f"A node linked to 2100, 2200 and 2300 joins community {model.predict(newcomer)[0]}")
