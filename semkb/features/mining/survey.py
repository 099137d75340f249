"""Computes the candidate features of one path and all its next steps with a few matrix products."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array, hstack

from semkb.features.paths.feature import (
    DATE_AGGREGATES,
    NUMBER_AGGREGATES,
    Aggregate,
    Contains,
    Has,
    Is,
    IsA,
    NoneOf,
    Path,
    PathFeature,
    Step,
    narrowed,
)
from semkb.features.paths.walk import Walk, aggregate, path_values
from semkb.features.source import Counts, Measures, StepCount
from semkb.graph.hidden import Hidden
from semkb.graph.sparse import (
    OverBudget,
    binary,
    compact,
    product_size,
    ranges,
    relation,
    rows_of,
    scrambled,
)
from semkb.vocabulary import TYPE

if TYPE_CHECKING:
    from semkb.features.local import LocalSource

# A numeric property with this few values is a code, so each value is a candidate as well.
_MOST_CODES = 12
# Numbers are aggregated by class of the neighbour for this many of its commonest classes.
_MOST_CLASSES = 48


class LocalNeighbourhood:
    """The `Neighbourhood` of some entities in the in-memory index."""

    def __init__(self, source: "LocalSource", entity_ids: np.ndarray, hidden: Hidden, max_pairs: int) -> None:
        self.source, self.index, self.hidden = source, source.index, hidden
        self.walk = Walk(self.index, entity_ids, max_pairs)
        self.hidden_class_ids = self.index.iri_ids(sorted(hidden.classes))

    def count(self, paths: Sequence[Path], is_wanted: Callable[[Path, Step], bool]) -> None:
        """The index has all the counts."""

    def fetch(self, plan: Sequence[tuple[Path, Sequence[Step]]]) -> None:
        """The index has all the edges."""

    def next_steps(self, path: Path) -> list[StepCount]:
        pairs, nodes = self.walk.reach(path)
        visitors = np.bincount(pairs.indices, minlength=len(nodes.ids))
        visited = np.flatnonzero(visitors)
        owners, moves, sizes = self.index.groups(nodes.ids[visited])
        owners = visited[owners]
        moves, columns = compact(moves, self.index.n_moves)
        reaching = pairs @ relation(owners, columns, (len(nodes.ids), len(moves)))
        totals = [np.bincount(columns, w, len(moves)) for w in (None, sizes, sizes * visitors[owners])]
        found = []
        for move, entities, n_nodes, edges, cost in zip(
            moves.tolist(), np.bincount(reaching.indices, minlength=len(moves)).tolist(), *totals, strict=True
        ):
            iri, inverse = self.index.properties[move // 2], bool(move % 2)
            if iri in self.hidden.properties:
                continue
            found.append(StepCount(self.step(iri, inverse), entities, int(n_nodes), int(edges), cost))
            if iri in self.source.transitive:
                found += self.further(path, found[-1])
        return found

    def step(self, iri: str, inverse: bool) -> Step:
        where = (NoneOf(tuple(sorted(self.hidden.classes))),) if iri == TYPE and self.hidden.classes else ()
        return Step(iri, inverse, where=where)

    def further(self, path: Path, count: StepCount) -> list[StepCount]:
        """The step made transitive, if it then leads further."""
        pairs, nodes = self.walk.reach(path)
        step = Step(count.step.property, count.step.inverse, transitive=True)
        try:
            matrix = nodes.hop(step)[0]
            edges, cost = matrix.nnz, float(product_size(pairs, matrix))
        except OverBudget:
            edges, cost = count.edges, np.inf
        return [StepCount(step, count.entities, count.nodes, edges, cost)] if cost > count.pairs else []

    def fingerprint(self, path: Path) -> Hashable:
        pairs, nodes = self.walk.reach(path)
        if not len(nodes.ids) or nodes.ids[-1] < self.index.n_literals:
            return None
        return (pairs @ scrambled(nodes.ids)).tobytes()

    def survey(self, path: Path, steps: Sequence[Step], min_support: int) -> Iterator[Counts | Measures]:
        if not path:
            yield self._own_classes()
        if steps:
            frontier = _Frontier(self, path, steps)
            yield frontier.counts()
            yield from frontier.measures(min_support)

    def values(self, features: Sequence[PathFeature]) -> list[np.ndarray]:
        return path_values(self.walk, features)

    def visible_classes(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The named, unhidden classes of the nodes as (node position, rank) pairs, and the classes by rank.

        General classes come first, so that of two classes with the same members the general one is kept.
        """
        members, classes = self.index.classes(nodes)
        used, columns = compact(members.indices, len(classes))
        order = np.argsort(self.index.class_depths[used], kind="stable")
        classes, ranks = classes[used[order]], np.argsort(order)[columns]
        visible = self.index.is_iri(classes) & ~np.isin(classes, self.source.housekeeping_classes)
        if TYPE in self.hidden.properties:
            visible[:] = False
        elif len(self.hidden_class_ids):
            visible &= ~np.isin(classes, self.hidden_class_ids)
        kept = visible[ranks]
        return rows_of(members)[kept], ranks[kept], classes

    def is_a(self, class_id: int) -> IsA:
        return IsA(self.index.terms[class_id].as_py()[1:-1])

    def measure(
        self,
        path: Path,
        step: Step,
        aggregates: Sequence[Aggregate],
        classes: np.ndarray,
        single: np.ndarray,
        column: int,
    ) -> PathFeature:
        """The feature of a column of `Measures`: all nodes come first, then each class; in each, every aggregate."""
        group, how = divmod(column, len(aggregates))
        path = narrowed(path, self.is_a(classes[group - 1])) if group else path
        return PathFeature((*path, step), aggregates[how], single=bool(single[group]))

    def _own_classes(self) -> Counts:
        pairs, nodes = self.walk.reach(())
        owners, ranks, classes = self.visible_classes(nodes.ids)
        values = pairs @ relation(owners, ranks, (len(nodes.ids), len(classes)))
        return Counts(
            values,
            np.full(len(classes), -1),
            lambda column, _: PathFeature((), start=(self.is_a(classes[column]),)),
        )


class _Frontier:
    """The edges that some steps take from the end of a path. An *end* is a distinct (step, target)."""

    def __init__(self, view: LocalNeighbourhood, path: Path, steps: Sequence[Step]) -> None:
        self.view, self.index, self.path, self.steps = view, view.index, path, steps
        self.pairs, self.nodes = view.walk.reach(path)
        self.owners, self.edge_steps, targets = self._edges()
        ends, self.edge_ends = compact(self.edge_steps * self.index.n_terms + targets, len(steps) * self.index.n_terms)
        self.end_steps, self.end_terms = np.divmod(ends, self.index.n_terms)

    def _edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        step_of_move = np.full(self.index.n_moves, -1)
        parts = []
        for position, step in enumerate(self.steps):
            if step.transitive or step.where:
                matrix, reached = self.nodes.hop(step)
                kept = reached.passing(step.where)[matrix.indices]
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

    def counts(self) -> Counts:
        """Four runs of columns: the ends of each step; by class; by value; by word."""
        n_ends, n_steps = len(self.end_steps), len(self.steps)
        via = self.pairs @ relation(self.owners, self.edge_ends, (len(self.nodes.ids), n_ends))
        reached = binary(via)

        typed_ends, ranks, classes = self.view.visible_classes(self.end_terms)
        about_instances = np.array([step.property != TYPE for step in self.steps])[self.end_steps]
        kept = about_instances[typed_ends]
        by_class, class_steps, class_ranks = self._by_step(reached, typed_ends[kept], ranks[kept], len(classes))

        values = np.flatnonzero(self._is_value() & about_instances)

        texts = np.flatnonzero(self.index.is_text(self.end_terms))
        text_positions, word_ranks, words = self.view.source.words.of(self.end_terms[texts])
        worded = texts[text_positions]
        cost = np.bincount(self.end_steps[worded], np.bincount(reached.indices, minlength=n_ends)[worded], n_steps)
        # Long texts that many entities share are hubs of words.
        kept = cost[self.end_steps[worded]] <= self.view.walk.limit
        by_word, word_steps, word_ranks = self._by_step(reached, worded[kept], word_ranks[kept], len(words))

        by_step = reached @ relation(np.arange(n_ends), self.end_steps, (n_ends, n_steps))
        steps = np.concatenate([np.arange(n_steps), class_steps, self.end_steps[values], word_steps])
        first_class, first_value, first_word = np.cumsum([n_steps, len(class_steps), len(values)]).tolist()

        # The pool holds on to this function, so it must not hold on to the frontier's matrices.
        view, path, surveyed, value_terms = self.view, self.path, self.steps, self.end_terms[values]

        def feature(column: int, counted: bool) -> PathFeature:
            step = surveyed[steps[column]]
            if column >= first_word:
                step = step.requiring(Contains(words[word_ranks[column - first_word]].as_py()))
            elif column >= first_value:
                step = step.requiring(Is(view.index.terms[value_terms[column - first_value]].as_py()))
                if counted:
                    return PathFeature(narrowed(path, Has(step)), "count")
            elif column >= first_class:
                step = step.requiring(view.is_a(classes[class_ranks[column - first_class]]))
            return PathFeature((*path, step), "count" if counted else "exists")

        return Counts(hstack([by_step, by_class, via[:, values], binary(by_word)], format="csr"), steps, feature)

    def _by_step(
        self, reached: csr_array, ends: np.ndarray, tags: np.ndarray, n_tags: int
    ) -> tuple[csr_array, np.ndarray, np.ndarray]:
        """How many ends with each tag an entity reaches by each step; the step and tag of each column."""
        keys, columns = compact(self.end_steps[ends] * n_tags + tags, len(self.steps) * n_tags)
        tagged = relation(ends, columns, (reached.shape[1], len(keys)))
        return reached @ tagged, *np.divmod(keys, max(n_tags, 1))

    def _is_value(self) -> np.ndarray:
        """The ends that a feature may name: not blank nodes, dates or measurements."""
        is_number = ~np.isnan(self.index.measures(self.end_terms, "number"))
        numbers_per_step = np.bincount(self.end_steps[is_number], minlength=len(self.steps))
        is_measurement = is_number & (numbers_per_step[self.end_steps] > _MOST_CODES)
        is_date = ~np.isnan(self.index.measures(self.end_terms, "date"))
        is_literal = self.end_terms < self.index.n_literals
        return self.index.is_iri(self.end_terms) | is_literal & ~is_measurement & ~is_date

    def measures(self, min_support: int) -> Iterator[Measures]:
        for kind, aggregates in (("number", NUMBER_AGGREGATES), ("date", DATE_AGGREGATES)):
            per_edge = self.index.measures(self.end_terms, kind)[self.edge_ends]
            measured = np.flatnonzero(~np.isnan(per_edge))
            if not len(measured):
                continue
            cells, classes = self._by_class(min_support)
            for position in np.unique(self.edge_steps[measured]).tolist():
                edges = measured[self.edge_steps[measured] == position]
                owners = self.owners[edges]
                n_values = cells @ np.bincount(owners, minlength=len(self.nodes.ids))
                single = n_values.reshape(self.pairs.shape[0], -1).max(axis=0) <= 1
                used = aggregates[:1] if single.all() else aggregates
                values = np.stack([aggregate(cells, owners, per_edge[edges], how) for how in used], axis=1)
                values = values.reshape(self.pairs.shape[0], -1)
                feature = partial(self.view.measure, self.path, self.steps[position], used, classes, single)
                yield Measures(values, np.full(values.shape[1], position), feature)

    def _by_class(self, min_support: int) -> tuple[csr_array, np.ndarray]:
        """Splits each entity's row of `pairs` into one for all its nodes and one per class of them."""
        n_entities, n_nodes = self.pairs.shape
        if not self.path:
            return self.pairs, np.zeros(0, dtype=int)
        owners, ranks, classes = self.view.visible_classes(self.nodes.ids)
        reaching = self.pairs @ relation(owners, ranks, (n_nodes, len(classes)))
        support = np.bincount(reaching.indices, minlength=len(classes))
        support[np.bincount(ranks, minlength=len(classes)) == n_nodes] = 0
        chosen = np.argsort(-support, kind="stable")[:_MOST_CLASSES]
        chosen = chosen[support[chosen] >= min_support]
        cost = np.cumsum(np.bincount(reaching.indices, reaching.data, len(classes))[chosen])
        chosen = np.sort(chosen[cost <= self.view.walk.limit])
        if not len(chosen):
            return self.pairs, chosen
        kept = np.isin(ranks, chosen)
        members = relation(owners[kept], np.searchsorted(chosen, ranks[kept]) + 1, (n_nodes, len(chosen) + 1))
        sizes = np.diff(members.indptr)[self.pairs.indices]
        groups = members.indices[ranges(members.indptr[self.pairs.indices], sizes)]
        rows = rows_of(self.pairs) * (len(chosen) + 1)
        rows = np.concatenate([rows, np.repeat(rows, sizes) + groups])
        columns = np.concatenate([self.pairs.indices, np.repeat(self.pairs.indices, sizes)])
        order = np.argsort(rows, kind="stable")
        return relation(rows[order], columns[order], (n_entities * (len(chosen) + 1), n_nodes)), classes[chosen]
