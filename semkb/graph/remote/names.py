"""Finds the terms that a name may mean, where not all of a graph's terms can be read."""

from collections.abc import Mapping

from semkb import sparql
from semkb.errors import warn
from semkb.graph.labels import USUAL_LABELS, labels_in
from semkb.graph.local import graph_of
from semkb.graph.names import TERM_PATTERNS, NameIndex, without_qualifier
from semkb.graph.remote.answers import store_of
from semkb.graph.remote.facts import RemoteFacts
from semkb.graph.remote.server import ServerProvider
from semkb.graph.remote.transport import IncompleteError
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import expand

_FEW_FACTS = 50_000
Servers = list[ServerProvider]


class RemoteNames:
    """A server lists its properties and classes if it can, and a small one its individuals too.

    Otherwise a name is tried in each known namespace, and as a label.
    """

    def __init__(self, local: Store, facts: RemoteFacts, servers: Servers, prefixes: Mapping[str, str]) -> None:
        self.local, self.facts, self.servers, self.prefixes = local, facts, servers, prefixes
        self._listed: dict[str, tuple[set[str], Servers]] = {}
        self._indexes: dict[tuple[str, str], NameIndex] = {}

    def index(self, kind: str, name: str) -> NameIndex:
        """Return an index with at least the terms that `name` may mean."""
        if is_iri(iri := expand(name, self.prefixes)):
            return NameIndex.of_terms(self.facts.having([iri], TERM_PATTERNS[kind]), {})
        if kind not in self._listed:
            self._listed[kind] = self._list(kind)
        listed, unlisted = self._listed[kind]
        key = kind, name if unlisted else ""
        if key not in self._indexes:
            guesses = self._guesses(name, unlisted)
            iris = listed | RemoteFacts(unlisted, self.facts.max_degree).having(guesses, TERM_PATTERNS[kind])
            self._indexes[key] = NameIndex.of_terms(iris, labels_in(store_of(self.facts.names(iris)), iris))
        return self._indexes[key]

    def _list(self, kind: str) -> tuple[set[str], Servers]:
        listed, unlisted = set(graph_of(self.local).name_index(kind).keys), []
        union = sparql.union((triple,) for triple in TERM_PATTERNS[kind])
        query = sparql.query("SELECT DISTINCT ?term { $union FILTER(isIRI(?term)) }", union=union)
        for server in self.servers:
            if not (server.can_list(_FEW_FACTS) if kind == "individual" else server.model.listable):
                unlisted.append(server)
                continue
            try:
                rows = server.select(query).rows
            except IncompleteError as error:
                unlisted.append(server)
                warn(f"{error} So it cannot list its terms, and a {kind} may have to be given by its IRI.")
            else:
                listed.update(row[0][1:-1] for row in rows if is_iri(row[0][1:-1]))
        if kind == "individual":
            listed -= self.index("property", "").keys
        return listed, unlisted

    def _guesses(self, name: str, servers: Servers) -> set[str]:
        if not (servers and (name := without_qualifier(name).strip())):
            return set()
        guesses = {namespace + name for namespace in self.prefixes.values()}
        texts = [sparql.Literal(name, language=tag) for tag in ("", "en")]
        labels = sparql.PathOperation("|", tuple(map(sparql.Iri, USUAL_LABELS)))
        for server in servers:
            where = sparql.patterns("VALUES ?text { $texts } ?node $labels ?text", texts=texts, labels=labels)
            if named_by := server.model.named_by:
                where += sparql.patterns("OPTIONAL { ?node $named_by ?term }", named_by=sparql.Iri(named_by))
            rows = server.select(sparql.query("SELECT ?node ?term { $where }", where=where)).rows
            guesses.update(term[1:-1] for row in rows for term in row if term.startswith("<"))
        return guesses
