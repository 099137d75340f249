"""Gives each column of text cells its type, and decides which cells are gaps."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, warn
from semkb.tables.dates import day_orders, depends_on_order, is_date, parse_dates
from semkb.tables.grid import Grid
from semkb.tables.numbers import decimal_marks, is_number, parse_numbers

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_GAPS_AMONG_TEXT = {"", "?", "N/A", "n/a", "NULL", "NaN", "nan", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
# Among numbers and dates these words can only mark gaps; among text they are often categories.
_WORDS_FOR_NOTHING = {"none", "nil", "unknown"}
_GAPS_AMONG_VALUES = {gap.lower() for gap in _GAPS_AMONG_TEXT} | _WORDS_FOR_NOTHING
_GAPS_AMONG_VALUES |= {"na", "n.a.", "nat", "missing", "-", "--", ".", "\u2013", "\u2014"}
_CODE = re.compile(r"[A-Z]{2,5}")
_MOSTLY = 0.75


def may_be_gap(text: str) -> bool:
    """Return whether the text would mark a missing value in a column of numbers or dates."""
    return text.lower() in _GAPS_AMONG_VALUES


class _Column:
    """A column as its distinct cells, so that each spelling is looked at once."""

    def __init__(self, name: str, cells: Sequence[str], grid: Grid, missing: Collection[str] | None) -> None:
        self.name, self.grid, self.missing = name, grid, missing
        self.distinct = list(dict.fromkeys(cells))
        code_of = {text: code for code, text in enumerate(self.distinct)}
        self.codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
        is_gap = may_be_gap if missing is None else {"", *missing}.__contains__
        self.values = [text for text in self.distinct if not is_gap(text)]

    @cached_property
    def marks(self) -> list[str]:
        return decimal_marks(self.values) if self.values else []

    @cached_property
    def orders(self) -> list[bool]:
        return day_orders(self.values) if self.values and all(map(is_date, self.values)) else []

    def about(self, text: str) -> str:
        row = int(np.argmax(self.codes == self.distinct.index(text)))
        return f"{self.grid.place(row)}: {text!r} in column {self.name!r}"

    def spread(self, texts: list[str], parsed: pd.Series) -> pd.Series:
        """Return each row's value, given the `parsed` values of the distinct cells `texts`. Other cells become gaps."""
        position = pd.Index(texts, dtype=object).get_indexer(pd.Index(self.distinct, dtype=object))[self.codes]
        if (position < 0).any() and parsed.dtype.kind in "ib":
            parsed = parsed.convert_dtypes()
        return parsed.reindex(position).reset_index(drop=True)


def typed_frame(
    names: list[str],
    body: Grid,
    *,
    decimal: str | None,
    day_first: bool | None,
    missing: Collection[str] | None,
) -> pd.DataFrame:
    """Return the rows as a DataFrame. A column that could be read in two ways follows the table's other columns."""
    columns = [_Column(name, [row[at] for row in body.rows], body, missing) for at, name in enumerate(names)]
    if decimal is None:
        decimal = _agreed([column.marks for column in columns])
    if day_first is None:
        day_first = _agreed([column.orders for column in columns])
    return pd.DataFrame({column.name: _typed(column, decimal, day_first) for column in columns})


def _agreed(readings: list[list[Any]]) -> Any:
    certain = {reading[0] for reading in readings if len(reading) == 1}
    return certain.pop() if len(certain) == 1 else None


def _typed(column: _Column, decimal: str | None, day_first: bool | None) -> pd.Series:
    parsed = None
    if column.marks:
        parsed = parse_numbers(column.values, _decimal_mark(column, decimal))
    elif column.orders:
        parsed = _dates(column, day_first)
    elif column.values and all(text.lower() in ("true", "false") for text in column.values):
        if not _GAPS_AMONG_TEXT.union(column.values, column.missing or ["NA"]).issuperset(column.distinct):
            return _text(column)
        parsed = pd.Series([text.lower() == "true" for text in column.values])
    else:
        _report_stray_cell(column)
    if parsed is None:
        return _text(column)
    word = next((text for text in column.distinct if text.lower() in _WORDS_FOR_NOTHING), None)
    if word and column.missing is None:
        _report_gap(column, word)
    return column.spread(column.values, parsed)


def _report_gap(column: _Column, text: str) -> None:
    warn(f"{column.about(text)} is read as a gap. If it is a value, list the real gaps in `missing=`.")


def _decimal_mark(column: _Column, decimal: str | None) -> str:
    if len(column.marks) == 1:
        return column.marks[0]
    if decimal:
        return decimal
    doubtful = next((text for text in column.values if "," in text or "." in text), None)
    separator = column.grid.separator
    if doubtful is None or separator == "," or ("." in doubtful and separator != ";"):
        return "."
    raise InputError(
        f"{column.about(doubtful)} has either three decimals or a thousands separator."
        ' Say which mark starts the decimals, with `decimal="."` or `decimal=","`.'
    )


def _dates(column: _Column, day_first: bool | None) -> pd.Series | None:
    if len(column.orders) == 1:
        day_first = column.orders[0]
    elif day_first is None and (doubtful := next(filter(depends_on_order, column.values), None)):
        raise InputError(
            f"{column.about(doubtful)} could start with the day or with the month."
            " Pass `day_first=True` or `day_first=False`, or write dates as 2024-01-31."
        )
    moments = parse_dates(column.values, bool(day_first))
    if moments.notna().all():
        return moments
    wrong = column.values[int(moments.isna().argmax())]
    warn(
        f"{column.about(wrong)} is no real date, or lacks the time zone of the others,"
        " so the whole column is read as text."
    )
    return None


def _report_stray_cell(column: _Column) -> None:
    """Warn if a few odd cells turn a column of numbers or dates into text."""
    sample = column.values[:200]
    if any(text.isdigit() and not is_number(text) for text in sample):
        return
    for kind, fits in (("number", is_number), ("date", is_date)):
        if sample and sum(map(fits, sample)) >= _MOSTLY * len(sample):
            stray = next((text for text in column.values if not fits(text)), None)
            if stray is None:
                warn(f"{column.grid.source}: column {column.name!r} mixes {kind} spellings, so it is read as text.")
            elif not stray.isdigit():
                warn(
                    f"{column.about(stray)} is not a {kind}, so the whole column is read as text."
                    " Correct it, or list it in `missing=` if it marks a gap."
                )


def _text(column: _Column) -> pd.Series:
    gaps = _GAPS_AMONG_TEXT if column.missing is None else {"", *column.missing}
    texts = [text for text in column.distinct if text not in gaps]
    if column.missing is None and "NA" in texts:
        others = [text for text in texts if text != "NA"]
        # Beside other codes, NA is Namibia or North America.
        if not others or not all(map(_CODE.fullmatch, others)):
            _report_gap(column, "NA")
            texts = others
    return column.spread(texts, pd.Series(texts) if texts else pd.Series(dtype=float))
