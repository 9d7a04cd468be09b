"""One figure of a fitted model: a map of the rows, the confidence, and the classes' shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from cksl._runtime.sampling import at_random, noise
from cksl._types import Array
from cksl.plot._figure import new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAPPED_ROWS, _MAPPED_LABELS = 2000, 150  # more would hide each other, and slow t-SNE down
_SUSPECTS, _NOVEL = 5, 20  # at most
_NAMED_SHARES, _LONGEST_NAME = 25, 40  # what fits beside the bars
_AS_WRITTEN: dict[str, Any] = {"parse_math": False, "usetex": False}


def overview(model: Any, level: float = 0.95) -> Figure:
    """Draw a map of the rows by predicted class, the model's confidence, and the class shares.

    The map is a t-SNE of about 2,000 rows, which takes some seconds; only nearness means anything
    in it. It marks labels, the top ``suspects`` with their positions, and the unlabeled rows of
    highest ``novelty``. Both are rankings, so some rows are marked even if all is well. With many
    classes, colors repeat and only the names that fit are drawn.

    Parameters
    ----------
    model : AutoClassifier, CenteredKernelClassifier or QLDSClassifier
        A fitted model.
    level : float, default=0.95
        For ``model.confident``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not hasattr(model, "estimate_shares"):
        raise TypeError(
            "overview needs a fitted AutoClassifier, CenteredKernelClassifier or QLDSClassifier, "
            f"not {type(model).__name__}."
        )
    shares, accepted = np.array(model.estimate_shares()), model.confident(level)
    probabilities = np.asarray(model.label_distributions_)
    unlabeled = np.delete(np.arange(len(probabilities)), model._labeled)
    by_size = np.argsort(-shares[0], kind="stable")
    names = np.take(_shortened(model.classes_), by_size).tolist()

    figure = new_figure((13, 7.5))
    axes = figure.subplot_mosaic("mc;ms", width_ratios=(5, 2), height_ratios=(1, 2.4))
    colors, ranks = _colors(len(names)), np.argsort(by_size)[probabilities.argmax(axis=1)]
    _draw_map(axes["m"], model, ranks, names, colors)
    figure.legend(loc="outside lower left", ncols=4, frameon=False)
    _draw_confidence(axes["c"], probabilities.max(axis=1)[unlabeled], accepted[unlabeled], level)
    _draw_shares(axes["s"], 100 * shares[:, by_size], names, colors)
    accuracy, low, high = model.estimate_accuracy()
    figure.suptitle(
        f"{len(ranks):,} rows, {len(model._labeled):,} labels, {len(names)} classes. "
        f"Estimated accuracy {accuracy:.0%} ({low:.0%} to {high:.0%})",
        **_AS_WRITTEN,
    )
    _hide_overlapping_names(figure, axes["m"])
    return figure


def _shortened(classes: Array) -> list[str]:
    """Each name on one short line. Those that then look alike get their position among classes."""
    half, names = _LONGEST_NAME // 2, [" ".join(str(own).split()) for own in classes]
    names = [x if len(x) <= _LONGEST_NAME else f"{x[:half]}…{x[1 - half :]}" for x in names]
    return [x if names.count(x) == 1 else f"{x} [{i}]" for i, x in enumerate(names)]


def _colors(count: int) -> Array:
    from matplotlib import colormaps

    paired = colormaps["tab20"](np.arange(20))
    return np.r_[paired[::2], paired[1::2]][np.arange(count) % 20]  # the strong ones first


def _draw_map(ax: Axes, model: Any, ranks: Array, names: list[str], colors: Array) -> None:
    """``ranks`` has each row's class, as a position in ``names`` and ``colors``."""
    held = model._held_rows()  # only these have a place in the layout
    labeled, unlabeled = model._labeled, np.delete(held.rows, held.labeled)
    suspects = model.suspects(min(_SUSPECTS, len(labeled) // 10 + 1))
    novelty = np.asarray(model.novelty())[unlabeled]
    novel = unlabeled[np.argsort(-novelty)[: min(_NOVEL, len(unlabeled) // 50)]]
    some = held.rows[at_random(len(held.rows), _MAPPED_ROWS)]
    one_of_each = held.rows[np.unique(ranks[held.rows], return_index=True)[1]]
    labels = np.union1d(labeled[at_random(len(labeled), _MAPPED_LABELS)], suspects)
    rows = np.unique(np.r_[some, labels, novel, one_of_each])
    xy = _flattened(held.layout[np.searchsorted(held.rows, rows)])

    def mark(own: Array, label: str, **style: Any) -> None:
        ax.scatter(*xy[np.searchsorted(rows, own)].T, label=label, **style)

    def count(own: Array, total: int, what: str) -> str:
        return what if len(own) == total else f"{len(own):,} of the {what}"

    size = float(np.clip(20_000 / len(rows), 10, 36))
    mark(rows, count(rows, len(ranks), "rows"), c=colors[ranks[rows]], s=size, lw=0, alpha=0.7)
    style: dict[str, Any] = {"c": colors[ranks[labels]], "edgecolors": "k", "lw": 0.7}
    mark(labels, count(labels, len(labeled), "labels"), marker="s", s=size + 10, **style)
    mark(novel, "most novel", marker="^", s=90, facecolors="none", edgecolors="k", lw=1.2, zorder=4)
    listed = f"most suspect labels: {', '.join(map(str, suspects))}"
    mark(suspects, listed, s=200, facecolors="none", edgecolors="r", lw=1.8, zorder=4)
    for rank in np.unique(ranks[rows]):
        box = {"boxstyle": "round,pad=0.15", "fc": "w", "ec": colors[rank], "alpha": 0.85}
        place, fontsize = _densest(xy[ranks[rows] == rank]), 10 if len(names) <= 20 else 7
        style = {"ha": "center", "va": "bottom", "size": fontsize, "bbox": box, "in_layout": False}
        ax.annotate(names[rank], place, (0, 7), textcoords="offset points", **style, **_AS_WRITTEN)
    ax.set(title="Rows by predicted class", xticks=[], yticks=[])
    ax.margins(0.05)


def _flattened(layout: Array) -> Array:
    from sklearn.manifold import TSNE

    # A faint random column spreads out what would be a line: the scores of two classes.
    layout = np.c_[layout / (layout.std() or 1), noise(len(layout), 1) / 4]
    tsne = TSNE(perplexity=min(30, len(layout) / 4), max_iter=500, angle=0.8, random_state=0)
    return tsne.fit_transform(layout)


def _densest(xy: Array) -> tuple[float, float]:
    """The point in the thick of the others; their mean may lie between two clusters."""
    x, y = xy[KDTree(xy).query(xy, [len(xy) // 3 + 1])[0].argmin()]
    return x, y


def _hide_overlapping_names(figure: Figure, ax: Axes) -> None:
    """The larger class's name stays."""
    figure.draw_without_rendering()
    shown: list[Any] = []
    for text in ax.texts:
        box = text.get_window_extent().padded(3)
        if box.count_overlaps(shown):
            text.set_visible(False)
        else:
            shown.append(box)


def _draw_confidence(ax: Axes, confidence: Array, accepted: Array, level: float) -> None:
    ax.hist(
        [100 * confidence[accepted], 100 * confidence[~accepted]],
        np.linspace(100 * min(confidence.min(initial=1), 0.5), 100, 26).tolist(),
        stacked=True,
        color=["0.2", "0.75"],
        label=[f"{accepted.sum():,} accepted at {level:g}", f"{(~accepted).sum():,} to check"],
    )
    ax.set(title="Unlabeled rows by confidence", xlabel="probability of the predicted class (%)")
    ax.legend(fontsize="small", frameon=False)


def _draw_shares(ax: Axes, shares: Array, names: list[str], colors: Array) -> None:
    (estimate, low, high), places = shares, np.arange(len(names))
    step = -(-len(names) // _NAMED_SHARES)
    ax.barh(places, estimate, 0.8 if step == 1 else 1, color=colors if step == 1 else "0.75")
    ax.hlines(places, low, high, "k", lw=1.5 if step == 1 else 0.4)
    ax.set_yticks(places[::step], names[::step], size="small", **_AS_WRITTEN)
    ax.set(title="Shares, with 90% intervals", xlabel="share of all rows (%)")
    ax.set(ylim=(len(names) - 0.4, -0.6), ylabel=f"one class in {step} is named" * (step > 1))
