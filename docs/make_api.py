"""Write api.md from the numpydoc docstrings of the importable cksl: ``python docs/make_api.py``."""

import inspect
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import cksl

HEADER = """# API reference

Generated from the docstrings by `python docs/make_api.py`.
"""
LISTS = {"Parameters", "Attributes", "Returns", "Raises", "See Also"}


def sections(thing: Any) -> dict[str, str]:
    """A docstring's sections by title; the opening has the title ""."""
    text = (inspect.getdoc(thing) or "").replace("``", "`")
    parts = ["", *re.split(r"(?m)^(\w[\w ]*)\n-{3,}\n", text)]
    return {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}


def entries(body: str) -> Iterator[str]:
    """Each ``name : type`` line with its description, as a list item."""
    for entry in re.split(r"\n(?=\S)", body):
        head, _, text = entry.partition("\n")
        name, _, kind = head.partition(" : ")
        item = f"- `{name}` ({kind})" if kind else f"- `{name}`"
        yield f"{item}: {' '.join(text.split())}" if text else item


def signature(name: str, thing: Any) -> str:
    """The call as a user writes it, without annotations."""
    if isinstance(thing, property):
        return name
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    return name + str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def describe(thing: Any, shared: Collection[str] = ()) -> Iterator[str]:
    """The paragraphs of a docstring, less the list items in ``shared``."""
    for title, body in sections(thing).items():
        if title in LISTS:
            if items := [item for item in entries(body) if item not in shared]:
                yield "\n".join([f"*{title}*", *items])
        elif title == "Examples":
            yield f"```pycon\n{body}\n```"
        else:
            yield body


def members(cls: type, without: Collection[type] = ()) -> Iterator[str]:
    """The public methods and properties that cksl gives a class."""
    for base in cls.__mro__:
        if base.__module__.startswith("cksl") and base not in without:
            for name, member in vars(base).items():
                ours = isinstance(member, property) or (
                    inspect.isfunction(member) and member.__module__.startswith("cksl")
                )
                if ours and member.__doc__ and not name.startswith("_"):
                    opening, *rest = describe(member)
                    yield f"**`{signature(name, member)}`**: {opening}"
                    yield from rest


def item(
    name: str, thing: Any, shared: Collection[str] = (), without: Collection[type] = ()
) -> Iterator[str]:
    """The section on one class or function."""
    yield f"### {name}"
    yield f"`{signature(name, thing)}`"
    yield from describe(thing, shared)
    if inspect.isclass(thing):
        yield from members(thing, without)


def estimators(classes: list[type]) -> Iterator[str]:
    """What all the estimators share, once, and then each one's own."""
    yield "### Every estimator"
    shared: list[str] = []
    for title in ("Parameters", "Attributes"):
        first, *others = (list(entries(sections(cls)[title])) for cls in classes)
        items = [item for item in first if all(item in other for other in others)]
        shared += items
        yield "\n".join([f"*{title}*", *items])
    bases = [base for base in classes[0].__mro__ if all(issubclass(c, base) for c in classes)]
    yield from members(bases[0])
    for cls in classes:
        yield from item(cls.__name__, cls, shared, bases)


def render() -> str:
    """The whole page."""
    public = [getattr(cksl, name) for name in cksl.__all__]
    parts = [HEADER.strip(), "## Estimators", *estimators(list(filter(inspect.isclass, public)))]
    parts.append("## Functions")
    for function in filter(inspect.isfunction, public):
        parts += item(function.__name__, function)
    for module in (cksl.model_selection, cksl.theory, cksl.plot):
        parts += [f"## {module.__name__}", *describe(module)]
        for name in module.__all__:
            parts += item(name, getattr(module, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(render(), encoding="utf-8", newline="\n")
