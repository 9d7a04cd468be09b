"""How much each column tells of the classes: by itself, or together with the others.

Each result has a row from all the labels, and then one without each of the first ``judged``.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform

from cksl import _lapack
from cksl._inference.groups import ranks_within
from cksl._inference.leave_one_out import remove_intercept
from cksl._runtime.threads import parallel_map
from cksl._types import Array

KEPT_COLUMNS = 48
_SPREAD_HANDICAP = 3  # times what chance gives, since classes differ in their means more often
_WINDOWS, _WINDOW = 3, 160  # a step costs the cube of a window's labels, and more gain little
_STEPS, _FIRST_STEP = 8, 0.9  # in the logs of the weights
_SPARSITY = 1  # the prior's log is −this · Σ √weight
_FIRST_NOISE, _LEAST_NOISE = 0.5, 0.02
_NEGLIGIBLE = 0.01  # beside the largest weight


def relevances(z: Array, codes: Array, judged: int) -> Array:
    """How much the classes differ in each column: in their means, or else in their spreads."""
    distances = abs(z - z.mean(axis=0))
    distances *= z.std(axis=0) / (distances.std(axis=0) + 0.1)
    by_mean, by_spread = (_fisher_ratios(own, codes, judged) for own in (z, distances))
    return np.maximum(by_mean, by_spread - _SPREAD_HANDICAP * codes.max() / len(z))


def _fisher_ratios(z: Array, codes: Array, judged: int) -> Array:
    """Each column's variance between classes over that within: of all labels, then without each.

    The variance within is averaged with the 1 that the column has among all rows. A rare flag that
    falls on two labels of one class by chance has much of both kinds.
    """
    n, counts = len(z), np.bincount(codes)[:, None]
    z = z - z.mean(axis=0, dtype=np.float64)
    sums = sparse.csr_array((np.ones(n), (codes, np.arange(n)))) @ z
    by_class, squares = sums**2 / counts, np.square(z).sum(axis=0)
    z, own = z[:judged], codes[:judged]
    own_without = (sums[own] - z) ** 2 / np.maximum(counts[own] - 1, 1)
    total = by_class.sum(axis=0)
    between = np.vstack([total, total - by_class[own] + own_without - z**2 / max(n - 1, 1)]) / n
    whole = np.vstack([squares, squares - z**2 * n / max(n - 1, 1)]) / n
    return 2 * between / (1 + whole - between)


def powers(relevance: Array, power: float) -> Array:
    """Weights from ``relevances``, that sum to 1 in a row and fall to 0 at the last kept column."""
    cut = 1e-4  # rounding is no relevance
    if relevance.shape[1] > KEPT_COLUMNS:
        cut += np.partition(relevance, -KEPT_COLUMNS - 1, axis=1)[:, [-KEPT_COLUMNS - 1]]
    weights = np.maximum(relevance - cut, 0)
    np.power(weights, power, out=weights, where=weights > 0)
    return weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)


def learned(z: Array, nodes: Array, codes: Array, judged: int) -> Array:
    """The weights under which a Gaussian process finds the labels likeliest.

    That finds a column which matters only beside another, and drops one which repeats another.
    They are the mean over a few windows of labels, and a label's own over those without its node.
    """
    # The labels are in random order. Of very many, every class gives about as many.
    distinct = np.flatnonzero(ranks_within(nodes) == 0)
    in_turns = np.argsort(ranks_within(codes[distinct]), kind="stable")
    chosen = distinct[np.sort(in_turns[: _WINDOWS * _WINDOW])]
    size = min(len(chosen) * (_WINDOWS - 1) // _WINDOWS, _WINDOW)
    windows = [np.roll(chosen, -(i * len(chosen) // _WINDOWS))[:size] for i in range(_WINDOWS)]
    found = np.array(parallel_map(lambda own: _likeliest(z[own], codes[own]), windows))
    unseen = np.array([~np.isin(nodes[:judged], nodes[own]) for own in windows]).T
    mean = found.mean(axis=0)
    mean *= mean >= max(_NEGLIGIBLE * mean.max(), np.sort(mean)[-KEPT_COLUMNS:][0])
    return np.vstack([mean, unseen @ found / unseen.sum(axis=1, keepdims=True)])


def _likeliest(z: Array, codes: Array) -> Array:
    """Climb the marginal likelihood of K + noise · I, by the signs of its gradient (Rprop)."""
    codes, weights = np.unique(codes, return_inverse=True)[1], np.zeros(z.shape[1])
    relevance = np.sqrt(np.maximum(relevances(z, codes, 0)[0], 1e-9))
    kept = np.argsort(-relevance, kind="stable")[:KEPT_COLUMNS]
    start = (relevance[kept] / relevance[kept].sum() + 1 / len(kept)) / 2

    z, (first, second) = z[:, kept], np.triu_indices(len(z), 1)
    differences, targets = abs(z[first] - z[second]), np.eye(codes.max() + 1)[codes]
    logs = np.log(np.append(start, _FIRST_NOISE))
    steps, last = np.full(len(logs), _FIRST_STEP), np.zeros(len(logs))
    for _ in range(_STEPS):
        gradient = _gradient(differences, targets, np.exp(logs))
        steps = np.minimum(steps * np.where(gradient * last < 0, 0.5, 1.1), 1.5 * _FIRST_STEP)
        logs, last = logs + steps * np.sign(gradient), gradient
        logs[-1] = max(logs[-1], np.log(_LEAST_NOISE))
    weights[kept] = np.exp(logs[:-1])
    return weights


def _gradient(differences: Array, targets: Array, parameters: Array) -> Array:
    """Of twice the log-posterior, in the logs of the weights and of the noise, which comes last.

    ``differences`` has a row for each pair of labels. The mean and the scale are at their best.
    """
    weights, noise = parameters[:-1], parameters[-1]
    kernel = np.exp(differences @ -weights.astype(differences.dtype))
    inverse = squareform(kernel.astype(np.float64))
    np.fill_diagonal(inverse, 1 + noise)
    _lapack.invert(inverse)
    remove_intercept(inverse)
    solved = inverse @ targets
    by_entry = solved @ solved.T * (len(targets) / (np.vdot(solved, targets) + 1e-9)) - inverse
    by_pair = squareform(by_entry, checks=False).astype(kernel.dtype) * kernel
    by_weight = -2 * (by_pair @ differences) * weights - _SPARSITY * np.sqrt(weights)
    return np.append(by_weight, noise * by_entry.trace())
