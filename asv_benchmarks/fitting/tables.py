"""Read and write the tables of defaults: those that ship, and those that leave out one fold."""

import re
import tomllib
from contextlib import AbstractContextManager
from pathlib import Path
from unittest import mock

from asv_benchmarks.datasets import cache_folder
from asv_benchmarks.fitting.newton import Table
from cksl._inference import defaults

_SHIPPED = Path(__file__).parents[2] / "cksl/_inference/defaults.toml"


def path(fold: int | None) -> Path:
    """Return the file of the tables that leave out a fold, or of those that ship."""
    return _SHIPPED if fold is None else cache_folder() / f"defaults without fold {fold}.toml"


def read(fold: int | None) -> dict[str, Table]:
    """Return a fold's tables. For any that it lacks, those that ship stand in."""
    paths = [own for own in (path(None), path(fold)) if own.exists()]
    return {name: table for own in paths for name, table in tomllib.loads(own.read_text()).items()}


def write(fold: int | None, name: str, table: Table) -> None:
    """Replace the lines of one table, and keep the comments around them."""
    text = path(fold).read_text() if path(fold).exists() else ""
    lines = [f'["{name}"]\n']
    for setting, line in table.items():
        terms = ", ".join(f"{trait} = {value + 0:g}" for trait, value in line.items())
        lines.append(f'"{setting}" = {{ {terms} }}\n')
    text, found = re.subn(rf'(?m)^\["{name}"\]\n(".*\n)*', "".join(lines), text)
    path(fold).write_text(text if found else "".join([text, "\n", *lines]))


def without_fold(fold: int | None) -> AbstractContextManager:
    """Have cksl use the tables that leave out a fold."""
    return mock.patch.dict(defaults.TABLES, read(fold))
