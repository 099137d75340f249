"""Runs rules that are SPARQL patterns to a fixed point, on a copy of some facts.

After a rule's first run it sees only what is new: each of its triple patterns in turn is matched against the
last round's facts (semi-naive evaluation). `join` runs the rules that are only triple patterns, Oxigraph the rest.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import pyoxigraph as ox

from semkb import progress, sparql
from semkb.errors import InputError, SemkbError
from semkb.graph.closure.joins import A, Lookup, Triple, TripleSet, as_lines, join, read_triples, topic
from semkb.graph.closure.shortcuts import Equality, Paths
from semkb.graph.comparisons import written_out
from semkb.store.blank_nodes import as_iris
from semkb.store.mending import mended_term
from semkb.vocabulary import PREFIXES, SEMKB, expand

MAX_ROUNDS = 1000
MAX_COMPUTED = 1_000_000
MAX_LITERAL = 1_000_000
TWO_NODES = "FILTER(!sameTerm(?x, ?y) && !isLiteral(?y))"
"""The one `rest` that needs no SPARQL engine, in a rule that concludes with `?y` as the object."""
_FEW = 2000
_MOST_JOINED = 200  # `join` recurses for each triple
_TRIPLES = ox.RdfFormat.N_TRIPLES
_KEYWORDS = {"a": A, "1": str(ox.Literal(1)), "true": str(ox.Literal(True))}
_PLAIN_TERM = re.compile(r'\?\w+|<[^<>\s]*>|".*').fullmatch


class EndlessRule(SemkbError):
    """A recursive rule keeps computing new values."""


@dataclass(frozen=True)
class Inference:
    """Wherever `triples` and `rest` match, `head` holds. `rest` is SPARQL text, as model files keep it.

    `reads` holds the properties and classes in `rest`; a change to those runs the rule afresh. `is_endless` marks
    one that may never end, `negates` one that more facts can undo, and `is_idempotent` one whose own results give
    it nothing new, except through its first `schema` triples.
    """

    name: str
    head: tuple[Triple, ...]
    triples: tuple[Triple, ...]
    rest: str = ""
    schema: int = 0
    reads: frozenset[str] = frozenset()
    is_endless: bool = False
    negates: bool = False
    is_idempotent: bool = False

    @cached_property
    def is_plain(self) -> bool:
        """Whether `join` can run it."""
        given = {term for triple in self.triples for term in triple}
        made = {term for triple in self.head for term in triple}
        return (
            bool(made)
            and 0 < len(self.triples) <= _MOST_JOINED
            and (not self.rest or (self.rest == TWO_NODES and given >= {"?x", "?y"}))
            and all(map(_PLAIN_TERM, given | made))
            and all(term[0] != "?" for term in made - given)
        )

    @cached_property
    def is_transitive(self) -> bool:
        """Whether it says no more than that one property is transitive."""
        if len(self.head) != 1 or len(self.triples) != 2 or self.rest:
            return False
        start, predicate, end = self.head[0]
        middle = min({term for triple in self.triples for term in triple[::2]} - {start, end}, default=start)
        return (
            predicate[0] == "<"
            and len({term for term in (start, middle, end) if term[0] == "?"}) == 3
            and set(self.triples) == {(start, predicate, middle), (middle, predicate, end)}
        )

    @classmethod
    def parse(cls, name: str, body: str, head: str, rest: str = "") -> Self:
        """Make a rule from triple patterns that are separated by commas, and may use `a` and the standard prefixes."""

        def term(word: str) -> str:
            return _KEYWORDS.get(word) or (word if word[0] in "?<" else f"<{expand(word, PREFIXES)}>")

        def triples(text: str) -> Any:
            return tuple(tuple(map(term, triple.split())) for triple in text.split(", "))

        return cls(name, triples(head), triples(body), rest)


def as_patterns(triples: Iterable[Triple]) -> sparql.Patterns:
    return tuple(sparql.Triple(*map(sparql.term, triple)) for triple in triples)  # type: ignore[arg-type]


def hierarchy_rules(name: str, order: str, fact: str) -> tuple[Inference, ...]:
    """Return the rules by which `order` is transitive, and carries this fact about the term `{}` upward."""
    carried = Inference.parse(name, f"?c {order} ?d, {fact.format('?c')}", fact.format("?d"))
    transitive = Inference.parse(name, f"?c {order} ?d, ?d {order} ?e", f"?c {order} ?e")
    return replace(carried, schema=1, is_idempotent=True), transitive


SUBCLASS_RULES = hierarchy_rules("subclass", "rdfs:subClassOf", "?x a {}")
EQUALITY = Inference.parse("same as", "?x owl:sameAs ?y, ?x ?p ?o", "?y ?p ?o")
"""Stands for all that `Equality` does: the same in each place of a fact, in both directions."""


@lru_cache(maxsize=2**12)
def _stored(literal: str) -> str:
    """Spell a literal as a store does. Else a stated `1` would seem new when a rule derives `"01"^^xsd:int`."""
    try:
        (store := ox.Store()).load(f"<urn:s> <urn:p> {mended_term(literal)} .", _TRIPLES)
    except SyntaxError:
        raise InputError(f"A rule has the value {literal[:200]}, which is not a literal of N-Triples.") from None
    return str(next(iter(store)).object)


def _canonical(triples: tuple[Triple, ...]) -> tuple[Triple, ...]:
    return tuple((s, p, _stored(value) if value[0] == '"' else value) for s, p, value in triples)


def _is_rdf(fact: Triple) -> bool:
    """Return False if a rule has put a literal or a quoted triple where only an IRI may stand."""
    subject, predicate, _ = fact
    return subject[0] == "<" == predicate[0] and subject[1] != "<" != predicate[1]


class Closure:
    """The facts and what follows from them. Blank nodes are IRIs in here, so that queries can name them.

    Triples that are `as_stored`, that is, as a store has written them, enter Oxigraph only if a query needs them.
    `derived` holds, under each rule's name, the facts that it was the first to give.
    """

    def __init__(self, triples: bytes, max_rounds: int = MAX_ROUNDS, *, as_stored: bool = False) -> None:
        self.derived = defaultdict[str, list[Triple]](list)
        self._max_rounds, self._round = max_rounds, 0
        self._store, self._unstored = ox.Store(), list[Triple]()
        self._rules: list[Inference] = []
        self._readers: dict[str, list[int]] = defaultdict(list)
        self._given: dict[int, list[Triple]] = defaultdict(list)  # by the position of the rule, as are the next two
        self._latest: dict[int, list[Triple]] = {}
        self._shortcuts: dict[int, Paths | Equality] = {}
        self._news = TripleSet()
        if as_stored:
            self._unstored = read_triples(as_iris(triples))
            self.facts = TripleSet(self._unstored)
        else:
            self._store.bulk_load(as_iris(triples), _TRIPLES, lenient=True)

    @cached_property
    def facts(self) -> TripleSet:
        """All the facts so far, spelt as the store spells them."""
        return TripleSet(read_triples(self._store.dump(format=_TRIPLES, from_graph=ox.DefaultGraph()) or b""))

    @property
    def store(self) -> ox.Store:
        """All the facts so far, for SPARQL. The store catches up when it is asked for."""
        self._load(self._unstored, ox.DefaultGraph())
        self._unstored = []
        return self._store

    def _load(self, triples: Sequence[Triple], graph: ox.NamedNode | ox.DefaultGraph) -> None:
        if triples:
            load = self._store.bulk_load if len(triples) > _FEW else self._store.load
            load(as_lines(triples), _TRIPLES, lenient=True, to_graph=graph)

    def assume(self, triples: bytes) -> None:
        """Add facts that no rule has seen yet."""
        new = list(set(_canonical(tuple(read_triples(as_iris(triples))))) - self.facts.held)
        self.facts.add(new)
        self._unstored += new

    def extend(self, rules: Sequence[Inference]) -> None:
        """Add the rules to those that hold, and go on until nothing new follows."""
        fresh = set(range(len(self._rules), len(self._rules) + len(rules)))
        for position, rule in enumerate(rules, len(self._rules)):
            self._rules.append(replace(rule, head=_canonical(rule.head), triples=_canonical(rule.triples)))
            for key in {*map(topic, rule.triples), *rule.reads}:
                self._readers[key].append(position)
        changed: set[str] = set()
        runs, facts = defaultdict[int, int](int), self.facts
        while fresh or changed:
            progress.report(f"Reasoning, round {self._round + 1}")
            found: dict[int, list[Triple]] = {}
            taken: set[Triple] = set()
            for position in sorted(fresh.union(*(self._readers.get(key, ()) for key in changed))):
                rule = self._rules[position]
                if not all(map(facts.count, rule.triples)):
                    continue
                matches = self._matches(position, position in fresh or bool(rule.reads & changed))
                if new := list(filter(_is_rdf, matches - facts.held - taken)):
                    taken.update(new)
                    found[position] = new
                    self._given[position] += new
                    self.derived[rule.name] += new
                    runs[position] += 1
                    if rule.is_endless:
                        self._check_growth(rule, new, runs[position])
            news = [fact for new in found.values() for fact in new]
            facts.add(news)
            self._unstored += news
            self._round, self._latest, self._news = self._round + 1, found, TripleSet(news)
            fresh, changed = set(), self._news.topics()

    def undone(self) -> list[int]:
        """Return the positions, in the order given, of the rules that derived a fact from an absence that has ended."""
        defeasible = sorted(position for position in self._given if self._rules[position].negates)
        return [at for at in defeasible if not self._matches(at, True).issuperset(self._given[at])]

    def _matches(self, position: int, afresh: bool) -> set[Triple]:
        rule = self._rules[position]
        if not rule.is_plain:
            return set().union(*(self._answer(rule, where) for where in self._patterns(rule, afresh)))
        if rule.is_transitive or rule == EQUALITY:
            if afresh or position not in self._shortcuts:
                self._shortcuts[position] = Paths(rule.head[0][1]) if rule.is_transitive else Equality(self.facts)
            return set(self._shortcuts[position].following(self.facts if afresh else self._news))
        whole = [(triple, self.facts) for triple in rule.triples]
        bodies = [whole] if afresh else self._with_news(position, whole)
        found = set().union(*(join(body, rule.head, ("?x", "?y") if rule.rest else None) for body in bodies))
        return {fact for fact in found if fact[2][0] != '"'} if rule.rest else found

    def _with_news(self, position: int, whole: list[Lookup]) -> Iterator[list[Lookup]]:
        rule, others = self._rules[position], self._news
        if rule.is_idempotent and position in self._latest:
            others = TripleSet(fact for giver, new in self._latest.items() if giver != position for fact in new)
        for at, triple in enumerate(rule.triples):
            if (news := self._news if at < rule.schema else others).count(triple):
                yield [(triple, news), *whole[:at], *whole[at + 1 :]]

    def _patterns(self, rule: Inference, afresh: bool) -> Iterator[sparql.Patterns]:
        """Yield the rule's body: whole, or with each triple in turn matched against the last round's facts."""
        triples, rest = as_patterns(rule.triples), sparql.parse_patterns(rule.rest)
        if afresh:
            yield triples + rest
            return
        graph = ox.NamedNode(f"{SEMKB}round/{self._round}")
        for at, triple in enumerate(rule.triples):
            if self._news.count(triple):
                if not self._store.contains_named_graph(graph):
                    self._load(self._news.having(None), graph)
                # LATERAL fixes the order of the joins, for which Oxigraph has no statistics.
                template, others = "GRAPH $news { $triple } LATERAL { $others }", triples[:at] + triples[at + 1 :]
                yield sparql.patterns(template, news=str(graph), triple=triples[at], others=others) + rest

    def _answer(self, rule: Inference, where: sparql.Patterns) -> list[Triple]:
        try:
            too_many = sparql.query("SELECT * { $where } OFFSET $most LIMIT 1", where=where, most=MAX_COMPUTED)
            if rule.is_endless and list(sparql.run(self.store, written_out(too_many))):
                raise _endless(rule, f"computes over {MAX_COMPUTED:,} values in one round")
            query = sparql.Construct(sparql.Group(as_patterns(rule.head)), sparql.Group(where))
            return read_triples(sparql.run(self.store, written_out(query)).serialize(format=_TRIPLES))
        except (SyntaxError, RuntimeError) as error:
            raise InputError(f"The rule {rule.name!r} cannot be run: {str(error)[:200]}") from None

    def _check_growth(self, rule: Inference, new: list[Triple], runs: int) -> None:
        if runs > self._max_rounds:
            raise _endless(rule, f"still computes new values after {self._max_rounds:,} rounds (max_rounds)")
        if len(self.derived[rule.name]) > MAX_COMPUTED:
            raise _endless(rule, f"has computed over {MAX_COMPUTED:,} facts")
        if max(len(value) for _, _, value in new) > MAX_LITERAL:
            raise _endless(rule, f"has computed a value of over {MAX_LITERAL:,} characters")


def _endless(rule: Inference, symptom: str) -> EndlessRule:
    return EndlessRule(
        f"The rule {rule.name!r} feeds on its own results, and {symptom}. "
        "Give it a condition that ends it, such as swrlb:lessThan, or disable it."
    )
