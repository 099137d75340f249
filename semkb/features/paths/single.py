"""Computes path features for one entity, where the walk's sparse matrices would cost more than the work."""

from collections.abc import Sequence
from math import floor, log10, nan

import numpy as np

from semkb.features.paths.feature import NodeTest, Path, PathFeature
from semkb.features.paths.walk import DIGITS_OF_A_SUM, Nodes
from semkb.graph.index import GraphIndex
from semkb.graph.sparse import OverBudget

_MOST_BYTES = 200_000_000
_MOST_PAIRS = 10_000_000


class _Route:
    """The last step of a path. `passes` marks, among all terms, those that pass its tests."""

    def __init__(self, before: "_Route | None", move: int | None, passes: np.ndarray | None) -> None:
        self.before, self.move, self.passes = before, move, passes


class SingleWalk:
    """Whether a node passes a test does not depend on the entity, so that is worked out once for all nodes."""

    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._routes: dict[tuple[Path, tuple[NodeTest, ...]], _Route] = {}
        self._plans: dict[PathFeature, _Route | None] = {}
        self._masks: dict[tuple[NodeTest, ...], np.ndarray] = {}

    def values(self, entity: int, features: Sequence[PathFeature]) -> list[np.ndarray] | None:
        """None if these features need the general walk."""
        reached: dict[_Route | None, np.ndarray] = {None: np.array([entity])}
        found = np.empty((len(features), 1))
        for at, feature in enumerate(features):
            if (route := self._plan(feature)) is None:
                return None
            ends = self._reach(route, reached)
            if feature.aggregate == "exists":
                found[at] = len(ends) > 0
            elif feature.aggregate == "count":
                found[at] = len(set(ends.tolist()))
            else:
                found[at] = _aggregate(self.index.measures(ends, feature.kind).tolist(), feature.aggregate)
        return list(found)

    def _reach(self, route: _Route | None, reached: dict[_Route | None, np.ndarray]) -> np.ndarray:
        """The end of each last edge, so that a node counts once for each node that leads to it."""
        if route is not None and route not in reached:
            nodes = self._reach(route.before, reached)
            if route.passes is not None:
                nodes = nodes[route.passes[nodes]]
            elif route.move is not None and len(nodes):
                nodes = self.index.targets(nodes, route.move)
            reached[route] = nodes
        return reached[route]

    def _plan(self, feature: PathFeature) -> _Route | None:
        try:
            return self._plans[feature]
        except KeyError:
            try:
                self._plans[feature] = self._route(feature.steps, feature.start)
            except OverBudget:
                self._plans[feature] = None
            return self._plans[feature]

    def _route(self, path: Path, start: tuple[NodeTest, ...]) -> _Route:
        if (path, start) not in self._routes:
            if not path:
                route = _Route(None, None, self._mask(start) if start else None)
            elif path[-1].transitive:
                raise OverBudget
            elif path[-1].where:
                route = _Route(self._route((*path[:-1], path[-1].bare()), start), None, self._mask(path[-1].where))
            else:
                route = _Route(
                    self._route(path[:-1], start), self.index.move(path[-1].property, path[-1].inverse), None
                )
            self._routes[path, start] = route
        return self._routes[path, start]

    def _mask(self, tests: tuple[NodeTest, ...]) -> np.ndarray:
        if tests not in self._masks:
            # The test is worked out on several arrays of a number for each term.
            if (len(self._masks) + 64) * self.index.n_terms > _MOST_BYTES:
                raise OverBudget
            self._masks[tests] = Nodes(self.index, np.arange(self.index.n_terms), _MOST_PAIRS).passing(tests)
        return self._masks[tests]


def _aggregate(measures: list[float], how: str) -> float:
    """As `walk.aggregate` does it."""
    known = [measure for measure in measures if measure == measure]
    if not known:
        return nan
    if how not in ("sum", "mean"):
        return min(known) if how in ("min", "earliest") else max(known)
    total, size = sum(known), sum(map(abs, known))
    if len(known) > 1 and 0 < size < np.inf:
        scale = 10.0 ** min(max(DIGITS_OF_A_SUM - 1 - floor(log10(size)), 0), 300)
        total = round(total * scale) / scale
    return total / len(known) if how == "mean" else total
