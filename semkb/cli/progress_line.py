"""Shows on stderr what long work is doing. Short work shows nothing."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ERASE = "\r\x1b[K"
_SECONDS_BEFORE_DRAWING = 1.0


class ProgressLine:
    """Redraws one line on a terminal. Elsewhere it prints a line every `log_interval` seconds.

    It never hides the cursor, so a killed command leaves the terminal usable.
    """

    def __init__(self, log_interval: float = 5.0) -> None:
        self._log_interval = log_interval
        self._lock = threading.RLock()
        self._text = self._logged = ""
        self._drawn = False

    def update(self, activity: str, done: int | None = None, total: int | None = None) -> None:
        count = "" if done is None else f": {done:,}" + (f" of {total:,}" if total else "")
        self._text = " ".join(activity.split()) + count

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Take the line away for other output. It comes back with the next update."""
        with self._lock:
            if self._drawn:
                print(_ERASE, end="", file=sys.stderr, flush=True)
            self._text, self._drawn = "", False
            yield

    @contextmanager
    def shown(self) -> Iterator[None]:
        """Keep the line up to date during the block, from a thread, since the work may be in native code."""
        finished = threading.Event()
        thread = threading.Thread(target=self._keep_drawing, args=(finished,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self.cleared():
                finished.set()
            thread.join()

    def _keep_drawing(self, finished: threading.Event) -> None:
        started, terminal = time.monotonic(), sys.stderr.isatty()
        pause = _SECONDS_BEFORE_DRAWING if terminal else self._log_interval
        while not finished.wait(pause):
            with self._lock:
                line = f"[{time.monotonic() - started:.0f} s] {self._text}"
                if terminal and self._text:
                    width = shutil.get_terminal_size().columns - 1
                    print(_ERASE + line[:width], end="", file=sys.stderr, flush=True)
                    self._drawn, pause = True, 0.2
                elif self._text not in ("", self._logged):
                    print(line, file=sys.stderr, flush=True)
                    self._logged = self._text
