"""A fit among forks, workers, threads and interrupts: same results, and the process as it was."""

import random
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from types import SimpleNamespace
from unittest.mock import Mock

import joblib
import numpy as np
import pytest
from fresh import run_python
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import MODELS, blobs, each_model
from scipy.spatial.distance import cdist
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import cksl
from cksl._runtime import blas, threads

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

    def __init__(self, thread, limits=blas_threads):
        inside, self.resumed = threading.Event(), threading.Event()
        self.limits_inside = set()

        def kernel(a, b):
            inside.set()
            self.resumed.wait()
            self.limits_inside.update(limits())
            return a @ b.T

        model = cksl.CenteredKernelClassifier(kernel, alpha=1.1)
        self.future = thread.submit(model.fit, *blobs()[:2])
        self.future.add_done_callback(lambda _: inside.set())
        inside.wait()

    def finish(self):
        self.resumed.set()
        self.future.result()


def overlap_two_fits(limits=blas_threads):
    """The fit that began first ends first, and the other must not notice."""
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as another:

        def everywhere():
            return limits(), one.submit(limits).result(), another.submit(limits).result()

        before = everywhere()
        first, second = PausedFit(one, limits), PausedFit(another, limits)
        first.finish()
        second.finish()
        assert first.limits_inside | second.limits_inside <= {1}
        assert everywhere() == before


@pytest.mark.parametrize("fitted_here_before", [False, True])
def test_blas_is_held_from_the_first_fit_to_the_last_on_any_thread(fitted_here_before):
    run_python(f"""
        from test_process import *

        if {fitted_here_before}:
            outputs(cksl.CenteredKernelClassifier())
        overlap_two_fits()
    """)


def test_blas_is_held_beside_the_openmp_build_that_faiss_loads():
    if find_spec("faiss") is None:
        pytest.skip("needs Faiss")
    run_python("import faiss; from test_process import *; overlap_two_fits()")


class FakeBlas:
    """A library whose limit is 3 at first, for the whole process or for each thread."""

    def __init__(self, per_thread):
        self.state = threading.local() if per_thread else SimpleNamespace()

    def get_num_threads(self):
        return getattr(self.state, "limit", 3)

    def set_num_threads(self, limit):
        self.state.limit = limit


def pretend_blas_is(*libraries):
    """In a new interpreter, show cksl these libraries in place of the real ones."""
    blas.ThreadpoolController = Mock()
    blas.ThreadpoolController().select().lib_controllers = libraries
    return lambda: [library.get_num_threads() for library in libraries]


def on_every_thread(function, count):
    """The function's value on each thread of a map, which must have ``count`` of them."""
    together = threading.Barrier(count, timeout=60)
    with threads.own_threads():
        assert threads.thread_count() == count
        return threads.parallel_map(lambda _: (together.wait(), function())[1], range(count))


@pytest.mark.parametrize("per_thread", [[True], [False], [True, False]], ids=str)
def test_limits_hold_and_return_whatever_their_scope(per_thread):
    run_python(f"""
        from test_process import *

        libraries = [FakeBlas(scope) for scope in {per_thread}]
        limits, ones = pretend_blas_is(*libraries), [1] * len(libraries)
        overlap_two_fits(limits)
        assert on_every_thread(limits, 3) == [ones] * 3

        libraries[0].set_num_threads(2)
        before = limits()
        assert on_every_thread(threads.thread_count, 2) == [2, 2]
        lent = threads.blas_threads(10_000)(limits)
        assert on_every_thread(lent, 2) == [ones] * 2
        with threads.own_threads():
            assert (lent(), limits()) == (before, ones)
        assert limits() == before
    """)


def test_omp_num_threads_counts_with_no_blas_in_sight():
    run_python("""
        import os
        from test_process import *

        pretend_blas_is()
        for value, count in [("1", 1), ("5", 5), ("3,2", 3), ("", None), ("0", None)]:
            os.environ["OMP_NUM_THREADS"] = value
            count = count or os.cpu_count()
            assert len(set(on_every_thread(threading.get_ident, count))) == count
    """)


def test_at_most_caps_the_threads_and_leaves_the_result():
    run_python("""
        from test_process import *

        library = FakeBlas(per_thread=False)
        pretend_blas_is(library)
        library.set_num_threads(16)
        with threads.at_most(2), threads.at_most(5):
            assert on_every_thread(threads.thread_count, 2) == [2, 2]
        on_every_thread(int, 16)
        for model in MODELS:
            with threads.at_most(1):
                expected = outputs(model)
            assert_allclose(outputs(model), expected, atol=1e-4, err_msg=repr(model))
    """)


@given(st.integers(0, 5000), st.integers(1, 300))
def test_even_spans_cover_the_rows_in_equal_shares(n, size):
    parts = [range(n)[span] for span in threads.even_spans(n, size)]
    assert [row for part in parts for row in part] == list(range(n))
    if lengths := [len(part) for part in parts]:
        assert min(n, size // 2) <= min(lengths) <= max(lengths) <= min(size, min(lengths) + 1)
        assert len(parts) in (1, 2, 4, n) or len(parts) % 8 == 0


@pytest.mark.parametrize("fitted_here_before", [False, True])
def test_a_fit_in_a_thread_that_outlives_the_main_one(alone, fitted_here_before):
    printed = run_python(f"""
        from test_process import *

        def late():
            threading.main_thread().join()
            print(outputs(MODELS[0])[:, 0].sum())

        if {fitted_here_before}:
            outputs(MODELS[0])
        threading.Thread(target=late).start()
    """)
    assert float(printed) == pytest.approx(alone[0][:, 0].sum())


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
    expected = cksl.CenteredKernelClassifier(gamma=1 / 20, alpha=1.1, tol=1e-9).fit(rows, y)
    assert_allclose(model.label_distributions_, expected.label_distributions_, atol=1e-6)
