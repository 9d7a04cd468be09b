"""What importing the package loads, and what it says where it cannot work."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pytest
from fresh import run_python

import cksl


def test_scikit_learn_waits_for_an_estimator_and_the_extras_for_their_use():
    run_python("""
        import sys
        import cksl
        assert "numpy" not in sys.modules

        import numpy as np
        X, y = np.random.default_rng(0).normal(size=(20, 3)), [0, 1] + [None] * 18
        K = cksl.centered_kernel(X)
        cksl.solve(K, y, 30.0), cksl.solve_path(K, y, [30.0]), cksl.solve_with_norm(K, y, 1.0)
        cksl.theory.MixtureModel(100, 10, 500, 3.0).optimal_alpha()
        assert "sklearn" not in sys.modules

        cksl.AutoClassifier().fit(X, y)
        assert "sklearn" in sys.modules
        assert not {"dask", "matplotlib"} & set(sys.modules)
    """)


def test_the_unbuilt_tree_says_what_to_do(tmp_path):
    compiled = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(cksl.__file__).parent, tmp_path / "cksl", ignore=compiled)
    command = [sys.executable, "-E", "-S", "-c", "import cksl"]  # blind to what is installed
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"ImportError: .*source tree.*pip install \.", result.stderr)


def test_every_listed_name_loads_and_no_other():
    assert set(cksl.__all__) < set(dir(cksl))
    assert all(hasattr(cksl, name) for name in dir(cksl))
    with pytest.raises(AttributeError, match="no attribute 'Auto'"):
        _ = cksl.Auto


def test_the_version_is_that_of_the_distribution():
    try:
        installed = version("cksl")
    except PackageNotFoundError:
        pytest.skip("cksl is built in place")
    assert cksl.__version__ == installed
