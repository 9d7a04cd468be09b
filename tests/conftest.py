"""Test the installed package, wherever pytest is started.

The source tree has no compiled modules, so it goes last on the path, where it still supplies
``asv_benchmarks``. Subprocesses leave their working directory off the path altogether.
"""

import os
import sys
from pathlib import Path

from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[1]

sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT] + [str(ROOT)]
os.environ["PYTHONSAFEPATH"] = "1"
os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
