"""A store on disk: immutable generations, of which one small file names the current.

Oxigraph allows no reader beside a writer. So a writer builds the next generation from hard links to the
last and publishes it by a rename, while each reader holds a shared lock on the generation that it opened.
"""

import errno
import json
import os
import shutil
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import portalocker
import pyoxigraph as ox

from semkb.errors import StoreError
from semkb.store.atomic import replacing, try_lock
from semkb.store.snapshot import Snapshot, Sources, add_to_index, additions, needs_mending
from semkb.store.source import Source

FORMAT = 1
MARKER = "semkb.json"
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)
_LOCK = "write.lock"
_MANIFEST = "manifest.json"
# Every load adds a few files to the index, and a query looks in each.
_FILES_BEFORE_COMPACTION = 150


def _write(path: Path, content: bytes | dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(content if isinstance(content, bytes) else json.dumps(content, indent=1).encode())


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total


class Generation(Snapshot):
    """A published state, which stays on disk for as long as this object lives. Without an index, it builds one."""

    def __init__(self, name: str, sources: Sources, oxigraph: ox.Store | None, lease: IO[bytes]) -> None:
        super().__init__(sources, oxigraph)
        self.name, self.has_index = name, oxigraph is not None
        weakref.finalize(self, lease.close)


class Folder:
    """Reads and publishes the generations of one store folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._generations = path / "generations"
        self._sources = path / "sources"

    def damaged(self, cause: object) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged ({cause}). Restore it from a copy, or load your files into a new folder."
        )

    def current(self) -> str | None:
        """Return the name of the published generation; None if nothing was published here yet."""
        if self.path.exists() and not self.path.is_dir():
            raise StoreError(f"{self.path} is a file, and a store is a folder. Name the store first.")
        try:
            names = {path.name for path in self.path.iterdir() if not path.name.startswith(f".{MARKER}")}
        except FileNotFoundError:
            return None
        if not (self.path / MARKER).exists():
            if self._generations.name in names and self._sources.name in names:
                raise self.damaged(f"{MARKER} is missing")
            if names - {_LOCK, ".DS_Store"}:
                raise StoreError(f"{self.path} holds other files and is not a store. Name a new folder.")
            return None
        try:
            marker = json.loads((self.path / MARKER).read_bytes())
            if marker["format"] != FORMAT:
                raise StoreError(
                    f"The store {self.path} has format {marker['format']}, and this semkb reads format "
                    f"{FORMAT}. Upgrade semkb, or export the store to N-Quads with the version that wrote it."
                )
            if marker["generation"] is not None and not marker["generation"].isalnum():
                raise ValueError
            return marker["generation"]
        except ValueError, KeyError, TypeError, AttributeError:
            raise self.damaged(f"{MARKER} cannot be read") from None

    def open(self, preferred: str | None = None) -> Snapshot:
        """Open the `preferred` generation if it is still there, else the current one, else an empty state."""
        if preferred and (generation := self._lease(preferred)):
            return generation
        while name := self.current():
            if generation := self._lease(name):
                return generation
            if name == self.current():  # otherwise a writer has just replaced it
                raise self.damaged(f"generation {name} is missing")
        return Snapshot({})

    def _lease(self, name: str) -> Generation | None:
        folder = self._generations / name
        try:
            lease = (folder / _MANIFEST).open("rb")
        except FileNotFoundError:
            return None
        try:
            portalocker.lock(lease, portalocker.LOCK_SH)
            if not (text := lease.read()):  # `_retire` has emptied it
                lease.close()
                return None
            manifest = json.loads(text)
            for file, size in manifest["files"].items():
                if (folder / "index" / file).stat().st_size != size:
                    raise ValueError(f"{file} has changed in size")
            # RocksDB finds a bad block only when it reads it, and a query may then never return.
            for file, checksum in manifest.get("checksums", {}).items():
                if _checksum(folder / "index" / file) != checksum:
                    raise ValueError(f"{file} has changed")
            sources = {
                entry["name"]: Source.from_json(entry, self._copy_of(entry["digest"])) for entry in manifest["sources"]
            }
            # An index from before literals were mended would leave those out of comparisons.
            is_sound = manifest.get("is_mended") or not needs_mending(sources.values())
            return Generation(name, sources, ox.Store.read_only(str(folder / "index")) if is_sound else None, lease)
        except (OSError, RuntimeError, ValueError, KeyError, TypeError, AttributeError) as error:
            lease.close()
            if isinstance(error, PermissionError):
                raise
            raise self.damaged(error) from None

    def _copy_of(self, digest: str) -> Path:
        return self._sources / f"{digest}.nq.zst"

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's write lock. If no generation was ever published, remove the store's files at the end."""
        try:
            with self._locked():
                yield
        except OSError as error:
            if error.errno not in _READ_ONLY or not self._holds(error.filename):
                raise
            raise StoreError(
                f"Cannot write to the store {self.path} ({error.strerror}), so it stays as it was. "
                "Get permission to write there, or work on a copy of the folder."
            ) from None

    def _holds(self, file: object) -> bool:
        return isinstance(file, str | Path) and (
            Path(file).is_relative_to(self.path) or Path(file) in self.path.parents
        )

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.current()
        created = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / _LOCK).open("ab") as lock:
            if not try_lock(lock) or os.fstat(lock.fileno()).st_nlink == 0:
                raise StoreError(
                    f"Another process is writing to the store {self.path}. Try again when it has finished; "
                    "the store can be read meanwhile."
                )
            if self.current() is None:
                _write(self.path / MARKER, {"format": FORMAT, "generation": None})
            try:
                yield
            finally:
                self._clean()
                if self.current() is None:
                    self._abandon(created)

    def _abandon(self, created: bool) -> None:
        with suppress(OSError):
            for folder in (self._generations, self._sources):
                shutil.rmtree(folder, ignore_errors=True)
            (self.path / MARKER).unlink()
            (self.path / _LOCK).unlink()
            if created:
                self.path.rmdir()

    def publish(self, generation: Generation) -> None:
        """Make a generation the current one. Call it while `writing`."""
        _write(self.path / MARKER, {"format": FORMAT, "generation": generation.name})

    def build(self, base: Snapshot, sources: Sources) -> Generation:
        """Build a new generation that holds `sources`. Call it while `writing`."""
        name = os.urandom(8).hex()
        folder = self._generations / name
        folder.mkdir(parents=True)
        self._sources.mkdir(exist_ok=True)
        try:
            self._build_index(folder / "index", base, sources)
        except (OSError, RuntimeError) as error:
            if "corruption" in str(error).lower():
                raise self.damaged(error) from None
            cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
            raise StoreError(
                f"Cannot write to the store {self.path} ({cause}), so it stays as it was. Check the free disk space."
            ) from error
        for source in sources.values():
            if source.content != (copy := self._copy_of(source.digest)):
                _write(copy, source.packed())
        # RocksDB would take a file that was cut short for a crash, and open with fewer facts.
        files = {p.name: p.stat().st_size for p in (folder / "index").iterdir() if not p.name.startswith("LO")}
        checksums = {file: _checksum(folder / "index" / file) for file in files}
        listed = [each.to_json() for each in sources.values()]
        _write(folder / _MANIFEST, {"sources": listed, "files": files, "checksums": checksums, "is_mended": True})
        generation = self._lease(name)
        assert generation is not None
        return generation

    @staticmethod
    def _build_index(target: Path, base: Snapshot, sources: Sources) -> None:
        added = additions(base.sources, sources) if isinstance(base, Generation) and base.has_index else None
        if added is not None:
            base.oxigraph.backup(target)
        # Counted before opening, since RocksDB then deletes files in the background.
        small_files = sum(path.stat().st_size < 2**20 for path in target.glob("*.sst"))
        store = ox.Store(target)
        try:
            add_to_index(store, sources.values() if added is None else added)
            store.flush()
            if added and small_files > _FILES_BEFORE_COMPACTION:
                store.optimize()
        finally:
            del store  # the only way to close it, and a traceback would keep it open

    def _clean(self) -> None:
        """Delete the generations that nobody reads, and the copies of sources that only those used."""
        current, used = self.current(), set()
        with suppress(OSError, ValueError, KeyError):  # after any error, delete nothing more
            for folder in self._generations.glob("*"):
                if folder.name != current and self._retire(folder):
                    shutil.rmtree(folder, ignore_errors=True)
                else:
                    manifest = json.loads((folder / _MANIFEST).read_bytes())
                    used |= {self._copy_of(entry["digest"]) for entry in manifest["sources"]}
            for path in {*self._sources.glob("*.nq.zst*"), *self.path.glob(f".{MARKER}.*")} - used:
                path.unlink()

    @staticmethod
    def _retire(folder: Path) -> bool:
        """Empty a generation's manifest, so that no reader can open it. Return False if a reader already holds it."""
        with suppress(FileNotFoundError, NotADirectoryError), (folder / _MANIFEST).open("r+b") as manifest:
            if not try_lock(manifest):
                return False
            manifest.truncate(0)
        return True
