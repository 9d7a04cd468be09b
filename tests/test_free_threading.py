"""Faults that the GIL would hide. Run these on a free-threaded Python too."""

from fresh import run_python


def test_no_compiled_module_turns_the_gil_on():
    run_python("""
        import sys
        import scipy.linalg

        gil_is_on = getattr(sys, "_is_gil_enabled", lambda: True)
        before = gil_is_on()
        from cksl import _core, _iterations, _lapack, _roots, _scan, _search
        assert gil_is_on() == before
    """)


def test_a_map_calls_once_for_each_item():
    run_python("""
        from test_process import FakeBlas, pretend_blas_is, threads

        pretend_blas_is(FakeBlas(per_thread=False))
        seen, items = [], range(1_000_000)
        threads.parallel_map(seen.append, items)
        assert sorted(seen) == list(items)
    """)


def test_the_pool_keeps_nothing_of_the_fit_that_started_it():
    run_python("""
        from test_process import FakeBlas, on_every_thread, pretend_blas_is, threads
        from cksl._runtime import progress

        pretend_blas_is(FakeBlas(per_thread=False))
        with progress.shown(True), threads.at_most(2):
            on_every_thread(int, 2)
        assert on_every_thread(threads.thread_count, 3) == [3] * 3
        assert on_every_thread(progress._bar.get, 3) == [None] * 3
    """)


def test_a_job_that_waits_for_a_thread_keeps_no_result_alive():
    """Without the GIL, the caller can finish many maps before a thread of the pool gets a turn."""
    run_python("""
        import weakref
        from test_process import FakeBlas, np, pretend_blas_is, threading, threads

        pretend_blas_is(FakeBlas(per_thread=False))
        keep_busy = threading.Event().wait
        threads._pool.submit(keep_busy, 2)
        result = weakref.ref(threads.parallel_map(np.ones, [1, 2, 3])[0])
        assert result() is None
    """)
