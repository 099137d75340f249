"""Packs a piece of work for processes that share no folder with this one."""

import io
import pickle
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from cloudpickle import Pickler
from sklearn.base import BaseEstimator

from semkb.graph.remote.cache import Cache
from semkb.graph.remote.transport import Transport
from semkb.rules.reading import read_rules
from semkb.store import Store
from semkb.store.files import names_file, user_path

# The parameters of semkb's estimators that may name files.
_FILE_PARAMETERS = ("rules", "mapping", "queries", "query", "links", "relations")


class Parcel:
    """Packed work. Dask may copy or spill it; each process unpacks it once, and frees it with the parcel."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @cached_property
    def content(self) -> Any:
        self._folder = TemporaryDirectory(prefix="semkb-")
        return _Unpacker(self.packed, self._folder.name).load()

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)


def pack(work: Any, n_workers: int = 1) -> bytes:
    """Pickle the work together with the local stores and files that it names. `Credentials` omit their secrets."""
    file = io.BytesIO()
    _Packer(file, n_workers).dump(work)
    return file.getvalue()


@dataclass(frozen=True)
class _File:
    path: Path


class _Packer(Pickler):
    def __init__(self, file: io.BytesIO, n_workers: int) -> None:
        super().__init__(file)
        self.n_workers = n_workers

    def persistent_id(self, value: Any) -> tuple[str, bytes] | None:
        return (value.path.name, value.path.read_bytes()) if isinstance(value, _File) else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Store) and value.path and value.local is value:
            sources = [replace(source, content=source.packed()) for source in value.sources()]
            return type(value), (), {"path": None, "generation": None, "sources": sources}
        if isinstance(value, Cache):
            return Cache, (None, value.expiry)
        if isinstance(value, Transport) and value.rate:
            return _rebuilt(value, {"rate": value.rate / self.n_workers})
        if isinstance(value, BaseEstimator) and (files := _files_of(value)):
            return _rebuilt(value, files)
        return super().reducer_override(value)


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, folder: str) -> None:
        super().__init__(io.BytesIO(packed))
        self.folder = folder

    def persistent_load(self, file: tuple[str, bytes]) -> str:
        path = Path(mkdtemp(dir=self.folder), file[0])
        path.write_bytes(file[1])
        return str(path)


def _rebuilt(value: Any, changes: dict[str, Any]) -> Any:
    changed = copy(value)
    vars(changed).update(changes)
    return changed.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


def _files_of(estimator: BaseEstimator) -> dict[str, Any]:
    """Return replacements for the parameters that name files. A fitted estimator has read its files already."""
    if any(name.endswith("_") for name in vars(estimator)):
        return {}
    changes: dict[str, Any] = {}
    for name in _FILE_PARAMETERS:
        given = vars(estimator).get(name)
        is_list = isinstance(given, list | tuple)
        items = [_File(user_path(each)) if names_file(each) else each for each in (given if is_list else [given])]
        if any(isinstance(each, _File) for each in items):
            packed = items if is_list else items[0]
            # Rules are read here, where an ontology's imports lie beside it.
            changes[name] = read_rules(given) if name == "rules" else packed
    return changes
