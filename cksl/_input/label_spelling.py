"""Labels as people type them: what a value spells, and which spellings may mean the same."""

import re
import statistics
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from cksl._runtime.caller import warn

_UNSEEN = re.compile(r"[\s\u00ad\u200b-\u200f\u2060\ufeff]")  # spaces, and marks with no width
_DASH = re.compile(r"[\u2010-\u2015\u2212]")
_ENDING = re.compile(r"(?<=\d)\.0*$|(?<=[^.])\.$")  # the ".0" of "1.0", or a final period
_PAIRS_BY_DESIGN = 3  # this many pairs like a and A, of like counts, show that case has a meaning


def spelling(value: Any) -> str:
    """A value as text, with no trace of its type: -1, -1.0, " -1" and b"-1" are all "-1"."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    elif isinstance(value, float | np.floating) and value.is_integer():
        value = int(value)
    return str(value).strip()


def folded(name: str) -> str:
    """A name with no trace of how it was typed: its case, spaces, ending and Unicode form."""
    return _tidied(name).casefold()


def _tidied(name: str) -> str:
    name = _UNSEEN.sub("", unicodedata.normalize("NFKC", name))
    return _ENDING.sub("", _DASH.sub("-", name))


def shown(value: Any) -> str:
    """A value as the user would write it in Python."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def counted(values: Iterable[Any], counts: Counter[Any]) -> str:
    """Values with their numbers of rows, for a message."""
    return " and ".join(f"{shown(v)} ({counts[v]} row{'s' * (counts[v] != 1)})" for v in values)


def check_spellings(counts: Counter[Any]) -> None:
    """Speak up where two classes, with these numbers of labels, look like one typed in two ways."""
    groups = defaultdict(list)
    for name in counts:
        if isinstance(name, str | bytes):
            groups[folded(spelling(name))].append(name)
    twins = [names for names in groups.values() if len(names) > 1]
    if not twins:
        return
    usual = statistics.median(counts.values())

    def has_rare(names: list[Any]) -> bool:
        fewest, *_, most = sorted(counts[name] for name in names)
        return fewest < most and 2 * fewest < max(most, usual)

    case_matters = sum(not has_rare(names) for names in twins) >= _PAIRS_BY_DESIGN
    doubts = []
    for names in twins:
        if len({spelling(name) for name in names}) < len(names):
            raise ValueError(
                f"The classes {counted(names, counts)} differ only in spaces. Strip them."
            )
        only_case = len({_tidied(spelling(name)) for name in names}) == len(names)
        if not only_case or (has_rare(names) and not case_matters):
            doubts.append(counted(names, counts))
    if doubts:
        warn(
            "Some classes of y differ only in letter case, spaces, their ending or Unicode form: "
            f"{'; '.join(doubts[:10])}. They are kept apart; if they are one class, spell it "
            "one way."
        )
