"""Where to start labeling."""

from typing import Any

from cksl._geometry.encoding import encoded
from cksl._geometry.used_columns import narrowed, used_columns
from cksl._inference.first_rows import first_rows
from cksl._input.parameters import check_parameters, read_generator
from cksl._input.table import is_dask
from cksl._runtime.threads import own_threads
from cksl._types import Array


def suggest(X: Any, n: int, *, random_state: Any = 0) -> Array:
    """Return the positions of the n rows to label first, when no row has a label yet.

    Each is typical of many rows that no earlier pick is like, so a few picks find most classes.
    Three for each class that you expect is a good start. Then fit, and ask the model's ``suggest``.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n_samples, n_features)
        The rows, in any form that ``AutoClassifier`` takes.
    n : int
        How many rows to pick.
    random_state : int, generator or None
        Draws the 4,096 rows that stand for a larger table. Picks past those are at random.

    Returns
    -------
    ndarray of shape (n,)
        Positions in X, the best first. For a DataFrame, use them with ``iloc``.

    Examples
    --------
    >>> import cksl
    >>> from sklearn.datasets import load_digits
    >>> X, digits = load_digits(return_X_y=True)
    >>> len(set(digits[cksl.suggest(X, 20)]))
    10
    """
    check_parameters(n=n, random_state=random_state)
    with own_threads():
        table = encoded(X)
        if is_dask(table.data):
            raise ValueError("X is a Dask array; pass X.compute(), or a sample of its rows.")
        if n > table.n:
            raise ValueError(f"n={n} is not valid: X has {table.n} rows.")
        return first_rows(narrowed(table, used_columns(table)), n, read_generator(random_state))
