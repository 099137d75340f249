"""The search of Vandewiele, section 5.1: breadth-first, pruned, and scored on a growing sample."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from math import ceil, log, sqrt
from typing import Literal

import numpy as np

from semkb import progress
from semkb.errors import counted
from semkb.features.mining import summary
from semkb.features.mining.gain import Gain
from semkb.features.mining.neighbourhood import Neighbourhood, Plan, StepCount
from semkb.features.mining.pool import Pool, least_gain
from semkb.features.mining.relatedness import Pruner
from semkb.features.mining.target import Clusters, sample_order
from semkb.features.paths.aggregates import Measures
from semkb.features.paths.frontier import Counts
from semkb.features.paths.steps import Path, Step
from semkb.graph.hidden import Hidden
from semkb.graph.interface import View
from semkb.vocabulary import FHIR

_FIRST_SAMPLE, _FIRST_SAMPLE_PER_CLASS = 1000, 100
_FEATURES, _FEATURES_PER_CLASS = 500, 40
_CONFIDENCE = 0.95
_BYTES_PER_PAIR = 64
_MOST_SUPPORT = 20
# What holds for this share of the entities of one class is common enough, however many classes there are.
_SHARE_OF_A_CLASS = 0.2
# FHIR wraps each link and each value in a node of its own, so its paths are twice as long.
_FHIR_VALUES = (FHIR + "v", FHIR + "value")
# A step passes through a hub if it gives the average entity this many edges, and entities mostly share them.
_HUB_EDGES, _HUB_SHARING = 200, 10


@dataclass(frozen=True)
class Settings:
    """`FeatureMiner`'s parameters, which it documents."""

    max_depth: int
    max_features: int | Literal["auto"] | None
    max_paths: int | None
    min_support: float
    max_missing: float
    significance: float
    patience: int | None
    tolerance: float
    memory_mb: float


class Search:
    """One search on one sample of the entities. `around` is the graph around that sample."""

    def __init__(
        self, view: View, hidden: Hidden, settings: Settings, n_entities: int, n_classes: int, pruner: Pruner | None
    ) -> None:
        self.sample, self.settings = (sample := view.entities), settings
        self.pruner = pruner
        self.max_pairs = int(settings.memory_mb * 2**20 / _BYTES_PER_PAIR)
        self.around = Neighbourhood(view, hidden, self.max_pairs)
        self.stretch = 2 if view.used_properties(_FHIR_VALUES) else 1
        share = min(settings.min_support * len(sample), _MOST_SUPPORT)
        if n_classes > 2:
            share = min(share, _SHARE_OF_A_CLASS * len(sample) / n_classes)
        support = int(settings.min_support) if settings.min_support >= 1 else max(2, ceil(share))
        known = max(support, min(ceil((1 - settings.max_missing) * len(sample) - 1e-9), len(sample)))
        size = settings.max_features
        size = max(_FEATURES, _FEATURES_PER_CLASS * n_classes) if size == "auto" else size
        self.pool = Pool(len(sample), support, known, settings.significance, size)
        self.summary = summary.MiningSummary(n_entities, len(sample))
        self.too_large: list[Path] = []
        self.reaches: set[Hashable] = {self.around.fingerprint(())}

    def run(self, target: np.ndarray | Clusters) -> bool:
        """Search level by level, and set `features`. Return False if it takes a larger sample to be sure."""
        frontier: list[Path] = [()]
        idle = 0
        while not self.summary.stopped:
            level = summary.Level(len(self.summary.levels) + 1)
            self.summary.levels.append(level)
            self.around.count(frontier)
            plan = [(path, batch) for path in frontier for batch in self._batches(path, level)]
            self.around.fetch(plan)
            plan = [(path, [step for step in steps if self._stays(path, step, level)]) for path, steps in plan]
            if isinstance(target, Clusters):
                level.useful = target.improve(block for _, block in self._survey(plan, level))
            gain = Gain(target.classes if isinstance(target, Clusters) else target)
            merits, gains = self._score(plan, gain, level)
            if not isinstance(target, Clusters):
                if self._in_doubt(gains, gain):
                    return False
                by_chance = least_gain((1 - _CONFIDENCE) / max(len(gains), 1), len(gain.totals))
                level.useful = bool((gains > by_chance).any())

            idle = 0 if level.useful else idle + 1
            if level.depth >= self.settings.max_depth * self.stretch:
                self.summary.stopped = f"reached depth {level.depth} (max_depth)"
            elif self.settings.patience and idle >= self.settings.patience * self.stretch:
                self.summary.stopped = f"no useful feature in {counted(idle, 'level')} (patience)"
            elif not (frontier := self._extend(merits, level)):
                self.summary.stopped = "no path leads further"
        self.features = self.pool.choose(self.around)
        return True

    def _batches(self, path: Path, level: summary.Level) -> list[list[Step]]:
        """Return the steps worth taking from the path, in groups that each fit the memory budget."""
        batches: list[list[Step]] = [[]]
        pairs = 0.0
        for count in self.around.next_steps(path):
            if reason := self._reason_to_skip(path, count):
                level.pruned_paths[reason] += 1
                if reason in (summary.HUB, summary.OVER_BUDGET):
                    self.too_large.append((*path, count.step))
                continue
            pairs += count.pairs
            if pairs > self.max_pairs:
                batches.append([])
                pairs = count.pairs
            batches[-1].append(count.step)
        return batches

    def _stays(self, path: Path, step: Step, level: summary.Level) -> bool:
        if reason := self.around.strays(path, step):
            level.pruned_paths[reason] += 1
        else:
            level.paths += 1
        return not reason

    def _reason_to_skip(self, path: Path, count: StepCount) -> str | None:
        if count.entities < self.pool.min_support:
            return summary.FEW_ENTITIES
        goes_back = path and path[-1].hop() == count.step.hop()._replace(inverse=not count.step.inverse)
        if goes_back and not count.step.transitive and count.edges == count.nodes:
            return summary.NOTHING_NEW
        if count.turns_back:
            return summary.BACK_TO_EXAMPLES
        if count.pairs > self.max_pairs:
            return summary.OVER_BUDGET
        if path and count.pairs > max(_HUB_EDGES * count.entities, _HUB_SHARING * count.edges):
            return summary.HUB
        if self.pruner and self.pruner.is_unrelated((*path, count.step)):
            return summary.OFF_TOPIC
        return None

    def _survey(self, plan: Plan, level: summary.Level) -> Iterator[tuple[int, Counts | Measures]]:
        for done, (path, steps) in enumerate(plan):
            progress.report(f"Mining level {level.depth}", done, len(plan))
            for block in self.around.survey(path, steps, self.pool.min_known):
                yield done, block

    def _score(self, plan: Plan, gain: Gain, level: summary.Level) -> tuple[dict[Path, float], np.ndarray]:
        """Screen the level's candidates. Return each new path's best gain, and all the gains."""
        # The last place of each batch takes the entity's own classes, whose step is -1.
        bests, gains = [np.zeros(len(steps) + 1) for _, steps in plan], [np.zeros(0)]
        for batch, block in self._survey(plan, level):
            screened, positions = self.pool.screen(block, gain, level)
            gains.append(screened)
            np.maximum.at(bests[batch], positions, screened)
        merits = {
            (*path, step): merit
            for (path, steps), best in zip(plan, bests, strict=True)
            for step, merit in zip(steps, best.tolist(), strict=False)
        }
        return merits, np.concatenate(gains)

    def _in_doubt(self, gains: np.ndarray, gain: Gain) -> bool:
        """Return whether some candidate is neither surely related to the target nor surely below the tolerance."""
        if len(self.sample) == self.summary.entities or not gain.entropy:
            return False
        shares = gains / gain.entropy
        bound = sqrt(log(1 / (1 - _CONFIDENCE)) / (2 * len(self.sample)))
        is_open = (shares <= bound) & (shares + bound > self.settings.tolerance)
        return not self.settings.tolerance or bool(is_open.any())

    def _extend(self, merits: dict[Path, float], level: summary.Level) -> list[Path]:
        """Return the most promising paths that end in nodes which no other path reaches in the same way."""
        chosen: set[Path] = set()
        for path in sorted(merits, key=lambda path: -merits[path]):
            if len(chosen) == self.settings.max_paths:
                level.pruned_paths[summary.TOO_MANY] += 1
            elif (reach := self.around.fingerprint(path)) in self.reaches:
                level.pruned_paths[summary.NOTHING_NEW] += 0 if reach is None else 1
            elif reach is not None:
                self.reaches.add(reach)
                chosen.add(path)
        return [path for path in merits if path in chosen]


def search(
    view_of: Callable[[list[str | None]], View],
    entities: list[str | None],
    classes: np.ndarray | None,
    hidden: Hidden,
    settings: Settings,
    random: np.random.RandomState,
    pruner: Pruner | None = None,
) -> Search:
    """Search on a sample of the entities, doubling it for as long as the Hoeffding bound leaves doubt."""
    order = sample_order(np.zeros(len(entities), dtype=int) if classes is None else classes, random)
    n_classes = 1 if classes is None else len(np.unique(classes))
    size, seed = max(_FIRST_SAMPLE, _FIRST_SAMPLE_PER_CLASS * n_classes), random.randint(2**31 - 1)
    while True:
        rows = np.sort(order[:size])
        attempt = Search(view_of([entities[row] for row in rows]), hidden, settings, len(entities), n_classes, pruner)
        target = Clusters(len(rows), attempt.pool.min_support, seed) if classes is None else classes[rows]
        if attempt.run(target):
            return attempt
        size *= 2
