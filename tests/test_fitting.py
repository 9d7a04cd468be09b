"""The script that fits the defaults, on a problem whose answer is known and on real records."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from asv_benchmarks.fitting import cases, newton, records
from asv_benchmarks.suite import made_up, r_tables
from cksl import AutoClassifier
from cksl._inference import defaults


def test_gauss_newton_recovers_known_coefficients():
    def record(size):
        wanted = np.array([np.exp(0.5 - 0.3 * size), 2.0])

        def residuals(settings):
            return np.array([np.exp(settings["a"]), settings["b"]]) - wanted

        return SimpleNamespace(traits={"size": size}, weight=1, residuals_near=lambda _: residuals)

    equations = partial(newton.normal_equations, records=list(map(record, (-1, 0, 2))))
    table = {"a": {"constant": 0, "size": 0}, "b": {"constant": 0}}
    found = newton.minimize(table, equations, steps=8, ridge=1e-6)
    assert found["a"] == pytest.approx({"constant": 0.5, "size": -0.3}, abs=2e-3)
    assert found["b"] == pytest.approx({"constant": 2}, abs=2e-3)


@pytest.mark.parametrize("table", ["weights", "self-training", *records.MODELS])
@pytest.mark.filterwarnings("ignore:.*hold no label")
def test_the_shipped_coefficients_beat_zeros_on_new_made_up_tasks(table, monkeypatch):
    new = [(case, 1) for kind in made_up.KINDS for case in made_up.made_up(kind, seed=7, count=3)]
    monkeypatch.setattr(records, "weighted_cases", lambda _: new)
    fits = records.fits(cases.MADE_UP[0], records.MODELS.get(table, [AutoClassifier()]))
    if table in records.MODELS:
        made = [records.DecisionRecord(*own) for own in records.decision_records(fits)]
        made = [
            record for record in made if record.calibration.clue_weight > 0.5
        ]  # else no clue counts
    else:
        made = list(records.blend_records(table, fits))
    shipped = defaults.TABLES[table]
    zeros = newton.with_values(shipped, [0] * len(newton.entries(shipped)))
    assert newton.normal_equations(shipped, made)[0] < newton.normal_equations(zeros, made)[0]


def test_an_r_table_gets_a_class_column_that_can_be_learned_but_is_not_given_away():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"])
    table["noise"] = rng.choice(["x", "y"], 600)
    table["flag"] = table["copy"] = rng.random(600) < 0.5
    assert r_tables._task("made up", table) is None
    table["class"] = np.where(table.a + rng.normal(size=600) > 0, "high", "low")
    assert set(table) - set(r_tables._task("made up", table).X) == {"class"}
