"""The graph as the search sees it from a fixed list of entities."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from semkb.errors import HubError
from semkb.features.kinds import NODE_TEST_MODULES
from semkb.features.mining import categories, summary, terms
from semkb.features.mining.codes import Codes
from semkb.features.paths.aggregates import Measures, propose_aggregates, propose_results, propose_shares
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts, Frontier, visible_classes
from semkb.features.paths.has import flattened
from semkb.features.paths.is_a import IsA, class_test
from semkb.features.paths.steps import Path, Step, passing, route_of
from semkb.features.paths.value import in_sight
from semkb.features.paths.walk import Walk, walked_values
from semkb.graph.hidden import Hidden
from semkb.graph.hierarchies import FILLER, TAXONOMIES, THROUGH_RESTRICTIONS
from semkb.graph.index import Hop, Route
from semkb.graph.interface import View, far_hops
from semkb.graph.sparse import OverBudget, product_size, relation
from semkb.vocabulary import FIRST, OWL, RDF, RDFS, REST, SWRL, TYPE

_PROPOSERS = [module.propose for module in NODE_TEST_MODULES if hasattr(module, "propose")]
# These describe the ontology itself, not its individuals.
_SCHEMA = (OWL, SWRL, RDFS + "domain", RDFS + "range", RDFS + "subPropertyOf", RDFS + "isDefinedBy")
# A class gives its name to the nodes that a step reaches if it holds this share of them.
_NEARLY_ALL = 0.9
Plan = Sequence[tuple[Path, Sequence[Step]]]
"""The paths of a level, each with a batch of the steps to take from it."""


@dataclass(frozen=True)
class StepCount:
    """How far a step leads from the end of a path, counted before anything is fetched."""

    step: Step
    entities: int
    """The entities from which it leads somewhere."""
    nodes: int
    """The nodes at the end of the path that have the step."""
    edges: int
    """Their edges."""
    pairs: float
    """The (entity, edge) pairs: what following the step costs."""
    turns_back: bool = False
    """Whether it undoes an earlier step from a term or a category, and so leads to other examples."""


class Neighbourhood:
    """Rows of results follow the view's entities. A level of the search is counted, then fetched, then surveyed."""

    def __init__(self, view: View, hidden: Hidden, max_pairs: int) -> None:
        self.view, self.hidden, self.max_pairs = view, hidden, max_pairs
        self._walk: Walk | None = None
        guards = (test for iri in sorted(hidden.partly) for test in in_sight(hidden, iri))
        view.prepare(PathFeature((), start=(IsA(OWL + "Thing"), *guards)).fetch)
        self._hierarchies = self._hierarchies_in_sight()
        self._of_hierarchies = {hop.property for upward in self._hierarchies for hop in upward}
        self._climbed: set[Route] = set()
        self._at_terms: set[Route] = set()
        self._fanning_out: set[tuple[Route, Hop]] = set()
        self._codes = Codes(self._frontier, self._wrapped_steps)

    def _hierarchies_in_sight(self) -> list[Route]:
        hierarchies, guarded = (*TAXONOMIES.values(), THROUGH_RESTRICTIONS), self.hidden.properties | self.hidden.partly
        used = self.view.used_properties(hop.property for upward in hierarchies for hop in upward)
        return [
            upward
            for upward in hierarchies
            if guarded.isdisjoint(hop.property for hop in upward)
            and (FILLER.property in used if FILLER in upward else any(hop.property in used for hop in upward))
        ]

    @property
    def walk(self) -> Walk:
        index = self.view.index
        if self._walk is None or self._walk.index is not index:
            self._walk = Walk(index, index.iri_ids(self.view.entities), self.max_pairs)
        return self._walk

    def _is_wanted(self, route: Route, hop: Hop) -> bool:
        """Return whether the hop is not hidden and stays with the data. Tests of a node cover the hierarchies."""
        if hop.property in self.hidden.properties or (hop.property == TYPE and hop.inverse):
            return False
        cells = self.hidden.properties | self.hidden.partly if hop.members and hop.inverse else self.hidden.properties
        if hop.members and not cells.isdisjoint((FIRST, REST)):
            return False
        if hop.property in self._of_hierarchies and (route or (hop.transitive and not hop.inverse)):
            return False
        if route in self._at_terms and terms.is_bookkeeping(hop.property):
            return hop.property in self.hidden.kept
        if route and route[-1].property == TYPE:
            return not hop.inverse and not hop.property.startswith((RDF, RDFS, OWL, SWRL))
        return hop.property == OWL + "sameAs" or not hop.property.startswith(_SCHEMA)

    def count(self, paths: Sequence[Path]) -> None:
        """Prepare `next_steps` for all of a level's paths at once."""
        for path in filter(None, paths):
            if path[-1].property == TYPE or terms.are_terms(self.walk.reach(path)[1]):
                self._at_terms.add(route_of(path))
        self.view.count(list(map(route_of, paths)), self._is_wanted)

    def next_steps(self, path: Path) -> Iterator[StepCount]:
        """Yield the wanted steps that lead on from the end of a path, in an order that depends on the facts alone."""
        route, (pairs, nodes) = route_of(path), self.walk.reach(path)
        visitors = np.bincount(pairs.indices, minlength=len(nodes.ids))
        visited = np.flatnonzero(visitors)
        owners, columns, sizes, hops, hubs = self.view.degrees(route, nodes.ids[visited])
        owners = visited[owners]
        reaching = pairs @ relation(owners, columns, (len(nodes.ids), len(hops)))
        totals = [np.bincount(columns, weights, len(hops)) for weights in (None, sizes, sizes * visitors[owners])]
        entities, undone = np.bincount(reaching.indices, minlength=len(hops)), _reversed(route)
        for at, (hop, n_nodes, edges, cost) in enumerate(zip(hops, *totals, strict=True)):
            guard = in_sight(self.hidden, hop.property)
            # A step back from a hidden value would follow the hidden facts.
            if not self._is_wanted(route, hop) or (guard and hop.inverse and not passing(nodes, guard)[visited].all()):
                continue
            step = Step.along(hop, () if hop.inverse else guard)
            once = StepCount(step, int(entities[at]), int(n_nodes), int(edges), np.inf if hop in hubs else cost)
            if path and edges > n_nodes:
                fans = np.bincount(owners[columns == at], sizes[columns == at], len(nodes.ids))
                if route in self._at_terms or categories.fan_out(self.walk, path, fans):
                    self._fanning_out.add((route, hop))
                    once = replace(once, turns_back=hop[:2] in undone)
            far = [each for each in far_hops(self.view, [hop]) if self._is_wanted(route, each)]
            far = [] if hop in hubs or guard else far
            # The cells of a collection are no data: it takes one step to its members.
            if hop.property not in (FIRST, REST) and not any(each.members for each in far):
                yield once
            for each in far:
                if (count := self._far(path, once, each)).pairs > (0 if each.members else cost):
                    yield count

    def _far(self, path: Path, once: StepCount, hop: Hop) -> StepCount:
        """Count a transitive hop, or one to or from the members of collections, by following it."""
        step = Step.along(hop, in_sight(self.hidden, FIRST) if hop.members else ())
        if not self.view.is_too_far(route_of((*path, step))):
            with suppress(OverBudget):
                pairs, nodes = self.walk.reach(path)
                matrix = nodes.hop(hop)[0]
                leads_on = np.diff(matrix.indptr) > 0
                if path and categories.fan_out(self.walk, path, np.diff(matrix.indptr)):
                    self._fanning_out.add((route_of(path), hop))
                n_entities, cost = int(np.count_nonzero(pairs @ leads_on)), float(product_size(pairs, matrix))
                return StepCount(step, n_entities, int(leads_on.sum()), matrix.nnz, cost, once.turns_back)
        return replace(once, step=step, pairs=np.inf)

    def fetch(self, plan: Plan) -> None:
        """Prepare `survey` for the steps that a level takes from each of its paths."""
        routes = [route_of((*path, step)) for path, steps in plan for step in steps]
        self.view.follow(*routes)
        self.view.classify(*routes)
        self._climbed = set()
        for upward in self._hierarchies:
            with suppress(HubError):  # the terms are then tested as plain values
                self.view.climb(upward, *routes)
                self._climbed.add(upward)
        for path, steps in plan:
            self._codes.note(path, steps)

    def _wrapped_steps(self, path: Path, is_wanted: Callable[[Step], bool]) -> list[Step]:
        """Fetch the wanted steps from the end of a path, ahead of the search."""
        self.view.count([route_of(path)], self._is_wanted)
        steps = [count.step for count in self.next_steps(path) if count.pairs <= self.max_pairs]
        self.view.follow(*(route_of((*path, step)) for step in filter(is_wanted, steps)))
        return list(filter(is_wanted, steps))

    def strays(self, path: Path, step: Step) -> str | None:
        """Once a step is fetched, return why it is of no use after all, if it is not."""
        route, may_be_prose = route_of(path), step.property not in self.hidden.kept
        if route in self._at_terms and may_be_prose and terms.is_prose(self.walk.reach(path)[1], step.hop()):
            return summary.PROSE
        if (route, step.hop()) in self._fanning_out and categories.comes_back(self.walk, path, step):
            return summary.BACK_TO_EXAMPLES
        return None

    def _frontier(self, path: Path, steps: Sequence[Step]) -> Frontier:
        return Frontier(self.view, self.walk, self.hidden, path, steps, self._climbed)

    def survey(self, path: Path, steps: Sequence[Step], min_support: int) -> Iterator[Counts | Measures]:
        """Yield the candidate features of the path followed by each of the steps, simplest first."""
        if not path:
            yield self._own_classes()
        if steps:
            frontier = self._frontier(path, steps)
            wholes, groups = frontier.counts(), cache(partial(self._codes.groups, frontier))
            tested = Counts.joined([block for propose in _PROPOSERS for block in propose(frontier)])
            yield Counts.joined([wholes, tested, *propose_results(frontier, groups)])
            yield from propose_aggregates(frontier, groups, min_support)
            yield from propose_shares(frontier, wholes, tested)

    def _own_classes(self) -> Counts:
        index, (pairs, nodes) = self.view.index, self.walk.reach(())
        owners, ranks, classes = visible_classes(self.view, self.hidden, nodes.ids)
        values = pairs @ relation(owners, ranks, (len(nodes.ids), len(classes)))
        no_step = np.full(len(classes), -1)
        return Counts(values, no_step, lambda at, _: PathFeature((), start=(class_test(index, classes[at]),)))

    def fingerprint(self, path: Path) -> Hashable:
        """Return a value that is equal for paths that reach the same nodes; None if they reach only literals."""
        pairs, nodes = self.walk.reach(path)
        if not len(nodes.ids) or nodes.ids[-1] < nodes.index.n_literals:
            return None
        return (pairs @ self.view.digests(nodes.ids)).tobytes()

    def values(self, features: Sequence[PathFeature]) -> list[np.ndarray]:
        """Compute features from what the search has walked already."""
        return walked_values(self.walk, [feature.request for feature in features])

    def classes_reached(self, features: Sequence[PathFeature]) -> dict[Hop, str]:
        """Return for the hops of some features the most specific class of nearly all that each reaches."""
        ways = dict.fromkeys(route_of(flattened(feature.steps)) for feature in features if feature.steps)
        found: dict[Hop, str] = {}
        for route in sorted(dict.fromkeys(way[:length] for way in ways for length in range(1, len(way) + 1)), key=len):
            if route[-1] not in found:
                before = self.walk.reach(tuple(map(Step.along, route[:-1])))[1]
                index, ids = before.index, before.hop(route[-1])[1].ids
                if len(ids) and ids[0] >= index.n_literals:
                    _, ranks, classes = visible_classes(self.view, self.hidden, ids)
                    if len(common := np.flatnonzero(np.bincount(ranks) >= _NEARLY_ALL * len(ids))):
                        found[route[-1]] = index.iris(classes[common[:1]])[0]
        return found


def _reversed(route: Route) -> set[tuple[str, bool]]:
    return {(hop.property, not hop.inverse) for hop in route}
