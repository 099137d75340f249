"""Gets the text out of files, compressed or not."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from semkb import progress
from semkb.errors import InputError, did_you_mean, warn

MAX_TEXT_BYTES = 4 * 2**30
# A compressed file may unpack to this many times its size, plus the allowance.
MAX_UNPACKING = 500
UNPACKING_ALLOWANCE = 64 * 2**20
COMPRESSIONS: dict[str, tuple[bytes, Any]] = {
    ".gz": (b"\x1f\x8b", gzip),
    ".bz2": (b"BZh", bz2),
    ".xz": (b"\xfd7zXZ", lzma),
}
RDF_SUFFIXES = frozenset(
    ".ttl .turtle .n3 .nt .nq .trig .rdf .rdfs .xml .owl .owx .ofn .omn .jsonld .json".split()  # noqa: SIM905
)
RULE_SUFFIXES = (".rules", ".swrl")
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")
_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


@dataclass(frozen=True)
class Document:
    """UTF-8 text, with its place for messages, and the base of its relative IRIs."""

    text: bytes
    place: str
    suffix: str
    base: str


def inner_suffix(name: str | Path) -> str:
    """Return the suffix under that of any compression.

    >>> inner_suffix("dump.NT.gz")
    '.nt'
    """
    path = Path(str(name).lower())
    return Path(path.stem).suffix if path.suffix in (*COMPRESSIONS, ".zip") else path.suffix


def is_table(path: str | Path) -> bool:
    return inner_suffix(path) in _TABLE_SUFFIXES


def user_path(given: str | os.PathLike[str]) -> Path:
    """Return the path with `~` expanded. Unlike `Path.expanduser`, it takes a name such as Excel's `~$book.xlsx`."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def names_file(given: object) -> bool:
    """Return whether the value is the path of a file. It may as well be a query or a name, and no valid path."""
    return isinstance(given, str | os.PathLike) and os.path.isfile(user_path(given))  # noqa: PTH113


def require_file(given: str | Path) -> Path:
    """Return the path, or raise an `InputError` if it is a web address, a folder or missing."""
    path = user_path(given)
    if re.match(r"(https?|ftp):/", str(given)):
        raise InputError(f"{given} is a web address, and semkb downloads nothing. Save it as a file first.")
    if path.is_dir():
        raise InputError(f"{given} is a folder. Name the files in it.")
    if not path.exists():
        neighbours = [each.name for each in path.parent.glob("*")]
        raise InputError(f"{given}: no such file or folder.{did_you_mean(path.name, neighbours)}")
    return path


def decode(content: bytes, place: str) -> bytes:
    """Return the text as UTF-8 without a byte-order mark."""
    encoding = json.detect_encoding(content)  # tells UTF-8, 16 and 32 apart, with or without a mark
    try:
        if encoding != "utf-8":
            return content.decode(encoding).encode()
        if content.isascii():
            return content
        declared = _DECLARED_ENCODING.match(content)
        if declared and not declared[1].lower().startswith(b"utf"):
            return content.decode(declared[1].decode()).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{place} cannot be read as text ({error}). Save it as UTF-8.") from None
    if not content.decode(errors="ignore").isascii() or b"\0" in content:
        return content  # a stray byte in UTF-8 is for the parser to report, with its line
    warn(f"{place} is not UTF-8, so it was read as Latin-1 (Windows-1252). If it is not, save it as UTF-8.")
    try:
        return content.decode("cp1252").encode()
    except UnicodeError:
        raise InputError(f"{place} is neither UTF-8 nor Latin-1 text. Save it as UTF-8.") from None


def _decompressed(file: Any) -> BinaryIO:
    start = file.peek(8)
    return next((codec.open(file) for magic, codec in COMPRESSIONS.values() if start.startswith(magic)), file)


def _members(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the name and stream of each document in a file. The name is "" unless the file is a zip archive."""
    with path.open("rb") as file:
        if not file.peek(4).startswith(b"PK\x03\x04"):
            yield "", _decompressed(file)
            return
        archive = zipfile.ZipFile(file)
        names = [name for name in sorted(archive.namelist()) if not re.search(r"(^|/)\.|/$|catalog-v", name)]
        names = names if len(names) == 1 else [name for name in names if inner_suffix(name) in RDF_SUFFIXES]
        if not names:
            raise InputError(f"{path} holds no RDF or OWL file.")
        for name in names:
            yield name, _decompressed(archive.open(name))


def read_start(path: Path, size: int) -> bytes:
    """Return the first bytes of a file's first document, or b"" if it cannot be read."""
    with suppress(*_UNPACKING_ERRORS, OSError, InputError):
        for _, stream in _members(path):
            return stream.read(size)
    return b""


def check_size(path: Path, unpacked: int) -> None:
    """Refuse a file that unpacks to too many bytes, in all or for its size."""
    packed = path.stat().st_size
    if max(packed, unpacked) > MAX_TEXT_BYTES:
        raise InputError(f"{path} holds over {MAX_TEXT_BYTES / 2**30:g} GiB of text. Split it up.")
    if path.is_file() and unpacked > MAX_UNPACKING * packed + UNPACKING_ALLOWANCE:
        raise InputError(
            f"{path} unpacks to over {MAX_UNPACKING} times its size, which is the limit. "
            "If you trust it, unpack it yourself."
        )


def read_limited(stream: BinaryIO, path: Path, earlier: int = 0) -> bytes:
    """Read a whole stream within the limits of `check_size`. `earlier` counts the file's bytes already unpacked."""
    content = io.BytesIO()
    while block := stream.read(2**20):
        size = earlier + content.tell() + len(block)
        check_size(path, size)
        content.write(block)
        if size > 10**6:
            progress.report(f"Reading {path.name}, MB", size // 10**6)
    return content.getvalue()


def read_documents(path: Path) -> list[Document]:
    """Return the document in a file, or those in a zip archive."""
    documents, size = [], 0
    whole = path.resolve()
    base = (whole.with_suffix("") if whole.suffix in COMPRESSIONS else whole).as_uri()
    try:
        for member, stream in _members(path):
            size += len(content := read_limited(stream, path, size))
            place = f"{path}/{member}" if member else str(path)
            iri = (whole.parent / member).as_uri() if member else base
            documents.append(Document(decode(content, place), place, inner_suffix(place), iri))
    except (*_UNPACKING_ERRORS, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise InputError(f"{path} cannot be unpacked ({error}). It may be cut short: copy it again.") from None
    return documents
