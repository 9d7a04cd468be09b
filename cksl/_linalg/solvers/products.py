"""An operator in the form that the compiled iterations take."""

import numpy as np

from cksl import _iterations
from cksl._linalg.operators.base import Centered, Operator
from cksl._linalg.operators.graph import Graph
from cksl._linalg.solvers.system import System

# In vector multiply-adds per product. From the first, a lone iteration gains by sharing each
# product among threads. From the second, so do many, and Ctrl-C need not wait for a whole one.
_THREADED_WORK, _LONG_WORK = 2**19, 2**22


def product(operator: Operator, width: int, alone: bool = True) -> _iterations.Product:
    """For ``width`` columns, in an iteration that runs ``alone`` or beside others."""
    if not 0 < _work(operator, width) < (_THREADED_WORK if alone else _LONG_WORK):
        return _iterations.Callback(operator, width)
    if isinstance(operator, System):
        kernel, sigma = product(operator.inner, width, alone), operator.sigma
        diagonals = (operator.rows, operator.s, operator.e)
        scale, shift = -1 / sigma, operator.alpha / sigma
        return _iterations.System(kernel, scale, shift, operator.order, *diagonals)
    uv = None
    if isinstance(operator, Centered):
        uv, operator = np.ascontiguousarray(operator.uv.T), operator.inner
    assert isinstance(operator, Graph)
    return _iterations.Sparse(*operator.multiply.parts, width, uv)


def is_long(operator: Operator, width: int) -> bool:
    """Whether a product takes so long that groups of columns should go in turn, each threaded."""
    return _work(operator, width) >= _LONG_WORK


def _work(operator: Operator, width: int) -> int:
    """What a product costs, or 0 if it has no compiled form."""
    if isinstance(operator, System):
        return operator.order * _work(operator.inner, width) if operator.s[1] else 0
    if isinstance(operator, Centered):
        operator = operator.inner
    return operator.multiply.work(width) if isinstance(operator, Graph) else 0
