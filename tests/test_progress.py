"""The bar of ``verbose=True``."""

import re

import pytest
from numpy.testing import assert_array_equal
from samples import blobs, each_model
from sklearn.base import clone

import cksl
from cksl._runtime import progress

X, Y, _ = blobs((1200, 1200))
FRAME = re.compile(r"([a-z ]+?) *\[(#*) *\] +(\d+)% +\d+\.\d s")


@pytest.fixture(autouse=True)
def _draw_every_step(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_DRAWS", -1)


@each_model()
def test_one_line_on_standard_error_and_only_if_asked(model, capsys):
    quiet = clone(model).fit(X, Y)
    assert capsys.readouterr() == ("", "")

    shown = clone(model).set_params(verbose=True).fit(X, Y)
    out, err = capsys.readouterr()
    assert (out, err.count("\n"), err[0], err[-1]) == ("", 1, "\r", "\n")
    lines = err.strip().split("\r")
    assert len({len(line) for line in lines}) == 1  # or a frame would leave some of the last
    frames = [FRAME.fullmatch(line).groups() for line in lines]
    assert frames[-1] == ("done", "#" * 30, "100")
    assert all(abs(len(filled) - 0.3 * int(percent)) < 1 for _, filled, percent in frames)
    assert len(frames) > 1 or model.kernel == "linear"
    assert_array_equal(shown.scores_, quiet.scores_)

    shown.predict(X)
    assert capsys.readouterr() == ("", "")


def test_a_failed_fit_ends_the_line_and_is_not_done(capsys):
    model = cksl.CenteredKernelClassifier(alpha=1.01, solver="iterative", max_iter=1, verbose=True)
    with pytest.raises(ValueError, match="max_iter"):
        model.fit(X, Y)
    err = capsys.readouterr().err
    assert err.endswith("\n")
    assert "done" not in err
