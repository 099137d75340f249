"""Does all the editor's work on one thread, since Oxigraph's iterators must not cross threads."""

import asyncio
import logging
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from semkb import progress
from semkb.errors import SemkbError, SemkbWarning


class _Stopped(BaseException):
    pass


@dataclass
class Job:
    """One piece of work. Setting `stop` ends it at its next report of progress."""

    activity: str
    stop: bool = False
    result: Any = None
    error: str = ""
    warnings: list[str] = field(default_factory=list)

    def run(self, work: Callable[[], Any]) -> None:
        with warnings.catch_warnings(record=True) as caught, progress.listening(self._heard):
            warnings.simplefilter("always", SemkbWarning)
            try:
                self.result = work()
            except _Stopped:
                self.error = "Stopped."
            except (SemkbError, OSError) as error:
                self.error = str(error)
            except Exception as error:
                logging.getLogger(__name__).exception("The editor failed")
                self.error = f"This is a fault in semkb; the terminal has the details. {error!r}"
        self.warnings = list(dict.fromkeys(str(each.message) for each in caught if each.category is SemkbWarning))

    def _heard(self, activity: str, done: int | None, total: int | None) -> None:
        if self.stop:
            raise _Stopped
        self.activity = f"{activity}: {done + 1:,} of {total:,}" if done is not None and total else activity


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)

    async def run(self, job: Job, work: Callable[[], Any]) -> None:
        await asyncio.wrap_future(self._thread.submit(job.run, work))
