"""The terms that no feature may see."""

from dataclasses import dataclass, field
from itertools import filterfalse

import pyoxigraph as ox

from semkb import progress, sparql
from semkb.store import Store
from semkb.vocabulary import RDF, TYPE

EXCLUDED = "it is excluded"
_OF_TRIPLES = ("SUBJECT", "PREDICATE", "OBJECT", "TRIPLE", "ISTRIPLE")


@dataclass(frozen=True)
class Hidden:
    """Facts with one of these properties, and memberships of these classes, are out of every feature's sight.

    So are the facts in `values`, each a property and a value as N-Triples spells it, and with `inferred`, all that
    the reasoner has derived. `reasons` pairs each term's IRI, or `IRI = value`, with why it is hidden.
    """

    properties: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    reasons: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    values: frozenset[tuple[str, str]] = frozenset()
    inferred: bool = False
    kept: frozenset[str] = field(default=frozenset(), compare=False)
    """The terms that the user wants in sight, even if they are a vocabulary's own prose."""

    def values_of(self, property: str) -> list[str]:
        """Return the values with which the property's facts are hidden, as N-Triples spells them."""
        if property == TYPE:
            return sorted(f"<{iri}>" for iri in self.classes)
        return sorted(value for iri, value in self.values if iri == property)

    @property
    def partly(self) -> set[str]:
        """The properties whose facts are hidden for some values."""
        return {iri for iri, _ in self.values} | ({TYPE} if self.classes else set())

    def source_in(self, store: Store) -> Store:
        """Return the store from which features read their facts."""
        return stated_facts(store) if self.inferred and store.n_inferred is not None else store

    @property
    def excluded(self) -> list[str]:
        """The terms that the user has left out. No mined test names one as a value."""
        return [iri for iri, reason in self.reasons if reason == EXCLUDED]

    def may_match(self, query: sparql.Select) -> bool:
        """Return whether the query's answer may depend on a hidden fact."""
        guarded = self.properties | self.partly
        nodes = (node for triple in sparql.find(query, sparql.Triple) for node in sparql.find(triple, sparql.Node))
        return bool(guarded) and (reads_triple_terms(query) or any(_may_match(node, guarded) for node in nodes))

    def occurs_in(self, facts: ox.Store) -> bool:
        # A hidden fact may be quoted without being stated.
        iris = (*self.properties, *(iri for iri, _ in self.values), RDF + "reifies")
        patterns = [(ox.NamedNode(iri), None) for iri in iris]
        members = [(ox.NamedNode(TYPE), ox.NamedNode(iri)) for iri in self.classes]
        found = (facts.quads_for_pattern(None, *pattern, ox.DefaultGraph()) for pattern in (*patterns, *members))
        return any(next(quads, None) for quads in found)

    def removed_from(self, facts: ox.Store) -> ox.Store:
        """Return a copy of the facts without the hidden ones."""
        progress.report("Setting the hidden facts aside")
        copy = ox.Store()
        copy.bulk_extend(filterfalse(self._covers, facts.quads_for_pattern(None, None, None, ox.DefaultGraph())))
        return copy

    def _covers(self, fact: ox.Quad | ox.Triple) -> bool:
        predicate, value = fact.predicate.value, fact.object
        if predicate in self.properties or (self.values and (predicate, str(value)) in self.values):
            return True
        if isinstance(value, ox.Triple):
            return self._covers(value)
        return predicate == TYPE and isinstance(value, ox.NamedNode) and value.value in self.classes


NOTHING_HIDDEN = Hidden()


def stated_facts(store: Store) -> Store:
    """Return a copy of the store without its inferred facts."""

    def build() -> Store:
        copy = Store.joined([store, Store()])  # one store alone would not be copied
        copy.set_inferred(None)
        return copy

    return store.cached("stated facts", build)


def reads_triple_terms(query: sparql.Select) -> bool:
    """Return whether the query can look into a quoted fact, whichever properties it names."""
    if any(call.function in _OF_TRIPLES for call in sparql.find(query, sparql.Call)):
        return True
    return any(sparql.find(query, sparql.QuotedTriple)) or sparql.Iri(RDF + "reifies") in sparql.find(query, sparql.Iri)


def _may_match(node: sparql.Node, guarded: frozenset[str]) -> bool:
    # `!` matches unnamed properties, and `*` and `?` match any node that occurs in a fact, even a hidden one.
    match node:
        case sparql.Triple(_, sparql.Variable(), _) | sparql.PathOperation("!" | "*" | "?"):
            return True
    return isinstance(node, sparql.Iri) and node.value in guarded
