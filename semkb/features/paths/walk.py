"""Follows paths on the index, for many entities at once, and computes path features."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array

from semkb.features.feature import OPERATORS
from semkb.features.paths.feature import (
    Aggregate,
    Called,
    Contains,
    Either,
    Fails,
    Has,
    Is,
    IsA,
    NodeTest,
    NoneOf,
    Path,
    PathFeature,
    Step,
    Within,
    narrowed,
)
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.graph.sparse import OverBudget, compact, compose, reduce_rows, relation, rows_of

DIGITS_OF_A_SUM = 12


class Nodes:
    """A sorted set of nodes that remembers where steps lead from it."""

    def __init__(self, index: GraphIndex, ids: np.ndarray, limit: float) -> None:
        self.index, self.ids, self.limit = index, ids, limit
        self._hops: dict[Step, tuple[csr_array, Nodes]] = {}

    def hop(self, step: Step) -> tuple[csr_array, "Nodes"]:
        """The nodes that the step reaches before its tests, and the matrix from these nodes to them."""
        step = step.bare()
        if step not in self._hops:
            move = self.index.move(step.property, step.inverse)
            matrix, reached = (
                self.index.closure(self.ids, move, self.limit) if step.transitive else self.index.hop(self.ids, move)
            )
            self._hops[step] = matrix, Nodes(self.index, reached, self.limit)
        return self._hops[step]

    def passing(self, tests: Sequence[NodeTest]) -> np.ndarray:
        passed = np.ones(len(self.ids), dtype=bool)
        for test in tests:
            passed &= self._passing(test)
        return passed

    def _passing(self, test: NodeTest) -> np.ndarray:
        passed = np.zeros(len(self.ids), dtype=bool)
        match test:
            case Is(term):
                passed = self.ids == self.index.term_id(term)
            case NoneOf(iris):
                passed = ~np.isin(self.ids, self.index.iri_ids(iris))
            case IsA(iri):
                members, classes = self._members
                for column in np.flatnonzero(classes == self.index.term_id(f"<{iri}>")):
                    passed[members.indices[members.indptr[column] : members.indptr[column + 1]]] = True
            case Contains(word):
                positions, texts = self._texts
                passed[positions] = [word in text for text in texts]
            case Within(operator, value, is_date):
                measures = self.index.measures(self.ids, "date" if is_date else "number")
                passed = OPERATORS[operator](measures, value) & ~np.isnan(measures)
            case Has(step, at_least):
                matrix, reached = self.hop(step)
                passed = matrix @ reached.passing(step.where) >= at_least
            case Either(options, at_least):
                passed = sum(map(self.passing, options), passed.astype(int)) >= at_least
            case Called(_, tests):
                passed = self.passing(tests)
            case Fails(tests):
                passed = ~self.passing(tests)
        return passed

    @cached_property
    def _members(self) -> tuple[csc_array, np.ndarray]:
        members, classes = self.index.classes(self.ids)
        return members.tocsc(), classes

    @cached_property
    def _texts(self) -> tuple[np.ndarray, list[str]]:
        positions = np.flatnonzero(self.index.is_text(self.ids))
        return positions, self.index.literals.lowered(self.ids[positions])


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
        self._reached: dict[Path, tuple[csr_array, Nodes]] = {
            (): (self._start, Nodes(self.index, self._ids, self.limit))
        }
        self._held = 0

    def reach(self, path: Path) -> tuple[csr_array, Nodes]:
        if path in self._reached:
            return self._reached[path]
        if self._held > 2 * self.limit:
            self.forget()
        step = path[-1]
        if step.where:
            pairs, nodes = self.reach((*path[:-1], step.bare()))
            kept = nodes.passing(step.where)[pairs.indices]
            pairs = relation(rows_of(pairs)[kept], pairs.indices[kept], pairs.shape)
        else:
            pairs, nodes = self.reach(path[:-1])
            matrix, nodes = nodes.hop(step)
            pairs = compose(pairs, matrix, self.limit)
        self._reached[path] = pairs, nodes
        self._held += pairs.nnz + len(nodes.ids)
        return pairs, nodes

    def values(self, feature: PathFeature) -> np.ndarray:
        if feature.aggregate in ("exists", "count"):
            # Whether a last step leads anywhere is a test of the nodes before it, which spares its pairs.
            is_test = feature.aggregate == "exists" and len(feature.steps) > 1
            steps = narrowed(feature.steps[:-1], Has(feature.steps[-1])) if is_test else feature.steps
            pairs, _, passed = self._ends(steps)
            counts = pairs @ passed
            values = (counts if feature.aggregate == "count" else counts > 0).astype(float)
        else:
            pairs, nodes, passed = self._ends(feature.steps[:-1])
            matrix, reached = nodes.hop(feature.steps[-1])
            measures = self.index.measures(reached.ids, feature.kind)
            measures[~reached.passing(feature.steps[-1].where)] = np.nan
            owners = rows_of(matrix)
            per_edge = np.where(passed[owners], measures[matrix.indices], np.nan)
            values = aggregate(pairs, owners, per_edge, feature.aggregate)
        if feature.start:
            pairs, nodes = self.reach(())
            values[pairs @ nodes.passing(feature.start) == 0] = 0 if feature.kind in ("boolean", "count") else np.nan
        return values

    def _ends(self, path: Path) -> tuple[csr_array, Nodes, np.ndarray]:
        """Leaves the last tests as a mask, so that features that differ only there share one walk."""
        pairs, nodes = self.reach((*path[:-1], path[-1].bare()) if path else ())
        return pairs, nodes, nodes.passing(path[-1].where if path else ())


def aggregate(pairs: csr_array, owners: np.ndarray, measures: np.ndarray, how: Aggregate) -> np.ndarray:
    """Per row of `pairs`, the aggregate of the measures that its nodes own. NaN measures do not count."""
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


def path_values(walk: Walk, features: Sequence[PathFeature]) -> list[np.ndarray]:
    """The features' values. Where hubs make the walk too large, the entities are done in halves."""
    columns: dict[int, np.ndarray] = {}
    too_large = []
    for position in sorted(range(len(features)), key=lambda position: _route(features[position])):
        try:
            columns[position] = walk.values(features[position])
        except OverBudget:
            too_large.append(position)
    if too_large:
        walk.forget()
        rest = [features[position] for position in too_large]
        halves = [
            path_values(Walk(walk.index, half, walk.limit if len(half) > 1 else np.inf), rest)
            for half in np.array_split(walk.entity_ids, 2)
        ]
        columns.update(zip(too_large, map(np.concatenate, zip(*halves, strict=True)), strict=True))
    return [columns[position] for position in range(len(features))]


def _route(feature: PathFeature) -> list[tuple[str, bool]]:
    return [(step.property, step.inverse) for step in feature.steps]
