"""Finds the terms that a name may mean, where not all of a graph's terms can be read."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from json import dumps

from semkb.errors import warn
from semkb.graph.names import TERM_PATTERNS, NameIndex, name_index
from semkb.graph.remote.answers import iri_term, store_of
from semkb.graph.remote.facts import Facts
from semkb.graph.remote.server_part import ServerPart
from semkb.graph.remote.transport import IncompleteError
from semkb.store import Store
from semkb.vocabulary import LABEL, SKOS, expand

_LABELS = (f"<{LABEL}>", f"<{SKOS}prefLabel>")
_FEW_FACTS = 50_000


def _is_large(server: ServerPart) -> bool:
    return bool(server.select(f"SELECT ?s {{ ?s ?p ?o }} LIMIT 1 OFFSET {_FEW_FACTS}").rows)


class RemoteNames:
    """A server lists its properties and classes if it can, and a small one its individuals too.

    Otherwise a name is tried in each known namespace, and as a label.
    """

    def __init__(self, local: Store, facts: Facts, prefixes: Mapping[str, str]) -> None:
        self.local, self.facts, self.prefixes = local, facts, prefixes
        self.servers = [part for part in facts.parts if isinstance(part, ServerPart)]
        self._listed: dict[str, tuple[set[str], list[ServerPart]]] = {}
        self._indexes: dict[tuple[str, str], NameIndex] = {}

    def index(self, kind: str, name: str) -> NameIndex:
        """An index with at least the terms that `name` may mean."""
        if iri_term(iri := expand(name, self.prefixes)):
            return NameIndex(dict.fromkeys(self.facts.having([iri], TERM_PATTERNS[kind]), ()))
        if kind not in self._listed:
            self._listed[kind] = self._list(kind)
        listed, unlisted = self._listed[kind]
        key = kind, name if unlisted else ""
        if key not in self._indexes:
            guesses = Facts(unlisted, self.facts.max_degree).having(self._guesses(name, unlisted), TERM_PATTERNS[kind])
            self._indexes[key] = NameIndex(self._labels(listed | guesses))
        return self._indexes[key]

    def _list(self, kind: str) -> tuple[set[str], list[ServerPart]]:
        listed, unlisted = set(name_index(self.local, kind).iris), []
        union = " UNION ".join(f"{{ {pattern} }}" for pattern in TERM_PATTERNS[kind])
        for server in self.servers:
            if not server.model.listable or (kind == "individual" and _is_large(server)):
                unlisted.append(server)
                continue
            try:
                rows = server.select(f"SELECT DISTINCT ?term {{ {union} FILTER(isIRI(?term)) }}").rows
            except IncompleteError as error:
                unlisted.append(server)
                warn(f"{error} So it cannot list its terms, and a {kind} may have to be given by its IRI.")
            else:
                listed.update(row[0][1:-1] for row in rows if iri_term(row[0][1:-1]))
        if kind == "individual":
            listed -= self.index("property", "").iris
        return listed, unlisted

    def _guesses(self, name: str, servers: list[ServerPart]) -> set[str]:
        if not (servers and (name := name.strip())):
            return set()
        guesses = {namespace + name for namespace in self.prefixes.values()}
        texts = " ".join(dumps(name, ensure_ascii=False) + tag for tag in ("", "@en"))
        for server in servers:
            pattern = f"VALUES ?text {{ {texts} }} ?node {'|'.join(_LABELS)} ?text"
            also = f"OPTIONAL {{ ?node <{server.model.named_by}> ?term }}" if server.model.named_by else ""
            rows = server.select(f"SELECT ?node ?term {{ {pattern} {also} }}").rows
            guesses.update(term[1:-1] for row in rows for term in row if term.startswith("<"))
        return guesses

    def _labels(self, iris: Iterable[str]) -> dict[str, list[str]]:
        labels = defaultdict[str, list[str]](list, {iri: [] for iri in iris})
        for fact in store_of((s, p, o) for s, p, o in self.facts.names(labels) if p in _LABELS and o[0] == '"'):
            labels[str(fact.subject)[1:-1]].append(getattr(fact.object, "value", ""))
        return labels
