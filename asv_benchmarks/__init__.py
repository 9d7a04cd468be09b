"""Benchmarks of the installed package. The source tree has no compiled core, so it goes last."""

import sys
from pathlib import Path

sys.path.sort(key=lambda entry: Path(entry).resolve() == Path(__file__).resolve().parents[1])
