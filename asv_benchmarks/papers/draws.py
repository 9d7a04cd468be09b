"""The random draws of an experiment, with a progress bar."""

from collections.abc import Iterator

import numpy as np
from tqdm import tqdm


def generators(count: int, description: str) -> Iterator[np.random.Generator]:
    """Yield a generator for each draw, and at least two. Asking for more keeps the first ones."""
    for seed in tqdm(range(max(count, 2)), description, unit="draw", leave=False):
        yield np.random.default_rng(seed)
