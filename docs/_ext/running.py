"""Run an example or a page's Python blocks, for the site and for ``tests/test_docs.py``.

If ``CKSL_DOCS_CACHE`` names a folder, whichever of the two comes second reads the results there.
They are kept by path alone, so give each run an empty folder.
"""

import contextlib
import io
import os
import re
import tempfile
import warnings
from functools import partial
from pathlib import Path

import joblib
import matplotlib.pyplot as plt

BLOCK = re.compile(r"(?ms)^```python\n(.*?)^```$")  # a fence marked `py` is not run


@joblib.Memory(os.environ.get("CKSL_DOCS_CACHE"), verbose=0).cache
def run(path: Path) -> list[tuple[str, list[bytes]]]:
    """What each block prints or warns, and its figures as PNG. The blocks share their names."""
    text = path.read_text(encoding="utf-8")
    # Blank lines stand for the text above a block, so that a traceback gives the page's line.
    blocks = ["\n" * text.count("\n", 0, own.start(1)) + own[1] for own in BLOCK.finditer(text)]
    names = {"__name__": "__main__"}
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, contextlib.chdir(home):
        sources = [text] if path.suffix == ".py" else blocks
        return [_execute(compile(source, path, "exec"), names) for source in sources]


def _execute(code, names):
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed), warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.filterwarnings("ignore", ".*non-interactive")  # plt.show() without a window
            warnings.showwarning = partial(_show_warning, warnings.showwarning)
            exec(code, names)
        return printed.getvalue(), [_png(plt.figure(number)) for number in plt.get_fignums()]
    finally:
        plt.close("all")


def _show_warning(as_usual, message, kind, *place):
    if issubclass(kind, UserWarning):
        print(f"{kind.__name__}: {message}")
    else:  # a dependency's deprecation is for us, and not for the reader
        as_usual(message, kind, *place)


def _png(figure):
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=130)
    return file.getvalue()
