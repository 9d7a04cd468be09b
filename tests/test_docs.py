"""The examples, the pages' Python blocks and the docstrings' examples all run as written."""

import doctest
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import cksl

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```python\n(.*?)^```$")


def each_file(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@pytest.fixture(autouse=True)
def _leave_nothing_behind(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@each_file(sorted(ROOT.glob("examples/*.py")))
@pytest.mark.filterwarnings("error::UserWarning")
def test_example(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    percentages = re.findall(r"(\d+\.\d)%", capsys.readouterr().out)
    assert max(map(float, percentages)) > 85


@each_file(PAGES)
def test_python_blocks(path):
    """A page's blocks run in order and share their names. A fence marked ``py`` is not run."""
    text, names = path.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        lines_above = "\n" * text.count("\n", 0, block.start(1))  # for the traceback
        exec(compile(lines_above + block[1], path, "exec"), names)


@each_file(PAGES)
def test_links_lead_to_files(path):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", path.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert not [target for target in targets if not (path.parent / target).exists()]


def test_docstring_examples():
    modules = (cksl, cksl.model_selection, cksl.plot, cksl.theory)
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for name, thing in (public | {module.__name__: module for module in modules}).items():
        finder = doctest.DocTestFinder(recurse=name in public)
        for test in finder.find(thing, name, module=False, globs={}):
            runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


def test_the_api_reference_is_current():
    render = runpy.run_path(str(ROOT / "docs/make_api.py"))["render"]
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert page == render(), "run `python docs/make_api.py`"
