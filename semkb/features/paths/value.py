"""The tests that a node is a given one, or none of some."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from semkb import sparql
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts, Frontier, counting
from semkb.features.paths.grammar import Clause
from semkb.features.paths.same_values import Values
from semkb.features.paths.steps import (
    ALIASES,
    NodeTest,
    PatternWriter,
    TermNames,
    TermRole,
    Tests,
    Vocabulary,
)
from semkb.features.paths.within import Within
from semkb.graph.comparisons import is_value
from semkb.graph.hidden import Hidden
from semkb.graph.index import Nodes, Route
from semkb.graph.interface import View, iri_terms
from semkb.graph.labels import shortened
from semkb.graph.literals import is_compared_by_text, is_typed_number, language_of, lexical_form
from semkb.graph.scales import unit_of
from semkb.sparql.terms import bare_literal
from semkb.tables.categories import note_values_apart


@dataclass(frozen=True)
class Is(NodeTest):
    """The node is this IRI, or has the value of this literal. Both are spelt as in N-Triples.

    With `any_case`, case and spaces in a text do not count, and `spellings` holds the others that training saw.
    """

    term: str
    any_case: bool = False
    spellings: tuple[str, ...] = field(default=(), compare=False)
    is_of_value = True

    @property
    def is_of_literal(self) -> bool:
        return not self.term.startswith("<")

    def passing(self, nodes: Nodes) -> np.ndarray:
        if not (is_typed_number(self.term) or is_compared_by_text(self.term)):
            return nodes.ids == nodes.index.term_id(self.term)
        passed = nodes.ids < nodes.index.n_literals
        passed[passed] = nodes.index.literals.equal_to(nodes.ids[passed], self.term, self.any_case)
        return passed

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        if not self.term.startswith(("<", '"')):
            raise ValueError(f"{self.term!r} is not an IRI or a literal")
        if writer.same_as and self.term.startswith("<"):
            return (sparql.Triple(node, ALIASES, sparql.term(self.term)),)
        return (sparql.Filter(is_value(node, self.term, self.any_case)),)

    def words(self, names: TermNames) -> str:
        if self.term.startswith("<"):
            return f"= {names[self.term[1:-1]]}"
        text, tag = shortened(lexical_form(self.term)), language_of(self.term)
        return f"= {text}" if self.term.endswith(">") else f'= "{text}"@{tag}' if tag else f'= "{text}"'

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", self.as_object(vocabulary))

    def as_object(self, vocabulary: Vocabulary) -> str:
        if not self.is_of_literal:
            return vocabulary.names[self.term[1:-1]]
        text, display = shortened(lexical_form(self.term)), vocabulary.displays.get(lexical_form(self.term))
        shown = "empty" if not text else text if self.term.endswith(">") else f'"{text}"'
        return f"{shown} ({shortened(display)})" if display else shown

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        if self.term.startswith("<"):
            yield self.term[1:-1], "value"

    def fetch(self, route: Route, view: View) -> None:
        view.identify([self.term])


@dataclass(frozen=True)
class NoneOf(NodeTest):
    """The node is none of these terms. This only keeps hidden facts out of sight, which is reported elsewhere."""

    iris: tuple[str, ...]
    literals: tuple[str, ...] = ()
    is_shown = False

    def passing(self, nodes: Nodes) -> np.ndarray:
        is_iri = np.isin(nodes.ids, nodes.index.iri_ids(self.iris))
        return ~np.any([is_iri, *(Is(term, any_case=True).passing(nodes) for term in self.literals)], axis=0)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        iris = tuple(map(sparql.Iri, self.iris))
        tests = (is_value(node, term, any_case=True) for term in self.literals)
        others = [sparql.Filter(sparql.expression("!COALESCE($test, false)", test=test)) for test in tests]
        if not writer.same_as:
            return (sparql.Filter(sparql.In(node, iris, negated=True)), *others) if iris else tuple(others)
        aliases = (sparql.Group((sparql.Triple(node, ALIASES, iri),)) for iri in iris)
        return *(sparql.Filter(sparql.Exists(group, negated=True)) for group in aliases), *others

    def words(self, names: TermNames) -> str:
        return ""

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("", "")

    def fetch(self, route: Route, view: View) -> None:
        view.identify(iri_terms(self.iris))


def in_sight(hidden: Hidden, property: str) -> Tests:
    """Return the tests that keep a step along the property from reaching a hidden value."""
    values = hidden.values_of(property)
    iris = tuple(sorted(value[1:-1] for value in values if value.startswith("<")))
    return (NoneOf(iris, tuple(value for value in values if value.startswith('"'))),) if values else ()


def value_tests(frontier: Frontier, values: Values) -> Callable[[int], NodeTest]:
    """Return a function that makes the test for each of the values."""
    index, (terms, starts) = frontier.index, values.spellings()
    scales, any_case = values.scales[values.firsts], values.any_case[values.firsts]

    def test(column: int) -> NodeTest:
        ids, scale = terms[starts[column] : starts[column + 1]], scales[column]
        if unit_of(scale):
            return Within.on(scale, "=", float(index.measures(ids, scale)[0]))
        commonest, *others = index.spell(ids)
        if scale and not is_typed_number(commonest):
            number = bare_literal(lexical_form(commonest))
            return Is(f'"{number.text}"^^<{number.datatype}>')
        return Is(commonest, True, tuple(others)) if any_case[column] else Is(commonest)

    return test


def propose(frontier: Frontier) -> Iterator[Counts]:
    """Count, for each value that a step reaches, the nodes that have it. Terms of a taxonomy are left to `KindOf`."""
    path, steps, values = frontier.path, frontier.steps, Values(frontier, frontier.in_taxonomy)
    positions, test = frontier.end_steps[values.firsts], value_tests(frontier, values)

    def feature(column: int, counted: bool) -> PathFeature:
        return counting(path, steps[positions[column]].requiring(test(column)), counted, of_holders=True)

    yield Counts(values.ways(), positions, feature)


def note_codes_apart(features: Iterable[PathFeature], names: Callable[[str], str]) -> None:
    """Say which of the texts that mined features name differ only in case."""
    codes = defaultdict[str, set[str]](set)
    for step in (step for feature in features for step in feature.steps[-1:]):
        for test in step.where:
            if isinstance(test, Is) and is_compared_by_text(test.term) and not test.any_case:
                codes[step.property].add(lexical_form(test.term))
    for iri, texts in codes.items():
        note_values_apart(texts, f"the property {names(iri)!r}")
