"""Reads a table from a file of any supported kind."""

import io
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from semkb.errors import InputError
from semkb.store.files import inner_suffix
from semkb.tables.columns import typed_frame
from semkb.tables.grid import delimited_grid, sheet_grid
from semkb.tables.layout import Header, find_table
from semkb.tables.reading import Reading, readings_of
from semkb.tables.text import decode, read_bytes

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: Header = None,
    skip: int = 0,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    missing: Collection[str] | None = None,
    encoding: str | None = None,
    like: Any = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, OpenDocument or Parquet file as people save it.

    The options are for what a file leaves open; a message names the one that is needed.

    Parameters
    ----------
    path : str or path
        The file, plain or compressed (`.gz`, `.bz2`, `.xz`).
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 0. By default the largest.
    header : bool or list of str, optional
        Whether the first row names the columns, or the names for a file without such a row.
        Unnamed columns become `column1`, `column2` and so on.
    skip : int, default 0
        Lines to leave out at the top. Titles are found without it.
    separator : str, optional
        The character between the cells of a text file.
    decimal : {".", ","}, optional
        The decimal mark, for numbers such as 1.234 that could have either.
    day_first : bool, optional
        Whether 01/02/2024 is in February.
    missing : list of str, optional
        The texts that mark a gap besides an empty cell, instead of the usual ones.
    encoding : str, optional
        Needed only for code pages other than Unicode and Western European.
    like : fitted model or DataFrame, optional
        Read the file as this model's training table, or this table, was read.

    Returns
    -------
    DataFrame
        Numbers, dates and true/false are typed; all else stays text, codes with leading zeros included.

    Raises
    ------
    InputError
        If the file is damaged or ambiguous. The message gives the line and the cause.

    Warns
    -----
    SemkbWarning
        For each title or row of totals that is left out, and for a column that a stray cell turns into text.
    """
    _check_options(header, skip, separator, decimal)
    if not (like is None or isinstance(like, pd.DataFrame) or hasattr(like, "readings_")):
        raise InputError(f"`like` is a fitted model or a table, not this {type(like).__name__}.")
    trained = (readings_of(like) or None) if like is None or isinstance(like, pd.DataFrame) else like.readings_
    file = Path(path)
    data = read_bytes(path)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or inner_suffix(file) == ".parquet"):
        return _read_parquet(data, file)
    if data.startswith(_WORKBOOK_STARTS):
        grid = sheet_grid(data, str(file), sheet, skip)
    elif sheet is not None:
        raise InputError(f"{file}: it is not a workbook, so it has no sheets. Leave out `sheet=`.")
    else:
        text = decode(data, file, encoding)
        if separator is None and inner_suffix(file) in (".tsv", ".tab") and "\t" in text:
            separator = "\t"
        if separator is None and trained and trained.get(text.partition("\n")[0].strip('" '), Reading()).decimal == ",":
            separator = ";"  # the file has one column, so its commas are decimal marks
        grid = delimited_grid(text, str(file), separator, skip)
    names, body = find_table(grid, header, trained or ())
    gaps = [missing] if isinstance(missing, str) else missing
    return typed_frame(names, body, decimal=decimal, day_first=day_first, missing=gaps, like=trained)


def _check_options(header: Header, skip: int, separator: str | None, decimal: str | None) -> None:
    if not isinstance(header, bool | list | tuple | None):
        raise InputError(
            f"`header` is True, False or a list of names, not {header!r}. To leave out lines, use `skip=`."
        )
    if skip < 0:
        raise InputError(f"`skip` is a number of lines, not {skip}.")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(f"`separator` is one character, such as ';', not {separator!r}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"`decimal` is '.' or ',', not {decimal!r}.")


def _read_parquet(data: bytes, file: Path) -> pd.DataFrame:
    import pyarrow

    try:
        frame = pd.read_parquet(io.BytesIO(data))
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError) as error:  # pandas reads metadata
        raise InputError(f"{file}: cannot be read as Parquet ({error}). Export it again.") from error
    return without_index(frame)


def without_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn a named index into columns, and drop any other. A named index is data, and often holds the entities."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)
