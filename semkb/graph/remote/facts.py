"""The facts of several sources, fetched on demand and remembered."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from semkb import sparql
from semkb.errors import EndpointError, HubError
from semkb.graph.index import Hop
from semkb.graph.interface import iri_terms
from semkb.graph.remote.providers import ANY, Pair, Provider, is_node
from semkb.vocabulary import SAME_AS

Wanted = Mapping[Hop, Collection[str]]
# A step that no entity anchors, or a transitive one, may fetch as many edges as this many hubs have.
_HUBS_PER_STEP = 10


class _Targets(dict[str, list[str]]):
    """A hop's targets by node. It leaves out the nodes that were counted to have none."""

    def __missing__(self, node: str) -> list[str]:
        return []


class RemoteFacts:
    """Counts come before edges, so that nothing is fetched from a node with over `max_degree` edges of a hop."""

    def __init__(self, providers: Sequence[Provider], max_degree: int) -> None:
        self.providers, self.max_degree, self.max_edges = providers, max_degree, _HUBS_PER_STEP * max_degree
        self.forget()

    def forget(self) -> None:
        vars(self).pop("linking", None)
        self.size = 0
        self._degrees: dict[bool, dict[str, dict[Hop, float]]] = {False: {}, True: {}}
        self._counts: dict[Pair, float] = {}
        self._edges: dict[Hop, dict[str, list[str]]] = defaultdict(_Targets)
        self._counted: dict[bool, set[str]] = {False: set(), True: set()}
        self._owners: dict[Hop, set[str]] = defaultdict(set)
        self._having: dict[sparql.Pattern, dict[str, bool]] = defaultdict(dict)
        self._names: dict[str | None, dict[str, list[tuple[str, str]]]] = defaultdict(dict)

    @cached_property
    def linking(self) -> RemoteFacts:
        """The sources whose `owl:sameAs` facts are followed."""
        return RemoteFacts([provider for provider in self.providers if provider.lists(SAME_AS)], self.max_degree)

    def identified(self, nodes: Iterable[str]) -> tuple[set[str], list[tuple[str, str, str]]]:
        """Return the terms under which these nodes have their edges, and the facts that make it so."""
        return set(nodes), []

    def degrees(self, nodes: Iterable[str], inverse: bool) -> Mapping[str, Mapping[Hop, float]]:
        """Return, for these nodes and maybe more, how many edges each hop in one direction has."""
        known = self._degrees[inverse]
        new: dict[str, dict[Hop, float]] = {node: {} for node in sorted(set(nodes).difference(known)) if is_node(node)}
        shared = defaultdict(list)
        for provider in self.providers if new else ():
            for node, hop, count in provider.degrees(list(new), inverse):
                if hop in (own := new[node]):
                    shared[hop].append(node)
                own[hop] = own.get(hop, 0) + count
        # Two sources may state the same fact, and only the facts themselves tell.
        small = {hop: [n for n in some if new[n][hop] <= self.max_degree] for hop, some in shared.items()}
        self._fetch({(node, hop): 0 for hop, some in small.items() for node in some})
        for hop, some in small.items():
            for node in some:
                new[node][hop] = len(self._edges[hop][node])
        for node, own in new.items():
            for hop in own:
                self._owners[hop].add(node)
        self._counted[inverse].update(node for node, own in new.items() if Hop(ANY, inverse) not in own)
        known |= new
        self.size += len(new)
        return known

    def edges(self, wanted: Wanted, *, count_first: bool = True) -> Mapping[Hop, Mapping[str, list[str]]]:
        """Return the targets of these hops and nodes, and maybe more. Raise `HubError` before fetching a hub's."""
        counts: dict[Pair, float | None] = {}
        for hop, nodes in wanted.items():
            held = self._edges[hop]
            if all(provider.lists(hop.property) for provider in self.providers):
                # Among thousands of properties, most nodes lack most.
                nodes = self._owners[hop].intersection(nodes) | set(nodes).difference(self._counted[hop.inverse])
            new = (node for node in sorted(nodes) if node not in held and is_node(node))
            counts |= {(node, hop): self._count(node, hop) for node in new}
        if count_first and (unknown := [pair for pair, count in counts.items() if count is None]):
            found = dict.fromkeys(unknown, 0.0)
            for provider in self.providers:
                for node, hop, count in provider.counts(unknown):
                    found[node, hop] += count
            self._counts |= found
            counts |= found
        for (node, hop), size in counts.items():
            if size == 0:
                self._edges[hop][node] = []
            elif size and size > self.max_degree and count_first:
                raise HubError(f"The property <{hop.property}> {'to' if hop.inverse else 'of'} {node}", self.max_degree)
        self._fetch({pair: size or 0 for pair, size in counts.items() if size != 0})
        return self._edges

    def stated(self, property: str) -> list[tuple[str, str, str]]:
        """Return all facts with a property, or with `ANY`."""
        limit, found = self.max_edges, []
        for provider in self.providers:
            if (facts := provider.facts(property, limit)) is None:
                raise HubError(f"The property <{property}>" if property else "The graph", limit)
            found += facts
        return found

    def having(self, iris: Iterable[str | None], patterns: Iterable[sparql.Pattern]) -> set[str]:
        """Return the IRIs for which one of the triple patterns about `?term` matches in some source."""
        terms = left = iri_terms(iris)
        for pattern in patterns:
            known = self._having[pattern]
            new, found = left.difference(known), set[str]()
            for provider in self.providers:
                found.update(provider.having(sorted(new - found), pattern) if new - found else ())
            known |= {term: term in found for term in new}
            self.size += len(new)
            left = {term for term in left if not known[term]}
        return {term[1:-1] for term in terms - left}

    def names(self, iris: Iterable[str], language: str | None = None) -> list[tuple[str, str, str]]:
        """Return the facts that name these IRIs: all of them, or enough to choose the best name for a language."""
        known, terms = self._names[language], iri_terms(iris)
        new: dict[str, list[tuple[str, str]]] = {term: [] for term in sorted(terms.difference(known))}
        for tag in dict.fromkeys((language, None)):
            unnamed = [term for term, names in new.items() if not names]
            for provider in self.providers if unnamed else ():
                for term, property, text in provider.names(unnamed, tag):
                    new[term].append((property, text))
        known |= new
        return [(term, property, text) for term in terms for property, text in known[term]]

    def _count(self, node: str, hop: Hop) -> float | None:
        own = self._degrees[hop.inverse].get(node)
        if own is not None and hop in own:
            return own[hop]
        return self._counts.get((node, hop))

    def _fetch(self, pairs: dict[Pair, float]) -> None:
        """Fetch the edges of these pairs, each of which comes with its count, or with 0 if that is not known."""
        found: dict[Pair, list[str]] = {pair: [] for pair in pairs}
        for provider in self.providers if pairs else ():
            for node, hop, target in provider.edges({pair: count or 1 for pair, count in pairs.items()}):
                found[node, hop].append(target)
        for (node, hop), targets in found.items():
            if len(targets) < pairs[node, hop] < math.inf:
                raise EndpointError(
                    f"The endpoint counted {pairs[node, hop]:,.0f} facts of {node} with <{hop.property}>, but sent "
                    f"{len(targets):,}. Its answer is partial, or its data has changed. Try again without the cache."
                )
            self._edges[hop][node] = list(dict.fromkeys(targets)) if len(targets) > 1 else targets
            self.size += len(targets)
