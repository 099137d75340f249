"""Conditions as SPARQL expressions that never fail. Kleene's logic takes two of them: surely true, surely false."""

from collections.abc import Iterator

from semkb.features.feature import OPERATORS, Feature
from semkb.features.paths.sparql import moment_term
from semkb.models.exporting.measures import seconds
from semkb.models.exporting.syntax import OPPOSITE, Lines, Value, chain, comment, first_of, greatest, number, text_term
from semkb.models.exporting.values import ValueWriter
from semkb.models.weighted import FARTHEST, Input, Scaled
from semkb.rules.conditions import (
    Among,
    Compare,
    Condition,
    Holds,
    Missing,
    Not,
    RuleFeature,
    Unknown,
    alternatives,
    needed,
)

_YES, _NO = "(1 = 1)", "(1 = 0)"
# Deeper expressions exhaust the parsers of some engines, so their parts get variables.
_DEEPEST = 2


class Scope:
    """Collects the patterns and variables that some expressions about `?entity` need."""

    def __init__(self, writer: ValueWriter, numbers: Iterator[int]) -> None:
        self.writer, self.numbers = writer, numbers
        self._patterns: Lines = []
        self._binds: Lines = []
        self._values: dict[Feature, Value] = {}
        self._rules: dict[tuple[Holds, bool], str] = {}

    @property
    def lines(self) -> Lines:
        return [self.writer.population.select, *self._patterns, *self._binds]

    def bind(self, expression: str, stem: str, about: str = "") -> str:
        variable = f"?{stem}{next(self.numbers)}"
        self._binds += [*[comment(about)] * bool(about), f"BIND({expression} AS {variable})"]
        return variable

    def flag(self, condition: Condition, about: str = "", truth: bool = True) -> str:
        """A variable that is 1 where the condition surely has this truth, and else 0."""
        return self.bind(f"IF({self.test(condition, truth)}, 1, 0)", "c", about)

    def input(self, given: Input) -> str:
        if not isinstance(given, Scaled):
            return self.flag(given)
        value = self._value(given.feature, is_compared=False)
        term = seconds(value.term) if given.feature.kind == "date" else value.term
        scaled = f"({term} - {number(given.centre)}) / {number(given.scale)}"
        raw = self.bind(f"IF({value.known}, {scaled}, 0e0)" if value.known else scaled, "x")
        return f"IF(ABS({raw}) > {number(FARTHEST)}, IF({raw} > 0, 1, -1) * {number(FARTHEST)}, {raw})"

    def test(self, condition: Condition, truth: bool = True, depth: int = 0) -> str:
        match condition:
            case Not(part):
                return self.test(part, not truth, depth)
            case Unknown():
                return _NO
            case Holds(head, body):
                if (condition, truth) not in self._rules:
                    self._rules[condition, truth] = self.flag(body, head if truth else f"not {head}", truth)
                return f"{self._rules[condition, truth]} = 1"
            case Missing(feature):
                known = self._value(feature).known or _YES
                return f"!{known}" if truth else known
            case Compare(RuleFeature(body=body, kind="boolean"), symbol, constant):
                outcomes = [each for each in (True, False) if OPERATORS[symbol](float(each), constant) == truth]
                return chain("||", [self.test(body, each, depth) for each in outcomes], _NO)
            case Compare(feature, symbol, str(category)):
                return self._among(feature, [category], (symbol == "=") == truth)
            case Compare(feature, symbol, constant):
                value = self._value(feature)
                bound = (moment_term if feature.kind == "date" else number)(float(constant))
                bound = bound.removesuffix("e0").removesuffix(".0") if feature.kind in ("boolean", "count") else bound
                return _if_known(value, f"{value.term} {symbol if truth else OPPOSITE[symbol]} {bound}")
            case Among(feature, values, others):
                if truth or others is None:
                    return self._among(feature, list(values), truth)
                return self._among(feature, [each for each in others if each not in values], True)
        if depth > _DEEPEST:
            return f"{self.flag(condition, truth=truth)} = 1"
        parts = [self.test(part, truth, depth + 1) for part in condition.parts]
        return _at_least(needed(condition, truth), parts)

    def _among(self, feature: Feature, categories: list[str], truth: bool) -> str:
        value = self._value(feature)
        texts = [text for text, category in value.spellings.items() if category in categories]
        texts += [each for each in categories if each not in value.spellings and each not in value.spellings.values()]
        if not texts:
            return _NO if truth else value.known
        return _if_known(value, f"{value.term} {'IN' if truth else 'NOT IN'} ({', '.join(map(text_term, texts))})")

    def _value(self, feature: Feature, is_compared: bool = True) -> Value:
        if feature not in self._values:
            if isinstance(feature, RuleFeature):
                self._values[feature] = self._of_rule(feature)
            else:
                value = self.writer.value(feature, f"?f{next(self.numbers)}", is_compared=is_compared)
                self._patterns += [
                    comment(feature.name),
                    *(line for line in value.lines if not line.startswith("BIND")),
                ]
                self._binds += [line for line in value.lines if line.startswith("BIND")]
                self._values[feature] = value
        return self._values[feature]

    def _of_rule(self, feature: RuleFeature) -> Value:
        if feature.kind == "boolean":
            holds = self.flag(feature.body, feature.name)
            return Value([], holds, f"({holds} = 1 || {self.test(feature.body, False)})")
        shares = [
            self.bind(
                f"{_count([self.test(part, depth=1) for part in parts])} / {number(len(parts))}", "m", feature.name
            )
            if parts
            else "1e0"
            for parts in alternatives(feature.body)
        ]
        return Value([], self.bind(first_of(*greatest(shares, shares)), "m") if shares[1:] else (*shares, "0e0")[0])


def _if_known(value: Value, test: str) -> str:
    return f"({value.known} && {test})" if value.known else test


def _count(tests: list[str]) -> str:
    return chain("+", [f"IF({test}, 1, 0)" for test in tests], "0")


def _at_least(k: int, tests: list[str]) -> str:
    if k in (1, len(tests)):
        return chain("&&", tests, _YES) if k == len(tests) else chain("||", tests, _NO)
    return f"{_count(tests)} >= {k}"
