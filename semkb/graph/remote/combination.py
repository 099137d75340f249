"""A local store and remote sources, read as one graph."""

import time
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError
from semkb.graph.names import NameIndex
from semkb.graph.remote.answers import Answer, iri_term
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.facts import Facts
from semkb.graph.remote.linked_data import Hosts, LinkedDataPart
from semkb.graph.remote.names import RemoteNames
from semkb.graph.remote.parts import LocalPart, Part
from semkb.graph.remote.queries import checked, run_on_server
from semkb.graph.remote.server_part import Server, ServerPart
from semkb.graph.remote.transport import IncompleteError
from semkb.store import LoadReport, Store
from semkb.store.loading import Change
from semkb.store.query import read_query, run_query
from semkb.store.snapshot import Snapshot
from semkb.store.store import PathLike
from semkb.vocabulary import SEMKB, expand

T = TypeVar("T")
MAX_DEGREE = 10_000
_MOST_REMEMBERED = 3_000_000


@dataclass
class _State:
    """What is known of the sources while the local store stays as it is and no answer has expired."""

    snapshot: Snapshot
    facts: Facts
    expires: float
    cache: dict[Hashable, Any] = field(default_factory=dict)


class Combination(Store):
    """Facts come from all sources, and each counts once. Changes, rules, links and datasets are the local store's.

    `oxigraph` holds the local facts alone; `facts` fetches from all sources.
    """

    def __init__(self, local: Store, servers: Sequence[Server], hosts: Sequence[Hosts] = ()) -> None:
        self.local, self.servers, self.hosts = local, list(servers), list(hosts)
        self.path = local.path
        self._known: _State | None = None

    @property
    def facts(self) -> Facts:
        return self._current().facts

    @property
    def only_server(self) -> ServerPart | None:
        """The endpoint, if no other source has a fact."""
        parts = self.facts.parts
        return parts[0] if len(parts) == 1 and isinstance(parts[0], ServerPart) else None

    @property
    def requests(self) -> int:
        """How many HTTP requests have been sent."""
        return sum(each.transport.requests for each in self._connections())

    @property
    def prefixes(self) -> dict[str, str]:
        own = {prefix: iri for server in self.servers for prefix, iri in server.model.prefixes.items()}
        return self.local.prefixes | own

    def query(self, query: PathLike, *, name: str | None = None) -> pd.DataFrame | bool:
        """Answer a SELECT or ASK over all sources.

        A lone endpoint runs it. Otherwise the facts that it can touch are fetched, starting from its IRIs.
        """
        text, file = read_query(query)
        name = name or file or "query"
        prologue, body = checked(text, self.prefixes, name)
        if f"GRAPH <{SEMKB}" in text:
            return self.local.query(text, name=name)
        if server := self.only_server:
            return run_on_server(server, prologue, body)
        return run_query(self.facts_for(prologue + body, name=name), text, self.prefixes, name=name)

    def facts_for(self, query: str, entities: Collection[str] | None = None, *, name: str = "query") -> ox.Store:
        """The facts that a query can touch; with `entities`, for those values of `?entity`."""
        from semkb.graph.remote.patterns import fetch_for

        excerpt = Excerpt(self.facts)
        fetch_for(excerpt, query, name, entities)
        return excerpt.store

    def query_each(self, query: str, terms: Iterable[str] | None = None) -> pd.DataFrame:
        """Run a SELECT on each source by itself, and give the distinct rows of all.

        Parameters
        ----------
        query : str
            It names its variables. It joins no facts of different sources, and an aggregate gives a row for each.
        terms : iterable of str, optional
            IRIs, CURIEs, or literals as SPARQL spells them. They replace `$VALUES`, a batch at a time.
        """
        return self.terms_each(query, None if terms is None else map(self._spelt, terms)).frame()

    def _spelt(self, term: str) -> str:
        """A CURIE or bare IRI in angle brackets. A literal stays as it is."""
        if ":" not in term or term.startswith(("<", '"')):
            return term
        return iri_term(expand(term, self.prefixes)) or term

    def terms_each(self, query: str, terms: Iterable[str] | None = None) -> Answer:
        """As `query_each`, with the terms spelt as in N-Triples."""
        given = None if terms is None else sorted(set(terms))
        prologue, body = checked(query, self.prefixes, "query", each=True)
        answers = [part.select(body, prologue, given).normalised() for part in self.facts.parts]
        rows = dict.fromkeys(row for answer in answers for row in answer.rows)
        return Answer(answers[0].variables, list(rows))

    def has_at_most(self, n_facts: int) -> bool:
        """Whether each remote source can be listed and has no more facts. No server reads further than that."""

        def ask() -> bool:
            beyond = f"SELECT ?s {{ ?s ?p ?o }} LIMIT 1 OFFSET {n_facts}"
            try:
                return all(each.model.listable and not each.client.whole(beyond).rows for each in self.servers)
            except IncompleteError:
                return False

        return not self.hosts and self.cached(("has at most", n_facts), ask)

    def names_for(self, kind: str, name: str) -> NameIndex:
        return self.cached("names", lambda: RemoteNames(self.local, self.facts, self.prefixes)).index(kind, name)

    def cached(self, key: Hashable, build: Callable[[], T]) -> T:
        cache = self._current().cache
        if key not in cache:
            cache[key] = build()
        return cache[key]

    def pinned(self) -> "Combination":
        view = Combination(self.local.pinned(), self.servers, self.hosts)
        view._known = self._known
        return view

    def rules(self) -> Any:
        """The local knowledge base's rules, which then read the facts of all sources."""
        if not hasattr(self.local, "rules"):
            raise InputError("Rules are kept locally. Combine the endpoint with a KnowledgeBase that holds them.")
        return type(self.local).rules(self)

    def refresh(self) -> None:
        """Forget all answers, also those in the disk cache, and move on to the local store's newest state."""
        self.local.refresh()
        self._known = None
        for each in self._connections():
            each.cache.forget()

    def load(self, *sources: Any, skip_bad_lines: bool = False) -> LoadReport:
        return self.local.load(*sources, skip_bad_lines=skip_bad_lines)

    def remove(self, *sources: Any) -> LoadReport:
        return self.local.remove(*sources)

    def transaction(self) -> AbstractContextManager[None]:  # type: ignore[override]
        return self.local.transaction()

    def _changing(self) -> AbstractContextManager[Change]:  # type: ignore[override]
        return self.local._changing()

    def export(self, path: PathLike | None = None) -> NoReturn:
        raise InputError("An endpoint is not copied whole. Download its dump, or copy the local store: `.local`.")

    to_rdflib = to_owlready = export

    def close(self) -> None:
        """Forget what was fetched. The local store stays open."""
        self._known = None

    @property
    def _snapshot(self) -> Snapshot:
        return self.local._snapshot

    def _connections(self) -> list[Any]:
        return [*(server.client for server in self.servers), *self.hosts]

    def _current(self) -> _State:
        known = self._known
        stale = known and (known.expires < time.monotonic() or known.facts.size > _MOST_REMEMBERED)
        if known is None or stale or known.snapshot is not self._snapshot:
            has_facts = self.local.oxigraph.query("ASK { ?s ?p ?o }")
            parts: list[Part] = [LocalPart(self.local.oxigraph)] if has_facts else []
            parts += [*map(ServerPart, self.servers), *map(LinkedDataPart, self.hosts)]
            facts = Facts(parts, min((server.max_degree for server in self.servers), default=MAX_DEGREE))
            expiry = min(each.cache.expiry for each in self._connections())
            known = self._known = _State(self._snapshot, facts, time.monotonic() + expiry)
        return known

    def __getattr__(self, name: str) -> Any:
        """The local knowledge base's own methods, such as `dataset`."""
        if name.startswith("_") or "local" not in vars(self):
            raise AttributeError(name)
        return getattr(self.local, name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        """The number of facts, in which one that several sources state counts once for each."""
        count = "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }"
        return sum(int(part.select(count).frame()["n"].sum()) for part in self.facts.parts)

    def __repr__(self) -> str:
        hosts = sorted(name for each in self.hosts for name in each.names)
        parts = [repr(self.local), *(f"Endpoint({server.client.name!r})" for server in self.servers)]
        return f"combine({', '.join(parts)}{f', dereference={hosts}' if hosts else ''})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
