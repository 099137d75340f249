"""Joins triple patterns over facts held in dictionaries.

Oxigraph takes ten times as long for each row of a join, and has no statistics by which to order one.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, chain
from operator import itemgetter
from typing import Any

from semkb.vocabulary import TYPE

Triple = tuple[str, str, str]
"""Three terms as N-Triples writes them. In a pattern, variables start with `?`."""

A = f"<{TYPE}>"
Row = tuple[str, ...]
Finder = Callable[[Row], Sequence[Triple]]
_BATCH, _SAMPLE = 500, 8


def read_triples(text: bytes) -> list[Triple]:
    """Read N-Triples as Oxigraph writes them."""
    terms = map(sys.intern, chain.from_iterable(line.split(" ", 2) for line in text.decode().split(" .\n")[:-1]))
    return list(zip(terms, terms, terms, strict=True))


def as_lines(triples: Iterable[Triple]) -> str:
    """Return the triples as N-Triples."""
    return " .\n".join([*map(" ".join, triples), ""])


class TripleSet:
    """Distinct triples. Each index is built when it is first asked for, and catches up when it is asked for again."""

    def __init__(self, triples: Iterable[Triple] = ()) -> None:
        self.held: set[Triple] = set()
        self._lists: dict[str | None, list[Triple]] = defaultdict(list)
        self._indexes: dict[tuple[str | None, tuple[int, ...]], tuple[dict[Any, list[Triple]], int]] = {}
        self.add(list(triples))

    def add(self, triples: Sequence[Triple]) -> None:
        """Add triples that it does not hold yet."""
        self.held.update(triples)
        lists = self._lists
        lists[None] += triples
        for triple in triples:
            lists[triple[1]].append(triple)

    def having(self, predicate: str | None) -> Sequence[Triple]:
        """Return the triples with a predicate, or all."""
        return self._lists.get(predicate, ())

    def index(self, predicate: str | None, places: tuple[int, ...]) -> dict[Any, list[Triple]]:
        """Return `having(predicate)`, keyed by the terms in these places."""
        triples, key = self.having(predicate), itemgetter(*places)
        index, done = self._indexes.get((predicate, places)) or (defaultdict(list), 0)
        if done < len(triples):
            for triple in triples[done:]:
                index[key(triple)].append(triple)
            self._indexes[predicate, places] = index, len(triples)
        return index

    def objects(self, subject: str, predicate: str) -> list[str]:
        return [value for _, _, value in self.index(predicate, (0,)).get(subject, ())]

    def count(self, pattern: Triple) -> int:
        """Return an upper bound on the triples that match. It is exact for a class's members and a property's facts."""
        _, predicate, value = pattern
        if predicate == A and value[0] != "?":
            return len(self.index(A, (2,)).get(value, ()))
        return len(self.having(None if predicate[0] == "?" else predicate))

    def topics(self) -> set[str]:
        """Return the `topic` of every pattern that has a match."""
        return {*(predicate or "?" for predicate, triples in self._lists.items() if triples), *self.index(A, (2,))}


def topic(pattern: Triple) -> str:
    """Return the class or property of the facts that can match a pattern; `?` for any."""
    _, predicate, value = pattern
    return "?" if predicate[0] == "?" else value if predicate == A and value[0] != "?" else predicate


Lookup = tuple[Triple, TripleSet]
"""A pattern, and the facts to match it against."""


def join(body: Sequence[Lookup], head: Sequence[Triple], distinct: tuple[str, str] | None = None) -> set[Triple]:
    """Return the head's triples wherever every step matches, and the two `distinct` variables differ.

    A row holds the constants and then each matched triple. Rows go on in batches, so only the result takes memory,
    and each batch takes next the step that multiplies a sample of it the least.
    """
    found: set[Triple] = set()

    def complete(rows: list[Row], slots: dict[str, int], waiting: list[Lookup], pair: tuple[str, str] | None) -> None:
        if pair and pair[0] in slots and pair[1] in slots:
            rows, pair = list(_compared(rows, slots[pair[0]], slots[pair[1]], False)), None
        if not waiting:
            for triple in head:
                found.update(map(itemgetter(*map(slots.__getitem__, triple)), rows))
        elif rows:
            at, find = _cheapest(rows[:: 1 + len(rows) // _SAMPLE], slots, waiting)
            extended: Iterator[Row] = (row + triple for row in rows for triple in find(row))
            start, slots = len(rows[0]), dict(slots)
            for slot, term in enumerate(waiting[at][0], start):
                if start <= slots.setdefault(term, slot) < slot:  # one variable twice, as in `?x ?p ?x`
                    extended = _compared(extended, slots[term], slot, True)
            for batch in batched(extended, _BATCH, strict=False):
                complete(list(batch), slots, waiting[:at] + waiting[at + 1 :], pair)

    constants = tuple({term for pattern in (*(each for each, _ in body), *head) for term in pattern if term[0] != "?"})
    rarest_first = sorted(body, key=lambda step: step[1].count(step[0]))
    complete([constants], {term: slot for slot, term in enumerate(constants)}, rarest_first, distinct)
    return found


def _cheapest(sample: list[Row], slots: dict[str, int], steps: list[Lookup]) -> tuple[int, Finder]:
    """Choose the next step. Trying one may build an index, so the first that does not multiply the rows will do."""
    finders, sizes = [], []
    for pattern, facts in steps:
        finders.append(_finder(facts, {place: slots[term] for place, term in enumerate(pattern) if term in slots}))
        sizes.append(sum(map(len, map(finders[-1], sample))))
        if sizes[-1] <= len(sample):
            break
    at = sizes.index(min(sizes))
    return at, finders[at]


def _finder(facts: TripleSet, known: dict[int, int]) -> Finder:
    """Return a function from a row to the triples that have, in the `known` places, the terms in those slots."""
    if not known:
        return lambda _: facts.having(None)
    key = itemgetter(*known.values())
    if len(known) == 3:
        held = facts.held
        return lambda row: (triple,) if (triple := key(row)) in held else ()
    if 1 not in known:
        find = facts.index(None, tuple(known)).get
        return lambda row: find(key(row), ())
    predicate = known.pop(1)
    if not known:
        return lambda row: facts.having(row[predicate])
    ((place, slot),) = known.items()
    indexes: dict[str, Any] = {}

    def with_predicate(row: Row) -> Sequence[Triple]:
        if (iri := row[predicate]) not in indexes:
            indexes[iri] = facts.index(iri, (place,))
        return indexes[iri].get(row[slot], ())

    return with_predicate


def _compared(rows: Iterable[Row], one: int, other: int, same: bool) -> Iterator[Row]:
    return (row for row in rows if (row[one] == row[other]) is same)
