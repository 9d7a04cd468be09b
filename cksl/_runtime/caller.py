"""Warn at the user's own line, however deep in cksl or in a pipeline the cause is found."""

import inspect
import warnings

_LIBRARIES = {"cksl", "sklearn", "joblib", "contextlib"}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning from the innermost frame that is not a library's."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
