"""Mai & Couillet's two tables: pairs of noisy MNIST digits and of GTSRB traffic signs."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigvalsh
from sklearn.metrics import euclidean_distances

import cksl
from asv_benchmarks.datasets import load
from asv_benchmarks.papers import sweeps
from asv_benchmarks.papers.draws import generators
from asv_benchmarks.papers.tables import cell, markdown

N_LABELED = 10
NOISE_POWER = 10  # the paper's −10 dB, as a multiple of the variance of all pixel values
SIGNS = (2, 7, 9, 10, 11, 18)  # the sign that each label of the data file stands for

# The paper's range of α in units of top(K_uu), denser just above 1, where accuracy peaks.
ALPHAS = np.append(np.geomspace(1 / 3, 0.97, 14), 1 + np.geomspace(1e-3, 9, 16))
CENTERED_ORDERS = 2 ** np.arange(1, 6)
# On noisy data a Laplacian's eigenvalues differ by a percent or so, and only high orders part them.
LAPLACIAN_ORDERS = 2 ** np.arange(11)

# The estimator whose defaults stand beside each tuned method. None of them sees a test label.
BLIND = {
    "centered kernel": "CenteredKernelClassifier",
    "Laplacian": "LaplacianClassifier",
    "eigenmap": "EigenmapClassifier",
}


@dataclass(frozen=True)
class Pair:
    """The images of two classes, and the standard deviation of the noise to add to them."""

    name: str
    classes: tuple[np.ndarray, np.ndarray]
    noise: float = 0.0

    def draw(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return n rows and their classes, which alternate so that any even prefix is balanced."""
        halves = [rng.choice(rows, n // 2, replace=False) for rows in self.classes]
        X = np.stack(halves, axis=1).reshape(n, -1).astype(np.float64)
        if self.noise:
            X += rng.normal(scale=self.noise, size=X.shape)
        return X, np.arange(n) % 2


def digit_pairs() -> list[Pair]:
    """Return the paper's pairs of MNIST digits."""
    X, y = load("mnist", np.float32)
    noise = float(np.sqrt(NOISE_POWER * X.var()))
    return [Pair(f"{a}, {b}", (X[y == a], X[y == b]), noise) for a, b in [(0, 8), (2, 7), (6, 9)]]


def sign_pairs() -> list[Pair]:
    """Return the paper's pairs of traffic signs, with each image's brightness standardized."""
    X, y = load("gtsrb_grey_roi")
    X = (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)
    return [Pair(f"{SIGNS[k]}, {SIGNS[k + 1]}", (X[y == k], X[y == k + 1])) for k in (0, 2, 4)]


def tuned_scores(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Return each method's unlabeled scores at each of its settings."""
    distances = euclidean_distances(X)
    bandwidth = distances.sum() / (len(X) * (len(X) - 1))
    W = np.exp(-((distances / bandwidth) ** 2))
    K = cksl.centered_kernel(W, kernel="precomputed")
    alphas = ALPHAS * eigvalsh(K[N_LABELED:, N_LABELED:])[-1]
    signs = 2.0 * y[:N_LABELED] - 1
    plain = cksl.solve_path(K, y, alphas)[:, N_LABELED:]
    iterated = sweeps.iterated_centered(K, signs, alphas, CENTERED_ORDERS)
    spectra = list(sweeps.laplacian_spectra(W))
    powers = np.array([sweeps.iterated_laplacian(s, signs, LAPLACIAN_ORDERS) for s in spectra])
    return {
        "centered kernel": plain,
        "iterated centered kernel": np.vstack([plain, iterated]),
        "Laplacian": powers[:, 0],
        "iterated Laplacian": np.vstack(powers),
        "eigenmap": np.vstack([sweeps.eigenmap(s, signs) for s in spectra]),
    }


def accuracies(X: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Return the accuracy in percent of each method at each setting, and of each default."""
    y = np.where(np.arange(len(X)) < N_LABELED, truth, -1)
    guesses = {method: scores >= 0 for method, scores in tuned_scores(X, y).items()}
    for name in BLIND.values():
        guesses[name] = getattr(cksl, name)().fit_predict(X, y)[None, N_LABELED:]
    return {name: 100 * (g == truth[N_LABELED:]).mean(axis=1) for name, g in guesses.items()}


def best_setting(runs: list[dict[str, np.ndarray]], method: str) -> np.ndarray:
    """Return each draw's accuracy at the one setting that is best on average."""
    grid = np.array([run[method] for run in runs])
    return grid[:, grid.mean(axis=0).argmax()]


def table(pairs: list[Pair], paper: dict[str, tuple], n_unlabeled: int, draws: int) -> str:
    """Return our results beside the paper's, with a column for each pair."""
    n = N_LABELED + n_unlabeled
    columns = [[accuracies(*p.draw(n, rng)) for rng in generators(draws, p.name)] for p in pairs]
    rows = []
    for method, figures in paper.items():
        ours = [best_setting(runs, method) for runs in columns]
        rows.append([method, *map(cell, ours, figures)])
        if name := BLIND.get(method):
            rows.append([f"`{name}()`", *(cell(best_setting(runs, name)) for runs in columns)])
    return markdown([f"{n_unlabeled} unlabeled rows", *(pair.name for pair in pairs)], rows)
