"""The test of a number, a date or another ordered value against a constant."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from semkb import sparql
from semkb.features.feature import OPERATORS, Operator
from semkb.features.paths.grammar import Clause
from semkb.features.paths.steps import NodeTest, PatternWriter, TermNames, Vocabulary
from semkb.graph.comparisons import compared
from semkb.graph.index import Nodes
from semkb.graph.scales import Scale, Unit, bound_text, measure_text, unit_of


@dataclass(frozen=True)
class Within(NodeTest):
    """The node has a place on a scale, such as seconds since 1970 for a date, that compares so with the value."""

    operator: Operator
    value: float
    is_date: bool = False
    unit: Unit = ""
    is_of_value = True

    @classmethod
    def on(cls, scale: Scale, operator: Operator, value: float) -> Self:
        return cls(operator, value, scale == "date", unit_of(scale))

    @property
    def scale(self) -> Scale:
        return "date" if self.is_date else self.unit or "number"

    def passing(self, nodes: Nodes) -> np.ndarray:
        measures = nodes.index.measures(nodes.ids, self.scale)
        return OPERATORS[self.operator](measures, self.value) & ~np.isnan(measures)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return (sparql.Filter(compared(node, self.operator, self.value, self.scale)),)

    def words(self, names: TermNames) -> str:
        return f"{self.operator} {measure_text(self.value, self.scale)}"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", bound_text(self.operator, measure_text(self.value, self.scale), self.scale))
