"""The limits of the parameters, as docs/input.md states them."""

import numpy as np
import pytest
from samples import ESTIMATORS, blobs

import cksl

X, Y, TRUTH = blobs((30, 30), distance=8)
LIMITS = {"order": 100, "degree": 100, "p": 32}


@pytest.mark.parametrize(
    ("cls", "name"),
    [(cls, name) for cls in ESTIMATORS for name in LIMITS if name in cls().get_params()],
)
def test_a_value_past_its_limit_is_refused_before_the_rows_are_read(cls, name):
    for value in LIMITS[name] + 1, 10**6:
        with pytest.raises(ValueError, match=f"^{name}={value} is not valid; .* {LIMITS[name]}"):
            cls(**{name: value}).fit("no rows", Y)


def test_the_functions_have_the_same_limits():
    with pytest.raises(ValueError, match=r"degree=101 .* 100"):
        cksl.centered_kernel(X, kernel="poly", degree=101)
    with pytest.raises(ValueError, match=r"order=101 .* 100"):
        cksl.solve(np.eye(60), Y, 2.0, order=101)


@pytest.mark.filterwarnings("error")
def test_the_limits_themselves_work():
    for model in cksl.CenteredKernelClassifier(order=100), cksl.PLaplacianClassifier(p=32):
        assert np.mean(model.fit_predict(X, Y) == TRUTH) > 0.95
