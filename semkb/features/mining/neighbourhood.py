"""The graph as the search sees it from a fixed list of entities."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from semkb.features.kinds import NODE_TEST_MODULES
from semkb.features.paths.aggregates import Measures, propose_aggregates
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.frontier import Counts, Frontier, visible_classes
from semkb.features.paths.is_a import IsA, class_test
from semkb.features.paths.steps import Path, Step, passing, route_of
from semkb.features.paths.value import in_sight
from semkb.features.paths.walk import Walk, walked_values
from semkb.graph.hidden import Hidden
from semkb.graph.index import Hop, Route
from semkb.graph.interface import View
from semkb.graph.sparse import OverBudget, product_size, relation
from semkb.vocabulary import OWL, RDF, RDFS, SWRL, TYPE

_PROPOSERS = [module.propose for module in NODE_TEST_MODULES if hasattr(module, "propose")]
# These describe the ontology itself, not its individuals.
_SCHEMA = (OWL, SWRL, RDFS + "domain", RDFS + "range", RDFS + "subPropertyOf", RDFS + "isDefinedBy")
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


class Neighbourhood:
    """Rows of results follow the view's entities. A level of the search is counted, then fetched, then surveyed."""

    def __init__(self, view: View, hidden: Hidden, max_pairs: int) -> None:
        self.view, self.hidden, self.max_pairs = view, hidden, max_pairs
        self._walk: Walk | None = None
        guards = (test for iri in sorted(hidden.partly) for test in in_sight(hidden, iri))
        view.prepare(PathFeature((), start=(IsA(OWL + "Thing"), *guards)).fetch)

    @property
    def walk(self) -> Walk:
        index = self.view.index
        if self._walk is None or self._walk.index is not index:
            self._walk = Walk(index, index.iri_ids(self.view.entities), self.max_pairs)
        return self._walk

    def _is_wanted(self, route: Route, hop: Hop) -> bool:
        """Return whether the hop is not hidden and stays with the data. Tests of a class cover the class hierarchy."""
        if hop.property in self.hidden.properties or (hop.property in (TYPE, RDF + "first") and hop.inverse):
            return False
        if route and route[-1].property == TYPE:
            return not hop.inverse and not hop.property.startswith((RDF, RDFS, OWL, SWRL))
        return hop.property == OWL + "sameAs" or not hop.property.startswith(_SCHEMA)

    def count(self, paths: Sequence[Path]) -> None:
        """Prepare `next_steps` for all of a level's paths at once."""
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
        entities, transitive = np.bincount(reaching.indices, minlength=len(hops)), self.view.transitive_properties()
        for hop, n_entities, n_nodes, edges, cost in zip(hops, entities.tolist(), *totals, strict=True):
            guard = in_sight(self.hidden, hop.property)
            # A step back from a hidden value would follow the hidden facts.
            if self._is_wanted(route, hop) and not (guard and hop.inverse and not passing(nodes, guard)[visited].all()):
                step = Step(hop.property, hop.inverse, where=() if hop.inverse else guard)
                once = StepCount(step, n_entities, int(n_nodes), int(edges), np.inf if hop in hubs else cost)
                yield once
                repeats = hop.property in transitive and hop not in hubs and not guard
                if repeats and (far := self._repeated(path, once)).pairs > cost:
                    yield far

    def _repeated(self, path: Path, once: StepCount) -> StepCount:
        """Count the step made transitive."""
        step = Step(once.step.property, once.step.inverse, transitive=True)
        if not self.view.is_too_far(route_of((*path, step))):
            with suppress(OverBudget):
                pairs, nodes = self.walk.reach(path)
                matrix = nodes.hop(step.hop())[0]
                return replace(once, step=step, edges=matrix.nnz, pairs=float(product_size(pairs, matrix)))
        return replace(once, step=step, pairs=np.inf)

    def fetch(self, plan: Plan) -> None:
        """Prepare `survey` for the steps that a level takes from each of its paths."""

        def say_what_is_read(view: View) -> None:
            routes = [route_of((*path, step)) for path, steps in plan for step in steps]
            view.follow(*routes)
            view.classify(*routes)

        self.view.prepare(say_what_is_read)

    def survey(self, path: Path, steps: Sequence[Step], min_support: int) -> Iterator[Counts | Measures]:
        """Yield the candidate features of the path followed by each of the steps, simplest first."""
        if not path:
            yield self._own_classes()
        if steps:
            frontier = Frontier(self.view, self.walk, self.hidden, path, steps)
            yield Counts.joined([frontier.counts(), *(propose(frontier) for propose in _PROPOSERS)])
            yield from propose_aggregates(frontier, min_support)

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
