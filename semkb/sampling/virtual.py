"""Makes the virtual rows of one class: Vandewiele, section 5.2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, ndtr

from semkb.features.feature import Feature, to_frame
from semkb.features.patterns.on_rows import RowPattern, row_pattern_values
from semkb.rules.conditions import Condition, Values, all_of, features_in
from semkb.rules.truth import FALSE, Evaluator
from semkb.sampling.boxes import BoxFinder, Unsatisfiable
from semkb.sampling.domains import Domain, is_discrete, step_of, wanted_tests

NO_PARENT = -1
_MOST_BOXES = 300
_MOST_NEIGHBOURS = 2000
_BATCH = 100
# A few rows agree on much by chance, and a learner would prefer that to the rule. So with this many rows in a class,
# half of its virtual rows take all but the distinctive features from a neighbour of any class.
_DOUBT = 2
_MOST_TRIES = 30
_BY_CHANCE = 0.05


@dataclass(frozen=True)
class Virtual:
    """The rows' values, and for each the positions of its two real neighbours."""

    values: dict[Feature, np.ndarray]
    parents: np.ndarray


class RowMaker:
    """Makes rows of the class whose real rows `own` marks. `limits` are conditions that any row must meet."""

    def __init__(
        self,
        values: Values,
        own: np.ndarray,
        limits: Sequence[Condition],
        use_neighbours: bool,
        random: np.random.RandomState,
    ) -> None:
        self.values, self.own, self.limits, self.random = values, own & use_neighbours, limits, random
        self._evaluator = Evaluator(values, len(own))
        self._own_pool, self._any_pool = (
            random.permutation(rows)[:_MOST_NEIGHBOURS] for rows in (np.flatnonzero(self.own), np.arange(len(own)))
        )
        self._use_neighbours = use_neighbours and len(own) > 0

    def make(self, body: Condition, n_rows: int) -> Virtual:
        """Make rows that meet the condition. Rows that fail a test across several columns are drawn again."""
        patterns = [feature for feature in features_in([body]) if isinstance(feature, RowPattern)]
        covered = {*features_in([body]), *(each.column for pattern in patterns for each in pattern.cells)}
        body = all_of([body, *(limit for limit in self.limits if covered.intersection(features_in([limit])))])
        covered = (covered | set(features_in([body]))) - set(patterns)
        tests = wanted_tests(body)
        domains = {
            feature: Domain(feature, column, self.own, tests[feature])
            for feature, column in self.values.items()
            if feature in covered
        }
        finder, batches = BoxFinder(domains, self._evaluator, self.own), list[Virtual]()
        for _ in range(_MOST_TRIES):
            batch = self._batch(body, domains, finder, max(n_rows, 200) if patterns else n_rows)
            kept = np.flatnonzero(Evaluator(batch.values, len(batch.parents)).truth(body) != FALSE)
            batches.append(Virtual({f: column[kept] for f, column in batch.values.items()}, batch.parents[kept]))
            if sum(len(each.parents) for each in batches) >= n_rows:
                return joined(batches, n_rows)
        raise Unsatisfiable("too few of the values drawn meet it")

    def _batch(self, body: Condition, domains: dict[Feature, Domain], finder: BoxFinder, n_rows: int) -> Virtual:
        boxes = [finder.find(body, self.random) for _ in range(min(n_rows, _MOST_BOXES))]
        drawn = {}
        for feature, domain in domains.items():
            allowed = np.array([box.get(feature, np.ones(len(domain.points), dtype=bool)) for box in boxes])
            drawn[feature] = domain.draw(allowed[np.arange(n_rows) % len(boxes)], self.random)
        if not self._use_neighbours:
            # Copy whole rows, so that columns which depend on each other stay valid.
            rows = self.random.choice(self._any_pool, n_rows) if len(self.own) else None
            made = {f: _gaps(f, n_rows) if rows is None else column[rows] for f, column in self.values.items()}
            parents = np.full((n_rows, 2), NO_PARENT)
        else:
            made, parents = self._between_neighbours(drawn, n_rows)
        made |= drawn
        for pattern in (feature for feature in made if isinstance(feature, RowPattern)):
            columns = [each.column for each in pattern.cells if each.column.position is None]
            if len(columns) == len(pattern.cells):
                table = to_frame(columns, [made[each] for each in columns], pd.RangeIndex(n_rows), "datetime")
                made[pattern] = row_pattern_values(table, pattern)
        return Virtual(made, parents)

    def _between_neighbours(self, drawn: Values, n_rows: int) -> tuple[dict[Feature, np.ndarray], np.ndarray]:
        pool, share = self._own_pool if self.own.any() else self._any_pool, self.random.rand(n_rows)
        # Without knowledge, a row starts as a real one, and so lies between that and its nearest neighbour.
        seeds = self.random.choice(pool, n_rows)
        parents = self._nearest(drawn or {f: column[seeds] for f, column in self.values.items()}, n_rows, pool)
        mixed_share = _DOUBT / (_DOUBT + self.own.sum()) if drawn and self.own.any() else 0
        is_mixed = self.random.rand(n_rows) < mixed_share
        distinctive = distinctive_features(self.values, self.own, self.limits) if is_mixed.any() else set()
        if is_mixed.any():
            near = self._nearest({f: column[is_mixed] for f, column in drawn.items()}, is_mixed.sum(), self._any_pool)
            parents[is_mixed, 1] = near[:, 0]
            # The nearest rows are often the class's own. With few distinctive features they are a poor guide.
            is_free = is_mixed & (self.random.rand(n_rows) < 1 / (1 + len(distinctive)))
            parents[is_free, 1] = self.random.choice(self._any_pool, is_free.sum())
        return {
            feature: _between(feature, column, parents, np.where(is_mixed, feature not in distinctive, share))
            for feature, column in self.values.items()
        }, parents

    def _nearest(self, drawn: Values, n_rows: int, pool: np.ndarray) -> np.ndarray:
        """Find the two nearest real rows, at random on a tie. Categories differ by 1, numbers are scaled to 0..1."""
        pairs = []
        for feature, new in drawn.items():
            real = self.values[feature]
            if feature.kind == "category":
                codes = pd.factorize(np.concatenate([new, real[pool]]))[0] * 1.0
                pairs.append((codes[:n_rows], codes[n_rows:]))
            elif np.isfinite(real).any():
                low, extent = real[np.isfinite(real)].min(), np.ptp(real[np.isfinite(real)]) or 1
                pairs.append(((new - low) / extent, (real[pool] - low) / extent))
        pairs = [(new.astype(np.float32), real.astype(np.float32)) for new, real in pairs]
        found, ties = [], self.random.rand(_BATCH, len(pool)).astype(np.float32) * 1e-3
        for start in range(0, n_rows, _BATCH):
            distances = ties[: n_rows - start].copy()
            for new, real in pairs:
                distances += np.fmin(np.abs(new[start : start + _BATCH, None] - real), 1)
            first = distances.argmin(axis=1)
            distances[np.arange(len(first)), first] = np.inf
            found.append(np.column_stack([first, distances.argmin(axis=1)]))
        return pool[np.concatenate(found)]


def _gaps(feature: Feature, n_rows: int) -> np.ndarray:
    return np.full(n_rows, None if feature.kind == "category" else np.nan)


def _between(feature: Feature, column: np.ndarray, parents: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Interpolate between the parents. Categories all come from the nearer one, so that they fit together."""
    one, other = column[parents.T]
    nearer = np.where(share < 0.5, one, other)
    if is_discrete(feature, column):
        return nearer
    with np.errstate(invalid="ignore"):
        mixed, step = one + share * (other - one), step_of(feature, column)
    return np.where(np.isfinite(mixed), np.round(mixed / step) * step if step else mixed, nearer)


def joined(parts: Sequence[Virtual], n_rows: int | None = None) -> Virtual:
    values = {feature: np.concatenate([each.values[feature] for each in parts])[:n_rows] for feature in parts[0].values}
    return Virtual(values, np.concatenate([each.parents for each in parts])[:n_rows])


def distinctive_features(values: Values, own: np.ndarray, limits: Sequence[Condition]) -> set[Feature]:
    """Return the features in which the rows `own` differ beyond chance, with those that a limit ties to them."""
    found = {f for f, column in values.items() if _chance(f, column, own) * len(values) < _BY_CHANCE}
    tied = [features_in([limit]) for limit in limits]
    return found.union(*(features for features in tied if found.intersection(features)))


def _chance(feature: Feature, column: np.ndarray, own: np.ndarray) -> float:
    if is_discrete(feature, column):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        everywhere = np.bincount(codes)
        counts = np.bincount(codes[own], minlength=len(everywhere))
        return float(bdtrc(counts - 1, own.sum(), everywhere / len(column)).min() * len(everywhere))
    ranks = pd.Series(column).rank(pct=True).fillna(0.5).to_numpy()
    return float(2 * ndtr(-abs(ranks[own].mean() - ranks.mean()) * np.sqrt(own.sum()) / (ranks.std() or 1)))
