"""Gives each column of text cells its type, and decides which cells are gaps."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, warn
from semkb.tables.dates import day_orders, depends_on_order, is_date, parse_dates
from semkb.tables.grid import Grid
from semkb.tables.numbers import decimal_marks, is_number, parse_numbers
from semkb.tables.reading import READINGS, Reading, keep_row_numbers, readings_text

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
GAPS_AMONG_TEXT = {"", "?", "N/A", "n/a", "NULL", "NaN", "nan", "<NA>", "\\N", *_SPREADSHEET_ERRORS}
# Among numbers and dates these words can only mark gaps; among text they are often categories.
_WORDS_FOR_NOTHING = {"none", "nil", "unknown"}
_GAPS_AMONG_VALUES = {gap.lower() for gap in GAPS_AMONG_TEXT} | _WORDS_FOR_NOTHING
_GAPS_AMONG_VALUES |= {"na", "n.a.", "nat", "missing", "-", "--", ".", "\u2013", "\u2014"}
_CODE = re.compile(r"[A-Z]{2,5}")
_MOSTLY = 0.75
_MOST_GUESSES = 1000


def may_be_gap(text: str) -> bool:
    """Return whether the text would mark a missing value in a column of numbers or dates."""
    return text.lower() in _GAPS_AMONG_VALUES


class _Column:
    """A column as its distinct cells, so that each spelling is looked at once.

    `reading` starts as that of the training file, if any, and ends as this file's own.
    """

    def __init__(self, name: str, cells: Sequence[str], grid: Grid, reading: Reading) -> None:
        self.name, self.grid, self.reading = name, grid, reading
        self.missing = missing = reading.missing
        self.distinct = list(dict.fromkeys(cells))
        code_of = {text: code for code, text in enumerate(self.distinct)}
        self.codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
        is_gap = may_be_gap if missing is None else {"", *missing}.__contains__
        self.values = [text for text in self.distinct if not is_gap(text)]

    @cached_property
    def marks(self) -> list[str]:
        return decimal_marks(self.values) if self.values and not self.reading.is_text else []

    @cached_property
    def orders(self) -> list[bool]:
        are_dates = self.values and not self.reading.is_text and all(map(is_date, self.values))
        return day_orders(self.values) if are_dates else []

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
    like: Mapping[str, Reading] | None = None,
) -> pd.DataFrame:
    """Return the rows as a DataFrame. A column that could be read in two ways follows the table's other columns.

    With `like`, it follows the training file, unless another column shows that this file is written differently.
    """
    given = (each.missing for each in (like or {}).values() if each.missing is not None)
    gaps = next(given, None) if missing is None else list(missing)
    columns = []
    for at, name in enumerate(names):
        trained = replace((like or {}).get(name, Reading()), missing=gaps, guessed=())
        columns.append(_Column(name, [row[at] for row in body.rows], body, trained))
    marks = _settled(decimal, [(column.marks, column.reading.decimal) for column in columns])
    orders = _settled(day_first, [(column.orders, column.reading.day_first) for column in columns])
    typed = {}
    for column, mark, order in zip(columns, marks, orders, strict=True):
        column.reading = replace(column.reading, decimal=mark, day_first=order)
        try:
            typed[column.name] = _typed(column)
        except InputError:
            if like is None or column.name in like:
                raise
            typed[column.name] = _text(column)  # the model does not read it
    frame = pd.DataFrame(typed)
    frame.attrs[READINGS] = readings_text({column.name: column.reading for column in columns})
    keep_row_numbers(frame, body.numbers)
    return frame


def _settled(given: Any, columns: list[tuple[list[Any], Any]]) -> list[Any]:
    """Choose each column's decimal mark or date order, given those that fit its cells and the one of training."""
    changed = _agreed([fitting for fitting, trained in columns if trained is not None and trained not in fitting])
    usual = _agreed([fitting for fitting, _ in columns])
    choices = ((_agreed([fitting]), given, changed, trained, usual) for fitting, trained in columns)
    return [next((choice for choice in each if choice is not None), None) for each in choices]


def _agreed(readings: list[list[Any]]) -> Any:
    certain = {reading[0] for reading in readings if len(reading) == 1}
    return certain.pop() if len(certain) == 1 else None


def _typed(column: _Column) -> pd.Series:
    parsed = None
    if column.reading.is_text:
        return _text(column)
    if column.marks:
        parsed = parse_numbers(column.values, column.reading.decimal or _guessed_mark(column))
    elif column.orders:
        parsed = _dates(column, column.reading.day_first)
    elif column.values and all(text.lower() in ("true", "false") for text in column.values):
        if not GAPS_AMONG_TEXT.union(column.values, column.missing or ["NA"]).issuperset(column.distinct):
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


def _guessed_mark(column: _Column) -> str:
    marked = [text for text in column.values if "," in text or "." in text]
    if not marked:
        return "."
    doubtful, separator = marked[0], column.grid.separator
    if separator == "," or ("." in doubtful and separator != ";"):
        column.reading = replace(column.reading, decimal=".", guessed=marked if len(marked) <= _MOST_GUESSES else ())
        return "."
    raise InputError(
        f"{column.about(doubtful)} has either three decimals or a thousands separator."
        ' Say which mark starts the decimals, with `decimal="."` or `decimal=","`.'
    )


def _dates(column: _Column, day_first: bool | None) -> pd.Series | None:
    if day_first is None and (doubtful := next(filter(depends_on_order, column.values), None)):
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
    trained = column.reading
    gaps = GAPS_AMONG_TEXT.difference(trained.gap_like) if column.missing is None else {"", *column.missing}
    texts = [text for text in column.distinct if text not in gaps]
    if column.missing is None and "NA" in texts and "NA" not in trained.gap_like:
        others = [text for text in texts if text != "NA"]
        # Beside other codes, NA is Namibia or North America.
        if trained.is_text or not others or not all(map(_CODE.fullmatch, others)):
            _report_gap(column, "NA")
            column.reading = replace(trained, guessed=["NA"] if texts == column.distinct else [])
            texts = others
    gap_like = ["NA"] if "NA" in texts else []
    column.reading = replace(column.reading, is_text=bool(texts), gap_like=gap_like)
    return column.spread(texts, pd.Series(texts) if texts else pd.Series(dtype=float))
