"""The terms that no feature may see."""

from dataclasses import dataclass, field
from itertools import filterfalse

import pyoxigraph as ox

from semkb import progress, sparql
from semkb.vocabulary import TYPE

EXCLUDED = "it is excluded"


@dataclass(frozen=True)
class Hidden:
    """Facts with one of these properties, and memberships of these classes, are out of every feature's sight.

    `reasons` pairs each term's IRI with why it is hidden.
    """

    properties: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    reasons: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    @property
    def excluded(self) -> list[str]:
        """The terms that the user has left out. No mined test names one as a value."""
        return [iri for iri, reason in self.reasons if reason == EXCLUDED]

    def may_match(self, query: sparql.Select) -> bool:
        """Return whether the query's answer may depend on a hidden fact."""
        guarded = self.properties | {TYPE} if self.classes else self.properties
        nodes = (node for triple in sparql.find(query, sparql.Triple) for node in sparql.find(triple, sparql.Node))
        return bool(guarded) and any(_may_match(node, guarded) for node in nodes)

    def occurs_in(self, facts: ox.Store) -> bool:
        patterns = [(ox.NamedNode(iri), None) for iri in self.properties]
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
        if predicate in self.properties:
            return True
        if isinstance(value, ox.Triple):
            return self._covers(value)
        return predicate == TYPE and isinstance(value, ox.NamedNode) and value.value in self.classes


NOTHING_HIDDEN = Hidden()


def _may_match(node: sparql.Node, guarded: frozenset[str]) -> bool:
    # `!` matches unnamed properties, and `*` and `?` match any node that occurs in a fact, even a hidden one.
    match node:
        case sparql.Triple(_, sparql.Variable(), _) | sparql.QuotedTriple() | sparql.PathOperation("!" | "*" | "?"):
            return True
    return isinstance(node, sparql.Iri) and node.value in guarded
