"""Runs rules that are SPARQL patterns to a fixed point, on a copy of some facts.

After a rule's first run it sees only what is new: each of its triple patterns in turn is matched against the
last round's facts (semi-naive evaluation). Oxigraph does the joins.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, SemkbError
from semkb.store.blank_nodes import as_blank_nodes, as_iris
from semkb.store.functions import FUNCTIONS
from semkb.store.names import expand
from semkb.store.query_checks import refuse_service
from semkb.store.transitive import transitive_lines
from semkb.vocabulary import PREFIXES, SEMKB, TYPE

MAX_ROUNDS = 1000
MAX_COMPUTED = 1_000_000
MAX_LITERAL = 1_000_000
_FEW = 2000
_TYPE = f"<{TYPE}>"
_TRIPLES = ox.RdfFormat.N_TRIPLES

Triple = tuple[str, str, str]


class EndlessRule(SemkbError):
    """A recursive rule keeps computing new values."""


@dataclass(frozen=True)
class Inference:
    """Wherever `triples` and `rest` match, `head` holds.

    The first `schema` triples are about the ontology, and so match few facts. `reads` holds the properties and
    classes in `rest`; a change to those runs the rule afresh. `is_endless` marks one that may never end,
    `negates` one that more facts can undo, and `is_idempotent` one whose own results give it nothing new.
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

    @property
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


def inference(name: str, body: str, head: str, rest: str = "", schema: int = 1) -> Inference:
    """From triple patterns that are separated by commas, and may use `a` and the standard prefixes."""

    def term(word: str) -> str:
        return _TYPE if word == "a" else word if word[0] in '?<"' or word.isalnum() else f"<{expand(word, PREFIXES)}>"

    def triples(text: str) -> Any:
        return tuple(tuple(map(term, triple.split())) for triple in text.split(", "))

    return Inference(name, triples(head), triples(body), rest, schema)


def hierarchy_rules(name: str, order: str, *facts: str) -> tuple[Inference, ...]:
    """`order` is transitive, and carries these facts about the term `{}` upward."""
    carried = (inference(name, f"?c {order} ?d, {fact.format('?c')}", fact.format("?d")) for fact in facts)
    return (
        *(replace(rule, is_idempotent=True) for rule in carried),
        inference(name, f"?c {order} ?d, ?d {order} ?e", f"?c {order} ?e", schema=0),
    )


SUBCLASS_RULES = hierarchy_rules("subclass", "rdfs:subClassOf", "?x a {}")


def _key(triple: Triple) -> str:
    """The class or property of the facts that can match; `?` for any."""
    _, predicate, value = triple
    return "?" if predicate[0] == "?" else value if predicate == _TYPE and value[0] != "?" else predicate


def _canonical(head: tuple[Triple, ...]) -> tuple[Triple, ...]:
    """Literals as a store spells them. Else a stated `1` would seem new when a rule derives `"01"^^xsd:int`."""

    def stored(literal: str) -> str:
        (store := ox.Store()).load(f"<urn:s> <urn:p> {literal} .", _TRIPLES)
        return str(next(iter(store)).object)

    return tuple((s, p, stored(value) if value[0] == '"' else value) for s, p, value in head)


def _text(triples: Iterable[Triple]) -> str:
    return " ".join(f"{' '.join(triple)} ." for triple in triples)


class Closure:
    """The facts and what follows from them. Blank nodes are IRIs in here, so that queries can name them.

    Attributes
    ----------
    store : pyoxigraph.Store
    derived : dict
        For each rule's name, the N-Triples lines that it was the first to give.
    """

    def __init__(self, triples: bytes, max_rounds: int = MAX_ROUNDS) -> None:
        self.store, self.derived = ox.Store(), defaultdict[str, list[bytes]](list)
        self._max_rounds, self._round = max_rounds, 0
        self._known: set[bytes] = set()
        self._present = {"?"}
        self._rules: list[Inference] = []
        self._readers: dict[str, list[int]] = defaultdict(list)
        self._givers: dict[str, set[int]] = {}  # by key, the rules that gave such facts in the last round
        self._defeasible: dict[int, set[bytes]] = defaultdict(set)
        self.assume(triples)

    def assume(self, triples: bytes) -> None:
        """Add facts that no rule has seen yet."""
        lines = (triples := as_iris(triples)).split(b"\n")[:-1]
        self.store.bulk_load(triples, _TRIPLES, lenient=True)
        self._known.update(lines)
        self._present |= _keys(lines)

    def query(self, text: str, name: str = "query") -> Any:
        # Rules may come from a model file, and parts that are harmless in one order need not be in another.
        refuse_service(text, PREFIXES, name)
        return self.store.query(text, prefixes=PREFIXES, custom_functions=FUNCTIONS)

    def extend(self, rules: Sequence[Inference]) -> None:
        """Add the rules to those that hold, and go on until nothing new follows."""
        rules = [replace(rule, head=_canonical(rule.head)) for rule in rules]
        fresh = set(range(len(self._rules), len(self._rules) + len(rules)))
        for position, rule in enumerate(rules, len(self._rules)):
            for key in {*map(_key, rule.triples), *rule.reads}:
                self._readers[key].append(position)
        self._rules += rules
        changed: set[str] = set()
        news, runs = 0, defaultdict[int, int](int)
        while fresh or changed:
            progress.report(f"Reasoning, round {self._round + 1}")
            found: dict[int, list[bytes]] = {}
            for position in sorted(fresh.union(*(self._readers.get(key, ()) for key in changed))):
                rule = self._rules[position]
                if all(_key(triple) in self._present for triple in rule.triples):
                    if new := self._run(position, position in fresh or bool(rule.reads & changed), news):
                        found[position] = new
                        runs[position] += 1
                    if rule.is_endless and new:
                        self._check_growth(rule, new, runs[position])
            self._publish(found)
            fresh, changed, news = set(), set(self._givers), sum(map(len, found.values()))

    def undone(self) -> list[int]:
        """The positions, in the order given, of the rules that derived a fact from an absence that has ended."""
        return [at for at, lines in sorted(self._defeasible.items()) if lines - self._matches(at, True, 0)]

    def lines(self, lines: Iterable[bytes]) -> bytes:
        """Derived lines as N-Triples, with the blank nodes that they were given with."""
        return as_blank_nodes(b"".join(line + b"\n" for line in lines))

    def _graph(self, position: int) -> str:
        """Where the last round's facts from this rule are."""
        return f"{SEMKB}round/{self._round}/{position if self._rules[position].is_idempotent else ''}"

    def _publish(self, found: dict[int, list[bytes]]) -> None:
        self._round += 1
        self._givers, graphs = {}, defaultdict[str, list[bytes]](list)
        for position, lines in found.items():
            graphs[self._graph(position)] += lines
            for key in _keys(lines) | {"?"}:
                self._givers.setdefault(key, set()).add(position)
        self._present.update(self._givers)
        for graph, lines in graphs.items():
            triples, load = b"\n".join(lines) + b"\n", self.store.bulk_load if len(lines) > _FEW else self.store.load
            load(triples, _TRIPLES, lenient=True)
            load(triples, _TRIPLES, lenient=True, to_graph=ox.NamedNode(graph))

    def _run(self, position: int, afresh: bool, news: int) -> list[bytes]:
        rule, new = self._rules[position], self._matches(position, afresh, news) - self._known
        if new:
            self._known |= new
            self.derived[rule.name] += new
            if rule.negates:
                self._defeasible[position] |= new
        return list(new)

    def _matches(self, position: int, afresh: bool, news: int) -> set[bytes]:
        rule = self._rules[position]
        if rule.is_transitive:
            if not afresh and self._givers[_key(rule.head[0])] == {position}:
                return set()
            return set(transitive_lines(self._answer(rule, _text(rule.head))))
        return set().union(*(self._answer(rule, where) for where in self._variants(position, afresh, news)))

    def _answer(self, rule: Inference, where: str) -> list[bytes]:
        try:
            too_many = f"ASK {{ SELECT * {{ {where} }} OFFSET {MAX_COMPUTED} LIMIT 1 }}"
            if rule.is_endless and self.query(too_many, rule.name):
                raise _endless(rule, f"computes over {MAX_COMPUTED:,} values in one round")
            return self.query(self._construct(rule, where), rule.name).serialize(format=_TRIPLES).split(b"\n")[:-1]
        except (SyntaxError, RuntimeError) as error:
            raise InputError(f"The rule {rule.name!r} cannot be run: {str(error)[:200]}") from None

    def _variants(self, position: int, afresh: bool, news: int) -> Iterator[str]:
        rule = self._rules[position]

        # LATERAL fixes the order of the joins, for which Oxigraph has no statistics.
        def joined(*groups: str) -> str:
            first, *others = (f"{{ {group} }}" for group in groups if group)
            return " LATERAL ".join([first, *others]) + f" {rule.rest}"

        schema, data = rule.triples[: rule.schema], rule.triples[rule.schema :]
        if afresh:
            yield joined(_text(schema), _text(data)) if schema else f"{_text(data)} {rule.rest}"
            return
        for at, triple in enumerate(rule.triples):
            spent = {position} if rule.is_idempotent and at >= rule.schema else set()
            for graph in set(map(self._graph, self._givers.get(_key(triple), set()) - spent)):
                latest = f"GRAPH <{graph}> {{ {_text([triple])} }}"
                before, after = (_text(t for t in part if t is not triple) for part in (schema, data))
                is_first = at < rule.schema or news <= _FEW
                yield joined(latest, before, after) if is_first else joined(before, latest, after)

    @staticmethod
    def _construct(rule: Inference, where: str) -> str:
        return f"CONSTRUCT {{ {_text(rule.head)} }} WHERE {{ {where} }}"

    def _check_growth(self, rule: Inference, new: list[bytes], runs: int) -> None:
        if runs > self._max_rounds:
            raise _endless(rule, f"still computes new values after {self._max_rounds:,} rounds (max_rounds)")
        if len(self.derived[rule.name]) > MAX_COMPUTED:
            raise _endless(rule, f"has computed over {MAX_COMPUTED:,} facts")
        if max(map(len, new)) > MAX_LITERAL:
            raise _endless(rule, f"has computed a value of over {MAX_LITERAL:,} characters")


_SIGNATURE = re.compile(rb"\n\S+ (?:" + re.escape(_TYPE.encode()) + rb" )?(<\S+)")


def _keys(lines: list[bytes]) -> set[str]:
    text = b"\n" + b"\n".join(lines)
    keys = {key.decode() for key in set(_SIGNATURE.findall(text))}
    return keys | {_TYPE} if _TYPE.encode() in text else keys


def _endless(rule: Inference, symptom: str) -> EndlessRule:
    return EndlessRule(
        f"The rule {rule.name!r} feeds on its own results, and {symptom}. "
        "Give it a condition that ends it, such as swrlb:lessThan, or disable it."
    )
