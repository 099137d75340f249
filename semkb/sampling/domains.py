"""Cuts a feature's values into the cells that some tests can tell apart, and draws values from cells."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from semkb.features.feature import Feature
from semkb.graph.scales import DAY
from semkb.rules.conditions import Among, Compare, Condition, Holds, Not, parts_of
from semkb.rules.truth import FALSE, TRUE, Evaluator

# The weights, counted in rows, of the values that the rule favours, that some row has, and that no row has.
_FAVOURED, _OTHERS, _UNSEEN = 1.0, 1.0, 1e-9


WantedTest = tuple[Condition, bool]


def wanted_tests(body: Condition) -> dict[Feature, list[WantedTest]]:
    """Return each feature's tests, with the truth value of each that helps the body hold."""
    found, seen, pending = defaultdict(list), set(), [(body, True)]
    while pending:
        condition, wanted = pending.pop()
        if (id(condition), wanted) not in seen:
            seen.add((id(condition), wanted))
            if hasattr(condition, "feature"):
                found[condition.feature].append((condition, wanted))
            parts = (condition.body,) if isinstance(condition, Holds) else parts_of(condition)
            pending += [(part, wanted != isinstance(condition, Not)) for part in parts]
    return found


def step_of(feature: Feature, column: np.ndarray) -> float:
    """Return the step between values: 1 for whole numbers, a day for dates without a time, and otherwise 0."""
    step, known = DAY if feature.kind == "date" else 1, column[np.isfinite(column)]
    return step if feature.kind in ("boolean", "count") or (len(known) and not (known % step).any()) else 0


def is_discrete(feature: Feature, column: np.ndarray) -> bool:
    return feature.kind in ("category", "boolean") or bool(
        np.isin(column[~np.isnan(column)], (0, 1)).all() and step_of(feature, column)
    )


class Domain:
    """A feature's values in cells. The last is "missing". A number's others are its thresholds and what lies between.

    `wanted` pairs each test with the truth that the rule wants of it. `weights` says how common each cell is
    among the rows `own`, as if one more row had a value that passes most tests. So virtual rows show each of a
    rule's alternatives, and seldom lack a value that all real rows have.
    """

    def __init__(self, feature: Feature, column: np.ndarray, own: np.ndarray, wanted: Sequence[WantedTest]) -> None:
        tests = [test for test, _ in wanted]
        self.feature, self._column, self._own = feature, column, own
        known = column[~pd.isna(column)]
        self._spans: np.ndarray | None = None
        if feature.kind == "category":
            named = [name for test in tests if isinstance(test, Among) for name in (*test.values, *(test.others or ()))]
            self.points = np.array([*sorted({*known, *named}), None], dtype=object)
            self._cells = pd.Index(self.points[:-1]).get_indexer(column)
        else:
            self._step, known = step_of(feature, column), known[np.isfinite(known)]
            cuts = sorted({float(test.value) for test in tests if isinstance(test, Compare)})
            is_binary = is_discrete(feature, column) and {*cuts} <= {0, 0.5, 1}
            self._spans = np.array([(0.0, 0.0), (1.0, 1.0)]) if is_binary else self._stretches(known, cuts)
            self.points = np.append(self._spans[:, 0], np.nan)
            cells = np.maximum(np.searchsorted(self._spans[:, 0], column, "right") - 1, 0)
            self._cells = np.where(np.isnan(column), -1, cells)
        of_own, of_all = (np.bincount(c[c >= 0], minlength=len(self.points)) for c in (self._cells[own], self._cells))
        passed = np.sum([self.truth(test) == (TRUE if holds else FALSE) for test, holds in wanted], axis=0)
        passed = np.where(of_all > 0, passed + 1, 0)
        is_favoured = (passed == passed.max()) & (passed > 0)
        self.weights = of_own + np.where(is_favoured, _FAVOURED / (is_favoured.sum() or 1), 0) + _UNSEEN
        self.weights += np.where(of_all > 0, _OTHERS / (np.count_nonzero(of_all) or 1), 0)
        self.weights[-1] = _UNSEEN**2

    def _stretches(self, known: np.ndarray, cuts: list[float]) -> np.ndarray:
        """Return the first and last value of each cell. Past the rows' range, a cell is a tenth as wide as that."""
        ends = [*cuts, *([known.min(), known.max()] if len(known) else [])] or [0.0]
        low, high = min(ends), max(ends)
        margin = max((high - low) / 10 or abs(high) / 10 or 1, self._step)
        outer = [low - margin if low in cuts else low, high + margin if high in cuts else high]
        outer[0] = max(outer[0], 0) if self.feature.kind == "count" else outer[0]
        spans = [(cut, cut) for cut in cuts if cut >= outer[0]]
        for start, end in pairwise([outer[0], *cuts, outer[1]]):
            first = np.nextafter(start, np.inf) if start in cuts else start
            spans.append((first, np.nextafter(end, -np.inf) if end in cuts else end))
        found = np.array(sorted(spans), dtype=float)
        if self._step:
            steps = found / self._step
            found = np.column_stack([np.ceil(steps[:, 0]), np.floor(steps[:, 1])]) * self._step
            # Dividing can round a value just past a cut back onto it.
            is_open_end = np.isin(found, cuts) & (np.ptp(sorted(spans), axis=1) > 0)[:, None]
            found += np.where(is_open_end, [self._step, -self._step], 0)
        return found[found[:, 0] <= found[:, 1]] + 0.0

    def truth(self, test: Condition) -> np.ndarray:
        """The test's truth in each cell."""
        return Evaluator({self.feature: self.points}, len(self.points)).truth(test)

    def draw(self, allowed: np.ndarray, random: np.random.RandomState) -> np.ndarray:
        """Draw a value for each row of `allowed`, from one of the cells that the row marks."""
        running = np.cumsum(allowed * self.weights, axis=1)
        cells = (running < running[:, -1:] * (1 - random.rand(len(allowed), 1))).sum(axis=1)
        values = self.points[cells]
        for cell in () if self._spans is None else np.unique(cells[cells < len(self._spans)]):
            assert self._spans is not None
            rows, (low, high) = np.flatnonzero(cells == cell), self._spans[cell]
            # Draw between two of the class's values in this cell if it has any, and now and then anywhere in it.
            own = np.clip(self._column[self._own & (self._cells == cell)], low, high)
            ends = random.uniform(low - self._step / 2, high + self._step / 2, (2, len(rows)))
            if len(own):
                is_own = random.rand(*ends.shape) < len(own) / (len(own) + _FAVOURED)
                ends = np.where(is_own, random.choice(own, ends.shape), ends)
            drawn = ends[0] + random.rand(len(rows)) * (ends[1] - ends[0] if len(own) else 0)
            values[rows] = np.clip(np.round(drawn / self._step) * self._step if self._step else drawn, low, high)
        return values
