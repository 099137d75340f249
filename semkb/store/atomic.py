"""Writes a file completely or not at all."""

import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

from semkb.errors import InputError

_SECONDS_TO_LOCK = 1


def try_lock(file: IO[Any]) -> bool:
    """Try to lock a file exclusively. Closing the file, or the end of the process, releases the lock."""
    import portalocker

    try:
        portalocker.lock(file, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.AlreadyLocked:
        return False
    except portalocker.LockException as error:
        raise OSError(f"{file.name} cannot be locked ({error}).") from error
    return True


def check_writable(path: Path) -> None:
    """Refuse a path at which no file can be made."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block ends without an error."""
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or device must stay what it is
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    stem = f".{path.name[-50:]}."
    _remove_abandoned(path.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 8}.tmp"))
    draft = path.with_name(f"{stem}{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # a file system without locks is safe too: no draft there counts as abandoned
                try_lock(file)
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if os.name == "nt":  # Windows cannot rename an open file
                file.close()
            draft.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # the error of a full disk has no file name
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned(drafts: Iterator[Path]) -> None:
    """Delete the drafts that killed processes left: those that nobody has locked and that are not brand new."""
    for draft in drafts:
        with suppress(OSError):
            if draft.is_file() and time.time() - draft.stat().st_mtime > _SECONDS_TO_LOCK:
                with draft.open("rb") as file:
                    is_abandoned = try_lock(file)
                if is_abandoned:
                    draft.unlink()


def check_output(output: Path | None, *inputs: str | Path | None) -> None:
    """Refuse, before the work starts, an output that cannot be written or that would replace an input."""
    if output is None:
        return
    check_writable(output)
    # Some inputs are queries and names, which need not be valid paths.
    if output.exists() and any(path and os.path.exists(path) and output.samefile(path) for path in inputs):  # noqa: PTH110
        raise InputError(f"{output} is an input of this command too. Give the output another name.")


def check_distinct(*outputs: Path | None) -> None:
    """Refuse outputs of which one would replace another."""
    files = [output.resolve() for output in outputs if output]
    if repeated := [file for file in files if files.count(file) > 1]:
        raise InputError(f"{repeated[0].name} is named for two outputs. Give each a file of its own.")
