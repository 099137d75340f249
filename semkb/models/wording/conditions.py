"""A condition as a statement about an entity, which is its unspoken subject."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import floor

from semkb.errors import some_of
from semkb.features.columns import Column
from semkb.features.feature import OPERATORS, OPPOSITE, Feature
from semkb.features.queries.feature import QueryColumn
from semkb.models.weighted import Input, Scaled
from semkb.models.wording.quantities import (
    LOWER,
    bounds_of,
    comparison_text,
    feature_text,
    listed,
    rounded_text,
    said_of,
)
from semkb.models.wording.rule_titles import ANY_RULE, RuleTitles
from semkb.rules import conditions
from semkb.rules.conditions import AllOf, Among, AnyOf, Compare, Condition, Holds, Missing, Not, RuleFeature

_MOST_VALUES = 12
# An "or" in these joins no conditions.
_INERT = re.compile(r'"[^"]*"| or (more|before|after)')


def condition_text(condition: Condition, titles: RuleTitles | None = None) -> str:
    titles = titles or RuleTitles()
    match condition:
        case Not(part):
            return _denied(part, titles)
        case Missing(feature):
            return _known(feature, False, titles)
        case Among(feature, values):
            return said_of(feature, _any_of(values))
        case Holds(name, body):
            return f"meets {titles.refer(name, body)}"
        case conditions.Unknown(about):
            return about
        case Compare():
            return _compared([condition], titles)
        case AllOf() if band := bounds_of(condition):
            return _compared(band, titles)
        case AllOf(parts):
            return " and ".join(_nested(part, titles) for part in _with_bands(parts)) or "always"
        case AnyOf(parts):
            return " or ".join(_nested(part, titles) for part in parts) or "never"
    return f"at least {condition.k} of ({'; '.join(condition_text(part, titles) for part in condition.parts)})"


def opposite(condition: Condition) -> Condition:
    """Return the condition that is true where this one is false."""
    if isinstance(condition, Compare):
        return replace(condition, operator=OPPOSITE[condition.operator])
    return conditions.negated(condition)


def input_text(given: Input, titles: RuleTitles | None = None) -> str:
    if not isinstance(given, Scaled):
        return condition_text(given, titles)
    # The scale of a date is a span of time.
    measured = Feature(unit="duration") if given.feature.scale in ("date", "time") else given.feature
    step = f"{given.scale:.3g}" if measured.scale.startswith("g") else rounded_text(measured, given.scale)
    return f"{quantity_text(given.feature, titles)} (per {step})"


def quantity_text(feature: Feature, titles: RuleTitles | None = None) -> str:
    """Name a feature, which may be an expert's rule or its graded match."""
    if not isinstance(feature, RuleFeature):
        return feature_text(feature)
    title = _title(feature, titles or RuleTitles())
    return f"meets {title}" if feature.kind == "boolean" else f"share of conditions met of {title}"


def _denied(condition: Condition, titles: RuleTitles) -> str:
    match condition:
        case Compare() | Not():
            return condition_text(opposite(condition), titles)
        case Missing(feature):
            return _known(feature, True, titles)
        case Among(feature, values):
            return said_of(feature, f"not {_any_of(values)}")
        case Holds(name, body):
            return _unmet(titles.refer(name, body))
    return f"not ({condition_text(condition, titles)})"


def _nested(condition: Condition, titles: RuleTitles) -> str:
    text = condition_text(condition, titles)
    is_group = isinstance(condition, AllOf | AnyOf) and not bounds_of(condition)
    return f"({text})" if is_group or " or " in _INERT.sub("", text) else text


def _with_bands(parts: Sequence[Condition]) -> list[Condition]:
    """Join the two bounds of each quantity."""
    joined: list[Condition] = []
    for part in parts:
        at = next((at for at, earlier in enumerate(joined) if bounds_of(AllOf((earlier, part)))), None)
        if at is None:
            joined.append(part)
        else:
            joined[at] = AllOf((joined[at], part))
    return joined


def _any_of(values: Sequence[str]) -> str:
    if len(values) > _MOST_VALUES:
        return f"one of {some_of(values, _MOST_VALUES)}"
    return listed(values, "or") or "any known value"


def _is_statement(feature: Feature) -> bool:
    """Return whether the feature's text is a statement. A column's name is a noun, whatever its cells are."""
    return feature.kind == "boolean" and (bool(feature.phrase) or not isinstance(feature, Column | QueryColumn))


def _known(feature: Feature, is_known: bool, titles: RuleTitles) -> str:
    if _is_statement(feature) or isinstance(feature, RuleFeature):
        text = quantity_text(feature, titles)
        subject = "it" if text.startswith(("meets ", "has ", "is ")) else "this holds:"
        return f"it is {'known' if is_known else 'unknown'} whether {subject} {text}"
    return said_of(feature, "known" if is_known else "missing")


def _compared(tests: Sequence[Compare], titles: RuleTitles) -> str:
    feature, symbol, value = tests[0].feature, tests[0].operator, tests[0].value
    if isinstance(value, str):
        return said_of(feature, {"=": "", "!=": "not "}.get(symbol, "after " if symbol in LOWER else "before ") + value)
    if feature.kind != "boolean":
        return _graded(feature, tests, titles) if isinstance(feature, RuleFeature) else comparison_text(tests)
    passing = [truth for truth in (1, 0) if all(OPERATORS[test.operator](truth, test.value) for test in tests)]
    if len(passing) != 1:
        return _known(feature, True, titles) if passing else "never"
    if isinstance(feature, RuleFeature):
        return f"meets {_title(feature, titles)}" if passing[0] else _unmet(_title(feature, titles))
    if not _is_statement(feature):
        # A query may give a column for each of a variable's values.
        variable, _, each = feature.name.partition(" = ")
        if each and isinstance(feature, QueryColumn):
            return f"{variable} is {each}" if passing[0] else f"{variable} is not {each}"
        return said_of(feature, "true" if passing[0] else "false")
    return feature_text(feature) if passing[0] else feature.denial or f"not ({feature_text(feature)})"


def _unmet(title: str) -> str:
    return f"meets no rule{title.removeprefix(ANY_RULE)}" if title.startswith(ANY_RULE) else f"does not meet {title}"


def _title(feature: RuleFeature, titles: RuleTitles) -> str:
    name = feature.body.head if isinstance(feature.body, Holds) else feature.name
    return titles.refer(name, feature.body, with_use=True)


def _graded(feature: RuleFeature, tests: Sequence[Compare], titles: RuleTitles) -> str:
    """Word bounds on the share of a rule's conditions that hold, as a number of them where that is one number."""
    sizes, title = sorted({len(parts) for parts in conditions.alternatives(feature.body)}), _title(feature, titles)
    met = [
        (count, size)
        for size in sizes
        for count in range(size + 1)
        if size and all(OPERATORS[test.operator](count / size, test.value) for test in tests)
    ]
    if not met:
        return "never"
    shares = [count / size for count, size in met]
    if min(shares) == 1:
        return f"meets all conditions of {title}"
    if max(shares) == 0:
        return f"meets no condition of {title}"
    if len(sizes) == 1:
        least, most, whole = str(met[0][0]), str(met[-1][0]), f"the {sizes[0]} conditions"
    else:
        least, most, whole = f"{floor(100 * min(shares))}%", f"{-floor(-100 * max(shares))}%", "the conditions"
    if min(shares) == 0:
        amount = f"at most {most}"
    elif max(shares) == 1:
        amount = f"at least {least}"
    else:
        amount = f"exactly {least}" if min(shares) == max(shares) else f"{least} to {most}"
    return f"meets {amount} of {whole} of {title}"
