"""Turns a class's thresholds on one quantity into bands, of which at most one holds for any row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np

from semkb.features.feature import Feature
from semkb.learners.lasso import Sample
from semkb.learners.lines import Fit, Line
from semkb.rules.conditions import AllOf, Compare, Condition, conjunction


def span_of(condition: Condition) -> tuple[Feature, float, float] | None:
    """Return the quantity of a threshold or band, the value that it must be above, and the most that it may be."""
    match condition:
        case Compare(feature, ">", float(low)):
            return feature, low, inf
        case Compare(feature, "<=", float(high)):
            return feature, -inf, high
        case AllOf((Compare(feature, ">", float(low)), Compare(_, "<=", float(high)))):
            return feature, low, high
    return None


def band(feature: Feature, low: float, high: float) -> Condition:
    bounds = (Compare(feature, ">", low), Compare(feature, "<=", high))
    return conjunction(tuple(each for each in bounds if abs(float(each.value)) < inf))


def _by_quantity(lines: tuple[Line, ...]) -> Iterator[tuple[Feature, dict[Line, tuple[float, float]]]]:
    """Yield each quantity that a class has several lines on, with their spans in rising order."""
    groups = defaultdict[tuple[int, Feature], dict[Line, tuple[float, float]]](dict)
    for line in lines:
        if span := span_of(line.condition):
            groups[line.position, span[0]][line] = span[1:]
    for (_, feature), spans in groups.items():
        if len(spans) > 1:
            yield feature, dict(sorted(spans.items(), key=lambda item: item[1]))


def in_bands(fit: Fit, sample: Sample) -> Fit | None:
    """Return a start for a fit with bands in place of thresholds that add up, or None if it has no such thresholds."""
    training, base, old, new = sample.training, fit.base.copy(), set[Line](), []
    for feature, spans in _by_quantity(fit.lines):
        values, first = training.evaluator.values(feature), next(iter(spans))
        bands = list(pairwise(sorted({-inf, inf}.union(*spans.values()))))
        weights = [sum(line.weight for line, (a, b) in spans.items() if a <= low and high <= b) for low, high in bands]
        # Where every row has a value, one band needs no line.
        level = 0.0 if np.isnan(values[sample.rows]).any() else min(weights, key=abs)
        base[first.position] += level
        holds = np.array([(values > low) & (values <= high) for low, high in bands])
        counts = holds[:, sample.real_rows] @ training.one_hot[sample.real_rows]
        signs = sample.signs(sample.masses @ holds[:, sample.rows].T, counts.T)[first.position].tolist()
        price = min(line.price for line in spans) / 2
        for span, weight, passes, sign in zip(bands, weights, holds[:, sample.rows], signs, strict=True):
            if (strength := sign * (weight - level)) > 0:
                new.append(Line(first.position, band(feature, *span), passes, sign, price, strength))
        old.update(spans)
    return Fit((*(line for line in fit.lines if line not in old), *new), base, fit.penalty) if old else None


def with_equal_bands_joined(lines: tuple[Line, ...]) -> list[Line]:
    """Return the lines with one in place of neighbouring bands that have the same weight."""
    kept = {line: line for line in lines}
    for feature, spans in _by_quantity(lines):
        for lower, upper in pairwise(spans):
            if lower.weight == upper.weight and spans[lower][1] == spans[upper][0]:
                whole = (spans[lower][0], spans[upper][1])
                if whole != (-inf, inf):
                    spans[upper], passes = whole, kept.pop(lower).passes | upper.passes
                    kept[upper] = replace(upper, condition=band(feature, *whole), passes=passes)
    return list(kept.values())
