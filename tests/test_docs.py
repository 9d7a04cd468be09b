"""The examples, the pages' Python blocks and the docstrings' examples all run as written."""

import doctest
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from running import run

import cksl

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
MODULES = (cksl, cksl.model_selection, cksl.plot, cksl.theory)


def each_file(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@pytest.fixture(autouse=True)
def _leave_nothing_behind(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@each_file(sorted(ROOT.glob("examples/*.py")))
def test_example(path):
    [(printed, _)] = run(path)
    assert "Warning: " not in printed
    assert max(map(float, re.findall(r"(\d+\.\d)%", printed))) > 85


@each_file(PAGES)
def test_python_blocks(path):
    run(path)


@each_file(PAGES)
def test_links_lead_to_files(path):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", path.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert not [target for target in targets if not (path.parent / target).exists()]


def test_docstring_examples():
    public = {name: getattr(module, name) for module in MODULES for name in module.__all__}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for name, thing in (public | {module.__name__: module for module in MODULES}).items():
        finder = doctest.DocTestFinder(recurse=name in public)
        for test in finder.find(thing, name, module=False, globs={}):
            runner.run(test)
    assert runner.tries > 0
    assert runner.failures == 0


def test_the_api_reference_lists_every_public_name():
    page = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    public = [name for module in MODULES for name in module.__all__]
    assert sorted(re.findall(r"(?m)^   (\w+)$", page)) == sorted(public)
