"""Files as bytes, text and lines."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Callable
from pathlib import Path

from semkb.errors import InputError

_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
# Left to choose among all code pages, the detector reads a short "café" as Urdu.
_LIKELY_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def content_suffix(path: Path) -> str:
    """The suffix that tells the format: `.csv` for `Table.CSV.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The content of a file, decompressed."""
    try:
        return _DECOMPRESSORS.get(path.suffix.lower(), bytes)(path.expanduser().read_bytes())
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def decode(data: bytes, path: Path, encoding: str | None) -> str:
    """The text of a file, with every line ending in a line feed."""
    from charset_normalizer import from_bytes

    found = from_bytes(data, cp_isolation=_LIKELY_ENCODINGS).best() if encoding is None else None
    try:
        text = data.decode(encoding or (found.encoding if found else "utf-8"))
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
    file = Path(path)
    lines = (line.strip() for line in decode(read_bytes(file), file, encoding).split("\n"))
    return [
        line[1:-1] if line[0] == line[-1] == '"' else line
        for line in lines
        if line and not line.startswith("#")
    ]
