"""The one thread policy: tiles run on a pool of our own while BLAS is held to one thread.

That avoids OpenMP's hang after a fork, the fight between the idle workers of NumPy's and SciPy's
BLAS, and the crash of threaded ``syrk`` on large matrices. We use as many threads as BLAS would
have, so ``threadpoolctl``, ``OMP_NUM_THREADS`` and joblib's limits all apply.
"""

import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

from cksl._runtime import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES = os.cpu_count() or 1
_THREADED_ORDER = 600  # on a smaller matrix, waking the threads of BLAS costs more than they save
# Whether this thread is in a map that keeps all the threads busy, so that inner maps need none.
_sharing: ContextVar[bool] = ContextVar("sharing", default=False)
_cap: ContextVar[int] = ContextVar("cap", default=sys.maxsize)


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, threads: int) -> None:
    """From 3.8, threadpoolctl ignores every thread but the first that set OpenBLAS's count."""
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(threads)
    disown(force=True)


class _Process:
    """The pool, and the hold on BLAS, which is process-wide and so shared by concurrent fits."""

    def __init__(self) -> None:
        self.holders = 0
        self.own = threading.local()  # each thread's share of the holds
        self.blas_threads: list[int] = []
        self.start()

    def start(self) -> None:
        """Begin afresh, as a forked child must: it has none of its parent's threads."""
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(_CORES, thread_name_prefix="cksl")
        if lost := self.holders - getattr(self.own, "holds", 0):
            self._count(-lost)

    def hold(self, change: int) -> None:
        self.own.holds = getattr(self.own, "holds", 0) + change
        self._count(change)

    def _count(self, change: int) -> None:
        with self.lock:
            libraries = _blas_libraries()
            if self.holders == 0:
                self.blas_threads = [library.get_num_threads() for library in libraries]
            was_held, self.holders = self.holders > 0, self.holders + change
            if was_held != (self.holders > 0):
                for library, threads in zip(libraries, self.blas_threads, strict=True):
                    _set_threads(library, threads if was_held else 1)


_process = _Process()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.start)


@contextmanager
def own_threads() -> Iterator[None]:
    """Run the numerics: BLAS on one thread, and underflow harmless whatever the caller set."""
    _process.hold(+1)
    try:
        with np.errstate(under="ignore"):
            yield
    finally:
        _process.hold(-1)


@contextmanager
def blas_threads(order: int) -> Iterator[None]:
    """Inside ``own_threads``, give BLAS its threads back for a large call that cannot be tiled."""
    lent = int(order >= _THREADED_ORDER)
    _process.hold(-lent)
    try:
        yield
    finally:
        _process.hold(+lent)


@contextmanager
def at_most(count: int) -> Iterator[None]:
    """Cap ``thread_count`` inside this block, for work whose memory grows with its threads."""
    token = _cap.set(max(1, min(count, _cap.get())))
    try:
        yield
    finally:
        _cap.reset(token)


def thread_count() -> int:
    """How many threads to use, inside ``own_threads``."""
    return min(min(_process.blas_threads, default=_CORES), _cap.get())


def spans(n: int, size: int, start: int = 0) -> list[slice]:
    """Cut ``range(start, n)`` into slices of at most ``size``."""
    return [slice(i, min(i + size, n)) for i in range(start, n, size)]


def even_spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into pairs of equal slices of at most ``size``, to load threads alike."""
    return spans(n, size if n <= size else math.ceil(n / (2 * math.ceil(n / (2 * size)))))


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str | None = None,
    quick: bool = False,
) -> list[Result]:
    """Apply ``function`` to the items on all threads, naming the work ``stage`` on the bar.

    The calling thread works too, so Ctrl-C acts between items and nested calls cannot deadlock.
    It does ``quick`` work alone, where threads would mostly wait for each other in Python.
    """
    if quick or len(items) <= 1 or _sharing.get():
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def work() -> None:
        token = _sharing.set(len(items) >= thread_count())
        try:
            for i in waiting:
                progress.report(stage, i / len(items))
                results[i] = function(items[i])
        finally:
            _sharing.reset(token)
            for _ in waiting:  # after an error, leave nothing for the other threads
                pass

    with own_threads():
        helpers = [_process.pool.submit(work) for _ in range(min(thread_count(), len(items)) - 1)]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()
    return results


def parallel_sum(
    function: Callable[[Item], Any],
    items: Sequence[Item],
    stage: str | None = None,
    quick: bool = False,
) -> Any:
    """Add up ``function(item)`` in the order of the items, so that threads do not change it."""
    if len(items) == 1:
        return function(items[0])
    total = None
    for wave in spans(len(items), 4 * thread_count()):  # bounds the terms held at once
        progress.report(stage, wave.start / len(items))
        for term in parallel_map(function, items[wave], quick=quick):
            total = term if total is None else np.add(total, term, out=total)
    return total
