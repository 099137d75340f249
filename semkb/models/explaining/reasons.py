"""Evaluates conditions for one row, and turns each into a `Reason`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from semkb.features.feature import OPERATORS, Feature
from semkb.models.explaining.explanation import Fact, Reason
from semkb.models.wording.conditions import condition_text, quantity_text
from semkb.models.wording.quantities import UPPER, bounds_of, rounded_text
from semkb.models.wording.rule_titles import RuleTitles
from semkb.rules import conditions
from semkb.rules.conditions import Among, Compare, Condition, Holds, Missing, Not, RuleFeature, Values, alternatives
from semkb.rules.truth import Evaluator

FactsOf = Callable[[Feature], tuple[tuple[Fact, ...], int]]
_MOST_OPENED = 200


class Reasons:
    """Makes reasons for the one row in `values`. Each expands the rules that it refers to, up to a limit."""

    def __init__(self, values: Values, facts_of: FactsOf, titles: RuleTitles) -> None:
        self.values, self.evaluator, self._facts_of = values, Evaluator(values, 1), facts_of
        self._titles, self._opened = titles, 0

    def fires(self, condition: Condition) -> bool:
        return bool(self.evaluator.fires(condition)[0])

    def of(self, condition: Condition, weight: float | None = None) -> Reason:
        self._opened = 0
        return replace(self._reason(condition), weight=weight)

    def lacking(self, condition: Condition) -> Reason:
        """Return the reason for a condition that does not hold, with only those of its parts that are in the way."""
        reason, wanted = self.of(condition), not isinstance(condition, Not)
        test = bounds[-1] if (bounds := bounds_of(condition)) else condition
        if isinstance(test, Compare) and isinstance(test.feature, RuleFeature):
            is_exact, share = test.feature.kind == "boolean", self.evaluator.values(test.feature)[0]
            is_too_high = test.operator in UPPER and share >= test.value
            wanted = bool(OPERATORS[test.operator](1, test.value)) if is_exact else not is_too_high
        return replace(reason, parts=tuple(part for part in reason.parts if part.holds is not wanted))

    def of_feature(self, feature: Feature, holds: bool | None = None) -> Reason:
        self._opened = 0
        return self._of_feature(feature, quantity_text(feature, self._titles), holds, ())

    def _of_feature(self, feature: Feature, text: str, holds: bool | None, tests: Sequence[Compare]) -> Reason:
        if isinstance(feature, RuleFeature):
            return self._of_rule(feature.body, text, holds)
        return Reason(text, holds, self._value(feature, tests), None, *self._facts_of(feature))

    def of_rule(self, body: Condition, name: str) -> Reason:
        self._opened = 0
        return self._of_rule(body, name, self.truth(body))

    def truth(self, condition: Condition) -> bool | None:
        return (False, None, True)[self.evaluator.truth(condition)[0]]

    def _reason(self, condition: Condition) -> Reason:
        text, holds = condition_text(condition, self._titles), self.truth(condition)
        if isinstance(condition, Not):
            inner = self._reason(condition.part)
            return replace(inner, condition=text, holds=holds)
        if band := bounds_of(condition):
            return self._of_feature(band[0].feature, text, holds, band)
        if isinstance(condition, Compare | Missing | Among):
            return self._of_feature(condition.feature, text, holds, [condition] if type(condition) is Compare else [])
        if isinstance(condition, Holds):
            return self._of_rule(condition.body, text, holds)
        return Reason(text, holds, parts=tuple(map(self._reason, conditions.parts_of(condition))))

    def _of_rule(self, body: Condition, text: str, holds: bool | None) -> Reason:
        """Return a reason whose parts are the rule's alternative that holds, or else the one that comes nearest."""
        options = alternatives(body)
        ways = [(parts, sum(map(self.fires, parts))) for parts in options]
        parts, met = max(ways, key=lambda way: way[1] / len(way[0]) if way[0] else 1, default=((), 0))
        value = f"{met} of {len(parts)} conditions hold" if len(parts) > 1 else ""
        if len(options) > 1:
            value = f"{value} in the best of {len(options)} alternatives" if value else f"{len(options)} alternatives"
        self._opened += 1
        return Reason(text, holds, value, parts=tuple(map(self._reason, parts)) if self._opened <= _MOST_OPENED else ())

    def _value(self, feature: Feature, tests: Sequence[Compare]) -> str:
        value = self.values[feature][0]
        if pd.isna(value):
            return "no value"
        if feature.kind == "boolean":
            return ""
        if feature.kind == "category":
            return f"it is {value}"
        return f"it is {rounded_text(feature, value, (float(test.value) for test in tests))}"
