"""All that linking and relatedness ask of a graph, as standard SPARQL through `store.query`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import md5
from math import isfinite
from typing import Any
from urllib.parse import unquote

import networkx as nx
from pyoxigraph import Literal, NamedNode

from semkb import progress
from semkb.errors import InputError
from semkb.graph.names import is_iri, resolve_term
from semkb.graph.remote.combination import Combination
from semkb.linking.label_index import Label, LabelIndex
from semkb.linking.spelling import fold, fold_key, guessed_spellings, likely_spellings
from semkb.linking.typos import is_typo
from semkb.store import Store
from semkb.vocabulary import LABEL, RDFS, SAME_AS, SKOS, SUBCLASS_OF, TYPE, XSD, expand, local_name

_WIKIDATA = "http://www.wikidata.org/prop/direct/"
_NAMES = ("http://xmlns.com/foaf/0.1/name", "http://schema.org/name", "https://schema.org/name")
MAIN_LABELS = (LABEL, SKOS + "prefLabel", *_NAMES)
OTHER_LABELS = (
    *(SKOS + "altLabel", SKOS + "hiddenLabel", "http://schema.org/alternateName", "https://schema.org/alternateName"),
    "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym",
)
_UPWARD = (SUBCLASS_OF, SKOS + "broader", _WIKIDATA + "P279")
_KIND_OF = {TYPE, _WIKIDATA + "P31", *_UPWARD}
_BATCH = 500
_MOST_FACTS_INDEXED = 500_000
# More values than this make a hub, whose values are counted but not fetched.
_MOST_VALUES = 30
_LONGEST_VALUE = 100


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


def _tuples(answer: Any) -> Iterator[tuple[Any, ...]]:
    return zip(*(answer[column].tolist() for column in answer.columns), strict=True)


def sample_of(iris: Iterable[str], size: int) -> list[str]:
    """The first few by their MD5, an order that says nothing and that SPARQL can give too."""
    return sorted(set(iris), key=lambda iri: md5(iri.encode(), usedforsecurity=False).digest())[:size]


def _listed(iris: Iterable[str], separator: str = " ") -> str:
    return separator.join(f"<{iri}>" for iri in sorted(iris) if is_iri(iri))


class Catalog:
    """A store or endpoint, without the facts of the `hidden` properties and classes.

    An `indexed` graph reads all labels once. Any other is only asked about given spellings and IRIs, in batches.
    """

    def __init__(self, store: Any, indexed: bool | None = None, hidden: Collection[str] = (), language: str = "en"):
        self.store, self.hidden, self.language = store, frozenset(hidden), language
        # A store with remote sources runs a query on each of them, in batches of the size that each can take.
        self._query_each = getattr(store, "query_each", None)
        self._indexed = indexed
        self._parents: dict[str, set[str]] = {}
        self._ancestors: dict[str, set[str]] = {}

    @property
    def indexed(self) -> bool:
        """By default a local store is, and so are endpoints that are small enough."""
        if self._indexed is None:
            is_remote = isinstance(self.store, Combination)
            self._indexed = self.store.has_at_most(_MOST_FACTS_INDEXED) if is_remote else isinstance(self.store, Store)
        return self._indexed

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        return _tuples((self._query_each or self.store.query)(query))

    def _batched(self, query: str, terms: Iterable[str]) -> Iterator[tuple[Any, ...]]:
        """The rows of a query in which `$VALUES` stands for some of the terms at a time."""
        ordered = sorted(set(terms))
        if self._query_each and ordered:
            yield from _tuples(self._query_each(query, ordered))
            return
        for start in range(0, len(ordered), _BATCH):
            progress.report("Looking up entities", start, len(ordered))
            with progress.listening(None):
                rows = self.rows(query.replace("$VALUES", " ".join(ordered[start : start + _BATCH]), 1))
            yield from rows

    def _about(self, select: str, pattern: str, iris: Iterable[str], rest: str = "") -> Iterator[tuple[Any, ...]]:
        query = f"SELECT {select} WHERE {{ VALUES ?s {{ $VALUES }} {pattern} }} {rest}"
        return self._batched(query, (f"<{iri}>" for iri in iris if is_iri(iri)))

    def term(self, name: str, kind: str) -> str:
        """The IRI of the "class" or "property" that a user names."""
        if isinstance(self.store, Store):
            return resolve_term(self.store, name, (kind,))
        if not is_iri(iri := expand(name, self.store.prefixes)) or not self.known([iri]):
            raise InputError(f"The graph has no {kind} {name!r}. Give its full IRI.")
        return iri

    def known(self, iris: Iterable[str]) -> set[str]:
        """Those of the IRIs that occur in a fact."""
        occurs = "FILTER(EXISTS { ?s ?p ?o } || EXISTS { ?o ?p ?s } || EXISTS { ?o ?s ?p })"
        return {iri for (iri,) in self._about("?s", occurs, iris)}

    def labels(self, names: Iterable[str]) -> dict[str, list[Label]]:
        """For each name, the labels that are spelt like it."""
        if self.indexed:
            index = self.label_index()
            return {name: index[fold(name)] for name in names}
        found = self._asked({name: likely_spellings(name) for name in names})
        return {name: [label for label in each if fold(label.text) == fold(name) != ""] for name, each in found.items()}

    def near_labels(self, names: Sequence[str]) -> list[list[Label]]:
        """For each name, the labels that `labels` misses: a slip away or, without an index, with an accent or gap."""
        if self.indexed:
            return self.label_index().near([fold(name) for name in names])
        found, distinct = dict[str, list[Label]](), sorted(set(names))
        for start in range(0, len(distinct), _BATCH):
            found |= self._asked({name: guessed_spellings(name) for name in distinct[start : start + _BATCH]})
        return [
            [label for label in found[name] if (key := fold(label.text)) == fold(name) or is_typo(fold(name), key)]
            for name in names
        ]

    def _asked(self, spellings: Mapping[str, Collection[str]]) -> dict[str, list[Label]]:
        """Each name gets the labels of its own spellings alone, so that other names make no difference to it."""
        properties = {*MAIN_LABELS, *OTHER_LABELS} - self.hidden
        pattern = f"VALUES ?o {{ $VALUES }} ?s ?p ?o FILTER(isIRI(?s) && ?p IN ({_listed(properties, ', ')}))"
        terms, found = self._literals(set().union(*spellings.values())), defaultdict(set)
        for iri, property_, text in self._batched(f"SELECT ?s ?p (STR(?o) AS ?text) WHERE {{ {pattern} }}", terms):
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
        narrower = nx.DiGraph(list(self.rows(f"SELECT ?o ?s {{ ?s <{RDFS}subPropertyOf> ?o }}")))
        declared = nx.descendants(narrower, LABEL) if LABEL in narrower else set()
        own = {iri for iri in used if local_name(iri).lower() in ("name", "title", "fullname", "hasname")}
        columns: tuple[list[Any], ...] = ([], [], [])
        for iri in sorted(used & {*MAIN_LABELS, *OTHER_LABELS, *declared, *own}):
            found = (self._query_each or self.store.query)(
                f"SELECT ?s (STR(?o) AS ?t) {{ ?s <{iri}> ?o FILTER(isIRI(?s) && isLiteral(?o)) }}"
            )
            columns[0].extend(found["s"].tolist())
            columns[1].extend(found["t"].tolist())
            columns[2].extend([iri not in OTHER_LABELS] * len(found))
        # Ontology editors often leave individuals with no name but the end of their IRI.
        is_typed = f"{{ ?s <{TYPE}> ?o }} UNION {{ ?s <{SUBCLASS_OF}> ?o }} FILTER(isIRI(?s))"
        typed = self.rows(f"SELECT DISTINCT ?s {{ {is_typed} }}")
        for iri in sorted({iri for (iri,) in typed}.difference(columns[0])):
            for column, cell in zip(columns, (iri, unquote(local_name(iri)).replace("+", " "), True), strict=True):
                column.append(cell)
        progress.report("Indexing labels")
        return LabelIndex(*columns)

    def holders(self, property_: str, values: Iterable[str]) -> dict[str, set[str]]:
        """The entities that have each of the values, by its `fold_key`. It may hold other values too."""
        pattern = f"?s {NamedNode(property_)} ?o FILTER(isIRI(?s) && !isBlank(?o))"
        if self.indexed:
            rows = self.rows(f"SELECT ?s (STR(?o) AS ?text) WHERE {{ {pattern} }}")
        else:
            values = list(values)
            iris = {iri for text in values for iri in (text, f"mailto:{text}", f"mailto:{text.lower()}")}
            terms = [
                *self._literals({text for value in values for text in likely_spellings(value)}),
                *(f"<{iri}>" for iri in iris if is_iri(iri)),
            ]
            terms += [text for text in values if text.isascii() and text.isdigit()]
            rows = self._batched(f"SELECT ?s (STR(?o) AS ?text) WHERE {{ VALUES ?o {{ $VALUES }} {pattern} }}", terms)
        found = defaultdict(set)
        for iri, text in rows:
            found[fold_key(text)].add(iri)
        return found

    def aliases(self, iris: Iterable[str]) -> dict[str, frozenset[str]]:
        """For each of the IRIs that `owl:sameAs` joins to others, all those of its entity."""
        same, frontier = nx.Graph(), set(iris)
        asked: set[str] = set()
        while frontier and SAME_AS not in self.hidden:
            asked |= frontier
            pattern = f"{{ ?s <{SAME_AS}> ?o }} UNION {{ ?o <{SAME_AS}> ?s }} FILTER(isIRI(?o))"
            same.add_edges_from(self._about("?s ?o", pattern, frontier))
            frontier = set(same) - asked
        return {iri: group for group in map(frozenset, nx.connected_components(same)) for iri in group}

    def describe(self, groups: Collection[frozenset[str]]) -> dict[frozenset[str], Description]:
        """A description of each entity, which is given as the set of its IRIs."""
        found = {group: Description() for group in groups}
        of = {iri: description for group, description in found.items() for iri in group}
        unwanted: dict[str, set[str]] = {}
        for mark, pattern in (("", "?s ?p ?o"), ("^", "?o ?p ?s")):
            for iri, property_, n in self._about("?s ?p (COUNT(*) AS ?n)", pattern, of, "GROUP BY ?s ?p"):
                if property_ not in self.hidden and property_ != SAME_AS:
                    edges = of[iri].edges
                    edges[mark + property_] = edges.get(mark + property_, 0) + int(n)
                    if not mark:
                        hubs = unwanted.setdefault(iri, set())
                        hubs.update([property_] if n > _MOST_VALUES and property_ not in _KIND_OF else ())
        alike = defaultdict(list)
        for iri, hubs in unwanted.items():
            alike[frozenset(hubs)].append(iri)
        select = "?s ?p (STR(?o) AS ?text) (IF(isIRI(?o), 1, IF(isNumeric(?o), 2, 0)) AS ?kind)"
        for skipped, iris in alike.items():
            wanted = f"?p NOT IN ({_listed({SAME_AS, *skipped, *self.hidden}, ', ')})"
            short = f"isIRI(?o) || isLiteral(?o) && STRLEN(STR(?o)) <= {_LONGEST_VALUE}"
            for iri, property_, text, kind in self._about(select, f"?s ?p ?o FILTER({wanted}) FILTER({short})", iris):
                self._add(of[iri], property_, text, kind)
        self._climb({iri for description in found.values() for iri in description.classes})
        for description in found.values():
            description.classes = set().union(*map(self.ancestors, description.classes))
        return found

    def _add(self, description: Description, property_: str, text: str, kind: int) -> None:
        if kind == 2 and isfinite(number := float(text)):
            description.numbers.append((property_, number))
        elif kind != 1:
            description.texts.append((property_, text))
        elif text in self.hidden:
            description.edges[property_] -= 1
        else:
            description.neighbours.append((property_, text))
            description.classes.update([text] if property_ in _KIND_OF else ())

    def _climb(self, classes: set[str]) -> None:
        while classes := classes.difference(self._parents):
            upward = f"?s ?p ?o FILTER(isIRI(?o) && ?p IN ({_listed(_UPWARD, ', ')}))"
            found: dict[str, set[str]] = {iri: set() for iri in classes}
            for iri, property_, parent in self._about("?s ?p ?o", upward, classes):
                found[iri].update([parent] if self.hidden.isdisjoint((property_, parent)) else ())
            self._parents |= found
            classes = set().union(*found.values())

    def ancestors(self, iri: str) -> set[str]:
        """The class with all those above it."""
        if iri not in self._ancestors:
            found, frontier = set(), {iri}
            while frontier:
                self._climb(frontier)
                found |= frontier
                frontier = set().union(*(self._parents[each] for each in frontier)) - found
            self._ancestors[iri] = found
        return self._ancestors[iri]

    def texts(self, iris: Iterable[str], properties: Iterable[str]) -> dict[str, list[str]]:
        """The values of these properties for each IRI."""
        found = defaultdict(list)
        pattern = f"?s ?p ?o FILTER(isLiteral(?o) && ?p IN ({_listed({*properties} - self.hidden, ', ')}))"
        for iri, text in self._about("?s (STR(?o) AS ?text)", pattern, iris):
            found[iri].append(text)
        return found

    def ends(self, iris: Collection[str], property_: str, inverse: bool, limit: int) -> list[str]:
        """A sample, which depends on the facts alone, of the IRIs that a property leads to from a few others."""
        edge = f"?o <{property_}> ?s" if inverse else f"?s <{property_}> ?o"
        order = f"ORDER BY MD5(STR(?o)) LIMIT {limit}"
        return sample_of(
            (iri for (iri,) in self._about("DISTINCT ?o", f"{edge} FILTER(isIRI(?o))", iris, order)), limit
        )
