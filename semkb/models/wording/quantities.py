"""Features, their values, and bounds on them, in words."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from math import ceil, floor, inf, isfinite

from semkb.features.feature import Feature
from semkb.graph.scales import HOUR, MINUTE, bound_text, measure_text
from semkb.rules.conditions import AllOf, Compare, Condition

LOWER, UPPER = (">", ">="), ("<", "<=")
_CLAUSES = (" is ", " whose ", " that ", ", ", ": ")
_DIGITS, _DIGITS_KEPT = 3, 5


def feature_text(feature: Feature) -> str:
    return feature.phrase or feature.name


def said_of(feature: Feature, complement: str) -> str:
    """Return "hours is above 5". After a noun that ends in a clause of its own, a second "is" would mislead."""
    noun = feature_text(feature)
    has_clause = any(word in feature.phrase for word in _CLAUSES)
    return f"{noun}: {complement}" if has_clause else f"{noun} is {complement}"


def exact_text(feature: Feature, value: float) -> str:
    if feature.is_share and isfinite(value):
        return f"{(100 * Decimal(repr(float(value)))).normalize():f}%"
    return measure_text(value, feature.scale)


def rounded_text(feature: Feature, value: float, thresholds: Iterable[float] = ()) -> str:
    """Return the value in a few digits, or in as many as keep it on its side of each threshold."""
    limits = [*thresholds, *((0, 1) if feature.is_share else ())]

    def sides(number: float) -> list[tuple[bool, bool]]:
        return [(number < limit, number > limit) for limit in limits]

    value = float(value)
    return exact_text(
        feature, next((each for each in _roundings(feature, value) if sides(each) == sides(value)), value)
    )


def _roundings(feature: Feature, value: float) -> Iterator[float]:
    if feature.kind == "date" or not isfinite(value):
        return
    if feature.is_share:
        yield from (round(value, places) for places in range(2, 17))
        return
    if feature.unit == "duration" and abs(value) >= HOUR:
        yield round(value / MINUTE) * MINUTE
    # A measured 126.5 is short enough as it is.
    if (short := float(f"{value:.{_DIGITS_KEPT}g}")) == float(f"{value:.12g}"):
        yield short
    for digits in range(_DIGITS, 17):
        yield round(value, 0) if abs(value) >= 10 ** (digits - 1) else float(f"{value:.{digits}g}")


def bounds_of(condition: Condition) -> tuple[Compare, ...]:
    """Return the one bound on a quantity that the condition is, or the lower and upper one of a band, or none."""
    match condition:
        case Compare(_, symbol, int() | float()) if symbol in LOWER + UPPER:
            return (condition,)
        case AllOf((Compare() as one, Compare() as other)) if one.feature == other.feature:
            for low, high in ((one, other), (other, one)):
                if low.operator in LOWER and high.operator in UPPER and bounds_of(low) and bounds_of(high):
                    return low, high
    return ()


def comparison_text(tests: Sequence[Compare]) -> str:
    """Word one comparison of a quantity, or the two of a band."""
    feature = tests[0].feature
    if feature.kind == "count" and (span := _whole_span(tests)):
        return _count_text(feature, *span)
    parts = (bound_text(test.operator, exact_text(feature, float(test.value)), feature.scale) for test in tests)
    return said_of(feature, " and ".join(parts))


def _whole_span(tests: Sequence[Compare]) -> tuple[int, float] | None:
    """Return the least and the greatest count that pass the tests, if the counts that do form a range."""
    least, most = 0, inf
    for test in tests:
        symbol, value = test.operator, float(test.value)
        if not isfinite(value) or (symbol == "!=" and value):
            return None
        if symbol not in UPPER:
            least = max(least, ceil(value) if symbol in (">=", "=") else floor(value) + 1)
        if symbol in (*UPPER, "="):
            most = min(most, ceil(value) - 1 if symbol == "<" else floor(value))
    return (least, most) if least <= most else None


def _count_text(feature: Feature, least: int, most: float) -> str:
    if said := {(1, inf): feature.statement, (0, 0): feature.denial}.get((least, most)):
        return said
    things = feature.phrase.removeprefix("number of ")
    # The noun is plural, so "exactly 1" cannot stand before it.
    is_had = things != feature.phrase and (least, most) != (1, 1)
    if most == inf:
        amount = f"{least:,} or more"
    elif least == most:
        amount = f"{least:,}" if not is_had else f"exactly {least:,}" if least else "no"
    elif least:
        amount = f"{least:,} {'or' if most == least + 1 else 'to'} {most:,}"
    else:
        amount = f"fewer than {most + 1:,}" if is_had else f"at most {most:,}"
    return f"has {amount} {things.removeprefix('its ')}" if is_had else said_of(feature, amount)


def listed(items: Sequence[str], conjunction: str) -> str:
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else "".join(items)
