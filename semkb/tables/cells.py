"""Interprets cells: as text in any spelling, as true or false, as a sequence of letters, or as a range of numbers."""

import re
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.tables.numbers import EXACT_IN_FLOAT
from semkb.tables.reading import row_numbers

TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True)
TRUTHS |= dict.fromkeys(("false", "no", "n", "f", "0", "0.0"), False)

_NUMBER = r"([+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d{1,3})?)"
_BETWEEN = re.compile(rf"{_NUMBER}(?:\s*(?:-|\u2013|\.\.|to)\s*{_NUMBER})?")
_BRACKETS = re.compile(rf"([\[(])\s*{_NUMBER}\s*[,;]\s*{_NUMBER}\s*([\])])")
_ONE_SIDED = re.compile(rf"(<=|>=|<|>|≤|≥)\s*{_NUMBER}|{_NUMBER}\s*\+")


def as_text(cell: Any) -> str:
    """Return a value's canonical text, so that 1, 1.0 and "1" are the same category."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def without_gaps(cells: pd.Series, gaps: tuple[str, ...]) -> pd.Series:
    """Empty the cells that spell one of `gaps`, and convert the column to numbers if all other cells are numbers."""
    if not gaps:
        return cells
    is_gap = cells.isin([cell for cell in cells.dropna().unique() if as_text(cell) in gaps])
    rest = cells.mask(is_gap)
    numbers = pd.to_numeric(rest, errors="coerce") if rest.dtype.kind == "O" else rest
    if numbers.dtype.kind == "f" and cells.dtype.kind != "f" and (numbers.abs() >= EXACT_IN_FLOAT).any():
        return cells.astype(object).mask(is_gap)
    return numbers if numbers.count() == rest.count() else rest


def letter_codes(cells: pd.Series, length: int) -> np.ndarray:
    """Return the letters of a column of sequences as code points, positions by rows. An empty cell gives 0."""
    texts = cells.astype("string").str.strip().fillna("")
    lengths = texts.str.len().to_numpy(int)
    if len(wrong := np.flatnonzero((lengths != length) & (lengths > 0))):
        row = wrong[0]
        raise InputError(
            f"Column {cells.name!r}, row {row_numbers(cells)[row]}: the sequence has {lengths[row]:,} letters, and the "
            f"mapping names {length:,} positions. Correct the cell, or the mapping's `positions`."
        )
    return np.array(texts.tolist(), dtype=f"U{length}").view(np.uint32).reshape(-1, length).T


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`. An open end is not among them."""

    low: float
    high: float
    open_low: bool = False
    open_high: bool = False

    def compare(self, operator: str, value: float) -> bool | None:
        """Return True if all numbers of the range compare so with the value, False if none does, and else None."""
        below = self.high < value or (self.high == value and self.open_high)
        above = self.low > value or (self.low == value and self.open_low)
        always, never = {
            "<": (below, self.low >= value),
            "<=": (self.high <= value, above),
            ">": (above, self.high <= value),
            ">=": (self.low >= value, below),
            "=": (self.low == self.high == value, below or above),
        }[operator]
        return always if always or never else None


def as_range(text: str) -> Range | None:
    """Return the numbers that a cell stands for, if it is a number or a range.

    >>> as_range("5-9").compare(">=", 5), as_range("5-9").compare(">=", 7), as_range("<1").compare(">=", 1)
    (True, None, False)
    """
    text = text.strip()
    if found := _ONE_SIDED.fullmatch(text):
        symbol, value = found[1] or ">=", float(found[2] or found[3])
        is_open = symbol in ("<", ">")
        return Range(-inf, value, True, is_open) if symbol[0] in "<≤" else Range(value, inf, is_open, True)
    if found := _BRACKETS.fullmatch(text):
        span = Range(float(found[2]), float(found[3]), found[1] == "(", found[4] == ")")
    elif found := _BETWEEN.fullmatch(text):
        span = Range(float(found[1]), float(found[2] or found[1]))
    else:
        return None
    return span if span.low <= span.high else None
