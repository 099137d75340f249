"""Evaluates conditions for one row, and turns each into a `Reason`."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from semkb.features.feature import Feature
from semkb.graph.scales import measure_text
from semkb.models.explaining.explanation import Fact, Reason
from semkb.models.wording import condition_text
from semkb.rules import conditions
from semkb.rules.conditions import Among, Compare, Condition, Holds, Missing, Not, RuleFeature, Values, alternatives
from semkb.rules.truth import Evaluator

FactsOf = Callable[[Feature], tuple[tuple[Fact, ...], int]]
_MOST_OPENED = 200


class Reasons:
    """Makes reasons for the one row in `values`. Each expands the rules that it refers to, up to a limit."""

    def __init__(self, values: Values, facts_of: FactsOf) -> None:
        self.values, self.evaluator, self._facts_of = values, Evaluator(values, 1), facts_of
        self._opened = 0

    def fires(self, condition: Condition) -> bool:
        return bool(self.evaluator.fires(condition)[0])

    def of(self, condition: Condition, weight: float | None = None) -> Reason:
        self._opened = 0
        return replace(self._reason(condition), weight=weight)

    def of_feature(self, feature: Feature, text: str, holds: bool | None = None) -> Reason:
        if isinstance(feature, RuleFeature):
            return self._of_rule(feature.body, text, holds)
        return Reason(text, holds, self._value(feature), None, *self._facts_of(feature))

    def of_rule(self, body: Condition, name: str) -> Reason:
        self._opened = 0
        return self._of_rule(body, name, self._truth(body))

    def _truth(self, condition: Condition) -> bool | None:
        return (False, None, True)[self.evaluator.truth(condition)[0]]

    def _reason(self, condition: Condition) -> Reason:
        text, holds = condition_text(condition), self._truth(condition)
        if isinstance(condition, Not):
            inner = self._reason(condition.part)
            return replace(inner, condition=text, holds=holds)
        if isinstance(condition, Compare | Missing | Among):
            return self.of_feature(condition.feature, text, holds)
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

    def _value(self, feature: Feature) -> str:
        value = self.values[feature][0]
        if pd.isna(value):
            return "no value"
        if feature.kind == "boolean":
            return ""
        if feature.kind == "category":
            return f"it is {value}"
        return f"it is {measure_text(value if feature.kind == 'date' else float(f'{value:.12g}'), feature.scale)}"
