"""What the automatic choices cost: of a solver, of a path of α, and of QLDS's parameters.

python -m asv_benchmarks.speed.solvers
"""

from functools import partial
from itertools import product

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

import cksl
from asv_benchmarks.datasets import load
from asv_benchmarks.speed import peers
from asv_benchmarks.speed.clock import best_times
from asv_benchmarks.speed.inputs import clusters, hide, mnist
from asv_benchmarks.suite.command import print_table
from cksl._inference.selection import qlds_grids
from cksl.model_selection import LabeledKFold

SOLVERS = ("auto", "cholesky", "iterative")


def solvers() -> None:
    rows = {}
    models = [
        cksl.CenteredKernelClassifier(alpha=1.05),
        cksl.CenteredKernelClassifier(alpha=1.05, order=3),
        cksl.LaplacianClassifier(),
        cksl.LaplacianClassifier(order=2),
    ]
    for model, n, k in product(models, (150, 450, 1100, 2900), (2, 30)):
        X, truth = clusters(n, 40, k, "float64")
        y = hide(truth, 2 * k)
        fits = [type(model)(**model.get_params() | {"solver": s}).fit for s in SOLVERS]
        times = best_times(*(partial(fit, X, y) for fit in fits), seconds=0, rounds=2)
        rows[f"{model}, {n} rows, {k} classes"] = [
            *1e3 * np.array(times),
            times[0] / min(times[1:]),
        ]
    print_table(["ms", *SOLVERS, "auto / best"], rows, digits=2)


def paths() -> None:
    rows = {}
    for n, k in product((2000, 6000), (2, 10)):
        X, truth = mnist(n)
        K, y = cksl.centered_kernel(X), hide(truth % k, 50)
        alphas = peers.top(K) * np.geomspace(1.05, 10, 100)
        path, one = partial(cksl.solve_path, K, y, alphas), partial(cksl.solve, K, y, alphas[0])
        rows[f"{n} rows, {k} classes"] = [np.divide(*best_times(path, one))]
    print_table(["MNIST", "100 values of α / one"], rows, digits=2)


def selection() -> None:
    rows = {}
    for name in ("amazon_books", "mushrooms", "splice", "mnist"):
        X, truth = mnist(10_000) if name == "mnist" else load(name)
        X, y, model = scale(X), hide(truth, 20 * (truth.max() + 1)), cksl.QLDSClassifier
        grid = dict(zip(("alpha_l", "alpha_u"), qlds_grids("auto", "auto", 1, len(X)), strict=True))
        auto, fixed = best_times(partial(model().fit, X, y), partial(model(1, 0.9).fit, X, y))
        search = partial(GridSearchCV(model(), grid, cv=LabeledKFold(10)).fit, X, y)
        rows[name] = [auto / fixed, best_times(search, seconds=0, rounds=1)[0] / auto]
    print_table(["QLDS", "selection and fit / fit", "GridSearchCV / selection and fit"], rows)


if __name__ == "__main__":
    solvers()
    paths()
    selection()
