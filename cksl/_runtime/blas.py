"""Hold BLAS to one thread, and give it its threads back.

The limit of most OpenBLAS builds is one for the whole process, so it goes back when the last of
several concurrent fits ends. MKL, BLIS and OpenMP builds keep a limit for each thread, which that
thread must set and restore. One process may have libraries of both kinds.
"""

import os
import threading
from contextlib import suppress
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks for it)
from threadpoolctl import ThreadpoolController

_CORES = os.cpu_count() or 1


@cache
def _libraries() -> dict[bool, list[Any]]:
    """The BLAS libraries that are loaded, by whether their limit is per thread."""
    found: dict[bool, list[Any]] = {False: [], True: []}
    for library in ThreadpoolController().select(user_api="blas").lib_controllers:
        found[_is_per_thread(library)].append(library)
    return found


def _is_per_thread(library: Any) -> bool:
    """Whether a limit that another thread sets leaves this thread's as it was."""
    before = library.get_num_threads()
    other = threading.Thread(target=_set_threads, args=(library, 2 if before == 1 else 1))
    with suppress(RuntimeError):  # where no thread can start, the two kinds are the same
        other.start()
        other.join()
    after = library.get_num_threads()
    _set_threads(library, before)
    return bool(after == before)


def _set_threads(library: Any, threads: int) -> None:
    """From 3.8, threadpoolctl ignores every thread but the first that set OpenBLAS's count."""
    disown = getattr(library, "clear_controlling_thread", lambda force: None)
    disown(force=True)
    library.set_num_threads(threads)
    disown(force=True)


class _Holds:
    """The holds on the process-wide limits, and the ``limits`` from before the first hold."""

    per_thread = False

    def __init__(self) -> None:
        self.count = 0
        self.limits: list[int] = []

    def add(self, change: int) -> None:
        libraries = _libraries()[self.per_thread]
        if self.count == 0:
            self.limits = [library.get_num_threads() for library in libraries]
        was_held, self.count = self.count > 0, self.count + change
        if was_held != (self.count > 0):
            for library, limit in zip(libraries, self.limits, strict=True):
                _set_threads(library, limit if was_held else 1)


class _ThreadHolds(_Holds, threading.local):
    """The same for the limits of one thread."""

    per_thread = True


_process, _thread, _lock = _Holds(), _ThreadHolds(), threading.Lock()


def hold(change: int) -> None:
    """Take a hold (+1) or let one go (−1). While one is left, BLAS runs on one thread."""
    with _lock:
        _process.add(change)
        _thread.add(change)


def hold_this_thread() -> None:
    """Hold the calling thread's own limits for good."""
    _thread.add(+1)


def allowed_threads() -> int:
    """How many threads BLAS had before it was held."""
    if limits := _process.limits + _thread.limits:
        return min(limits)
    # threadpoolctl cannot see Apple's Accelerate. A list is one count for each level of nesting.
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (asked.isdecimal() and int(asked)) or _CORES


def _after_fork() -> None:
    """A child has only the thread that forked, so the holds of the others end."""
    global _lock
    _lock = threading.Lock()
    if _process.count > _thread.count:
        _process.add(_thread.count - _process.count)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
