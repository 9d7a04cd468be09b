"""What asv follows from commit to commit: time, peak memory and accuracy."""

import numpy as np
from sklearn.base import clone

import cksl
from asv_benchmarks.speed.inputs import TABLES, clusters, hide, mnist, real
from asv_benchmarks.suite.measure import measure_model
from asv_benchmarks.suite.tasks import SUITE

MODELS = {
    repr(model): model
    for model in (
        cksl.AutoClassifier(),
        cksl.CenteredKernelClassifier(),
        cksl.CenteredKernelClassifier("poly"),
        cksl.CenteredKernelClassifier("cosine"),
        cksl.CenteredKernelClassifier("knn"),
        cksl.QLDSClassifier(),
        cksl.LaplacianClassifier(),
        cksl.PoissonClassifier(),
        cksl.PLaplacianClassifier(),
        cksl.EigenmapClassifier(),
    )
}


class _Fit:
    """The measures of a fit, for a subclass that sets ``model``, ``X``, ``y`` and ``truth``."""

    timeout = 600

    def time_fit(self, *_: str) -> None:
        self.model.fit(self.X, self.y)

    def peakmem_fit(self, *_: str) -> None:
        self.model.fit(self.X, self.y)

    def track_accuracy(self, *_: str) -> float:
        return 100 * np.mean((self.model.fit_predict(self.X, self.y) == self.truth)[self.y < 0])


class Mnist(_Fit):
    """The RBF kernel on 10,000 rows with 50 labels."""

    params, param_names = ([1.05, "auto"], ["float64", "float32"]), ("alpha", "dtype")

    def setup(self, alpha: float | str, dtype: str) -> None:
        self.X, self.truth = mnist(10_000, dtype)
        self.model, self.y = cksl.CenteredKernelClassifier(alpha=alpha), hide(self.truth, 50)


class Fit(_Fit):
    params, param_names = (list(MODELS), TABLES), ("model", "table")

    def setup(self, model: str, table: str) -> None:
        self.model, (self.X, self.y, self.truth) = clone(MODELS[model]), real(table)


class Growth(_Fit):
    """``AutoClassifier`` on made-up rows, with ten times the usual amount of each thing."""

    params = (
        [
            (10_000, 128, 10, 50),
            (100_000, 128, 10, 50),
            (1_000_000, 128, 10, 50),
            (10_000, 10_000, 10, 50),
            (10_000, 128, 1000, 2000),
            (10_000, 128, 10, 5000),
        ],
    )
    param_names = ("rows, columns, classes, labels",)

    def setup(self, sizes: tuple[int, int, int, int]) -> None:
        self.X, self.truth = clusters(*sizes[:3], "float32")
        self.model, self.y = cksl.AutoClassifier(), hide(self.truth, sizes[3])


class Fitted:
    params, param_names, timeout = Fit.params, Fit.param_names, 600

    def setup(self, model: str, table: str) -> None:
        X, y, _ = real(table)
        self.model, self.new = clone(MODELS[model]).fit(X, y), X[:2000] * 1.001

    def time_predict_one(self, *_: str) -> None:
        self.model.predict(self.new[:1])

    def time_predict_proba(self, *_: str) -> None:
        self.model.predict_proba(self.new)

    def time_suggest(self, *_: str) -> None:
        self.model.suggest(10)


class Review:
    """The calls of the labeling loop, and a refit on the same rows."""

    params, param_names, timeout = TABLES, ("table",), 600

    def setup(self, table: str) -> None:
        self.X, self.y, _ = real(table)
        self.model = cksl.AutoClassifier(warm_start=True).fit(self.X, self.y)

    def time_warm_fit(self, _: str) -> None:
        self.model.fit(self.X, self.y)

    def time_first_rows(self, _: str) -> None:
        cksl.suggest(self.X, 30)

    def time_suspects(self, _: str) -> None:
        self.model.suspects(10)

    def time_novelty(self, _: str) -> None:
        self.model.novelty()

    def time_confident(self, _: str) -> None:
        self.model.confident()

    def time_estimate_shares(self, _: str) -> None:
        self.model.estimate_shares()


class Functions:
    params, param_names = TABLES[: TABLES.index("pendigits")], ("table",)

    def setup(self, table: str) -> None:
        self.X, self.y, _ = real(table)
        self.K = cksl.centered_kernel(self.X)
        alpha = cksl.CenteredKernelClassifier(alpha=1.05).fit(self.X, self.y).alpha_
        self.alphas = alpha * np.geomspace(1, 10, 100)

    def time_centered_kernel(self, _: str) -> None:
        cksl.centered_kernel(self.X)

    def time_solve(self, _: str) -> None:
        cksl.solve(self.K, self.y, self.alphas[0])

    def time_solve_path(self, _: str) -> None:
        cksl.solve_path(self.K, self.y, self.alphas)

    def time_solve_with_norm(self, _: str) -> None:
        cksl.solve_with_norm(self.K, self.y, 3.0)


class Suite:
    """``AutoClassifier`` on the accuracy suite, with two draws of labels."""

    timeout = 600

    def setup_cache(self) -> np.ndarray:
        return np.mean([measure_model(cksl.AutoClassifier(), t, (0, 1)) for t in SUITE], (0, 1, 2))

    def track_accuracy(self, figures: np.ndarray) -> float:
        return figures[0]

    def track_macro_f1(self, figures: np.ndarray) -> float:
        return figures[1]

    def track_calibration_error(self, figures: np.ndarray) -> float:
        return figures[2]


def timeraw_import() -> tuple[str, str]:
    return "import cksl", "import scipy.linalg"
