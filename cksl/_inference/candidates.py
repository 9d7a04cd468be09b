"""Regress the labels on one covariance C, and predict each of them from the others.

A candidate's scores are f = C[:, l] a + b, with (C_ll + s I) a + b = y and Σ a = 0. If H is the
map from y to a, leaving group g out takes H[:, g] a_g / H_gg from a, so one small inverse gives
every held-out score. The scores are then centered and scaled on a sample of the unlabeled nodes.
"""

from dataclasses import dataclass

import numpy as np

from cksl._geometry.views.base import Covariance
from cksl._inference.groups import Groups
from cksl._inference.leave_one_out import inverses, leave_out
from cksl._types import Array

_FAINTEST = 1e-4  # scores that vary less than this, beside labels of 0 and 1, are mostly rounding


@dataclass(frozen=True)
class Candidate:
    """The scores C[:, l] ``weights`` + ``offset``, which have mean 0 and mean square 1."""

    weights: Array
    offset: Array
    sample: Array  # the scores of the sample
    held_out: Array  # the scores of each judged label, from a fit without its group


def regress(covariance: Covariance, groups: Groups, judged: int) -> Candidate:
    """The candidate of a covariance whose probes are the first ``judged`` labels, then a sample."""
    own = covariance.among_sources.astype(np.float64)
    variance = max(
        own.diagonal().mean() - own.mean(), 1e-6 * own.trace(), np.finfo(np.float32).tiny
    )
    inverse = inverses(own, np.array([covariance.noise * variance]))[0]
    sums = inverse.sum(axis=0)
    inverse -= np.outer(sums, sums / sums.sum())  # what the intercept b explains
    weights, residuals = leave_out(inverse, np.eye(groups.codes[-1] + 1)[groups.codes])

    mean = covariance.at_probes[judged:].mean(axis=0, dtype=np.float64)
    centered = covariance.at_probes - mean.astype(covariance.at_probes.dtype)
    scores, member = centered @ weights.astype(centered.dtype), groups.member[:judged]
    leverage = np.einsum("ij,ij->i", centered[:judged], inverse[member])
    held_out, sample = scores[:judged] - leverage[:, None] * residuals[member], scores[judged:]
    scale = 1 / max(np.sqrt(np.vdot(sample, sample) / sample.size), _FAINTEST)
    return Candidate(scale * weights, -scale * (mean @ weights), scale * sample, scale * held_out)
