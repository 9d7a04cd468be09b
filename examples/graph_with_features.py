"""Label the nodes of a graph from their features and their edges together."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse

import cksl

# Papers on three topics. Their features are noisy, and half of their citations go anywhere.
rng = np.random.default_rng(0)
n, size = 3000, 1000
topic = np.arange(n) // size
centers = 1.8 * np.eye(3, 30)
X = centers[topic] + rng.standard_normal((n, 30))
source = np.repeat(np.arange(n), 4)
inside = topic[source] * size + rng.integers(size, size=len(source))
anywhere = rng.integers(n, size=len(source))
target = np.where(rng.random(len(source)) < 0.55, inside, anywhere)

citations = sparse.coo_array((np.ones(len(source)), (source, target)), shape=(n, n))
random_edges = sparse.coo_array((np.ones(len(source)), (source, anywhere)), shape=(n, n))
y = np.where(np.arange(n) % size < 5, topic, -1)

accuracies = {}
for name, features, graph in [
    ("features alone", X, None),
    ("graph alone", None, citations),
    ("features and random edges", X, random_edges),
    ("features and graph", X, citations),
]:
    model = cksl.AutoClassifier().fit(features, y, graph=graph)
    accuracies[name] = (model.transduction_ == topic)[y == -1].mean()
    print(f"{name:<28}{accuracies[name]:.1%}")

# A new paper has no edges yet, so it is judged by its features.
print("New papers, one on each topic:", model.predict(centers))

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.barh(list(accuracies), [100 * accuracy for accuracy in accuracies.values()])
left.set(xlabel="accuracy (%)", xlim=(0, 100))
right.barh(list(model.view_weights_), list(model.view_weights_.values()))
right.set(xlabel="weight in the last fit")
plt.show()
