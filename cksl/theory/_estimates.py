"""The theory's quantities, estimated from a partly labeled table of two classes.

    from the labels    Ŝ = A_11 + A_22 − 2 A_12, with A_jk the mean of x_iᵀx_i' over labels i ≠ i'
    from the spike     top(K)/s² = (1 + τ)(1 + c0/τ)
    noise              the total variance is s² (p + τ)
    QLDS               left out of the fit, label i scores (f_i − h_i y_i)/(1 − α_l h_i)

The table is read as the estimators read it, and the cost is that of a few linear fits.
"""

import math
from typing import Any

import numpy as np

from cksl._geometry.spec import KernelSpec
from cksl._inference.held_out import solved_response
from cksl._inference.leave_one_out import leave_groups_out
from cksl._inference.problem import Problem, bind
from cksl._input.labels import Labels, read_labels
from cksl._input.table import read_table
from cksl._linalg.solvers.convexity import check_convex
from cksl._linalg.solvers.solve import solve
from cksl._linalg.solvers.system import qlds
from cksl._runtime.threads import own_threads, spans
from cksl._types import Array
from cksl.theory._domains import NONNEGATIVE, POSITIVE, PROPER_FRACTION, REAL
from cksl.theory._mixture import MixtureModel
from cksl.theory._scores import ScoreDistribution

_LINEAR = KernelSpec("linear")
# Standard errors by which a spike must clear the bulk, and within which the labels must agree
# with it. Noise alone passes the first test about once in 500 tables.
_SIGNIFICANCE = 3
# Each label that is left out costs a right-hand side; this many give σ to about 3%.
_MOST_LEFT_OUT = 512
_SIDES_PER_SOLVE = 64  # bounds the memory of an iterative solve


def estimate_mixture(
    X: Any, y: Any, *, prior: float | None = None, unlabeled: Any = "auto"
) -> MixtureModel:
    """Return the `MixtureModel` that fits a data set.

    The distance between the classes comes from the top eigenvalue of the data, if that stands clear
    of the noise and the labels do not contradict it. Otherwise it comes from the labels, which is
    noisy when they are few. The model presumes uncorrelated features of equal variance: check that
    with `cksl.plot.spectrum`.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The rows.
    y : array_like of shape (n_samples,)
        Labels of two classes: NaN, None, an empty string or -1 where the label is unknown.
    prior : float, optional
        Share of the first class among all rows. By default its share of the labels.
    unlabeled : object, default="auto"
        The value of `y` that means "no label".

    Returns
    -------
    MixtureModel
    """
    with own_threads():
        problem, labels = _read(X, y, unlabeled)
        geometry, nodes = problem.geometry, problem.geometry.nodes
        measured = nodes.summary
        points = measured.scaler()(nodes.whole.take(labels.rows))
        top = geometry.spectrum[1] * geometry.unit
    n, p = len(nodes), nodes.table.p
    prior = _prior(prior, labels)
    v = prior * (1 - prior)
    # In the scaler's units the mean squared distance from the mean is 1.
    total, top = n / (n - 1), top / measured.spread**2

    tau = _spike_strength(top / total, n, p)
    squared = tau * total / (p + tau) / v
    counts = np.bincount(labels.codes)
    if not tau or counts.min() > 1:
        _require_pairs(labels)
        sums = points.rows.T @ labels.one_hot()
        products = sums.T @ sums - np.diag(np.bincount(labels.codes, points.norms))
        means = products / (np.outer(counts, counts) - np.diag(counts))
        from_labels = means[0, 0] + means[1, 1] - 2 * means[0, 1]
        error = _standard_error(squared, total / (p + tau), p, counts)
        if not tau or abs(from_labels - squared) > _SIGNIFICANCE * error:
            squared = max(from_labels, 0.0)
    if v * squared >= total:
        raise ValueError(
            f"With prior={prior:g}, the labeled classes lie farther apart than the spread of X "
            "allows. Pass the true share of the first class, or label more typical rows."
        )
    distance, noise = (measured.spread * math.sqrt(x) for x in (squared, (total - v * squared) / p))
    return MixtureModel(p, len(labels.rows), n - len(labels.rows), distance, prior, noise)


def _spike_strength(share: float, n: int, p: int) -> float:
    """Return τ, given the top eigenvalue's share of the variance; 0 if noise could explain it."""
    c0 = p / n
    edge = 1 + math.sqrt(c0)
    tracy_widom_scale = (edge**4 / math.sqrt(c0) / n**2) ** (1 / 3)
    if share * p <= edge**2 + _SIGNIFICANCE * tracy_widom_scale or share >= 1:
        return 0.0
    # share · (p + τ) = (1 + τ)(1 + c0/τ) is a quadratic in τ, and the spike is its larger root.
    linear = share * p - 1 - c0
    return (linear + math.sqrt(linear**2 - 4 * (1 - share) * c0)) / (2 * (1 - share))


def _standard_error(squared: float, variance: float, p: int, counts: Array) -> float:
    """Return the standard deviation of the labels' estimate of S, for noise of this variance."""
    pairs = np.sum(1 / (counts * (counts - 1))) + 2 / counts.prod()
    return math.sqrt(4 * variance * squared * np.sum(1 / counts) + 2 * p * variance**2 * pairs)


def estimate_qlds_scores(
    X: Any,
    y: Any,
    *,
    reg: float | None = None,
    alpha_l: float = 0.0,
    alpha_u: float = 1.0,
    prior: float | None = None,
    unlabeled: Any = "auto",
) -> ScoreDistribution:
    """Estimate the distribution of linear QLDS's raw scores on new rows, for any covariance.

    It is that of the labeled rows' leave-one-out scores, so it takes some tens of labels to mean
    much. The defaults describe the centered kernel at α = top(K) as well.

    Parameters
    ----------
    X, y
        As in `estimate_mixture`, with at least two labels in each class.
    reg : float, optional
        Absolute λ. By default the top eigenvalue of XᵀX/n, as in `QLDSClassifier`.
    alpha_l, alpha_u : float, default=0 and 1
        Weights of the labeled and unlabeled terms.
    prior, unlabeled
        As in `estimate_mixture`.

    Returns
    -------
    ScoreDistribution

    Raises
    ------
    ValueError
        If the loss is not convex.
    """
    weights = REAL.number("alpha_l", alpha_l), NONNEGATIVE.number("alpha_u", alpha_u)
    with own_threads():
        problem, labels = _read(X, y, unlabeled)
        _require_pairs(labels)
        prior, top = _prior(prior, labels), problem.geometry.spectrum[1]
        ridge = top if reg is None else POSITIVE.number("reg", reg) / problem.geometry.unit
        check_convex(problem.geometry.centered, top, problem.labeled, ridge / top, *weights)
        scores, codes = _left_out_scores(problem, ridge, *weights)
    means = np.bincount(codes, scores) / np.bincount(codes)
    std = math.sqrt(np.sum((scores - means[codes]) ** 2) / (len(codes) - 2))
    gap = float(means[1] - means[0])
    return ScoreDistribution((prior - 1) * gap, prior * gap, std, prior)  # all scores average 0


def _left_out_scores(
    problem: Problem, ridge: float, alpha_l: float, alpha_u: float
) -> tuple[Array, Array]:
    """Return some labeled rows' scores as new rows, up to a constant, and their classes."""
    system = qlds(problem.geometry.centered, problem.labeled, ridge, alpha_l, alpha_u)
    y = np.diff(problem.targets)
    codes = (y[: len(problem.nodes), 0] > 0).astype(np.intp)
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(codes == code)) for code in (0, 1)]
    chosen = np.concatenate([members[: _MOST_LEFT_OUT // 2] for members in classes])
    fitted = system.inner.product(system.coefficients(solve(system, y).f))[problem.labeled]
    scores = np.empty(len(chosen))
    for span in spans(len(chosen), _SIDES_PER_SOLVE):
        some = chosen[span]
        response, alone = solved_response(problem, system, some, "auto"), np.arange(len(some))
        scores[span] = leave_groups_out(fitted[some], y[some], response, alpha_l, alone)[:, 0]
    return scores, codes[chosen]


def unlabeled_spectrum(X: Any, y: Any, unlabeled: Any = "auto") -> Array:
    """Return the nonzero eigenvalues of K_uu for the linear kernel, in rising order."""
    with own_threads():
        problem, _ = _read(X, y, unlabeled)
        free = np.delete(np.arange(problem.geometry.centered.n), problem.labeled)
        block = problem.geometry.centered.to_array()[np.ix_(free, free)].astype(np.float64)
    if not free.size:
        raise ValueError("y has no unlabeled rows, so K_uu is empty; hide some of the labels.")
    values = np.linalg.eigvalsh(block) * problem.geometry.unit
    return values[values > 100 * np.finfo(problem.geometry.nodes.table.dtype).eps * values[-1]]


def _read(X: Any, y: Any, unlabeled: Any) -> tuple[Problem, Labels]:
    table, labels = read_table(X), read_labels(y, unlabeled, like=X)
    if len(labels.classes) != 2:
        raise ValueError(
            f"y has {len(labels.classes)} classes, and the theory covers two; pass the rows of "
            "one pair, or one class against the rest."
        )
    return bind(_LINEAR.build(_LINEAR.nodes(table, labels.rows)), labels, choosing=True), labels


def _prior(prior: float | None, labels: Labels) -> float:
    if prior is None:
        return float(np.mean(labels.codes == 0))
    return PROPER_FRACTION.number("prior", prior)


def _require_pairs(labels: Labels) -> None:
    counts = np.bincount(labels.codes)
    if counts.min() < 2:
        name = labels.classes.tolist()[counts.argmin()]
        raise ValueError(f"Class {name!r} has one label; label at least two rows in each class.")
