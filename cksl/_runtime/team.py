"""Share the items of a map among threads, and those of any map that is called inside it.

A thread that finds no item left in the outer map joins an inner one. So two unequal tasks keep any
number of threads busy to the end.
"""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress


class Job:
    """The calls ``task(i)`` for i below ``count``, on at most ``seats`` threads at once."""

    def __init__(self, task: Callable[[int], None], count: int, seats: int) -> None:
        self.task, self.seats, self.waiting = task, seats, deque(range(count))
        self.busy = 1  # the thread that made it
        self.error: BaseException | None = None

    def work(self) -> None:
        """Take items until none is left. An error stops the job, and is kept for its maker."""
        try:
            while (i := self._claim()) is not None:
                self.task(i)
        except BaseException as error:
            self.stop(error)

    def stop(self, error: BaseException) -> None:
        """Drop the items that no thread has begun."""
        self.error = self.error or error
        self.waiting.clear()

    def _claim(self) -> int | None:
        with suppress(IndexError):  # without the GIL, looking first would race
            return self.waiting.popleft()
        return None


class Team:
    """The threads that serve the ``outer`` job, and every job that starts inside it."""

    def __init__(self, outer: Job) -> None:
        self._outer, self._open, self._changed = outer, [outer], threading.Condition()

    def lead(self) -> None:
        """Work on the outer job, and then help until it is done."""
        try:
            self._take_part(self._outer)
            self.help()
        except BaseException as error:  # Ctrl-C between items: no thread may wait for this one
            with self._changed:
                for job in self._open:
                    job.stop(error)
                    job.busy = 0
                self._changed.notify_all()
            raise

    def help(self) -> None:
        """Join any job that has items left, until the outer one is done."""
        while job := self._join():
            self._take_part(job)
            del job  # a thread that waits keeps no array alive

    def run(self, inner: Job) -> None:
        """Do an inner job with whoever is free.

        Its maker helps with no other job meanwhile, since it may hold a lock that one would need.
        """
        with self._changed:
            self._open.append(inner)
            self._changed.notify_all()
        self._take_part(inner)
        with self._changed:
            self._changed.wait_for(lambda: inner.busy <= 0)
            self._open.remove(inner)

    def _join(self) -> Job | None:
        with self._changed:
            while self._outer.busy > 0:
                if job := next((j for j in self._open if j.waiting and j.busy < j.seats), None):
                    job.busy += 1
                    return job
                self._changed.wait()
            return None

    def _take_part(self, job: Job) -> None:
        job.work()
        with self._changed:
            job.busy -= 1
            self._changed.notify_all()
