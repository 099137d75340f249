"""One state of a store: its sources, and the index built from them."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from semkb import progress, sparql
from semkb.store.blank_nodes import may_have_blank_nodes
from semkb.store.mending import mended
from semkb.store.parsing import N_QUADS, reporting_errors
from semkb.store.source import Source
from semkb.vocabulary import PREFIXES

Sources = Mapping[str, Source]


def add_to_index(store: ox.Store, sources: Iterable[Source], *, as_stated: bool = False) -> None:
    for source in {source.digest: source for source in sources}.values():
        progress.report(f"Indexing {source.statements:,} statements of {Path(source.name).name}")
        quads = source.quads() if as_stated else mended(source.quads())
        form = ox.RdfFormat.N_TRIPLES if source.syntax == "N-Triples" else N_QUADS
        # Plain N-Triples, and the lines that an export lists for a generated source, have not been parsed yet.
        is_checked = "N-Triples" not in source.syntax and (source.kind != "generated" or source.requested)
        try:
            if may_have_blank_nodes(quads):  # bulk_load is faster, but would rename blank nodes
                store.bulk_extend(ox.parse(quads, form, lenient=is_checked))
            elif quads:
                store.bulk_load(quads, form, lenient=is_checked)
        except SyntaxError, MemoryError:
            _report_first_error(quads, form, source)
            raise


def needs_mending(sources: Iterable[Source]) -> bool:
    return any(mended(quads := source.quads()) != quads for source in sources)


def _report_first_error(quads: bytes, form: ox.RdfFormat, source: Source) -> None:
    """Parse again in one piece to find the error's line, which a parallel load miscounts."""
    with reporting_errors(source.name, source.syntax):
        for _ in ox.parse(quads, form):
            pass


def additions(old: Sources, new: Sources) -> list[Source] | None:
    """Return the sources to add to an index of `old` to make it one of `new`; None if it must be rebuilt."""
    held = {source.digest for source in old.values()}
    if not held or held - {source.digest for source in new.values()}:
        return None
    return [source for source in new.values() if source.digest not in held]


class Snapshot:
    """The sources of one state, with what is computed from them. In memory, the index is built on demand."""

    def __init__(self, sources: Sources, oxigraph: ox.Store | None = None) -> None:
        self.sources = sources
        self._oxigraph = oxigraph
        self._cache: dict[Hashable, Any] = {}
        self._lock = threading.RLock()
        self._index_lock = threading.Lock()

    @property
    def oxigraph(self) -> ox.Store:
        with self._index_lock:
            if self._oxigraph is None:
                store = ox.Store()
                add_to_index(store, self.sources.values())
                self._oxigraph = store
            return self._oxigraph

    def as_stated(self) -> ox.Store:
        """Return the facts with no literal mended, for an export. That is the index itself, if none needed mending."""
        if not needs_mending(self.sources.values()):
            return self.oxigraph
        add_to_index(store := ox.Store(), self.sources.values(), as_stated=True)
        return store

    def followed_by(self, sources: Sources) -> Snapshot:
        """Return the next state in memory. If it only adds sources, it takes this index, which is rebuilt on demand."""
        added = additions(self.sources, sources)
        with self._index_lock:
            if added is None or self._oxigraph is None:
                store, added = ox.Store(), list(sources.values())
            else:
                store, self._oxigraph = self._oxigraph, None
        add_to_index(store, added)
        return Snapshot(sources, store)

    def cached[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Return `build()`, which is called once for each key."""
        with self._lock:
            if key not in self._cache:
                self._cache[key] = build()
            return self._cache[key]

    @cached_property
    def bindings(self) -> dict[str, list[str]]:
        """Each prefix's namespaces in load order. An imported source only adds prefixes that are not yet bound."""
        bindings = {prefix: [namespace] for prefix, namespace in PREFIXES.items()}
        for source in sorted(self.sources.values(), key=lambda source: not source.requested):
            for prefix, namespace in source.prefixes.items():
                known = bindings.setdefault(prefix, [namespace])
                if source.requested and namespace not in known:
                    known.append(namespace)
        return bindings

    @property
    def prefixes(self) -> dict[str, str]:
        """The first namespace of each prefix."""
        return {prefix: namespaces[0] for prefix, namespaces in self.bindings.items()}

    @cached_property
    def size(self) -> int:
        """The number of distinct facts."""
        solutions = sparql.run(self.oxigraph, sparql.query("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } }"))
        return len(self.oxigraph) - int(next(solutions)[0].value)
