"""The test that a step leads on from a node."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from semkb import sparql
from semkb.features.paths.steps import (
    NodeTest,
    PatternWriter,
    Step,
    TermNames,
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

    def witnesses(self, node: int, witness: Witness) -> Iterator[Triple]:
        for trail in trails(node, (self.step,), witness)[: self.at_least]:
            yield from trail_triples(trail, (self.step,), witness)
