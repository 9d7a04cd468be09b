"""Maps inside maps share one team of threads."""

import signal
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cksl._runtime import threads
from cksl._runtime.threads import parallel_map


@pytest.fixture(autouse=True, scope="module")
def three_threads():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads.blas, "allowed_threads", lambda: 3)
        yield


@pytest.mark.parametrize("long_one", [0, 1, 2])
def test_threads_that_are_done_join_the_last_task(long_one):
    all_three = threading.Barrier(3, timeout=30)

    def task(i):
        return parallel_map(lambda _: all_three.wait(), range(3)) if i == long_one else None

    assert sorted(parallel_map(task, range(3))[long_one]) == [0, 1, 2]


def test_an_inner_cap_holds():
    def task(_):
        with threads.at_most(1):
            return parallel_map(lambda _: time.sleep(0.002) or threading.get_ident(), range(8))

    assert [len(set(own)) for own in parallel_map(task, range(2))] == [1, 1]


@settings(max_examples=30)
@given(st.recursive(st.integers(), lambda inner: st.lists(inner, max_size=4)))
def test_any_nesting_keeps_the_order(tree):
    def copy(own):
        return parallel_map(copy, own) if isinstance(own, list) else own

    assert copy(tree) == tree


def test_an_inner_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: parallel_map(lambda i: 1 / (5 - i), range(n)), [2, 9])


def test_ctrl_c_stops_an_inner_map_on_another_thread():
    done, both = [], threading.Barrier(2, timeout=30)

    def item(i):
        if i == 3:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        done.append(i)

    def task(_):
        both.wait()
        if threading.get_ident() != main:
            parallel_map(item, range(1000))

    main, handler = threading.get_ident(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            parallel_map(task, range(2))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(done) < 1000
