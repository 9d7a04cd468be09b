"""What a decision is made from: a sample of the scores, and the share of each class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cksl._inference.shares import estimate_shares
from cksl._input.labels import Labels
from cksl._input.table import Table
from cksl._runtime.sampling import at_random, evenly
from cksl._types import Array

_MOST_SCORES = 2**14  # of more rows than the exact kernel takes, a random sample is scored
_FITTED, _FITTED_PER_CLASS = 2048, 20  # more rows would not move the decision
_MOST_VOTERS = 256  # and about as many labels; enough for a share to within three points
_LEAST_VOTERS = 10
_ANCHOR = 3  # with fewer unlabeled rows for each label, the labeled rows help to fit the decision


@dataclass(frozen=True)
class Evidence:
    """The scores of some unlabeled rows and of some labeled ones, and the classes of the latter.

    A row's own label inflates its score, so labeled rows join the population only where it must be
    ``anchored`` on them: where the unlabeled rows are few, or do not show every class.
    """

    unlabeled: Array
    labeled: Array
    codes: Array
    shares: Array  # of the classes among the unlabeled rows
    shares_are_known: bool
    anchored: bool

    @cached_property
    def population(self) -> Array:
        """The scores to fit a decision to; any labeled ones come first."""
        if not self.anchored:
            return self.unlabeled
        center, labeled = self.labeled.mean(axis=0), self.labeled
        if len(self.unlabeled) >= len(center):  # enough to show how inflated the labeled rows are
            usual, own = (np.square(rows - center).mean() for rows in (self.unlabeled, labeled))
            if 0 < 2 * usual < own:
                labeled = center + (labeled - center) * (2 * usual / own) ** 0.5
        return np.vstack([labeled, self.unlabeled])

    @cached_property
    def mean(self) -> Array:
        """Each class's mean score."""
        return np.full(len(self.population), 1 / len(self.population)) @ self.population

    @cached_property
    def deviations(self) -> Array:
        """The population less its mean, with one row per class and a last row of ones."""
        deviations = np.ones((len(self.mean) + 1, len(self.population)))
        np.subtract(self.population.T, self.mean[:, None], out=deviations[:-1])
        return deviations

    @cached_property
    def covariance(self) -> Array:
        """The covariance of the population's scores."""
        return self.deviations[:-1] @ self.deviations[:-1].T / len(self.population)

    @cached_property
    def spread(self) -> Array:
        """Each class's standard deviation; the labeled rows' where the others all score alike."""
        spread = np.sqrt(self.covariance.diagonal())
        if spread.min() > 1e-10 * abs(self.labeled).max():
            return spread
        overall = np.vstack([self.unlabeled, self.labeled]).std(axis=0)
        spread = np.where(spread > 1e-10 * overall, spread, overall)
        return np.where(spread > 0, spread, 1)


def gather(
    inliers: Table,
    labels: Labels,
    prior: Array | None,
    scores_at: Callable[[Array], Array],
    affinities_among: Callable[[Array], Array],
) -> Evidence:
    """The evidence of a table. The two functions take rows of its data."""
    others = inliers.without(inliers.position(labels.rows))
    some, k = at_random(len(labels.rows), _MOST_SCORES), len(labels.classes)
    rows = np.concatenate([labels.rows[some], others.original(at_random(others.n, _MOST_SCORES))])
    scores = scores_at(rows)
    # Spread by score, the samples are stratified and do not depend on the order of the rows.
    sizes = np.einsum("ij,ij->i", scores, scores)
    fitted = len(some) + evenly(sizes[len(some) :], max(_FITTED, _FITTED_PER_CLASS * k))
    shown, codes = evenly(sizes[: len(some)], _FITTED, labels.codes[some]), labels.codes[some]
    unlabeled, labeled = scores[fitted], scores[shown]
    del scores  # the kernel matrix is still held, so this is the peak of memory
    shares = np.full(k, 1 / k) if prior is None else prior
    if prior is None and others.n >= _LEAST_VOTERS:
        candidates = evenly(sizes[: len(some)], _MOST_VOTERS, codes)
        voters = fitted[evenly(sizes[fitted], _MOST_VOTERS)]
        affinities = affinities_among(rows[np.concatenate([candidates, voters])])
        shares = estimate_shares(affinities, codes[candidates], np.bincount(labels.codes))
    few = others.n < _ANCHOR * (len(labels.rows) + 3 * k)
    return Evidence(unlabeled, labeled, codes[shown], shares, prior is not None, few)
