"""How an exported query gets a feature's value for `?entity`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from semkb import sparql
from semkb.errors import InputError
from semkb.graph.comparisons import MEASURE
from semkb.sparql.portable import is_counted

AGGREGATORS = {"min": "MIN", "max": "MAX", "mean": "AVG", "sum": "SUM", "earliest": "MIN", "latest": "MAX"}


class NotExportable(InputError):
    def __init__(self, name: str, why: str) -> None:
        super().__init__(f"The feature {name!r} cannot be exported: {why}")


@dataclass(frozen=True)
class Value:
    """A feature's value in a query.

    The `patterns` follow those that bind `?entity`. `term` is the value, which is text for a category. It is an error
    where the test `known` is false; that test never fails, and is None if there always is a value. `spellings` maps
    each text that the store has for a category to that category.
    """

    patterns: sparql.Patterns
    term: sparql.Expression
    known: sparql.Expression | None = None
    spellings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Population:
    """The entities to predict. The `anchor` narrows a feature's pattern to them, if that saves work."""

    patterns: sparql.Patterns
    narrows: bool = True

    @property
    def select(self) -> sparql.Select:
        return sparql.Select((sparql.ENTITY,), sparql.Group(self.patterns), distinct=True)

    @property
    def anchor(self) -> sparql.Patterns:
        return (self.select,) if self.narrows else ()


@dataclass(frozen=True)
class Slot:
    """The place of one feature in a query: its entities, and its variable, after which any others are named.

    `is_compared` says that the value meets a threshold, so that its last digits matter.
    """

    population: Population
    variable: sparql.Variable
    is_compared: bool = True

    def helper(self, suffix: str) -> sparql.Variable:
        return sparql.Variable(f"{self.variable.name}_{suffix}")


def per_entity(aggregates: Mapping[sparql.Variable, sparql.Expression], where: sparql.Patterns) -> sparql.Patterns:
    """Return the pattern that binds each variable to its aggregate, for the entities that match."""
    columns = [sparql.Bind(aggregate, variable) for variable, aggregate in aggregates.items()]
    template = "OPTIONAL { SELECT ?entity $columns { $where } GROUP BY ?entity }"
    return sparql.patterns(template, columns=columns, where=where)


def any_match(where: sparql.Patterns, name: sparql.Variable) -> Value:
    term = sparql.expression("IF($found, 1, 0)", found=is_counted(name))
    return Value(per_entity({name: sparql.Call("COUNT")}, where), term)


def distinct_count(where: sparql.Patterns, counted: sparql.Variable, name: sparql.Variable) -> Value:
    patterns = per_entity({name: sparql.Call("COUNT", (counted,), distinct=True)}, where)
    return Value(patterns, sparql.expression("COALESCE($name, 0)", name=name))


def aggregated(where: sparql.Patterns, aggregate: str, name: sparql.Variable) -> Value:
    """Aggregate the numbers or dates in `?measure`."""
    patterns = per_entity({name: sparql.Call(AGGREGATORS[aggregate], (MEASURE,))}, where)
    return Value(patterns, name, sparql.Call("BOUND", (name,)))
