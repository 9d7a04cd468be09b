"""Numbers, booleans and dates that a file's reader has left as text.

A *spelling* is one way to write them, such as "decimal comma", "decimal point in kg" or
"%d/%m/%Y". Each has a function from a text to a number, which raises ``ValueError`` where the text
is not spelled that way.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time
from functools import cache, partial
from typing import Any

import numpy as np

from cksl._runtime.sampling import at_random
from cksl._types import Array

# What CSV readers, R, SAS, SQL and the UCI files write for a missing cell.
MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NaT", "None", "NULL", "null"}
    | {"?", "-", ".", "\\N"}
)

NUMBERS = ("decimal point", "decimal comma")
ABBREVIATED = ", abbreviated"  # ends a spelling of numbers that also reads "1.2K" and "3M"
OR_BOUND = " or a bound"  # ends a spelling of numbers that also reads "<5" and "100+"
_WITH_MONTH_NAMES = (
    *(f"%d{s}%b{s}%{year}" for s in (" ", "-", "/", "") for year in "Yy"),
    *("%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%b-%y"),
)
DATES = (
    "ISO 8601",
    "time of day",
    "duration",
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y-%m", "%m/%Y"),
    *(f"%{a}{s}%{b}{s}%{year}" for a, b in ("dm", "md") for s in "/-" for year in "Yy"),
    *(form.replace("b", month) for month in "bB" for form in _WITH_MONTH_NAMES),
)

TRUTH = {
    word: float(value)
    for pair in ("false true", "no yes", "off on", "f t", "n y", "0 1")
    for value, word in enumerate(pair.split())
}

_SAMPLE_TEXTS = 32  # enough to rule out most spellings
_SIGNS = "$€£¥₹%"
_WITHOUT_SIGNS = str.maketrans("−", "-", _SIGNS)
_MANY_TEXTS = 10  # so many with three decimals each, and none with one or two, are no accident
_NEGATIVE = re.compile(r"\((.*)\)|(.*)-")  # as accountants write it
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d\d)*(?:[, '’]\d{3})+(?:\.\d*)?")
# Before a number, only a currency is a unit: "zone 3" and "A12" are names.
_UNIT = re.compile(
    r"([A-Z]{1,2}\$|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?)\s*-?\d.*|.*\d(\s*°?[^\W\d_]\D*|°)"
)
_BOUND = re.compile(r"([<>]=?|[≤≥])\s*(.*)|(.*\d)\+")
_SWAP_MARKS = str.maketrans(",.", ".,")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_ZONE = r"(?: ([-+]\d\d:?\d\d))?(?: [A-Z]{3,4}| utc)?"  # the name of a zone is ignored
_CLOCK = re.compile(r"(\d\d?)(:\d\d\S*?)(?: ?([apAP])[mM])?" + _ZONE)
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DAY_AND_CLOCK = re.compile(_WEEKDAY + r"(.*?)(?:,?[ T](\d\d?:.*))?", re.DOTALL)
_DURATION = re.compile(r"(?:(-?\d+) days?,? )?\+?(\d+):(\d\d):(\d\d(?:\.\d+)?)")
_EPOCH = datetime(1970, 1, 1)


def are_truth_values(texts: Sequence[str]) -> bool:
    """Whether all say true or false. The letters f and n together are rather codes of their own."""
    if not all(text.lower() in TRUTH for text in texts):
        return False
    words = {text.lower() for text in texts}
    return not (words & {"t", "f"} and words & {"y", "n"})


def signs_in(texts: Sequence[str]) -> str:
    """The signs for a currency or a percentage that any of the texts has."""
    joined = unicodedata.normalize("NFKC", "".join(texts))
    return "".join(sign for sign in _SIGNS if sign in joined)


def groups_by_dots(texts: Sequence[str], values: Array, spelling: str) -> bool:
    """Whether texts such as 308 and 2.955, which have these values by a decimal point, are whole.

    Decimals of a fixed length would be in every cell, and those of any length not always three.
    """
    some = at_random(len(texts), _MANY_TEXTS * _SAMPLE_TEXTS)
    texts, values = [texts[i] for i in some], values[some]
    dotted = np.array(["." in text for text in texts])
    if dotted.sum() < _MANY_TEXTS or np.count_nonzero(abs(values[~dotted]) >= 100) < 3:
        return False
    whole = read_as(spelling.replace("point", "comma", 1), texts)
    return bool((np.isnan(whole) == np.isnan(values)).all())


def number_spellings(texts: Sequence[str]) -> tuple[str, ...]:
    """The spellings of numbers: plain, abbreviated, and with a unit that most texts have."""
    few = [_UNIT.fullmatch(texts[i]) for i in at_random(len(texts), _SAMPLE_TEXTS)]
    units = Counter(_singular(found[1] or found[2]) for found in few if found)
    common = [unit for unit, count in units.items() if 2 * count > max(len(few), 4)]
    # Without a K, or beside other letters, 3M and 2B are rather codes.
    abbreviated = units.keys() <= _MULTIPLIERS.keys() and not units.keys().isdisjoint("kK")
    endings = ["", *[ABBREVIATED] * abbreviated, *(f" in {unit}" for unit in common)]
    return tuple(spelling + ending for ending in endings for spelling in NUMBERS)


def likely_spellings(texts: Sequence[str], spellings: Sequence[str]) -> list[str]:
    """The spellings that read some of a sample of the texts."""
    few = [texts[i] for i in at_random(len(texts), _SAMPLE_TEXTS) if re.search(r"\d", texts[i])]
    return [spelling for spelling in spellings if not np.isnan(read_as(spelling, few)).all()]


def best_spelling(
    name: Any, texts: Sequence[str], counts: Array, spellings: Sequence[str]
) -> tuple[str, Array]:
    """The first spelling that reads most rows of a column, and its value for each text."""
    best, values, most = spellings[0], np.full(len(texts), np.nan), 0
    for spelling in likely_spellings(texts, spellings):
        found = read_as(spelling, texts)
        if (count := counts[~np.isnan(found)].sum()) > most:
            best, values, most = spelling, found, count
        if most == counts.sum():
            break
    swapped = f"%m{best[2]}%d{best[5:]}"
    if 2 * most > counts.sum() and best.startswith("%d") and swapped in DATES:
        rival = read_as(swapped, texts)
        differ = abs(rival - values) > 0
        if differ.any() and counts[~np.isnan(rival)].sum() == most:
            raise ValueError(
                f"Column {name!r} has dates such as {texts[differ.argmax()]!r}, and none shows "
                "whether the day or the month comes first. Convert it to dates, giving the format."
            )
    return best, values


def read_as(spelling: str, texts: Sequence[str]) -> Array:
    """Each text's number, or seconds since 1970 for a date; NaN where it is spelled otherwise."""
    read = _reader(spelling)

    def attempt(text: str) -> float:
        try:
            return read(text)
        except ValueError:
            return np.nan

    return np.fromiter(map(attempt, texts), np.float64, len(texts))


def _reader(spelling: str) -> Callable[[str], float]:
    if spelling.endswith(OR_BOUND):
        return partial(_bounded, _reader(spelling.removesuffix(OR_BOUND)))
    if spelling.endswith(ABBREVIATED):
        return partial(_abbreviated, _reader(spelling.removesuffix(ABBREVIATED)))
    if " in " in spelling:
        spelling, unit = spelling.split(" in ", 1)
        return partial(_amount, _reader(spelling), unit)
    if "%" in spelling:  # days and times of day repeat, even where no two moments are the same
        return partial(_moment, cache(partial(_day, spelling)), cache(_time_of_day))
    named: dict[str, Callable[[str], float]] = {
        "decimal point": _number,
        "decimal comma": lambda text: _number(text.translate(_SWAP_MARKS)),
        "ISO 8601": _iso_moment,
        "time of day": _time_of_day,
        "duration": _duration,
    }
    return named[spelling]


def _number(text: str) -> float:
    if not text.replace(".", "").isdigit():
        text = unicodedata.normalize("NFKC", text).translate(_WITHOUT_SIGNS).strip()
        if "_" in text:  # Python reads the code 12_3 as 123
            raise ValueError(text)
        if text == "-":  # a spreadsheet writes no money as "$ -"
            return 0
        if negative := _NEGATIVE.fullmatch(text):
            text = f"-{negative[1] or negative[2]}"
        if _THOUSANDS.fullmatch(text):
            text = re.sub("[, '’]", "", text)
    return float(text)


def _bounded(number: Callable[[str], float], text: str) -> float:
    """Past a strict bound is the next number with as many decimals: ">2" is 3, "<0.5" is 0.4."""
    if not (found := _BOUND.fullmatch(text)):
        return number(text)
    value, decimals = number(found[2] or found[3] or ""), re.findall(r"[.,](\d+)", text)
    step = 10.0 ** -len(decimals[-1]) if decimals else 1
    return value + {"<": -step, ">": step}.get(found[1], 0)


def _abbreviated(number: Callable[[str], float], text: str) -> float:
    if factor := _MULTIPLIERS.get(text[-1:]):
        return factor * number(text[:-1])
    return number(text)


def _amount(number: Callable[[str], float], unit: str, text: str) -> float:
    if not (found := _UNIT.fullmatch(text)):
        return number(text)
    if _singular(written := found[1] or found[2]) != unit:
        raise ValueError(text)
    return number(text.removeprefix(written).removesuffix(written).strip())


def _singular(unit: str) -> str:
    """So that "1 year" goes with "2 years", but not "1 m" with "2 ms"."""
    unit = unit.strip()
    return unit.removesuffix("s") if len(unit) > 3 else unit


def _iso_moment(text: str) -> float:
    if text[4:5] != "-":  # without its dashes, a date cannot be told from a code
        raise ValueError(text)
    return _seconds(datetime.fromisoformat(text))


def _day(spelling: str, text: str) -> float:
    if spelling == "%d.%m.%y" and len(text) < len("01.01.01"):  # 3.9.18 is rather a version
        raise ValueError(text)
    return _seconds(datetime.strptime(text, spelling))


def _moment(day: Callable[[str], float], clock: Callable[[str], float], text: str) -> float:
    parts = _DAY_AND_CLOCK.fullmatch(text)
    assert parts  # the pattern matches any text
    return day(parts[1]) + (clock(parts[2]) if parts[2] else 0)


def _time_of_day(text: str) -> float:
    if not (parts := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    hour = int(parts[1]) % 12 + 12 * (parts[3] in "pP") if parts[3] else int(parts[1])
    clock = time.fromisoformat(f"{hour:02}{parts[2]}{parts[4] or ''}")
    return _seconds(datetime.combine(_EPOCH, clock))


def _duration(text: str) -> float:
    if not (parts := _DURATION.fullmatch(text)):
        raise ValueError(text)
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    return ((24 * days + hours) * 60 + minutes) * 60 + seconds


def _seconds(moment: datetime) -> float:
    """A moment with no time zone is taken as UTC, so that the machine's zone does not matter."""
    return (moment - (_EPOCH.replace(tzinfo=UTC) if moment.tzinfo else _EPOCH)).total_seconds()
