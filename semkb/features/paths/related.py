"""The test that an ontology relates a class to another by `someValuesFrom` restrictions, as in "part of the heart"."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, eye_array

from semkb import sparql
from semkb.features.paths.frontier import Counts, Frontier
from semkb.features.paths.grammar import Clause, Relation
from semkb.features.paths.steps import Need, NodeTest, PatternWriter, Step, TermNames, TermRole, Vocabulary
from semkb.graph.closure.joins import Triple
from semkb.graph.hierarchies import CLASSES, FILLER, RESTRICTED, THROUGH_RESTRICTIONS
from semkb.graph.index import GraphIndex, Nodes, Route
from semkb.graph.interface import View
from semkb.graph.names import loosely
from semkb.graph.sparse import OverBudget, compact, compose, relation, rows_of
from semkb.graph.witness import Witness
from semkb.sparql.portable import selected_apart
from semkb.vocabulary import local_name

# SPARQL cannot repeat a way through a restriction, so chains have a length: the longest in training, and this to spare.
_SPARE_LINKS, _MOST_LINKS = 2, 12


@dataclass(frozen=True)
class Related(NodeTest):
    """The node is a class that lies below "`property` some `iri`".

    With `links` above 1 the property is transitive: a chain of up to so many restrictions will do, and so will none.
    """

    property: str
    iri: str
    links: int = 1

    def _lengths(self) -> range:
        return range(self.links + 1) if self.links > 1 else range(1, 2)

    def passing(self, nodes: Nodes) -> np.ndarray:
        return self._passing(nodes, self._lengths())

    def _passing(self, nodes: Nodes, lengths: range) -> np.ndarray:
        passed = nodes.at_or_below(nodes.index.term_id(f"<{self.iri}>"), CLASSES) & (0 in lengths)
        if lengths[-1] and len(nodes.ids):
            matrix, fillers = _fillers(nodes, nodes.index.term_id(f"<{self.property}>"))
            passed |= matrix @ self._passing(fillers, range(max(lengths[0] - 1, 0), lengths[-1])) > 0
        return passed

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        chains = tuple(sparql.Group((self._below(node, length, writer),)) for length in self._lengths())
        either = (sparql.Union(chains),) if len(chains) > 1 else chains[0].patterns
        return (selected_apart(node, either),)

    def _below(self, node: sparql.Variable, length: int, writer: PatternWriter) -> sparql.Select:
        """Select the classes from which a chain of this length leads to the term, starting at the term."""
        top: sparql.Term = sparql.Iri(self.iri)
        where: sparql.Patterns = ()
        if length:
            top, filler = next(writer.fresh), next(writer.fresh)
            template = "$top owl:someValuesFrom $filler . $top owl:onProperty $property"
            inner = self._below(filler, length - 1, writer)
            where = (inner, *sparql.patterns(template, top=top, filler=filler, property=sparql.Iri(self.property)))
        return selected_apart(node, (*where, writer.climb(node, CLASSES, top)))

    def words(self, names: TermNames) -> str:
        return f"{names[self.property]}{'*' if self.links > 1 else ''} some {names[self.iri]}"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        if named := self.as_object(vocabulary):
            return Clause("is", named)
        way, name = Relation.of(vocabulary.names[self.property], False), vocabulary.names[self.iri]
        return Clause(way.verb or "has", f"{way.noun}: {name}" if way.noun else name)

    def as_object(self, vocabulary: Vocabulary) -> str:
        if self.links == 1:
            return ""
        way = Relation.of(vocabulary.names[self.property], False)
        link = f"{way.verb or 'has'} it as {way.noun}" if way.noun else f"{way.verb} it"
        return f"{vocabulary.names[self.iri]}, or something that {link}"

    def needs(self) -> Iterator[Need]:
        yield Need((Step.along(RESTRICTED),), self.property)
        yield Need.of_kinds(self.iri, (FILLER, *CLASSES))

    def witnesses(self, node: int, witness: Witness) -> Iterator[Triple]:
        wanted, property = (witness.index.term_id(f"<{iri}>") for iri in (self.iri, self.property))
        length = next(n for n in self._lengths() if self._passing(witness.at(node), range(n, n + 1))[0])
        for left in reversed(range(length)):
            restriction, filler = next(
                (above, filler)
                for above in witness.at(node).above(CLASSES)[1].ids.tolist()
                if property in witness.at(above).hop(RESTRICTED)[1].ids
                for filler in witness.at(above).hop(FILLER)[1].ids.tolist()
                if self._passing(witness.at(filler), range(left, left + 1))[0]
            )
            yield from witness.climb(node, CLASSES, restriction)
            yield from witness.triples(restriction, RESTRICTED, property)
            yield from witness.triples(restriction, FILLER, node := filler)
        yield from witness.climb(node, CLASSES, wanted)

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        yield self.property, "property"
        yield self.iri, "value"

    def fetch(self, route: Route, view: View) -> None:
        view.identify([f"<{self.iri}>"])
        view.climb(THROUGH_RESTRICTIONS, route)


def _fillers(nodes: Nodes, property: int) -> tuple[csr_array, Nodes]:
    """Return the matrix from classes to the fillers of the restrictions on the property above them, and the fillers."""
    upward, above = nodes.above(CLASSES)
    (properties, restricted), (matrix, fillers) = above.hop(RESTRICTED), above.hop(FILLER)
    kept = (properties @ (restricted.ids == property) > 0)[rows_of(matrix)]
    return compose(upward, relation(rows_of(matrix)[kept], matrix.indices[kept], matrix.shape), nodes.limit), fillers


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Count, for each step to classes and each relation that restrictions give them, those related to each term."""
    if THROUGH_RESTRICTIONS in frontier.climbed:
        transitive, hidden = frontier.view.transitive_properties(), frontier.hidden
        with suppress(OverBudget):
            for iri in frontier.index.iris(frontier.linked.above(CLASSES)[1].hop(RESTRICTED)[1].ids):
                if iri not in hidden.properties and iri not in hidden.partly:
                    yield _counts(frontier, iri, iri in transitive or loosely(local_name(iri)) == "partof")


def _counts(frontier: Frontier, iri: str, is_transitive: bool) -> Counts:
    index, nodes, property = frontier.index, frontier.linked, frontier.index.term_id(f"<{iri}>")
    pairs, links = eye_array(len(nodes.ids), dtype=np.int32, format="csr"), 0
    found = [(np.zeros(0, dtype=int), np.zeros(0, dtype=int))]
    while links < (_MOST_LINKS if is_transitive else 1):
        matrix, nodes = _fillers(nodes, property)
        if not (pairs := compose(pairs, matrix, nodes.limit)).nnz:
            break
        upward, above = nodes.above(CLASSES)
        reached, links = compose(pairs, upward, nodes.limit), links + 1
        found.append((rows_of(reached), above.ids[reached.indices]))
    owners, terms = map(np.concatenate, zip(*found, strict=True))
    if is_transitive:
        upward, above = frontier.linked.above(CLASSES)
        is_whole = np.isin(itself := above.ids[upward.indices], terms)
        owners, terms = np.append(owners, rows_of(upward)[is_whole]), np.append(terms, itself[is_whole])
    terms, columns = compact(terms, index.n_terms)
    owners, columns = np.unique([owners, columns], axis=1)
    matrix = relation(owners, columns, (len(frontier.linked.ids), len(terms)))
    ends, ranks, terms = frontier.ends_by_term(matrix, Nodes(index, terms, nodes.limit), CLASSES)
    test = partial(_test, index, iri, terms, min(links + _SPARE_LINKS, _MOST_LINKS) if is_transitive else 1)
    return frontier.counts_by_test(ends, ranks, len(terms), test, of_holders=True)


def _test(index: GraphIndex, property: str, terms: np.ndarray, links: int, rank: int) -> Related:
    return Related(property, index.iris(terms[[rank]])[0], links)
