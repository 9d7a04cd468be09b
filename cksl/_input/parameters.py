"""What each parameter may be. A name means the same in every estimator and function."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from cksl._types import Array


class Rule(NamedTuple):
    """A test of a value, and how to say what passes it."""

    accepts: Callable[[Any], bool]
    wording: str


def _number(test: Callable[[Any], bool], wording: str, kind: type = Real) -> Rule:
    return Rule(lambda v: isinstance(v, kind) and not isinstance(v, bool) and test(v), wording)


def _one_of(*names: str | None) -> Rule:
    return Rule(lambda v: isinstance(v, str | None) and v in names, ", ".join(map(repr, names)))


FINITE = _number(math.isfinite, "a finite number")
POSITIVE = _number(lambda v: 0 < v < math.inf, "a positive number")
_COUNT = _number(lambda v: v >= 1, "a positive integer", Integral)
# Each unit of a power costs a pass over the kernel, and past 100 only its largest terms are left.
_POWER = _number(lambda v: 1 <= v <= 100, "an integer from 1 to 100", Integral)
_NONNEGATIVE = _number(lambda v: 0 <= v < math.inf, "a number that is at least 0")
_FLAG = Rule(lambda v: isinstance(v, Integral | np.bool_), "True or False")
_AUTO, _NONE = _one_of("auto"), _one_of(None)

_RULES: dict[str, tuple[Rule, ...]] = {
    "alpha": (_AUTO, _number(lambda v: math.isfinite(v) and v != 0, "a finite, nonzero number")),
    "alpha_l": (_AUTO, FINITE),
    "alpha_u": (_AUTO, _NONNEGATIVE),
    "coef0": (FINITE,),
    "degree": (_POWER,),
    "gamma": (_AUTO, POSITIVE),
    "kernel": (
        _one_of("rbf", "linear", "poly", "cosine", "knn", "precomputed"),
        Rule(callable, "a function of two blocks of rows"),
    ),
    "label_weight": (_number(lambda v: v > 0, "a positive number or inf"),),
    "laplacian": (_one_of("combinatorial", "symmetric", "random_walk", "geometric"),),
    "level": (_number(lambda v: 0 < v < 1, "a share between 0 and 1"),),
    "max_iter": (_NONE, _COUNT),
    "method": (_one_of("predict", "predict_proba", "decision_function"),),
    "n": (_COUNT,),
    "n_components": (_AUTO, _COUNT),
    "n_neighbors": (_COUNT,),
    "n_splits": (_number(lambda v: v >= 2, "an integer that is at least 2", Integral),),
    "norm": (POSITIVE,),
    "normalization": (_one_of("standard", "class_mass", None),),
    "order": (_POWER,),
    # From p = 36, the weight of an edge between equal scores underflows to 0.
    "p": (_number(lambda v: 1 < v <= 32, "a number above 1 and at most 32"),),
    "per_class": (_COUNT,),
    "random_state": (
        _NONE,
        _number(lambda v: v >= 0, "an integer that is at least 0", Integral),
        Rule(lambda v: isinstance(v, np.random.Generator | np.random.RandomState), "a generator"),
    ),
    "rank": (_one_of("auto", None), _COUNT),
    "reg": (_AUTO, POSITIVE),
    "selection": (_one_of("theory", "cv"),),
    "solver": (_one_of("auto", "cholesky", "eigh", "iterative"),),
    "tol": (_AUTO, _number(lambda v: 0 < v < 1, "a number between 0 and 1")),
    "verbose": (_FLAG,),
    "warm_start": (_FLAG,),
}


def check(name: str, value: Any, *rules: Rule) -> None:
    """Raise a ``ValueError`` unless one of the rules accepts the value."""
    if not any(rule.accepts(value) for rule in rules):
        allowed = " or ".join(rule.wording for rule in rules)
        raise ValueError(f"{name}={value!r} is not valid; use {allowed}.")


def check_parameters(**parameters: Any) -> None:
    """Check each parameter by its name. Those that depend on y are checked where y is read."""
    for name, value in parameters.items():
        if name not in ("class_prior", "class_weight", "unlabeled"):
            check(name, value, *_RULES[name])


def read_prior(class_prior: Any, classes: Array) -> Array | None:
    """The class shares, scaled to sum to 1. A dict or a Series is read by class name."""
    if class_prior is None:
        return None
    if (shares := _per_class(class_prior, classes)) is None:
        raise ValueError(
            f"class_prior={class_prior!r} is not valid; give one positive share for each of the "
            f"classes {classes.tolist()}, in that order."
        )
    return shares / shares.sum()


def read_class_weight(class_weight: Any, classes: Array) -> Array | str | None:
    """The weight of each class, "balanced" or None. A class that a dict lacks weighs 1."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return class_weight
    weights = None
    if hasattr(class_weight, "keys"):
        named = dict.fromkeys(classes.tolist(), 1) | dict(class_weight)
        # As in scikit-learn, a name to spare is harmless unless a class goes without.
        if len(named) == len(classes) or set(classes.tolist()) <= set(class_weight.keys()):
            weights = _per_class(named, classes)
    if weights is None:
        raise ValueError(
            f"class_weight={class_weight!r} is not valid; use None, 'balanced', or a dict of "
            f"positive weights for the classes {classes.tolist()}."
        )
    return weights


def _per_class(values: Any, classes: Array) -> Array | None:
    """One positive, finite number for each class, by name or in order; None if not that."""
    try:
        numbers = np.array(
            [values[c] for c in classes] if hasattr(values, "keys") else values, float
        )
    except (KeyError, TypeError, ValueError):
        return None
    valid = numbers.shape == classes.shape and np.all((numbers > 0) & (numbers < np.inf))
    return numbers if valid else None


def read_generator(random_state: Any) -> np.random.Generator:
    """A generator of our own, so that NumPy's global one is never touched."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)
