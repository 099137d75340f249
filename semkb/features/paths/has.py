"""The test that a step leads on from a node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from semkb import sparql
from semkb.features.paths.grammar import Clause
from semkb.features.paths.phrases import path_clause, unwrapped
from semkb.features.paths.steps import (
    NodeTest,
    Path,
    PatternWriter,
    Step,
    TermNames,
    Vocabulary,
    not_literal,
    passing,
    statement_words,
    trail_triples,
    trails,
)
from semkb.graph.closure.joins import Triple
from semkb.graph.index import Nodes
from semkb.graph.witness import Witness


@dataclass(frozen=True)
class Has(NodeTest):
    """The step leads from the node to at least so many others."""

    step: Step
    at_least: int = 1

    def parts(self) -> Iterable[Step]:
        return (self.step,)

    def passing(self, nodes: Nodes) -> np.ndarray:
        matrix, reached = nodes.hop(self.step.hop())
        return matrix @ passing(reached, self.step.where) >= self.at_least

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        edges = self.step.patterns(node, other := next(writer.fresh), writer)
        if self.at_least == 1:
            return not_literal(node) + edges if self.step.inverse or writer.merging else edges
        edges, other = writer.once_per_entity(edges, other, [node])
        template = """FILTER EXISTS { SELECT $node { $edges } GROUP BY $node
            HAVING(COUNT(DISTINCT $other) >= $least && !isLiteral($node)) }"""
        return sparql.patterns(template, node=node, edges=edges, other=other, least=self.at_least)

    def words(self, names: TermNames) -> str:
        if self.at_least == 1:
            return statement_words((self.step,), names)
        return f"count({self.step.words(names)}) >= {self.at_least}"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        path = (self.step,) if self.at_least > 1 else unwrapped(flattened((self.step,)), vocabulary)
        return path_clause(path, vocabulary, self.at_least)

    def witnesses(self, node: int, witness: Witness) -> Iterator[Triple]:
        for trail in trails(node, (self.step,), witness)[: self.at_least]:
            yield from trail_triples(trail, (self.step,), witness)


def flattened(path: Path) -> Path:
    """Return a path that leads somewhere whenever this one does, with a last test for one more step as that step."""
    match path[-1].where:
        case (*others, Has(step, 1)):
            return flattened((*path[:-1], replace(path[-1], where=tuple(others)), step))
    return path


def leading_on(path: Path) -> Has:
    """Return the test that the path leads somewhere from a node."""
    return Has(path[0].requiring(leading_on(path[1:])) if path[1:] else path[0])
