"""Regress the labels on each covariance C of a view, and predict each of them from the others.

A candidate's scores are f = C[:, l] a + b, with (C_ll + s I) a + b = y and Σ a = 0. If H is the
map from y to a, leaving group g out takes H[:, g] a_g / H_gg from a, so one small inverse gives
every held-out score. The scores are then centered and scaled on a sample of the unlabeled nodes.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cksl._geometry.predictors import Predictor
from cksl._geometry.views.base import Covariance, View
from cksl._inference.groups import Groups
from cksl._inference.leave_one_out import inverse_of, remove_intercept
from cksl._inference.probes import Probes
from cksl._runtime.threads import parallel_map
from cksl._types import Array

_FAINTEST = 1e-4  # scores that vary less than this, beside labels of 0 and 1, are mostly rounding


@dataclass(frozen=True)
class Candidate:
    """The scores C[:, l] ``weights`` + ``offset``, which have mean 0 and mean square 1."""

    weights: Array
    offset: Array
    sample: Array  # the scores of the sample
    held_out: Array  # the scores of each judged label, from a fit without its group


class ViewFit:
    """The ``candidates`` of a view of n nodes, from the first ``most`` labels or from all."""

    def __init__(self, view: View, probes: Probes, most: int | None, n: int) -> None:
        groups = Groups.deal(
            probes.labeled[:most], probes.codes[:most], view.max_sources, n, probes.coordinates
        )
        covariances = view.covariances(groups.averaging, probes.nodes, groups.codes[-1] + 1)
        fit = partial(regress, groups=groups, judged=probes.judged, twins=probes.twins)
        fitted = parallel_map(fit, [*covariances.values()])
        self.view, self.sources = view, groups.averaging
        self.candidates = dict(zip(covariances, fitted, strict=True))

    def extend(self, shares: Array, weight: float) -> tuple[Predictor, Array]:
        """The predictor and the nodes' scores of a weight times the candidates in these shares."""
        shares = weight * shares
        pairs = zip(self.candidates.items(), shares, strict=True)
        weights = {name: share * own.weights for (name, own), share in pairs}
        offset = shares @ [own.offset for own in self.candidates.values()]
        return self.view.extend(self.sources, weights, offset)


def regress(
    covariance: Covariance, groups: Groups, judged: int, twins: tuple[Array, ...] = ()
) -> Candidate:
    """The candidate of a covariance whose probes are the first ``judged`` labels, then a sample."""
    own = covariance.among_sources
    prior = own.diagonal().mean(dtype=np.float64)
    least = max(1e-6 * prior * len(own), float(np.finfo(np.float32).tiny))
    variance = max(prior - own.mean(dtype=np.float64), least)
    inverse = inverse_of(own, covariance.noise * float(variance) / np.bincount(groups.member))
    remove_intercept(inverse)
    # The targets are one-hot, and each class's groups lie together.
    weights = np.add.reduceat(inverse, np.flatnonzero(np.diff(groups.codes, prepend=-1)), axis=1)
    residuals = weights / inverse.diagonal()[:, None]

    mean = covariance.at_probes[judged:].mean(axis=0, dtype=np.float64)
    centered = covariance.at_probes - mean.astype(covariance.at_probes.dtype)
    scores, member = centered @ weights.astype(centered.dtype), groups.member[:judged]
    leverage = np.einsum("ij,ij->i", centered[:judged], inverse[member].astype(centered.dtype))
    held_out, sample = scores[:judged] - leverage[:, None] * residuals[member], scores[judged:]
    for labels in twins:
        rows, out = labels[labels < judged], groups.member[labels[labels < len(groups.member)]]
        lost = np.linalg.lstsq(inverse[np.ix_(out, out)], weights[out], None)[0]
        held_out[rows] = scores[rows] - centered[rows] @ inverse[:, out] @ lost
    scale = 1 / max(np.sqrt(np.vdot(sample, sample) / sample.size), _FAINTEST)
    return Candidate(scale * weights, -scale * (mean @ weights), scale * sample, scale * held_out)
