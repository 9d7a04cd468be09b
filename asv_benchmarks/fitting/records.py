"""Run the estimators once, and keep what each step needs to be replayed under other settings.

A record has the ``traits`` of its task, and gives the residuals of its probabilities, whose squares
add up to the Brier score.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from unittest import mock

import numpy as np
from sklearn.base import clone

import cksl
from asv_benchmarks.datasets import load
from asv_benchmarks.fitting.cases import GRAPHS, weighted_cases
from asv_benchmarks.suite.wide import Case
from cksl._estimators import base
from cksl._inference import ensemble
from cksl._inference.calibration import Calibration
from cksl._inference.score_sample import ScoreSample
from cksl._inference.share_clues import match_shares
from cksl._inference.weights import Merits
from cksl._input.rows import softmax
from cksl._runtime.sampling import evenly

Settings = dict[str, float]
Residuals = Callable[[Settings], np.ndarray]

# The estimators whose scores each table of the decision is fitted on. They take the cases in turn.
MODELS = {
    "decision, views": [cksl.AutoClassifier()],
    "decision, held out": [cksl.CenteredKernelClassifier(), cksl.QLDSClassifier()],
    "decision": [
        cksl.PoissonClassifier(),
        cksl.LaplacianClassifier(),
        cksl.EigenmapClassifier(),
        cksl.CenteredKernelClassifier(alpha=1.1),
        cksl.LaplacianClassifier("rbf"),
    ],
}


def _rows_for(classes: int) -> int:
    """As many rows as keep a replay quick."""
    return int(np.clip(3000 / classes, 150, 500))


def _brier(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Rows of a class that has no label are left out: no setting could get them right."""
    known = np.flatnonzero(truth >= 0)
    residuals = probabilities[known]
    residuals[np.arange(len(known)), truth[known]] -= 1
    return residuals.ravel() / np.sqrt(max(len(known), 1))


@dataclass
class Record:
    """What all records have."""

    source: str
    situation: str
    budget: int
    weight: float
    truth: np.ndarray


@dataclass
class WeightsRecord(Record):
    """One fit's candidates. Their blend is judged at the true shares and its best sharpness."""

    merits: Merits
    scores: np.ndarray  # candidates × rows × classes

    @property
    def traits(self) -> Settings:
        return self.merits.traits

    def residuals_near(self, settings: Settings) -> Residuals:
        scores, (_, n, k) = self.scores.astype(np.float32), self.scores.shape
        shares = (np.bincount(self.truth, minlength=k) + 0.1) / (n + 0.1 * k)

        def blend(settings: Settings) -> np.ndarray:
            weights = self.merits.weights(settings)[0]
            weights /= np.sqrt(weights @ self.merits.correlations @ weights + 1e-9)
            return (weights.astype(np.float32) @ scores.reshape(len(scores), -1)).reshape(n, k)

        def at(sharpness: float, blended: np.ndarray = blend(settings).astype(float)) -> tuple:  # noqa: B008
            offset = match_shares(sharpness * blended, np.full(n, 1 / n), shares)
            residuals = _brier(softmax(sharpness * blended + offset), self.truth)
            return residuals @ residuals, sharpness, offset

        _, sharpness, offset = min(map(at, (0.5, 1.2, 2.5)), key=lambda found: found[0])
        return lambda settings: _brier(softmax(sharpness * blend(settings) + offset), self.truth)


@dataclass
class DecisionRecord(Record):
    """The sample of scores of one fit."""

    sample: ScoreSample
    radius: float | None
    told: bool = False  # the true shares

    def __post_init__(self) -> None:
        sizes = np.bincount(self.truth[self.truth >= 0], minlength=len(self.sample.counts)) + 0.1
        prior = sizes / sizes.sum() if self.told else None
        if self.situation == "random" and self.budget >= 20:
            # Any Brier score is small beside a rare class, so it is judged beside the share's own.
            shares = sizes / sizes.sum()
            self.weight *= min((1 - 1 / len(sizes)) / (1 - shares @ shares), 5)
        self.calibration = Calibration(self.sample, self.radius, prior)
        self.traits = self.calibration.traits
        # The traits have seen all the rows. The offsets make do with some, spread by their scores.
        own, most = self.calibration, _rows_for(len(self.sample.counts))
        kept = np.arange(len(own.scores))
        if len(own.scores) == len(self.truth):
            kept = evenly(np.square(own.scores).sum(axis=1), most)
            own.scores = own.scores[kept]
            own.row_weights = np.full(len(kept), 1 / len(kept))
        self.kept = kept[kept < len(self.truth)]

    def residuals_near(self, settings: Settings) -> Residuals:
        scores, truth = self.sample.unlabeled[self.kept], self.truth[self.kept]
        return lambda settings: _brier(
            self.calibration.decide(settings).probabilities(scores), truth
        )


def _fits(
    source: str, models: list, spied: list[tuple[Any, str]]
) -> Iterator[tuple[Case, float, list]]:
    """Fit each case of a source. Yield the first argument and the result of each spied call."""
    given = source in GRAPHS and isinstance(models[0], cksl.AutoClassifier)
    features = (
        None if not given or source[-2] == " " else load(source.removeprefix("graph "), "f")[0]
    )
    if source in GRAPHS and not given:
        models = [clone(model).set_params(kernel="precomputed") for model in models]
        models = [model for model in models if not isinstance(model, cksl.QLDSClassifier)]
    models = [clone(model).set_params(warm_start=True, unlabeled=-1) for model in models]
    calls: list = []

    def spy(function: Callable) -> Callable:
        return lambda *a, **k: calls.append((a[0], function(*a, **k))) or calls[-1][1]

    with warnings.catch_warnings(action="ignore"):
        for i, (case, weight) in enumerate(weighted_cases(source)):
            calls.clear()
            patches = [mock.patch.object(*where, spy(getattr(*where))) for where in spied]
            for patch in patches:
                patch.start()
            try:
                # The irregular step gives each model every kind of draw.
                model = models[(i + i // 6) % len(models)]
                if given:
                    model.fit(features if i // 6 % 2 else None, case.y, graph=case.X)
                else:
                    model.fit(case.X, case.y)
            finally:
                mock.patch.stopall()
            yield case, weight, calls


def record_weights(source: str) -> list[WeightsRecord]:
    """The candidates of each case of a source."""
    records, spied = [], [(ensemble, "_distinct_labels"), (ensemble, "_sample"), (Merits, "of")]
    for case, weight, calls in _fits(source, MODELS["decision, views"], spied):
        (views, _), (_, nodes), (candidates, merits) = calls
        rows = views.nodes.rows()[nodes]
        kept = np.flatnonzero((case.truth[rows] >= 0) & (case.y[rows] < 0))
        kept = np.random.default_rng(0).permutation(kept)[: _rows_for(case.y.max() + 1)]
        scores = np.array([own.sample[kept] for own in candidates.values()], np.float16)
        about = (case.source, case.situation, case.budget, weight, case.truth[rows[kept]])
        records += [WeightsRecord(*about, replace(merits), scores)] * bool(len(kept))
    return records


def record_scores(table: str, source: str) -> list[tuple]:
    """The arguments of a ``DecisionRecord`` for each case of a source."""
    return [
        (
            case.source,
            case.situation,
            case.budget,
            weight,
            case.truth[own.sample.rows],
            own.sample,
            own.radius,
        )
        for case, weight, [(_, own)] in _fits(source, MODELS[table], [(base, "Calibration")])
    ]
