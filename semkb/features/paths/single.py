"""Computes path features for one entity, where the walk's sparse matrices would cost more than the work."""

from collections.abc import Sequence
from math import floor, log10, nan

import numpy as np

from semkb.features.paths.steps import NodeTest, Path, passing
from semkb.features.paths.walk import DIGITS_OF_A_SUM, KINDS, Request
from semkb.graph.index import GraphIndex, Nodes
from semkb.graph.sparse import OverBudget

_MOST_BYTES = 200_000_000
_MOST_PAIRS = 10_000_000


class _Leg:
    """The last step of a path. `passes` marks, among all terms, those that pass its tests."""

    def __init__(self, before: "_Leg | None", move: int | None, passes: np.ndarray | None) -> None:
        self.before, self.move, self.passes = before, move, passes


class SingleWalk:
    """Walks from one entity at a time. A test does not depend on the entity, so it is run once for all nodes."""

    def __init__(self, index: GraphIndex) -> None:
        self.index = index
        self._legs: dict[tuple[Path, tuple[NodeTest, ...]], _Leg] = {}
        self._masks: dict[tuple[NodeTest, ...], np.ndarray] = {}

    def values(self, entity: int, requests: Sequence[Request]) -> list[np.ndarray] | None:
        """Return the values of each request, or None if they need the general walk."""
        reached: dict[_Leg | None, np.ndarray] = {None: np.array([entity])}
        found = np.empty((len(requests), 1))
        for at, (start, path, how) in enumerate(requests):
            try:
                ends = self._reach(self._legs.get((path, start)) or self._leg(path, start), reached)
            except OverBudget:
                return None
            if how == "exists":
                found[at] = len(ends) > 0
            elif how == "count":
                found[at] = len(set(ends.tolist()))
            else:
                found[at] = _aggregate(self.index.measures(ends, KINDS.get(how, "number")).tolist(), how)
        return list(found)

    def _reach(self, leg: _Leg | None, reached: dict[_Leg | None, np.ndarray]) -> np.ndarray:
        """Return the end of each last edge, so that a node counts once for each node that leads to it."""
        if leg is not None and leg not in reached:
            nodes = self._reach(leg.before, reached)
            if leg.passes is not None:
                nodes = nodes[leg.passes[nodes]]
            elif leg.move is not None and len(nodes):
                nodes = self.index.targets(nodes, leg.move)
            reached[leg] = nodes
        return reached[leg]

    def _leg(self, path: Path, start: tuple[NodeTest, ...]) -> _Leg:
        if (path, start) not in self._legs:
            if not path:
                leg = _Leg(None, None, self._mask(start) if start else None)
            elif path[-1].transitive:
                raise OverBudget
            elif path[-1].where:
                leg = _Leg(self._leg((*path[:-1], path[-1].bare()), start), None, self._mask(path[-1].where))
            else:
                leg = _Leg(self._leg(path[:-1], start), self.index.move(path[-1].property, path[-1].inverse), None)
            self._legs[path, start] = leg
        return self._legs[path, start]

    def _mask(self, tests: tuple[NodeTest, ...]) -> np.ndarray:
        if tests not in self._masks:
            # The test is worked out on several arrays of a number for each term.
            if (len(self._masks) + 64) * self.index.n_terms > _MOST_BYTES:
                raise OverBudget
            self._masks[tests] = passing(Nodes(self.index, np.arange(self.index.n_terms), _MOST_PAIRS), tests)
        return self._masks[tests]


def _aggregate(measures: list[float], how: str) -> float:
    """Aggregate as `walk.aggregate` does."""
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
