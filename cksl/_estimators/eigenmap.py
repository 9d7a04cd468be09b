"""The eigenmap classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from cksl._estimators.documentation import documented
from cksl._estimators.kernel_base import GraphClassifier
from cksl._geometry.pairwise import Pairwise
from cksl._inference.result import Result
from cksl._input.labels import Labels
from cksl._linalg.solvers.laplacian import eigenmap


@documented
@dataclass(eq=False, repr=False)
class EigenmapClassifier(GraphClassifier):
    """Least squares on the smoothest eigenvectors of a Laplacian (Belkin & Niyogi 2003).

    Parameters
    ----------
    $kernel
    laplacian : {"combinatorial", "symmetric", "random_walk", "geometric"}
        D − W, I − D^−½ W D^−½, I − D⁻¹ W, or that last one for the weights D⁻¹ W D⁻¹.
    n_components : int or "auto"
        The number of eigenvectors, at most the number of labels. "auto" is a fifth of the labels,
        counting no more in a class than the rarest has, from the classes less one up to 100.
    $common

    Attributes
    ----------
    $fitted
    n_components_ : int
        The number of eigenvectors that were used.
    """

    kernel: Any = "knn"
    _: KW_ONLY
    gamma: float | str = "auto"
    degree: int = 3
    coef0: float = 1.0
    n_neighbors: int = 10
    laplacian: str = "random_walk"
    n_components: int | str = "auto"
    class_prior: Any = None
    class_weight: Any = None
    unlabeled: Any = "auto"
    warm_start: bool = False
    verbose: bool = False

    def _learn(self, geometry: Pairwise, labels: Labels) -> Result:
        given, count = len(labels.rows), self.n_components
        if isinstance(count, str):
            k, rarest = len(labels.classes), int(np.bincount(labels.codes).min())
            count = max(min(k * rarest // 5, 100), k - 1)
        elif count > given:
            raise ValueError(f"n_components={count} is not valid; use at most the {given} labels.")
        self.n_components_, problem = count, self._bind(geometry, labels)
        graph = problem.geometry.matrix, problem.components, problem.labeled, problem.targets
        result = problem.average(eigenmap(*graph, self.laplacian, count))
        # Eigenvectors have no spikes at the labels, and long tails only on a graph with leaves.
        return result if result.given_graph else result._replace(radius=None)
