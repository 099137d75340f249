"""Reads files, compressed or not, as bytes, text or lines."""

import io
import lzma
import os
import zipfile
import zlib
from contextlib import suppress

from semkb.errors import InputError
from semkb.store import files


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return the content of a file, decompressed."""
    file = files.require_file(os.fspath(path))
    try:
        with files.COMPRESSIONS.get(file.suffix.lower(), (b"", io))[1].open(file, "rb") as stream:
            data = files.read_limited(stream, file)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    if data.startswith(b"PK"):  # a workbook; its reader reports a broken one
        with suppress(zipfile.BadZipFile, UnicodeError, NotImplementedError):
            files.check_size(file, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    return data


def decode(data: bytes, path: str | os.PathLike[str], encoding: str | None) -> str:
    """Return the text of a file, with every line ending in a line feed."""
    try:
        text = data.decode(encoding) if encoding else files.decode(data, str(path)).decode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path}: cannot be read as text ({error}). Save it as UTF-8, or name its encoding with `encoding=`."
        ) from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: str | os.PathLike[str], *, encoding: str | None = None) -> list[str]:
    """Read a list with one item on each line, such as the IRIs of positive examples.

    Parameters
    ----------
    path : str or path
        A text file, compressed or not. Empty lines and lines that start with `#` are skipped.
    encoding : str, optional
        Needed only for code pages other than Unicode and Western European.

    Returns
    -------
    list of str
        The items in order, repeats included, without the spaces or double quotes around them.
    """
    lines = (line.strip() for line in decode(read_bytes(path), path, encoding).split("\n"))
    return [line[1:-1] if line[0] == line[-1] == '"' else line for line in lines if line and not line.startswith("#")]
