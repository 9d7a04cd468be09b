"""What the plots draw, read back from their artists."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.integrate import trapezoid

from cksl import plot
from cksl.theory import MixtureModel

Figure = pytest.importorskip("matplotlib.figure").Figure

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
