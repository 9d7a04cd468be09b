"""The fitted defaults: settings that are linear in a few traits of the task.

``defaults.toml`` has a table for each step of a fit, with a line for each setting that gives its
coefficient for each trait. ``python -m asv_benchmarks.fitting`` derives them all.
"""

import math
import tomllib
from importlib.resources import files

Table = dict[str, dict[str, float]]

TABLES: dict[str, Table] = tomllib.loads(
    files(__package__).joinpath("defaults.toml").read_text(encoding="utf-8")
)


def settings(table: str, traits: dict[str, float]) -> dict[str, float]:
    """Each setting of a table, for a task with these traits."""
    traits = {"constant": 1.0, **traits}
    return {
        setting: sum(coefficient * traits[trait] for trait, coefficient in line.items())
        for setting, line in TABLES[table].items()
    }


def size_traits(labels: int, classes: int, columns: int) -> dict[str, float]:
    """The traits that say how large a task is. Each is about 0 for a typical one."""
    return {
        "labels": math.log(min(labels / classes, 200) / 10) / 2,
        "classes": 1 - 2 / classes,
        "columns": math.log(min(columns, 1000) / 100) / 2,
    }
