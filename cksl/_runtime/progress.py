"""The progress bar of ``verbose=True``: one line on standard error, redrawn in place."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_WIDTH = 30
_SECONDS_BETWEEN_DRAWS = 0.1


class _Bar:
    def __init__(self) -> None:
        self.start = self.drawn = time.monotonic()

    def draw(self, stage: str, fraction: float) -> None:
        self.drawn = time.monotonic()
        filled = "#" * round(_WIDTH * fraction)
        line = f"{stage:<12}[{filled:<{_WIDTH}}] {fraction:4.0%} {self.drawn - self.start:6.1f} s"
        print("\r" + line, end="", file=sys.stderr, flush=True)


# Pool threads have contexts of their own, so only the thread that called fit draws.
_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


@contextmanager
def shown(verbose: bool) -> Iterator[None]:
    """Draw what is reported inside this block, if ``verbose``."""
    bar = _Bar() if verbose else None
    token = _bar.set(bar)
    try:
        yield
        if bar:
            bar.draw("done", 1)
    finally:
        _bar.reset(token)
        if bar:
            print(file=sys.stderr)  # a traceback, too, starts on a line of its own


def report(stage: str | None, fraction: float) -> None:
    """Say how far ``stage`` has come. Work without a name is not drawn."""
    bar = _bar.get()
    if bar and stage and time.monotonic() - bar.drawn > _SECONDS_BETWEEN_DRAWS:
        bar.draw(stage, min(max(fraction, 0), 1))
