"""Turns a column's cells into the values of a feature, as training did."""

from collections.abc import Callable, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.features.feature import Kind
from semkb.graph.literals import to_seconds
from semkb.tables.categories import respelt
from semkb.tables.cells import TRUTHS, as_text
from semkb.tables.columns import GAPS_AMONG_TEXT, may_be_gap
from semkb.tables.dates import day_orders, depends_on_order, is_date, parse_dates
from semkb.tables.numbers import EXACT_IN_FLOAT, decimal_marks, parse_numbers
from semkb.tables.reading import Reading, row_numbers

MOST_CATEGORIES = 1000
ZERO_AND_ONE = ("0", "1")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty", "timedelta64"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    "boolean": "boolean",
}


def kind_of(cells: pd.Series) -> Kind:
    """Return the kind of feature that the cells make. Numbers that a float cannot tell apart are codes."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use its real part or its size.")
    inferred = pd.api.types.infer_dtype(cells, skipna=True)
    if inferred in ("integer", "mixed-integer-float", "decimal"):
        known = cells.dropna()
        large = known[np.abs(known.to_numpy(float)) >= EXACT_IN_FLOAT]
        if large.nunique() > large.astype(float).nunique():
            return "category"
    return _KINDS.get(inferred, "category")


def without_guesses(cells: pd.Series, found: Reading, trained: Reading) -> pd.Series:
    """Read the cells that their own file left open as the training file settled them."""
    if list(found.guessed) == ["NA"]:
        return cells.astype(object).fillna("NA") if "NA" in trained.gap_like else cells
    if not (found.guessed and found.decimal and trained.decimal) or found.decimal == trained.decimal:
        return cells
    guessed, meant = (parse_numbers(found.guessed, mark) for mark in (found.decimal, trained.decimal))
    if guessed is None or meant is None or cells.dtype.kind not in "iuf":
        return cells
    numbers = cells.astype(float)
    return numbers.map(dict(zip(guessed, meant, strict=True))).fillna(numbers)


def category_values(cells: pd.Series, categories: Sequence[str], has_usual_gaps: bool) -> np.ndarray:
    """Return each cell as text, in the spelling of the training rows' `categories`."""
    holds_containers = cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))
    codes, distinct = pd.factorize(cells.map(str, na_action="ignore") if holds_containers else cells)
    texts = [as_text(cell) for cell in distinct]
    # The code "1.10" is text beside "V2", but 1.1 in a table that happens to hold only such codes.
    read_as = _KINDS.get(pd.api.types.infer_dtype(distinct, skipna=True))
    if read_as in ("number", "date") and categories and not set(categories) >= set(texts):
        texts = _by_value(texts, categories, _exact_number if read_as == "number" else _iso_moment)
    if categories and has_usual_gaps and len(categories) < MOST_CATEGORIES:
        gaps = GAPS_AMONG_TEXT.difference(categories)
        texts = ["" if text in gaps else text for text in texts]
    return as_trained(texts, categories)[codes]


def as_trained(texts: list[str], categories: Sequence[str]) -> np.ndarray:
    """Return the texts as the training rows spelt them, and then None."""
    if categories and not set(categories) >= set(texts):
        texts = respelt(texts, categories)
    return np.array([*(text if text.strip() else None for text in texts), None], dtype=object)


def _by_value(texts: list[str], categories: Sequence[str], value_of: Callable[[str], Any]) -> list[str]:
    values = pd.Series([value_of(text) for text in categories], index=list(categories), dtype=object).dropna()
    spelling = {value: text for text, value in values.drop_duplicates(keep=False).items()}
    return [text if text in values.index else str(spelling.get(value_of(text), text)) for text in texts]


def _exact_number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _iso_moment(text: str) -> Any:
    return pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")


def measured_values(cells: pd.Series, kind: Kind, categories: Sequence[str], reading: Reading) -> np.ndarray:
    """Return the cells of a column of numbers, dates or truths as floats. Text is read as in the training file."""
    if kind == "date":
        is_number = np.full(len(cells), cells.dtype.kind in "iuf")
        values = to_seconds(pd.to_datetime(cells.mask(is_number), format="ISO8601", utc=True, errors="coerce"))
    elif cells.dtype.kind == "m":
        return (cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    elif cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    elif kind == "boolean":
        values = np.full(len(cells), np.nan)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    is_open = np.isnan(values)
    if kind == "number" and reading.decimal == ",":
        is_open |= np.array([isinstance(cell, str) and "." in cell for cell in cells], dtype=bool)
    rows = np.flatnonzero(is_open & cells.notna().to_numpy())
    takes_truths = kind == "boolean" or tuple(categories) == ZERO_AND_ONE
    codes, texts = pd.factorize(np.array([as_text(cell).strip() for cell in cells.iloc[rows]], dtype=object))
    read = [TRUTHS.get(text.lower()) if takes_truths else None for text in texts]
    read = [_read(text, kind, reading) if truth is None else truth for text, truth in zip(texts, read, strict=True)]
    if None in read:
        row = rows[np.argmax(codes == read.index(None))]
        raise InputError(
            f"Column {str(cells.name)!r}, row {row_numbers(cells)[row]}: {as_text(cells.iloc[row])!r} is not a "
            f"{kind}, as the column's values were in training. Correct the cell or leave it empty."
        )
    values = values.copy()
    values[rows] = np.array(read, dtype=float)[codes]
    return values


def _read(text: str, kind: Kind, reading: Reading) -> Any:
    """Return what the text stands for, NaN for a gap, or None if it has no one meaning."""
    if not text or (reading.missing is None and may_be_gap(text)):
        return np.nan
    if kind == "number" and (marks := decimal_marks([text])):
        mark = marks[0] if len(marks) == 1 else reading.decimal
        numbers = parse_numbers([text], mark) if mark else None
        return None if numbers is None else float(numbers[0])
    if kind == "date" and is_date(text) and (orders := day_orders([text])):
        day_first = reading.day_first if len(orders) > 1 and depends_on_order(text) else orders[0]
        if day_first is not None and (moments := parse_dates([text], day_first)).notna().all():
            return to_seconds(moments)[0]
    return None
