"""The store: facts from files, graphs and datasets, in memory or in a folder."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError, StoreError
from semkb.sparql.checks import undeclared_prefixes, warn_of_ambiguous_prefixes
from semkb.store import archive, interop, time_limits
from semkb.store.files import Document, user_path
from semkb.store.folder import Folder, Generation
from semkb.store.loading import Change, LoadReport
from semkb.store.parsing import Parsed, checked_quads, parse
from semkb.store.snapshot import Snapshot, Sources
from semkb.store.source import Source
from semkb.vocabulary import INFERRED

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def _digests(sources: Sources) -> set[str]:
    return {source.digest for source in sources.values()}


class Store:
    """RDF facts, each counted once, with the sources that state them.

    A store in a folder shows the state that it had when it was opened, until `refresh` or a change of its
    own. A change always starts from the newest state, and happens completely or not at all.

    Parameters
    ----------
    path : str or Path, optional
        The folder, which is created by the first change. By default the store is in memory.

    Examples
    --------
    >>> store = Store()
    >>> _ = store.put("ages", b'<urn:ann> <urn:age> "41"^^<http://www.w3.org/2001/XMLSchema#int> .')
    >>> store.query("SELECT ?who ?age { ?who <urn:age> ?age }").to_dict("records")
    [{'who': 'urn:ann', 'age': 41}]
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self._attach(None if path is None else user_path(path).resolve())

    def _attach(self, path: Path | None, generation: str | None = None) -> None:
        self.path = path
        self._folder = Folder(path) if path else None
        self._state: Snapshot | None = self._folder.open(generation) if self._folder else Snapshot({})
        self._write_lock = threading.RLock()
        self._in_transaction = False
        self._outdated: Source | None = None
        self._objects: list[tuple[weakref.ref[Any], str]] = []

    @classmethod
    def from_sources(cls, paths: Iterable[PathLike]) -> Self:
        """Open one store folder, or combine folders and RDF files in memory. No folder is changed."""
        given = [user_path(path) for path in paths]
        stores = [cls(path) for path in given if path.is_dir()]
        for store in stores:
            if not isinstance(store._snapshot, Generation):
                raise StoreError(f"{store.path} is not a store yet. Fill it with `semkb load`.")
        if len(given) == len(stores) == 1:
            return stores[0]
        combined = cls()
        with combined.transaction():
            combined._take(stores)
            combined.load([path for path in given if not path.is_dir()])
        return combined

    @classmethod
    def joined(cls, stores: Sequence[Store]) -> Store:
        """Return a store in memory with the sources of all these stores. A single store is returned as it is."""
        if len(stores) == 1:
            return stores[0]
        combined = cls()
        combined._take(stores)
        return combined

    def _take(self, stores: Sequence[Store]) -> None:
        with self._changing() as change:
            for source in (source for store in stores for source in store.sources()):
                if source.name != INFERRED and change.sources.get(source.name, source).digest != source.digest:
                    raise InputError(f"Two of the stores have different sources called {source.name!r}.")
                change.add(replace(source, content=source.packed()))

    def pinned(self) -> Store:
        """Return a store that keeps showing the present state after this one has changed or closed."""
        view = Store()
        view.path, view._state = self.path, self._snapshot
        return view

    @property
    def _snapshot(self) -> Snapshot:
        if self._state is None:
            raise StoreError("The store is closed. Open it again.")
        return self._state

    @property
    def local(self) -> Store:
        """The store that holds the datasets, rules, links and other records: this one, unless it has endpoints."""
        return self

    @property
    def oxigraph(self) -> ox.Store:
        """The current state, for reading only: facts in the default graph, records in `urn:semkb:` graphs."""
        return self._snapshot.oxigraph

    @property
    def prefixes(self) -> dict[str, str]:
        """The standard prefixes and those of the sources; `""` is the default prefix."""
        return self._snapshot.prefixes

    def cached[T](self, key: Hashable, build: Callable[[], T]) -> T:
        """Return `build()`, which is remembered under `key` until the store changes."""
        return self._snapshot.cached(key, build)

    def sources(self) -> list[Source]:
        """Return the sources in load order, each with its `name`, `kind`, `syntax` and number of `statements`."""
        return list(self._snapshot.sources.values())

    def refresh(self) -> None:
        """Move on to what other processes have published in the folder."""
        with self._write_lock:
            shown = getattr(self._snapshot, "name", None)
            if self._folder and not self._in_transaction and self._folder.current() != shown:
                self._state = self._folder.open()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make the changes inside the block one change: other processes see all of them or none."""
        with self._write_lock:
            if self._in_transaction:
                outer = self._snapshot, self._objects, self._outdated
                try:
                    yield
                except BaseException:  # the caller may catch it, and go on to publish
                    self._state, self._objects, self._outdated = outer
                    raise
                return
            with self._folder.writing() if self._folder else nullcontext():
                self.refresh()
                before, objects_before = self._snapshot, self._objects
                self._in_transaction = True
                try:
                    yield
                    if outdated := self._outdated:
                        self._outdated = None
                        self._infer_again(outdated)
                    if self._folder and isinstance(self._state, Generation) and self._state is not before:
                        self._folder.publish(self._state)
                except BaseException:
                    self._state, self._objects = before, objects_before
                    raise
                finally:
                    self._in_transaction, self._outdated = False, None
                    del before  # frees the old generation for cleaning

    @contextmanager
    def _changing(self) -> Iterator[Change]:
        with self.transaction():
            change = Change(self._snapshot.sources, self.path, self._parse)
            yield change
            sources = change.finish()
            if INFERRED in sources and _digests(sources) != _digests(self._snapshot.sources):
                self._outdated = sources[INFERRED]
                sources = {name: source for name, source in sources.items() if name != INFERRED}
            self._move_to(sources)
        change.warn()

    def _move_to(self, sources: Sources) -> None:
        if sources != self._snapshot.sources:
            before = self._snapshot
            self._state = self._folder.build(before, sources) if self._folder else before.followed_by(sources)

    def _parse(self, document: Document, skip_bad_lines: bool) -> Parsed:
        return parse(document, skip_bad_lines=skip_bad_lines)

    def _infer_again(self, outdated: Source) -> None:
        """Restore the inferred facts that a change has dropped. A plain store has no reasoner, and does nothing."""

    def set_inferred(self, quads: bytes | None) -> None:
        """Replace the inferred facts, or with None remove them. Any other change drops them too."""
        with self.transaction():
            self._outdated = None
            sources = {name: source for name, source in self._snapshot.sources.items() if name != INFERRED}
            if quads is not None:
                sources[INFERRED] = Source.of(quads, name=INFERRED, kind="generated", syntax="N-Quads")
            self._move_to(sources)

    @property
    def n_inferred(self) -> int | None:
        """How many of the facts are inferred; None if the store has not been reasoned with."""
        source = self._snapshot.sources.get(INFERRED)
        return source.statements // 2 if source else None

    def triples(self) -> bytes:
        """Return the facts as N-Triples."""
        return self.oxigraph.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()) or b""

    def load(self, *sources: Any, skip_bad_lines: bool = False) -> LoadReport:
        """Add files and graphs: all of them or, after an error, none.

        Loading a source again changes nothing, and an edited one replaces what it brought.

        Parameters
        ----------
        *sources : path, rdflib.Graph, owlready2.Ontology or owlready2.World
            Files may be in any RDF or OWL syntax, and compressed. Their imports are looked for among
            neighbouring files and in Protégé's catalog. Lists of sources are accepted too.
        skip_bad_lines : bool, default=False
            Skip and report the lines of N-Triples and N-Quads files that do not parse.

        Returns
        -------
        LoadReport
        """
        given = [each for item in sources for each in (item if isinstance(item, list | tuple) else [item])]
        paths: list[str | Path] = [os.fspath(item) for item in given if isinstance(item, str | os.PathLike)]
        objects = [(item, interop.source_of(item)) for item in given if not isinstance(item, str | os.PathLike)]
        with self._changing() as change:
            change.load_files(paths, skip_bad_lines=skip_bad_lines)
            self._objects = self._load_objects(change, objects)
        return change.report

    def _load_objects(self, change: Change, objects: list[tuple[Any, Source]]) -> list[tuple[weakref.ref[Any], str]]:
        """Add graphs and ontologies. One that was loaded before replaces the source that it was then."""
        loaded = [(ref, name) for ref, name in self._objects if all(ref() is not item for item, _ in objects)]
        for item, source in objects:
            change.add(change.sources.get(source.name, source))
            loaded.append((weakref.ref(item), source.name))
        for replaced in {name for _, name in self._objects} - {name for _, name in loaded}:
            change.sources.pop(replaced, None)
        return loaded

    def put(
        self, name: str, ntriples: bytes, records: bytes = b"", prefixes: dict[str, str] | None = None
    ) -> LoadReport:
        """Add or replace a generated source: its facts, and `records` as N-Quads in graphs named `urn:semkb:...`."""
        return self.put_quads(name, checked_quads(ntriples, records, name), prefixes)

    def put_quads(self, name: str, quads: bytes, prefixes: dict[str, str] | None = None) -> LoadReport:
        """Do what `put` does without its checks, which take a third of the time. The N-Quads must be Oxigraph's."""
        with self._changing() as change:
            change.put(name, quads, prefixes or {})
        return change.report

    def remove(self, *sources: Any) -> LoadReport:
        """Take sources away, with what only they import. Facts that another source states stay.

        Parameters
        ----------
        *sources : str, path, Source or a loaded object
            A file need not exist any more.
        """
        with self._changing() as change:
            for source in sources:
                if not isinstance(source, str | os.PathLike | Source):
                    known = [name for ref, name in self._objects if ref() is source]
                    source = known[0] if known else interop.source_of(source)
                change.remove(source.name if isinstance(source, Source) else source)
        return change.report

    def query(
        self, query: PathLike, *, name: str | None = None, time_limit: float | None = None
    ) -> "pd.DataFrame | bool":
        """Answer a SPARQL query, which may use the sources' prefixes without declaring them.

        Parameters
        ----------
        query : str or path
            The text, or a `.rq` file. Updates and `SERVICE` are refused.
        name : str, optional
            What to call the query in messages.
        time_limit : float, optional
            The seconds after which the query is stopped, with a `TimeLimitError`.

        Returns
        -------
        DataFrame or bool
            Typed columns for SELECT, a bool for ASK, and columns `subject`, `predicate` and `object` for
            CONSTRUCT and DESCRIBE.
        """
        from semkb.store.query import read_query, run_query

        snapshot, (text, file) = self._snapshot, read_query(query)
        self.warn_of_ambiguous(undeclared_prefixes(text))
        with time_limits.time_limit(time_limit):
            return run_query(snapshot.oxigraph, text, snapshot.prefixes, name=name or file, functions=self._functions)

    def local_rows(self, template: str, **holes: Any) -> Any:
        """Return Oxigraph's rows for a query, given as for `sparql.query`, over the local facts and records alone."""
        return sparql.run(self.local.oxigraph, sparql.query(template, **holes))

    def warn_of_ambiguous(self, prefixes: Iterable[str]) -> None:
        warn_of_ambiguous_prefixes(prefixes, self._snapshot.bindings)

    def _functions(self) -> AbstractContextManager[Any]:
        """Provide the functions that one query may call beside SPARQL's own."""
        return nullcontext()

    def export(self, path: PathLike) -> None:
        """Write the facts in the syntax of the suffix. `.nq` holds the whole store, datasets included."""
        archive.export(self._snapshot, user_path(path))

    def to_rdflib(self) -> Any:
        """Return a copy of the facts and prefixes as an `rdflib.Graph`."""
        return interop.to_rdflib(self._snapshot)

    def to_owlready(self) -> Any:
        """Return a copy of the facts as an `owlready2.Ontology`, without `owl:imports` and `python_module`."""
        return interop.to_owlready(self._snapshot)

    def close(self) -> None:
        """Release the memory and the folder."""
        self._state = None

    def __len__(self) -> int:
        return self._snapshot.size

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})" if self.path else f"{type(self).__name__}()"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __sklearn_clone__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        generation = getattr(self._snapshot, "name", None)
        return {"path": self.path, "generation": generation, "sources": [] if self.path else self.sources()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._attach(state["path"], state["generation"])
        if not self.path:
            self._state = Snapshot({source.name: source for source in state["sources"]})
        elif state["generation"] and not isinstance(self._state, Generation):
            raise StoreError(f"The store {self.path}, to which this pickle refers, is gone.")
