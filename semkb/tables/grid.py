"""Turns delimited text and worksheets into rows of text cells that remember their line."""

import csv
import datetime
import io
import re
import tempfile
import unicodedata
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semkb.errors import InputError, SemkbWarning, did_you_mean, some_of

_SNIFFED_LINES = 2000
_LONGEST_CELL = 2**31 - 1
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)


@dataclass
class Grid:
    """The rows of a file that hold something, each with the number of the line on which it starts."""

    source: str
    rows: list[list[str]]
    lines: list[int]
    separator: str | None = None

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        return f"{self.source}:{self.lines[row]}"

    def part(self, start: int, stop: int | None = None) -> "Grid":
        """A run of the rows."""
        return Grid(self.source, self.rows[start:stop], self.lines[start:stop], self.separator)

    def add(self, cells: list[str], line: int) -> None:
        """Append a row, unless it is empty."""
        row = [cell.strip() if cell.isascii() else _plain(cell) for cell in cells]
        if any(row):
            self.rows.append(row)
            self.lines.append(line)


def warn(message: str) -> None:
    """Tell the user about something that was left out or looks wrong."""
    warnings.warn(message, SemkbWarning, stacklevel=3)


def _plain(cell: str) -> str:
    """One spelling for text that looks the same. IRIs are compared letter by letter, so they stay."""
    cell = cell.strip()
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
    import duckdb

    lines = [line for line in text.split("\n", _SNIFFED_LINES)[:_SNIFFED_LINES] if line.strip()]
    if not lines:
        return ","
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_bytes("\n".join([*lines, ""]).encode())
        try:
            sniffed = connection.execute(
                "SELECT Delimiter FROM sniff_csv(?, null_padding=true, strict_mode=false, all_varchar=true,"
                " quote='\"', comment='', parallel=false)",
                [str(sample)],
            )
            return str(sniffed.fetchall()[0][0])
        except duckdb.Error as error:
            raise InputError(
                f"{source}: cannot tell what separates the columns. Check that it is a table and that its"
                " quotation marks are closed, or pass `separator=`."
            ) from error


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
        for cells in reader:
            grid.add(cells, line)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{grid.source}:{line}: a quoted cell is not closed where it should be ({error})."
            ' Close it just before the separator, and write a quotation mark inside it as "".'
        ) from error
    return grid


def sheet_grid(data: bytes, source: str, sheet: str | int | None, skip: int, decimal: str) -> Grid:
    """Read one sheet of a workbook; by default the first visible one that holds something."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is None:
            visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
            filled = [name for name in visible if book.get_sheet_by_name(name).height] or book.sheet_names[:1]
            name = filled[0]
            if len(filled) > 1:
                warn(
                    f"{source}: read sheet {name!r} and not {some_of(map(repr, filled[1:]))}. Choose with `sheet=`."
                )
        else:
            name = _sheet_name(book.sheet_names, sheet, source)
        cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"{source}: cannot be read as a workbook ({error}). Save it again as .xlsx or CSV, without a password."
        ) from error
    grid = Grid(f"{source}[{name}]", [], [])
    for line, row in enumerate(cells[skip:], skip + 1):
        grid.add([_cell_text(cell, decimal) for cell in row], line)
    return grid


def _sheet_name(names: list[str], sheet: str | int, source: str) -> str:
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if isinstance(sheet, str) and sheet in names:
        return sheet
    raise InputError(
        f"{source}: there is no sheet {sheet!r}, only {some_of(map(repr, names), 10)}."
        + did_you_mean(str(sheet), names)
    )


def _cell_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else repr(cell).replace(".", decimal)
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
