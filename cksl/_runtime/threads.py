"""The one thread policy: tiles run on a pool of our own while BLAS is held to one thread.

That avoids OpenMP's hang after a fork, the fight between the idle workers of NumPy's and SciPy's
BLAS, and the crash of threaded ``syrk`` on large matrices. We use as many threads as BLAS would
have, so ``threadpoolctl``, ``OMP_NUM_THREADS`` and joblib's limits all apply.
"""

import math
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from cksl._runtime import blas, progress
from cksl._runtime.team import Job, Team

Item = TypeVar("Item")
Output = TypeVar("Output")

_THREADED_ORDER = 600  # on a smaller matrix, waking the threads of BLAS costs more than they save
_EVEN_SHARES = 8  # past this many slices, one more or less for a thread matters little
_team: ContextVar[Team | None] = ContextVar("team", default=None)  # of the map that we are in
_cap: ContextVar[int] = ContextVar("cap", default=sys.maxsize)


class _Pool:
    """Daemon threads. A ``ThreadPoolExecutor`` takes no work once the main thread has returned."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        """Begin with no thread, as a forked child does."""
        self.size = 0
        self.jobs: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()

    def submit(self, job: Callable[[], None], copies: int) -> list[Future[None]]:
        """Offer a job to that many threads. Cancel the copies that none has begun.

        The caller keeps the job alive, so that a cancelled copy in the queue holds no array.
        """
        with suppress(RuntimeError):  # the system allows no more threads
            while self.size < copies:
                # Free-threaded Python would hand down this fit's cap and progress bar for good.
                serve = partial(Context().run, self._serve)
                threading.Thread(target=serve, name="cksl", daemon=True).start()
                self.size += 1
        futures: list[Future[None]] = [Future() for _ in range(min(copies, self.size))]
        for future in futures:
            self.jobs.put((future, weakref.proxy(job)))
        return futures

    def _serve(self) -> None:
        blas.hold_this_thread()
        while True:
            _run(*self.jobs.get())  # in a call, so that an idle thread keeps no array alive


def _run(future: Future[None], job: Callable[[], None]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            job()
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(None)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.start)


@contextmanager
def own_threads() -> Iterator[None]:
    """Run the numerics: BLAS on one thread, and underflow harmless whatever the caller set."""
    blas.hold(+1)
    try:
        with np.errstate(under="ignore"):
            yield
    finally:
        blas.hold(-1)


@contextmanager
def blas_threads(order: int) -> Iterator[None]:
    """Inside ``own_threads``, give BLAS its threads back for a large call that cannot be tiled."""
    lent = int(order >= _THREADED_ORDER)
    blas.hold(-lent)
    try:
        yield
    finally:
        blas.hold(+lent)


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
    return min(blas.allowed_threads(), _cap.get())


def spans(n: int, size: int, start: int = 0) -> list[slice]:
    """Cut ``range(start, n)`` into slices of at most ``size``."""
    return [slice(i, min(i + size, n)) for i in range(start, n, size)]


def even_spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into equal slices of at most ``size``: 1, 2, 4 or a multiple of 8 of them.

    The work alone decides, so sums round alike on any number of threads, and the usual numbers of
    threads get equal shares.
    """
    fewest = math.ceil(n / size)
    step = min(1 << (fewest - 1).bit_length(), _EVEN_SHARES)
    count = min(step * math.ceil(fewest / step), n)
    edges = [0, *(math.ceil(n * (i + 1) / count) for i in range(count))]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    stage: str | None = None,
    quick: bool = False,
) -> list[Output]:
    """Apply ``function`` to the items on all threads, naming the work ``stage`` on the bar.

    The calling thread works too, so Ctrl-C acts between items and nested calls cannot deadlock.
    It does ``quick`` work alone, where threads would mostly wait for each other in Python.
    """
    if quick or len(items) <= 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)

    def task(i: int) -> None:
        progress.report(stage, i / len(items))
        results[i] = function(items[i])

    with own_threads():
        job = Job(task, len(items), thread_count())
        if team := _team.get():
            team.run(job)
        else:
            _lead(Team(job), job.seats)
    try:
        if job.error:
            raise job.error
    finally:
        job.error = None  # its traceback leads back to the job
    return results


def _lead(team: Team, threads: int) -> None:
    """Do a team's outer job on this thread and on others from the pool."""

    def assist() -> None:
        with own_threads(), at_most(threads), _among(team):
            team.help()

    helpers = _pool.submit(assist, threads - 1)
    try:
        with _among(team):
            team.lead()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@contextmanager
def _among(team: Team) -> Iterator[None]:
    token = _team.set(team)
    try:
        yield
    finally:
        _team.reset(token)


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
