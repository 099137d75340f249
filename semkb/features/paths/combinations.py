"""The tests that are made of other tests. They come from rules and their near misses, and are not mined."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np

from semkb import sparql
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.grammar import OR_A_KIND, Clause, common_noun, with_article
from semkb.features.paths.steps import (
    NodeTest,
    PatternWriter,
    TermNames,
    Tests,
    Vocabulary,
    passing,
    patterns_of,
    witnesses_of,
    words_of,
)
from semkb.graph.closure.joins import Triple
from semkb.graph.index import Nodes
from semkb.graph.witness import Witness

_MOST_MISSED = 2


@dataclass(frozen=True)
class Either(NodeTest):
    """The node passes every test of at least so many of the options. `of` names the class that they define, if any."""

    options: tuple[Tests, ...]
    at_least: int = 1
    of: str = field(default="", compare=False)

    def parts(self) -> Iterable[NodeTest]:
        return chain.from_iterable(self.options)

    def passing(self, nodes: Nodes) -> np.ndarray:
        return sum((passing(nodes, option) for option in self.options), np.zeros(len(nodes.ids))) >= self.at_least

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        tests = [sparql.Exists(sparql.Group(patterns_of(option, node, writer))) for option in self.options]
        return (sparql.Filter(sparql.at_least(self.at_least, tests)),)

    def words(self, names: TermNames) -> str:
        options = [words_of(option, names) for option in self.options]
        return f"({' or '.join(options)})" if self.at_least == 1 else f"{self.at_least} of ({', '.join(options)})"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        if named := self.as_object(vocabulary):
            return Clause("is", named)
        if self.of:
            some = f"{self.at_least} or more of the {len(self.options)}"
            return Clause("meets", f"{some} conditions for {with_article(common_noun(self.of))}")
        options = "; ".join(_all_of(option, vocabulary) for option in self.options)
        return Clause("meets", f"{'any' if self.at_least == 1 else f'{self.at_least} or more'} of ({options})")

    def as_object(self, vocabulary: Vocabulary) -> str:
        named = [option[0].as_object(vocabulary) if len(option) == 1 else "" for option in self.options]
        is_list = self.at_least == 1 and all(named)
        return " or ".join(name.removesuffix(OR_A_KIND) for name in named) if is_list else ""

    def witnesses(self, node: int, witness: Witness) -> Iterator[Triple]:
        passed = (option for option in self.options if passing(witness.at(node), option)[0])
        for option in islice(passed, self.at_least):
            yield from witnesses_of(option, node, witness)


@dataclass(frozen=True)
class Called(NodeTest):
    """The node passes the tests that define a class, and is shown by that name."""

    name: str
    tests: Tests
    is_class = True

    def parts(self) -> Iterable[NodeTest]:
        return self.tests

    def passing(self, nodes: Nodes) -> np.ndarray:
        return passing(nodes, self.tests)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return patterns_of(self.tests, node, writer)

    def words(self, names: TermNames) -> str:
        return self.name

    def clause(self, vocabulary: Vocabulary) -> Clause:
        return Clause("is", with_article(common_noun(self.name)))

    def as_object(self, vocabulary: Vocabulary) -> str:
        return self.name

    def witnesses(self, node: int, witness: Witness) -> Iterable[Triple]:
        return witnesses_of(self.tests, node, witness)


@dataclass(frozen=True)
class Fails(NodeTest):
    """The node does not pass all of these tests."""

    tests: Tests

    def parts(self) -> Iterable[NodeTest]:
        return self.tests

    def passing(self, nodes: Nodes) -> np.ndarray:
        return ~passing(nodes, self.tests)

    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return (sparql.Filter(sparql.negation(sparql.Exists(sparql.Group(patterns_of(self.tests, node, writer))))),)

    def words(self, names: TermNames) -> str:
        return f"not ({words_of(self.tests, names)})"

    def clause(self, vocabulary: Vocabulary) -> Clause:
        shown = [test for test in self.tests if test.is_shown]
        if len(shown) == 1:
            return shown[0].clause(vocabulary).denied()
        return Clause("does not meet", f"({_all_of(self.tests, vocabulary)})")


def _all_of(tests: Tests, vocabulary: Vocabulary) -> str:
    return " and ".join(str(test.clause(vocabulary)) for test in tests if test.is_shown)


def near_misses(feature: Feature) -> list[PathFeature]:
    """For a path to nodes with several tests, return the counts of those that pass all, all but one and all but two."""
    if not isinstance(feature, PathFeature) or feature.aggregate not in ("exists", "count") or not feature.steps:
        return []
    last = feature.steps[-1]
    tests = _spelt_out(last.where)
    if len(tests) < 2:
        return []
    counted = feature.name if feature.aggregate == "count" else f"count({feature.name.removesuffix(' exists')})"
    found = [PathFeature(feature.steps, "count", name=counted, needs=feature.needs)]
    called = last.where[0].name if isinstance(last.where[0], Called) and not last.where[1:] else ""
    for missed in range(1, min(_MOST_MISSED, len(tests) - 2) + 1):
        step = replace(last, where=(Either(tuple((test,) for test in tests), len(tests) - missed, called),))
        name = f"{counted[:-1]}, but for at most {missed} of its {len(tests)} conditions)"
        found.append(PathFeature((*feature.steps[:-1], step), "count", name=name, needs=feature.needs))
    return found


def _spelt_out(tests: tuple[NodeTest, ...]) -> tuple[NodeTest, ...]:
    """Return the tests, with a defined class replaced by its longest definition."""
    match tests:
        case (Called(_, (Either(options, 1),)),):
            return max(map(_spelt_out, options), key=len)
        case (Called(_, inner),):
            return _spelt_out(inner)
    return tests
