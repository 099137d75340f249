"""Conditions on features, their combinations, and rules. Truth has three values, as in Kleene's logic."""

import operator
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from semkb.features.feature import Feature

FALSE, UNKNOWN, TRUE = np.int8(0), np.int8(1), np.int8(2)
Operator = Literal["<", "<=", ">", ">=", "=", "!="]
Values = Mapping[Feature, np.ndarray]

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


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
class Not:
    part: "Condition"


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AtLeast:
    k: int
    parts: tuple["Condition", ...]


Test = Compare | Missing
Condition = Compare | Missing | Not | AllOf | AnyOf | AtLeast


@dataclass(frozen=True)
class Rule:
    """The head holds where the body is true. An unknown body does not fire."""

    head: str
    body: Condition
    name: str = ""


def truth(condition: Condition, values: Values, n_rows: int) -> np.ndarray:
    """`FALSE`, `UNKNOWN` or `TRUE` for each row."""
    match condition:
        case Compare(feature, symbol, value):
            column = values[feature]
            return np.where(pd.isna(column), UNKNOWN, _OPERATORS[symbol](column, value) * TRUE)
        case Missing(feature):
            return pd.isna(values[feature]) * TRUE
        case Not(part):
            return TRUE - truth(part, values, n_rows)
    needed = (
        condition.k if isinstance(condition, AtLeast) else len(condition.parts) if isinstance(condition, AllOf) else 1
    )
    surely, possibly = np.zeros((2, n_rows), dtype=np.int32)
    for part in condition.parts:
        result = truth(part, values, n_rows)
        surely += result == TRUE
        possibly += result != FALSE
    return (surely >= needed).astype(np.int8) + (possibly >= needed)


def fires(condition: Condition, values: Values, n_rows: int) -> np.ndarray:
    return truth(condition, values, n_rows) == TRUE


def atomic_tests(condition: Condition) -> Iterator[Test]:
    if isinstance(condition, Compare | Missing):
        yield condition
    else:
        for part in (condition.part,) if isinstance(condition, Not) else condition.parts:
            yield from atomic_tests(part)


def conjunction(parts: tuple[Condition, ...]) -> Condition:
    """All the parts, less each bound that a tighter one on the same feature implies."""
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
        and bool(_OPERATORS[one.operator](one.value, other.value))
    )
