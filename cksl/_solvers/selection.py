"""Choose the centered kernel's α and QLDS's (α_l, α_u) from the labels alone.

Candidates are judged by how well their held-out predictions correlate with the labels, class by
class. One Krylov space or Chebyshev sweep from the labeled rows serves the whole grid.
"""

import math
from functools import partial

import numpy as np

from cksl._operators.base import Operator
from cksl._solvers.filters import Chebyshev, Filter, Filters, Ritz
from cksl._solvers.held_out import held_out
from cksl._types import Array

# α = (1 + t) · top(K), for these t.
GAPS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
ALPHAS_L = np.array([0, 0.3, 1, 3, 10, 100, 1e3, 1e4])
ALPHAS_U = np.array([0, 0.25, 0.5, 0.75, 0.9, 1])

_MOST_FITTED = 64  # each label that is fitted costs one column of every product
_MOST_SEEN = 1024  # the others only check the predictions, which costs next to nothing
_MOST_CLASSES = 16
_GRAPH_GAP = 0.003  # a closer pole would need more Chebyshev terms than it repays
# With two classes the top eigenvector is so often the answer that another candidate must beat it
# by this much in log-likelihood.
_LEAD = 4


class Trial:
    """A sample of the labels, and the functions of K / top at their rows."""

    def __init__(
        self, kernel: Operator, spectrum: tuple[float, float], rows: Array, targets: Array
    ) -> None:
        self.top = top = spectrum[1]
        codes = targets.argmax(axis=1)
        order, count = _sample(kernel, rows, targets, codes)
        self.classes = targets.shape[1]
        one_hot = codes[order, None] == np.unique(codes[order])
        self.targets = one_hot - one_hot[:count].mean(axis=0)
        # A class's only label cannot be predicted without itself, and one class alone has no rival.
        self.judged = one_hot.sum(axis=0) > 1
        self.judged &= self.judged.sum() > 1
        self.filters: Filters
        if kernel.sparse:
            interval = (spectrum[0] - 0.05 * (top - spectrum[0]), top)
            degree = int(2 * math.sqrt((top - interval[0]) / (_GRAPH_GAP * top)))
            self.filters = Chebyshev(kernel, rows[order], count, interval, degree)
        else:
            self.filters = Ritz(kernel, rows[order], count, min(3 + 64 // count, 12))
        self.least_gap = _GRAPH_GAP if kernel.sparse else 1e-5

    def predict(self, function: Filter, noises: Array) -> Array:
        """Held-out predictions under the covariance ``function``(K / top), for each noise."""
        covariance = self.filters.covariance(lambda values: function(values / self.top))
        return held_out(covariance, self.targets, noises)[0]

    def correlation(self, predictions: Array) -> Array:
        """The mean over classes of the correlation between predictions and labels."""
        u, y = _standardized(predictions), _standardized(self.targets)
        return (u * y).mean(axis=-2)[..., self.judged].mean(axis=-1)

    def accuracy(self, predictions: Array) -> Array:
        """The share of labels that the standardized predictions get right."""
        winners = _standardized(predictions).argmax(axis=-1)
        return np.mean(winners == self.targets.argmax(axis=1), axis=-1)

    def log_weight(self, predictions: Array) -> Array:
        """The log-likelihood of two Gaussians with the separation that the correlation implies."""
        r = np.minimum(self.correlation(predictions), 0.99)
        return -len(self.targets) / 2 * np.log1p(-r * abs(r))


def choose_alpha(trial: Trial, order: int, label_weight: float) -> float:
    """α / top(K) for the centered kernel, whose covariance is (I − K/α)^−order."""
    gaps = GAPS[(trial.least_gap <= GAPS) & (GAPS**order >= 1e-8)]
    if not len(gaps):
        return 1 + GAPS[-3]
    if not trial.judged.any():
        return 1 + (gaps[0] if trial.classes == 2 or trial.least_gap == _GRAPH_GAP else 1)

    def log_weight(alpha: float) -> float:
        # The identity in C acts as noise, so it moves there.
        noise = np.array([1 + alpha**order / label_weight])
        return trial.log_weight(trial.predict(lambda v: (1 - v / alpha) ** -order - 1, noise))[0]

    weights = np.array([log_weight(1 + gap) for gap in gaps])
    return 1 + gaps[np.argmax(weights)]


def choose_qlds(
    trial: Trial, reg: float, alphas_l: Array, alphas_u: Array, selection: str
) -> tuple[float, float]:
    """The best pair on the grid, for λ = reg · top(K). The covariance is K (λ − α_u K)⁻¹."""
    pairs, merits = [], []
    for alpha_u in alphas_u:
        pole = max(reg, alpha_u * (1 + trial.least_gap))
        # With both weights at 0 the noise is infinite; any large value ranks the rows alike.
        noises = 1 / np.maximum(alphas_l + alpha_u, 1e-6)
        predictions = trial.predict(partial(_qlds_covariance, pole, alpha_u), noises)
        pairs += [(float(alpha_l), float(alpha_u)) for alpha_l in alphas_l]
        if not trial.judged.any():
            merits.append(np.zeros(len(alphas_l)))
        elif selection == "cv":  # the correlation only breaks ties
            merits.append(trial.accuracy(predictions) + 1e-4 * trial.correlation(predictions))
        else:
            merits.append(trial.log_weight(predictions))
    merit = np.concatenate(merits)
    usual = (0.0, max(alphas_u)) if trial.classes == 2 else (10.0, 0.5)
    if usual in pairs:
        merit[pairs.index(usual)] += _LEAD if trial.classes == 2 and selection == "theory" else 1e-9
    return pairs[np.argmax(merit)]


def _qlds_covariance(reg: float, alpha_u: float, values: Array) -> Array:
    return values / (reg - alpha_u * values)


def _standardized(values: Array) -> Array:
    centered = values - values.mean(axis=-2, keepdims=True)
    return centered / np.maximum(np.sqrt((centered**2).mean(axis=-2, keepdims=True)), 1e-150)


def _sample(kernel: Operator, rows: Array, targets: Array, codes: Array) -> tuple[Array, int]:
    """The labels to look at, and how many of the first are to be fitted.

    They are spread evenly over how typical they are of their class, so that the sample does not
    depend on the order of the rows or the names of the classes.
    """
    if len(rows) <= _MOST_FITTED:
        return np.arange(len(rows)), len(rows)
    padded = np.zeros((kernel.n, targets.shape[1]))
    padded[rows] = targets
    typical = kernel.product(padded)[rows, codes]
    counts = np.bincount(codes)
    classes = np.lexsort((np.bincount(codes, typical), -counts))[:_MOST_CLASSES]
    classes = classes[counts[classes] > 0]
    fitted, others = [], []
    for code in classes:
        members = np.flatnonzero(codes == code)
        members = members[np.argsort(typical[members])]
        members = members[_evenly(len(members), _MOST_SEEN // len(classes))]
        chosen = _evenly(len(members), _MOST_FITTED // len(classes))
        fitted.append(members[chosen])
        others.append(np.delete(members, chosen))
    return np.concatenate(fitted + others), sum(map(len, fitted))


def _evenly(n: int, count: int) -> Array:
    count = min(n, count)
    return (2 * np.arange(count) + 1) * n // (2 * count)
