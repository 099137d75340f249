"""Finds the triples that give a path feature its value for one entity."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np

from semkb.features.merging import merged_index
from semkb.features.paths.feature import (
    Called,
    Contains,
    Either,
    Has,
    Is,
    IsA,
    Merging,
    NodeTest,
    Path,
    PathFeature,
    Step,
    Within,
)
from semkb.features.paths.walk import Nodes
from semkb.graph.index import NOWHERE, GraphIndex
from semkb.vocabulary import SAME_AS, SUBCLASS_OF, TYPE

Triple = tuple[str, str, str]
MATCHES_SHOWN = 3


def path_triples(witness: "Witness", feature: PathFeature, entity: str) -> tuple[list[Triple], int]:
    """The triples of the first few matches, and how many matches are left."""
    start = witness.index.term_id(f"<{entity}>")
    if start == NOWHERE or not witness.passes(start, feature.start):
        return [], 0
    steps, routes = feature.steps, witness.routes(start, feature.steps)
    if not routes and steps and steps[-1].where:
        # The values that are there instead.
        kept = tuple(test for test in steps[-1].where if not isinstance(test, Is | Within | Contains))
        steps = (*steps[:-1], Step(steps[-1].property, steps[-1].inverse, steps[-1].transitive, kept))
        routes = witness.routes(start, steps)
    if feature.aggregate in ("exists", "count"):
        routes = list({route[-1]: route for route in routes}.values())
    else:
        measures = witness.index.measures(np.array([route[-1] for route in routes], dtype=np.int64), feature.kind)
        order = np.argsort(-measures if feature.aggregate in ("max", "latest") else measures, kind="stable")
        routes = [routes[at] for at in order if not np.isnan(measures[at])]
    shown = routes[: MATCHES_SHOWN if feature.aggregate in ("exists", "count", "mean", "sum") else 1]
    found = [*witness.of_tests(start, feature.start), *(t for route in shown for t in witness.of_route(route, steps))]
    return list(dict.fromkeys(found)), len(routes) - len(shown)


class Witness:
    """Follows paths node by node, and spells each move as the store states it."""

    def __init__(self, stated: GraphIndex, merging: Merging | None = None) -> None:
        self.stated, self.merging = stated, merging or Merging()
        self.index = merged_index(stated, merging) if merging else stated
        self._nodes: dict[tuple[int, ...], Nodes] = {}

    def passes(self, node: int, tests: Sequence[NodeTest]) -> bool:
        return bool(self._at(node).passing(tests)[0])

    def _at(self, *ids: int) -> Nodes:
        """Rules test the same few nodes many times, and `Nodes` remembers its hops and tests."""
        if ids not in self._nodes:
            self._nodes[ids] = Nodes(self.index, np.array(ids, dtype=np.int64), np.inf)
        return self._nodes[ids]

    def routes(self, start: int, steps: Path) -> list[tuple[int, ...]]:
        """One way from the start to each distinct pair of last two nodes."""
        routes: list[tuple[int, ...]] = [(start,)]
        for step in steps:
            way_to = {route[-1]: route for route in reversed(routes)}
            nodes = self._at(*sorted(way_to))
            matrix, reached = nodes.hop(step)
            rows, columns = matrix.nonzero()
            kept = reached.passing(step.where)[columns]
            pairs = zip(nodes.ids[rows[kept]].tolist(), reached.ids[columns[kept]].tolist(), strict=True)
            routes = [(*way_to[source], target) for source, target in sorted(pairs)]
        return routes

    def of_route(self, route: Sequence[int], steps: Path) -> Iterator[Triple]:
        for (source, target), step in zip(pairwise(route), steps, strict=True):
            for near, far in pairwise(self._chain(source, target, step) if step.transitive else (source, target)):
                yield from self._edge(*((far, near) if step.inverse else (near, far)), step.property)
            yield from self.of_tests(target, step.where)

    def of_tests(self, node: int, tests: Sequence[NodeTest]) -> Iterator[Triple]:
        for test in tests:
            match test:
                case IsA(iri):
                    wanted = self.index.term_id(f"<{iri}>")
                    ways = ((Step(TYPE),), (Step(TYPE), Step(SUBCLASS_OF, transitive=True)))
                    found = ((r, way) for way in ways for r in self.routes(node, way) if r[-1] == wanted)
                    if first := next(found, None):
                        yield from self.of_route(*first)
                case Has(step, at_least):
                    for route in self.routes(node, (step,))[:at_least]:
                        yield from self.of_route(route, (step,))
                case Called(_, inner):
                    yield from self.of_tests(node, inner)
                case Either(options, at_least):
                    for option in islice((each for each in options if self.passes(node, each)), at_least):
                        yield from self.of_tests(node, option)

    def _chain(self, source: int, target: int, step: Step) -> list[int]:
        """A shortest way of one or more moves."""
        move, before, frontier = self.index.move(step.property, step.inverse), dict[int, int](), [source]
        while target not in before:
            owners, reached = self.index.edges(np.array(frontier, dtype=np.int64), move)
            new = {to: frontier[at] for at, to in zip(owners.tolist(), reached.tolist(), strict=True)}
            frontier = sorted(set(new).difference(before))
            before.update((node, new[node]) for node in frontier)
        chain = [target, before[target]]
        while chain[-1] != source:
            chain.append(before[chain[-1]])
        return chain[::-1]

    def _edge(self, subject: int, value: int, iri: str) -> Iterator[Triple]:
        """In a merged graph, the fact may be stated of other IRIs and with an equivalent property."""
        subjects, values = self._aliases(subject), self._aliases(value)
        group = next((group for group in self.merging.properties if iri in group), (iri,))
        for each in group:
            yield from self._stated(subjects, each, values)
        for aliases in (subjects, values):
            if len(aliases) > 1:
                yield from self._stated(aliases, SAME_AS, aliases)

    def _aliases(self, node: int) -> np.ndarray:
        if not self.merging.same_as:
            return np.array([node])
        return np.flatnonzero(self.index.same(np.arange(self.index.n_terms)) == node)

    def _stated(self, subjects: np.ndarray, iri: str, values: np.ndarray) -> Iterator[Triple]:
        owners, targets = self.stated.edges(subjects, self.stated.move(iri))
        kept = np.isin(targets, values)
        for subject, value in zip(*map(self.stated.spell, (subjects[owners[kept]], targets[kept])), strict=True):
            yield subject, f"<{iri}>", value
