"""The test of a number or a date against a constant."""

from dataclasses import dataclass

import numpy as np

from semkb import sparql
from semkb.features.feature import OPERATORS, Operator, measure_text
from semkb.features.paths.steps import NodeTest, PatternWriter, TermNames
from semkb.graph.index import Nodes
from semkb.graph.literals import compared


@dataclass(frozen=True)
class Within(NodeTest):
    """The node is a number, or a date in seconds since 1970, that compares so with the value."""

    operator: Operator
    value: float
    is_date: bool = False
    is_of_value = True

    def passing(self, nodes: Nodes) -> np.ndarray:
        measures = nodes.index.measures(nodes.ids, "date" if self.is_date else "number")
        return OPERATORS[self.operator](measures, self.value) & ~np.isnan(measures)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return (sparql.Filter(compared(node, self.operator, self.value, is_date=self.is_date)),)

    def words(self, names: TermNames) -> str:
        return f"{self.operator} {measure_text(self.value, self.is_date)}"
