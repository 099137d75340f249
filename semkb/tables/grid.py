"""Turns delimited text and worksheets into rows of text cells that remember their line."""

import csv
import datetime
import io
import re
import tempfile
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

from semkb.errors import InputError, did_you_mean, some_of, warn
from semkb.tables.numbers import decimal_marks

_SEPARATORS = "\t;|,"  # The comma is last, since it is the likeliest to be part of every cell.
_SNIFF = """SELECT Delimiter, len(Columns), SkipRows
FROM sniff_csv(?, all_varchar=true, quote='"', escape='"', comment='', {})"""
_SNIFFED_LINES = 2000
_PADDING = " \t\n\r\0"
_LONGEST_CELL = 2**31 - 1
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


@dataclass
class Grid:
    """The rows of a file that hold something, each with the number of the line on which it starts."""

    source: str
    rows: list[list[str]]
    lines: list[int]
    separator: str | None = None
    numbers: list[int] = field(default_factory=list)
    """Each row's number among all rows, the empty ones too. A row may span several lines."""

    def place(self, row: int) -> str:
        """Return a row's file and line, for a message."""
        return f"{self.source}:{self.lines[row]}"

    def part(self, start: int, stop: int | None = None) -> Grid:
        some = slice(start, stop)
        return Grid(self.source, self.rows[some], self.lines[some], self.separator, self.numbers[some])

    def add(self, cells: list[str], line: int, number: int) -> None:
        """Append a row, unless it is empty."""
        row = [cell.strip(_PADDING) if cell.isascii() else _plain(cell) for cell in cells]
        if any(row):
            self.rows.append(row)
            self.lines.append(line)
            self.numbers.append(number)


def _plain(cell: str) -> str:
    """Normalise the cell's Unicode and spaces. An IRI is only stripped, since IRIs are compared letter by letter."""
    cell = cell.strip(_PADDING + "\ufeff\u200b").strip()
    return cell if "://" in cell else unicodedata.normalize("NFC", cell).replace("\xa0", " ")


def delimited_grid(text: str, source: str, separator: str | None, skip: int) -> Grid:
    """Split delimited text, leaving out its first `skip` lines."""
    text = text.split("\n", skip)[-1] if text.count("\n") >= skip else ""
    if declared := _SEPARATOR_LINE.match(text):
        text, separator, skip = text[declared.end() :], separator or declared[1], skip + 1
    separator = separator or _sniff_separator(text, source)
    try:
        return _split(text, Grid(source, [], [], separator), skip, quoted=True)
    except InputError:
        if separator != "\t":
            raise
        # Plain TSV has no quoting: there, a quotation mark is part of the text.
        return _split(text, Grid(source, [], [], separator), skip, quoted=False)


def _sniff_separator(text: str, source: str) -> str:
    """Return the separator with which DuckDB finds a regular table soonest; for a ragged file, its best guess."""
    import duckdb

    lines = text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES]
    if len(lines) == _SNIFFED_LINES:
        # The sample must not end inside a quoted cell.
        quotes = list(accumulate(line.count('"') for line in lines))
        lines = lines[: max((at + 1 for at, count in enumerate(quotes) if count % 2 == 0), default=len(lines))]
    # DuckDB can cut a multi-byte character in two while it tries dialects, and then fail on it.
    sample = "".join(line + "\n" for line in lines if line.strip()).encode("ascii", "replace")
    candidates = [separator for separator in _SEPARATORS if separator.encode() in sample]
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        file = Path(folder, "sample.csv")
        file.write_bytes(sample)

        def sniff(options: str) -> tuple[str, int, int]:
            with suppress(duckdb.Error):
                return connection.execute(_SNIFF.format(options), [str(file)]).fetchall()[0]
            return "", 0, 0

        regular = [sniff(f"delim='{separator}'") for separator in candidates]
        tables = {separator: skipped for separator, width, skipped in regular if width > 1}
        best = min(tables, key=tables.__getitem__, default="")
        if not best or 2 * tables[best] >= sample.count(b"\n"):
            best = sniff("null_padding=true, strict_mode=false, parallel=false")[0]
    if not best:
        raise InputError(
            f"{source}: cannot tell what separates the columns. Check that it is a table and that its"
            " quotation marks are closed, or pass `separator=`."
        )
    return best


def _split(text: str, grid: Grid, skip: int, *, quoted: bool) -> Grid:
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=grid.separator or ",",
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = skip + 1
    try:
        for number, cells in enumerate(reader):
            grid.add(cells, line, number)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{grid.source}:{line}: a quoted cell is not closed where it should be ({error})."
            ' Close it just before the separator, and write a quotation mark inside it as "".'
        ) from error
    return grid


def sheet_grid(data: bytes, source: str, sheet: str | int | None, skip: int) -> Grid:
    """Read one sheet of a workbook; by default the largest visible one, since notes often come first."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _largest_sheet(book, source) if sheet is None else _sheet_name(book.sheet_names, sheet, source)
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"{source}: cannot be read as a workbook ({error}). Save it again as .xlsx or CSV, without a password."
        ) from error
    grid = Grid(f"{source}[{name}]", [], [])
    for line, row in enumerate(cells[skip:], skip + 1):
        grid.add([_cell_text(cell) for cell in row], line, line)
    return grid


def _largest_sheet(book: Any, source: str) -> str:
    from python_calamine import SheetVisibleEnum

    visible = (each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible)
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    sizes = {each.name: each.height * each.width for each in sheets}
    largest = max(sizes, key=sizes.__getitem__, default=book.sheet_names[0])
    if others := [repr(name) for name, size in sizes.items() if size and name != largest]:
        warn(f"{source}: read its largest sheet, {largest!r}, not {some_of(others)}. Choose with `sheet=`.")
    return largest


def _sheet_name(names: list[str], sheet: str | int, source: str) -> str:
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if isinstance(sheet, str) and sheet in names:
        return sheet
    raise InputError(
        f"{source}: there is no sheet {sheet!r}, only {some_of(map(repr, names), 10)}."
        + did_you_mean(str(sheet), names)
    )


def _cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
    if cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    # A fourth decimal keeps 1.234 from being taken for over a thousand.
    text = repr(cell)
    return text + "0" if len(decimal_marks([text])) == 2 and "e" not in text else text
