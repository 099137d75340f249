"""A store's own facts as a `Graph`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import singledispatch
from itertools import compress
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from semkb import progress, sparql
from semkb.graph.hidden import NOTHING_HIDDEN, Hidden
from semkb.graph.hierarchies import TRANSITIVE
from semkb.graph.index import NOWHERE, GraphIndex, Hop, Route
from semkb.graph.interface import Degrees, Graph, View, iri_terms, stated_only
from semkb.graph.labels import LabelsByIri, TermLabel, labels_in
from semkb.graph.merging import Merging, find_merging
from semkb.graph.names import TERM_PATTERNS, NameIndex
from semkb.graph.sparse import compact, scrambled
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.store.query import frame_of
from semkb.vocabulary import FIRST, INFERRED, OWL, REST, SAME_AS, TYPE, local_name

_TERMS_PER_QUERY = 500
_MOST_COMPARED = 200_000


@singledispatch
def graph_of(store: Store) -> Graph:
    """Return the facts of a knowledge base, an endpoint or a combination, behind one interface."""
    return LocalGraph(store)


class LocalGraph(Graph):
    """Answers from Oxigraph, and from an index that is built once for each state of the store."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @property
    def index(self) -> GraphIndex:
        return self.store.cached("graph index", lambda: GraphIndex(self.store.oxigraph))

    def known(self, iris: Sequence[str | None]) -> np.ndarray:
        return self.index.iri_ids(iris) != NOWHERE

    def used_properties(self, iris: Iterable[str]) -> set[str]:
        return set(iris).intersection(self.index.properties)

    def used_classes(self, iris: Iterable[str]) -> set[str]:
        return set(compress(iris := list(iris), np.isin(self.index.iri_ids(iris), self.index.used_classes)))

    def objects_among(self, property: str, iris: Iterable[str]) -> set[str]:
        index = self.index
        return set(index.iris(np.intersect1d(index.iri_ids(sorted(iris)), index.facts(property)[1])))

    def neighbours(self, node: Any, properties: Sequence[str], inverse: bool, soon: Sequence[str]) -> list[Any]:
        return neighbours_in(self.store.oxigraph, node, properties, inverse)

    def members(self, iri: str, among: Sequence[str | None] | None = None, inferred: bool = True) -> list[str]:
        typed = membership_pattern(self.store, inferred)
        template = """SELECT DISTINCT ?entity {
            ?class (rdfs:subClassOf|owl:equivalentClass|^owl:equivalentClass|owl:sameAs|^owl:sameAs)* $iri . $typed }"""
        return self.select(sparql.query(template, iri=sparql.Iri(iri), typed=typed))["entity"].tolist()

    def values_of(self, property: str, limit: int) -> list[str]:
        rows = sparql.run(self.store.oxigraph, values_query(property, limit))
        return [str(value) for (value,) in rows if not isinstance(value, ox.Triple)]

    def labels(self, iris: Iterable[str], language: str | None = None, merging: Merging | None = None) -> LabelsByIri:
        if not (merging and merging.same_as):
            return labels_in(self.store.oxigraph, iris)
        return labels_of_aliases(self.store.oxigraph, iris)

    def name_index(self, kind: str, name: str = "") -> NameIndex:
        def build() -> NameIndex:
            iris = set().union(*(self.iris(pattern) for pattern in TERM_PATTERNS[kind]))
            if kind == "individual":
                iris -= self.name_index("property").keys
            return NameIndex.of_terms(iris, self.labels(iris))

        return self.store.cached(("names", kind), build)

    def has_property(self, iri: str) -> bool:
        facts = self.store.oxigraph
        return is_iri(iri) and any(facts.quads_for_pattern(None, ox.NamedNode(iri), None, ox.DefaultGraph()))

    def similar_iris(self, iri: str) -> list[str]:
        """Look first for the same local name in another namespace, and then for any IRI of the same namespace."""
        known, name = self.index.terms[slice(*self.index.iri_range)], local_name(iri)
        endings = [f"{mark}{spelling}>" for mark in "#/:" for spelling in {name, unquote(name)}]
        near = pa.concat_arrays([known.filter(pc.ends_with(known, end, ignore_case=True)) for end in endings])
        if not len(near):
            near = known.filter(pc.starts_with(known, "<" + iri[: iri.rfind(name)]))
        return [term[1:-1] for term in near[:_MOST_COMPARED].to_pylist()]

    def merging(self, hidden: Hidden) -> Merging | None:
        return self.store.cached(("merging", hidden.properties), lambda: find_merging(self.index, hidden))

    def same_as_index(self, iris: Sequence[str], inferred: bool) -> GraphIndex:
        def build() -> GraphIndex:
            facts, links = self.store.oxigraph, ox.Store()
            for link in facts.quads_for_pattern(None, ox.NamedNode(SAME_AS), None, ox.DefaultGraph()):
                if ox.Quad(link.subject, link.predicate, link.object, ox.NamedNode(INFERRED)) not in facts:
                    links.add(link)
            return GraphIndex(links)

        return self.index if inferred or self.store.n_inferred is None else self.store.cached("stated aliases", build)

    def view(self, entities: Sequence[str | None], merging: Merging | None = None) -> View:
        return _WholeView(self, entities, merging)

    def index_around(self, entities: Sequence[str | None]) -> GraphIndex:
        return self.index

    def facts_for(
        self, query: sparql.Select, entities: Iterable[str | None] | None = None, hidden: Hidden = NOTHING_HIDDEN
    ) -> ox.Store:
        facts = self.store.oxigraph
        if hidden.may_match(query) and hidden.occurs_in(facts):
            return self.store.cached(("visible facts", hidden), lambda: hidden.removed_from(facts))
        return facts

    def index_of(self, facts: ox.Store) -> GraphIndex:
        return self.index

    def all_facts(self, needed_by: str) -> bytes:
        return self.store.triples()

    def select(self, query: sparql.Select, terms: Iterable[str] | None = None) -> pd.DataFrame:
        if terms is None:
            return frame_of(sparql.run(self.store.oxigraph, query))
        ordered, frames = sorted(set(terms)), []
        for start in range(0, len(ordered) or 1, _TERMS_PER_QUERY):
            progress.report("Looking up entities", start, len(ordered))
            frames.append(self.select(sparql.fill(query, VALUES=ordered[start : start + _TERMS_PER_QUERY])))
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)


class _WholeView(View):
    """The index holds the whole graph, so there is nothing to fetch."""

    def __init__(self, graph: LocalGraph, entities: Sequence[str | None], merging: Merging | None) -> None:
        super().__init__(entities, merging)
        self._cached, self._stated = graph.store.cached, graph.index

    @property
    def stated(self) -> GraphIndex:
        return self._stated

    def cached[T](self, build: Callable[[GraphIndex], T]) -> T:
        return self._cached((build, self.merging), lambda: build(self.index))

    def degrees(self, route: Route, nodes: np.ndarray) -> Degrees:
        index = self.index
        owners, moves, sizes = index.groups(nodes)
        moves, columns = compact(moves, index.n_moves)
        return Degrees(owners, columns, sizes, [Hop(index.properties[m // 2], m % 2 == 1) for m in moves.tolist()])

    def transitive_properties(self) -> Collection[str]:
        return self.cached(_transitive_properties)

    def used_properties(self, iris: Iterable[str]) -> set[str]:
        return set(iris).intersection(self.stated.properties)

    def list_properties(self) -> Collection[str]:
        return self.cached(_list_properties)

    def digests(self, nodes: np.ndarray) -> np.ndarray:
        return scrambled(nodes)


def _transitive_properties(index: GraphIndex) -> frozenset[str]:
    declared = index.edges(index.iri_ids([OWL + "TransitiveProperty"]), index.move(TYPE, inverse=True))[1]
    return TRANSITIVE.union(index.iris(declared))


def _list_properties(index: GraphIndex) -> frozenset[str]:
    moves = np.unique(index.groups(np.unique(index.facts(FIRST)[0]))[1])
    return frozenset(index.properties[move // 2] for move in moves.tolist() if move % 2) - {FIRST, REST}


def neighbours_in(facts: ox.Store, node: Any, properties: Iterable[str], inverse: bool) -> list[Any]:
    subject, value = (None, node) if inverse else (node, None)
    found = (facts.quads_for_pattern(subject, ox.NamedNode(iri), value, ox.DefaultGraph()) for iri in properties)
    return [quad.subject if inverse else quad.object for quads in found for quad in quads]


def labels_of_aliases(facts: ox.Store, iris: Iterable[str]) -> LabelsByIri:
    """Return for each IRI the labels of all the IRIs that `owl:sameAs` joins it to."""
    template = "SELECT DISTINCT ?iri ?alias { VALUES ?iri { $iris } LATERAL { ?iri (owl:sameAs|^owl:sameAs)* ?alias } }"
    rows = sparql.run(facts, sparql.query(template, iris=iri_terms(iris)))
    pairs = [(iri.value, alias.value) for iri, alias in rows if isinstance(alias, ox.NamedNode)]
    labels, found = labels_in(facts, {alias for _, alias in pairs}), defaultdict[str, list[TermLabel]](list)
    for iri, alias in pairs:
        found[iri] += labels.get(alias, ())
    return found


def membership_pattern(store: Store, inferred: bool) -> sparql.Patterns:
    typed = sparql.patterns("?entity a ?class")
    return typed if inferred or store.n_inferred is None else stated_only(typed)


def values_query(property: str, limit: int) -> sparql.Select:
    template = "SELECT DISTINCT ?o { ?s $property ?o FILTER(!isBlank(?o)) } LIMIT $limit"
    return sparql.query(template, property=sparql.Iri(property), limit=limit)
