"""Remote facts in which things joined by `owl:sameAs` are one node, and equivalent properties one property."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import networkx as nx

from semkb import sparql
from semkb.graph.index import Hop
from semkb.graph.remote.facts import RemoteFacts, Wanted
from semkb.graph.remote.providers import is_node
from semkb.vocabulary import SAME_AS

_EITHER_WAY = (Hop(SAME_AS), Hop(SAME_AS, inverse=True))


class MergedFacts(RemoteFacts):
    """The first of an entity's terms stands for it, and the first of a group of properties, as in a local index.

    Counts are upper bounds: only the edges show whether two of them lead to one entity.
    """

    def __init__(self, facts: RemoteFacts, same_as: bool, groups: Sequence[Sequence[str]] = ()) -> None:
        super().__init__(facts.providers, facts.max_degree)
        self.plain, self.same_as = facts, same_as
        self._groups = {iri: group for group in groups for iri in group}
        self._aliases: dict[str, list[str]] = {}
        self._same = nx.DiGraph()

    def aliases(self, nodes: Iterable[str]) -> Mapping[str, list[str]]:
        """Return, for these nodes and maybe more, all the terms of the entity, in order."""
        new = frontier = set(nodes).difference(self._aliases)
        while frontier and self.same_as:
            edges = self.plain.linking.edges(dict.fromkeys(_EITHER_WAY, frontier), count_first=False)
            links = [
                (other, node) if hop.inverse else (node, other)
                for hop in _EITHER_WAY
                for node in frontier
                for other in edges[hop].get(node, ())
            ]
            self._same.add_edges_from(links)
            frontier = {end for link in links for end in link} - new
            new = new | frontier
        self._aliases |= {node: [node] for node in new}
        for group in nx.weakly_connected_components(self._same.subgraph(new)):
            self._aliases |= dict.fromkeys(group, sorted(group, key=lambda term: (not is_node(term), term)))
        return self._aliases

    def identified(self, nodes: Iterable[str]) -> tuple[set[str], list[tuple[str, str, str]]]:
        aliases = self.aliases(nodes := set(nodes))
        links = self._same.subgraph(alias for node in nodes for alias in aliases[node]).edges
        return {aliases[node][0] for node in nodes}, [(a, f"<{SAME_AS}>", b) for a, b in links]

    def degrees(self, nodes: Iterable[str], inverse: bool) -> Mapping[str, Mapping[Hop, float]]:
        known = self._degrees[inverse]
        aliases = self.aliases(new := set(filter(is_node, nodes)).difference(known))
        plain = self.plain.degrees((alias for node in new for alias in aliases[node]), inverse)
        for node in new:
            own = defaultdict[Hop, float](float)
            for hop, count in (pair for alias in aliases[node] for pair in plain.get(alias, {}).items()):
                if not (self.same_as and hop.property == SAME_AS):
                    own[self._hops(hop)[0]] += count
            known[node] = dict(own)
        return known

    def edges(self, wanted: Wanted, *, count_first: bool = True) -> Mapping[Hop, Mapping[str, list[str]]]:
        pairs = [(node, hop) for hop, nodes in wanted.items() for node in nodes if node not in self._edges[hop]]
        aliases, asked = self.aliases(node for node, _ in pairs), defaultdict(set)
        for node, hop in pairs:
            for each in self._hops(hop):
                asked[each].update(aliases[node])
        plain = self.plain.edges(asked, count_first=count_first)
        found = [
            [end for each in self._hops(hop) for alias in aliases[node] for end in plain[each].get(alias, ())]
            for node, hop in pairs
        ]
        self.aliases(end for ends in found for end in ends)
        for (node, hop), ends in zip(pairs, found, strict=True):
            self._edges[hop][node] = list({aliases[end][0] for end in ends})
        return self._edges

    def having(self, iris: Iterable[str | None], patterns: Iterable[sparql.Pattern]) -> set[str]:
        return self.plain.having(iris, patterns)

    def names(self, iris: Iterable[str], language: str | None = None) -> list[tuple[str, str, str]]:
        iris = set(iris)
        links = self.identified(f"<{iri}>" for iri in iris)[1]
        others = {end[1:-1] for link in links for end in link[::2] if end.startswith("<")}
        return self.plain.names(iris | others, language) + links

    def _hops(self, hop: Hop) -> list[Hop]:
        return [Hop(iri, hop.inverse) for iri in self._groups.get(hop.property, [hop.property])]
