"""Writes a file completely or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from semkb.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or device must stay what it is
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name[-50:]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk names no file
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def check_output(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse, before the work starts, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    check_writable(output)
    # Some inputs are queries and names, which need not be valid paths.
    if output.exists() and any(path and os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise InputError(f"{output} is an input of this command too. Give the output another name.")
