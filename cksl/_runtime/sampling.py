"""Samples of positions, for the steps that need not see every row, and vectors to start from."""

import numpy as np

from cksl import _scan
from cksl._types import Array


def at_random(n: int, count: int, seed: np.random.Generator | int = 0) -> Array:
    """At most ``count`` of ``range(n)``, rising."""
    if n <= count:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, count, replace=False))


def noise(n: int, k: int) -> Array:
    """n × k values in [−1, 1] that are always the same, and resemble no eigenvector.

    They are a hash of the positions; seeding a generator would take longer than a small solve.
    """
    values = np.empty((n, k))
    _scan.noise(values.reshape(-1))
    return values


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


def tie_rate(values: Array) -> float:
    """The chance that two of the values, drawn at random, are equal."""
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1)) / max(len(values) ** 2, 1)


def with_every_group(groups: Array, count: int) -> Array:
    """About ``count`` positions at random, rising, with each of the ``groups`` among them."""
    return np.union1d(at_random(len(groups), count), np.unique(groups, return_index=True)[1])
