"""Run the estimators once, and keep what each step needs to be replayed under other settings.

A record has the ``traits`` of its task, and gives the residuals of its probabilities, whose squares
add up to the Brier score.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from sklearn.base import clone

import cksl
from asv_benchmarks.datasets import load
from asv_benchmarks.fitting.cases import GRAPHS, weighted_cases
from asv_benchmarks.suite.wide import Case
from cksl._estimators import base
from cksl._inference import defaults, ensemble
from cksl._inference.calibration import Calibration
from cksl._inference.decision import Squash
from cksl._inference.result import RADIUS
from cksl._inference.score_sample import ScoreSample
from cksl._inference.self_training import weight_of
from cksl._inference.share_clues import match_shares
from cksl._inference.weights import Merits
from cksl._runtime.rows import softmax
from cksl._runtime.sampling import evenly

Settings = dict[str, float]
Residuals = Callable[[Settings], np.ndarray]

# The estimators whose scores each table of the decision is fitted on.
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
_SPIED = [(ensemble, name) for name in ("pick_probes", "Discriminant")]
_SPIED += [(Merits, "of"), (defaults, "settings"), (base, "Calibration")]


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
class BlendRecord(Record):
    """Scores to be blended. A blend is judged at the true shares and its best sharpness."""

    scores: np.ndarray  # parts × rows × classes

    def blend(self, scores: np.ndarray, settings: Settings) -> np.ndarray:
        """The blend of the parts, with mean square 1."""
        raise NotImplementedError

    def residuals_near(self, settings: Settings) -> Residuals:
        blend, (_, n, k) = partial(self.blend, self.scores.astype(np.float32)), self.scores.shape
        shares = (np.bincount(self.truth, minlength=k) + 0.1) / (n + 0.1 * k)
        blended = blend(settings).astype(float)

        def at(sharpness: float) -> tuple:
            offset = match_shares(sharpness * blended, np.full(n, 1 / n), shares)
            residuals = _brier(softmax(sharpness * blended + offset), self.truth)
            return residuals @ residuals, sharpness, offset

        _, sharpness, offset = min(map(at, (0.5, 1.2, 2.5)), key=lambda found: found[0])
        return lambda settings: _brier(softmax(sharpness * blend(settings) + offset), self.truth)


@dataclass
class WeightsRecord(BlendRecord):
    """One fit's candidates."""

    merits: Merits

    @property
    def traits(self) -> Settings:
        return self.merits.traits

    def blend(self, scores: np.ndarray, settings: Settings) -> np.ndarray:
        weights = self.merits.weights(settings)[0]
        weights /= np.sqrt(weights @ self.merits.correlations @ weights + 1e-9)
        return np.tensordot(weights.astype(np.float32), scores, 1)


@dataclass
class SelfTrainingRecord(BlendRecord):
    """One fit's blend of the views, and its discriminant."""

    traits: Settings

    def blend(self, scores: np.ndarray, settings: Settings) -> np.ndarray:
        blended = scores[0] + weight_of(settings) * (scores[1] - scores[0])
        # Unsquashed, the long tails of graphs would count against the views.
        radius = RADIUS * np.median(np.linalg.norm(blended, axis=1)) + 1e-9
        blended = Squash(np.zeros(blended.shape[1]), radius)(blended)
        return blended / (blended.std() + 1e-9)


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


class Fit(NamedTuple):
    """A case, its weight, and the arguments and the result of each step of its fit, by name."""

    case: Case
    weight: float
    calls: dict[str, tuple]


def spied(fit: Callable[[], Any]) -> dict[str, tuple]:
    """Run a fit, and return the ``calls`` of its steps."""
    calls = {}

    def noting(name: str, function: Callable, *arguments: Any) -> Any:
        result = function(*arguments)
        calls[arguments[0] if name == "settings" else name] = arguments, result
        return result

    with ExitStack() as patches:
        for owner, name in _SPIED:
            spy = partial(noting, name, getattr(owner, name))
            patches.enter_context(mock.patch.object(owner, name, spy))
        fit()
    return calls


def fits(source: str, models: list) -> Iterator[Fit]:
    """Fit each case of a source. The models take the cases in turn."""
    given = source in GRAPHS and isinstance(models[0], cksl.AutoClassifier)
    features = (
        None if not given or source[-2] == " " else load(source.removeprefix("graph "), "f")[0]
    )
    if source in GRAPHS and not given:
        models = [clone(model).set_params(kernel="precomputed") for model in models]
        models = [model for model in models if not isinstance(model, cksl.QLDSClassifier)]
    models = [clone(model).set_params(warm_start=True, unlabeled=-1) for model in models]
    for i, (case, weight) in enumerate(weighted_cases(source)):
        model = models[(i + i // 6) % len(models)]  # the odd step gives each every kind of draw
        fit = partial(model.fit, case.X, case.y)
        if given:
            fit = partial(model.fit, features if i // 6 % 2 else None, case.y, graph=case.X)
        yield Fit(case, weight, spied(fit))


def blend_records(table: str, made: Iterable[Fit], kind: type = WeightsRecord) -> Iterator[Record]:
    """The records for "self-training", or else those of the candidates, which are of some kind."""
    for case, weight, calls in made:
        rows = calls["pick_probes"][1].sample_rows
        kept = np.flatnonzero((case.truth[rows] >= 0) & (case.y[rows] < 0))
        kept = np.random.default_rng(0).permutation(kept)[: _rows_for(case.y.max() + 1)]
        about = (case.source, case.situation, case.budget, weight, case.truth[rows[kept]])
        if len(kept) and table != "self-training":
            (candidates, *_), merits = calls["of"]
            yield kind(*about, np.float16([c.sample[kept] for c in candidates.values()]), merits)
        elif len(kept) and table in calls:
            own, (_, traits) = calls["Discriminant"][1], calls[table][0]
            yield SelfTrainingRecord(
                *about, np.float16([own.blend[kept], own.sample[kept]]), traits
            )


def decision_records(made: Iterable[Fit]) -> Iterator[tuple]:
    """The arguments of a ``DecisionRecord`` for each fit."""
    for case, weight, calls in made:
        (sample, radius, _), _ = calls["Calibration"]
        about = (case.source, case.situation, case.budget, weight, case.truth[sample.rows])
        yield *about, sample, radius
