"""Fit a table of coefficients by damped Gauss–Newton steps on the Brier score.

The settings are linear in the coefficients, so a record is differenced once for each setting, and
the chain rule does the rest. The product's own code computes every residual.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np

Table = dict[str, dict[str, float]]

_STEP = 0.02  # of a setting; the scores are stored in float16


def entries(table: Table) -> list[tuple[str, str]]:
    """Return the (setting, trait) of each coefficient."""
    return [(setting, trait) for setting, line in table.items() for trait in line]


def with_values(table: Table, values: Sequence[float]) -> Table:
    """Return the table with other coefficients."""
    flat = iter(values)
    return {
        setting: {trait: float(next(flat)) for trait in line} for setting, line in table.items()
    }


def normal_equations(table: Table, records: list[Any]) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the weighted loss, its gradient and its Gauss–Newton matrix, the last two halved."""
    names, pairs = list(table), entries(table)
    owners, values = [names.index(s) for s, _ in pairs], [table[s][t] for s, t in pairs]
    loss, gradient, curvature = 0.0, np.zeros(len(pairs)), np.zeros((len(pairs), len(pairs)))
    for record in records:
        traits = np.array([record.traits.get(trait, 1) for _, trait in pairs])
        settings = dict(zip(names, np.bincount(owners, traits * values), strict=True))
        residuals_at = record.residuals_near(settings)
        residuals = residuals_at(settings)
        moved = [residuals_at(settings | {name: settings[name] + _STEP}) for name in names]
        jacobian = (np.array(moved) - residuals) / _STEP
        loss += record.weight * residuals @ residuals
        gradient += record.weight * traits * (jacobian @ residuals)[owners]
        curvature += (
            record.weight
            * np.outer(traits, traits)
            * (jacobian @ jacobian.T)[np.ix_(owners, owners)]
        )
    return loss, gradient, curvature


def minimize(table: Table, equations: Any, steps: int, ridge: float) -> Table:
    """Take some steps from ``table``. ``equations(table)`` gives the ``normal_equations``.

    The ridge pulls every coefficient but the constants toward 0.
    """
    pairs = entries(table)
    penalty = ridge * np.array([0.02 if trait == "constant" else 1 for _, trait in pairs])
    values, best, damping = np.array([table[s][t] for s, t in pairs]), None, ridge
    for _ in range(steps):
        loss, gradient, curvature = equations(with_values(table, values))
        loss += penalty @ values**2
        print(f"{loss:.3f}", end=" ", flush=True)
        if best is None or loss < best[0]:
            best, damping = (loss, values, gradient + penalty * values, curvature), damping / 3
        else:
            damping *= 30
        _, values, gradient, curvature = best
        tries = (np.diag(penalty + damping * 2**i) for i in count())
        steps_by_damping = (np.linalg.solve(curvature + own, gradient) for own in tries)
        values = values - next(step for step in steps_by_damping if abs(step).max() <= 1)
    return with_values(table, np.round(values, 3))
