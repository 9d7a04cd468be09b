"""Saved models: round trips, what the files hold, and the files of every format so far."""

import io
import pickle

import joblib
import numpy as np
import pytest
from fresh import run_python
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from samples import ESTIMATORS, blobs, each, each_model
from saved_models import CASES, FOLDER, answers, fitted
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import cksl
from cksl._runtime import state

pytestmark = pytest.mark.filterwarnings("error")

FILES = sorted(FOLDER.glob("*/*.pickle"))
CURRENT = [path for path in FILES if path.parent.name == f"format_{state.FORMAT}"]
each_case = pytest.mark.parametrize("name", CASES)


@each_case
def test_round_trips_give_the_same_bits(name, tmp_path):
    model, new = fitted(name)
    expected = answers(model, new)
    path = tmp_path / "model.joblib"
    joblib.dump(model, path)
    mapped = joblib.load(path, mmap_mode="r")
    assert not mapped.label_distributions_.flags.writeable
    for copy in (pickle.loads(pickle.dumps(model)), joblib.load(path), mapped):
        assert_equal(answers(copy, new), expected)
        assert copy.get_params() == model.get_params()


@each_case
def test_a_pickle_names_only_numpy_and_the_public_class(name):
    model, new = fitted(name)
    answers(model, new)  # whatever predicting caches must stay out
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(model))).load()
    assert {x for x in named if not x.startswith("numpy.")} == {f"cksl.{type(model).__name__}"}


@each_model()
def test_a_model_holds_nothing_of_size_n_by_n(model):
    X, y, _ = blobs((750, 750))
    assert len(pickle.dumps(clone(model).fit(X, y))) < len(X) ** 2  # under a byte for each pair


@each(ESTIMATORS)
def test_an_unfitted_estimator_stays_so(cls):
    copy = pickle.loads(pickle.dumps(cls(unlabeled=0)))
    assert copy.get_params() == cls(unlabeled=0).get_params()
    with pytest.raises(NotFittedError):
        copy.predict([[0.0]])


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(state, "FORMAT", 99)
        saved = pickle.dumps(cksl.AutoClassifier())
    with pytest.raises(ValueError, match=r"format 99.*Upgrade cksl"):
        pickle.loads(saved)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_committed_models_answer_as_they_did(path):
    record = pickle.loads(path.read_bytes())
    found = answers(record["model"], record["rows"])
    if path.parent.name == "format_2" and "novelty" in found:  # whose formula has changed since
        assert np.isfinite(found["novelty"]).sum() == len(record["answers"].pop("novelty"))
    for question, expected in record["answers"].items():
        if expected.dtype.kind == "f":
            assert_allclose(found[question], expected, rtol=1e-3, atol=1e-3, err_msg=question)
        else:
            assert_array_equal(found[question], expected, err_msg=question)


def test_the_committed_models_cover_every_case_and_part():
    remedy = "run `python tests/saved_models.py`, after adding a case if need be"
    assert {path.stem for path in CURRENT} == set(CASES), remedy
    contents = b"".join(path.read_bytes() for path in CURRENT)
    ours = [name for name, part in state._parts.items() if part.__module__.startswith("cksl")]
    assert not [name for name in ours if name.encode() not in contents], remedy


def test_a_model_opens_before_anything_else_of_cksl_is_imported():
    run_python(f"""
        import pickle, sys
        from pathlib import Path

        for path in {[str(path) for path in CURRENT]}:
            for name, module in list(sys.modules.items()):
                if name.split(".")[0] == "cksl" and module.__file__.endswith(".py"):
                    del sys.modules[name]
            pickle.loads(Path(path).read_bytes())
    """)
