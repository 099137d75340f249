"""Features that follow a path through the graph, and the tests on the nodes along it."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from semkb.features.feature import Feature, Kind, Operator

Aggregate = Literal["exists", "count", "min", "max", "mean", "sum", "earliest", "latest"]
NUMBER_AGGREGATES: tuple[Aggregate, ...] = ("mean", "min", "max", "sum")
DATE_AGGREGATES: tuple[Aggregate, ...] = ("earliest", "latest")
_IRI = r'<[^\x00-\x20<>"{}|^`\\]*>'
_TERM = re.compile(rf'{_IRI}|"(?:[^"\\\n\r]|\\[tbnrf"\\]|\\u00[017][0-9A-F]|\\uFFF[EF])*+"(?:@[\w-]+|\^\^{_IRI})?')
_KINDS: dict[str, Kind] = {"exists": "boolean", "count": "count", "earliest": "date", "latest": "date"}


@dataclass(frozen=True)
class IsA:
    """The node has this class, or a subclass of it, as its type."""

    iri: str


@dataclass(frozen=True)
class Is:
    """The node is this IRI or literal, spelt as in N-Triples."""

    term: str

    def __post_init__(self) -> None:
        # The term goes into queries as it is, and may come from a model file.
        if not _TERM.fullmatch(self.term):
            raise ValueError(f"{self.term!r} is not an IRI or a literal")


@dataclass(frozen=True)
class NoneOf:
    """The node is none of these IRIs."""

    iris: tuple[str, ...]


@dataclass(frozen=True)
class Contains:
    """The node is text that, in lower case, contains this word."""

    word: str


@dataclass(frozen=True)
class Within:
    """The node is a number, or a date in seconds since 1970, that compares so with the value."""

    operator: Operator
    value: float
    is_date: bool = False


@dataclass(frozen=True)
class Has:
    """The step leads from the node to at least so many others."""

    step: "Step"
    at_least: int = 1


@dataclass(frozen=True)
class Either:
    """The node passes every test of at least so many of the options."""

    options: tuple[tuple["NodeTest", ...], ...]
    at_least: int = 1


@dataclass(frozen=True)
class Called:
    """The node passes the tests that define a class, and is shown by that name."""

    name: str
    tests: tuple["NodeTest", ...]


@dataclass(frozen=True)
class Fails:
    """The node does not pass all of these tests."""

    tests: tuple["NodeTest", ...]


NodeTest = IsA | Is | NoneOf | Contains | Within | Has | Either | Called | Fails


@dataclass(frozen=True)
class Step:
    """One move along a property, to the nodes that pass every test in `where`."""

    property: str
    inverse: bool = False
    transitive: bool = False
    where: tuple[NodeTest, ...] = ()

    def bare(self) -> "Step":
        return Step(self.property, self.inverse, self.transitive) if self.where else self

    def requiring(self, test: NodeTest) -> "Step":
        return replace(self, where=(*self.where, test))


Path = tuple[Step, ...]


def narrowed(path: Path, test: NodeTest) -> Path:
    """The path with one more test on the nodes at its end."""
    return (*path[:-1], path[-1].requiring(test))


@dataclass(frozen=True)
class Merging:
    """Whether nodes joined by `owl:sameAs` are one node, and the groups of properties that are one property."""

    same_as: bool = False
    properties: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class PathFeature(Feature):
    """A test or an aggregate over what a path reaches from an entity.

    `exists` and `count` look at the distinct nodes at the end of the path, and are never unknown. The
    other aggregates run over distinct (last node, value) pairs, and are unknown where there is none.
    `start` holds tests on the entity itself. `single` says that no training entity had two values, so
    the name leaves the aggregate out. With `merging`, the path runs through the merged graph. A `mined`
    feature also follows what a later graph asks to be merged.
    """

    steps: Path
    aggregate: Aggregate = "exists"
    start: tuple[NodeTest, ...] = ()
    single: bool = field(default=False, compare=False)
    merging: Merging | None = None
    mined: bool = field(default=False, compare=False)
    kind: Kind = field(init=False, default="number", compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", _KINDS.get(self.aggregate, "number"))

    @property
    def complexity(self) -> float:
        way = sum(1 + len(step.where) for step in self.steps[:-1])
        nested = sum(isinstance(test, Has) for step in self.steps[-1:] for test in step.where)
        return way + nested + 0.5 * (self.aggregate == "count")

    @property
    def sparql(self) -> str:
        """A SELECT of `?entity` and `?value`. An entity without a row is false, 0 or unknown."""
        from semkb.features.paths.sparql import feature_query

        return feature_query(self)
