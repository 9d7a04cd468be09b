"""Self-training: a linear discriminant in the layout, fitted to the classes that the views predict.

Those predictions are noisy, but there are thousands. They place each class's center, and show in
which directions a class varies, far better than a few labels can. That pays where the classes are
round clusters, as in text and embeddings, and not where they are curved.
"""

import math

import numpy as np
from scipy.special import expit

from cksl._geometry.predictors import Predictor
from cksl._geometry.views import kernel
from cksl._geometry.views.build import Features, Views
from cksl._geometry.views.layout import LayoutPredictor
from cksl._inference.result import HeldOut
from cksl._inference.selector import soft_hits
from cksl._runtime.rows import softmax
from cksl._types import Array

SHARPNESS = 5  # logits of the predicted classes, per standard deviation of the scores
SHRINKAGE = 0.3  # of the covariance within the classes, toward a multiple of the identity
MOST_WEIGHT = 0.5  # it draws the classes toward equal sizes, so the views must show their shares
_KERNELS = tuple(kernel.SMOOTHED_FILTERS)  # how the names of their candidates end


def weight_of(settings: dict[str, float]) -> float:
    """The discriminant's share of the scores."""
    return MOST_WEIGHT * float(expit(settings["weight"]))


class Discriminant:
    """Fitted to some ``rows`` whose ``blend`` of the views has mean 0.

    Its own scores there, ``sample``, have mean 0 and about the blend's size.
    """

    def __init__(self, views: Views, features: Features, rows: Array, blend: Array) -> None:
        self.views, self.features, self.blend, self.size = views, features, blend, _size(blend)
        z = self._coordinates(rows).astype(np.float64)
        z -= (mean := z.mean(axis=0))
        memberships = softmax(SHARPNESS / self.size * blend.astype(np.float64))
        sums = z.T @ memberships
        centers = sums / (memberships.sum(axis=0) + 1)
        within = z.T @ z - centers @ sums.T
        within.flat[:: len(mean) + 1] += SHRINKAGE * within.trace() / len(mean) + 1e-9
        slopes = np.linalg.solve(within, centers)
        slopes -= slopes.mean(axis=1, keepdims=True)
        # Each class keeps the spread that it has in the blend, which is a clue to its share.
        slopes *= blend.std(axis=0) / ((z @ slopes).std(axis=0) + 1e-20)
        slopes -= slopes.mean(axis=1, keepdims=True)
        self.slopes, self.offset, self.sample = slopes, -mean @ slopes, z @ slopes

    @property
    def slope(self) -> float:
        """How much its scores rise with the blend's, on the mean."""
        return float(np.vdot(self.sample, self.blend)) / self.blend.size / self.size**2

    def traits(self, held_out: HeldOut, weights: dict[str, float]) -> dict[str, float]:
        """Signs that it suits the task. ``weights`` are those of the candidates in the blend."""
        own = self._coordinates(held_out.rows) @ self.slopes + self.offset
        ours, theirs = (soft_hits(x / self.size, held_out.codes) for x in (own, held_out.scores))
        gains = ours - theirs  # flattered, since each label has shaped the predictions around it
        lead = float(gains.sum()) / math.sqrt(gains @ gains + 1)  # in standard errors
        kernels = sum(w for name, w in weights.items() if name.endswith(_KERNELS))
        components = self.features.layout.spaces[-1]
        return {
            "advantage": math.asinh(lead),
            "kernels": math.log(kernels + 0.03) + 1,
            "captured": 2 * (float(components.variances.sum()) / components.total - 0.7),
            "given": float(self.views.smoothed is not None),
        }

    def extend(self, weight: float) -> tuple[Predictor, Array]:
        """The predictor of its scores times a weight, and those on the nodes."""
        views, nodes = self.views, self.views.nodes
        slopes, offset = ((weight * own).astype(np.float32) for own in (self.slopes, self.offset))
        scores = self._coordinates(slice(None)) @ slopes + offset
        if views.interpolate is not None:
            return views.interpolate(scores), scores
        return LayoutPredictor(self.features.layout, slopes, offset), scores[nodes.rows()]

    def _coordinates(self, rows: Array | slice) -> Array:
        own, smoothed = self.features.coordinates, self.views.smoothed
        return own[rows] if smoothed is None else np.hstack([own[rows], smoothed[rows]])


def _size(scores: Array) -> float:
    return math.sqrt(np.vdot(scores, scores) / scores.size) + 1e-20
