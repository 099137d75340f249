"""A local store and remote sources, read as one graph."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NoReturn

import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import EndpointError, InputError
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.graph.remote.client import CappedError, Client
from semkb.graph.remote.facts import RemoteFacts
from semkb.graph.remote.graph import RemoteGraph
from semkb.graph.remote.linked_data import Hosts, LinkedDataProvider
from semkb.graph.remote.providers import LocalProvider, Provider
from semkb.graph.remote.server import Server, ServerProvider
from semkb.sparql.checks import undeclared_prefixes
from semkb.sparql.lexer import keywords, tokens
from semkb.sparql.parser import Parser, parse
from semkb.sparql.terms import is_iri
from semkb.store import LoadReport, Store, time_limits
from semkb.store.loading import Change
from semkb.store.query import evaluate, read_query, run_query
from semkb.store.snapshot import Snapshot
from semkb.store.store import PathLike
from semkb.vocabulary import SEMKB, expand, prefix_lines

MAX_DEGREE = 10_000
_MOST_REMEMBERED = 3_000_000
_PLACEHOLDER = "$VALUES"


@dataclass
class _State:
    """What is known of the sources while the local store stays as it is and no answer has expired."""

    snapshot: Snapshot
    graph: RemoteGraph
    expires: float
    cache: dict[Hashable, Any] = field(default_factory=dict)


class Combination(Store):
    """Facts come from all sources, and each counts once. Changes, rules, links and datasets are the local store's.

    Code reads its facts through `graph_of`, and its records through `local`.
    """

    def __init__(self, local: Store, servers: Sequence[Server], hosts: Sequence[Hosts] = ()) -> None:
        self._local, self.servers, self.hosts = local, list(servers), list(hosts)
        self.path = local.path
        self._known: _State | None = None

    @property
    def local(self) -> Store:
        return self._local

    @property
    def oxigraph(self) -> NoReturn:
        raise InputError("This needs the whole graph at hand, and cannot be done on an endpoint. Load a dump of it.")

    @property
    def requests(self) -> int:
        """How many HTTP requests have been sent."""
        return sum(each.transport.requests for each in self._connections())

    @property
    def prefixes(self) -> dict[str, str]:
        own = {prefix: iri for server in self.servers for prefix, iri in server.model.prefixes.items()}
        return self.local.prefixes | own

    def query(
        self, query: PathLike, *, name: str | None = None, time_limit: float | None = None
    ) -> pd.DataFrame | bool:
        """Answer a SELECT or ASK over all sources.

        A lone endpoint runs it. Otherwise the facts that it can touch are fetched, starting from its IRIs.
        `time_limit` is for the work on those; an endpoint has its own `timeout` and `deadline`.
        """
        text, file = read_query(query)
        name = name or file or "query"
        declared, graph = _checked(text, self.prefixes, name), self._current().graph
        if any(one.text == "GRAPH" and other.text.startswith(f"<{SEMKB}") for one, other in pairwise(tokens(text))):
            return self.local.query(text, name=name, time_limit=time_limit)
        if graph.only_server:
            return _run_on_server(graph.only_server.client, declared)
        facts = graph.facts_for(sparql.parse_query(text, self.prefixes, name))
        with time_limits.time_limit(time_limit):
            return run_query(facts, text, self.prefixes, name=name)

    def query_each(self, query: str, terms: Iterable[str] | None = None) -> pd.DataFrame:
        """Run a SELECT on each source by itself, and give the distinct rows of all.

        Parameters
        ----------
        query : str
            It names its variables. It joins no facts of different sources, and an aggregate gives a row for each.
        terms : iterable of str, optional
            IRIs, CURIEs, or literals as SPARQL spells them. They replace `$VALUES`, a batch at a time.
        """
        parsed = sparql.parse_query(_checked(query, self.prefixes, "query"), {})
        if not all(select.columns for select in sparql.find(parsed, sparql.Select)):
            raise InputError("query: name the variables instead of `*`, so that all sources give the same columns.")
        return self._current().graph.select(parsed, None if terms is None else map(self._spelt, terms))

    def _spelt(self, term: str) -> str:
        if not term.startswith('"') and is_iri(iri := expand(term, self.prefixes)):
            return f"<{iri}>"
        return sparql.text(parse(Parser(term, self.prefixes, "terms"), Parser.term))

    def cached[T](self, key: Hashable, build: Callable[[], T]) -> T:
        cache = self._current().cache
        if key not in cache:
            cache[key] = build()
        return cache[key]

    def pinned(self) -> Combination:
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
        stale = known and (known.expires < time.monotonic() or known.graph.facts.size > _MOST_REMEMBERED)
        if known is None or stale or known.snapshot is not self._snapshot:
            has_facts = any(self.local.oxigraph.quads_for_pattern(None, None, None, ox.DefaultGraph()))
            providers: list[Provider] = [LocalProvider(self.local.oxigraph)] if has_facts else []
            providers += [*map(ServerProvider, self.servers), *map(LinkedDataProvider, self.hosts)]
            facts = RemoteFacts(providers, min((server.max_degree for server in self.servers), default=MAX_DEGREE))
            expires = time.monotonic() + min(each.cache.expiry for each in self._connections())
            known = self._known = _State(self._snapshot, RemoteGraph(self.local, facts, self.prefixes), expires)
        return known

    def __getattr__(self, name: str) -> Any:
        """Return the local knowledge base's own methods, such as `dataset`."""
        if name.startswith("_") or "_local" not in vars(self):
            raise AttributeError(name)
        return getattr(self.local, name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        """Return the number of facts, in which one that several sources state counts once for each."""
        count = sparql.query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")
        return sum(int(provider.select(count).frame()["n"].sum()) for provider in self._current().graph.facts.providers)

    def __repr__(self) -> str:
        hosts = sorted(name for each in self.hosts for name in each.names)
        providers = [repr(self.local), *(f"Endpoint({server.client.name!r})" for server in self.servers)]
        return f"combine({', '.join(providers)}{f', dereference={hosts}' if hosts else ''})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_known": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


@graph_of.register
def _remote_graph(store: Combination) -> Graph:
    return store._current().graph


def _checked(text: str, prefixes: Mapping[str, str], name: str) -> str:
    """Return the query with every prefix declared, if it only reads and gives a table or a truth."""
    if isinstance(evaluate(ox.Store(), text.replace(_PLACEHOLDER, ""), prefixes, name=name), ox.QueryTriples):
        raise InputError(
            f"{name}: a graph that a server has cut short looks like a whole one, so CONSTRUCT and DESCRIBE are not "
            "run on endpoints. Use SELECT."
        )
    return prefix_lines(prefixes, sorted(undeclared_prefixes(text).keys() & prefixes.keys())) + text


def _run_on_server(client: Client, text: str) -> pd.DataFrame | bool:
    try:
        answer = client.insisting(text)
    except CappedError as error:
        # Pages come in an order of their own, and from a subquery, which takes no FROM.
        if keywords(text) & {"ORDER", "FROM", "LIMIT", "OFFSET"}:
            raise EndpointError(
                f"{error} Ask for fewer rows, or take out ORDER BY, FROM and LIMIT for it to be paged."
            ) from None
        answer = client.paged(sparql.parse_query(text, {}), error.variables)
    # An old Virtuoso answers ASK with a table.
    return bool(answer.rows) if "ASK" in keywords(text) else answer.frame()
