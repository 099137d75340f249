"""Derives by transitivity and equality in time that grows with the result, where joins would take its cube.

Each is given the facts as they arrive, and gives those that follow, among them some that are known.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product

from semkb.graph.closure.joins import Triple, TripleSet
from semkb.vocabulary import OWL

SAME_AS = f"<{OWL}sameAs>"


class Paths:
    """Derives the pairs that a path of one property joins."""

    def __init__(self, predicate: str) -> None:
        self._predicate = predicate
        self._after, self._before = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)

    def following(self, news: TripleSet) -> Iterator[Triple]:
        after, before = self._after, self._before
        for start, predicate, end in news.having(self._predicate):
            if end in after[start]:
                continue
            starts, ends = {start, *before[start]} - before[end], {end, *after[end]} - after[start]
            for node in starts:
                reached = ends - after[node]
                after[node] |= reached
                for each in reached:
                    before[each].add(node)
                    yield node, predicate, each


class Equality:
    """Derives each fact again, with equal terms in the place of its own."""

    def __init__(self, facts: TripleSet) -> None:
        self._facts = facts
        self._groups: dict[str, list[str]] = {}  # the members of a group share one list

    def following(self, news: TripleSet) -> Iterator[Triple]:
        groups, facts = self._groups, self._facts
        grown = {term for one, _, other in news.having(SAME_AS) if self._merge(one, other) for term in (one, other)}
        touched = [news.having(None)]
        if grown and news is not facts:
            # The old facts have been copied to all members of the old groups, so one member of each has them all.
            places = facts.index(None, (0,)), facts.index(None, (2,))
            touched += [index.get(term, ()) for term in grown for index in places]
            touched += map(facts.having, grown)
        get = groups.get
        patterns = {
            (get(s, (s,))[0], get(p, (p,))[0], get(o, (o,))[0])
            for s, p, o in chain.from_iterable(touched)
            if s in groups or o in groups or p in groups
        }
        return chain.from_iterable(product(get(s, (s,)), get(p, (p,)), get(o, (o,))) for s, p, o in patterns)

    def _merge(self, one: str, other: str) -> bool:
        """Return whether the two were not equal before. A literal equals no individual."""
        if one == other or other[0] == '"':
            return False
        small, large = sorted((self._groups.setdefault(term, [term]) for term in (one, other)), key=len)
        if small is not large:
            large += small
            self._groups.update(dict.fromkeys(small, large))
        return small is not large
