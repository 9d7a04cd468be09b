"""What the GIL would hide. These pass on any Python, and can fail only on a free-threaded one."""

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
