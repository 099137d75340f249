"""A `View` of remote facts: counts decide what to fetch, and the index is that of an excerpt."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from semkb import sparql
from semkb.errors import HubError
from semkb.graph.hierarchies import TRANSITIVE
from semkb.graph.index import GraphIndex, Hop, Route
from semkb.graph.interface import Degrees, IsWanted, View, far_hops, iri_terms
from semkb.graph.merging import Merging
from semkb.graph.names import TERM_PATTERNS
from semkb.graph.remote.excerpt import Excerpt
from semkb.graph.remote.facts import RemoteFacts
from semkb.graph.remote.merged_facts import MergedFacts
from semkb.graph.remote.providers import ANY, IS_PROPERTY, is_node
from semkb.vocabulary import FIRST, OWL, REST, SEMKB, TYPE

MARK = f"<{SEMKB}occurs>"
"""A term of no graph, for the facts that only make an excerpt mention something."""
_LEADS_TO_LIST = [sparql.Group(sparql.patterns("?s ?term ?list . ?list rdf:first ?member"))]
_Counts = dict[Hop, dict[str, float]]


class RemoteView(View):
    def __init__(self, facts: RemoteFacts, entities: Sequence[str | None], merging: Merging | None) -> None:
        super().__init__(entities, merging)
        self.facts = MergedFacts(facts, merging.same_as, merging.properties) if merging else facts
        self._excerpt = Excerpt(self.facts)
        self._reached: dict[Route, set[str]] = {(): self._excerpt.identify(iri_terms(entities))}
        self._classified: set[Route] = set()
        self._too_far: set[Route] = set()
        self._lists: set[str] = set()
        self._is_wanted: IsWanted = lambda route, hop: True
        self._indexed: tuple[int, GraphIndex, dict[Any, Any]] | None = None

    def _current(self) -> tuple[int, GraphIndex, dict[Any, Any]]:
        """Return the excerpt's version, its index, and what is cached on that."""
        if self._indexed is None or self._indexed[0] != self._excerpt.version:
            self._indexed = self._excerpt.version, GraphIndex(self._excerpt.store), {}
        return self._indexed

    @property
    def stated(self) -> GraphIndex:
        return self._current()[1]

    def cached[T](self, build: Callable[[GraphIndex], T]) -> T:
        if build not in (cache := self._current()[2]):
            cache[build] = build(self.index)
        return cache[build]

    def prepare(self, say_what_is_read: Callable[[View], None]) -> None:
        say_what_is_read(self)

    def _ends(self, route: Route) -> set[str]:
        if route not in self._reached:
            nodes, hop = self._ends(route[:-1]), route[-1]
            if hop.members:
                into, along, out = hop.legs()
                cells = self._excerpt.follow(nodes, into)
                self._reached[route] = self._excerpt.follow(cells | self._excerpt.closure(cells, along), out)
            else:
                follow = self._excerpt.closure if hop.transitive else self._excerpt.follow
                self._reached[route] = follow(nodes, Hop(hop.property, hop.inverse))
        return self._reached[route]

    def follow(self, *routes: Route) -> None:
        # The last hops of all the routes share their requests.
        wanted = defaultdict[Hop, set[str]](set)
        for route in set(routes).difference(self._reached):
            hop = route[-1]
            wanted[hop.legs()[0] if hop.members else Hop(hop.property, hop.inverse)] |= self._ends(route[:-1])
        self._excerpt.take(wanted)
        for route in routes:
            self._ends(route)

    def classify(self, *routes: Route) -> None:
        self._excerpt.classify(set[str]().union(*map(self._ends, set(routes) - self._classified)))
        self._classified.update(routes)

    def climb(self, upward: Route, *routes: Route) -> None:
        self._excerpt.closure(set[str]().union(*map(self._ends, routes)), *upward)

    def identify(self, terms: Iterable[str]) -> None:
        self._excerpt.identify(terms)

    def confirm_entities(self) -> None:
        known = self.facts.having((term[1:-1] for term in self._ends(())), TERM_PATTERNS["individual"])
        self._excerpt.add((f"<{iri}>", MARK, '""') for iri in known)

    def count(self, routes: Sequence[Route], is_wanted: IsWanted) -> None:
        self._is_wanted, properties = is_wanted, set[str]()
        for inverse in (False, True):
            nodes = set[str]().union(*(self._ends(route) for route in routes if is_wanted(route, Hop(ANY, inverse))))
            degrees = self.facts.degrees(nodes, inverse)
            properties.update(hop.property for node in filter(is_node, nodes) for hop in degrees[node])
        if self.used_properties([FIRST]):
            properties |= self._holding_lists(routes) if FIRST in properties else set()
            self._lists |= self.facts.having(properties, _LEADS_TO_LIST) - {FIRST, REST}
        # How far a transitive hop or a collection leads shows only by following it.
        for route in routes:
            for far in far_hops(self, self._counts(route)):
                if is_wanted(route, far):
                    try:
                        self._ends((*route, far))
                    except HubError:
                        self._too_far.add((*route, far))

    def _holding_lists(self, routes: Sequence[Route]) -> set[str]:
        """Return the properties that lead to the collections of which the routes' ends are members."""
        with suppress(HubError):
            cells = self._excerpt.follow(set[str]().union(*map(self._ends, routes)), Hop(FIRST, True))
            degrees = self.facts.degrees(cells := cells | self._excerpt.closure(cells, Hop(REST, True)), True)
            return {hop.property for cell in cells for hop in degrees[cell]} - {ANY}
        return set()

    def _counts(self, route: Route) -> _Counts:
        """Return for each hop the nodes at the end of the route that have it, and how often."""
        nodes = sorted(filter(is_node, self._ends(route)))
        counts: _Counts = defaultdict(dict)
        for inverse in (False, True):
            if self._is_wanted(route, Hop(ANY, inverse)):
                degrees = self.facts.degrees(nodes, inverse)
                for node in nodes:
                    for hop, size in degrees[node].items():
                        counts[hop][node] = size
        back = Hop(route[-1].property, not route[-1].inverse) if route else None
        for hop, sizes in counts.items() if self.merging else ():
            # Merged counts are upper bounds, but whether the way back or a transitive hop leads anywhere new
            # depends on exact ones.
            decides = (hop == back or hop.property in self.transitive_properties()) and self._is_wanted(route, hop)
            if decides and 1 < max(sizes.values()) <= self.facts.max_degree:
                edges = self.facts.edges({hop: nodes})[hop]
                counts[hop] = {node: len(edges[node]) for node in sizes}
        return counts

    def degrees(self, route: Route, nodes: np.ndarray) -> Degrees:
        counts, positions = self._counts(route), {term: at for at, term in enumerate(self.index.spell(nodes))}
        hops = [hop for hop in counts if hop.property != ANY and not positions.keys().isdisjoint(counts[hop])]
        hops.sort(key=lambda hop: (hop.property + ">", hop.inverse))  # as an index orders them
        cells = sorted(
            (positions[node], column, int(min(size, 2**40)))
            for column, hop in enumerate(hops)
            for node, size in counts[hop].items()
            if node in positions
        )
        too_large = (hop for hop in hops if max(counts[hop].values()) > self.facts.max_degree)
        hubs = {*too_large, *(hop for hop in hops if Hop(ANY, hop.inverse) in counts)}
        owners, columns, sizes = np.array(cells, dtype=np.int64).reshape(-1, 3).T
        return Degrees(owners, columns, sizes, hops, hubs)

    def transitive_properties(self) -> Collection[str]:
        hop, kind = Hop(TYPE, inverse=True), f"<{OWL}TransitiveProperty>"
        declared = self.facts.edges({hop: [kind]}, count_first=False)[hop][kind]
        return TRANSITIVE.union(term[1:-1] for term in declared if term.startswith("<"))

    def used_properties(self, iris: Iterable[str]) -> set[str]:
        return self.facts.having(iris, [IS_PROPERTY])

    def list_properties(self) -> Collection[str]:
        return self._lists

    def is_too_far(self, route: Route) -> bool:
        return route in self._too_far

    def digests(self, nodes: np.ndarray) -> np.ndarray:
        return pd.util.hash_array(np.array(self.index.spell(nodes), dtype=object), categorize=False).view(np.int64)
