"""The test of a node's class."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from semkb import sparql
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.grammar import OR_A_KIND, Clause, with_article
from semkb.features.paths.steps import (
    ALIASES,
    Need,
    NodeTest,
    PatternWriter,
    Step,
    TermNames,
    TermRole,
    Vocabulary,
    trail_triples,
    trails,
)
from semkb.graph.closure.joins import Triple
from semkb.graph.hierarchies import CLASSES
from semkb.graph.index import GraphIndex, Nodes, Route
from semkb.graph.interface import View
from semkb.graph.witness import Witness
from semkb.sparql.portable import MEMBER_OF
from semkb.vocabulary import SUBCLASS_OF, TYPE

_WAYS_UP = ((Step(TYPE),), (Step(TYPE), Step(SUBCLASS_OF, transitive=True)))


@dataclass(frozen=True)
class IsA(NodeTest):
    """The node has this class, or a subclass of it, as its type."""

    iri: str
    is_class = binds_node = True

    def passing(self, nodes: Nodes) -> np.ndarray:
        return nodes.of_class(nodes.index.term_id(f"<{self.iri}>"))

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        merged = sparql.path("$aliases/rdf:type/(rdfs:subClassOf|owl:sameAs|^owl:sameAs)*", aliases=ALIASES)
        return (sparql.Triple(node, merged if writer.same_as else MEMBER_OF, sparql.Iri(self.iri)),)

    def words(self, names: TermNames) -> str:
        return names[self.iri]

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", with_article(vocabulary.names[self.iri]))

    def as_object(self, vocabulary: Vocabulary) -> str:
        return vocabulary.names[self.iri] + (OR_A_KIND if self.iri in vocabulary.broad else "")

    def needs(self) -> Iterator[Need]:
        yield Need.of_kinds(self.iri, CLASSES)

    def witnesses(self, node: int, witness: Witness) -> Iterable[Triple]:
        wanted = witness.index.term_id(f"<{self.iri}>")
        found = ((trail, way) for way in _WAYS_UP for trail in trails(node, way, witness) if trail[-1] == wanted)
        return trail_triples(*first, witness) if (first := next(found, None)) else ()

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        yield self.iri, "class"

    def fetch(self, route: Route, view: View) -> None:
        view.identify([f"<{self.iri}>"])
        view.classify(route)


def class_test(index: GraphIndex, number: int) -> IsA:
    return IsA(index.terms[number].as_py()[1:-1])


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Count, for each step, the nodes of each class that it reaches."""
    ends, ranks, classes = frontier.visible_classes(frontier.end_terms)
    kept = frontier.is_instance[ends]
    index = frontier.index
    yield frontier.counts_by_test(ends[kept], ranks[kept], len(classes), lambda rank: class_test(index, classes[rank]))
