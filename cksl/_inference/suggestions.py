"""Pick rows to label: those that stand for many doubtful rows which no label stands for yet.

With a Gaussian similarity k, the picks and the labels together cover row i by max_j k(i, j). Each
pick is the row that most raises Σ_i doubt_i · cover_i, so a batch spreads out by itself.
"""

import numpy as np

from cksl import _core
from cksl._geometry.scaling import Points
from cksl._runtime.sampling import at_random
from cksl._runtime.threads import parallel_map, spans
from cksl._types import Array

_POOL = 2048  # rows to pick among and to cover; the similarities take its square
_TILE = 64  # rows whose similarities stay in cache
_WIDTH = 0.8  # of k, in median squared distances to the nearest label; set on the accuracy suite


def suggest(layout: Array, probabilities: Array, labeled: Array, count: int) -> Array:
    """``count`` unlabeled rows, best first. ``layout`` gives each row its coordinates."""
    unlabeled = np.delete(np.arange(len(layout)), labeled)
    pool = unlabeled[at_random(len(unlabeled), _POOL)]
    known = labeled[at_random(len(labeled), 4 * _POOL)]

    rows = np.asarray(layout[np.concatenate([pool, known])], np.float64)
    rows -= np.median(rows, axis=0)
    rows = np.clip(rows / (np.median(abs(rows)) or 1), -1e6, 1e6).astype(np.float32)
    points = Points.of(rows)
    own, labels = points[: len(pool)], points[len(pool) :]
    squares = own.squares(labels).min(axis=1)
    gamma = 1 / (_WIDTH * float(np.median(squares) or squares.mean() or 1))

    doubt = _doubt(probabilities[pool]).astype(np.float32)
    picks = pool[greedy_cover(own, gamma, np.exp(-gamma * squares), doubt, min(count, len(pool)))]
    if count > len(pool):
        rest = np.setdiff1d(unlabeled, pool)
        picks = np.concatenate([picks, rest[np.argsort(-_doubt(probabilities[rest]))]])
    return picks[:count]


def _doubt(probabilities: Array) -> Array:
    second, first = np.sort(np.asarray(probabilities), axis=1)[:, -2:].T
    return 1 - first + second + 1e-6


def greedy_cover(points: Points, gamma: float, cover: Array, doubt: Array, count: int) -> list[int]:
    """The greedy picks. A gain can only fall, so only the leader's is brought up to date."""
    similarity = np.empty((len(points), len(points)), points.norms.dtype)

    def first_gains(rows: slice) -> Array:
        tile = points[rows].dots(points, out=similarity[rows])
        _core.rbf(tile, points.norms[rows], points.norms, gamma)
        return np.maximum(tile - cover, 0) @ doubt

    gains = np.concatenate(parallel_map(first_gains, spans(len(points), _TILE)))
    picks: list[int] = []
    while len(picks) < count:
        leader = int(gains.argmax())
        gains[leader] = np.maximum(similarity[leader] - cover, 0) @ doubt
        if gains.argmax() == leader:
            cover, gains[leader] = np.maximum(cover, similarity[leader]), -1
            picks.append(leader)
    return picks
