"""Settle the *marker*, the value that means "unlabeled" besides a missing one.

It is the value named by ``unlabeled=``, or else −1 where that is the evident reading, or else NaN
for none. Two likely readings raise an error, and a reading that is merely suspect gives a warning.
"""

import math
from collections import Counter
from typing import Any, NoReturn

import numpy as np

from cksl._input.label_column import is_missing
from cksl._input.label_spelling import counted, folded, shown, spelling
from cksl._runtime.caller import warn
from cksl._types import Array

# What people and programs write for "no label", folded and without punctuation.
_NO_LABEL = {"na", "nan", "none", "null", "missing", "unknown", "nolabel"}
_NO_LABEL |= {"unlabeled", "unlabelled", "notlabeled", "notlabelled"}
_NO_LABEL_EXACTLY = {"NaT", "\\N", "(blank)"}
_PUNCTUATION = str.maketrans("", "", "?-_./#<>()[]")
# These often stand for "no label" too, and often enough for a class.
_SUSPECT = {"tbd", "todo", "unk", "unassigned", "unclassified", "unannotated", "undefined"}
_SUSPECT |= {"-99", "-100", "-999", "-9999", "-99999"}
# A class with more than this share of the rows may be a marker. Of two real classes one always
# has half, so there it takes more. In a handful of rows a share says nothing.
_MOST, _MOST_OF_TWO, _HANDFUL = 0.5, 0.8, 20


def settle(counts: Counter[Any], n: int, unlabeled: Any) -> Any:
    """The marker of a column of length n whose values have these counts."""
    if _is_auto(unlabeled):
        _refuse_placeholders(counts)
        return _read_minus_one(counts, n - counts.total())
    if np.ndim(unlabeled):
        raise ValueError(f"unlabeled={unlabeled!r} is not valid; use 'auto' or one value.")
    if is_missing(unlabeled):
        return math.nan
    _check_other_spellings(counts, unlabeled)
    return unlabeled


def warn_of_majority(counts: Counter[Any], n: int, unlabeled: Any) -> None:
    """Warn if all n rows count as labeled, and one of these classes holds most of them."""
    value, count = counts.most_common(1)[0]
    share = _MOST_OF_TWO if len(counts) == 2 else _MOST
    if counts.total() < n or n < _HANDFUL or count <= share * n or is_missing(unlabeled):
        return
    if not (_is_auto(unlabeled) and _is_suspect(value)):  # which has had its warning
        warn(
            f"No row of y is unlabeled, and the class {shown(value)} holds {count} of the {n} "
            "rows. If a wrapper such as VotingClassifier has turned -1 into that class, fit "
            "without the wrapper: no value of unlabeled makes its predictions right. Otherwise: "
            f"{_remedy(value)}"
        )


def markers_to_score(counts: Counter[Any], n: int, marker: Any, classes: Array) -> list[Any]:
    """The values that mean "unlabeled" in a y to score a model with this marker and classes."""
    names = {spelling(name) for name in classes}
    markers, known = [marker], names if is_missing(marker) else names | {spelling(marker)}
    twins = {folded(name): name for name in known}
    for value in (value for value in counts if spelling(value) not in known):
        found = f"y holds {counted([value], counts)}, which is not one of the model's classes."
        remedy = (
            f"At fit the marker was unlabeled={shown(marker)}; if those rows have no label, give "
            "them that or a missing value."
        )
        name = spelling(value)
        if name == "-1" and not _is_signed(names):
            markers.append(value)
        elif name == "-1" or _is_placeholder(value, names, counts):
            raise ValueError(f"{found} {remedy}")
        elif folded(name) in twins:
            warn(f"{found} It counts as wrong; if it is {twins[folded(name)]!r}, spell it so.")
        elif _is_suspect(value) or (n >= _HANDFUL and counts[value] > _MOST * n):
            warn(f"{found} It counts as wrong. {remedy}")
    return markers


def _read_minus_one(counts: Counter[Any], missing: int) -> Any:
    """-1 if it marks rows, or if nothing does; NaN if the missing values alone do."""
    names = {spelling(value).removeprefix("+") for value in counts}
    minus_ones = sum(count for value, count in counts.items() if spelling(value) == "-1")
    commonest, others = max(counts.values(), default=0), counts.total() - minus_ones
    if not minus_ones:
        return math.nan if missing else -1
    if not any(name.lstrip("-").isdecimal() for name in names - {"-1"}):  # the classes are words
        return -1
    if missing:
        on_a_scale = _is_signed(names) or names <= {"-1", "0", "1"}
        outnumbers = minus_ones > others and len(names) > 2
        if not on_a_scale or outnumbers or missing < minus_ones == commonest:
            doubt(-1, f"y has {minus_ones} values of -1 beside {missing} missing ones")
        return math.nan
    if names == {"-1", "1"}:
        doubt(-1, "y holds only -1 and +1")
    if _is_signed(names) and minus_ones <= others:
        doubt(-1, "y has other negative classes")
    if names == {"-1", "0", "1"} and minus_ones < commonest:
        warn(
            f"y holds only -1, 0 and 1, and its {minus_ones} rows of -1 are taken as unlabeled. "
            "Pass unlabeled=-1 if that is right, unlabeled=0 for ±1 labels with 0 for unknown, "
            "or unlabeled=np.nan for three classes."
        )
    return -1


def _refuse_placeholders(counts: Counter[Any]) -> None:
    names = {spelling(value) for value in counts}
    if found := [v for v, _ in counts.most_common() if _is_placeholder(v, names, counts)]:
        doubt(found[0], f"y holds {counted(found[:10], counts)}, as is usual for 'no label'")
    for value in filter(_is_suspect, counts):
        warn(f"{counted([value], counts)} is taken as a class of y. {_remedy(value)}")


def _check_other_spellings(counts: Counter[Any], marker: Any) -> None:
    """Speak up if a value looks like the marker and is not it."""
    name, names = spelling(marker), {spelling(value) for value in counts}
    fold, wordy = folded(name), _says_no_label(name, names)
    alike = [
        value
        for value in counts
        if spelling(value) != name
        and (
            folded(spelling(value)) == fold
            or (wordy and _says_no_label(spelling(value), names))
            or (name == "-1" and _is_wrapped(value, counts))
        )
    ]
    if not alike:
        return
    found = counted(alike[:10], counts)
    if name not in names:
        raise ValueError(
            f"No row of y has the marker unlabeled={shown(marker)}, but y holds {found}. "
            f"{_remedy(alike[0])}"
        )
    warn(
        f"Beside the marker unlabeled={shown(marker)}, y holds {found}, taken as a class. Give "
        "every unlabeled row the same marker, or make them NaN and pass unlabeled=np.nan."
    )


def _is_placeholder(value: Any, names: set[str], counts: Counter[Any]) -> bool:
    """Whether a value stands for "no label" or is a garbled -1, in a column with these names."""
    if not isinstance(value, str | bytes):
        return _is_wrapped(value, counts)
    name = spelling(value)
    return _says_no_label(name, names) or (name != "-1" and folded(name) == "-1")


def _says_no_label(name: str, names: set[str]) -> bool:
    fold = folded(name)
    if set(fold) == {"-"} and any(other.startswith("+") for other in names):
        return False  # the opposite of "+"
    bare = fold.translate(_PUNCTUATION)
    is_sign = not bare and len(set(fold)) <= 1 and fold[:1] in "?-_."
    return is_sign or bare in _NO_LABEL or name in _NO_LABEL_EXACTLY


def _is_wrapped(value: Any, counts: Counter[Any]) -> bool:
    """Whether this is the commonest value, and -1 cast to an unsigned type, as 255 is in uint8."""
    wrapped = isinstance(value, np.unsignedinteger) and not ~value
    return bool(wrapped) and counts[value] == max(counts.values())


def _is_suspect(value: Any) -> bool:
    return (folded(spelling(value)) if isinstance(value, str) else spelling(value)) in _SUSPECT


def _is_signed(names: set[str]) -> bool:
    """Whether there are negative classes besides -1, so that -1 may well be one."""
    return any(name[:1] == "-" and name[1:].isdecimal() for name in names - _SUSPECT - {"-1"})


def _is_auto(unlabeled: Any) -> bool:
    return isinstance(unlabeled, str) and unlabeled == "auto"


def _remedy(value: Any) -> str:
    return (
        f"Pass unlabeled={shown(value)} if it marks unlabeled rows, or unlabeled=np.nan if it is "
        "a class."
    )


def doubt(value: Any, reason: str) -> NoReturn:
    """Raise the error for a value that may as well be a class as the marker."""
    raise ValueError(
        f"Cannot tell whether {shown(value)} is a class or means 'unlabeled': {reason}. "
        f"{_remedy(value)}"
    )
