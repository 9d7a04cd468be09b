"""Timing on a noisy machine: rivals take turns, and each keeps its best time.

A turn is at least two runs, back to back. Memory that lay idle is slow to touch again on some
machines, so a job's first run would mostly time page faults.
"""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

Job = Callable[[], Any]

_LEAST_RUNS = 2


def best_times(*jobs: Job, seconds: float = 1.0, rounds: int = 3) -> list[float]:
    """Return each job's least time, over ``rounds`` turns or as many as fit in ``seconds``."""
    best, start, done = [float("inf")] * len(jobs), time.perf_counter(), 0
    while done < rounds or time.perf_counter() - start < seconds:
        for i, job in enumerate(jobs):
            best[i] = min(best[i], _turn(job))
        done += 1
    return best


def _turn(job: Job) -> float:
    """A quick job repeats until the idle BLAS threads of the one before it have gone to sleep."""
    times: list[float] = []
    end = time.perf_counter() + 0.15
    while len(times) < _LEAST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(job: Job) -> int:
    """Return the most memory that the job's arrays and objects held at once."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
