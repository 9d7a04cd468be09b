"""Run code in a new interpreter, for what would disturb the tests' own process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import cksl

_PATH = [Path(cksl.__file__).parents[1], Path(__file__).parent]
_SECONDS_BEFORE_IT_HANGS = 600


def run_python(code):
    """Return what the code prints. It can import the tests' modules, and must not fail."""
    result = subprocess.run(
        [sys.executable, "-X", "utf8", "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, _PATH))},
        capture_output=True,
        encoding="utf-8",
        timeout=_SECONDS_BEFORE_IT_HANGS,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
