"""A small fitted model of each estimator and representation, saved for later releases to open.

``python tests/saved_models.py`` writes those of the current format. Once a format is released,
its folder never changes.
"""

import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from samples import ESTIMATORS, blobs
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import cksl
from cksl._runtime.state import FORMAT

FOLDER = Path(__file__).parent / "saved"


def _problems():
    """For each form of input: X, y, and the rows to predict, of which the last is X's last.

    One form has a graph as well.
    """
    X, y, _ = blobs((12, 12, 12), labels=3, p=4)
    new = np.r_[blobs((2, 2, 2), p=4, seed=1)[0], X[-1:]]
    names = np.where(y < 0, None, np.array(["ant", "bee", "cat"])[y])
    wider = np.random.default_rng(0).standard_normal((4, 20))

    def graph(rows):
        weights = rbf_kernel(rows, X, gamma=0.2)
        return sparse.csr_array(weights * (weights > 0.1))

    forms = {
        "dense": np.array,
        "float32": np.float32,
        "sparse": lambda rows: sparse.csr_array(rows * (rows > -0.5)),
        "wide": lambda rows: rows @ wider,
        "wide_sparse": lambda rows: sparse.csr_array(np.maximum(rows @ wider, 0)),
        "affinities": lambda rows: rbf_kernel(rows, X, gamma=0.2),
        "graph": graph,
    }
    problems = {name: (form(X), y, form(new)) for name, form in forms.items()}
    mixed = [_mixed(rows) for rows in (X, new)]
    frames = {"frame": (pd.DataFrame(X, columns=list("abcd")), names, new)}
    problems["long"] = (*blobs((400, 400, 400), p=4)[:2], new)  # enough for a float32 kernel
    problems["labeled"] = (*blobs((30, 30, 30), labels=20, p=4)[:2], new)  # enough to project by
    islands = sparse.block_diag([graph(X), np.ones((4, 4))], "csr")  # no label reaches the last
    problems["islands"] = (islands, np.r_[y, [-1] * 4], islands[-5:])
    texts = [_as_text(rows) for rows in (X, new)]
    problems["texts"] = (texts[0], y, texts[1].to_numpy(object))
    problems["wild"] = _wild()
    counts = np.exp(2 * X @ np.random.default_rng(0).standard_normal((4, 70)) / 3).round(2)
    problems["counts"] = (counts, y, counts[-3:] + np.c_[[1, 1, 0]])
    problems["linked"] = (X, y, new, graph(X))
    return problems | frames | {"mixed": (mixed[0], y, mixed[1].to_numpy(object))}


def _as_text(rows):
    """Dates and prices that a file's reader has left as text."""
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta((100 * rows[:, 0]).round(), "D")
    prices = [f"${x:.2f}" for x in rows[:, 1] + 20]
    return pd.DataFrame({"day": days.strftime("%Y-%m-%d"), "price": prices, "size": rows[:, 2]})


def _wild():
    """Columns with placeholders, a stray cell and a long tail."""
    X, y, _ = blobs((20, 20, 20), labels=3, p=5)
    X[:, 4] = np.exp(2 * X[:, 4])
    X[0, 3], X[[1, 2, 3, 4, 5, 6], [0, 0, 1, 1, 2, 2]] = 1e4, -999
    return X, y, X[[0, 1, 3, 30, -1]]


def _mixed(rows):
    """A number with gaps, a boolean, text of two and of three levels, and ordered levels."""
    return pd.DataFrame(
        {
            "size": np.where(rows[:, 3] > 1, np.nan, rows[:, 0]),
            "tall": rows[:, 1] > 1,
            "side": np.where(rows[:, 2] > 1, "left", "right"),
            "color": np.array(["red", "green", "blue"])[rows[:, :3].argmax(axis=1)],
            "grade": pd.cut(rows[:, 3], [-9, -0.5, 0.5, 9], labels=["low", "fair", "high"]),
        }
    )


PROBLEMS = _problems()
CASES = {
    **{cls.__name__.removesuffix("Classifier").lower(): (cls(), "dense") for cls in ESTIMATORS},
    "auto_counts": (cksl.AutoClassifier(), "counts"),
    "auto_frame": (cksl.AutoClassifier(), "frame"),
    "auto_labeled": (cksl.AutoClassifier(), "labeled"),
    "auto_linked": (cksl.AutoClassifier(), "linked"),
    "auto_mixed": (cksl.AutoClassifier(), "mixed"),
    "auto_sparse": (cksl.AutoClassifier(), "wide_sparse"),
    "auto_texts": (cksl.AutoClassifier(), "texts"),
    "auto_wild": (cksl.AutoClassifier(), "wild"),
    "rbf_float32": (cksl.CenteredKernelClassifier(), "float32"),
    "rbf_rough": (cksl.CenteredKernelClassifier(), "long"),
    "rbf_sparse": (cksl.CenteredKernelClassifier(), "sparse"),
    "nystrom": (cksl.CenteredKernelClassifier(rank=12), "dense"),
    "poly": (cksl.CenteredKernelClassifier("poly"), "dense"),
    "cosine": (cksl.CenteredKernelClassifier("cosine"), "sparse"),
    "knn": (cksl.CenteredKernelClassifier("knn"), "dense"),
    "islands": (cksl.CenteredKernelClassifier("precomputed"), "islands"),
    "precomputed": (cksl.CenteredKernelClassifier("precomputed"), "affinities"),
    "linear_wide": (cksl.QLDSClassifier(), "wide"),
    "linear_sparse": (cksl.QLDSClassifier(), "wide_sparse"),
    "laplacian_rbf": (cksl.LaplacianClassifier("rbf"), "dense"),
    "poisson_graph": (cksl.PoissonClassifier("precomputed"), "graph"),
}


def fitted(name):
    """The model of a case, and rows for it to predict."""
    model, form = CASES[name]
    X, y, new, *edges = PROBLEMS[form]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "In X, -999 counts as missing")
        warnings.filterwarnings("ignore", "4 rows lie in components")
        return clone(model).fit(X, y, **dict(zip(["graph"], edges, strict=False))), new


def answers(model, new):
    """All that a user can ask of a fitted model."""
    if hasattr(model, "feature_names_in_"):
        new = pd.DataFrame(new, columns=model.feature_names_in_).infer_objects()
    found = {
        "predict": model.predict(new),
        "predict_proba": model.predict_proba(new),
        "decision_function": model.decision_function(new),
        "transduction_": model.transduction_,
    }
    if hasattr(model, "_accuracy"):
        found["estimate_accuracy"] = np.array(model.estimate_accuracy())
    if hasattr(model, "suggest"):
        found["suggest"] = model.suggest(3)
    if hasattr(model, "_review"):
        found["estimate_shares"] = np.array(model.estimate_shares())
        found["suspects"] = model.suspects(3)
        found["novelty"] = np.r_[model.novelty(), model.novelty(new)]
        found["confident"] = np.r_[model.confident(0.8), model.confident(0.8, new)]
    return found


def write():
    folder = FOLDER / f"format_{FORMAT}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name in CASES:
        model, new = fitted(name)
        record = {
            "model": model,
            "rows": new.toarray() if sparse.issparse(new) else new,
            "answers": answers(model, new),
        }
        # In protocol 5, NumPy 2 names a function that NumPy 1.26 lacks.
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(record, protocol=4))


if __name__ == "__main__":
    write()
