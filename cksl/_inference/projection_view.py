"""A view that the labels shape: an RBF kernel on the outputs of a ridge regression of the labels.

Classes are often bands of one weighted sum of the columns, as grades are, and that sum may hardly
vary beside the rest. Distances then miss it. The regression finds the sum, and the kernel cuts it
into bands. With a regression's few outputs as coordinates, this is projection pursuit.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cksl._geometry.kernels import Kernel
from cksl._geometry.predictors import KERNEL_BLOCK, Predictor
from cksl._geometry.scaling import Points
from cksl._geometry.views.base import Covariance, View, support
from cksl._geometry.views.column_scales import is_like_text
from cksl._geometry.views.spaces import Components, soft_normalizer
from cksl._inference.placement import Placement
from cksl._inference.probes import Probes
from cksl._input.table import Table
from cksl._linalg.solvers.small import eigh
from cksl._runtime.sampling import at_random
from cksl._runtime.state import saved
from cksl._types import Array, Rows

GAMMA, NOISE = 8, 1  # the projected rows lie in the unit ball
_LEAST_LABELS = 12  # a class; with fewer, the regression adds nothing to the other views
_MOST_CLASSES = 32  # more outputs are no fewer than the components
_WIDE = 2048  # a few dozen components hold too little of a text with more words
_COMPARED = 256  # labels, and as many rows
_RIDGES = np.logspace(1, -6, 15)  # in total variances
_FLOOR = 10  # whitening lifts no component above this many times the faintest


@saved
@dataclass(frozen=True)
class ProjectionPredictor:
    """Σ_j k(x's ``projection``, centers_j) weights_j + offset."""

    projection: Components
    kernel: Kernel
    centers: Points
    weights: Array
    offset: Array
    block = KERNEL_BLOCK

    def __call__(self, rows: Rows) -> Array:
        return self.kernel.tile(self.projection(rows), self.centers) @ self.weights + self.offset


class ProjectionView(View):
    """The view of a ``table`` from its first ``most`` labels, regressed on these ``components``.

    Each judged label is placed by a regression that did not see its class.
    """

    max_sources = 256  # so few dimensions need no more

    def __init__(self, table: Table, components: Components, probes: Probes, most: int) -> None:
        z = table.take(probes.labeled[:most], components.coordinates)
        variances, dtype = components.variances.astype(np.float64), components.axes.dtype
        labels = z.astype(np.float64), probes.codes[:most]
        slopes, left_out = ridge_regression(*labels, variances, probes.twins)
        spreads = variances @ np.square(slopes) + 1e-12
        mean, spreads = (own.astype(dtype) for own in (components.last.center @ slopes, spreads))
        last = soft_normalizer(mean, spreads, keep_lengths=True)
        axes = (components.axes @ slopes).astype(dtype)
        self.table, self.kernel = table, Kernel("rbf", last, GAMMA)
        self.projection = Components(components.space, axes, spreads, spreads.sum(), last)
        self.left_out = last(left_out[: probes.judged].astype(dtype))

    def covariances(self, sources: Any, probes: Array, classes: int) -> dict[str, Covariance]:
        nodes, averaging = support(sources, self.projection.axes.dtype)
        centers = self.table.take(nodes, self.projection)
        sample = self.table.take(probes[len(self.left_out) :], self.projection)
        own, *probed = (
            (averaging @ self.kernel.tile(centers, points)).T
            for points in (centers, self.left_out, sample)
        )
        return {"bands": Covariance(averaging @ own, np.concatenate(probed), NOISE)}

    def extend(
        self, sources: Any, weights: dict[str, Array], offset: Array
    ) -> tuple[Predictor, Array]:
        dtype = self.projection.axes.dtype
        nodes, averaging = support(sources, dtype)
        centers = self.table.take(nodes, self.projection)
        arrays = (own.astype(dtype) for own in (averaging.T @ weights["bands"], offset))
        predictor = ProjectionPredictor(self.projection, self.kernel, centers, *arrays)
        return predictor, self.table.map(predictor, predictor.block, "scores")


def suits_projection(table: Table, probes: Probes, coordinates: Array) -> bool:
    """Whether the view is worth its cost, for rows that have these coordinates in the layout.

    Between labels and rows of different batches, the regression would magnify the shift.
    """
    codes, classes = probes.codes, probes.codes.max() + 1
    if classes > _MOST_CLASSES or len(codes) < _LEAST_LABELS * classes:
        return False
    if table.p > _WIDE and is_like_text(table):
        return False
    others = probes.sample_rows[at_random(len(probes.sample_rows), _COMPARED)]
    labeled = coordinates[probes.rows[:_COMPARED]]
    return Placement.of(labeled, codes[:_COMPARED], coordinates[others]).another_batch < 0.5


def ridge_regression(
    z: Array, codes: Array, variances: Array, twins: tuple[Array, ...] = ()
) -> tuple[Array, Array]:
    """The slopes of the one-hot labels on z, and z · slopes without each label and its twins.

    The ridge is that with the highest marginal likelihood. So is the choice between z as it is and
    z whitened, by the ``variances`` that its columns have among all the rows.
    """
    n, targets = len(z), np.eye(codes.max() + 1)[codes]
    centered, targets = z - z.mean(axis=0), targets - targets.mean(axis=0)

    def fitted(scales: Array) -> tuple[float, Array]:
        """The deviance, and a root R of the inverse of the regularized Gram matrix, R Rᵀ."""
        values, axes = eigh(scales[:, None] * (centered.T @ centered) * scales)
        ridges, axes = (variances @ scales**2) * _RIDGES[:, None], scales[:, None] * axes
        shifted = np.maximum(values, 0) + ridges
        explained = (1 / shifted) @ np.square(axes.T @ (centered.T @ targets)).sum(axis=1)
        unexplained = np.maximum(np.vdot(targets, targets) - explained, 1e-9)
        deviances = (n - 1) * np.log(unexplained) + np.log(shifted / ridges).sum(axis=1)
        return deviances.min(), axes / np.sqrt(shifted[deviances.argmin()])

    whitening = (variances + _FLOOR * variances.min() + 1e-7 * variances.max()) ** -0.5
    root = min(map(fitted, (np.ones_like(variances), whitening)), key=lambda fit: fit[0])[1]
    slopes = root @ (root.T @ (centered.T @ targets))
    whitened, residuals = centered @ root, targets - centered @ slopes
    leverage = np.square(whitened).sum(axis=1, keepdims=True)
    lost = leverage * residuals / np.maximum(1 - 1 / n - leverage, 1e-6)
    for own in (labels[labels < n] for labels in twins):
        block = whitened[own] @ whitened[own].T
        others = np.eye(len(own)) - 1 / n - block
        lost[own] = block @ np.linalg.lstsq(others, residuals[own], None)[0]
    return slopes, z @ slopes - lost
