"""Recognises numbers, with a decimal point or a decimal comma."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

EXACT_IN_FLOAT = 2**53
_SPACES = " \u202f'\u2019"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # A leading zero marks a code, such as a postcode, and not a quantity.
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+)"
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?"
    return re.compile(rf"[+\-\u2212]?(?:{number}|inf|infinity)", re.IGNORECASE | re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("\u2212", "-", "," + _SPACES),
    ",": str.maketrans("\u2212,", "-.", "." + _SPACES),
}
_FULL_WIDTH = re.compile("[\uff0b-\uff19]+")


def _narrow(text: str) -> str:
    return text if text.isascii() or not _FULL_WIDTH.fullmatch(text) else unicodedata.normalize("NFKC", text)


def is_number(text: str) -> bool:
    """Return whether the text is a number under either convention."""
    return bool(decimal_marks([text]))


def decimal_marks(texts: Sequence[str]) -> list[str]:
    """Return the decimal marks under which every text is a number."""
    return [mark for mark, pattern in _PATTERNS.items() if all(map(pattern.fullmatch, map(_narrow, texts)))]


def parse_numbers(texts: Sequence[str], decimal: str) -> pd.Series | None:
    """Parse the texts as integers if all are written so, else as floats. Return None if that would merge integers."""
    plain = [_narrow(text).translate(_TO_PLAIN[decimal]) for text in texts]
    if not all(text.lstrip("+-").isdigit() for text in plain):
        numbers = pd.Series(list(map(float, plain)), dtype=np.float64)
        large = {plain[at].removesuffix(".0") for at in np.flatnonzero(numbers.abs() >= EXACT_IN_FLOAT)}
        whole = [text for text in large if text.lstrip("+-").isdigit()]
        return numbers if len(set(map(float, whole))) == len(whole) else None
    try:
        return pd.Series(np.array(list(map(int, plain)), dtype=np.int64))
    except OverflowError, ValueError:
        return None
