"""The store."""

import gzip
import threading
from pathlib import Path

import pyoxigraph as ox

from semkb.store.query import run_query
from semkb.vocabulary import PREFIXES


class Store:
    """RDF facts in memory."""

    def __init__(self, path=None):
        self.path = path
        self._sources = {}
        self._rebuild()

    @classmethod
    def from_sources(cls, paths):
        store = cls()
        store.load(*paths)
        return store

    def _rebuild(self):
        self._lock, self._cache = threading.RLock(), {}
        self.oxigraph, self.prefixes = ox.Store(), dict(PREFIXES)
        for facts, records, prefixes in self._sources.values():
            self.oxigraph.extend(ox.parse(facts + b"\n" + records, ox.RdfFormat.N_QUADS))
            self.prefixes = {**prefixes, **self.prefixes}

    def load(self, *sources, skip_bad_lines=False):
        for path in map(Path, sources):
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            syntax = ox.RdfFormat.from_extension(Path(path.name.removesuffix(".gz")).suffix[1:])
            parser = ox.parse(
                data, syntax or ox.RdfFormat.RDF_XML, base_iri=path.resolve().as_uri(), rename_blank_nodes=True
            )
            facts = ox.serialize((quad.triple for quad in parser), format=ox.RdfFormat.N_TRIPLES)
            self._sources[str(path)] = (facts, b"", parser.prefixes)
        self._rebuild()

    def put(self, name, ntriples, records=b"", prefixes=None):
        self._sources[name] = (ntriples, records, dict(prefixes or {}))
        self._rebuild()

    def remove(self, source):
        del self._sources[str(source)]
        self._rebuild()

    def cached(self, key, build):
        with self._lock:
            if key not in self._cache:
                self._cache[key] = build()
            return self._cache[key]

    def query(self, query):
        return run_query(self.oxigraph, query.read_text() if isinstance(query, Path) else query, self.prefixes)

    def close(self):
        self._cache.clear()

    def __len__(self):
        return int(self.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")["n"][0])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __sklearn_clone__(self):
        return self

    def __deepcopy__(self, memo):
        return self

    def __getstate__(self):
        return {"path": self.path, "_sources": self._sources}

    def __setstate__(self, state):
        self.__dict__.update(state)
        self._rebuild()
