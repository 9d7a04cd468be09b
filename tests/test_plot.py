"""What the plots draw, read back from their artists."""

import io
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import blobs
from scipy import sparse
from scipy.integrate import trapezoid

from cksl import AutoClassifier, PoissonClassifier, plot
from cksl.plot import _overview
from cksl.theory import MixtureModel

Figure = pytest.importorskip("matplotlib.figure").Figure
pyplot = pytest.importorskip("matplotlib.pyplot")

MODEL = MixtureModel(150, 30, 270, 4.0)


@pytest.fixture
def ax():
    return Figure().subplots()


def line(ax, label):
    (found,) = [line for line in ax.lines if line.get_label() == label]
    return found.get_xydata().T


@pytest.mark.parametrize("p", [150, 500])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_spectrum(ax, p, convert):
    truth = np.arange(300) % 2
    X = 2 * np.random.default_rng(0).normal(size=(300, p)) + 1
    X[:, 0] += 10 * truth
    assert plot.spectrum(convert(X), np.append(truth[:30], np.full(270, -1)), ax=ax) is ax
    top = np.linalg.norm((X - X.mean(axis=0))[30:], 2) ** 2 / 300
    assert_allclose(line(ax, "spikes")[0], [top])
    assert line(ax, "predicted spike")[0, 0] == pytest.approx(top, rel=0.05)
    x, density = line(ax, "Marchenko–Pastur law")
    assert trapezoid(density, x) == pytest.approx(1, abs=1e-3)
    for bar in ax.patches[2:6]:
        height = np.interp(bar.get_center()[0], x, density)
        assert bar.get_height() == pytest.approx(height, rel=0.25)


def test_accuracy_peaks_at_the_marked_alpha(ax):
    assert plot.accuracy_vs_alpha(MODEL, ax=ax) is ax
    curve = line(ax, "theory")
    assert_allclose(curve[:, np.nanargmax(curve[1])], line(ax, "optimum")[:, 0], rtol=0.01)


def test_no_line_crosses_the_bulk(ax):
    plot.accuracy_vs_alpha(MODEL, [9, -1, 7, -2], ax=ax)
    assert_allclose(line(ax, "theory")[0], [-2, -1, np.nan, 7, 9])


def test_score_histogram_has_the_area_of_the_gaussians(ax):
    distribution = MixtureModel(150, 30, 270, 4.0, prior=0.3).scores(8.0)
    y = np.repeat(["cat", "dog", None], [30, 70, 5])
    assert plot.score_histogram(np.linspace(-1, 1, 105), y, distribution, ax=ax) is ax
    areas = [sum(bar.get_width() * bar.get_height() for bar in bars) for bars in ax.containers]
    assert_allclose(areas, [0.3, 0.7])
    x, density = line(ax, "theory")
    assert trapezoid(density, x) == pytest.approx(0.3, abs=1e-3)
    assert trapezoid(x * density, x) / 0.3 == pytest.approx(distribution.mean_1, rel=1e-3)


@pytest.mark.parametrize(
    ("draw", "count"), [(plot.accuracy_vs_labels, 30), (plot.accuracy_vs_unlabeled, 270)]
)
def test_growth_passes_through_the_model(ax, draw, count):
    assert draw(MODEL, [count, 1000], ax=ax) is ax
    counts, accuracy = line(ax, "centered kernel")
    assert (counts[0], accuracy[0]) == pytest.approx((count, 100 * MODEL.optimal_accuracy()))
    assert accuracy[0] < accuracy[1] < line(ax, "Neyman–Pearson bound")[1, 1]


def test_a_figure_is_made_when_none_is_given():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plot.accuracy_vs_labels(MODEL)
    ax.figure.canvas.draw()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"cksl\[plot\]"):
        plot.accuracy_vs_alpha(MODEL)


def test_bad_input_is_named(ax):
    with pytest.raises(ValueError, match="inside the bulk"):
        plot.accuracy_vs_alpha(MODEL, [1, 5], ax=ax)
    with pytest.raises(ValueError, match="3 classes"):
        plot.score_histogram([1, 2, 3], [0, 1, 2], ax=ax)
    with pytest.raises(ValueError, match="several settings"):
        plot.score_histogram([1, 2], [0, 1], MODEL.scores([7, 8]), ax=ax)
    with pytest.raises(ValueError, match="n_labeled=0"):
        plot.accuracy_vs_labels(MODEL, [0, 5], ax=ax)
    with pytest.raises(ValueError, match="unlabeled"):
        plot.spectrum(np.eye(4), [0, 0, 1, 1], ax=ax)


@pytest.fixture
def overview():
    """``plot.overview`` of a fit, with the model and the figure's three axes."""

    def draw(X, y):
        model = AutoClassifier().fit(X, y)
        figure = plot.overview(model, 0.9)
        figure.savefig(io.BytesIO())
        return model, *figure.axes

    yield draw
    pyplot.close("all")


def test_overview_draws_what_the_model_says(overview):
    X, y, _ = blobs((120, 80), labels=15)
    names = ["$5 to $10", r"_over $\x$"]  # as mathtext, the second would not parse
    model, chart, confidence, shares = overview(X, np.where(y < 0, None, np.array(names)[y]))
    rows, labels, novel, suspects = (np.asarray(c.get_offsets()) for c in chart.collections)
    assert_allclose(labels, rows[y >= 0])
    assert_allclose(suspects, rows[model.suspects(len(suspects))])
    assert_allclose(novel[0], rows[np.where(y < 0, model.novelty(), -np.inf).argmax()])
    colors = np.unique(chart.collections[0].get_facecolors(), axis=0, return_inverse=True)[1]
    assert len(set(zip(colors.ravel(), model.transduction_, strict=True))) == 2
    for texts in (chart.texts, shares.get_yticklabels()):
        assert [text.get_text() for text in texts] == names

    accepted = model.confident(0.9).sum()
    assert [sum(bars.datavalues) for bars in confidence.containers] == [accepted, 170 - accepted]
    estimate, *ends = 100 * np.array(model.estimate_shares())
    assert_allclose(shares.containers[0].datavalues, estimate)
    assert_allclose(np.array(shares.collections[0].get_segments())[:, :, 0].T, ends)


def test_overview_of_many_rows_and_classes_samples_and_keeps_names_apart(overview, monkeypatch):
    monkeypatch.setattr(_overview, "_MAPPED_ROWS", 100)
    X, y, _ = blobs((10,) * 150, labels=2, p=150, distance=30)
    _, chart, _, shares = overview(X, np.where(y < 0, None, [f"class number {c}" for c in y]))
    assert len(chart.collections[0].get_offsets()) < 450
    assert len(shares.patches) == 150
    for texts in (chart.texts, shares.get_yticklabels()):
        boxes = [text.get_window_extent() for text in texts if text.get_visible()]
        assert len(boxes) >= 20
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("labels", [1, 3], ids=["one label a class", "all labeled"])
def test_overview_of_the_smallest_tables(overview, labels):
    chart = overview(*blobs((3, 3), labels=labels, p=1)[:2])[1]
    assert np.isfinite(chart.collections[0].get_offsets()).sum() == 12


def test_overview_names_the_models_that_it_takes():
    with pytest.raises(TypeError, match=r"AutoClassifier.*not PoissonClassifier"):
        plot.overview(PoissonClassifier())


def test_overview_keeps_long_names_apart_and_on_one_line(overview):
    X, y, _ = blobs()
    names = [f"A complaint about the {own} that never came, second notice" for own in "ab"]
    shares = overview(X, np.where(y < 0, None, np.array([*names, "two\nlines"])[y]))[3]
    drawn = {text.get_text() for text in shares.get_yticklabels()}
    assert len(drawn) == 3
    assert "two lines" in drawn


@pytest.mark.filterwarnings("error:No row of y")
def test_a_histogram_takes_a_common_class_for_no_marker(ax):
    plot.score_histogram(np.arange(100.0), np.repeat([0, 1], [90, 10]), ax=ax)
    assert len(ax.get_legend().get_texts()) == 2


def test_the_histogram_takes_an_estimators_scores_and_any_names(ax):
    scores, names = np.array([[1.0, -1], [-2, 2]] * 5), ["$0_to_$50", "more"] * 5
    plot.score_histogram(scores, names, ax=ax).figure.savefig(io.BytesIO())
    assert ax.dataLim.intervalx.tolist() == pytest.approx([-2, 4])
