"""The wide suite: 68 data sets, how each is prepared, and the draws of labels."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from asv_benchmarks.datasets import Matrix, load, load_table

ROWS, LEAST_CLASS, GENES = 1500, 12, 2000
BUDGETS = (2, 5, 20, 100)  # labels per class, on average
MOST_LABELED = 0.55

_BY_KIND = {
    "table": """amazon_books annthyroid banana car cardiotocography chess_krkp cm1 contraceptive
        grid_stability internet_ads kc1 madelon magic mammography_calc marketing_income mushrooms
        musk1 oil_spill pima skin spambase splice sslbook_g241c sylva wdbc wilt wine_red
        wisconsin_original yeast""",
    "mixed": """adult_raw bank_marketing credit_approval german_credit horse_colic house_votes
        hypothyroid lending_club penguins telco_churn titanic_raw""",
    "embedding": """agnews_minilm emb_banking77 emb_cifar10 emb_clinc150 emb_gtsrb
        emb_office_caltech emb_office_googlenet emb_sms_spam emb_stackoverflow emb_trashnet emb_trec
        emb_tweet_emotion emb_tweet_offensive""",
    "signal": "coil20 isolet orl_faces pbmc68k_reduced pendigits sslbook_coil sslbook_usps",
    "cell": "mouse_bladder worm_neurons",
    "text": "citeseer cora_ml facebook_pages news20_basehock news20_pcmac news20_relathe",
}
KINDS = {name: kind for kind, names in _BY_KIND.items() for name in names.split()}
GROUPS = {
    name: {"mixed": "table", "cell": "signal"}.get(kind, kind) for name, kind in KINDS.items()
}
_FIRST_CLASSES = {"emb_banking77": 36, "emb_clinc150": 60}  # so that each keeps enough rows

FOLDS = 3
# Data sets from one source share a fold, so that none is judged by what a relative taught.
_RELATIVES = {
    "annthyroid": "hypothyroid",
    "cm1": "kc1",
    "cora": "cora_ml",
    "fashion_mnist": "mnist",
    "gtsrb_grey_roi": "emb_gtsrb",
    "emb_office_googlenet": "emb_office_caltech",
    "emb_tweet_offensive": "emb_tweet_emotion",
    "news20_basehock": "news20_pcmac",
    "news20_relathe": "news20_pcmac",
    "sslbook_coil": "coil20",
}
_SOURCES = [name for name in KINDS if name not in _RELATIVES]


def fold(name: str) -> int:
    """Return the fold of the cross-validation that holds a data set, or a task made from it."""
    name = name.split()[-1]
    name = _RELATIVES.get(name, name)
    return (_SOURCES.index(name) if name in _SOURCES else zlib.crc32(name.encode())) % FOLDS


def generator(name: str, *seeds: int) -> np.random.Generator:
    """Return the random numbers that belong to a data set and some seeds."""
    return np.random.default_rng([zlib.crc32(name.encode()), *seeds])


@dataclass(frozen=True)
class Case:
    """One fit to make: y has −1 where ``truth`` is hidden."""

    source: str
    situation: str
    budget: int
    X: Any
    y: np.ndarray
    truth: np.ndarray  # in y's classes, and −2 for a class that has no label


def case(source: str, situation: str, budget: int, X: Any, truth: np.ndarray, rows: Any) -> Case:
    """Return the case in which these rows have their label."""
    classes = np.unique(truth[rows])
    truth = np.where(np.isin(truth, classes), np.searchsorted(classes, truth), -2)
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return Case(source, situation, budget, X, y, truth)


def prepared(name: str, raw: bool = False, most: int = ROWS) -> tuple[Any, np.ndarray]:
    """Return a data set's rows and classes. A ``raw`` mixed table stays as it was read."""
    kind = KINDS.get(name)
    X, y = load_table(name) if kind == "mixed" else load(name, np.float32)
    rows = generator(name).permutation(np.flatnonzero(y < _FIRST_CLASSES.get(name, np.inf)))[:most]
    if name != "orl_faces":  # ten photographs of each person
        rows = rows[np.bincount(y[rows])[y[rows]] >= LEAST_CLASS]
    y = np.unique(y[rows], return_inverse=True)[1]
    if kind == "mixed":
        table = X.iloc[rows].reset_index(drop=True)
        return table if raw else one_hot(table), y
    X = X[rows].astype(np.float64)
    if kind == "text":
        X = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(X))
    return _log_counts(X) if kind == "cell" else X, y


def one_hot(table: pd.DataFrame) -> np.ndarray:
    """Return a table as numbers, with medians for those that are missing."""
    names = [name for name in table if table[name].dtype.kind not in "fiub"]
    numbers = pd.get_dummies(table.drop(columns=[n for n in names if table[n].nunique() > 100]))
    return numbers.astype(float).fillna(numbers.median()).to_numpy()


def _log_counts(X: Matrix) -> np.ndarray:
    X = X.toarray()
    X = np.log1p(1e4 * X / X.sum(axis=1, keepdims=True))
    return X[:, np.sort(np.argsort(-X.var(axis=0))[:GENES])]


def at_random(y: np.ndarray, budget: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``budget`` rows a class: one of each class, and the rest at random."""
    order = rng.permutation(len(y))
    first = np.unique(y[order], return_index=True)[1]
    return np.r_[
        order[first], rng.permutation(np.delete(order, first))[: (budget - 1) * len(first)]
    ]


def by_class(y: np.ndarray, counts: Any, rng: np.random.Generator) -> np.ndarray:
    """Return so many random rows of each class."""
    order, counts = rng.permutation(len(y)), np.broadcast_to(counts, y.max() + 1)
    return np.concatenate([order[y[order] == code][:count] for code, count in enumerate(counts)])


def draws(
    name: str, X: Any, y: np.ndarray, seed: int, count: int, budgets: tuple = BUDGETS
) -> Iterator[Case]:
    """Yield ``count`` random draws for each budget and half as many equal ones.

    Draws of few labels vary the most and cost the least, so there are twice as many of those. An
    equal draw must leave the smallest class some unlabeled rows.
    """
    k = y.max() + 1
    for budget in budgets:
        if budget * k > MOST_LABELED * len(y):
            break
        for i in range(count * (2 if budget * k <= 50 else 1)):
            rng = generator(name, seed, budget, i)
            yield case(name, "random", budget, X, y, at_random(y, budget, rng))
            if i % 2 == 0 and budget <= 0.7 * np.bincount(y).min():
                yield case(name, "equal", budget, X, y, by_class(y, budget, rng))
