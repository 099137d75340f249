"""The questions that each source of a combination answers, and how a local store answers them.

Terms are spelt as in N-Triples.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import pyoxigraph as ox

from semkb import sparql
from semkb.graph.index import Hop
from semkb.graph.labels import label_rank
from semkb.graph.names import TERM_PATTERNS
from semkb.graph.remote.answers import Answer

ANY = ""
IS_PROPERTY = TERM_PATTERNS["property"][0]
Pair = tuple[str, Hop]
"""A node, and a hop from it."""
Degree = tuple[str, Hop, float]
Edge = tuple[str, Hop, str]


class Provider(Protocol):
    def degrees(self, nodes: Sequence[str], inverse: bool) -> Iterable[Degree]:
        """Count the edges of each hop in one direction. A hub too large to count has infinitely many of `ANY`."""

    def counts(self, pairs: Sequence[Pair]) -> Iterable[Degree]:
        """Return the number of edges of these hops from these nodes."""

    def edges(self, pairs: dict[Pair, float]) -> Iterable[Edge]:
        """Return the edges of these hops from these nodes, each of which comes with their likely number."""

    def facts(self, property: str, limit: int) -> list[tuple[str, str, str]] | None:
        """Return the facts with a property, or with `ANY`; None if over `limit` would have to be fetched."""

    def having(self, terms: Sequence[str], pattern: sparql.Pattern) -> Iterable[str]:
        """Return the IRIs among `terms` for which a triple pattern about `?term` matches."""

    def names(self, terms: Sequence[str], language: str | None) -> Iterable[tuple[str, str, str]]:
        """Return the facts that name the terms; with a language, at least those in it, in English and in none."""

    def select(self, query: sparql.Select, terms: Sequence[str] | None = None) -> Answer:
        """Return the answer to a SELECT, from this source alone. `terms` take the place of `TERMS`."""

    def lists(self, property: str) -> bool:
        """Return whether `degrees` covers the property."""


def is_node(term: str) -> bool:
    return not term.startswith(('"', "<<"))


def node_of(term: str) -> Any:
    if term.startswith("_:"):
        return ox.BlankNode(term[2:])
    try:
        return ox.NamedNode(term[1:-1])
    except ValueError:
        return next(ox.parse(f"{term} {term} {term} .", ox.RdfFormat.N_TRIPLES, lenient=True)).subject


class LocalProvider:
    def __init__(self, store: ox.Store) -> None:
        self.store = store

    def degrees(self, nodes: Sequence[str], inverse: bool) -> Iterator[Degree]:
        for node in nodes:
            counts = Counter(fact.predicate.value for fact in self._around(node, Hop(ANY, inverse)))
            yield from ((node, Hop(iri, inverse), count) for iri, count in counts.items())

    def counts(self, pairs: Sequence[Pair]) -> Iterator[Degree]:
        return ((node, hop, sum(1 for _ in self._around(node, hop))) for node, hop in pairs)

    def edges(self, pairs: dict[Pair, float]) -> Iterator[Edge]:
        for node, hop in pairs:
            for fact in self._around(node, hop):
                yield node, hop, str(fact.subject) if hop.inverse else spelt(fact.object)

    def facts(self, property: str, limit: int) -> list[tuple[str, str, str]]:
        found = self.store.quads_for_pattern(None, _predicate(property), None, ox.DefaultGraph())
        return [(str(fact.subject), str(fact.predicate), spelt(fact.object)) for fact in found]

    def having(self, terms: Sequence[str], pattern: sparql.Pattern) -> list[str]:
        return [row[0] for row in self.select(having_query(pattern), terms).rows]

    def names(self, terms: Sequence[str], language: str | None) -> Iterator[tuple[str, str, str]]:
        for term in terms:
            facts = (fact for fact in self._around(term, Hop(ANY)) if label_rank(fact.predicate.value) is not None)
            yield from ((term, str(fact.predicate), spelt(fact.object)) for fact in facts)

    def select(self, query: sparql.Select, terms: Sequence[str] | None = None) -> Answer:
        solutions = sparql.run(self.store, sparql.fill(query, VALUES=terms or ()))
        rows = [tuple("" if term is None else spelt(term) for term in row) for row in solutions]
        return Answer([variable.value for variable in solutions.variables], list(rows))

    def lists(self, property: str) -> bool:
        return True

    def _around(self, node: str, hop: Hop) -> Iterator[ox.Quad]:
        subject, object_ = (None, node_of(node)) if hop.inverse else (node_of(node), None)
        return self.store.quads_for_pattern(subject, _predicate(hop.property), object_, ox.DefaultGraph())


def having_query(pattern: sparql.Pattern) -> sparql.Select:
    return sparql.query("SELECT ?term { VALUES ?term { $VALUES } FILTER EXISTS { $pattern } }", pattern=pattern)


def _predicate(iri: str) -> Any:
    return node_of(f"<{iri}>") if iri else None


def spelt(term: Any) -> str:
    return f"<<( {term} )>>" if isinstance(term, ox.Triple) else str(term)
