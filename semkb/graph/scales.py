"""The scales on which literals are ordered, and how a literal's text gives its place on each.

A literal is a number, a date, a time or a duration if its text spells one, whatever its datatype. The patterns here
mean the same to Python, Arrow and SPARQL engines.
"""

from calendar import month_name
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

Unit = Literal["", "duration", "time", "gMonthDay", "gMonth", "gDay"]
"""What a number measures, if it is not a plain one. Each is the name of an XSD datatype."""
Scale = Literal["number", "date"] | Unit

ZONE = "(Z|[+-][0-9]{2}:[0-9]{2})"
SPELT_NUMBER = "-?((0|[1-9][0-9]*)([.][0-9]+)?|[.][0-9]+)([eE][+-]?[0-9][0-9]?)?"
"""A number in any datatype. `007`, `+4930123` and `1E234` are codes."""
_CLOCK = "[0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_ZONE_OF_A_MOMENT = "(Z| UTC|[+-][0-9]{2}(:?[0-9]{2})?)"  # databases write `+00`, `+0100` and ` UTC`
SPELT_DATE = f"-?[0-9]{{4,5}}-[0-9]{{2}}-[0-9]{{2}}([T ]{_CLOCK}{_ZONE_OF_A_MOMENT}?|{ZONE})?"
PARTIAL_DATES = {"gYear": "-01-01", "gYearMonth": "-01"}
"""The types that stand for their first day, and what makes that of their text."""
TEXT_TYPES = ("string", "normalizedString", "token")
EXACT_BELOW = 2**53
"""From here on a double cannot tell neighbouring integers apart."""

MINUTE, HOUR, DAY = 60, 3600, 86_400
MONTH = 2_629_746  # the mean of the Gregorian calendar
YEAR = 12 * MONTH
_DAYS_IN_MONTH = 31


class Fields(NamedTuple):
    """A unit's datatypes, the `form` of their text, and the weight of the number that each pattern finds in it."""

    datatypes: tuple[str, ...]
    form: str
    weights: dict[str, int]
    spell: Callable[[float], str]
    words: Callable[[float], str]
    spelt: str = ""
    """The texts that are on this scale whatever their datatype, if any."""


def _duration_fields(seconds: float) -> list[tuple[str, str, str]]:
    """Return the amount, letter and word of each field that is not 0."""
    in_days = [(DAY, "D", "day"), (HOUR, "H", "hour"), (MINUTE, "M", "minute"), (0, "S", "second")]
    fields, rest = [], abs(seconds)
    for size, letter, word in in_days if rest % MONTH else [(YEAR, "Y", "year"), (MONTH, "M", "month")]:
        amount, rest = divmod(rest, size) if size else (round(rest, 9), 0)
        if amount:
            fields.append((np.format_float_positional(amount, trim="-"), letter, word))
    return fields or [("0", "S", "second")]


def _duration(seconds: float) -> str:
    fields = _duration_fields(seconds)
    days = "".join(amount + letter for amount, letter, word in fields if word in ("year", "month", "day"))
    clock = "".join(amount + letter for amount, letter, word in fields if word in ("hour", "minute", "second"))
    return f"{'-' if seconds < 0 else ''}P{days}{'T' if clock else ''}{clock}"


def _duration_words(seconds: float) -> str:
    parts = (f"{amount} {word}{'' if amount == '1' else 's'}" for amount, _, word in _duration_fields(seconds))
    return ("-" if seconds < 0 else "") + " ".join(parts)


def _clock(seconds: float) -> str:
    """Return a time of day. One that its zone has moved into another day in UTC gets a zone again."""
    hours_east = 14 if seconds < 0 else -14 if seconds >= DAY else 0
    moment = np.datetime64(round((seconds + hours_east * HOUR) * 1e6), "us")
    return str(moment)[11:].rstrip("0").rstrip(".") + (f"{hours_east:+}:00" if hours_east else "")


def _month_and_day(place: float) -> tuple[int, int]:
    month, day = divmod(int(place) - 1, _DAYS_IN_MONTH)
    return min(max(month, 1), 12), day + 1


UNITS: dict[Unit, Fields] = {
    "duration": Fields(
        ("duration", "dayTimeDuration", "yearMonthDuration"),
        "-?(P[0-9.YMDTHS]+|[0-9]+[.]?[0-9]*)",
        {
            "([0-9]+)Y": YEAR,
            "P[0-9Y]*?([0-9]+)M": MONTH,
            "([0-9]+)D": DAY,
            "([0-9]+)H": HOUR,
            "T[0-9H]*?([0-9]+)M": MINUTE,
            "([0-9]+[.]?[0-9]*)S": 1,
            "^-?([0-9.]+)$": 1,  # Virtuoso spells days and times as seconds
        },
        _duration,
        _duration_words,
        "-?P([0-9]+[YMD]|T([0-9]+[HM]|[0-9]+([.][0-9]+)?S)+)+",
    ),
    "time": Fields(
        ("time",),
        f"{_CLOCK}{ZONE}?",
        {
            "^(..)": HOUR,
            "^..:(..)": MINUTE,
            "^..:..:([0-9.]+)": 1,
            "[+](..)": -HOUR,
            "[+]..:(..)": -MINUTE,
            "-(..)": HOUR,
            "-..:(..)": MINUTE,
        },
        _clock,
        _clock,
        f"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?{ZONE}?",
    ),
    "gMonthDay": Fields(
        ("gMonthDay",),
        f"--[0-9]{{2}}-[0-9]{{2}}{ZONE}?",
        {"^--(..)": _DAYS_IN_MONTH, "^--..-(..)": 1},
        lambda place: "--{:02}-{:02}".format(*_month_and_day(place)),
        lambda place: f"{_month_and_day(place)[1]} {month_name[_month_and_day(place)[0]]}",
    ),
    "gMonth": Fields(
        ("gMonth",),
        f"--[0-9]{{2}}{ZONE}?",
        {"^--(..)": 1},
        lambda month: f"--{int(month):02}",
        lambda month: month_name[min(max(int(month), 1), 12)],
    ),
    "gDay": Fields(
        ("gDay",), f"---[0-9]{{2}}{ZONE}?", {"^---(..)": 1}, lambda day: f"---{int(day):02}", lambda day: f"day {day:g}"
    ),
}
"""Durations and times are in seconds. A duration with a minus sign counts backward."""
CALENDAR_UNITS = ("gMonthDay", "gMonth", "gDay")
DATATYPES: dict[Scale, tuple[str, ...]] = {
    "number": ("integer", "decimal", "double", "float"),
    "date": ("dateTime", "date", *PARTIAL_DATES),
    **{unit: fields.datatypes for unit, fields in UNITS.items()},
}
"""The datatypes that declare each scale, as the store spells them."""


def unit_of(scale: Scale) -> Unit:
    return "" if scale == "number" or scale == "date" else scale


def to_datetimes(seconds: np.ndarray) -> np.ndarray:
    return np.round(np.asarray(seconds, dtype=float) * 1e6).astype("datetime64[us]")


def moment_text(seconds: float, precision: Literal["us", "auto", "D"] = "us") -> str:
    """Return a moment as XSD writes it, without a zone."""
    text = str(np.datetime_as_string(to_datetimes(np.array(seconds)), precision))
    return f"-0{text[1:]}" if text.startswith("-") and text[4] == "-" else text


def measure_text(value: float, scale: Scale = "number") -> str:
    """Return a value for people to read, as briefly as is exact."""
    if scale == "date":
        return moment_text(value, "auto" if value % DAY else "D").replace("T", " ")
    return UNITS[unit].words(value) if (unit := unit_of(scale)) else repr(float(value)).removesuffix(".0")


def bound_text(operator: str, text: str, scale: Scale) -> str:
    """Return a comparison with a value's text in words, to follow "is": "at most 5", "after 2020-03-01"."""
    words = (_OF_AMOUNTS if scale in ("number", "duration") else _OF_MOMENTS)[operator]
    words = words.replace("on or", {"time": "at or", "gMonth": "in or"}.get(scale, "on or"))
    return f"{words} {text}".lstrip()


_OF_AMOUNTS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "=": "", "!=": "not"}
_OF_MOMENTS = _OF_AMOUNTS | {"<": "before", "<=": "on or before", ">": "after", ">=": "on or after"}
