"""Samples of positions, for the steps that need not see every row."""

import numpy as np

from cksl._types import Array


def at_random(n: int, count: int, seed: np.random.Generator | int = 0) -> Array:
    """At most ``count`` of ``range(n)``, rising."""
    if n <= count:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, count, replace=False))


def evenly(keys: Array, count: int, groups: Array | None = None) -> Array:
    """About ``count`` positions, at even steps through the sorted keys.

    The sample does not depend on the order of the keys. Each of the ``groups`` gets its share,
    rounded up.
    """
    n = len(keys)
    if n <= count:
        return np.arange(n)
    if groups is None:
        return np.argsort(keys)[(2 * np.arange(count) + 1) * n // (2 * count)]
    members = np.split(np.argsort(groups), np.cumsum(np.bincount(groups))[:-1])
    return np.concatenate([own[evenly(keys[own], -(-count * len(own) // n))] for own in members])
