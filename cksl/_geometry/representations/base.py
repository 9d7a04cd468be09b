"""What estimators ask of a representation."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import Predictor, RatioPredictor, exact_match, hash_rows
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._linalg.operators.base import Affinities, Centered, Operator
from cksl._linalg.solvers.extremes import extremes
from cksl._types import Array


class Representation(ABC):
    """The rows of ``table`` as a centered kernel, with ``targets`` at its labeled ``rows``."""

    function: Kernel
    gamma: float | None = None
    rank: int | None = None
    unreached: int = 0  # rows that no path joins to a label
    unit: float = 1  # the user's kernel matrix is this multiple of ``kernel``

    def __init__(self, table: Table, labels: Labels) -> None:
        self.table = self.inliers = table
        self.rows, self.one_hot = table.position(labels.rows), labels.one_hot()
        self.targets = labels.centered()
        self.true_labels = len(self.rows)  # any rows after these stand for several labels

    @property
    @abstractmethod
    def kernel(self) -> Operator:
        """K."""

    @abstractmethod
    def extend(self, a: Array) -> tuple[Predictor, Array | None]:
        """The predictor that is K a on the table's rows, and those scores if they come cheaper."""

    def affinities(self, rows: Array) -> Array:
        """The kernel, not centered, among some rows of the data."""
        return self.function.among(self.inliers, rows)

    def natural_alpha(self, order: int) -> float | None:
        """α / top(K) for the centered kernel, where the kernel alone settles it."""
        return None

    def _ends(self) -> tuple[float, float]:
        return extremes(self.kernel)

    @cached_property
    def spectrum(self) -> tuple[float, float]:
        """The bottom and the top of the spectrum of K."""
        bottom, top = map(float, self._ends())
        if top <= 100 * np.finfo(self.table.dtype).eps * abs(bottom):
            raise ValueError(
                "The centered kernel has no positive eigenvalue. The kernel must give affinities, "
                "not distances, and must not be constant: check kernel and gamma."
            )
        return bottom, top


class Stored(Representation):
    """A representation that holds every affinity, as ``matrix``."""

    matrix: Affinities

    @abstractmethod
    def average(self, scores: Array) -> Predictor:
        """The predictor that gives a new row the affinity-weighted mean of these scores."""

    def matching(self, scores: Array, otherwise: Predictor) -> Predictor:
        """``otherwise``, except that the table's own rows get exactly these scores."""
        return exact_match(self.hashes, scores, self.rows, otherwise)

    @cached_property
    def hashes(self) -> Array:
        """A hash of each row of the table."""
        return self.table.map(hash_rows)

    def count_unreached(self) -> None:
        """Count the rows that no path joins to a label, and keep them."""
        self.unreached = int(np.count_nonzero(~self.matrix.reached(self.rows)))

    def connect(self) -> Array:
        """Leave out the rows that no path joins to a label. Return the others' components."""
        if self.matrix.minimum() < 0:
            raise ValueError(
                "The kernel has negative entries, and a Laplacian needs nonnegative ones. Use "
                "kernel='knn' or 'rbf', or CenteredKernelClassifier."
            )
        parts = self.matrix.parts(self.rows)
        self.unreached = int(np.count_nonzero(parts < 0))
        if self.unreached:
            self.restrict(np.flatnonzero(parts >= 0))
        return parts[parts >= 0]

    def restrict(self, kept: Array) -> None:
        """Keep only the rows at these rising positions, which include the labeled ones."""
        self.hashes = self.hashes[kept]
        self.table = self.table.only(kept)
        self.matrix, self.rows = self.matrix.submatrix(kept), np.searchsorted(kept, self.rows)


class Expansion(Stored):
    """Stored affinities that a new row has to every row of the table."""

    whole: Affinities  # ``matrix``, before any rows were left out

    @abstractmethod
    def expansion(self, weights: Array, offset: Array) -> Predictor:
        """The predictor that sums a row's affinities to the table's rows under these weights."""

    @cached_property
    def kernel(self) -> Centered:
        return Centered(self.matrix)

    def affinities(self, rows: Array) -> Array:
        return self.whole.block(self.inliers.position(rows))

    def extend(self, a: Array) -> tuple[Predictor, Array]:
        weights = self.kernel.cast(self.kernel.project(a))
        scores = self.matrix.product(weights).astype(np.float64)
        offset = -scores.mean(axis=0)
        scores += offset
        return self.expansion(weights, offset), scores

    def average(self, scores: Array) -> Predictor:
        weights = self.matrix.cast(np.c_[scores, np.ones(len(scores))])
        sums = self.expansion(weights, np.zeros(weights.shape[1]))
        return self.matching(scores, RatioPredictor(sums, scores.mean(axis=0)))
