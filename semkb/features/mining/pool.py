"""Screens candidates as they come, and picks the features to keep."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtri

from semkb.features.mining import summary
from semkb.features.mining.gain import Gain
from semkb.features.mining.neighbourhood import Neighbourhood
from semkb.features.paths.aggregates import Measures
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts
from semkb.features.paths.is_a import IsA
from semkb.features.paths.kind_of import KindOf
from semkb.features.paths.steps import whole_of
from semkb.graph.hierarchies import CLASSES, TAXONOMIES
from semkb.graph.index import GraphIndex, Nodes, Route
from semkb.graph.sparse import binary, scrambled

Screening = tuple[np.ndarray, np.ndarray]
"""The gain of each of a block's candidates, and the position of its step."""


@dataclass(frozen=True, slots=True)
class _Entry:
    priority: float
    gain: float
    level: summary.Level
    build: Callable[[], PathFeature]


class Pool:
    """Keeps the best `size` candidates so far. Of several with the same values, the first to arrive stays.

    A count must be above 0 for `min_support` entities, and a measure must be known for `min_known`.
    """

    def __init__(self, n_rows: int, min_support: int, min_known: int, significance: float, size: int | None) -> None:
        self.min_support, self.min_known, self.significance, self.size = min_support, min_known, significance, size
        self._weights = scrambled(np.arange(n_rows))
        self._seen: set[int] = set()
        self._entries: list[_Entry] = []
        self._floor = -np.inf

    def screen(self, block: Counts | Measures, gain: Gain, level: summary.Level) -> Screening:
        """Take in the block's candidates that are common enough, related to the target and new."""
        if isinstance(block, Measures):
            return self._screen_measures(block, gain, level)
        n_entities = block.values.shape[0]
        support = np.bincount(block.values.indices, minlength=block.values.shape[1])
        common = np.flatnonzero(support >= self.min_support)
        _prune(level, summary.RARE, np.count_nonzero(support) - len(common), new=True)
        counts = block.values[:, common]
        exists, counted, cuts = gain.of_counts(counts)
        varies = support[common] < n_entities
        _prune(level, summary.CONSTANT, np.count_nonzero(~varies), new=True)
        first, second = np.flatnonzero(varies), np.flatnonzero((cuts > 0) & (counted > exists))
        feature, n_first = block.feature, len(first)
        columns = common[np.concatenate([first, second])]
        return self._admit(
            np.concatenate([exists[first], counted[second]]),
            np.concatenate([np.ones(len(first)), cuts[second]]),
            np.concatenate([(self._weights @ binary(counts))[first], (self._weights @ counts)[second]]),
            block.steps[columns],
            lambda position: feature(int(columns[position]), position >= n_first),
            gain,
            level,
        )

    def _screen_measures(self, block: Measures, gain: Gain, level: summary.Level) -> Screening:
        common = np.flatnonzero((~np.isnan(block.values)).sum(axis=0) >= self.min_known)
        _prune(level, summary.RARE, block.values.shape[1] - len(common), new=True)
        values = block.values[:, common]
        varies = np.fmin.reduce(values, axis=0) < np.fmax.reduce(values, axis=0)
        _prune(level, summary.CONSTANT, np.count_nonzero(~varies), new=True)
        values, columns, feature = values[:, varies], common[varies], block.feature
        gains, cuts = gain.of_measures(values)
        digests = self._weights @ scrambled(np.nan_to_num(values + 0.0, nan=np.inf).view(np.int64))
        steps = block.steps[columns]
        return self._admit(gains, cuts, digests, steps, lambda position: feature(int(columns[position])), gain, level)

    def _admit(
        self,
        gains: np.ndarray,
        cuts: np.ndarray,
        digests: np.ndarray,
        steps: np.ndarray,
        feature: Callable[[int], PathFeature],
        gain: Gain,
        level: summary.Level,
    ) -> Screening:
        level.candidates += len(gains)
        # Trying several thresholds flatters a gain; neighbouring ones are far from independent.
        fair = gains - np.log(np.maximum(cuts, 1)) / 2
        # Each level has many times the candidates of the last, and so as many more lucky ones.
        chance = self.significance / (level.depth**2 if self.significance < 1 else 1)
        related = np.flatnonzero(fair >= least_gain(chance, len(gain.totals)))
        _prune(level, summary.UNRELATED, len(gains) - len(related))
        related = related[np.argsort(-fair[related], kind="stable")]
        firsts = dict(zip(digests[related[::-1]].tolist(), related[::-1].tolist(), strict=True))
        fresh = related[np.isin(related, [firsts[digest] for digest in firsts.keys() - self._seen])]
        self._seen.update(firsts)
        _prune(level, summary.DUPLICATE, len(related) - len(fresh))
        # Many features of one path mostly say the same, so each next one counts for less.
        by_step = np.argsort(steps[fresh], kind="stable")
        ranks = np.empty(len(fresh))
        in_order = steps[fresh[by_step]]
        ranks[by_step] = np.arange(1, len(fresh) + 1) - np.searchsorted(in_order, in_order)
        priorities = (fair[fresh] + 3) / np.sqrt(level.depth * ranks)
        hopeful = priorities > self._floor
        if self.size:
            hopeful[np.argsort(-priorities, kind="stable")[self.size :]] = False
        _prune(level, summary.OUTRANKED, np.count_nonzero(~hopeful))
        self._entries += [
            _Entry(priority, float(fair[position]), level, partial(feature, position))
            for priority, position in zip(priorities[hopeful].tolist(), fresh[hopeful].tolist(), strict=True)
        ]
        if self.size and len(self._entries) >= self.size:
            self._trim(self.size)
            self._floor = self._entries[-1].priority
        return fair, steps

    def _trim(self, size: int) -> None:
        self._entries.sort(key=lambda entry: -entry.priority)
        for entry in self._entries[size:]:
            _prune(entry.level, summary.OUTRANKED, 1)
        del self._entries[size:]

    def choose(self, around: Neighbourhood) -> list[PathFeature]:
        """Return the features to keep, best first."""
        self._trim(self.size or len(self._entries))
        built = {entry.build(): entry for entry in self._entries}
        for feature in _redundant(built, around, self.min_support):
            _prune(built.pop(feature).level, summary.REDUNDANT, 1)
        for entry in built.values():
            entry.level.kept += 1
        return list(built)


def least_gain(significance: float, n_classes: int) -> float:
    """Return the gain that a candidate unrelated to the target exceeds with this probability (the G-test)."""
    return -np.inf if significance >= 1 or n_classes < 2 else float(chdtri(n_classes - 1, significance)) / 2


def _prune(level: summary.Level, reason: str, count: int | np.integer, new: bool = False) -> None:
    level.pruned[reason] += int(count)
    if new:
        level.candidates += int(count)


def _redundant(features: dict[PathFeature, _Entry], around: Neighbourhood, min_support: int) -> list[PathFeature]:
    """Return the features about a class or term that say no more than the same feature about one above it."""
    about = defaultdict[Route, dict[tuple[Hashable, str], PathFeature]](dict)
    for feature in features:
        if feature.aggregate in ("exists", "count"):
            tests = feature.steps[-1].where if feature.steps else feature.start
            if tests and isinstance(test := tests[-1], IsA | KindOf):
                family = (whole_of(feature.steps) if feature.steps else (), feature.aggregate, type(test))
                about[CLASSES if isinstance(test, IsA) else TAXONOMIES[test.taxonomy]][family, test.iri] = feature
    pairs = []
    for upward, members in about.items():
        above = _terms_above(around.view.index, {iri for _, iri in members}, upward)
        for (kin, iri), narrow in members.items():
            wider = filter(None, (members.get((kin, term)) for term in above[iri]))
            pairs += [(narrow, wide) for wide in wider if features[narrow].gain < features[wide].gain]
    involved = list(dict.fromkeys(feature for pair in pairs for feature in pair))
    values = dict(zip(involved, around.values(involved), strict=True))
    near = (narrow for narrow, wide in pairs if np.count_nonzero(values[narrow] != values[wide]) < min_support)
    return list(dict.fromkeys(near))


def _terms_above(index: GraphIndex, iris: set[str], upward: Route) -> dict[str, list[str]]:
    nodes = Nodes(index, np.sort(index.iri_ids(list(iris))), np.inf)
    matrix, above = nodes.above(upward)
    rows = np.split(above.ids[matrix.indices], matrix.indptr[1:-1])
    return dict(zip(index.iris(nodes.ids), map(index.iris, rows), strict=True))
