"""Tells whether a literal is a value of its datatype, and whether two literals are one value."""

import re
from calendar import monthrange
from collections.abc import Hashable
from datetime import time
from decimal import Decimal, InvalidOperation

from semkb.graph.literals import datatype_of, lexical_form
from semkb.rules.syntax.terms import NUMBER_TYPES, WHOLE_TYPES, Term, measure
from semkb.vocabulary import XSD

_DECIMAL = r"[+-]?(\d+\.?\d*|\.\d+)"
_YEAR, _MONTH, _DAY = r"(?P<year>-?\d{4,})", r"(?P<month>0[1-9]|1[0-2])", r"(?P<day>0[1-9]|[12]\d|3[01])"
_TIME = r"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?|24:00:00(\.0+)?)"
_ZONE = r"(Z|[+-]((0\d|1[0-3]):[0-5]\d|14:00))"
_MONTHS, _SECONDS = r"(\d+Y)?(\d+M)?", r"(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?"
_FORMS = {
    **dict.fromkeys((iri.removeprefix(XSD) for iri in WHOLE_TYPES), r"[+-]?\d+"),
    **dict.fromkeys(("double", "float"), rf"{_DECIMAL}([eE][+-]?\d+)?|[+-]?INF|NaN"),
    "decimal": _DECIMAL,
    "boolean": "true|false|0|1",
    "dateTime": f"{_YEAR}-{_MONTH}-{_DAY}T{_TIME}{_ZONE}?",
    "dateTimeStamp": f"{_YEAR}-{_MONTH}-{_DAY}T{_TIME}{_ZONE}",
    "date": f"{_YEAR}-{_MONTH}-{_DAY}{_ZONE}?",
    "time": f"{_TIME}{_ZONE}?",
    "gYear": f"{_YEAR}{_ZONE}?",
    "gYearMonth": f"{_YEAR}-{_MONTH}{_ZONE}?",
    "gMonthDay": f"--{_MONTH}-{_DAY}{_ZONE}?",
    "gMonth": f"--{_MONTH}{_ZONE}?",
    "gDay": f"---{_DAY}{_ZONE}?",
    "duration": f"-?P(?=.){_MONTHS}{_SECONDS}",
    "yearMonthDuration": f"-?P(?=.){_MONTHS}",
    "dayTimeDuration": f"-?P(?=.){_SECONDS}",
    "hexBinary": "([0-9a-fA-F]{2})*",
}
SPELLINGS = {XSD + name: re.compile(form, re.ASCII) for name, form in _FORMS.items()}
"""How the values of each datatype but those of text are written."""


def is_ill_typed(term: Term) -> bool:
    if not (form := SPELLINGS.get(datatype_of(term))):
        return False
    if not (found := form.fullmatch(lexical_form(term).strip())):
        return True
    parts = found.groupdict()
    if "day" not in parts or "month" not in parts:
        return False
    month, year = int(parts["month"]), int(parts.get("year", "0")[-4:])
    return int(parts["day"]) > monthrange(2000 + year % 400, month)[1]  # leap years repeat every 400


def value_of(literal: Term) -> Hashable:
    """Return what equal literals share, such as 2 and 2.0, or one moment in two time zones."""
    datatype, text = datatype_of(literal), lexical_form(literal)
    try:
        if datatype in NUMBER_TYPES:
            return Decimal(text) if "nan" not in text.lower() else literal
        if datatype == XSD + "time":
            return time.fromisoformat(text)
    except InvalidOperation, ValueError:
        return literal
    if datatype.lower().endswith("duration"):  # the store has one spelling for each
        return "duration", text
    return (datatype == XSD + "dateTime" and measure(literal)) or literal
