"""The edges that some steps take from the end of a path, from which tests propose their candidates."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from scipy.sparse import csr_array, hstack

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import NodeTest, Path, Step, passing
from semkb.features.paths.walk import Walk
from semkb.graph.hidden import Hidden
from semkb.graph.index import GraphIndex
from semkb.graph.interface import View
from semkb.graph.scales import Scale
from semkb.graph.sparse import binary, compact, relation, rows_of
from semkb.vocabulary import OWL, RDFS, TYPE


@dataclass(frozen=True)
class Counts:
    """Candidates that count something, one per column. Each gives an `exists` and a `count` feature."""

    values: csr_array
    steps: np.ndarray
    """For each column, the position of its step among those surveyed; -1 for the entity's own classes."""
    feature: Callable[[int, bool], PathFeature]
    """Makes the feature of a column: the count if the flag is set, else `exists`.

    The pool of candidates keeps this function, so it must not refer to the frontier and its matrices.
    """

    @classmethod
    def joined(cls, blocks: Sequence[Counts]) -> Counts:
        makers, starts = [block.feature for block in blocks], [0, *accumulate(len(block.steps) for block in blocks)]

        def feature(column: int, counted: bool) -> PathFeature:
            at = bisect_right(starts, column) - 1
            return makers[at](column - starts[at], counted)

        values = hstack([block.values for block in blocks], format="csr")
        return cls(values, np.concatenate([block.steps for block in blocks]), feature)


class Frontier:
    """The edges of some steps. An *end* is a distinct pair of a step and a node that it reaches.

    Attributes
    ----------
    pairs, nodes : the matrix from the entities to the nodes at the end of the path, and those nodes.
    owners, edge_steps, edge_ends : for each edge, the positions of its node, its step and its end.
    end_steps, end_terms : for each end, the position of its step, and the number of its node.
    ways : for each entity and end, how many of the entity's nodes lead to it. `reached` is 1 where any does.
    is_instance : marks the ends that are not classes reached by `rdf:type`.
    """

    def __init__(self, view: View, walk: Walk, hidden: Hidden, path: Path, steps: Sequence[Step]) -> None:
        self.view, self.index, self.hidden, self.path, self.steps = view, walk.index, hidden, path, steps
        self.pairs, self.nodes = walk.reach(path)
        self.owners, self.edge_steps, targets = self._edges()
        ends, self.edge_ends = compact(self.edge_steps * self.index.n_terms + targets, len(steps) * self.index.n_terms)
        self.end_steps, self.end_terms = np.divmod(ends, self.index.n_terms)
        self.ways = self.pairs @ relation(self.owners, self.edge_ends, (len(self.nodes.ids), len(ends)))
        self.reached = binary(self.ways)
        self.is_instance = np.array([step.property != TYPE for step in steps])[self.end_steps]

    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        step_of_move = np.full(self.index.n_moves, -1)
        parts = []
        for position, step in enumerate(self.steps):
            if step.transitive or step.where:
                matrix, reached = self.nodes.hop(step.hop())
                kept = passing(reached, step.where)[matrix.indices]
                targets = reached.ids[matrix.indices[kept]]
                parts.append((rows_of(matrix)[kept], np.full(len(targets), position), targets))
            else:
                step_of_move[self.index.move(step.property, step.inverse)] = position
        owners, moves, _ = self.index.groups(self.nodes.ids)
        wanted = step_of_move[moves] >= 0
        owners, moves = owners[wanted], moves[wanted]
        groups, targets = self.index.edges(self.nodes.ids[owners], moves)
        parts.append((owners[groups], step_of_move[moves][groups], targets))
        owners, steps, targets = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return owners[order], steps[order], targets[order]

    def ordered_on(self, scale: Scale) -> np.ndarray:
        """Mark the ends that are measures on the scale."""
        marks = self.end_terms < self.index.n_literals
        marks[marks] = self.index.literals.ordered_on(scale, self.end_terms[marks], self.end_steps[marks])
        return marks

    def visible_classes(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return visible_classes(self.view, self.hidden, nodes)

    def counts(self) -> Counts:
        """Count all the nodes that each step reaches."""
        path, steps, n_ends = self.path, self.steps, len(self.end_steps)
        values = self.reached @ relation(np.arange(n_ends), self.end_steps, (n_ends, len(steps)))
        return Counts(values, np.arange(len(steps)), lambda at, counted: _counting(path, steps[at], counted))

    def counts_by_test(
        self, ends: np.ndarray, tags: np.ndarray, n_tags: int, test: Callable[[int], NodeTest]
    ) -> Counts:
        """Count, for each step, the ends that pass each of some tests. `ends[i]` passes `test(tags[i])`."""
        keys, columns = compact(self.end_steps[ends] * n_tags + tags, len(self.steps) * n_tags)
        path, steps, (positions, tags) = self.path, self.steps, np.divmod(keys, max(n_tags, 1))
        values = self.reached @ relation(ends, columns, (len(self.end_steps), len(keys)))

        def feature(column: int, counted: bool) -> PathFeature:
            return _counting(path, steps[positions[column]].requiring(test(tags[column])), counted)

        return Counts(values, positions, feature)


def _counting(path: Path, step: Step, counted: bool) -> PathFeature:
    return PathFeature((*path, step), "count" if counted else "exists")


def visible_classes(view: View, hidden: Hidden, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the named, unhidden classes of the nodes as (node position, rank) pairs, and the classes by rank.

    General classes come first, so that of two classes with the same members the general one is kept.
    """
    index = view.index
    members, classes = index.classes(nodes)
    used, columns = compact(members.indices, len(classes))
    order = np.argsort(index.class_depths[used], kind="stable")
    classes, ranks = classes[used[order]], np.argsort(order)[columns]
    visible = index.is_iri(classes) & ~np.isin(classes, view.cached(_housekeeping_classes))
    if TYPE in hidden.properties:
        visible[:] = False
    elif hidden.classes:
        visible &= ~np.isin(classes, index.iri_ids(sorted(hidden.classes)))
    kept = visible[ranks]
    return rows_of(members)[kept], ranks[kept], classes


def _housekeeping_classes(index: GraphIndex) -> np.ndarray:
    """Return the classes that say nothing about an individual, since only some editors write them down."""
    return index.iri_ids([OWL + "NamedIndividual", OWL + "Thing", RDFS + "Resource"])
