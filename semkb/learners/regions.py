"""A rule as a polyhedron over a design's inputs.

Each disjunction gets a variable between 0 and 1 instead of being multiplied out, so a region has about as many
rows as its rule has tests. It holds every complete row that meets the rule, and is exact for a conjunction of
thresholds, value sets, k-of-n and negated conjunctions of values.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

from semkb.features.feature import Feature
from semkb.learners.design import Design
from semkb.models.weighted import Scaled
from semkb.rules import conditions
from semkb.rules.conditions import AllOf, Among, AnyOf, AtLeast, Compare, Condition, Holds, Missing, Not, RuleFeature

_ONE = -1
Sum = dict[int, float]
"""A weight for each variable, and under `_ONE` a constant."""


@dataclass(frozen=True)
class Region:
    """The points with `matrix @ point <= limits`. A point is the inputs and then helper variables.

    `bounds` marks the rows that only keep the inputs within their range, and `mentioned` the inputs that the
    rule is about.
    """

    matrix: csr_array
    limits: np.ndarray
    bounds: np.ndarray
    mentioned: np.ndarray

    def is_empty(self) -> bool:
        return linprog(np.zeros(self.matrix.shape[1]), self.matrix, self.limits, bounds=(None, None)).status == 2


def regions_of(condition: Condition, design: Design, *, holds: bool = True) -> Iterator[Region]:
    """Yield a region for each alternative in which the condition holds, or fails."""
    match condition:
        case Holds(_, body) | Not(body):
            yield from regions_of(body, design, holds=holds != isinstance(condition, Not))
        case AnyOf(parts) | AllOf(parts) if isinstance(condition, AnyOf) == holds:
            for part in parts:
                yield from regions_of(part, design, holds=holds)
        case _:
            yield _Builder(design).region(condition, holds)


def _plus(*terms: tuple[float, Sum]) -> Sum:
    total: Sum = defaultdict(float)
    for factor, term in terms:
        for variable, weight in term.items():
            total[variable] += factor * weight
    return total


class _Builder:
    def __init__(self, design: Design) -> None:
        self.design, self.n_variables = design, len(design.inputs)
        (self.low, self.high), self.columns = design.ranges.copy(), design.columns
        self.rows: list[Sum] = [{_ONE: 1}]
        self.used: dict[Feature, None] = {}
        self._gaps: set[Feature] = set()
        self._degrees: dict[tuple[Condition, bool], Sum] = {}
        self._thresholds: list[tuple[int, float, float, Sum]] = []

    def region(self, condition: Condition, holds: bool) -> Region:
        self._require(condition, holds, {_ONE: 1})
        for position, sign, limit, degree in self._thresholds:
            # Where the degree is 1 this is the threshold itself, and where it is 0 the input's own range.
            end = self.low[position] if sign > 0 else self.high[position]
            self.rows.append(_plus((sign, {position: 1, _ONE: -end}), (-sign * (limit - end), degree)))
        self._tie_matches(condition, holds)
        n_rules, mentioned = len(self.rows), np.zeros(len(self.design.inputs), dtype=bool)
        for feature in self.used:
            own = self.columns.get(feature, [])
            mentioned[own] = True
            for at in own:
                given = self.design.inputs[at]
                may_be_on = not isinstance(given, Missing) or feature in self._gaps
                low, high = (self.low[at], self.high[at]) if isinstance(given, Scaled) else (0, may_be_on)
                self.rows += [{at: 1, _ONE: -low}, {at: -1, _ONE: high}]
            if feature.kind == "category":
                self.rows.append({_ONE: 1} | dict.fromkeys(own, -1.0))
        entries = [(r, v, -weight) for r, row in enumerate(self.rows) for v, weight in row.items() if v != _ONE]
        rows, variables, weights = np.array(entries).reshape(-1, 3).T
        matrix = csr_array((weights, (rows.astype(int), variables.astype(int))), (len(self.rows), self.n_variables))
        limits = np.array([row.get(_ONE, 0) for row in self.rows], dtype=float)
        return Region(matrix, limits, np.arange(len(self.rows)) >= n_rules, mentioned)

    def _require(self, condition: Condition, holds: bool, degree: Sum) -> None:
        """Add rows, each at least 0, which say that the condition holds (or fails) to that degree."""
        if isinstance(condition, Holds | Not):
            inner = condition.body if isinstance(condition, Holds) else condition.part
            self._require(inner, holds == isinstance(condition, Holds), degree)
        elif isinstance(condition, AllOf | AnyOf | AtLeast):
            k = conditions.needed(condition, holds)
            if k == len(condition.parts):
                for part in condition.parts:
                    self._require(part, holds, degree)
            else:
                self.rows.append(_plus((-k, degree), *((1, self._degree(part, holds)) for part in condition.parts)))
        elif (indicator := self._indicator(condition, holds)) is not None:
            self.rows.append(_plus((1, indicator), (-1, degree)))
        else:
            self._threshold(condition, holds, degree)  # type: ignore[arg-type]

    def _degree(self, condition: Condition, holds: bool) -> Sum:
        if (condition, holds) not in self._degrees:
            degree = self._indicator(condition, holds)
            if degree is None:
                degree = {self.n_variables: 1.0}
                self.n_variables += 1
                self.rows += [degree, _plus((1, {_ONE: 1}), (-1, degree))]
                self._require(condition, holds, degree)
            self._degrees[condition, holds] = degree
        return self._degrees[condition, holds]

    def _indicator(self, condition: Condition, holds: bool) -> Sum | None:
        """Return the sum of inputs that is 1 exactly where a test holds, or fails; None for a test of a number."""
        if isinstance(condition, conditions.Unknown):
            return {}
        if isinstance(condition, Not):
            return self._indicator(condition.part, not holds)
        if not isinstance(condition, Among | Missing | Compare):
            return None
        feature = condition.feature
        self.used[feature] = None
        wanted: list[Condition] = [condition]
        if isinstance(condition, Missing):
            self._gaps.add(feature)
        elif isinstance(condition, Among):
            wanted = [Among(feature, (name,)) for name in condition.values]
        elif feature.kind == "boolean":
            wanted, holds = [Compare(feature, "=", 1.0)], holds == bool(condition.value)
        else:
            return None
        ones = {at: 1.0 for at in self.columns.get(feature, []) if self.design.inputs[at] in wanted}
        return ones if holds else _plus((1, {_ONE: 1}), (-1, ones))

    def _threshold(self, test: Compare, holds: bool, degree: Sum) -> None:
        for at in self.columns.get(test.feature, [])[:1]:
            scaled = self.design.inputs[at]
            assert isinstance(scaled, Scaled)
            limit = (float(test.value) - scaled.centre) / scaled.scale
            self.low[at], self.high[at] = min(self.low[at], limit), max(self.high[at], limit)
            if test.operator not in ("=", "!="):
                self._thresholds.append((at, 1 if (test.operator[0] == ">") == holds else -1, limit, degree))
            elif (test.operator == "=") == holds:
                self._thresholds += [(at, sign, limit, degree) for sign in (1, -1)]

    def _tie_matches(self, condition: Condition, holds: bool) -> None:
        """Require that where the rule holds, the inputs for its own truth and graded match say so."""
        options = conditions.alternatives(condition)
        for feature, own in self.columns.items():
            if (
                holds
                and own
                and isinstance(feature, RuleFeature)
                and options[0] in conditions.alternatives(feature.body)
            ):
                share = conditions.needed(condition) / len(options[0]) if isinstance(condition, AtLeast) else 1
                given = self.design.inputs[own[0]]
                least = (share - given.centre) / given.scale if isinstance(given, Scaled) else 1
                self.high[own[0]], self.used[feature] = max(self.high[own[0]], least), None
                self.rows.append({own[0]: 1, _ONE: -least})
