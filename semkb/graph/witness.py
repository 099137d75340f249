"""Finds the stated triples behind a hop from one node to another."""

from collections.abc import Iterable, Iterator

import numpy as np

from semkb.graph.closure.joins import Triple
from semkb.graph.index import GraphIndex, Hop, Nodes, Route
from semkb.graph.merging import Merging, merged_index
from semkb.vocabulary import SAME_AS

MATCHES_SHOWN = 3
Witnesses = tuple[list[Triple], int]
"""The triples of a feature's first few matches, and how many matches are left."""


class Witness:
    """Follows hops node by node in `index`, and spells each as the graph states it, before any merging."""

    def __init__(self, stated: GraphIndex, merging: Merging | None = None) -> None:
        self.stated, self.merging = stated, merging or Merging()
        self.index = merged_index(stated, merging) if merging else stated
        self._nodes: dict[tuple[int, ...], Nodes] = {}

    def at(self, *ids: int) -> Nodes:
        """Return these nodes as a set. It is kept with its hops, since rules test the same few nodes many times."""
        if ids not in self._nodes:
            self._nodes[ids] = Nodes(self.index, np.array(ids, dtype=np.int64), np.inf)
        return self._nodes[ids]

    def triples(self, source: int, hop: Hop, target: int) -> Iterator[Triple]:
        if hop.members:
            into, along, out = hop.legs()
            for head in self.at(source).hop(into)[1].ids.tolist():
                for cell in self.at(head).above((along,))[1].ids.tolist():
                    if target in self.at(cell).hop(out)[1].ids:
                        yield from self.triples(source, into, head)
                        yield from self.climb(head, (along,), cell)
                        yield from self.triples(cell, out, target)
                        return
        elif hop.transitive:
            yield from self._chain(source, (Hop(hop.property, hop.inverse),), target)
        else:
            yield from self._edge(*((target, source) if hop.inverse else (source, target)), hop.property)

    def climb(self, source: int, upward: Route, target: int) -> Iterable[Triple]:
        """Return the triples of a shortest way of none or more of the hops."""
        return () if source == target else self._chain(source, upward, target)

    def _chain(self, source: int, hops: Route, target: int) -> Iterator[Triple]:
        before, frontier = dict[int, tuple[int, Hop]](), [source]
        while target not in before:
            new: dict[int, tuple[int, Hop]] = {}
            for hop in hops:
                move = self.index.move(hop.property, hop.inverse)
                owners, reached = self.index.edges(np.array(frontier, dtype=np.int64), move)
                new |= {to: (frontier[at], hop) for at, to in zip(owners.tolist(), reached.tolist(), strict=True)}
            frontier = sorted(set(new).difference(before))
            before.update((node, new[node]) for node in frontier)
        chain = [(*before[target], target)]
        while (node := chain[-1][0]) != source:
            chain.append((*before[node], node))
        for link in reversed(chain):
            yield from self.triples(*link)

    def _edge(self, subject: int, value: int, iri: str) -> Iterator[Triple]:
        """Yield the facts behind an edge. In a merged graph, they may use other IRIs and an equivalent property."""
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
