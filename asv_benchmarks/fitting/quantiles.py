"""Fit the estimate of the accuracy and the ends of its interval, by quantile regression."""

import numpy as np
from sklearn.linear_model import QuantileRegressor

from asv_benchmarks.fitting.newton import Table
from asv_benchmarks.fitting.records import DecisionRecord
from cksl._inference import defaults
from cksl._inference.accuracy import accuracy_traits

_QUANTILES = {"low": 0.05, "estimate": 0.5, "high": 0.95}
# The interval must hold in these situations by themselves, and they are rare among the cases.
_STRESS = {
    "equal": 1.5,
    "suggested": 3,
    "long loop": 3,
    "unseen classes": 2,
    "wrong labels": 60,
    "another batch": 0.25,
    "clumps": 6,
    "foreign cluster": 0,
}


def observe(record: DecisionRecord, table: str) -> tuple[dict, float, float]:
    """Return a record's traits, by how much its accuracy exceeds the start, and its weight."""
    decision = record.calibration.decide(defaults.settings(table, record.traits))
    start, traits = accuracy_traits(record.calibration, decision)
    hits = decision.logits(record.sample.unlabeled).argmax(axis=1) == record.truth
    accuracy = hits[record.truth >= 0].mean()
    # Wrong labels can be told from overlap only where the classes lie apart.
    hopeless = record.situation == "wrong labels" and accuracy < 0.88
    return (
        traits,
        accuracy - start,
        record.weight * _STRESS.get(record.situation, 1) * (not hopeless),
    )


def fit_quantiles(table: Table, observed: list[tuple[dict, float, float]]) -> Table:
    """Return the table with the coefficients that fit these observations."""
    traits, errors, weights = zip(*observed, strict=True)

    def line(end: str) -> dict[str, float]:
        X = [[own[name] for name in table[end]] for own in traits]
        model = QuantileRegressor(
            quantile=_QUANTILES[end], alpha=1e-5, fit_intercept=False, solver="highs-ipm"
        )
        coefficients = model.fit(X, errors, sample_weight=weights).coef_
        return dict(zip(table[end], np.round(coefficients, 3).tolist(), strict=True))

    return {end: line(end) for end in table}
