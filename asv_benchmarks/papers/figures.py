"""Mai & Couillet's five figures, on two equal Gaussian classes with c0 = 0.5 and c_u = 0.9."""

import numpy as np
from matplotlib.figure import Figure

import cksl
from asv_benchmarks.papers.draws import generators
from cksl import plot
from cksl.theory import MixtureModel

WEAK, STRONG = 1.5, 2.5  # distances on either side of the phase transition, which is at 1.73


def mixture(n: int, distance: float) -> MixtureModel:
    """Return the paper's model with n rows."""
    return MixtureModel(n // 2, n // 10, n - n // 10, distance)


def sample(model: MixtureModel, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return the rows, their labels with -1 after the first `n_labeled`, and their classes."""
    rows = np.arange(model.n_labeled + model.n_unlabeled)
    truth = rows % 2
    X = rng.normal(size=(len(rows), model.n_features))
    X[:, 0] += model.distance * truth
    return X, np.where(rows < model.n_labeled, truth, -1), truth


def spectrum(n: int) -> Figure:
    """Figure 1: the eigenvalues of K_uu, the Marchenko–Pastur law and the spike."""
    figure, (ax,) = _panels(1)
    model = mixture(n, STRONG)
    X, y, _ = sample(model, np.random.default_rng(0))
    plot.spectrum(X, y, model, ax=ax).set_title(f"‖μ‖ = {STRONG}, n = {n}")
    return figure


def growth() -> Figure:
    """Figure 2: accuracy at the best α as either set of rows grows."""
    figure, (left, right) = _panels(2)
    model = MixtureModel(500, 100, 100, STRONG)
    plot.accuracy_vs_unlabeled(model, np.geomspace(10, 1e5, 100), ax=left)
    plot.accuracy_vs_labels(model, np.geomspace(10, 1e5, 100), ax=right)
    left.set_title(f"‖μ‖ = {STRONG}, p = 500, 100 labeled rows")
    right.set_title(f"‖μ‖ = {STRONG}, p = 500, 100 unlabeled rows")
    return figure


def alpha() -> Figure:
    """Figures 3 and 4: accuracy against α, below and above the phase transition."""
    figure, axes = _panels(2)
    for ax, distance in zip(axes, (WEAK, STRONG), strict=True):
        plot.accuracy_vs_alpha(mixture(1000, distance), ax=ax).set_title(f"‖μ‖ = {distance}")
    return figure


def simulation(draws_by_size: dict[int, int]) -> Figure:
    """Figure 5: the predicted accuracy at threshold 0 beside that of `cksl.solve_path`."""
    figure, axes = _panels(2)
    for ax, distance in zip(axes, (WEAK, STRONG), strict=True):
        limit = mixture(1000, distance)
        curve = np.geomspace(1.005 * (limit.spike() or limit.bulk_edges()[1]), 8, 100)
        alphas = curve[4::8]
        ax.plot(curve, 100 * limit.accuracy(curve), color="0.2", label="theory")
        for n, draws in draws_by_size.items():
            model = mixture(n, distance)
            runs = np.array(
                [_accuracy(model, alphas, rng) for rng in generators(draws, f"n = {n}")]
            )
            error = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
            label = f"n = {n}, {len(runs)} draws"
            ax.errorbar(alphas, runs.mean(axis=0), error, fmt="o", ms=3.5, lw=1, label=label)
        ax.set(xlabel=r"$\alpha$", ylabel="accuracy (%)", title=f"‖μ‖ = {distance}")
        ax.legend(fontsize="small")
    return figure


def _accuracy(model: MixtureModel, alphas: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    X, y, truth = sample(model, rng)
    scores = cksl.solve_path(cksl.centered_kernel(X, kernel="linear"), y, alphas)
    return 100 * ((scores >= 0) == truth)[:, y == -1].mean(axis=1)


def _panels(count: int) -> tuple[Figure, np.ndarray]:
    figure = Figure(figsize=(4.8 * count, 3.4), dpi=90, layout="constrained")
    return figure, figure.subplots(1, count, squeeze=False)[0]
