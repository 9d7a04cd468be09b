"""Classify a table in which a few rows have labels and most have none.

Names load on first use, so ``import cksl`` is quick, and scikit-learn waits for an estimator.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if find_spec("cksl._core") is None:
    raise ImportError(
        "This is cksl's source tree, which has no compiled core. Run `pip install .` in it, then "
        "start Python from another folder."
    )

if TYPE_CHECKING:
    from cksl import model_selection as model_selection
    from cksl import plot as plot
    from cksl import theory as theory
    from cksl._estimators.auto import AutoClassifier as AutoClassifier
    from cksl._estimators.centered import CenteredKernelClassifier as CenteredKernelClassifier
    from cksl._estimators.eigenmap import EigenmapClassifier as EigenmapClassifier
    from cksl._estimators.laplacian import LaplacianClassifier as LaplacianClassifier
    from cksl._estimators.p_laplacian import PLaplacianClassifier as PLaplacianClassifier
    from cksl._estimators.poisson import PoissonClassifier as PoissonClassifier
    from cksl._estimators.qlds import QLDSClassifier as QLDSClassifier
    from cksl._functions import centered_kernel as centered_kernel
    from cksl._functions import solve as solve
    from cksl._functions import solve_path as solve_path
    from cksl._functions import solve_with_norm as solve_with_norm
    from cksl._suggest import suggest as suggest

__version__ = "0.11.0"

_HOMES = {
    "AutoClassifier": "_estimators.auto",
    "CenteredKernelClassifier": "_estimators.centered",
    "EigenmapClassifier": "_estimators.eigenmap",
    "LaplacianClassifier": "_estimators.laplacian",
    "PLaplacianClassifier": "_estimators.p_laplacian",
    "PoissonClassifier": "_estimators.poisson",
    "QLDSClassifier": "_estimators.qlds",
    "centered_kernel": "_functions",
    "solve": "_functions",
    "solve_path": "_functions",
    "solve_with_norm": "_functions",
    "suggest": "_suggest",
}
_MODULES = ("model_selection", "plot", "theory")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"cksl.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'cksl' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"cksl.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES, "__version__"]
