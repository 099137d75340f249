"""Loosens a rule's relational condition, as a graded match loosens its other ones."""

from dataclasses import replace

from semkb.features.feature import Feature
from semkb.features.paths.combinations import Called, Either
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import NodeTest

_MOST_MISSED = 2


def near_misses(feature: Feature) -> list[PathFeature]:
    """For a path to nodes with several tests, return the counts of those that pass all, all but one and all but two."""
    if not isinstance(feature, PathFeature) or feature.aggregate not in ("exists", "count") or not feature.steps:
        return []
    last = feature.steps[-1]
    tests = _spelt_out(last.where)
    if len(tests) < 2:
        return []
    counted = feature.name if feature.aggregate == "count" else f"count({feature.name.removesuffix(' exists')})"
    found = [PathFeature(feature.steps, "count", name=counted)]
    for missed in range(1, min(_MOST_MISSED, len(tests) - 2) + 1):
        step = replace(last, where=(Either(tuple((test,) for test in tests), len(tests) - missed),))
        name = f"{counted[:-1]}, but for at most {missed} of its {len(tests)} conditions)"
        found.append(PathFeature((*feature.steps[:-1], step), "count", name=name))
    return found


def _spelt_out(tests: tuple[NodeTest, ...]) -> tuple[NodeTest, ...]:
    """The tests, with a defined class replaced by its longest definition."""
    match tests:
        case (Called(_, (Either(options, 1),)),):
            return max(map(_spelt_out, options), key=len)
        case (Called(_, inner),):
            return _spelt_out(inner)
    return tests
