"""Recognises dates and times in their usual spellings."""

import re
from collections.abc import Sequence

import pandas as pd

_TIME = r"(?:[T ]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?(?P<zone> ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?"
    r"|(?P<first>\d\d?)(?:/(?P<second>\d\d?)/(?:\d\d)?\d\d|-(?P<dashed>\d\d?)-\d{4}|\.(?P<dotted>\d\d?)\.\d{4})"
    rf"|\d\d?[ -]{_MONTH}[ -](?:\d\d)?\d\d|{_MONTH} \d\d?,? \d{{4}}){_TIME}",
    re.IGNORECASE | re.ASCII,
)


def is_date(text: str) -> bool:
    """Return whether the text is shaped like a date, with or without a time."""
    return bool(_DATE.fullmatch(text))


def _day_and_month(text: str) -> tuple[int, int, bool] | None:
    """Return the two leading numbers of a date such as 01/02/2024, and whether dots separate them."""
    found = _DATE.fullmatch(text)
    if not found or not found["first"]:
        return None
    second = found["second"] or found["dashed"] or found["dotted"]
    return int(found["first"]), int(second), bool(found["dotted"])


def day_orders(texts: Sequence[str]) -> list[bool]:
    """Return the values of `day_first` under which every text can be a date."""
    pairs = [pair for pair in map(_day_and_month, texts) if pair]
    day_first = all(second <= 12 for _, second, _ in pairs)
    if day_first and pairs and all(dotted for _, _, dotted in pairs):
        return [True]
    month_first = all(first <= 12 for first, _, _ in pairs)
    return [order for order, fits in ((True, day_first), (False, month_first)) if fits]


def depends_on_order(text: str) -> bool:
    """Return whether swapping day and month gives another date."""
    pair = _day_and_month(text)
    return pair is not None and pair[0] != pair[1]


def parse_dates(texts: Sequence[str], day_first: bool) -> pd.Series:
    """Parse the dates, in UTC if any states a zone. An impossible day, or a zone that only others have, gives NaT."""
    matches = [found for found in map(_DATE.fullmatch, texts) if found]
    zoned = any(found["zone"] for found in matches)
    spelt = pd.Series([_year_first(found, day_first) if found["zone"] or not zoned else "" for found in matches])
    moments = pd.to_datetime(spelt, format="ISO8601", errors="coerce", utc=zoned)
    if moments.isna().any():
        moments = pd.to_datetime(spelt, format="mixed", errors="coerce", utc=zoned)
    return moments.dt.as_unit("ns" if moments.dt.nanosecond.gt(0).any() else "us")


def _year_first(found: re.Match[str], day_first: bool) -> str:
    """Return the date with its order made explicit, since pandas treats `dayfirst` as a mere hint."""
    if not found["first"]:
        return found[0]
    first, second, year, time = re.split(r"\D", found[0] + " ", maxsplit=3)
    if len(year) == 2:
        year = ("20" if year < "69" else "19") + year
    day, month = (first, second) if day_first else (second, first)
    return f"{year}-{month:0>2}-{day:0>2} {time}".strip()
