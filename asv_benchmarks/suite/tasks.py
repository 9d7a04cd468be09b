"""The tasks of the accuracy suite, and the draws of labels that every method shares.

``SUITE`` holds 34 tasks on which to check the fitted defaults. ``HELD_ASIDE`` holds other
classes, other shares and other data sets, on which to check a change that looks good on the suite.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import sparse
from sklearn import datasets as bundled
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from asv_benchmarks.datasets import Matrix, load

N_ROWS = 1200
BUDGETS = (2, 5, 20)  # labels per class, on average

Data = tuple[Matrix, np.ndarray]

_load = lru_cache(maxsize=2)(partial(load, dtype=np.float32))


def _stored(X: Matrix) -> Matrix:
    return X


def _tfidf(X: Matrix) -> Matrix:
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(X))


def _noisy(X: np.ndarray) -> np.ndarray:
    """Add Gaussian noise with ten times the mean variance of a column."""
    return X + np.sqrt(10 * X.var(axis=0).mean()) * np.random.default_rng(0).normal(size=X.shape)


def _falling(n_classes: int, ratio: float = 10) -> tuple[float, ...]:
    """Return class sizes that fall geometrically from ``ratio`` to 1."""
    return tuple(np.geomspace(ratio, 1, n_classes))


@dataclass(frozen=True)
class Task:
    """A random ``N_ROWS`` rows of a data set, or as many as its classes can give."""

    name: str
    group: str
    source: str | Callable[[], Data]  # a file of the data folder, or a function
    prepare: Callable[[Matrix], Matrix] = _stored
    classes: Sequence[int] | None = None
    sizes: Sequence[float] | None = None  # relative; by default, as they come

    @property
    def key(self) -> int:
        """A number that seeds the task's rows and labels."""
        return zlib.crc32(self.name.encode())

    def load(self) -> Data:
        """Return the prepared rows and their labels, 0 to k - 1."""
        X, y = _load(self.source) if isinstance(self.source, str) else self.source()
        rng = self._generator()
        classes = np.unique(y) if self.classes is None else self.classes
        members = [rng.permutation(np.flatnonzero(y == c)) for c in classes]
        if self.sizes is not None:
            shares = np.divide(self.sizes, sum(self.sizes))
            n = min(N_ROWS, *([len(rows) for rows in members] / shares))
            members = [
                rows[: round(n * share)] for rows, share in zip(members, shares, strict=True)
            ]
        codes = np.repeat(np.arange(len(classes)), [len(rows) for rows in members])
        keep = rng.permutation(len(codes))[:N_ROWS]
        return self.prepare(X[np.concatenate(members)[keep]].astype(np.float64)), codes[keep]

    def draw(self, y: np.ndarray, budget: int, seed: int) -> np.ndarray:
        """Return y with -1 in all but ``budget`` x k random rows, at least one from each class."""
        order = self._generator(budget, seed).permutation(len(y))
        first = np.unique(y[order], return_index=True)[1]
        rest = self._generator(budget, seed, 1).permutation(np.delete(order, first))
        labeled = np.concatenate([order[first], rest[: (budget - 1) * len(first)]])
        partial_y = np.full_like(y, -1)
        partial_y[labeled] = y[labeled]
        return partial_y

    def _generator(self, *seeds: int) -> np.random.Generator:
        return np.random.default_rng([self.key, *seeds])


def _group(group: str, *rows: tuple) -> list[Task]:
    return [Task(name, group, *rest) for name, *rest in rows]


SUITE = _group(
    "base",
    ("mnist", "mnist"),
    ("mnist 4,9", "mnist", _stored, (4, 9)),
    ("fashion", "fashion_mnist"),
    ("gtsrb 2,3", "gtsrb_grey_roi", _stored, (2, 3)),
    ("mushrooms", "mushrooms"),
    ("adult", "adult"),
    ("g241c", "sslbook_g241c"),
    ("digit1", "sslbook_digit1"),
    ("usps", "sslbook_usps"),
    ("coil", "sslbook_coil"),
    ("text", "sslbook_text"),
    ("agnews minilm", "agnews_minilm"),
    ("pbmc", "pbmc68k_reduced"),
    ("pendigits", "pendigits"),
    ("books", "amazon_books", scale),
    ("electronics", "amazon_electronics", scale),
    ("splice", "splice", scale),
    ("spambase", "spambase", scale),
    ("agnews tfidf", "agnews_counts", _tfidf),
    ("pcmac", "news20_pcmac", _tfidf),
    ("cora", "cora", _tfidf),
    ("noisy mnist", "mnist", _noisy),
    ("noisy mnist 0,8", "mnist", _noisy, (0, 8)),
    ("noisy mnist 6,9", "mnist", _noisy, (6, 9)),
) + _group(
    "awkward",
    ("mnist 4,9 9:1", "mnist", _stored, (4, 9), (9, 1)),
    ("mushrooms 9:1", "mushrooms", _stored, None, (9, 1)),
    ("spambase 9:1", "spambase", scale, None, (9, 1)),
    ("magic 9:1", "magic", scale, None, (9, 1)),
    ("mnist falling", "mnist", _stored, None, _falling(10)),
    ("agnews minilm falling", "agnews_minilm", _stored, None, _falling(4)),
    ("pendigits falling", "pendigits", _stored, None, _falling(10)),
    ("banana", "banana"),
    ("wdbc", "wdbc"),
    ("spambase raw", "spambase"),
)

_digits = partial(bundled.load_digits, return_X_y=True)
_moons = partial(bundled.make_moons, 2400, noise=0.15, random_state=0)
_blobs = partial(bundled.make_blobs, 6000, 5, centers=5, cluster_std=3.5, random_state=0)
_clusters = partial(
    bundled.make_classification, 4000, 20, n_informative=6, n_classes=3, class_sep=2, random_state=0
)

HELD_ASIDE = _group(
    "held even",
    ("dvd", "amazon_dvd", scale),
    ("kitchen raw", "amazon_kitchen"),
    ("mnist 3,5,8", "mnist", _stored, (3, 5, 8)),
    ("fashion 0,2,4,6", "fashion_mnist", _stored, (0, 2, 4, 6)),
    ("noisy fashion 5,7,9", "fashion_mnist", _noisy, (5, 7, 9)),
    ("gtsrb", "gtsrb_grey_roi"),
    ("agnews counts 2,3", "agnews_counts", _stored, (2, 3)),
    ("digits", _digits),
    ("iris", partial(bundled.load_iris, return_X_y=True)),
    ("wine", partial(bundled.load_wine, return_X_y=True)),
    ("magic raw", "magic"),
    ("clusters", _clusters),
) + _group(
    "held unequal",
    ("kitchen 4:1", "amazon_kitchen", scale, None, (4, 1)),
    ("mnist 7,2 19:1", "mnist", _stored, (7, 2), (19, 1)),
    ("noisy mnist 1,3 4:1", "mnist", _noisy, (1, 3), (4, 1)),
    ("fashion 7,9 5:1", "fashion_mnist", _stored, (7, 9), (5, 1)),
    ("fashion falling", "fashion_mnist", _stored, None, _falling(10, 20)),
    ("agnews minilm 8:1:1", "agnews_minilm", _stored, (3, 1, 0), (8, 1, 1)),
    ("agnews tfidf falling", "agnews_counts", _tfidf, (2, 0, 3, 1), _falling(4, 6)),
    ("pcmac 3:1", "news20_pcmac", _tfidf, None, (3, 1)),
    ("digit1 1:6", "sslbook_digit1", _stored, None, (1, 6)),
    ("g241c 3:1", "sslbook_g241c", _stored, None, (3, 1)),
    ("splice 4:1", "splice", _stored, None, (4, 1)),
    ("pendigits 1,2,7", "pendigits", _stored, (1, 2, 7), (6, 3, 1)),
    ("digits falling", _digits, _stored, (8, 3, 9, 5, 1), _falling(5, 5)),
    ("wdbc 6:1", "wdbc", scale, None, (6, 1)),
    ("banana 4:1", "banana", _stored, None, (4, 1)),
    ("moons 5:1", _moons, _stored, None, (5, 1)),
    ("blobs falling", _blobs, _stored, None, _falling(5)),
    ("clusters 6:2:1", _clusters, _stored, None, (6, 2, 1)),
)

TASKS = {task.name: task for task in SUITE + HELD_ASIDE}
