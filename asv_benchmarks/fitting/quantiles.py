"""Fit the estimate of the accuracy, its interval and that of the shares, by quantile regression."""

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import QuantileRegressor

from asv_benchmarks.fitting.newton import Table, entries, with_values
from asv_benchmarks.fitting.records import DecisionRecord
from cksl._inference import defaults
from cksl._inference.accuracy import accuracy_traits, estimate_accuracy
from cksl._inference.shares import unlabeled_shares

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


def observe_accuracy(record: DecisionRecord, table: str) -> tuple[dict, float, float]:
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


def fit_accuracy(table: Table, observed: list[tuple[dict, float, float]]) -> Table:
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


def observe_shares(record: DecisionRecord, table: str) -> tuple[dict, np.ndarray, float]:
    """Return the parts of each class's squared error, its true error, and its weight."""
    decision = record.calibration.decide(defaults.settings(table, record.traits))
    accuracy, counts = estimate_accuracy(record.calibration, decision)[0], record.sample.counts
    probabilities = decision.probabilities(record.sample.unlabeled)
    shares, parts = unlabeled_shares(probabilities, counts, accuracy)
    true = np.bincount(record.truth[record.truth >= 0], minlength=len(counts)) / len(record.truth)
    # The interval makes no claim where rows belong to no labeled class.
    counted = record.truth.min() >= 0 and not record.told
    return parts, abs(shares - true), counted * record.weight / len(counts)


def fit_shares(table: Table, observed: list[tuple[dict, np.ndarray, float]]) -> Table:
    """Return the factors under which the half-width is the 90% quantile of the error."""
    parts = np.hstack([[own[name] for name, _ in entries(table)] for own, _, _ in observed])
    errors = np.concatenate([own for _, own, _ in observed])
    weights = np.concatenate([np.full(len(own), weight) for _, own, weight in observed])

    def loss(logs: np.ndarray) -> float:
        excess = errors - np.sqrt(np.exp(logs) @ parts)
        return weights @ np.maximum(0.9 * excess, -0.1 * excess)

    best = minimize(loss, np.zeros(len(parts)), method="Powell").x
    return with_values(table, np.exp(best).round(3))


FITS = {"accuracy": (observe_accuracy, fit_accuracy), "shares": (observe_shares, fit_shares)}
