"""Settles a SPARQL pattern that computes with a row's numbers, on all rows at once.

SPARQL mixes integers, decimals and doubles, so each number here is an interval that holds SPARQL's. A row whose
intervals are too close to call, or on which SPARQL may meet an error, stays open for the engine. Results are equal.
"""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from semkb import sparql
from semkb.graph.closure.engine import Inference, as_patterns
from semkb.graph.comparisons import AS_NUMBER, BY_VALUE
from semkb.sparql.functions import MATH
from semkb.sparql.terms import BARE_FORMS
from semkb.vocabulary import XSD

NO, OPEN, YES = 0, 1, 2
# Past this size SPARQL's integers and decimals may overflow.
_LARGEST = 1e15
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-14, 1e-17
_TYPES = (XSD + "integer", XSD + "decimal", XSD + "double")  # each may also be written as those before it
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}

Interval = tuple[Any, Any]
"""The least and the greatest that each row's number can be; NaN if that is not known."""
Scope = dict[sparql.Node, Interval]


class _Unsupported(Exception):
    pass


def verdicts(
    where: sparql.Patterns, rules: Sequence[Inference], columns: Mapping[str, Sequence[np.ndarray | None]], n_rows: int
) -> np.ndarray:
    """Return `NO`, `OPEN` or `YES` for each row. `columns` has each property's columns, or None if not numbers."""
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_Evaluator(rules, columns).matches(where, sparql.ENTITY, {}), n_rows)
    except _Unsupported, RecursionError:
        return np.full(n_rows, OPEN)


class _Evaluator:
    def __init__(self, rules: Sequence[Inference], columns: Mapping[str, Sequence[np.ndarray | None]]) -> None:
        self.rules, self.columns = rules, columns
        self._values: dict[str, tuple[Any, Interval]] = {}

    def matches(self, where: sparql.Patterns, row: sparql.Node, scope: Scope) -> Any:
        """Return whether the patterns match, and add the variables that they bind to `scope`."""
        truth: Any = YES
        for pattern in sorted(where, key=lambda pattern: isinstance(pattern, sparql.Filter)):
            match pattern:
                case sparql.Triple(subject, sparql.Iri(iri), sparql.Variable() as value) if (
                    subject == row != value and value not in scope
                ):
                    is_present, scope[value] = self._property(iri)
                    truth = np.minimum(truth, is_present)
                case sparql.Bind(expression, variable) if variable not in scope:
                    scope[variable] = _number(expression, scope)
                case sparql.Filter(test):
                    truth = np.minimum(truth, self._test(test, row, scope))
                case _:
                    raise _Unsupported
        return truth

    def _property(self, iri: str) -> tuple[Any, Interval]:
        """Return whether the row has a value, and which, where a single column or rule gives it."""
        if iri not in self._values:
            columns = self.columns.get(iri, ())
            givers = [(rule, fact) for rule in self.rules for fact in rule.head if fact[1] == f"<{iri}>"]
            if len(columns) + len(givers) != 1:
                raise _Unsupported
            self._values[iri] = self._derived(*givers[0]) if givers else _stated(columns[0])
        return self._values[iri]

    def _derived(self, rule: Inference, fact: tuple[str, str, str]) -> tuple[Any, Interval]:
        subject, _, value = fact
        if not subject.startswith("?") or not value.startswith("?") or not rule.triples:
            raise _Unsupported
        scope: Scope = {}
        body = as_patterns(rule.triples) + sparql.parse_patterns(rule.rest)
        # Without the rule itself, so that recursion finds no giver.
        others = _Evaluator([each for each in self.rules if each is not rule], {**self.columns, fact[1][1:-1]: ()})
        others._values = self._values
        return others.matches(body, sparql.term(subject), scope), _number(sparql.term(value), scope)

    def _test(self, test: sparql.Node, row: sparql.Node, scope: Scope) -> Any:
        match test:
            case sparql.Operation("&&" | "||" as operator, parts):
                truths = (self._test(part, row, scope) for part in parts)
                return reduce(np.minimum if operator == "&&" else np.maximum, truths)
            case sparql.Operation("!", (part,)):
                return YES - self._test(part, row, scope)
            case sparql.Call("COALESCE", (first, *_)):
                return self._test(first, row, scope)
            case sparql.Call("IF", (is_numeric, if_so, _)):
                return np.where(self._test(is_numeric, row, scope) == YES, self._test(if_so, row, scope), OPEN)
            case sparql.Call(function, (one, sparql.Literal(operator), other)) if function == BY_VALUE:
                return self._test(sparql.Operation(operator, (one, other)), row, scope)
            case sparql.Exists(group, False):
                return self.matches(group.patterns, row, dict(scope))
            case sparql.Call("BOUND" | "ISNUMERIC", (value,)):
                return np.where(np.isnan(_number(value, scope)[0]), OPEN, YES)
            case sparql.Operation("<" | "<=" | ">" | ">=" | "=" | "!=" as operator, (one, other)):
                left, right = _number(one, scope), _number(other, scope)
                if_less, if_greater = (YES if operator[0] in signs else NO for signs in ("<!", ">!"))
                return np.where(left[1] < right[0], if_less, np.where(left[0] > right[1], if_greater, OPEN))
        raise _Unsupported


def _stated(column: np.ndarray | None) -> tuple[Any, Interval]:
    if column is None:
        raise _Unsupported
    numbers = np.where(abs(column) < _LARGEST, column, np.nan)
    return np.where(np.isnan(column), NO, YES), (numbers, numbers)


def _number(node: sparql.Node, scope: Scope) -> Interval:
    match node:
        case sparql.Variable() if node in scope:
            return scope[node]
        case sparql.Literal(text, datatype) if datatype in _TYPES:
            is_valid = any(BARE_FORMS[each].fullmatch(text) for each in _TYPES[: _TYPES.index(datatype) + 1])
            value = np.float64(text if is_valid else np.nan)
            return (value, value) if abs(value) < _LARGEST and Decimal(text) == int(value) else _widened(value, value)
        case sparql.Operation("+" | "-" | "*" | "/" as sign, (first, *others)) if others:
            result = _number(first, scope)
            for operand in (_number(each, scope) for each in others):
                result = _over(_OPERATIONS[sign], result, _off_zero(operand) if sign == "/" else operand)
            return result
        case sparql.Call("COALESCE", (first, *_)):
            # What follows is the same sum in doubles, for where decimals give none.
            return _number(first, scope)
        case sparql.Call(function, (given,)) if function == AS_NUMBER:
            return _number(given, scope)
        case sparql.Call("ABS", (given,)):
            return _over(lambda x, _: abs(x), _off_zero(_number(given, scope)), (0, 0))
        case sparql.Call(sparql.Iri(iri), (base, exponent)) if iri == MATH + "pow":
            return _over(np.power, _off_zero(_number(base, scope)), _number(exponent, scope))
        case sparql.Call(sparql.Iri(iri), (sparql.Call("STR", (given,)) | given,)) if iri == XSD + "double":
            return _widened(*_number(given, scope))
    raise _Unsupported


def _over(operation: Callable[[Any, Any], Any], one: Interval, other: Interval) -> Interval:
    """Apply an operation to two intervals. Within them, it must rise or fall with each operand."""
    corners = [operation(x, y) for x in one for y in other]
    low, high = reduce(np.minimum, corners), reduce(np.maximum, corners)
    # NaN to the power of 0 is 1.
    return _widened(np.where(np.isnan(one[0] + other[0]), np.nan, low), high)


def _off_zero(interval: Interval) -> Interval:
    low, high = interval
    is_off = (low > 0) | (high < 0)
    return np.where(is_off, low, np.nan), np.where(is_off, high, np.nan)


def _widened(low: Any, high: Any) -> Interval:
    size = np.maximum(abs(low), abs(high))
    error = np.where(size < _LARGEST, size * _RELATIVE_ERROR + _ABSOLUTE_ERROR, np.nan)
    return low - error, high + error
