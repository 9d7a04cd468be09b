"""What the estimators that take a ``kernel`` share."""

from cksl._estimators.base import Classifier
from cksl._learned import Learned
from cksl._representations.base import Representation, Stored
from cksl._solvers.selection import Trial
from cksl._solvers.solve import Solution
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
        scorer, scores = form.extend(coefficients)
        return Learned(scorer, form.inliers, form.table, scores, form.affinities)

    def _averaged(self, graph: Stored, scores: Array) -> Learned:
        """The model that gives a new row the mean score of its neighbors."""
        self.gamma_ = graph.gamma
        return Learned(graph.average(scores), graph.inliers, graph.table, scores, graph.affinities)


def trial(form: Representation) -> Trial:
    """The labels of a representation, set up for choosing parameters."""
    true = slice(form.true_labels)
    return Trial(form.kernel, form.spectrum, form.rows[true], form.targets[true])
