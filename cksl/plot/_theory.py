"""Pictures of the theory, and of data beside it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cksl._input.labels import read_truth
from cksl.plot._figure import new_figure
from cksl.theory import MixtureModel, ScoreDistribution, estimate_mixture
from cksl.theory._domains import POSITIVE, REAL
from cksl.theory._estimates import unlabeled_spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_POINTS = 400  # about one for each pixel or two of a default figure
_BINS = 40
# The top noise eigenvalue strays past the bulk's edge by a few percent at some hundreds of rows.
_SPIKE_MARGIN = 1.05
_GUIDE: dict[str, Any] = {"color": "0.35", "linewidth": 1}


def spectrum(
    X: Any,
    y: ArrayLike,
    model: MixtureModel | None = None,
    *,
    unlabeled: Any = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Draw the eigenvalues of K_uu over the Marchenko–Pastur law, and mark the spikes.

    K is the centered linear kernel; its zero eigenvalues are left out. Where the histogram follows
    the curve and one spike stands apart, `MixtureModel` describes the data well.

    Parameters
    ----------
    X : array_like or sparse matrix of shape (n_samples, n_features)
        The rows.
    y : array_like of shape (n_samples,)
        Two classes, and the marks of the unlabeled rows.
    model : MixtureModel, optional
        The theory to draw. By default ``estimate_mixture(X, y)``.
    unlabeled : object, default="auto"
        The value of `y` that means "no label".
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    eigenvalues = unlabeled_spectrum(X, y, unlabeled)
    model = model or estimate_mixture(X, y, unlabeled=unlabeled)
    lower, upper = model.bulk_edges()
    ax = _axes(ax)
    ax.hist(eigenvalues, _BINS, density=True, alpha=0.5, label="eigenvalues")
    # The cosine crowds the points at the edges, where the density is steepest.
    grid = lower + (upper - lower) * (1 - np.cos(np.linspace(0, np.pi, _CURVE_POINTS))) / 2
    heights = ax.get_ylim()
    density = model.density(grid) / min(1, model.c0 / model.cu)
    ax.plot(grid, density, color="C1", label="Marchenko–Pastur law")
    ax.set_ylim(0, min(ax.get_ylim()[1], 2 * heights[1]))  # the law has a pole when c0 = cu
    spikes = eigenvalues[eigenvalues > _SPIKE_MARGIN * upper]
    if spikes.size:
        ax.plot(spikes, np.zeros_like(spikes), "^", color="C3", clip_on=False, label="spikes")
    if (spike := model.spike()) is not None:
        ax.axvline(spike, linestyle="--", label="predicted spike", **_GUIDE)
    return _finish(ax, "eigenvalue of $K_{uu}$", "density")


def accuracy_vs_alpha(
    model: MixtureModel, alphas: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the predicted accuracy against α, with the bulk, the spike and the optimum.

    Each α gets its optimal threshold. Below the spike, where the classes swap, that is the
    accuracy once they are swapped back.

    Parameters
    ----------
    model : MixtureModel
    alphas : array_like, optional
        Absolute values of α outside the bulk. By default from its upper edge to well past the
        optimum.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    lower, upper = model.stretch * np.array(model.bulk_edges())
    if alphas is None:
        alphas = upper + (3 * model.top_eigenvalue() - upper) * np.geomspace(1e-5, 1, _CURVE_POINTS)
    grid = np.sort(REAL.array("alphas", alphas), axis=None)
    accuracy = 100 * np.asarray(model.scores(grid).optimal_accuracy())
    gap = np.searchsorted(grid, upper)  # no line across the bulk
    ax = _axes(ax)
    ax.plot(np.insert(grid, gap, np.nan), np.insert(accuracy, gap, np.nan), label="theory")
    if grid[0] <= (best := model.optimal_alpha()) <= grid[-1]:
        peak = 100 * model.scores(best).optimal_accuracy()
        ax.plot(best, peak, "*", color="C3", ms=11, label="optimum")
    if (spike := model.spike()) is not None:
        ax.axvline(model.stretch * spike, linestyle="--", label="spike", **_GUIDE)
    ax.axhline(100 * model.supervised_accuracy(), linestyle=":", label="labels only", **_GUIDE)
    limits = ax.get_xlim()
    ax.axvspan(lower, upper, color="0.9", label="bulk")
    ax.set_xlim(limits)
    return _finish(ax, r"$\alpha$", "accuracy (%)")


def score_histogram(
    scores: ArrayLike,
    y: ArrayLike,
    distribution: ScoreDistribution | None = None,
    *,
    unlabeled: Any = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's scores over the Gaussians that the theory predicts.

    Near the spike, where the optimal α often is, the scale of the scores varies widely from one
    sample to the next. The histogram is then a stretched or shrunken copy of the curves.

    Parameters
    ----------
    scores : array_like of shape (n_samples,) or (n_samples, 2)
        Raw scores, such as those that `cksl.solve` gives the unlabeled rows. Of an estimator's
        `scores_`, the second column less the first is drawn.
    y : array_like of shape (n_samples,)
        The true classes of those rows, of which there are two. Rows without one are left out.
    distribution : ScoreDistribution, optional
        The prediction for one setting, such as ``model.scores(alpha)``.
    unlabeled : object, default="auto"
        The value of `y` that means "no label".
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    labels = read_truth(y, unlabeled)
    values = REAL.array("scores", scores)
    if values.shape == (labels.n, 2):
        values = values[:, 1] - values[:, 0]
    if values.shape != (labels.n,) or len(labels.classes) != 2:
        raise ValueError(
            f"scores has shape {values.shape}, and y has {labels.n} rows of "
            f"{len(labels.classes)} classes; pass one score for each row, and two classes."
        )
    if distribution is not None and np.ndim(distribution.separation):
        raise ValueError("distribution holds several settings; pass that of one alpha.")
    values = values[labels.rows]
    edges = np.histogram_bin_edges(values, _BINS)
    ax = _axes(ax)
    for code, name in enumerate(labels.classes):
        own = values[labels.codes == code]
        weights = np.full(own.size, 1 / (values.size * (edges[1] - edges[0])))
        ax.hist(
            own, list(edges), weights=weights, color=f"C{code}", alpha=0.4, label=f"class {name}"
        )
    if distribution is not None:
        _draw_gaussians(ax, distribution)
    return _finish(ax, "score", "density")


def _draw_gaussians(ax: Axes, distribution: ScoreDistribution) -> None:
    z = np.linspace(-4, 4, _CURVE_POINTS)
    bell = np.exp(-(z**2) / 2) / (np.sqrt(2 * np.pi) * distribution.std)
    spread, prior = distribution.std * z, distribution.prior
    ax.plot(distribution.mean_1 + spread, prior * bell, color="C0", label="theory")
    ax.plot(distribution.mean_2 + spread, (1 - prior) * bell, color="C1")
    threshold = float(distribution.optimal_threshold())
    ax.axvline(threshold, linestyle="--", label="optimal threshold", **_GUIDE)


def accuracy_vs_labels(
    model: MixtureModel, n_labeled: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw what each method is predicted to reach as labeled rows are added.

    Parameters
    ----------
    model : MixtureModel
        Fixes everything but the number of labels.
    n_labeled : array_like, optional
        The numbers to draw. By default from 2 to ten times the largest count in the model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    return _finish(_draw_growth(model, "n_labeled", n_labeled, ax), "labeled rows", "accuracy (%)")


def accuracy_vs_unlabeled(
    model: MixtureModel, n_unlabeled: ArrayLike | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw what each method is predicted to reach as unlabeled rows are added.

    Parameters
    ----------
    model : MixtureModel
        Fixes everything but the number of unlabeled rows.
    n_unlabeled : array_like, optional
        The numbers to draw. By default from 2 to ten times the largest count in the model.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax = _draw_growth(model, "n_unlabeled", n_unlabeled, ax)
    return _finish(ax, "unlabeled rows", "accuracy (%)")


def _draw_growth(
    model: MixtureModel, field: str, counts: ArrayLike | None, ax: Axes | None
) -> Axes:
    if counts is None:
        largest = max(model.n_features, model.n_labeled, model.n_unlabeled)
        counts = np.geomspace(2, 10 * largest, _CURVE_POINTS // 4)
    grid = np.sort(POSITIVE.array(field, counts), axis=None)
    models = [replace(model, **{field: count}) for count in grid]
    curves = [
        (MixtureModel.neyman_pearson_accuracy, "Neyman–Pearson bound", "0.35", "--"),
        (MixtureModel.bayes_accuracy, "Bayes optimum", "0.35", ":"),
        (MixtureModel.optimal_accuracy, "centered kernel", "C0", "-"),
        (MixtureModel.supervised_accuracy, "labels only", "C1", "-"),
        (MixtureModel.spectral_accuracy, "spectral clustering", "C2", "-."),
    ]
    ax = _axes(ax)
    for accuracy, label, color, style in curves:
        ax.semilogx(grid, [100 * accuracy(m) for m in models], style, color=color, label=label)
    return ax


def _axes(ax: Axes | None) -> Axes:
    return new_figure().subplots() if ax is None else ax


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel)
    for text in ax.legend(fontsize="small").get_texts():
        text.set_parse_math(False)  # a class's name may have dollar signs
    return ax
