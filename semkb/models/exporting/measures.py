"""Aggregates of a pattern's matches, and of the numbers and dates in `?measure`, computed as semkb computes them."""

from semkb.features.paths.sparql import AGGREGATORS
from semkb.models.exporting.syntax import Lines, Value, is_counted, per_entity


def any_match(lines: Lines, name: str) -> Value:
    return Value(per_entity({name: "COUNT(*)"}, lines), f"IF({is_counted(name)}, 1, 0)")


def distinct_count(lines: Lines, counted: str, name: str) -> Value:
    return Value(per_entity({name: f"COUNT(DISTINCT {counted})"}, lines), f"COALESCE({name}, 0)")


def aggregated(lines: Lines, aggregate: str, name: str) -> Value:
    return Value(per_entity({name: f"{AGGREGATORS[aggregate]}(?measure)"}, lines), name, f"BOUND({name})")


def rounded_sum(lines: Lines, aggregate: str, name: str) -> Value:
    """A path's sum has 12 digits, so that the order of adding cannot carry it over a threshold."""
    total, size, count = f"{name}_sum", f"{name}_size", f"{name}_n"
    found = per_entity({total: "SUM(?measure)", size: "SUM(ABS(?measure))", count: "COUNT(?measure)"}, lines)
    steps = "".join(f"IF({size} < 1e{power}, 1e{12 - power}, ?none), " for power in range(-6, 12))
    scale = f"{name}_scale"
    rounded = f"IF({count} > 1 && {size} >= 1e-7 && {size} < 1e12, FLOOR({total} * {scale} + 0.5e0) / {scale}, {total})"
    binds = [
        f"BIND(COALESCE({steps}1e0) AS {scale})",
        f"BIND({rounded}{f' / ({count} * 1e0)' * (aggregate == 'mean')} AS {name})",
    ]
    return Value([*found, *binds], name, f"BOUND({total})")


def seconds(moment: str) -> str:
    """Seconds since 1970 UTC, since SPARQL 1.1 cannot subtract dates. Years are counted from March."""
    year = f"(YEAR({moment}) - IF(MONTH({moment}) < 3, 1, 0))"
    month = f"(MONTH({moment}) + IF(MONTH({moment}) < 3, 9, -3))"
    leaps = f"FLOOR({year} / 4e0) - FLOOR({year} / 100e0) + FLOOR({year} / 400e0)"
    days = f"(365e0 * {year} + {leaps} + FLOOR((153 * {month} + 2) / 5e0) + DAY({moment}) - 719469)"
    zone = f"TZ({moment})"
    offset = f"(xsd:double(SUBSTR({zone}, 2, 2)) * 3600 + xsd:double(SUBSTR({zone}, 5, 2)) * 60)"
    shift = f'IF(STRLEN({zone}) = 6, IF(STRSTARTS({zone}, "-"), -1, 1) * {offset}, 0)'
    return f"({days} * 86400 + HOURS({moment}) * 3600 + MINUTES({moment}) * 60 + SECONDS({moment}) - {shift})"
