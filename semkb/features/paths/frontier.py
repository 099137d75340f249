"""The edges that some steps take from the end of a path, from which tests propose their candidates."""

from bisect import bisect_right
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy.sparse import csr_array, hstack

from semkb.features.paths.feature import PathFeature
from semkb.features.paths.has import Has
from semkb.features.paths.property_names import names_code
from semkb.features.paths.steps import NodeTest, Path, Step, narrowed, passing
from semkb.features.paths.walk import Walk
from semkb.graph.hidden import Hidden
from semkb.graph.hierarchies import KINDS_OF_TERM, TAXONOMIES, Taxonomy
from semkb.graph.index import GraphIndex, Nodes, Route
from semkb.graph.interface import View
from semkb.graph.scales import Scale
from semkb.graph.sparse import OverBudget, binary, compact, distinct, relation, rows_of
from semkb.vocabulary import OWL, RDFS, TYPE

# Whole numbers this long that are not round, and yet are used again and again, are codes: 220045, 50931.
_LONG_CODE, _USES_OF_A_CODE = 10_000, 5
TermPairs = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Pairs of an end's position and a term's rank, and the terms by rank."""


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
    edges : the matrix from those nodes to the ends.
    ways : for each entity and end, how many of the entity's nodes lead to it. `reached` is 1 where any does.
    is_instance : marks the ends that are not classes reached by `rdf:type`.
    climbed : the hierarchies that are in sight and at hand above the ends, each as the hops that lead up in it.
    """

    def __init__(
        self, view: View, walk: Walk, hidden: Hidden, path: Path, steps: Sequence[Step], climbed: Container[Route] = ()
    ) -> None:
        self.view, self.index, self.hidden, self.path, self.steps = view, walk.index, hidden, path, steps
        self.walk, self.climbed, (self.pairs, self.nodes) = walk, climbed, walk.reach(path)
        self.owners, self.edge_steps, targets = self._edges()
        ends, self.edge_ends = compact(self.edge_steps * self.index.n_terms + targets, len(steps) * self.index.n_terms)
        self.end_steps, self.end_terms = np.divmod(ends, self.index.n_terms)
        self.edges = relation(self.owners, self.edge_ends, (len(self.nodes.ids), len(ends)))
        self.ways = self.pairs @ self.edges
        self.reached = binary(self.ways)
        self.is_instance = np.array([step.property != TYPE for step in steps])[self.end_steps]

    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        step_of_move = np.full(self.index.n_moves, -1)
        parts = []
        for position, step in enumerate(self.steps):
            if step.transitive or step.members or step.where:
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

    @cached_property
    def linked(self) -> Nodes:
        """The nodes at the ends, other than literals."""
        return Nodes(self.index, distinct(self.end_terms[self.end_terms >= self.index.n_literals]), self.nodes.limit)

    @cached_property
    def kinds(self) -> dict[Taxonomy, TermPairs]:
        """For each taxonomy, the ends of the steps that lead into it, with the terms at or above each."""
        found = {}
        for taxonomy, upward in TAXONOMIES.items():
            if upward in self.climbed and (has_parent := has_any(self.index, self.end_terms, upward)).any():
                leads_in = np.bincount(self.end_steps, has_parent & self.is_instance, len(self.steps)) > 0
                with suppress(OverBudget):
                    if leads_in.any():
                        ends, ranks, terms = self.ends_by_term(*self.linked.above(upward), upward)
                        kept = leads_in[self.end_steps[ends]]
                        found[taxonomy] = ends[kept], ranks[kept], terms
        return found

    @property
    def in_taxonomy(self) -> np.ndarray:
        """Marks the ends that are tested as terms of a taxonomy."""
        marks = np.zeros(len(self.end_terms), dtype=bool)
        for ends, _, _ in self.kinds.values():
            marks[ends] = True
        return marks

    def ends_by_term(self, matrix: csr_array, terms: Nodes, upward: Route) -> TermPairs:
        """Spread a matrix from the `linked` nodes to terms over the ends, for the terms that a feature may name.

        Specific terms come first, so that of two that hold for the same entities the specific one is kept.
        """
        index, hidden, ends = self.index, self.hidden, np.flatnonzero(self.end_terms >= self.index.n_literals)
        unnamed = np.append(self.view.cached(_housekeeping), index.iri_ids([*hidden.excluded, *hidden.classes]))
        order = np.flatnonzero(index.is_iri(terms.ids) & ~np.isin(terms.ids, unnamed))
        order = order[np.argsort(-np.diff(terms.above(upward)[0].indptr)[order], kind="stable")]
        pairs = matrix[:, order][np.searchsorted(self.linked.ids, self.end_terms[ends])]
        return ends[rows_of(pairs)], pairs.indices, terms.ids[order]

    @cached_property
    def is_code(self) -> np.ndarray:
        """Marks the steps whose numbers are names, by the property's name or by how the numbers look."""
        marks = np.array([names_code((*self.path, step)) for step in self.steps], dtype=bool)
        numbers, steps, n_steps = self.index.measures(self.end_terms, "number"), self.end_steps, len(self.steps)
        n_numbers = np.bincount(steps, ~np.isnan(numbers), n_steps)
        with np.errstate(invalid="ignore"):
            is_long = (numbers >= _LONG_CODE) & (numbers % 1 == 0)
            n_long, n_odd = (np.bincount(steps, each, n_steps) for each in (is_long, is_long & (numbers % 5 != 0)))
        repeat = np.bincount(self.edge_steps, minlength=n_steps) >= _USES_OF_A_CODE * n_numbers
        return marks | ((n_long == n_numbers) & (2 * n_odd > n_numbers) & repeat)

    def counts(self) -> Counts:
        """Count all the nodes that each step reaches."""
        # How many classes a node has depends on who wrote it down, and on whether a reasoner has run.
        path, steps, ends = self.path, self.steps, np.flatnonzero(self.is_instance)
        values = self.reached @ relation(ends, self.end_steps[ends], (len(self.end_steps), len(steps)))

        def feature(at: int, counted: bool) -> PathFeature:
            return PathFeature((*path, steps[at]), "count" if counted else "exists")

        return Counts(values, np.arange(len(steps)), feature)

    def counts_by_test(
        self, ends: np.ndarray, tags: np.ndarray, n_tags: int, test: Callable[[int], NodeTest], of_holders: bool = False
    ) -> Counts:
        """Count, for each step, the ends that pass each of some tests. `ends[i]` passes `test(tags[i])`.

        With `of_holders`, count instead the nodes that lead to such an end, unless those are the entities.
        """
        keys, columns = compact(self.end_steps[ends] * n_tags + tags, len(self.steps) * n_tags)
        path, steps, (positions, tags) = self.path, self.steps, np.divmod(keys, max(n_tags, 1))
        passes, of_holders = relation(ends, columns, (len(self.end_steps), len(keys))), of_holders and bool(path)
        values = self.pairs @ binary(self.edges @ passes) if of_holders else self.reached @ passes

        def feature(column: int, counted: bool) -> PathFeature:
            return counting(path, steps[positions[column]].requiring(test(tags[column])), counted, of_holders)

        return Counts(values, positions, feature)


def counting(path: Path, step: Step, counted: bool, of_holders: bool) -> PathFeature:
    """Return the feature that the step leads somewhere, or that counts its ends or the nodes that it starts from."""
    if counted and of_holders:
        return PathFeature(narrowed(path, Has(step)), "count")
    return PathFeature((*path, step), "count" if counted else "exists")


def has_any(index: GraphIndex, nodes: np.ndarray, hops: Route) -> np.ndarray:
    """Mark the nodes from which any of the hops leads somewhere."""
    marks = np.zeros(len(nodes), dtype=bool)
    for hop in hops:
        marks[index.edges(nodes, index.move(hop.property, hop.inverse))[0]] = True
    return marks


def visible_classes(view: View, hidden: Hidden, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the named, unhidden classes of the nodes as (node position, rank) pairs, and the classes by rank.

    Specific classes come first, so that of two classes with the same members the specific one is kept.
    """
    index = view.index
    members, classes = index.classes(nodes)
    used, columns = compact(members.indices, len(classes))
    order = np.argsort(-index.class_depths[used], kind="stable")
    classes, ranks = classes[used[order]], np.argsort(order)[columns]
    visible = index.is_iri(classes) & ~np.isin(classes, view.cached(_housekeeping))
    if TYPE in hidden.properties:
        visible[:] = False
    elif hidden.classes:
        visible &= ~np.isin(classes, index.iri_ids(sorted(hidden.classes)))
    kept = visible[ranks]
    return rows_of(members)[kept], ranks[kept], classes


def _housekeeping(index: GraphIndex) -> np.ndarray:
    """Return the classes that say nothing about a node, since only some editors write them down."""
    return index.iri_ids([OWL + "NamedIndividual", OWL + "Thing", RDFS + "Resource", *KINDS_OF_TERM])
