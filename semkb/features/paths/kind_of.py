"""The test that a node is a term of a hierarchy, or a kind of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from semkb import sparql
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.grammar import OR_A_KIND, Clause
from semkb.features.paths.steps import Need, NodeTest, PatternWriter, TermNames, TermRole, Vocabulary
from semkb.graph.closure.joins import Triple
from semkb.graph.hierarchies import TAXONOMIES, Taxonomy
from semkb.graph.index import GraphIndex, Nodes, Route
from semkb.graph.interface import View
from semkb.graph.witness import Witness


@dataclass(frozen=True)
class KindOf(NodeTest):
    """The node is this term, or lies below it in the taxonomy. `is_wider` says that training saw one below it."""

    iri: str
    taxonomy: Taxonomy = "rdfs"
    is_wider: bool = field(default=True, compare=False)
    is_kind = is_of_value = True

    @property
    def is_of_literal(self) -> bool:
        return False

    def passing(self, nodes: Nodes) -> np.ndarray:
        return nodes.at_or_below(nodes.index.term_id(f"<{self.iri}>"), TAXONOMIES[self.taxonomy])

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return (writer.climb(node, TAXONOMIES[self.taxonomy], sparql.Iri(self.iri)),)

    def words(self, names: TermNames) -> str:
        return f"= {names[self.iri]}{' or a kind of it' if self.is_wider else ''}"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", self.as_object(vocabulary))

    def as_object(self, vocabulary: Vocabulary) -> str:
        return vocabulary.names[self.iri] + (OR_A_KIND if self.iri in vocabulary.broad else "")

    def needs(self) -> Iterator[Need]:
        yield Need.of_kinds(self.iri, TAXONOMIES[self.taxonomy])

    def witnesses(self, node: int, witness: Witness) -> Iterable[Triple]:
        return witness.climb(node, TAXONOMIES[self.taxonomy], witness.index.term_id(f"<{self.iri}>"))

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        yield self.iri, "value"

    def fetch(self, route: Route, view: View) -> None:
        view.identify([f"<{self.iri}>"])
        view.climb(TAXONOMIES[self.taxonomy], route)


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Count, for each step that leads into a taxonomy, what it reaches at or below each term."""
    for taxonomy, (ends, ranks, terms) in frontier.kinds.items():
        is_wider = np.bincount(ranks, terms[ranks] != frontier.end_terms[ends], len(terms)) > 0
        test = partial(_test, frontier.index, taxonomy, terms, is_wider)
        yield frontier.counts_by_test(ends, ranks, len(terms), test, of_holders=True)


def _test(index: GraphIndex, taxonomy: Taxonomy, terms: np.ndarray, is_wider: np.ndarray, rank: int) -> KindOf:
    return KindOf(index.iris(terms[[rank]])[0], taxonomy, bool(is_wider[rank]))
