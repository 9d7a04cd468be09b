"""The theory's quantities, estimated from a partly labeled table of two classes.

The table is read as the estimators read it, and the cost is that of a few linear fits.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cksl._geometry.base import Geometry
from cksl._geometry.spec import KernelSpec
from cksl._inference.problem import Problem, bind
from cksl._input.labels import Labels, read_labels
from cksl._input.table import read_in_memory
from cksl._linalg.solvers.convexity import check_convex
from cksl._runtime.caller import warn
from cksl._runtime.threads import own_threads
from cksl._types import Array
from cksl.theory import _held_out, _white
from cksl.theory._domains import NONNEGATIVE, POSITIVE, PROPER_FRACTION, REAL
from cksl.theory._mixture import MixtureModel
from cksl.theory._scores import ScoreDistribution

_SHARE_ERROR = 0.15  # a few labels tell a share no better than this, however many the rows
_LINEAR = KernelSpec("linear")


def estimate_mixture(
    X: Any, y: Any, *, prior: float | None = None, unlabeled: Any = "auto"
) -> MixtureModel:
    """Return the `MixtureModel` that forecasts what the linear centered kernel does on a data set.

    If the eigenvalues are those of white noise and two classes, the model is that mixture. Its
    distance comes from the top eigenvalue where that stands clear of the noise, or from the labels.

    Most real data are not so. The model is then one that learns as the method does on held-out
    labels, which takes some tens of them. Its `bayes_accuracy` and `neyman_pearson_accuracy` are
    then estimates for this method only: another kernel, or other scales for the columns, may do
    better.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The rows.
    y : array_like of shape (n_samples,)
        Labels of two classes: NaN, None, an empty string or -1 where the label is unknown.
    prior : float, optional
        Share of the first class among all rows. By default its share of the labels, unless the
        classes have equally many and the unlabeled rows show another share.
    unlabeled : object, default="auto"
        The value of `y` that means "no label".

    Returns
    -------
    MixtureModel
    """
    with own_threads():
        problem, labels = _read(X, y, unlabeled)
        geometry, prior = problem.geometry, _prior(prior, problem, labels)
        is_white = _white.has_one_spike_at_most(geometry)
        if np.bincount(labels.codes).min() < 2:
            if not (tau := _white.spike_strength(geometry)):
                _require_pairs(labels)
            if not is_white:
                warn(
                    "The noise of X is not white, and a class's only label cannot be held out, so "
                    "this model may promise far too much. Label some tens of rows in each class."
                )
            return _model(geometry, labels, prior, tau / (prior * (1 - prior)))
        if is_white and (model := _white_model(problem, labels, prior)):
            return model
        return _equivalent_model(problem, labels, prior)


def _model(geometry: Geometry, labels: Labels, prior: float, snr: float) -> MixtureModel:
    """Return the mixture with the size and the total variance of the data, and this S/s²."""
    p, labeled = geometry.nodes.table.p, len(labels.rows)
    noise = math.sqrt(_white.total_variance(geometry) / (p + prior * (1 - prior) * snr))
    distance = noise * math.sqrt(snr)
    return MixtureModel(p, labeled, len(geometry.nodes) - labeled, distance, prior, noise)


def _white_model(problem: Problem, labels: Labels, prior: float) -> MixtureModel | None:
    """Return the mixture with white noise, or None if the labels do not bear it out."""
    geometry, counts, v = problem.geometry, np.bincount(labels.codes), prior * (1 - prior)
    p, squared = geometry.nodes.table.p, _white.squared_distance(geometry, labels)
    if snr := _white.spike_strength(geometry) / v:
        model = _model(geometry, labels, prior, snr)
        error = _white.standard_error(snr, p, counts)
        fits = abs(squared / model.noise**2 - snr) <= _white.SIGNIFICANCE * error
        return model if fits and _spike_parts_labels(problem, model) else None
    if (within := _white.total_variance(geometry) - v * max(squared, 0)) <= 0:
        return None
    # Few labels may show any distance, but a large one would have made a spike.
    snr, most = p * squared / within, _white.hidden_strength(len(geometry.nodes), p) / v
    nearest = min(max(snr, 0), most)
    error = _white.standard_error(nearest, p, counts)
    if abs(snr - nearest) > _white.SIGNIFICANCE * error:
        return None
    possible = np.linspace(*np.clip([nearest - 5 * error, nearest + 5 * error], 0, most))
    likelihood = np.exp(-(((possible - snr) / error) ** 2) / 2)
    return _model(geometry, labels, prior, float(np.average(possible, weights=likelihood)))


def _spike_parts_labels(problem: Problem, model: MixtureModel) -> bool:
    """Whether the held-out labels allow the separation that the model expects.

    A direction in which the rows vary much makes a spike, even if the classes do not differ in it.
    """
    top, y = problem.geometry.spectrum[1], np.diff(problem.targets)
    expected = float(model.scores(model.optimal_alpha()).separation)
    return not _held_out.leave_out(problem, y, top, 0, 1).belies(expected)


def _equivalent_model(problem: Problem, labels: Labels, prior: float) -> MixtureModel:
    """Return the mixture that has the separations which the held-out labels show.

    Rows that are worth m labels give 1/Δ² = 1/S + p/(v S² m). That is solved for p, and for the
    worth of the unlabeled rows.
    """
    measured = _held_out.measure_separations(problem, labels, _held_out.chosen_alpha(problem))
    v, labeled = prior * (1 - prior), len(labels.rows)
    centered, supervised, limit = (x**-2 for x in measured)  # each as 1/Δ²
    # The labels that the unlabeled rows would be worth if the noise were white.
    possible = (len(problem.geometry.nodes) - labeled) * v / (v + centered)
    gain = labeled * max(supervised - centered, 0)
    if gain < possible * (centered - limit):
        worth = gain / (possible * (centered - limit))
    else:  # they did more than that, which they can only if the limit is farther off
        worth, farther = 1.0, centered - gain / possible if possible else limit
        limit = max(farther, centered * (1 - _held_out.MOST_NOISE))
    model = _model(problem.geometry, labels, prior, 1 / limit)
    features = v * (centered - limit) / limit**2 * (labeled + worth * possible)
    stretch = problem.geometry.spectrum[1] * problem.geometry.unit / model.top_eigenvalue()
    return replace(model, effective_features=features, unlabeled_worth=worth, stretch=stretch)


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
        prior, top = _prior(prior, problem, labels), problem.geometry.spectrum[1]
        ridge = top if reg is None else POSITIVE.number("reg", reg) / problem.geometry.unit
        check_convex(problem.geometry.centered, (0, top), problem.labeled, ridge / top, *weights)
        left_out = _held_out.leave_out(problem, np.diff(problem.targets), ridge, *weights)
    scores, codes = left_out.scores[:, 0], left_out.codes
    means = np.bincount(codes, scores) / np.bincount(codes)
    std = math.sqrt(np.sum((scores - means[codes]) ** 2) / (len(codes) - 2))
    gap = float(means[1] - means[0])
    return ScoreDistribution((prior - 1) * gap, prior * gap, std, prior)  # all scores average 0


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
    table, labels = read_in_memory(X), read_labels(y, unlabeled, like=X)
    if len(labels.classes) != 2:
        raise ValueError(
            f"y has {len(labels.classes)} classes, and the theory covers two; pass the rows of "
            "one pair, or one class against the rest."
        )
    return bind(_LINEAR.build(_LINEAR.nodes(table, labels.rows)), labels, choosing=True), labels


def _prior(prior: float | None, problem: Problem, labels: Labels) -> float:
    """Return the share of the first class. Equal counts are usually chosen, and do not tell it."""
    if prior is not None:
        return PROPER_FRACTION.number("prior", prior)
    first, second = np.bincount(labels.codes)
    if first == second > 1 and (others := len(problem.geometry.nodes) - len(labels.rows)) > 0:
        share = _held_out.first_share(problem, labels, _held_out.chosen_alpha(problem))
        if abs(share - 0.5) > max(_white.SIGNIFICANCE * 0.5 / math.sqrt(others), _SHARE_ERROR):
            return float((first + others * share) / (len(labels.rows) + others))
    return float(first / (first + second))


def _require_pairs(labels: Labels) -> None:
    counts = np.bincount(labels.codes)
    if counts.min() < 2:
        name = labels.classes.tolist()[counts.argmin()]
        raise ValueError(f"Class {name!r} has one label; label at least two rows in each class.")
