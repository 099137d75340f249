"""Stops a query that runs too long. Oxigraph cannot be interrupted, so the query runs in a fork that can be killed."""

import gc
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing.connection import Pipe
from numbers import Real
from typing import Any, NoReturn

from semkb import progress
from semkb.errors import InputError, SemkbError, TimeLimitError

_HEARTBEAT = 0.2
_seconds: ContextVar[float] = ContextVar("semkb_time_limit", default=math.inf)


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Stop each local query or feature query inside the block that takes longer, with a `TimeLimitError`.

    Parameters
    ----------
    seconds : float or None
        `math.inf` lifts the limit of an outer block, and None keeps it.
    """
    if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
        raise InputError(f"A time limit is a number of seconds above 0, or inf for none, but not {seconds!r}.")
    token = _seconds.set(_seconds.get() if seconds is None else float(seconds))
    try:
        yield
    finally:
        _seconds.reset(token)


def in_time[T](work: Callable[[], T], name: str) -> T:
    """Return `work()`, which must be a value that pickles, within the present limit. Its side effects may be lost."""
    if (seconds := _seconds.get()) == math.inf:
        return work()
    too_late = TimeLimitError(
        f"{name} was stopped at its time limit of {seconds:g} s. Look for patterns that share no variable, "
        "or raise `time_limit` (--time-limit SECONDS)."
    )
    return _in_fork(work, name, seconds, too_late) if hasattr(os, "fork") else _in_thread(work, seconds, too_late)


def _in_fork[T](work: Callable[[], T], name: str, seconds: float, too_late: TimeLimitError) -> T:
    deadline, (ours, theirs) = time.monotonic() + seconds, Pipe()
    # Python warns of a fork beside threads. The child only reads, and a lock that it waits for ends at the limit.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        ours.close()
        _serve(work, theirs)
    try:
        theirs.close()
        activity: Any = (f"Running {name}",)
        while (left := deadline - time.monotonic()) > 0:
            kind, content = ours.recv() if ours.poll(min(left, _HEARTBEAT)) else ("progress", activity)
            if kind == "result":
                return content
            if kind == "error":
                raise content
            if kind == "warning":
                warnings.warn(content, stacklevel=2)
            else:
                progress.report(*(activity := content))  # which lets the editor's Stop button end the query
        raise too_late
    except EOFError:
        raise SemkbError(f"{name} was ended by the system, most likely for lack of memory. Ask for less.") from None
    finally:
        ours.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(work: Callable[[], object], parent: Any) -> NoReturn:
    """Do the work in the child, and send the parent its progress, its warnings and how it ended."""

    def end_with_parent() -> None:
        with suppress(OSError):
            parent.poll(None)  # the parent sends nothing, so this returns when it is gone
        os._exit(0)

    try:
        gc.freeze()  # the parent's garbage is not the child's to finalise
        threading.Thread(target=end_with_parent, daemon=True).start()
        warnings.showwarning = lambda message, *_, **__: parent.send(("warning", message))
        with time_limit(math.inf), progress.listening(lambda *activity: parent.send(("progress", activity))):
            parent.send(("result", work()))
    except Exception as error:
        parent.send(("error", error))
    finally:
        os._exit(0)


def _in_thread[T](work: Callable[[], T], seconds: float, too_late: TimeLimitError) -> T:
    """Wait no longer than the limit. Windows has no fork, so there the work goes on until the program ends."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise too_late
    return outcome.result()
