"""Axes along which neighbors differ alike: a discriminant analysis that needs no labels.

Nearest neighbors are mostly of one class, so their differences show how a class varies. Dividing by
that variation shrinks a nuisance that many columns share, such as size or brightness, and lifts the
faint contrasts between those columns that tell the classes apart.

Neighbors seldom differ in an indicator, whether or not it says anything of their class. Left alone,
the indicators would take over the metric, so they count as varying much within a class.
"""

import numpy as np

from cksl._geometry.neighbors import Neighbors
from cksl._geometry.scaling import Points
from cksl._geometry.views.spaces import Components, soft_normalizer
from cksl._linalg.solvers.small import eigh
from cksl._runtime.rows import squared_norms
from cksl._types import Array

AXES = 40
ROUNDS = 2  # each finds better neighbors for the next
NEIGHBORS = 6
ROWS_PER_AXIS = 8
POWER = 0.75  # of the variances that divide; a half would just whiten the differences
GLOBAL_RIDGE, LOCAL_RIDGE = 0.003, 0.05  # in mean variances, so that no axis grows without bound
INDICATOR_NOISE = 8  # in its own variances; the numbers beside it then shape the metric
_FLAT_RUN, _FAINT = 12, 0.05  # noise is so many alike components, this far under the first
_SAMPLE = 1024
_SHELLS = 4  # in each standard deviation of the rows' lengths


def local_components(
    principal: Components, coordinates: Array, indicators: Array
) -> tuple[Components, Points]:
    """The top components in the local metric, and the points of some rows in them.

    ``coordinates`` has those rows along the ``principal`` axes. ``indicators`` is a mask of the
    columns.
    """
    variances, mean = principal.variances.astype(np.float64), principal.last.center
    sample = _sample(coordinates - mean)
    loadings = principal.axes[indicators].astype(np.float64)
    noise = INDICATOR_NOISE * loadings.T * (np.square(loadings) @ variances) @ loadings
    axes = np.diag((variances + GLOBAL_RIDGE * variances.mean()) ** -0.5)
    # Whitened in nearly as many dimensions as there are rows, all rows would be equally far apart.
    # A floor of noise would be lifted until it hid the rest.
    count = min(len(sample) // ROWS_PER_AXIS, _above_noise(principal, len(sample)))
    axes = axes[:, : max(count, 2)]
    for _ in range(ROUNDS):
        scatter = _local_scatter(sample @ axes.astype(sample.dtype))
        values, turn = eigh(scatter + axes.T @ noise @ axes)
        axes = axes @ turn * (values / values.mean() + LOCAL_RIDGE) ** -POWER

    values, turn = eigh(axes.T * variances @ axes)
    variances = np.maximum(values[::-1][:AXES], 0).astype(mean.dtype)
    axes = (axes @ turn[:, ::-1][:, :AXES]).astype(mean.dtype)
    # Unit length would merge small classes that lie one behind the other, far from the mean.
    last = soft_normalizer(mean @ axes, variances, keep_lengths=not principal.space.last.unit)
    local = Components(principal.space, principal.axes @ axes, variances, variances.sum(), last)
    return local, last(coordinates @ axes)


def _above_noise(principal: Components, rows: int) -> int:
    """How many components come before a floor of white noise, or all if there is no such floor."""
    variances = principal.variances
    # Sampling alone sets the eigenvalues of white noise this far apart (Marchenko and Pastur).
    step = 8 / np.sqrt(len(principal.axes) * rows)
    flat = variances[:-_FLAT_RUN] < (1 + _FLAT_RUN * step) * variances[_FLAT_RUN:]
    faint = variances[:-_FLAT_RUN] < _FAINT * variances[0]
    floor = np.flatnonzero(flat & faint)
    return int(floor[0]) if len(floor) else len(variances)


def _sample(z: Array) -> Array:
    """The rows in thin shells: much the same ones if the rows are shuffled, or a few are added."""
    lengths = np.sqrt(squared_norms(z))
    phases = lengths * (_SHELLS / (lengths.std() + 1e-3 * lengths.mean())) % 1
    return z[np.sort(np.argpartition(phases, min(_SAMPLE, len(z) - 1))[:_SAMPLE])]


def _local_scatter(z: Array) -> Array:
    """The covariance of the differences between neighbors."""
    norms = squared_norms(z)
    z = z / np.sqrt(norms + norms.mean())[:, None]  # or a few far rows would outweigh the rest
    points = Points.of(z)
    squares, indices = Neighbors(points).among_themselves(min(NEIGHBORS, len(z) - 1))
    # The weights fall to 0 at the last neighbor, so it does not matter who wins a tie for it.
    weights = np.maximum(1 - squares / np.maximum(squares[:, -1:], 1e-12), 0)
    differences = (z[indices] - z[:, None]).reshape(-1, z.shape[1])
    rounding = (1e-4 * squares.sum() + 1e-12) / z.shape[1]  # all that is left on a regular grid
    scatter = differences.T * weights.ravel() @ differences + rounding * np.eye(z.shape[1])
    return scatter * (2 * norms.mean() / (weights.sum() + 1))  # in the units that z came in
