"""The theory, and its estimates from data, against cksl's own methods on simulated rows."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import cksl
from cksl.theory import MixtureModel, estimate_mixture, estimate_qlds_scores, qlds_scores


def draw(shift, labeled, unlabeled, seed, deviations=1.0):
    """Rows, labels and classes, with the labeled rows first."""
    truth = np.repeat([0, 1, 0, 1], [*labeled, *unlabeled])
    noise = np.random.default_rng(seed).normal(size=(len(truth), len(shift)))
    y = np.where(np.arange(len(truth)) < sum(labeled), truth, -1)
    return deviations * noise + np.outer(truth, shift) + 3, y, truth


def sample(model, seed):
    shift = np.full(model.n_features, model.distance / np.sqrt(model.n_features))
    counts = [
        (round(model.prior * n), n - round(model.prior * n))
        for n in (model.n_labeled, model.n_unlabeled)
    ]
    return draw(shift, *counts, seed, model.noise)


def moments(scores, truth):
    """The two class means, and the deviation within the classes."""
    means = np.array([scores[..., truth == k].mean(axis=-1) for k in (0, 1)])
    return [*means, (scores - means[truth].T).std(axis=-1)]


@pytest.mark.parametrize(
    ("model", "alphas"),
    [
        (MixtureModel(200, 100, 300, 3.0, prior=0.3), [-1, 5, 30]),
        (MixtureModel(600, 120, 180, 8.0, prior=0.25, noise=2.0), [-2, 48, 200]),
    ],
)
def test_centered_kernel_scores(model, alphas):
    measured, accuracy, spikes = [], [], []
    for seed in range(40):
        X, y, truth = sample(model, seed)
        K, hidden = cksl.centered_kernel(X, kernel="linear"), y == -1
        scores = np.array([cksl.solve(K, y, alpha)[hidden] for alpha in alphas])
        measured.append(moments(scores, truth[hidden]))
        accuracy.append(((scores >= 0) == truth[hidden]).mean(axis=1))
        spikes.append(np.linalg.eigvalsh(K[hidden][:, hidden])[-1])
    theory = model.scores(alphas)
    assert_allclose(np.mean(measured, axis=0), [theory.mean_1, theory.mean_2, theory.std], 0.06)
    assert_allclose(np.mean(accuracy, axis=0), model.accuracy(alphas), atol=0.012)
    assert np.mean(spikes) == pytest.approx(model.spike(), rel=0.02)


@pytest.mark.parametrize("prior", [0.8, 0.1])
@pytest.mark.parametrize("name", ["CenteredKernelClassifier", "QLDSClassifier"])
def test_class_prior_reaches_the_optimal_threshold(name, prior):
    model = MixtureModel(200, 200, 600, 3.0, prior)
    alpha = 1.05 * model.top_eigenvalue()
    options = {"alpha": 1.05} if name.startswith("C") else {"reg": 1.05, "alpha_l": 0, "alpha_u": 1}
    estimator = getattr(cksl, name)(kernel="linear", class_prior=[prior, 1 - prior], **options)
    accuracy = []
    for seed in range(20):
        X, y, truth = sample(model, seed)
        accuracy.append((estimator.fit_predict(X, y) == truth)[y == -1].mean())
    promised = model.scores(alpha).optimal_accuracy()
    assert promised > model.accuracy(alpha) + 0.1
    assert np.mean(accuracy) == pytest.approx(promised, abs=0.01)


VARIANCES = np.linspace(0.1, 3, 100)
SHIFT = np.full(100, 0.3)
COUNTS = (120, 80), (120, 280)


def test_qlds_separation_with_correlated_noise():
    top, separations = 5.0, []
    for seed in range(30):
        X, y, _ = draw(SHIFT, *COUNTS, seed, np.sqrt(VARIANCES))
        reg = top / np.linalg.eigvalsh(np.cov(X.T, bias=True))[-1]
        w = cksl.QLDSClassifier(alpha_l=3, alpha_u=0.9, reg=reg).fit(X, y).coef_.ravel()
        separations.append(w @ SHIFT / np.sqrt(w**2 @ VARIANCES))
    theory = qlds_scores(SHIFT, *COUNTS, reg=top, alpha_l=3, alpha_u=0.9, covariance=VARIANCES)
    assert np.mean(separations) == pytest.approx(theory.separation, rel=0.01)


def test_estimated_qlds_scores_match_the_theory():
    setting = {"reg": 5.0, "alpha_l": 3, "alpha_u": 0.9}
    found = []
    for seed in range(30):
        X, y, _ = draw(SHIFT, *COUNTS, seed, np.sqrt(VARIANCES))
        scores = estimate_qlds_scores(X, y, **setting, prior=0.4)
        found.append([scores.mean_1, scores.mean_2, scores.std])
    theory = qlds_scores(SHIFT, *COUNTS, **setting, covariance=VARIANCES, new_rows=True)
    assert_allclose(np.mean(found, axis=0), [theory.mean_1, theory.mean_2, theory.std], rtol=0.05)


@pytest.mark.parametrize(
    ("model", "scatter"),
    [
        (MixtureModel(200, 10, 490, 7.0, noise=2.0), 0.5),  # few labels, but a spike
        (MixtureModel(200, 2, 498, 3.5), 0.25),  # one label in each class
        (MixtureModel(600, 200, 100, 2.0, prior=0.3), 0.3),  # no spike, but many labels
    ],
)
def test_estimated_mixture(model, scatter):
    estimates = [estimate_mixture(*sample(model, seed)[:2], unlabeled=-1) for seed in range(20)]
    distances = [estimate.distance for estimate in estimates]
    assert np.mean(distances) == pytest.approx(model.distance, rel=0.05)
    assert np.std(distances) < scatter
    for estimate in estimates:
        assert estimate.noise == pytest.approx(model.noise, rel=0.01)
        assert replace(estimate, distance=model.distance, noise=model.noise) == model


def test_a_spike_that_the_labels_contradict_is_ignored():
    deviations = np.append(8.0, np.ones(99))
    X, y, _ = draw(np.append(0, np.full(99, 0.2)), (50, 50), (200, 200), 0, deviations)
    assert estimate_mixture(X, y).distance < 4  # the spike would say 16


@pytest.mark.parametrize("convert", [sparse.csr_array, np.float32, np.ndarray.tolist])
def test_estimates_take_any_table_and_labels(convert):
    X, y, _ = sample(MixtureModel(30, 20, 80, 3.0), 0)
    X[X < 3] = 0
    names = np.array(["a", "b", None])[y]
    assert estimate_mixture(convert(X), names).distance == pytest.approx(
        estimate_mixture(X, y).distance, rel=1e-4
    )
    assert estimate_qlds_scores(convert(X), names).separation == pytest.approx(
        estimate_qlds_scores(X, y).separation, rel=1e-3
    )


@pytest.mark.parametrize("estimate", [estimate_mixture, estimate_qlds_scores])
def test_estimates_refuse_bad_input(estimate):
    X, y, _ = sample(MixtureModel(30, 20, 80, 0.0), 0)
    with pytest.raises(ValueError, match="3 classes"):
        estimate(X, np.append(2, y[1:]))
    with pytest.raises(ValueError, match="99"):
        estimate(X, y[1:])
    with pytest.raises(ValueError, match="NaN"):
        estimate(np.where(X > 5, np.nan, X), y)
    with pytest.raises(ValueError, match="prior=2"):
        estimate(X, y, prior=2)
    with pytest.raises(ValueError, match="two rows"):
        estimate(X, np.append(np.full(9, -1), y[9:]))
