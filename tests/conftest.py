"""Test the installed package, wherever pytest is started.

The source tree has no compiled modules, so it goes last on the path, where it still supplies
``asv_benchmarks``. Subprocesses leave their working directory off the path altogether.
"""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[1]

sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != ROOT] + [str(ROOT)]
os.environ["PYTHONSAFEPATH"] = "1"
os.environ["MPLBACKEND"] = "agg"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def _each_simd_level(request):
    from cksl import _core

    if request.param not in _core.SIMD_LEVELS:
        pytest.skip(f"no {request.param} here")
    _core.use_simd(request.param)
    yield
    _core.use_simd(_core.SIMD_LEVELS[-1])
