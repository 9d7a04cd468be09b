"""A new figure, or a message that says how to install matplotlib."""

from typing import Any


def new_figure(size: tuple[float, float] | None = None) -> Any:
    """An empty figure that pyplot will show. The ``size`` is in inches."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("cksl.plot needs matplotlib; install it, or cksl[plot].") from error
    return pyplot.figure(figsize=size, layout="constrained")
