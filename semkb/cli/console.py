"""What all commands share: results on stdout; progress, warnings and errors on stderr."""

import io
import json
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from semkb import progress
from semkb.cli.progress_line import ProgressLine
from semkb.errors import SemkbError, SemkbWarning, StoreError

if TYPE_CHECKING:
    import pandas as pd

    from semkb.store import Store

EXIT_CODES = (
    "Exit status: 0 done; 1 a file, query, name or endpoint cannot be used; 2 wrong arguments; "
    "3 the store is busy, damaged, of another format or cannot be written; 130 interrupted."
)

# C0 and C1 controls but for tab and newline, and the marks that reorder text on screen.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_progress = ProgressLine()


def inert(text: str) -> str:
    r"""Spell out the characters that a terminal would obey.

    >>> print(inert("\x1b[31mred"))
    \u001b[31mred
    """
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(text: object = "") -> None:
    """Print a result as plain text on stdout."""
    _emit(inert(str(text)) + "\n")


def note(text: object) -> None:
    """Print a remark that is not the result, on stderr."""
    with _progress.cleared():
        print(inert(str(text)), file=sys.stderr, flush=True)


def write_json(value: object) -> None:
    """Print a result as JSON on stdout. NumPy values are converted, and NaN becomes null."""
    from semkb.cli.table_formats import plain

    say(json.dumps(plain(value), indent=2, ensure_ascii=False))


def checked_format(output: Path | None, form: str | None, as_json: bool, *inputs: str | Path | None) -> str | None:
    """Return the format that the options ask for. Refuse an output that cannot be written, or that is an input."""
    from semkb.cli.table_formats import choose_format
    from semkb.store.atomic import check_output

    form = "json" if as_json else form
    choose_format(output, form)
    check_output(output, *inputs)
    return form


def write_table(frame: pd.DataFrame, output: Path | None = None, *, form: str | None = None) -> None:
    """Write a table without its index, to stdout or atomically to the file `output`.

    `form` is a key of `FORMATS`. By default the suffix decides; stdout gets aligned text on a terminal, else CSV.
    """
    from semkb.cli.table_formats import FORMATS, choose_format
    from semkb.store.atomic import replacing

    form = choose_format(output, form, terminal=sys.stdout.isatty())
    if output:
        with replacing(output) as file:
            content = FORMATS[form](frame)
            file.write(content.encode() if isinstance(content, str) else content)
    else:
        text = str(FORMATS[form](frame))
        _emit(inert(text) if form == "table" or sys.stdout.isatty() else text)


def for_reader(
    frame: pd.DataFrame, output: Path | None, form: str | None, kb: Store | None, language: str = "en"
) -> pd.DataFrame:
    """Return the table with names in place of IRIs if it is to be printed as aligned text, and else the same table."""
    from semkb.cli.table_formats import choose_format
    from semkb.cli.term_names import with_names

    is_read = not output and choose_format(None, form, terminal=sys.stdout.isatty()) == "table"
    return with_names(frame, kb, language) if is_read else frame


def _emit(text: str) -> None:
    with _progress.cleared():
        try:
            sys.stdout.write(text)
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader has seen enough. The command goes on, since it may still have files to write.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _dying_on_interrupt() -> Iterator[None]:
    """Let Ctrl-C end the process at once: Python's own handler would wait for a running query.

    Stores and output files are published by a rename, so there is nothing to undo.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if ours := is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        note(f"warning: {message}")


@contextmanager
def running() -> Iterator[None]:
    """Wrap one command: show its progress and warnings, and turn its errors into exit codes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    with _dying_on_interrupt(), warnings.catch_warnings(), _progress.shown():
        warnings.simplefilter("default", SemkbWarning)
        warnings.showwarning = partial(_show_warning, set())
        try:
            with progress.listening(lambda activity, *count: _progress.update(inert(activity), *count)):
                yield
        except SemkbError as error:
            note(f"error: {error}")
            sys.exit(3 if isinstance(error, StoreError) else 1)
        except RecursionError:
            note("error: a query, rule or file is nested too deeply. Split it into smaller parts.")
            sys.exit(1)
        except OSError as error:
            note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
            sys.exit(1)
        except UnicodeEncodeError as error:
            near = ascii(error.object[max(error.start - 20, 0) : error.end + 20])
            note(f"error: {near} is not valid text. Set the terminal to UTF-8, and type it again.")
            sys.exit(1)
        except MemoryError:
            note("error: there is not enough memory. Use a smaller input, or close other programs.")
            sys.exit(1)
