"""What linking and relatedness ask of a graph: the labels of its entities, and descriptions of some of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import md5
from itertools import batched
from math import isfinite
from typing import Any
from urllib.parse import unquote

import networkx as nx
from pyoxigraph import Literal

from semkb import progress, sparql
from semkb.graph.interface import iri_terms
from semkb.graph.labels import LABEL_WORDS, OTHER_LABELS, USUAL_LABELS
from semkb.graph.local import graph_of
from semkb.linking.label_index import Label, LabelIndex, is_typo
from semkb.linking.spelling import fold, fold_key, guessed_spellings, likely_spellings
from semkb.store import Store
from semkb.vocabulary import LABEL, SAME_AS, SKOS, SUBCLASS_OF, TYPE, XSD, local_name

_WIKIDATA = "http://www.wikidata.org/prop/direct/"
MAIN_LABELS = USUAL_LABELS
_NAMES_PER_ROUND = 500
_UPWARD = (SUBCLASS_OF, SKOS + "broader", _WIKIDATA + "P279")
_KIND_OF = {TYPE, _WIKIDATA + "P31", *_UPWARD}
_MOST_FACTS_INDEXED = 500_000
# More values than this make a hub, whose values are counted but not fetched.
_MOST_VALUES = 30
_LONGEST_VALUE = 100
_IRI, _NUMBER = 1, 2  # the `?kind` of a value in the query of `describe`


@dataclass(slots=True)
class Description:
    """What the graph says of an entity, under any of its IRIs."""

    classes: set[str] = field(default_factory=set)
    """Its types and broader terms, at any distance."""
    edges: dict[str, int] = field(default_factory=dict)
    """The number of facts per property, with `^` before one that points at the entity."""
    neighbours: list[tuple[str, str]] = field(default_factory=list)
    texts: list[tuple[str, str]] = field(default_factory=list)
    numbers: list[tuple[str, float]] = field(default_factory=list)


def sample_of(iris: Iterable[str], size: int) -> list[str]:
    """Return the first few IRIs in the order of their MD5: a sample that a SPARQL server can also draw."""
    return sorted(set(iris), key=lambda iri: md5(iri.encode(), usedforsecurity=False).digest())[:size]


def _listed(iris: Iterable[str]) -> list[str]:
    return sorted(iri_terms(iris))


class Catalog:
    """A store or endpoint, without the facts of the `hidden` properties and classes.

    An `indexed` graph reads all labels once. Any other is only asked about given spellings and IRIs, in batches.
    """

    def __init__(self, store: Store, indexed: bool | None = None, hidden: Collection[str] = (), language: str = "en"):
        self.store, self.hidden, self.language = store, frozenset(hidden), language
        self._indexed = indexed
        self._parents: dict[str, set[str]] = {}
        self._ancestors: dict[str, set[str]] = {}

    @property
    def indexed(self) -> bool:
        """Whether all labels are read at once. By default they are for a local store and for small endpoints."""
        if self._indexed is None:
            self._indexed = graph_of(self.store).has_at_most(_MOST_FACTS_INDEXED)
        return self._indexed

    def rows(self, template: str, terms: Iterable[str] | None = None, **holes: Any) -> Iterator[tuple[Any, ...]]:
        """Run a query, given as for `sparql.query`, in which `$VALUES` stands for some of the terms at a time."""
        table = graph_of(self.store).select(sparql.query(template, **holes), terms)
        return zip(*(table[column].tolist() for column in table.columns), strict=True)

    def known(self, iris: Iterable[str]) -> set[str]:
        """Return those of the IRIs that occur in a fact, also as its property. Unlike `Graph.known`, build no index."""
        query = """SELECT ?s { VALUES ?s { $VALUES }
            FILTER(EXISTS { ?s ?p ?o } || EXISTS { ?o ?p ?s } || EXISTS { ?o ?s ?p }) }"""
        return {iri for (iri,) in self.rows(query, iri_terms(iris))}

    def labels(self, names: Iterable[str]) -> dict[str, list[Label]]:
        """Return, for each name, the labels that are spelt like it."""
        if self.indexed:
            index = self.label_index()
            return {name: index[fold(name)] for name in names}
        found = self._asked({name: likely_spellings(name) for name in names})
        return {name: [label for label in each if fold(label.text) == fold(name) != ""] for name, each in found.items()}

    def near_labels(self, names: Sequence[str]) -> list[list[Label]]:
        """Return, for each name, the labels one typo away or, without an index, those with another accent or gap."""
        if self.indexed:
            return self.label_index().near([fold(name) for name in names])
        found = dict[str, list[Label]]()
        for batch in batched(sorted(set(names)), _NAMES_PER_ROUND, strict=False):
            found |= self._asked({name: guessed_spellings(name) for name in batch})
        return [
            [label for label in found[name] if (key := fold(label.text)) == fold(name) or is_typo(fold(name), key)]
            for name in names
        ]

    def _asked(self, spellings: Mapping[str, Collection[str]]) -> dict[str, list[Label]]:
        """Ask the graph for each name's spellings. A name's result does not depend on the other names."""
        properties = _listed({*MAIN_LABELS, *OTHER_LABELS} - self.hidden)
        query = (
            "SELECT ?s ?p (STR(?o) AS ?text) { VALUES ?o { $VALUES } ?s ?p ?o FILTER(isIRI(?s) && ?p IN ($labels)) }"
        )
        terms, found = self._literals(set().union(*spellings.values())), defaultdict(set)
        for iri, property_, text in self.rows(query, terms, labels=properties):
            found[text].add(Label(iri, text, property_ in MAIN_LABELS))
        return {
            name: sorted(each for text in texts for each in found.get(text, ())) for name, texts in spellings.items()
        }

    def _literals(self, texts: Iterable[str]) -> Iterator[str]:
        tags = {"", f"^^<{XSD}string>", "@en", "@mul", f"@{Literal('', language=self.language).language}"}
        return (f"{Literal(text)}{tag}" for text in texts for tag in tags)

    def label_index(self) -> LabelIndex:
        return self.store.cached(("label index", self.hidden), self._all_labels)

    def _all_labels(self) -> LabelIndex:
        used = {iri for (iri,) in self.rows("SELECT DISTINCT ?p { ?s ?p ?o }")} - self.hidden
        narrower = nx.DiGraph(list(self.rows("SELECT ?o ?s { ?s rdfs:subPropertyOf ?o }")))
        declared = nx.descendants(narrower, LABEL) if LABEL in narrower else set()
        own = {iri for iri in used if local_name(iri).lower() in (*LABEL_WORDS, "fullname", "hasname")}
        iris, texts, is_main = list[str](), list[str](), list[bool]()
        for iri in sorted(used & {*MAIN_LABELS, *OTHER_LABELS, *declared, *own}):
            query = "SELECT ?s (STR(?o) AS ?t) { ?s $label ?o FILTER(isIRI(?s) && isLiteral(?o)) }"
            found = graph_of(self.store).select(sparql.query(query, label=f"<{iri}>"))
            iris += found["s"].tolist()
            texts += found["t"].tolist()
            is_main += [iri not in OTHER_LABELS] * len(found)
        # Ontology editors often leave individuals with no name but the end of their IRI.
        typed = self.rows("SELECT DISTINCT ?s { { ?s a ?o } UNION { ?s rdfs:subClassOf ?o } FILTER(isIRI(?s)) }")
        unlabelled = sorted({iri for (iri,) in typed}.difference(iris))
        texts += [unquote(local_name(iri)).replace("+", " ") for iri in unlabelled]
        progress.report("Indexing labels")
        return LabelIndex(iris + unlabelled, texts, is_main + [True] * len(unlabelled))

    def holders(self, property_: str, values: Iterable[str]) -> dict[str, set[str]]:
        """Return the entities that have each value of the property, by `fold_key`. Other values may be included."""
        where = sparql.patterns("?s $key ?o FILTER(isIRI(?s) && !isBlank(?o))", key=f"<{property_}>")
        if self.indexed:
            rows = self.rows("SELECT ?s (STR(?o) AS ?text) { $where }", where=where)
        else:
            values = list(values)
            iris = {iri for text in values for iri in (text, f"mailto:{text}", f"mailto:{text.lower()}")}
            spellings = {text for value in values for text in likely_spellings(value)}
            terms = [*self._literals(spellings), *iri_terms(iris)]
            terms += [text for text in values if text.isascii() and text.isdigit()]
            rows = self.rows("SELECT ?s (STR(?o) AS ?text) { VALUES ?o { $VALUES } $where }", terms, where=where)
        found = defaultdict(set)
        for iri, text in rows:
            found[fold_key(text)].add(iri)
        return found

    def aliases(self, iris: Iterable[str]) -> dict[str, frozenset[str]]:
        """Return all the IRIs of each entity that `owl:sameAs` gives several."""
        same, frontier = nx.Graph(), set(iris)
        asked: set[str] = set()
        while frontier and SAME_AS not in self.hidden:
            asked |= frontier
            query = """SELECT ?s ?o { VALUES ?s { $VALUES }
                { ?s owl:sameAs ?o } UNION { ?o owl:sameAs ?s } FILTER(isIRI(?o)) }"""
            same.add_edges_from(self.rows(query, iri_terms(frontier)))
            frontier = set(same) - asked
        return {iri: group for group in map(frozenset, nx.connected_components(same)) for iri in group}

    def describe(self, groups: Collection[frozenset[str]]) -> dict[frozenset[str], Description]:
        """Describe each entity, which is given as the set of its IRIs."""
        found = {group: Description() for group in groups}
        described = {iri: description for group, description in found.items() for iri in group}
        hubs_of: dict[str, set[str]] = {}
        counting = "SELECT ?s ?p (COUNT(*) AS ?n) { VALUES ?s { $VALUES } $edge } GROUP BY ?s ?p"
        for mark, edge in (("", "?s ?p ?o"), ("^", "?o ?p ?s")):
            for iri, property_, n in self.rows(counting, iri_terms(described), edge=sparql.patterns(edge)):
                if property_ not in self.hidden and property_ != SAME_AS:
                    edges = described[iri].edges
                    edges[mark + property_] = edges.get(mark + property_, 0) + int(n)
                    if not mark:
                        hubs = hubs_of.setdefault(iri, set())
                        if n > _MOST_VALUES and property_ not in _KIND_OF:
                            hubs.add(property_)
        alike = defaultdict(list)
        for iri, hubs in hubs_of.items():
            alike[frozenset(hubs)].append(iri)
        query = """SELECT ?s ?p (STR(?o) AS ?text) (IF(isIRI(?o), 1, IF(isNumeric(?o), 2, 0)) AS ?kind) {
            VALUES ?s { $VALUES } ?s ?p ?o FILTER(?p NOT IN ($unwanted))
            FILTER(isIRI(?o) || isLiteral(?o) && STRLEN(STR(?o)) <= $longest) }"""
        for skipped, iris in alike.items():
            holes: dict[str, Any] = {"unwanted": _listed({SAME_AS, *skipped, *self.hidden}), "longest": _LONGEST_VALUE}
            for iri, property_, text, kind in self.rows(query, iri_terms(iris), **holes):
                self._add(described[iri], property_, text, kind)
        self._climb({iri for description in found.values() for iri in description.classes})
        for description in found.values():
            description.classes = set().union(*map(self.ancestors, description.classes))
        return found

    def _add(self, description: Description, property_: str, text: str, kind: int) -> None:
        if kind == _NUMBER and isfinite(number := float(text)):
            description.numbers.append((property_, number))
        elif kind != _IRI:
            description.texts.append((property_, text))
        elif text in self.hidden:
            description.edges[property_] -= 1
        else:
            description.neighbours.append((property_, text))
            if property_ in _KIND_OF:
                description.classes.add(text)

    def _climb(self, classes: set[str]) -> None:
        while classes := classes.difference(self._parents):
            query = "SELECT ?s ?p ?o { VALUES ?s { $VALUES } ?s ?p ?o FILTER(isIRI(?o) && ?p IN ($upward)) }"
            found: dict[str, set[str]] = {iri: set() for iri in classes}
            for iri, property_, parent in self.rows(query, iri_terms(classes), upward=_listed(_UPWARD)):
                if self.hidden.isdisjoint((property_, parent)):
                    found[iri].add(parent)
            self._parents |= found
            classes = set().union(*found.values())

    def ancestors(self, iri: str) -> set[str]:
        """Return the class and all the classes above it."""
        if iri not in self._ancestors:
            found, frontier = set(), {iri}
            while frontier:
                self._climb(frontier)
                found |= frontier
                frontier = set().union(*(self._parents[each] for each in frontier)) - found
            self._ancestors[iri] = found
        return self._ancestors[iri]

    def texts(self, iris: Iterable[str], properties: Iterable[str]) -> dict[str, list[str]]:
        """Return each IRI's literal values of these properties."""
        found = defaultdict(list)
        query = (
            "SELECT ?s (STR(?o) AS ?text) { VALUES ?s { $VALUES } ?s ?p ?o FILTER(isLiteral(?o) && ?p IN ($wanted)) }"
        )
        for iri, text in self.rows(query, iri_terms(iris), wanted=_listed({*properties} - self.hidden)):
            found[iri].append(text)
        return found

    def ends(self, iris: Collection[str], property_: str, inverse: bool, limit: int) -> list[str]:
        """Return a reproducible sample of the IRIs that the property leads to from these."""
        edge = sparql.patterns("?o $property ?s" if inverse else "?s $property ?o", property=f"<{property_}>")
        query = "SELECT DISTINCT ?o { VALUES ?s { $VALUES } $edge FILTER(isIRI(?o)) } ORDER BY MD5(STR(?o)) LIMIT $most"
        return sample_of((iri for (iri,) in self.rows(query, iri_terms(iris), edge=edge, most=limit)), limit)
