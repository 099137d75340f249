"""The steps of a path, their SPARQL, and what every test of a node provides."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from semkb import sparql
from semkb.features.paths.grammar import Clause
from semkb.graph.closure.joins import Triple
from semkb.graph.index import Hop, Nodes, Route
from semkb.graph.interface import View
from semkb.graph.merging import Merging
from semkb.graph.witness import Witness
from semkb.vocabulary import SAME_AS

TermNames = Mapping[str, str]
"""What to call each IRI."""
TermRole = Literal["property", "class", "value"]
ALIASES = sparql.path("(owl:sameAs|^owl:sameAs)*")


@dataclass(frozen=True)
class Vocabulary:
    """What phrases are made of.

    `inverses` names the inverse of each property that has one, and `nouns` the class of all that a hop reaches, where
    that is known. `broad` holds the classes that have subclasses, and `displays` what the text of a code stands for.
    """

    names: TermNames
    inverses: TermNames
    nouns: Mapping[Hop, str]
    broad: Container[str]
    displays: Mapping[str, str]


@dataclass(frozen=True)
class Need:
    """Background knowledge on which a feature rests: one of these steps leads to the IRI, or anywhere if that is "".

    With `after`, only a graph that uses this property needs it.
    """

    steps: tuple[Step, ...]
    iri: str = ""
    after: str = ""

    @classmethod
    def of_kinds(cls, iri: str, upward: Route) -> Need:
        return cls(tuple(map(Step.along, upward)), iri)


class PatternWriter:
    """Writes the edges of a path in SPARQL, through a merged graph if need be.

    With `same_as`, a variable stands for any one IRI of an entity, so each hop and test first goes to the others.
    """

    def __init__(self, merging: Merging | None) -> None:
        self.merging, self.same_as = merging, bool(merging and merging.same_as)
        self.fresh = sparql.fresh_variables("n")

    def edge(self, source: sparql.Variable, hop: Hop, target: sparql.Variable) -> sparql.Triple:
        if hop.inverse and not self.merging:
            source, hop, target = target, hop._replace(inverse=False), source
        if not hop.members:
            way = self._way(hop)
            return sparql.Triple(source, sparql.PathOperation("+", (way,)) if hop.transitive else way, target)
        into, along, out = map(self._way, hop.legs())
        return sparql.Triple(
            source, sparql.PathOperation("/", (into, sparql.PathOperation("*", (along,)), out)), target
        )

    def climb(self, source: sparql.Variable, upward: Route, target: sparql.Term) -> sparql.Triple:
        """Write that the target is the source itself, or that a chain of the hops leads to it."""
        hops = (*upward, Hop(SAME_AS), Hop(SAME_AS, inverse=True)) if self.same_as else upward
        ways = tuple(map(self._property, hops))
        way = sparql.PathOperation("|", ways) if len(ways) > 1 else ways[0]
        return sparql.Triple(source, sparql.PathOperation("*", (way,)), target)

    def _way(self, hop: Hop) -> sparql.Path:
        return sparql.PathOperation("/", (ALIASES, self._property(hop))) if self.same_as else self._property(hop)

    def _property(self, hop: Hop) -> sparql.Path:
        group = next((group for group in (self.merging or Merging()).properties if hop.property in group), ())
        way = sparql.PathOperation("|", tuple(map(sparql.Iri, group))) if group else sparql.Iri(hop.property)
        return sparql.PathOperation("^", (way,)) if hop.inverse else way

    def once_per_entity(
        self, where: sparql.Patterns, node: sparql.Variable, kept: Sequence[sparql.Variable]
    ) -> tuple[sparql.Patterns, sparql.Variable]:
        """Return patterns that keep these variables, and a variable that is the same for all aliases of the node."""
        if not self.same_as:
            return where, node
        template = "{ SELECT $kept (MIN(?alias) AS $least) { $where . $node $aliases ?alias } GROUP BY $kept }"
        least, keys = next(self.fresh), dict.fromkeys([*kept, node])
        return sparql.patterns(template, kept=keys, least=least, where=where, node=node, aliases=ALIASES), least


def not_literal(node: sparql.Variable) -> sparql.Patterns:
    """Return the filter that keeps a step from going back from a literal, which the index does not do either."""
    return sparql.patterns("FILTER(!isLiteral($node))", node=node)


@dataclass(frozen=True)
class NodeTest(ABC):
    """A condition on a node. Each kind is a subclass in a module of its own, which `kinds.py` lists.

    A test that holds other tests or a step names them in `parts`, and then needs no `terms` or `fetch` of its own.
    """

    is_shown: ClassVar[bool] = True
    is_class: ClassVar[bool] = False
    """Whether it reads as a class: "has part *some* Wheel"."""
    is_of_value: ClassVar[bool] = False
    """Whether an explanation shows the values that fail it, when none passes."""
    is_kind: ClassVar[bool] = False
    """Whether it holds for a term and for those below it."""
    binds_node: ClassVar[bool] = False
    """Whether its patterns find the nodes that pass, and do not only check given ones."""

    @property
    def is_of_literal(self) -> bool:
        """Whether only literals can pass."""
        return self.is_of_value

    @abstractmethod
    def passing(self, nodes: Nodes) -> np.ndarray:
        """Mark the nodes that pass."""

    @abstractmethod
    def patterns(self, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        """Return the SPARQL that matches where the node passes."""

    @abstractmethod
    def words(self, names: TermNames) -> str:
        """Return the test as a feature's name shows it. Stored relations know features by these names."""

    @abstractmethod
    def clause(self, vocabulary: Vocabulary) -> Clause:
        """Return the test in plain words, as said of the node."""

    def as_object(self, vocabulary: Vocabulary) -> str:
        """Return the words that stand for a passing node after a verb or a colon, if the test names a term."""
        return ""

    def needs(self) -> Iterator[Need]:
        """Yield the facts of a hierarchy on which the test rests, if a graph has them."""
        for part in self.parts():
            yield from part.needs()

    def witnesses(self, node: int, witness: Witness) -> Iterable[Triple]:
        """Return the triples that make a node pass, beside the one that leads to it."""
        return ()

    def parts(self) -> Iterable[NodeTest | Step]:
        return ()

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        """Yield the IRIs that the test names."""
        for part in self.parts():
            yield from part.terms()

    def fetch(self, route: Route, view: View) -> None:
        """Tell the view what `passing` reads about the nodes at the end of the route."""
        for part in self.parts():
            part.fetch(route, view)


Tests = tuple[NodeTest, ...]


def passing(nodes: Nodes, tests: Iterable[NodeTest]) -> np.ndarray:
    """Mark the nodes that pass all of the tests."""
    passed = np.ones(len(nodes.ids), dtype=bool)
    for test in tests:
        passed &= test.passing(nodes)
    return passed


def patterns_of(tests: Tests, node: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
    return tuple(pattern for test in tests for pattern in test.patterns(node, writer))


def words_of(tests: Iterable[NodeTest], names: TermNames) -> str:
    return " and ".join(test.words(names) for test in tests if test.is_shown)


def witnesses_of(tests: Tests, node: int, witness: Witness) -> list[Triple]:
    return [triple for test in tests for triple in test.witnesses(node, witness)]


@dataclass(frozen=True)
class Step:
    """One hop along a property, to the nodes that pass every test in `where`. `Hop` explains the other fields."""

    property: str
    inverse: bool = False
    transitive: bool = False
    where: Tests = ()
    members: bool = False

    @classmethod
    def along(cls, hop: Hop, where: Tests = ()) -> Step:
        return cls(hop.property, hop.inverse, hop.transitive, where, hop.members)

    def hop(self) -> Hop:
        return Hop(self.property, self.inverse, self.transitive, self.members)

    def bare(self) -> Step:
        return Step.along(self.hop()) if self.where else self

    def requiring(self, test: NodeTest) -> Step:
        return replace(self, where=(*self.where, test))

    def patterns(self, source: sparql.Variable, target: sparql.Variable, writer: PatternWriter) -> sparql.Patterns:
        return writer.edge(source, self.hop(), target), *patterns_of(self.where, target, writer)

    def words(self, names: TermNames) -> str:
        text = f"{'inverse ' if self.inverse else ''}{names[self.property]}{'+' if self.transitive else ''}"
        text += " member" if self.members else ""
        return f"{text} [{tests}]" if (tests := words_of(self.where, names)) else text

    def terms(self) -> Iterator[tuple[str, TermRole]]:
        yield self.property, "property"
        for test in self.where:
            yield from test.terms()

    def needs(self) -> Iterator[Need]:
        for test in self.where:
            yield from test.needs()

    def fetch(self, route: Route, view: View) -> None:
        view.follow(route := (*route, self.hop()))
        for test in self.where:
            test.fetch(route, view)


Path = tuple[Step, ...]


def route_of(path: Path) -> Route:
    return tuple(step.hop() for step in path)


def narrowed(path: Path, test: NodeTest) -> Path:
    """Return the path with one more test on the nodes at its end."""
    return (*path[:-1], path[-1].requiring(test))


def whole_of(path: Path) -> Path:
    """Return the path without its last test. A share is a part of what that reaches."""
    return (*path[:-1], replace(path[-1], where=path[-1].where[:-1]))


def path_words(path: Path, names: TermNames) -> str:
    return " / ".join(step.words(names) for step in path)


def statement_words(path: Path, names: TermNames) -> str:
    """Say that the path leads somewhere."""
    match [test for test in path[-1].where if test.is_shown]:
        case [test] if not any(isinstance(part, Step) for part in test.parts()):
            way = path_words((*path[:-1], path[-1].bare()), names)
            return f"{way} {'some ' if test.is_class else ''}{test.words(names)}"
    return f"{path_words(path, names)} exists"


def trails(start: int, path: Path, witness: Witness) -> list[tuple[int, ...]]:
    """Return the nodes along the path from the start, with one trail for each distinct pair of last two nodes."""
    found: list[tuple[int, ...]] = [(start,)]
    for step in path:
        trail_to = {trail[-1]: trail for trail in reversed(found)}
        nodes = witness.at(*sorted(trail_to))
        matrix, reached = nodes.hop(step.hop())
        rows, columns = matrix.nonzero()
        kept = passing(reached, step.where)[columns]
        pairs = zip(nodes.ids[rows[kept]].tolist(), reached.ids[columns[kept]].tolist(), strict=True)
        found = [(*trail_to[source], target) for source, target in sorted(pairs)]
    return found


def trail_triples(trail: Sequence[int], path: Path, witness: Witness) -> Iterator[Triple]:
    for (source, target), step in zip(pairwise(trail), path, strict=True):
        yield from witness.triples(source, step.hop(), target)
        yield from witnesses_of(step.where, target, witness)
