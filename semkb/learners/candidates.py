"""Every atomic test that a learner may choose, in a form that scores them all at once."""

from collections.abc import Iterator
from functools import cache
from math import floor, isfinite, log10

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from semkb.features.feature import Feature, Kind
from semkb.graph.scales import CALENDAR_UNITS, DAY, HOUR, MINUTE, MONTH, YEAR, Unit
from semkb.rules.conditions import Compare, Condition, Missing, Not, RuleFeature, Values

_MOST_BINS = 255
_ROUND_SPANS = {
    "date": (DAY, DAY // 2, MINUTE, 1),
    "duration": (YEAR, MONTH, DAY, HOUR, 10 * MINUTE, MINUTE, 1),
    "time": (HOUR, 10 * MINUTE, MINUTE, 1),
}
_CLOSEST = 1e-10
_BELOW, _ABOVE, _EQUAL, _UNEQUAL, _MISSING, _KNOWN = range(6)


class Candidates:
    """The tests on some training rows.

    Each feature's values are put in ordered bins, with one more for missing values. A test is then a run of
    bins, less at most one, and the sum of anything over the rows that pass each test takes one sparse product.

    Attributes
    ----------
    features : the position of each test's feature.
    cost : in nats, what a test should gain extra for its feature's complexity and its many thresholds.
    handicap : in nats, what it should gain extra because the rules favour other features.
    primary : marks one of each two tests that are each other's opposite on the training rows. It is the
        rarer one, so that a value that is first missing at prediction goes with the majority.
    affirms : marks the tests that say what a row has or is, and not what it lacks.
    """

    def __init__(self, values: Values, n_rows: int, handicaps: np.ndarray | None = None) -> None:
        self._features = list(values)
        self._codes = np.zeros((len(values), n_rows), dtype=np.uint8)
        self._edges: list[np.ndarray] = []
        tests, bins_before, commonest = [np.zeros((0, 5), dtype=int)], [0], []
        for position, (feature, column) in enumerate(values.items()):
            self._codes[position], edges = _binned(column, feature)
            self._edges.append(edges)
            sizes = np.bincount(self._codes[position], minlength=len(edges) + 1)
            for form, bins, primary in _tests(feature, sizes):
                rows = np.empty((len(bins), 5), dtype=int)
                rows[:] = position, form, 0, 0, len(edges)
                rows[:, 2], rows[:, 3] = bins, primary
                tests.append(rows)
            bins_before.append(bins_before[-1] + len(sizes))
            commonest.append(sizes.argmax())
        self.features, self._forms, self._bins, primary, known = np.concatenate(tests).T
        self.primary = primary.astype(bool)
        is_counted = np.array([_is_counted(feature) for feature in values], dtype=bool)[self.features]
        self.affirms = (self._forms != _UNEQUAL) & ~(is_counted & (self._forms == _BELOW))
        self.cost = np.log(np.maximum(known - 1, 1)) / 2
        self.cost += np.array([feature.complexity for feature in values])[self.features]
        self.handicap = (np.zeros(len(values)) if handicaps is None else handicaps)[self.features]

        self._starts = np.array(bins_before)
        self._commonest = self._starts[:-1] + np.array(commonest, dtype=int)
        forms, bins = self._forms, self._bins
        self._low = np.select([forms == _ABOVE, forms == _EQUAL, forms == _MISSING], [bins + 1, bins, known], 0)
        self._high = np.select([(forms == _BELOW) | (forms == _EQUAL), forms == _MISSING], [bins + 1, known + 1], known)
        self._unequal = np.flatnonzero(forms == _UNEQUAL)
        self._first = self._starts[self.features]

        # The commonest bin of each feature is left out, and found by subtraction.
        stored = (self._codes != np.array(commonest, dtype=np.uint8)[:, None]).T
        columns = (self._codes.T + self._starts[:-1].astype(np.int32))[stored]
        starts = np.append(0, np.cumsum(stored.sum(axis=1))).astype(np.int32)
        self._one_hot = csr_array((np.ones(len(columns)), columns, starts), shape=(n_rows, self._starts[-1]))
        self.condition = cache(self._condition)

    def __len__(self) -> int:
        return len(self.features)

    def on(self, rows: np.ndarray) -> RowSubset:
        return RowSubset(self, rows)

    def passes(self, test: int, rows: np.ndarray) -> np.ndarray:
        codes = self._codes[self.features[test]][rows]
        inside = (codes >= self._low[test]) & (codes < self._high[test])
        return inside & (codes != self._bins[test]) if self._forms[test] == _UNEQUAL else inside

    def _condition(self, test: int) -> Condition:
        position, form, bin_ = self.features[test], self._forms[test], self._bins[test]
        feature, edges = self._features[position], self._edges[position]
        if form in (_MISSING, _KNOWN):
            return Missing(feature) if form == _MISSING else Not(Missing(feature))
        if feature.kind == "boolean":
            return Compare(feature, "=", float(form == _ABOVE))
        if feature.kind == "category":
            return Compare(feature, "=" if form == _EQUAL else "!=", edges[bin_])
        threshold = threshold_between(float(edges[bin_, 1]), float(edges[bin_ + 1, 0]), feature.kind, feature.unit)
        return Compare(feature, "<=" if form == _BELOW else ">", threshold)


class RowSubset:
    """Some of the rows of `Candidates`."""

    def __init__(self, candidates: Candidates, rows: np.ndarray) -> None:
        self._of = candidates
        self._by_bin = candidates._one_hot[rows].T

    def sums(self, quantities: np.ndarray) -> np.ndarray:
        """Sum `quantities` over the rows that pass each test. The result has a row per quantity, a column per test."""
        of = self._of
        per_bin = np.ascontiguousarray((self._by_bin @ quantities).T)
        per_bin[:, of._commonest] = quantities.sum(axis=0)[:, None] - np.add.reduceat(per_bin, of._starts[:-1], axis=1)
        running = np.zeros((len(per_bin), per_bin.shape[1] + 1))
        np.cumsum(per_bin, axis=1, out=running[:, 1:])
        sums = running.take(of._first + of._high, axis=1) - running.take(of._first + of._low, axis=1)
        sums[:, of._unequal] -= per_bin[:, (of._first + of._bins)[of._unequal]]
        return sums


def _binned(column: np.ndarray, feature: Feature) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's bin, and each bin's category (None for the pooled rare ones) or lowest and highest value."""
    if feature.kind == "category":
        codes, names = pd.factorize(column, sort=True)
        if len(names) > _MOST_BINS:
            common = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_BINS - 1])
            renumbered = np.full(len(names), len(common))
            renumbered[common] = np.arange(len(common))
            codes, names = np.where(codes < 0, -1, renumbered[codes]), np.append(names[common], [None])
        return np.where(codes < 0, len(names), codes), names
    if feature.kind in ("boolean", "count") and len(column) and 0 <= column.min() <= column.max() < _MOST_BINS:
        whole = column.astype(np.uint8)
        if (whole == column).all():
            present = np.bincount(whole) > 0
            return (present.cumsum() - 1)[whole], np.flatnonzero(present).repeat(2).reshape(-1, 2)
    missing = np.isnan(column)
    ordered = np.sort(column[~missing])
    if not len(ordered):
        return np.zeros(len(column)), np.zeros((0, 2))
    # Values that differ by rounding alone stay together: another engine might order them the other way.
    with np.errstate(invalid="ignore"):
        noise = 0 if feature.kind == "date" else _CLOSEST * np.minimum(np.abs(ordered[1:]), 1e6)
        firsts = np.flatnonzero(np.diff(ordered) > noise) + 1
    if len(firsts) >= _MOST_BINS:
        wanted = np.arange(1, _MOST_BINS) * len(ordered) // _MOST_BINS
        firsts = np.unique(firsts[np.minimum(np.searchsorted(firsts, wanted), len(firsts) - 1)])
    edges = np.column_stack([ordered[np.append(0, firsts)], ordered[np.append(firsts, len(ordered)) - 1]])
    return np.where(missing, len(edges), np.searchsorted(edges[:, 1], column)), edges


def _tests(feature: Feature, sizes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray | bool]]:
    """Yield each form of test that splits these rows, with its bins and whether it is `primary` at each."""
    known, has_missing = sizes[:-1], bool(sizes[-1])
    if has_missing and len(known):
        yield _MISSING, np.zeros(1), True
        yield _KNOWN, np.zeros(1), False
    if len(known) < 2:
        return
    if feature.kind == "category":
        bins = np.arange(min(len(known), _MOST_BINS - 1))
        yield _EQUAL, bins, True if has_missing or len(known) > 2 else bins == known.argmin()
        if len(known) > 2:
            yield _UNEQUAL, bins, has_missing
        return
    bins = np.arange(len(known) - 1)
    above_first = _is_counted(feature) or np.cumsum(known)[:-1] * 2 >= known.sum()
    yield _ABOVE, bins, has_missing | above_first
    yield _BELOW, bins, has_missing | np.logical_not(above_first)


def _is_counted(feature: Feature) -> bool:
    """Return whether a low value means that something is absent. "Has a dog" reads better than "has no dog"."""
    return feature.kind in ("boolean", "count") or feature.is_share or isinstance(feature, RuleFeature)


def threshold_between(low: float, high: float, kind: Kind, unit: Unit = "") -> float:
    """Return a round value near the middle of two observed ones. It equals neither, so that SPARQL engines agree."""
    if kind == "count":
        return floor((low + high - 1) / 2) + 0.5
    if unit in CALENDAR_UNITS:  # no day may lie between two, and all engines agree on whole numbers
        return low
    for step in _ROUND_SPANS.get("date" if kind == "date" else unit, ()):
        if low < (moment := round((low + high) / 2 / step) * step) < high:
            return float(moment)
    if not (isfinite(low) and isfinite(high)):
        return low + 1 + abs(low) if isfinite(low) else high - 1 - abs(high) if isfinite(high) else 0.0
    middle, half = low / 2 + high / 2, high / 2 - low / 2
    coarsest = -floor(log10(half or high - low)) - 2
    for digits in range(coarsest, coarsest + 6):
        if low < (short := round(middle, digits)) < high and abs(short - middle) <= half / 2:
            return short + 0.0
    return middle if middle < high else low
