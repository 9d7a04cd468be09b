"""The scores that labeled rows would have without their labels, for a model that has been solved.

They follow from the model's own scores and its response to each label. One more solve, with a
column for each label, gives that response. The Krylov space that chose the parameters gives it for
many more labels at less cost, and is used where a small solve confirms it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from cksl._geometry.copies import find_originals
from cksl._geometry.low_rank import LowRank
from cksl._inference.leave_one_out import leave_groups_out, response_of
from cksl._inference.problem import Problem
from cksl._inference.repeats import first_repeats
from cksl._inference.result import HeldOut
from cksl._linalg.solvers.solve import solve
from cksl._linalg.solvers.system import System
from cksl._runtime.rows import hash_rows
from cksl._runtime.sampling import evenly
from cksl._types import Array

_MOST_SOLVED, _MOST_ON_GRAPH = 64, 256  # each costs a column of every product
_MOST_INVERTED = 1024  # inverting this many takes a few hundredths of a second
_CHECKED = 8  # a product with so few columns costs little more than reading the matrix
_ALLOWED_ERROR = 0.05  # of an approximate held-out score, beside the spread of those scores
_TOLERANCE = 1e-2  # a label's response to itself errs by only about the square of the residual


def hold_out(
    problem: Problem,
    system: System,
    coefficients: Array,
    covariance: Callable[[Array], Array],
    precision: float,
) -> HeldOut:
    """Leave-one-out scores of the labeled nodes, or of a sample. Copies are left out together.

    The scores at the labels must be C (I + precision · C)⁻¹ y, where ``covariance`` gives C among
    some positions. A class's only label is left out of the result: no other could predict it.
    """
    count = len(problem.nodes)
    scores = system.inner.product(coefficients)[problem.labeled[:count]].astype(np.float64)
    codes = problem.targets[:count].argmax(axis=1)
    groups = _copies(problem, codes)
    firsts = np.unique(groups, return_index=True)[1]

    def sample(most: int) -> Array:
        """About this many labels in whole groups, at even steps through their own scores."""
        picked = evenly(scores[firsts, codes[firsts]], max(most * len(firsts) // count, 1))
        return np.flatnonzero(np.isin(groups, groups[firsts[picked]]))

    def left_out(chosen: Array, response: Array) -> Array:
        fitted = scores[chosen], problem.targets[chosen]
        return leave_groups_out(*fitted, response, precision, groups[chosen])

    def solved(chosen: Array) -> Array:
        return left_out(chosen, solved_response(problem, system, chosen, _TOLERANCE))

    def approximate(chosen: Array) -> Array | None:
        # A low-rank problem is small enough for all its labels to count in the response.
        known = np.arange(len(problem.labeled)) if isinstance(problem.geometry, LowRank) else chosen
        own = np.searchsorted(known, chosen)
        response = response_of(covariance(problem.labeled[known]), precision)[np.ix_(own, own)]
        values = left_out(chosen, response)
        checked = np.isin(groups[chosen], groups[chosen][evenly(response.diagonal(), _CHECKED)])
        errors = abs(values[checked] - solved(chosen[checked])).max(axis=1)
        return values if errors.mean() <= _ALLOWED_ERROR * values.std() else None

    chosen = sample(_MOST_INVERTED)
    if system.is_graph or len(chosen) <= 2 * _CHECKED or (values := approximate(chosen)) is None:
        # Many labels pin a graph down, so that its solves take fewer steps.
        more = min(count // 4, _MOST_ON_GRAPH) if system.is_graph else 0
        values = solved(chosen := sample(max(more, _MOST_SOLVED)))
    values = problem.geometry.to_scores(values, problem.nodes[chosen])
    groups_by_class = np.bincount(np.unique([groups, codes], axis=1)[1])
    usable = groups_by_class[codes[chosen]] > 1
    return HeldOut(values[usable], codes[chosen][usable], problem.rows[chosen][usable])


def solved_response(problem: Problem, system: System, chosen: Array, tol: float | str) -> Array:
    """How much the score of each chosen label grows with the target of each."""
    units = (np.arange(len(problem.labeled))[:, None] == chosen).astype(np.float64)
    f = solve(system, units, tol=tol).f
    return system.inner.product(system.coefficients(f))[problem.labeled[chosen]]


def _copies(problem: Problem, codes: Array) -> Array:
    """A number for each labeled node, which copies of a row share, and repeats and twins."""
    nodes, order = problem.geometry.nodes, np.argsort(problem.nodes)
    table = nodes.table.only(problem.nodes[order])
    originals = order[find_originals(table, table.map(hash_rows))][np.argsort(order)]
    if not nodes.has_features:
        return originals
    distinct, copy_of = np.unique(originals, return_inverse=True)
    points_of = partial(nodes.table.take, then=nodes.summary.scaler())
    unlabeled = np.delete(np.arange(len(nodes)), problem.nodes)
    return first_repeats(points_of, problem.nodes[distinct], codes[distinct], unlabeled)[1][copy_of]
