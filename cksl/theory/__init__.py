"""Large-dimensional theory: the accuracy to expect of a method, before running it.

The data are two Gaussian classes with a shared covariance, and the numbers of rows and of features
are large together. docs/theory.md has the formulas and the symbols.

Examples
--------
>>> from cksl.theory import MixtureModel
>>> model = MixtureModel(n_features=500, n_labeled=100, n_unlabeled=900, distance=2.5)
>>> print(f"{model.supervised_accuracy():.3f} -> {model.optimal_accuracy():.3f}")
0.729 -> 0.840
"""

from cksl.theory._estimates import estimate_mixture, estimate_qlds_scores
from cksl.theory._mixture import MixtureModel
from cksl.theory._qlds import qlds_scores
from cksl.theory._scores import ScoreDistribution
from cksl.theory._spectrum import bulk_edges, marchenko_pastur, stieltjes

__all__ = [
    "MixtureModel",
    "ScoreDistribution",
    "bulk_edges",
    "estimate_mixture",
    "estimate_qlds_scores",
    "marchenko_pastur",
    "qlds_scores",
    "stieltjes",
]
