"""Turns a table into aligned text, CSV, TSV, JSON or Parquet."""

import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date, time
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from semkb.errors import InputError

# A spreadsheet runs a cell that starts like this, unless it is only a number or only signs.
_FORMULA = re.compile(r"(?![+-]+\Z|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)(\s*[=+@-]|[\t\r])")


def plain(value: Any) -> Any:
    """Convert the value to JSON's own types. Missing values become None; infinities and dates become text."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if pd.isna(value):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    return value if isinstance(value, int | float) and abs(value) != math.inf else str(value)


def _neutralised(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _each_column(frame: pd.DataFrame, change: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    changed = frame.copy()
    for position in range(frame.shape[1]):
        changed.isetitem(position, change(frame.iloc[:, position]))
    return changed


def _delimited(separator: str, frame: pd.DataFrame) -> str:
    def neutralised(column: pd.Series) -> pd.Series:
        if column.dtype.kind in "biufmM":
            return column
        return pd.Series([_neutralised(cell) for cell in column.tolist()], index=column.index, dtype=object)

    safe = _each_column(frame, neutralised).rename(columns=_neutralised)
    # The writer quotes only the line ends that it uses itself, so it is told of both kinds.
    text = safe.to_csv(sep=separator, index=False, lineterminator="\r\n")
    pieces = text.split('"')
    pieces[::2] = [unquoted.replace("\r\n", "\n") for unquoted in pieces[::2]]
    return '"'.join(pieces)


def _aligned(frame: pd.DataFrame) -> str:
    from rich.cells import cell_len

    columns = []
    for name, column in frame.items():
        cells = [str(name), *column.astype(str).where(column.notna(), "")]
        cells = [cell if cell.isprintable() else repr(cell)[1:-1] for cell in cells]
        widths = [cell_len(cell) for cell in cells]
        # One long text should not push every other row off the screen.
        width = max([widths[0], *(each for each in widths if each <= 100)])
        gaps = [" " * (width - each) for each in widths]
        right = column.dtype.kind in "iuf"
        padded = [gap + cell if right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
        columns.append([padded[0], "-" * width, *padded[1:]])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


def _json(frame: pd.DataFrame) -> str:
    rows = (json.dumps(plain(row), ensure_ascii=False) for row in frame.to_dict("records"))
    return "[\n" + ",\n".join(rows) + "\n]\n"


def _parquet(frame: pd.DataFrame) -> bytes:
    import pyarrow as pa

    def storable(column: pd.Series) -> pd.Series:
        try:
            pa.array(column)
        except pa.ArrowException, OverflowError:  # a Parquet column has one type
            return column.astype("string")
        return column

    return _each_column(frame, storable).rename(columns=str).to_parquet(index=False)


FORMATS: dict[str, Callable[[pd.DataFrame], str | bytes]] = {
    "table": _aligned,
    "csv": partial(_delimited, ","),
    "tsv": partial(_delimited, "\t"),
    "json": _json,
    "parquet": _parquet,
}


def choose_format(output: Path | None, form: str | None = None, *, terminal: bool = False) -> str:
    """Return the key in `FORMATS` for a file or stdout. Call it before long work, to refuse a bad name early."""
    if output and not form:
        form = {"": "csv", ".txt": "table"}.get(output.suffix.lower(), output.suffix.lower()[1:])
    form = form or ("table" if terminal else "csv")
    if form not in FORMATS:
        place = f"{output}: cannot" if output else "Cannot"
        raise InputError(f"{place} write a table as {form!r}. Choose from {', '.join(FORMATS)}.")
    if form == "parquet" and not output:
        raise InputError("Parquet is not text. Name a file for it with --output.")
    return form
