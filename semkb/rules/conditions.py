"""Conditions on features, their combinations, and rules."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from semkb.features.feature import OPERATORS, Feature, Operator

Values = Mapping[Feature, np.ndarray]


@dataclass(frozen=True)
class Compare:
    """A feature against a constant: text for a category, else a number (1 for true, seconds for a date)."""

    feature: Feature
    operator: Operator
    value: float | str


@dataclass(frozen=True)
class Missing:
    """The feature has no value. This is never unknown."""

    feature: Feature


@dataclass(frozen=True)
class Among:
    """A category is one of `values`. If `others` is given, a value that is in neither list makes the test unknown."""

    feature: Feature
    values: tuple[str, ...]
    others: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Unknown:
    """Stands for a condition that the data cannot settle."""

    about: str


@dataclass(frozen=True)
class Holds:
    """Another rule's head, with the condition under which it holds."""

    head: str
    body: Condition

    def __hash__(self) -> int:
        # Heads are shared between rules, so hashing each body again would take exponential time.
        return hash(self.head)


@dataclass(frozen=True)
class Not:
    part: Condition


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class AtLeast:
    k: int
    parts: tuple[Condition, ...]


Test = Compare | Missing | Among | Unknown | Holds
Condition = Compare | Missing | Among | Unknown | Holds | Not | AllOf | AnyOf | AtLeast
ALWAYS, NEVER = AllOf(()), AnyOf(())


@dataclass(frozen=True)
class Rule:
    """The head holds where the body is true. If `necessary`, the body holds for all that have the head."""

    head: str
    body: Condition
    name: str = ""
    necessary: bool = False


@dataclass(frozen=True)
class RuleFeature(Feature):
    """Whether an expert's rule holds or, as a number, its graded match: the share of its parts that hold."""

    body: Condition
    cost: float = field(default=0.0, compare=False)

    @property
    def is_share(self) -> bool:
        return self.kind != "boolean"

    @property
    def complexity(self) -> float:
        return self.cost


def parts_of(condition: Condition) -> tuple[Condition, ...]:
    if isinstance(condition, AllOf | AnyOf | AtLeast):
        return condition.parts
    return (condition.part,) if isinstance(condition, Not) else ()


def body_of(condition: Condition) -> Condition:
    """Return the body behind a reference to a rule, or any other condition itself."""
    return body_of(condition.body) if isinstance(condition, Holds) else condition


def needed(condition: AllOf | AnyOf | AtLeast, truth: bool = True) -> int:
    """Return how many parts must hold for the condition to hold or, with `truth` False, fail for it to fail."""
    n_parts = len(condition.parts)
    least = condition.k if isinstance(condition, AtLeast) else n_parts if isinstance(condition, AllOf) else 1
    return least if truth else n_parts - least + 1


def at_least(k: int, parts: Iterable[Condition]) -> Condition:
    """Return the simplest condition which says that at least `k` of the parts hold."""
    given = list(parts)
    kept = tuple(part for part in given if part not in (ALWAYS, NEVER))
    k -= given.count(ALWAYS)
    if k <= 0 or k > len(kept):
        return ALWAYS if k <= 0 else NEVER
    if 1 < k < len(kept):
        return AtLeast(k, kept)
    kind = AllOf if k == len(kept) else AnyOf
    flat = tuple(dict.fromkeys(each for part in kept for each in (parts_of(part) if type(part) is kind else (part,))))
    return kept[0] if len(kept) == 1 else flat[0] if len(flat) == 1 else kind(flat)


def all_of(parts: Iterable[Condition]) -> Condition:
    return at_least(len(given := list(parts)), given)


def any_of(parts: Iterable[Condition]) -> Condition:
    return at_least(1, parts)


def negated(condition: Condition) -> Condition:
    if condition in (ALWAYS, NEVER):
        return NEVER if condition == ALWAYS else ALWAYS
    return condition.part if isinstance(condition, Not) else Not(condition)


def alternatives(condition: Condition) -> list[tuple[Condition, ...]]:
    """Return the parts that a graded match counts, for each way in which the condition can hold."""
    if isinstance(condition, Holds):
        return alternatives(condition.body)
    if isinstance(condition, AnyOf):
        return [parts for each in condition.parts for parts in alternatives(each)]
    return [condition.parts if isinstance(condition, AllOf | AtLeast) else (condition,)]


def atomic_tests(condition: Condition) -> Iterator[Test]:
    """Yield the tests that a reader sees. A reference to an expert's rule counts as one."""
    if isinstance(condition, Test):
        yield condition
    for part in parts_of(condition):
        yield from atomic_tests(part)


def descendants(conditions: Iterable[Condition]) -> Iterator[Condition]:
    """Yield the conditions and all conditions inside them, those of other rules included, each once."""
    seen: dict[int, Condition] = {}
    pending = list(conditions)[::-1]
    while pending:
        if id(condition := pending.pop()) not in seen:
            seen[id(condition)] = condition
            yield condition
            inner = condition if isinstance(condition, Holds) else getattr(condition, "feature", None)
            pending += [inner.body] if isinstance(inner, Holds | RuleFeature) else parts_of(condition)[::-1]


def features_in(conditions: Iterable[Condition]) -> list[Feature]:
    """Return the features that must be computed from the data to evaluate the conditions."""
    found = (each.feature for each in descendants(conditions) if isinstance(each, Compare | Missing | Among))
    return list(dict.fromkeys(feature for feature in found if not isinstance(feature, RuleFeature)))


def conjunction(parts: tuple[Condition, ...]) -> Condition:
    """Join the parts with "and", leaving out each bound that a tighter one on the same feature implies."""
    kept = tuple(part for part in dict.fromkeys(parts) if not any(_is_tighter(other, part) for other in parts))
    return kept[0] if len(kept) == 1 else AllOf(kept)


def _is_tighter(one: Condition, other: Condition) -> bool:
    return (
        isinstance(one, Compare)
        and isinstance(other, Compare)
        and one.operator == other.operator
        and one.operator not in ("=", "!=")
        and one.feature == other.feature
        and one.value != other.value
        and bool(OPERATORS[one.operator](one.value, other.value))
    )
