"""Docstring entries that several estimators share, inserted where a line reads ``$name``."""

import re
import textwrap
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_ENTRIES = {
    "kernel": """\
kernel : {"rbf", "linear", "poly", "cosine", "knn", "precomputed"} or callable
    The affinity of two rows. A callable takes two blocks of rows and returns their matrix.
gamma : float or "auto"
    The coefficient of "rbf" and "poly". "auto" is 1 / mean squared distance between rows.
degree, coef0 : int, float
    "poly" is (gamma x·x' + coef0) ** degree, with a degree from 1 to 100.
n_neighbors : int
    Edges from each row, for "knn".""",
    "rank": """\
rank : int, None or "auto"
    None for the exact kernel, or the number of Nyström landmarks. "auto" is exact up to 16,000
    rows, if that fits in memory. "linear" and "cosine" are exact at any size.
random_state : int, generator or None
    Draws the landmarks.""",
    "solver": """\
solver : {"auto", "cholesky", "eigh", "iterative"}
    "auto" takes the fastest that can solve the system. For QLDS, whose system is indefinite,
    "cholesky" is LDLᵀ.""",
    "iteration": """\
tol : float or "auto"
    The relative residual at which iteration stops; "auto" is 1e-9, or 1e-5 in float32. With
    "auto", ``CenteredKernelClassifier`` may hold an RBF kernel of float64 rows in float32, and
    predict with it, which moves probabilities by less than 1e-3.
max_iter : int or None
    The most iterations. Reaching it is an error.""",
    "common": """\
class_prior : array-like, dict or None
    Each class's share of the unlabeled rows, in the order of ``classes_``, if known.
class_weight : "balanced", dict or None
    How much a mistake on each class counts. The probabilities are multiplied by the weights and
    scaled to sum to 1. "balanced" divides by each class's share, which finds more of a rare class.
unlabeled : value or "auto"
    What marks an unlabeled row besides a missing value. "auto" is -1 if nothing is missing, or
    if the classes are words.
warm_start : bool
    Keep all that a fit learns from X alone, and reuse it if the next fit is on the same X. The
    result is that of a cold fit.
verbose : bool
    Show a progress bar.""",
    "fitted": """\
classes_ : ndarray of shape (n_classes,)
    The labels, sorted.
transduction_ : ndarray of shape (n_samples,)
    A label for every training row; given labels are kept.
label_distributions_ : ndarray of shape (n_samples, n_classes)
    The class probabilities of the training rows.
scores_ : ndarray of shape (n_samples, n_classes)
    The raw scores of the training rows, before they are made into logits.
unlabeled_ : value
    The marker of unlabeled rows, as settled at ``fit``.""",
    "solved": """\
solver_, n_iter_, residual_ : str, int, float or None
    The solver that ran, its iterations, and the relative residual if it iterated.""",
}


def documented(cls: Class) -> Class:
    """Expand the ``$name`` lines of a class's docstring."""

    def entry(line: re.Match[str]) -> str:
        return textwrap.indent(_ENTRIES[line[2]], line[1])

    cls.__doc__ = re.sub(r"(?m)^( *)\$(\w+)$", entry, cls.__doc__ or "")
    return cls
