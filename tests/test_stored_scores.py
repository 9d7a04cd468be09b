"""The kernel estimators give the raw scores that they gave at the last release."""

import numpy as np
import pytest
from reference import assert_close
from stored_scores import CASES, FILE, scores


@pytest.mark.parametrize("name", CASES)
def test_raw_scores_are_as_stored(name):
    with np.load(FILE) as stored:
        assert_close(scores(name), stored[name], 1e-5)
