"""A fit among forks, workers, threads and interrupts: same results, and the process as it was."""

import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from fresh import run_python
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, blobs, each_model
from scipy.spatial.distance import cdist
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import cksl

X, Y, _ = blobs((700, 700))  # several tiles, so that the pool takes part
NEW = blobs((300, 300), seed=1)[0]


def outputs(model):
    fitted = clone(model).fit(X, Y)
    return np.r_[fitted.label_distributions_, fitted.predict_proba(NEW)]


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@pytest.fixture(scope="module")
def alone():
    return [outputs(model) for model in MODELS]


@pytest.fixture
def _two_blas_threads():
    """Any count but the 1 that a fit sets, which must be back afterwards."""
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        yield
        assert blas_threads() == before


restores_blas = pytest.mark.usefixtures("_two_blas_threads")


def test_the_same_call_twice_gives_the_same_bits(alone):
    for model, expected in zip(MODELS, alone, strict=True):
        assert_array_equal(outputs(model), expected, err_msg=repr(model))


@each_model(
    [
        *MODELS,
        cksl.AutoClassifier(random_state=None),
        cksl.CenteredKernelClassifier(rank=40, random_state=None),
    ]
)
@restores_blas
def test_a_fit_leaves_the_global_state_alone(model):
    def state():
        _, keys, *position = np.random.get_state()  # noqa: NPY002
        return keys.tolist(), position, random.getstate(), np.geterr()

    before = state()
    outputs(model)
    assert state() == before


@restores_blas
def test_a_failed_fit_gives_blas_its_threads_back():
    with pytest.raises(np.linalg.LinAlgError):
        cksl.CenteredKernelClassifier(alpha=1.01, solver="iterative", max_iter=1).fit(X, Y)


@restores_blas
def test_fits_in_several_threads(alone):
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(outputs, MODELS)), alone, atol=1e-4)


class PausedFit:
    """A fit on a thread of its own, which waits inside its kernel until ``finish``."""

    def __init__(self, thread):
        inside, self.resumed = threading.Event(), threading.Event()

        def kernel(a, b):
            inside.set()
            self.resumed.wait()
            return a @ b.T

        model = cksl.CenteredKernelClassifier(kernel, alpha=1.1)
        self.future = thread.submit(model.fit, *blobs()[:2])
        self.future.add_done_callback(lambda _: inside.set())
        inside.wait()

    def finish(self):
        self.resumed.set()
        self.future.result()


@pytest.mark.parametrize("fitted_here_before", [False, True])
def test_blas_is_held_from_the_first_fit_to_the_last_on_any_thread(fitted_here_before):
    run_python(f"""
        from test_process import *

        if {fitted_here_before}:
            outputs(cksl.CenteredKernelClassifier())
        before = blas_threads()
        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as another:
            first, second = PausedFit(one), PausedFit(another)
            first.finish()
            during = blas_threads()
            second.finish()
            assert (during, blas_threads()) == ([1] * len(before), before), (during, blas_threads())
    """)


@each_model([cksl.AutoClassifier(), cksl.CenteredKernelClassifier()])
@restores_blas
def test_one_model_predicts_in_several_threads(model):
    fitted = clone(model).fit(X, Y)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(fitted.predict_proba, np.split(NEW, 12)))
    assert_allclose(np.concatenate(parts), fitted.predict_proba(NEW), atol=1e-4)


def test_joblib_workers_with_one_thread_each(alone):
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        fitted = joblib.Parallel(2)(joblib.delayed(clone(model).fit)(X, Y) for model in MODELS)
    for model, expected in zip(fitted, alone, strict=True):
        assert_allclose(model.label_distributions_, expected[: len(X)], atol=1e-4)
        assert_allclose(model.predict_proba(NEW), expected[len(X) :], atol=1e-4)


forks = pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")


@forks
def test_fork_after_a_fit():
    run_python("""
        import multiprocessing
        import numpy as np
        from samples import ESTIMATORS, blobs

        X, y, _ = blobs((700, 700))

        def scores(cls):
            return cls().fit(X, y).scores_

        expected = [scores(cls) for cls in ESTIMATORS]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            np.testing.assert_allclose(pool.map(scores, ESTIMATORS), expected, atol=1e-6)
    """)


@forks
def test_fork_during_a_fit_in_another_thread():
    run_python("""
        import multiprocessing
        from test_process import *

        def work():
            return outputs(cksl.CenteredKernelClassifier()), blas_threads()

        before = blas_threads()
        with ThreadPoolExecutor(1) as thread:
            paused = PausedFit(thread)
            with multiprocessing.get_context("fork").Pool(1) as pool:
                paused.finish()
                found, threads = pool.apply(work)
        assert_allclose(found, work()[0], atol=1e-9)
        assert threads == before, f"the child's BLAS has {threads} threads"
    """)


@restores_blas
def test_ctrl_c_acts_between_tiles():
    rows, y, _ = blobs((1500, 1500))
    calls, interrupted = [], threading.Event()

    def kernel(a, b):
        calls.append(len(a) * len(b))
        if sum(calls) > len(rows) and not interrupted.is_set():  # past any small trial call
            if threading.current_thread() is threading.main_thread():
                interrupted.set()
                signal.raise_signal(signal.SIGINT)
            interrupted.wait()
        return np.exp(-cdist(a, b, "sqeuclidean") / 20)

    model = cksl.CenteredKernelClassifier(kernel, alpha=1.1)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a runner may ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(rows, y)
    finally:
        signal.signal(signal.SIGINT, handler)
    done = sum(calls)
    assert not hasattr(model, "transduction_")

    model.fit(rows, y)
    assert done < sum(calls) - done
    expected = cksl.CenteredKernelClassifier(gamma=1 / 20, alpha=1.1).fit(rows, y)
    assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-6)
