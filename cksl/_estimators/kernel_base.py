"""What the estimators that take a ``kernel`` share."""

from cksl._estimators.base import Classifier
from cksl._geometry.predictors import Predictor
from cksl._geometry.representations.base import Representation, Stored
from cksl._inference.learned import Learned
from cksl._inference.selection import Trial
from cksl._linalg.solvers.solve import Solution
from cksl._types import Array


class KernelClassifier(Classifier):
    """A classifier that solves one problem on one representation of the rows."""

    def _record(self, solution: Solution) -> Array:
        self.solver_, self.n_iter_ = solution.solver, solution.n_iter
        self.residual_ = solution.residual
        return solution.f

    def _expanded(self, form: Representation, coefficients: Array) -> Learned:
        """The model whose scores are K · coefficients."""
        self.gamma_, self.rank_ = form.gamma, form.rank
        return _learned(form, *form.extend(coefficients))

    def _averaged(self, graph: Stored, scores: Array) -> Learned:
        """The model that gives a new row the mean score of its neighbors."""
        self.gamma_ = graph.gamma
        return _learned(graph, graph.average(scores), scores)


def _learned(form: Representation, predictor: Predictor, scores: Array | None) -> Learned:
    return Learned(predictor, form.inliers, form.table, scores, form.affinities, form.unreached)


def trial(form: Representation) -> Trial:
    """The labels of a representation, set up for choosing parameters."""
    true = slice(form.true_labels)
    return Trial(form.kernel, form.spectrum, form.rows[true], form.targets[true])
