"""The facts behind a feature's value for one entity, in the ontology's labels and with their sources."""

from collections.abc import Iterable, Sequence

import pyoxigraph as ox

from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import Merging, PathFeature, Step
from semkb.features.paths.naming import term_labels
from semkb.features.patterns.feature import GraphPattern, facts_for
from semkb.features.queries.anchoring import anchor_points, anchored
from semkb.features.queries.feature import QueryColumn
from semkb.features.queries.feature_query import entity_node
from semkb.features.queries.outline import Outline
from semkb.features.queries.visible import visible_facts, without
from semkb.features.remote import RemoteSource
from semkb.features.sources import merged_for, source_of
from semkb.graph.closure.joins import as_lines
from semkb.graph.hidden import Hidden
from semkb.graph.index import GraphIndex, index_of
from semkb.graph.literals import lexical_form
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.facts import HubError
from semkb.models.explaining.explanation import Fact
from semkb.models.explaining.witnesses import Triple, Witness, path_triples
from semkb.store import Source, Store
from semkb.tables.datasets import column_properties
from semkb.tables.datasets.minting import column_iri
from semkb.vocabulary import INFERRED, SUBCLASS_OF, TYPE

_VERBS = {TYPE: "is a", SUBCLASS_OF: "is a kind of"}
_LONGEST_TEXT = 120


class Evidence:
    """What a store says about one entity."""

    def __init__(self, store: Store, entity: str, hidden: Hidden, language: str) -> None:
        self.store, self.entity, self.hidden, self.language = store, entity, hidden, language
        self._witnesses: dict[Merging | None, Witness] = {}

    def triples(self, feature: Feature) -> tuple[list[Triple], int]:
        """The triples of the first few matches, and how many matches are left."""
        if isinstance(feature, Column):
            stored = (each for each in column_properties(self.store) if each.column == feature.column)
            if not (column := next(stored, None)):
                return [], 0
            feature = PathFeature((Step(column_iri(feature.name) if feature.position else column.property),))
        try:
            return self._of_path(feature) if isinstance(feature, PathFeature) else self._of_query(feature)
        except HubError:  # the server has computed the value, from more facts than may be fetched
            return [], 0

    def _of_path(self, feature: PathFeature) -> tuple[list[Triple], int]:
        (feature,) = merged_for(self.store, [feature], self.hidden)
        if not isinstance(self.store, Combination):
            if feature.merging not in self._witnesses:
                self._witnesses[feature.merging] = Witness(index_of(self.store), feature.merging)
            return path_triples(self._witnesses[feature.merging], feature, self.entity)
        excerpt = RemoteSource(self.store, feature.merging).excerpt([self.entity], feature)
        return path_triples(Witness(GraphIndex(excerpt), feature.merging), feature, self.entity)

    def _of_query(self, feature: Feature) -> tuple[list[Triple], int]:
        from semkb.models.explaining.query_witnesses import query_triples

        node, store = entity_node(self.entity), self.store
        if isinstance(feature, GraphPattern):
            facts, asked = facts_for(store, feature, [self.entity]), (feature.sparql, "", "")
        elif isinstance(feature, QueryColumn):
            asked, outline = (feature.query, feature.variable, feature.value), Outline(feature.query, feature.name)
            if isinstance(store, Combination):
                query = anchored(feature.query, anchor_points(outline), [node])
                facts = without(store.facts_for(query, [str(node)]), self.hidden)
            else:
                facts = visible_facts(store, self.hidden, outline)
        else:
            return [], 0
        return query_triples(
            facts, GraphIndex(facts) if isinstance(store, Combination) else index_of(store), node, *asked
        )

    def facts(self, triples: Iterable[Triple]) -> dict[Triple, Fact]:
        wanted = list(dict.fromkeys(triples))
        terms = {(term[1:-1], at == 1) for triple in wanted for at, term in enumerate(triple) if _is_iri(term)}
        labels = term_labels(terms, source_of(self.store), self.language)

        def words(term: str, verbs: dict[str, str]) -> str:
            if _is_iri(term):
                return verbs.get(term[1:-1]) or labels[term[1:-1]]
            text = " ".join(lexical_form(term).split()) if term.startswith('"') else "(unnamed)"
            return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."

        remote = self.store.servers if isinstance(self.store, Combination) else None
        stating = sources_of(self.store.sources(), wanted, is_all=remote is None)
        elsewhere = (" or ".join(server.client.name for server in remote or ()) or "the web",) * (remote is not None)
        return {
            (s, p, o): Fact(
                s, p, o, f"{words(s, {})} - {words(p, _VERBS)} - {words(o, {})}", stating[s, p, o] or elsewhere
            )
            for s, p, o in wanted
        }

    def name(self) -> str:
        return term_labels([(self.entity, False)], source_of(self.store), self.language)[self.entity]


def sources_of(sources: Sequence[Source], triples: Sequence[Triple], is_all: bool) -> dict[Triple, tuple[str, ...]]:
    """The names of the sources that state each triple; "inferred" for the reasoner's. `is_all`: there is no other."""
    largest = max(sources, key=lambda source: source.statements) if is_all and sources else None
    stating = {source.name: _stated_by(source, triples) for source in sources if source is not largest}
    if largest:
        # What no other source states must be the largest's, which saves searching it.
        elsewhere = set[Triple]().union(*stating.values())
        stating[largest.name] = (set(triples) - elsewhere) | _stated_by(largest, list(elsewhere))
    names = {source.name: "inferred" if source.name == INFERRED else source.name for source in sources}
    return {triple: tuple(shown for name, shown in names.items() if triple in stating[name]) for triple in triples}


def _stated_by(source: Source, triples: Sequence[Triple]) -> set[Triple]:
    if not triples:
        return set()
    quads = ox.parse(as_lines(triples), ox.RdfFormat.N_TRIPLES)
    # A source may spell a literal otherwise than the store does, so its lines go through a store too.
    stated = ox.Store()
    stated.extend(ox.parse(_lines_about(source.quads(), {s for s, _, _ in triples}), ox.RdfFormat.N_QUADS))
    return {triple for triple, quad in zip(triples, quads, strict=True) if quad in stated}


def _lines_about(content: bytes, subjects: set[str]) -> bytes:
    lines: dict[int, bytes] = {}
    for subject in subjects:
        # A file may escape what is not ASCII.
        needle = subject.encode("ascii", "replace").partition(b"?")[0]
        at = content.find(needle)
        while at >= 0:
            start, end = content.rfind(b"\n", 0, at) + 1, content.find(b"\n", at) + 1 or len(content)
            if not content[start:at].strip():
                lines[start] = content[start:end]
            at = content.find(needle, end)
    return b"\n".join(lines.values())


def _is_iri(term: str) -> bool:
    return term.startswith("<") and not term.startswith("<<")
