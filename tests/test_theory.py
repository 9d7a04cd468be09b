"""The theory's formulas against 40-digit evaluations, their defining equations and each other."""

import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

from cksl.theory import (
    MixtureModel,
    ScoreDistribution,
    bulk_edges,
    marchenko_pastur,
    qlds_scores,
    stieltjes,
)

seeded = settings(derandomize=True, deadline=None)
models = st.builds(
    MixtureModel,
    n_features=st.integers(10, 5000),
    n_labeled=st.integers(4, 1000),
    n_unlabeled=st.integers(10, 5000),
    distance=st.floats(0.3, 6),
    prior=st.floats(0.1, 0.9),
    noise=st.floats(0.5, 2),
)
MODEL = MixtureModel(500, 100, 900, 2.5)


def from_ratios(c0, cu, prior, snr):
    return MixtureModel(round(1000 * c0), round(1000 * (1 - cu)), round(1000 * cu), snr**0.5, prior)


@pytest.mark.parametrize(
    ("ratios", "alpha", "expected"),
    [  # δ, m_2, σ, accuracy at 0, optimal threshold, accuracy there
        (
            (0.5, 0.9, 0.5, 6.25),
            3.5,
            (-0.21206437, 0.34604971, 0.35035001, 0.8383565, 0, 0.8383565),
        ),
        ((0.5, 0.9, 0.5, 6.25), -1, (0.29498744, -0.04338786, 0.11388517, 0.3516094, 0, 0.6483906)),
        ((0.5, 0.9, 0.5, 2.25), 3.5, (-0.21206437, 0.04161966, 0.1430391, 0.6144617, 0, 0.6144617)),
        (
            (0.5, 0.75, 0.3, 9),
            4,
            (-0.1609732, 0.2385145, 0.3137814, 0.8320694, -0.263939, 0.909077),
        ),
        ((0.5, 0.75, 0.3, 9), 2.6, (-0.342713, -0.618247, 1.26641, 0.2570944, 1.071557, 0.820834)),
        ((0.5, 0.75, 0.3, 9), 0.01, (2.30464, -0.1328209, 0.973055, 0.4245156, 1.900577, 0.702491)),
        ((2, 0.6, 0.25, 16), 0.1, (-13.5208, -0.16429, 0.595078, 0.3443736, 0.756289, 0.786551)),
        ((2, 0.8, 0.6, 30), 5.6, (-0.5, -0.4595745, 0.5352238, 0.2482132, -0.2282378, 0.7715275)),
    ],
)
def test_centered_kernel_reference_values(ratios, alpha, expected):
    model = from_ratios(*ratios)
    scores = model.scores(alpha)
    delta = stieltjes(alpha, *ratios[:2])
    moments = (delta, scores.mean_2, scores.std, model.accuracy(alpha))
    best = (scores.optimal_threshold(), scores.optimal_accuracy())
    assert_allclose(moments + best, expected, rtol=1e-6)
    assert all(isinstance(value, float) for value in moments + best)


@pytest.mark.parametrize(
    ("ratios", "bayes", "known_means"),
    [
        ((0.5, 0.9, 0.5, 6.25), 0.843686196666, 0.894350226333),
        ((0.5, 0.9, 0.5, 2.25), 0.620142318739, 0.773372647623),
        ((0.5, 0.75, 0.3, 6), 0.852525581544, 0.902384384680),
        ((1, 0.9, 0.2, 9), 0.886299271004, 0.950168001462),
    ],
)
def test_bounds_reference_values(ratios, bayes, known_means):
    model = from_ratios(*ratios)
    assert model.bayes_accuracy() == pytest.approx(bayes, abs=1e-11)
    assert model.neyman_pearson_accuracy() == pytest.approx(known_means, abs=1e-11)


@pytest.mark.parametrize(
    ("covariance", "counts", "snr", "setting", "expected"),
    [  # m_1, σ and error on the unlabeled rows; error on new rows
        (1, (100, 100, 500, 500), 6, (3.2, 1, 0), (-0.06353364, 0.07940297, 0.2118143, 0.2118143)),
        (1, (100, 100, 200, 800), 8, (3.4, 0.5, 1), (-0.371948, 0.2076567, 0.2343042, 0.2295114)),
        (1, (60, 140, 300, 700), 8, (4.5, -0.5, 1), (-0.2533435, 0.1545136, 0.1839489, 0.1839489)),
        (
            np.linspace(0.1, 3, 400),
            (150, 50, 300, 700),
            10,
            (6, 1, 0.9),
            (-0.11140486, 0.10952431, 0.24337578, 0.24014409),
        ),
    ],
)
def test_qlds_reference_values(covariance, counts, snr, setting, expected):
    data = np.full(400, math.sqrt(snr / 400)), counts[:2], counts[2:]
    options = dict(zip(["reg", "alpha_l", "alpha_u"], setting, strict=True), covariance=covariance)
    seen, new = qlds_scores(*data, **options), qlds_scores(*data, **options, new_rows=True)
    errors = 1 - seen.accuracy(), 1 - new.accuracy()
    assert_allclose((seen.mean_1, seen.std, *errors), expected, rtol=1e-6)


@seeded
@given(st.floats(0.01, 10), st.floats(0.01, 1), st.floats(-6, 100), st.booleans())
def test_stieltjes_solves_its_equation_and_increases(c0, cu, exponent, above):
    lower, upper = bulk_edges(c0, cu)
    steps = 10.0**exponent * np.array([1, 1.001])
    alphas = upper + steps if above else lower - steps[::-1]
    if c0 >= cu and alphas[0] <= 0 <= alphas[1]:
        return
    delta = stieltjes(alphas, c0, cu)
    terms = np.array([alphas * delta**2, alphas * delta, (c0 - cu) * delta, [c0, c0]])
    assert (np.abs(terms.sum(axis=0)) <= 1e-9 * np.abs(terms).sum(axis=0)).all()
    assert delta[0] < delta[1]


@pytest.mark.parametrize(("c0", "cu"), [(0.5, 0.9), (2, 0.8)])
def test_stieltjes_and_density_match_a_random_matrix(c0, cu):
    n = 500
    Z = np.random.default_rng(0).normal(size=(round(cu * n), round(c0 * n)))
    eigenvalues = np.linalg.eigvalsh(Z.T @ Z / n)
    lower, upper = bulk_edges(c0, cu)
    alphas = np.array([[-1, lower / 3], [1.2 * upper, 100]])
    traces = (1 / (eigenvalues - alphas[..., None])).sum(axis=-1) / n
    assert_allclose(stieltjes(alphas, c0, cu), traces, rtol=0.04)
    for cut in (lower, (lower + upper) / 2):
        mass = quad(marchenko_pastur, cut, upper + 1, args=(c0, cu), points=[upper])[0]
        assert mass == pytest.approx((eigenvalues > cut).sum() / len(Z), abs=0.01)


@seeded
@given(models)
def test_methods_are_ordered(model):
    slack = 1e-12
    floor = max(model.prior, 1 - model.prior)
    for baseline in (model.supervised_accuracy(), model.spectral_accuracy()):
        assert floor - slack <= baseline <= model.optimal_accuracy() + slack
    assert model.optimal_accuracy() <= model.bayes_accuracy() + slack
    assert model.bayes_accuracy() <= model.neyman_pearson_accuracy() + slack


@seeded
@given(models)
def test_limits_are_reached_along_alpha(model):
    assert model.scores(1e200).optimal_accuracy() == pytest.approx(model.supervised_accuracy())
    best = model.scores(model.optimal_alpha())
    assert best.optimal_accuracy() == pytest.approx(model.optimal_accuracy())
    others = model.scores(model.bulk_edges()[1] * (1 + np.geomspace(1e-6, 1e3, 200)))
    assert np.abs(others.separation).max() <= best.separation * (1 + 1e-9)
    if model.spike() is not None:
        near_spike = model.scores(model.spike() * (1 + 1e-10)).optimal_accuracy()
        assert near_spike == pytest.approx(model.spectral_accuracy(), abs=1e-5)


@seeded
@given(models, st.floats(1.01, 100), st.booleans())
def test_qlds_contains_the_centered_kernel(model, multiple, new_rows):
    alpha = multiple * model.top_eigenvalue()
    shares = np.array([model.prior, 1 - model.prior])
    qlds = qlds_scores(
        np.full(model.n_features, model.distance / math.sqrt(model.n_features)),
        model.n_labeled * shares,
        model.n_unlabeled * shares,
        reg=alpha,
        covariance=model.noise**2,
        new_rows=new_rows,
    )
    centered = model.scores(alpha, new_rows=new_rows)
    assert qlds.separation == pytest.approx(centered.separation)
    if not new_rows:
        assert (qlds.mean_1, qlds.std) == pytest.approx((centered.mean_1, centered.std))


def test_qlds_is_vectorized_and_ignores_the_basis():
    rng = np.random.default_rng(0)
    shift, variances = rng.normal(size=30) / 2, rng.uniform(0.2, 2, size=30)
    rotation = np.linalg.qr(rng.normal(size=(30, 30)))[0]
    counts = (10, 20), (100, 50)
    grid = qlds_scores(
        rotation @ shift,
        *counts,
        reg=9,
        alpha_l=[[0], [3]],
        alpha_u=[0, 0.5, 1],
        covariance=rotation * variances @ rotation.T,
    )
    single = qlds_scores(shift, *counts, reg=9, alpha_l=3, alpha_u=0.5, covariance=variances)
    assert grid.accuracy().shape == (2, 3)
    assert grid.accuracy()[1, 1] == pytest.approx(single.accuracy())


def test_spike_leaves_the_bulk_at_the_critical_distance():
    model = replace(MODEL, prior=0.3, noise=2.0)
    critical = model.critical_distance()
    assert replace(model, distance=0.999 * critical).spike() is None
    above = replace(model, distance=1.001 * critical)
    assert above.spike() == pytest.approx(model.bulk_edges()[1], rel=1e-5)
    assert MODEL.spike() == pytest.approx(3.12625)
    assert MODEL.optimal_alpha() == MODEL.top_eigenvalue() == pytest.approx(3.3825)


def test_optimal_threshold_matches_a_search():
    scores = ScoreDistribution(-0.2, 0.9, 0.5, prior=0.8)
    found = minimize_scalar(lambda t: -scores.accuracy(t), (-1, 1))
    assert (scores.optimal_threshold(), scores.optimal_accuracy()) == pytest.approx(
        (found.x, -found.fun)
    )
    first, second = scores.class_accuracies(scores.optimal_threshold(balanced=True))
    assert first == pytest.approx(second)


@pytest.mark.parametrize("prior", [0.5, 0.8])
def test_identical_classes_give_the_larger_share(prior):
    model = replace(MODEL, distance=0.0, prior=prior)
    assert model.optimal_alpha() == math.inf
    assert model.accuracy(5.0) == 0.5
    assert model.optimal_accuracy() == model.bayes_accuracy() == prior
    assert model.scores(5.0).optimal_accuracy() == prior


def test_no_unlabeled_rows_is_supervised():
    model = replace(MODEL, n_unlabeled=0)
    assert model.spike() is None
    assert model.optimal_accuracy() == pytest.approx(model.supervised_accuracy())
    assert model.bayes_accuracy() == pytest.approx(model.supervised_accuracy())


@pytest.mark.parametrize(
    ("method", "field"), [("extra_labels_for", "n_labeled"), ("extra_unlabeled_for", "n_unlabeled")]
)
def test_planning_gives_the_fewest_rows_that_suffice(method, field):
    model = MixtureModel(500, 10, 300, 3.6)
    extra_for = getattr(model, method)
    needed = getattr(model, field) + extra_for(0.95)
    assert replace(model, **{field: needed}).optimal_accuracy() >= 0.95
    assert replace(model, **{field: needed - 1}).optimal_accuracy() < 0.95
    assert extra_for(0.9) == 0
    with pytest.raises(ValueError, match=r"accuracy=0\.97 is out of reach.*0\.9641"):
        extra_for(0.97)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stieltjes([5, 1], 0.5, 0.9), r"alpha=1 is inside the bulk.*above 2\.74"),
        (lambda: stieltjes(0, 2, 0.9), "pole"),
        (lambda: stieltjes(np.nan, 0.5, 0.9), "alpha=nan"),
        (lambda: stieltjes(5, 0, 0.9), "c0=0"),
        (lambda: stieltjes(5, 0.5, 1.5), r"cu=1\.5"),
        (lambda: stieltjes(5, [0.5, 1], 0.9), "c0 has shape"),
        (lambda: replace(MODEL, noise=2).accuracy(5), r"alpha=5 is inside.*above 10\.9"),
        (lambda: MODEL.accuracy(MODEL.spike()), "on an eigenvalue"),
        (lambda: MODEL.accuracy(MODEL.bulk_edges()[1]), "on an eigenvalue"),
        (lambda: MODEL.accuracy("auto"), "alpha='auto'"),
        (lambda: MODEL.accuracy(5, threshold=np.nan), "threshold=nan"),
        (lambda: MODEL.extra_labels_for(95), "accuracy=95"),
        (lambda: replace(MODEL, n_labeled=0), "n_labeled=0"),
        (lambda: replace(MODEL, prior=1), "prior=1"),
        (lambda: replace(MODEL, distance=-1), "distance=-1"),
        (lambda: ScoreDistribution(0, 1, 0), "std=0"),
        (lambda: qlds_scores([1, 1], 10, (5, 5), reg=9), "n_labeled=10"),
        (lambda: qlds_scores([1, 1], (5, 5), (5, 5), reg=9, covariance=[1, 1, 1]), "shape"),
        (lambda: qlds_scores([1, 1], (5, 5), (5, 5), reg=9, covariance=[1, -1]), "indefinite"),
        (lambda: qlds_scores(np.full(500, 0.11), (50, 50), (450, 450), reg=2), "not convex"),
        (lambda: qlds_scores(np.full(500, 0.11), (50, 50), (450, 450), reg=[4, 3]), "reg=3,"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_import_is_light():
    code = "import sys, cksl.theory; print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
