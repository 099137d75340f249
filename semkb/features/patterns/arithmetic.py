"""Settles a SPARQL pattern that computes with a row's numbers, on all rows at once.

SPARQL mixes integers, decimals and doubles, so each number here is an interval that holds SPARQL's. A row whose
intervals are too close to call, or on which SPARQL may meet an error, stays open for the engine. Results are equal.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from rdflib import Literal, URIRef, Variable
from rdflib.plugins.sparql import prepareQuery

from semkb.graph.closure.engine import Inference
from semkb.sparql.functions import MATH
from semkb.vocabulary import PREFIXES, XSD

NO, OPEN, YES = 0, 1, 2
# Past this size SPARQL's integers and decimals may overflow.
_LARGEST = 1e15
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-14, 1e-17
_TYPES = {XSD + "integer", XSD + "decimal", XSD + "double"}
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}

Interval = tuple[Any, Any]
"""The least and the greatest that each row's number can be; NaN if that is not known."""
Scope = dict[Variable, Interval]


class _Unsupported(Exception):
    pass


def verdicts(
    pattern: str, rules: Sequence[Inference], columns: Mapping[str, Sequence[np.ndarray | None]], n_rows: int
) -> np.ndarray:
    """`NO`, `OPEN` or `YES` for each row. `columns` gives each property's columns, None for one without numbers."""
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_Rows(rules, columns).matches(_algebra(pattern), Variable("entity"), {}), n_rows)
    except (_Unsupported, RecursionError):
        return np.full(n_rows, OPEN)


@lru_cache(1024)
def _algebra(pattern: str) -> Any:
    try:
        return prepareQuery(f"SELECT * {{ {pattern} }}", PREFIXES).algebra.p.p
    except Exception as error:  # rdflib raises no narrower type, and the engine will say what is wrong
        raise _Unsupported from error


class _Rows:
    def __init__(self, rules: Sequence[Inference], columns: Mapping[str, Sequence[np.ndarray | None]]) -> None:
        self.rules, self.columns = rules, columns
        self._values: dict[str, tuple[Any, Interval]] = {}

    def matches(self, node: Any, row: Variable, scope: Scope) -> Any:
        """Adds the variables that the pattern binds to `scope`."""
        match node.name:
            case "BGP":
                truth = YES
                for subject, iri, value in node.triples:
                    is_new = isinstance(value, Variable) and value != row and value not in scope
                    if subject != row or not isinstance(iri, URIRef) or not is_new:
                        raise _Unsupported
                    is_present, scope[value] = self._property(str(iri))
                    truth = np.minimum(truth, is_present)
                return truth
            case "Join" if node.p1.name == node.p2.name == "BGP":
                return np.minimum(self.matches(node.p1, row, scope), self.matches(node.p2, row, scope))
            case "Extend" if node.var not in scope:
                truth = self.matches(node.p, row, scope)
                scope[node.var] = _number(node.expr, scope)
                return truth
            case "Filter":
                return np.minimum(self.matches(node.p, row, scope), self._test(node.expr, row, scope))
        raise _Unsupported

    def _property(self, iri: str) -> tuple[Any, Interval]:
        """Whether the row has a value, and which, where a single column or rule gives it."""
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
        body = " ".join([*(f"{' '.join(triple)} ." for triple in rule.triples), rule.rest])
        # Without the rule itself, so that recursion finds no giver.
        others = _Rows([each for each in self.rules if each is not rule], {**self.columns, fact[1][1:-1]: ()})
        others._values = self._values
        return others.matches(_algebra(body), Variable(subject), scope), _number(Variable(value), scope)

    def _test(self, node: Any, row: Variable, scope: Scope) -> Any:
        match getattr(node, "name", None):
            case "ConditionalAndExpression" | "ConditionalOrExpression":
                parts = (self._test(part, row, scope) for part in (node.expr, *node.other))
                return reduce(np.minimum if "And" in node.name else np.maximum, parts)
            case "UnaryNot":
                return YES - self._test(node.expr, row, scope)
            case "Builtin_COALESCE":
                return self._test(node.arg[0], row, scope)
            case "Builtin_EXISTS":
                return self.matches(node.graph, row, dict(scope))
            case "Builtin_BOUND" | "Builtin_isNUMERIC":
                return np.where(np.isnan(_number(node.arg, scope)[0]), OPEN, YES)
            case "RelationalExpression" if node.op in ("<", "<=", ">", ">=", "=", "!="):
                left, right = _number(node.expr, scope), _number(node.other, scope)
                if_less, if_greater = (YES if node.op[0] in signs else NO for signs in ("<!", ">!"))
                return np.where(left[1] < right[0], if_less, np.where(left[0] > right[1], if_greater, OPEN))
        raise _Unsupported


def _stated(column: np.ndarray | None) -> tuple[Any, Interval]:
    if column is None:
        raise _Unsupported
    numbers = np.where(abs(column) < _LARGEST, column, np.nan)
    return np.where(np.isnan(column), NO, YES), (numbers, numbers)


def _number(node: Any, scope: Scope) -> Interval:
    if isinstance(node, Variable) and node in scope:
        return scope[node]
    if isinstance(node, Literal) and str(node.datatype) in _TYPES:
        value = np.float64(np.nan if node.ill_typed else str(node))
        return (value, value) if abs(value) < _LARGEST and node.value == int(value) else _widened(value, value)
    match getattr(node, "name", None):
        case "AdditiveExpression" | "MultiplicativeExpression":
            result = _number(node.expr, scope)
            for sign, operand in zip(node.op, (_number(each, scope) for each in node.other), strict=True):
                result = _over(_OPERATIONS[sign], result, _off_zero(operand) if sign == "/" else operand)
            return result
        case "Builtin_COALESCE":
            # What follows is the same sum in doubles, for where decimals give none.
            return _number(node.arg[0], scope)
        case "Builtin_ABS":
            return _over(lambda x, _: abs(x), _off_zero(_number(node.arg, scope)), (0, 0))
        case "Function" if str(node.iri) == MATH + "pow" and len(node.expr or ()) == 2:
            return _over(np.power, _off_zero(_number(node.expr[0], scope)), _number(node.expr[1], scope))
        case "Function" if str(node.iri) == XSD + "double" and len(node.expr or ()) == 1:
            (given,) = node.expr
            return _widened(*_number(given.arg if getattr(given, "name", None) == "Builtin_STR" else given, scope))
    raise _Unsupported


def _over(operation: Callable[[Any, Any], Any], one: Interval, other: Interval) -> Interval:
    """The operation must rise or fall with each operand, within their intervals."""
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
