"""Follows paths on the index and aggregates what they reach.

`Walk` does so for many entities at once. `SingleWalk` does it for one, where sparse matrices cost more than the work.
"""

from collections.abc import Sequence
from math import floor, log10, nan
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from semkb.features.feature import Kind
from semkb.features.paths.has import Has
from semkb.features.paths.steps import NodeTest, Path, Tests, narrowed, passing, whole_of
from semkb.graph.index import NOWHERE, GraphIndex, Nodes
from semkb.graph.scales import Scale
from semkb.graph.sparse import OverBudget, compact, compose, reduce_rows, relation, rows_of

Aggregate = Literal["exists", "count", "share", "min", "max", "mean", "sum", "earliest", "latest"]
KINDS: dict[str, Kind] = {"exists": "boolean", "count": "count", "earliest": "date", "latest": "date"}
"""The kind of value that an aggregate gives, unless that is a number."""
DIGITS_OF_A_SUM = 12
_MOST_BYTES = 200_000_000
_MOST_PAIRS = 10_000_000


class Walk:
    """The nodes that paths reach from each of some entities, as a matrix from entities to nodes.

    A step that would take more than `limit` pairs raises `OverBudget`.
    """

    def __init__(self, index: GraphIndex, entity_ids: np.ndarray, limit: float) -> None:
        self.index, self.entity_ids, self.limit = index, entity_ids, limit
        self._known = np.flatnonzero(entity_ids != NOWHERE)
        self._ids, columns = compact(entity_ids[self._known], index.n_terms)
        self._start = relation(self._known, columns, (len(entity_ids), len(self._ids)))
        self.forget()

    def forget(self) -> None:
        entities = Nodes(self.index, self._ids, self.limit)
        self._reached: dict[Path, tuple[csr_array, Nodes]] = {(): (self._start, entities)}
        self._held = 0

    def reach(self, path: Path) -> tuple[csr_array, Nodes]:
        if path in self._reached:
            return self._reached[path]
        if self._held > 2 * self.limit:
            self.forget()
        step = path[-1]
        if step.where:
            pairs, nodes = self.reach((*path[:-1], step.bare()))
            kept = passing(nodes, step.where)[pairs.indices]
            pairs = relation(rows_of(pairs)[kept], pairs.indices[kept], pairs.shape)
        else:
            pairs, nodes = self.reach(path[:-1])
            matrix, nodes = nodes.hop(step.hop())
            pairs = compose(pairs, matrix, self.limit)
        self._reached[path] = pairs, nodes
        self._held += pairs.nnz + len(nodes.ids)
        return pairs, nodes

    def values(self, start: Tests, path: Path, how: Aggregate, scale: Scale = "number") -> np.ndarray:
        """Aggregate, for each entity that passes the `start` tests, what the path reaches."""
        if how == "share":
            part, whole = (self.values(start, each, "count") for each in (path, whole_of(path)))
            return part / np.where(whole > 0, whole, np.nan)
        if how in ("exists", "count"):
            # Whether a last step leads anywhere is a test of the nodes before it, which spares its pairs.
            pairs, _, passed = self._ends(narrowed(path[:-1], Has(path[-1])) if how == "exists" and path[1:] else path)
            counts = pairs @ passed
            values = (counts if how == "count" else counts > 0).astype(float)
        else:
            pairs, nodes, passed = self._ends(path[:-1])
            matrix, reached = nodes.hop(path[-1].hop())
            measures = self.index.measures(reached.ids, scale)
            measures[~passing(reached, path[-1].where)] = np.nan
            owners = rows_of(matrix)
            values = aggregate(pairs, owners, np.where(passed[owners], measures[matrix.indices], np.nan), how)
        if start:
            pairs, nodes = self.reach(())
            values[pairs @ passing(nodes, start) == 0] = 0 if how in ("exists", "count") else np.nan
        return values

    def _ends(self, path: Path) -> tuple[csr_array, Nodes, np.ndarray]:
        """Return `reach` with the last tests as a mask, so that features that differ only there share one walk."""
        pairs, nodes = self.reach((*path[:-1], path[-1].bare()) if path else ())
        return pairs, nodes, passing(nodes, path[-1].where if path else ())


def aggregate(pairs: csr_array, owners: np.ndarray, measures: np.ndarray, how: Aggregate) -> np.ndarray:
    """Aggregate, for each row of `pairs`, the measures that its nodes own. NaN measures do not count."""
    known = ~np.isnan(measures)
    owners, measures, n_nodes = owners[known], measures[known], pairs.shape[1]
    if how not in ("sum", "mean"):
        extreme = np.fmin if how in ("min", "earliest") else np.fmax
        per_node = np.full(n_nodes, np.nan)
        extreme.at(per_node, owners, measures)
        return reduce_rows(extreme, pairs, per_node)
    count, total, size = (pairs @ np.bincount(owners, w, n_nodes) for w in (None, measures, np.abs(measures)))
    with np.errstate(all="ignore"):
        # The order of adding follows the load order; rounding keeps that noise out of the result.
        scale = 10.0 ** np.clip(DIGITS_OF_A_SUM - 1 - np.floor(np.log10(size)), 0, 300)
        total = np.where(count > 1, np.round(total * scale) / scale, total)
        return np.where(count > 0, total / count if how == "mean" else total, np.nan)


Request = tuple[Tests, Path, Aggregate, Scale]
"""The arguments of `Walk.values`."""


def walked_values(walk: Walk, requests: Sequence[Request]) -> list[np.ndarray]:
    """Return the values of each request. Where hubs make the walk too large, the entities are done in halves."""
    columns: dict[int, np.ndarray] = {}
    too_large = []
    for position in sorted(range(len(requests)), key=lambda at: [(s.property, s.inverse) for s in requests[at][1]]):
        try:
            columns[position] = walk.values(*requests[position])
        except OverBudget:
            too_large.append(position)
    if too_large:
        walk.forget()
        rest = [requests[position] for position in too_large]
        halves = [
            walked_values(Walk(walk.index, half, walk.limit if len(half) > 1 else np.inf), rest)
            for half in np.array_split(walk.entity_ids, 2)
        ]
        columns.update(zip(too_large, map(np.concatenate, zip(*halves, strict=True)), strict=True))
    return [columns[position] for position in range(len(requests))]


class _Leg:
    """The last step of a path. `passes` marks, among all terms, those that pass its tests."""

    def __init__(self, before: _Leg | None, move: int | None, passes: np.ndarray | None) -> None:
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
        for at, (start, path, how, scale) in enumerate(requests):
            try:
                ends = self._reach(self._legs.get((path, start)) or self._leg(path, start), reached)
            except OverBudget:
                return None
            if how == "exists":
                found[at] = len(ends) > 0
            elif how == "share":
                whole = self._reach(self._leg(whole_of(path), start), reached)
                found[at] = len(set(ends.tolist())) / len(set(whole.tolist())) if len(whole) else nan
            elif how == "count":
                found[at] = len(set(ends.tolist()))
            else:
                found[at] = _aggregate_list(self.index.measures(ends, scale).tolist(), how)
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
            elif path[-1].transitive or path[-1].members:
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


def _aggregate_list(measures: list[float], how: str) -> float:
    """Aggregate one entity's measures as `aggregate` does."""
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
