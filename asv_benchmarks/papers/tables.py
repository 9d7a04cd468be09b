"""Markdown for tables of results."""

from collections.abc import Iterable, Sequence

import numpy as np


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose first column names the rows."""
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def cell(draws: np.ndarray, published: float | None = None) -> str:
    """Return the mean over the draws ± its standard error, then the published figure if any."""
    ours = f"{draws.mean():.1f} ± {draws.std(ddof=1) / np.sqrt(len(draws)):.1f}"
    return ours if published is None else f"{ours} ({published:.1f})"
