"""Keeps servers' answers on disk for a while, so that a stopped run resumes."""

import hashlib
import json
import os
import re
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from semkb.errors import InputError
from semkb.store.atomic import replacing

Folder = str | os.PathLike[str] | bool | None
_OURS = re.compile(r"[0-9a-f]{64}\.answer").fullmatch


class Cache:
    """A file for each answer. `folder` may be True for the user's cache folder; without one, nothing is kept."""

    def __init__(self, folder: Folder, expiry: float) -> None:
        if folder is True:
            folder = user_cache_path("semkb")
        self.folder = Path(folder).expanduser().resolve() if folder else None
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"The cache {self.folder} is a file. Name a folder.")
        self.expiry, self._since, self._swept = expiry, 0.0, False

    def forget(self) -> None:
        """Trust no answer that was kept before now."""
        self._since = time.time()

    def get(self, key: object, fetch: Callable[[], Any]) -> Any:
        """Return the kept value, or that of `fetch`, which must suit JSON."""
        if not self.folder:
            return fetch()
        path = self.folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.answer"
        with suppress(OSError, ValueError, zlib.error):
            moment, value = json.loads(zlib.decompress(path.read_bytes()))
            if moment > max(time.time() - self.expiry, self._since):
                return value
        value = fetch()
        self._prepare(self.folder)
        with replacing(path) as file:
            file.write(zlib.compress(json.dumps([time.time(), value]).encode(), 1))
        # The file's date says when it expires, so a sweep spares the answers that others keep for longer.
        with suppress(OSError, OverflowError):
            os.utime(path, (time.time(), time.time() + self.expiry))
        return value

    def _prepare(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._swept:
            self._swept = True
            for path in folder.iterdir():
                with suppress(OSError):
                    if _OURS(path.name) and path.stat().st_mtime < time.time():
                        path.unlink()
