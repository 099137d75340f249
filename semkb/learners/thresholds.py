"""Picks the number that a learned test compares with."""

from math import floor, isfinite, log10

from semkb.features.feature import SECONDS_PER_DAY, Kind


def threshold_between(low: float, high: float, kind: Kind) -> float:
    """Return a round value near the middle of two observed ones. It equals neither, so that SPARQL engines agree."""
    if kind == "count":
        return floor((low + high - 1) / 2) + 0.5
    if kind == "date":
        for unit in (SECONDS_PER_DAY, SECONDS_PER_DAY // 2, 60, 1):
            if low < (moment := round((low + high) / 2 / unit) * unit) < high:
                return float(moment)
    if not (isfinite(low) and isfinite(high)):
        return low + 1 + abs(low) if isfinite(low) else high - 1 - abs(high) if isfinite(high) else 0.0
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    coarsest = -floor(log10(half or high - low)) - 2
    for digits in range(coarsest, coarsest + 6):
        if low < (short := round(middle, digits)) < high and abs(short - middle) <= half / 2:
            return short + 0.0
    return middle if middle < high else low
