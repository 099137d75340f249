"""A local copy of just the facts that one piece of work needs, on which the local code then runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import pyoxigraph as ox

from semkb.errors import HubError
from semkb.graph.index import Hop
from semkb.graph.remote.answers import store_of
from semkb.graph.remote.facts import RemoteFacts, Wanted
from semkb.graph.remote.providers import ANY, is_node, node_of
from semkb.vocabulary import SUBCLASS_OF, TYPE


class Excerpt:
    """Holds all the edges of each (node, hop) that was followed, and no promise about any other."""

    def __init__(self, facts: RemoteFacts, store: ox.Store | None = None) -> None:
        self.facts = facts
        self.version = 0
        self._store = ox.Store() if store is None else store
        self._pending: list[tuple[str, str, str]] = []
        self._held: dict[Hop, set[str]] = defaultdict(set)

    @property
    def store(self) -> ox.Store:
        if self._pending:
            store_of(self._pending, self._store)
            self._pending = []
        return self._store

    def add(self, facts: Iterable[tuple[str, str, str]]) -> None:
        before = len(self._pending)
        self._pending += facts
        self.version += len(self._pending) > before

    def identify(self, nodes: Iterable[str]) -> set[str]:
        """Return the terms under which these nodes have their edges, and add the facts that make it so."""
        terms, links = self.facts.identified(nodes)
        self.add(links)
        return terms

    def take(self, wanted: Wanted, *, count_first: bool = True) -> Mapping[Hop, Mapping[str, list[str]]]:
        """Add the edges of these hops from these nodes."""
        edges = self.facts.edges(wanted, count_first=count_first)
        for hop, nodes in wanted.items():
            targets, iri = edges[hop], f"<{hop.property}>"
            new = (targets.keys() & nodes) - self._held[hop]
            self._held[hop] |= new
            self.add((o, iri, n) if hop.inverse else (n, iri, o) for n in new for o in targets[n])
        return edges

    def follow(self, nodes: Collection[str], *hops: Hop, count_first: bool = True) -> set[str]:
        """Add the edges of the hops, and give their targets."""
        edges = self.take(dict.fromkeys(hops, nodes), count_first=count_first)
        return {target for hop in hops for node in nodes for target in edges[hop].get(node, ())}

    def follow_any(self, nodes: Collection[str], inverse: bool, *, skip_hubs: bool = False) -> set[str]:
        """Add the edges of every hop in one direction, and return their targets."""
        degrees, wanted, hubs = self.facts.degrees(nodes, inverse), defaultdict(list), set()
        for node in filter(is_node, nodes):
            for hop, count in degrees[node].items():
                if hop.property == ANY and not skip_hubs:
                    raise HubError(node, self.facts.max_degree)
                wanted[hop].append(node)
                if skip_hubs and count > self.facts.max_degree:
                    hubs.add(hop)
        kept = {hop: some for hop, some in wanted.items() if hop not in hubs}
        edges = self.take(kept)
        return {target for hop, some in kept.items() for node in some for target in edges[hop][node]}

    def closure(self, nodes: Collection[str], *hops: Hop, bounded: bool = True) -> set[str]:
        """Follow any of the hops one or more times, and return all that they reach."""
        reached: set[str] = set()
        while nodes := self.follow(nodes, *hops, count_first=bounded) - reached:
            reached |= nodes
            if bounded and len(reached) > self.facts.max_edges:
                raise HubError(f"Following <{hops[0].property}> to its end", self.facts.max_edges)
        return reached

    def classify(self, nodes: Collection[str]) -> None:
        """Add the nodes' classes, and all that lies above those."""
        self.closure(self.follow(nodes, Hop(TYPE), count_first=False), Hop(SUBCLASS_OF), bounded=False)

    def mention(self, nodes: Iterable[str]) -> None:
        """Add some fact about each node that has one: a path of no steps matches only nodes that occur."""
        store, nowhere = self.store, ox.DefaultGraph()
        absent = {
            term
            for term in filter(is_node, nodes)
            if next(store.quads_for_pattern(node := node_of(term), None, None, nowhere), None) is None
            and next(store.quads_for_pattern(None, None, node, nowhere), None) is None
        }
        wanted = defaultdict(list)
        for inverse in (False, True):
            degrees = self.facts.degrees(absent, inverse)
            for node in [node for node in absent if degrees[node]]:
                wanted[min((count, hop) for hop, count in degrees[node].items())[1]].append(node)
                absent.remove(node)
        self.take(wanted)
