"""Narrow tables made from the data sets, of kinds that the wide suite has few of.

Many users' tables hold a few hundred rows of a few dozen measurements, which mostly rise and fall
together. A task is named "<recipe> <data set>", and shares that data set's fold.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from asv_benchmarks.datasets import load
from asv_benchmarks.suite import wide

Generator = np.random.Generator
Task = tuple[np.ndarray, np.ndarray]


def _some_classes(X: np.ndarray, y: np.ndarray, rng: Generator) -> Task:
    rows = np.isin(y, rng.permutation(y.max() + 1)[: rng.choice([3, 4, 6, 10])])
    return X[rows], y[rows]


def _images(name: str, rng: Generator) -> Task:
    X, y = _some_classes(*load(name, np.float32), rng)
    rows, side = rng.permutation(len(y))[: wide.ROWS], int(X.shape[1] ** 0.5)
    return X[rows].reshape(-1, side, side).astype(float), y[rows]


def moments(name: str, rng: Generator) -> Task:
    """The moments of an image, up to the fourth."""
    images, y = _images(name, rng)
    powers = np.vander(np.linspace(-1, 1, images.shape[1]), 5, increasing=True)
    return (powers.T @ images @ powers)[:, np.add.outer(range(5), range(5)) < 5], y


def pooled(name: str, rng: Generator) -> Task:
    """An image in 4 × 4 cells."""
    images, y = _images(name, rng)
    cell = images.shape[1] // 4
    return images.reshape(-1, 4, cell, 4, cell).mean(axis=(2, 4)).reshape(-1, 16), y


def texture(name: str, rng: Generator) -> Task:
    """How much an image differs from itself at several offsets."""
    images, y = _images(name, rng)
    steps = [np.roll(images, (a, b), (1, 2)) - images for a in (0, 1, 2, 4) for b in (-3, -1, 1, 2)]
    return np.array([f(step).mean(axis=(1, 2)) for step in steps for f in (abs, np.square)]).T, y


def columns(name: str, rng: Generator) -> Task:
    """A few of a wide set's columns."""
    X, y = _some_classes(*wide.prepared(name, most=5000), rng)
    variances = X.var(axis=0)
    picked = rng.choice(len(variances), rng.choice([8, 16, 32]), False, variances / variances.sum())
    return X[:, picked], y


def mixed(name: str, rng: Generator) -> Task:
    """An embedding's top components, mixed anew so that the classes may lie along faint ones."""
    X, y = _some_classes(*wide.prepared(name, most=3000), rng)
    p = rng.choice([8, 16, 32])
    z = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0][:, :p]
    z *= rng.permutation(np.geomspace(1, rng.choice([1, 0.2, 0.03]), p))
    return z @ rng.normal(size=(p, p)) * np.exp(rng.normal(size=p)), y


def binned(name: str, rng: Generator) -> Task:
    """One numeric column of a table, cut into classes, to be told from the others."""
    X = wide.prepared(name)[0]
    j = rng.choice([j for j, own in enumerate(X.T) if len(np.unique(own)) > 8])
    cuts = np.quantile(X[:, j], np.cumsum(rng.dirichlet(np.full(rng.choice([2, 2, 3, 4]), 8)))[:-1])
    return np.delete(X, j, axis=1), np.digitize(X[:, j], cuts, right=True)


def category(name: str, rng: Generator) -> Task:
    """One category of a mixed table, to be told from the other columns and the class."""
    table, y = wide.prepared(name, raw=True)
    shares = {own: table[own].value_counts() / len(table) for own in table}
    target = rng.choice([own for own, s in shares.items() if len(s) <= 8 and 0 < s.max() < 0.85])
    known = table[target].notna()
    others = wide.one_hot(table.drop(columns=target).assign(original=y.astype(str)))
    return others[known], pd.factorize(table[target][known])[0]


def rule(name: str, rng: Generator) -> Task:
    """A small decision tree on a table's columns, with 3% of the classes flipped."""
    X = wide.prepared(name)[0]
    high = np.median(X, axis=0) < X
    a, b, c, d = rng.permutation(high[:, high.mean(axis=0) > 0.2].T)[:4]
    return X, (np.where(a, b | d, b & c) ^ (rng.random(len(X)) < 0.03)).astype(int)


_IMAGES = "mnist fashion_mnist gtsrb_grey_roi coil20"
_RECIPES: dict[Callable[[str, Generator], Task], str] = {
    moments: _IMAGES,
    pooled: _IMAGES,
    texture: _IMAGES,
    columns: "isolet sslbook_coil sslbook_usps pbmc68k_reduced worm_neurons",
    mixed: "emb_cifar10 emb_stackoverflow emb_trashnet agnews_minilm",
    binned: """annthyroid cardiotocography kc1 magic mammography_calc oil_spill pima wdbc wine_red
        yeast""",
    category: """adult_raw bank_marketing credit_approval german_credit house_votes penguins
        telco_churn titanic_raw""",
    rule: "magic pima chess_krkp marketing_income telco_churn",
}
TASKS = {f"{own.__name__} {name}": own for own, names in _RECIPES.items() for name in names.split()}


def prepared(task: str) -> Task:
    """Return a task's rows and classes."""
    rng = wide.generator(task)
    X, y = TASKS[task](task.split()[1], rng)
    rows = rng.permutation(len(y))[: rng.choice([300, 700, wide.ROWS])]
    rows = rows[np.bincount(y[rows])[y[rows]] >= wide.LEAST_CLASS]
    return X[rows], np.unique(y[rows], return_inverse=True)[1]
