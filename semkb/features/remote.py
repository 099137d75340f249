"""Remote sources as a `Source`: counts decide what to fetch, and the local code runs on an excerpt."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyoxigraph as ox

from semkb.features.local import LocalSource
from semkb.features.lookup import MARK, same_as_witness, terms_of
from semkb.features.merging import find_merging
from semkb.features.mining.survey import LocalNeighbourhood
from semkb.features.paths.feature import (
    Called,
    Either,
    Fails,
    Has,
    Is,
    IsA,
    Merging,
    NodeTest,
    NoneOf,
    Path,
    PathFeature,
    Step,
)
from semkb.features.queries.remote_query import can_run, cells_from
from semkb.features.source import Counts, Measures, StepCount
from semkb.graph.hidden import Hidden
from semkb.graph.index import GraphIndex
from semkb.graph.literals import Literals
from semkb.graph.names import TERM_PATTERNS
from semkb.graph.remote.answers import store_of
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.facts import Facts, HubError
from semkb.graph.remote.merged_facts import MergedFacts
from semkb.graph.remote.parts import ANY, Move, is_node
from semkb.graph.remote.server_part import ServerPart
from semkb.vocabulary import OWL, SAME_AS, SUBCLASS_OF, TYPE

_ENTITIES_AT_ONCE = 20_000
_CLASS_TEST = re.compile(r"^ *(\?\w+) rdf:type/rdfs:subClassOf\* (<\S*>) \.$", re.MULTILINE)


class RemoteSource:
    def __init__(self, store: Combination, merging: Merging | None = None) -> None:
        self.store, self._merging = store, merging
        self.facts = MergedFacts(store.facts, merging.same_as, merging.properties) if merging else store.facts

    def merging(self, hidden: Hidden) -> Merging | None:
        equivalent = self.facts.stated(OWL + "equivalentProperty")
        used = self.facts.having((end[1:-1] for fact in equivalent for end in fact[::2]), ["?s ?term ?o"]) - {SAME_AS}
        stated = [*equivalent, *same_as_witness(self.store), *((MARK, f"<{iri}>", MARK) for iri in used)]
        return find_merging(GraphIndex(store_of(stated)), hidden)

    def merged(self, merging: Merging | None) -> "RemoteSource":
        return self if merging == self._merging else RemoteSource(self.store, merging)

    def local(self, facts: ox.Store) -> LocalSource:
        """The local source for an excerpt."""
        return LocalSource(GraphIndex(facts)).merged(self._merging)

    def around(self, entities: Sequence[str | None], hidden: Hidden, max_pairs: int) -> "RemoteNeighbourhood":
        return RemoteNeighbourhood(self, entities, hidden, max_pairs)

    def values(self, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
        found: dict[PathFeature, np.ndarray] = {}
        for merging in dict.fromkeys(feature.merging for feature in features):
            some = [feature for feature in features if feature.merging == merging]
            parts = [
                RemoteSource(self.store, merging)._values(entities[start : start + _ENTITIES_AT_ONCE], some)
                for start in range(0, max(len(entities), 1), _ENTITIES_AT_ONCE)
            ]
            found |= zip(some, map(np.concatenate, zip(*parts, strict=True)), strict=True)
        return [found[feature] for feature in features]

    def _values(self, entities: Sequence[str | None], features: Sequence[PathFeature]) -> list[np.ndarray]:
        routes, found = _Routes(self.facts, entities), {}
        for feature in features:
            try:
                routes.fetch(feature)
            except HubError:
                server = self.store.only_server
                if not (server and can_run(server, query := _query(self.store.facts, server, feature))):
                    raise
                found[feature] = _computed_by(server, query, entities, feature)
        rest = [feature for feature in features if feature not in found]
        found.update(zip(rest, LocalSource(GraphIndex(routes.excerpt.store)).values(entities, rest), strict=True))
        return [found[feature] for feature in features]

    def excerpt(self, entities: Sequence[str | None], feature: PathFeature) -> ox.Store:
        """The facts that the feature reads."""
        routes = _Routes(self.facts, entities)
        routes.fetch(feature)
        return routes.excerpt.store

    def superclasses(self, iri: str) -> set[str]:
        above = Excerpt(self.facts).closure([f"<{iri}>"], Move(SUBCLASS_OF), bounded=False)
        return {term[1:-1] for term in above if term.startswith("<")}

    def labels(self, iris: Iterable[str], language: str) -> dict[str, str | None]:
        iris = set(iris)
        return self.local(store_of(self.facts.names(iris, language))).labels(iris, language)


class _Routes:
    """Fetches along paths from some entities, each (path, test) once."""

    def __init__(self, facts: Facts, entities: Sequence[str | None]) -> None:
        self.excerpt = Excerpt(facts)
        self._ends: dict[Path, set[str]] = {(): self.excerpt.identify(terms_of(entities))}
        self._classified: set[Path] = set()

    def ends(self, path: Path) -> set[str]:
        """Where the path leads, whatever its tests."""
        path = tuple(step.bare() for step in path)
        if path not in self._ends:
            nodes, move = self.ends(path[:-1]), _move(path[-1])
            self._ends[path] = (self.excerpt.closure if path[-1].transitive else self.excerpt.follow)(nodes, move)
        return self._ends[path]

    def fetch(self, feature: PathFeature) -> None:
        self._tests((), feature.start)
        self._steps((), feature.steps)

    def _steps(self, path: Path, steps: Path) -> None:
        for step in steps:
            self.ends(path := (*path, step.bare()))
            self._tests(path, step.where)

    def _tests(self, path: Path, tests: Iterable[NodeTest]) -> None:
        for test in tests:
            match test:
                case IsA(iri):
                    self.excerpt.identify([f"<{iri}>"])
                    if path not in self._classified:
                        self.excerpt.classify(self.ends(path))
                        self._classified.add(path)
                case Is(term):
                    self.excerpt.identify([term])
                case NoneOf(iris):
                    self.excerpt.identify(terms_of(iris))
                case Has(step):
                    self._steps(path, (step,))
                case Either(options):
                    self._tests(path, (each for option in options for each in option))
                case Called(_, inner) | Fails(inner):
                    self._tests(path, inner)
        if tests and not path:
            # A test such as "has no ..." holds for an entity that the graph knows, whatever its facts.
            known = self.excerpt.facts.having((term[1:-1] for term in self._ends[()]), TERM_PATTERNS["individual"])
            self.excerpt.add((f"<{iri}>", MARK, '""') for iri in known)


class RemoteNeighbourhood:
    """Counts a whole level at once, and then fetches the steps that the search has kept."""

    def __init__(self, source: RemoteSource, entities: Sequence[str | None], hidden: Hidden, max_pairs: int) -> None:
        self.source, self.facts = source, source.facts
        self.entities, self.hidden, self.max_pairs = entities, hidden, max_pairs
        self.routes = _Routes(self.facts, entities)
        self.excerpt = self.routes.excerpt
        self.routes.fetch(PathFeature((), start=(IsA(OWL + "Thing"), NoneOf(tuple(hidden.classes)))))
        self._is_wanted: Callable[[Path, Step], bool] = lambda path, step: True
        self._view: tuple[int, LocalNeighbourhood] | None = None
        self._transitive: set[str] = set()
        self._too_far: set[Path] = set()

    @property
    def view(self) -> LocalNeighbourhood:
        if self._view is None or self._view[0] != self.excerpt.version:
            local = self.source.local(self.excerpt.store)
            view = LocalNeighbourhood(local, local.index.iri_ids(self.entities), self.hidden, self.max_pairs)
            self._view = self.excerpt.version, view
        return self._view[1]

    def count(self, paths: Sequence[Path], is_wanted: Callable[[Path, Step], bool]) -> None:
        self._is_wanted, properties = is_wanted, set[str]()
        for inverse in (False, True):
            nodes = set[str]().union(*(self.routes.ends(path) for path in paths if is_wanted(path, Step(ANY, inverse))))
            degrees = self.facts.degrees(nodes, inverse)
            properties.update(move.property for node in filter(is_node, nodes) for move in degrees[node])
        declared = self.facts.having(properties, [f"?term <{TYPE}> <{OWL}TransitiveProperty>"])
        self._transitive = declared | self.view.source.transitive
        # How far a transitive step leads shows only by following it.
        for path in paths:
            for move in {move for move in self._moves(path)[1] if move.property in self._transitive}:
                if is_wanted(path, far := Step(*move, transitive=True)) and move.property not in self.hidden.properties:
                    try:
                        self.routes.ends((*path, far))
                    except HubError:
                        self._too_far.add((*path, far))

    def _moves(self, path: Path) -> tuple[list[str], dict[Move, tuple[list[int], list[float]]]]:
        """The nodes at the end of the path; and for each move, the positions of those that have it, and how often."""
        nodes = sorted(filter(is_node, self.routes.ends(path)))
        moves: dict[Move, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        for inverse in (False, True):
            if not self._is_wanted(path, Step(ANY, inverse)):
                continue
            degrees = self.facts.degrees(nodes, inverse)
            for position, node in enumerate(nodes):
                for move, size in degrees[node].items():
                    positions, counts = moves[move]
                    positions.append(position)
                    counts.append(size)
        back = Move(path[-1].property, not path[-1].inverse) if path else None
        for move, (positions, counts) in moves.items() if isinstance(self.facts, MergedFacts) else ():
            # Whether the way back, or a transitive step, leads anywhere new hangs on exact counts.
            decides = (move == back or move.property in self._transitive) and self._is_wanted(path, Step(*move))
            if decides and 1 < max(counts) <= self.facts.max_degree:
                edges = self.facts.edges({move: nodes})[move]
                counts[:] = (len(edges[nodes[position]]) for position in positions)
        return nodes, moves

    def next_steps(self, path: Path) -> list[StepCount]:
        view, (terms, moves) = self.view, self._moves(path)
        pairs, nodes = view.walk.reach(path)
        columns = pd.Index(view.index.spell(nodes.ids)).get_indexer(terms)
        visitors, by_node = np.bincount(pairs.indices, minlength=len(nodes.ids)), pairs.tocsc()
        found = []
        for move in sorted(moves.keys() - {Move(ANY), Move(ANY, True)}, key=lambda move: (move[0] + ">", move[1])):
            having, sizes = columns[moves[move][0]], np.array(moves[move][1])
            too_large = sizes.max() > self.facts.max_degree or Move(ANY, move.inverse) in moves
            kept = (having >= 0) & (visitors[having] > 0)
            having, sizes = having[kept], np.minimum(sizes[kept], 2.0**40)
            if move.property in self.hidden.properties or not len(having):
                continue
            entities, cost = len(np.unique(by_node[:, having].indices)), float(sizes @ visitors[having])
            step = view.step(*move)
            counted = StepCount(step, entities, len(having), int(sizes.sum()), math.inf if too_large else cost)
            found.append(counted)
            far = Step(*move, transitive=True)
            if move.property in self._transitive and self._is_wanted(path, far) and not too_large:
                too_far = (*path, far) in self._too_far
                found += [StepCount(far, entities, counted.nodes, counted.edges, math.inf)] * too_far
                found += [] if too_far else view.further(path, counted)
        return found

    def fetch(self, plan: Sequence[tuple[Path, Sequence[Step]]]) -> None:
        wanted = defaultdict[Move, set[str]](set)
        for path, steps in plan:
            for step in steps:
                wanted[_move(step)] |= self.routes.ends(path)
        self.excerpt.take(wanted)
        ends = (self.routes.ends((*path, step)) for path, steps in plan for step in steps)
        self.excerpt.classify(set[str]().union(*ends))

    def survey(self, path: Path, steps: Sequence[Step], min_support: int) -> Iterator[Counts | Measures]:
        return self.view.survey(path, steps, min_support)

    def fingerprint(self, path: Path) -> Hashable:
        """By the nodes' spelling, since their numbers change as the excerpt grows."""
        view = self.view
        if view.fingerprint(path) is None:
            return None
        pairs, nodes = view.walk.reach(path)
        hashes = pd.util.hash_array(np.array(view.index.spell(nodes.ids), dtype=object), categorize=False)
        return (pairs @ hashes.view(np.int64)).tobytes()

    def values(self, features: Sequence[PathFeature]) -> list[np.ndarray]:
        return self.view.values(features)


def _move(step: Step) -> Move:
    return Move(step.property, step.inverse)


def _query(facts: Facts, server: ServerPart, feature: PathFeature) -> str:
    """The feature's SPARQL, with each class's subclasses listed for a server that gets `*` wrong."""
    if server.is_standard:
        return feature.sparql.replace("rdf:type/rdfs:subClassOf*", f"<{TYPE}>/<{SUBCLASS_OF}>*")
    fresh = (f"?class{number}" for number in count())

    def spelt_out(test: re.Match[str]) -> str:
        classes = Excerpt(facts).closure([test[2]], Move(SUBCLASS_OF, inverse=True)) | {test[2]}
        named, name = ", ".join(sorted(term for term in classes if term.startswith("<"))), next(fresh)
        return f"{test[1]} <{TYPE}> {name} . FILTER({name} IN ({named}))"

    return _CLASS_TEST.sub(spelt_out, feature.sparql)


def _computed_by(server: ServerPart, query: str, entities: Sequence[str | None], feature: PathFeature) -> np.ndarray:
    """A feature that passes through a hub is left to the server, which sends only its values."""
    cells = [(position, row[0]) for position, row in cells_from(server, query, ["value"], entities) if row[0]]
    literals = Literals(pa.array([term for _, term in cells], pa.large_string()))
    values = np.full(len(entities), 0.0 if feature.kind in ("boolean", "count") else np.nan)
    measures = literals.dates if feature.kind == "date" else literals.numbers
    values[[position for position, _ in cells]] = 1 if feature.kind == "boolean" else measures
    return values
