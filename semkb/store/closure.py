"""Runs rules that are SPARQL patterns to a fixed point, on a copy of some facts.

After a rule's first run it sees only what is new: each of its triple patterns in turn is matched against the
last round's facts (semi-naive evaluation). Oxigraph does the joins.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyoxigraph as ox

from semkb import progress
from semkb.errors import InputError, SemkbError
from semkb.store.blank_nodes import as_blank_nodes, as_iris
from semkb.store.functions import FUNCTIONS
from semkb.store.names import expand
from semkb.store.query_checks import refuse_service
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
    classes in `rest`; a change to those runs the rule afresh. `is_endless` marks one that may never end.
    """

    name: str
    head: tuple[Triple, ...]
    triples: tuple[Triple, ...]
    rest: str = ""
    schema: int = 0
    reads: frozenset[str] = frozenset()
    is_endless: bool = False


def inference(name: str, body: str, head: str, rest: str = "", schema: int = 1) -> Inference:
    """From triple patterns that are separated by commas, and may use `a` and the standard prefixes."""

    def term(word: str) -> str:
        return _TYPE if word == "a" else word if word[0] in '?<"' or word.isalnum() else f"<{expand(word, PREFIXES)}>"

    def triples(text: str) -> Any:
        return tuple(tuple(map(term, triple.split())) for triple in text.split(", "))

    return Inference(name, triples(head), triples(body), rest, schema)


SUBCLASS_RULES = (
    inference("subclass", "?c rdfs:subClassOf ?d, ?x a ?c", "?x a ?d"),
    inference("subclass", "?c rdfs:subClassOf ?d, ?d rdfs:subClassOf ?e", "?c rdfs:subClassOf ?e", schema=0),
)


def _key(triple: Triple) -> str:
    """The class or property of the facts that can match; `?` for any."""
    _, predicate, value = triple
    return "?" if predicate[0] == "?" else value if predicate == _TYPE and value[0] != "?" else predicate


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
        self.assume(triples)

    def assume(self, triples: bytes) -> None:
        """Add facts that no rule has seen yet."""
        lines = (triples := as_iris(triples)).split(b"\n")[:-1]
        self.store.bulk_load(triples, _TRIPLES, lenient=True)
        self._known.update(lines)
        self._present |= _keys(lines)

    def query(self, text: str) -> Any:
        return self.store.query(text, prefixes=PREFIXES, custom_functions=FUNCTIONS)

    def extend(self, rules: Sequence[Inference]) -> None:
        """Add the rules to those that hold, and go on until nothing new follows."""
        fresh = set(range(len(self._rules), len(self._rules) + len(rules)))
        for position, rule in enumerate(rules, len(self._rules)):
            refuse_service(self._construct(rule, f"{_text(rule.triples)} {rule.rest}"), PREFIXES, rule.name)
            for key in {*map(_key, rule.triples), *rule.reads}:
                self._readers[key].append(position)
        self._rules += rules
        changed: set[str] = set()
        news, runs = 0, defaultdict[int, int](int)
        while fresh or changed:
            progress.report(f"Reasoning, round {self._round + 1}")
            found: list[bytes] = []
            for position in sorted(fresh.union(*(self._readers.get(key, ()) for key in changed))):
                rule = self._rules[position]
                if all(_key(triple) in self._present for triple in rule.triples):
                    new = self._run(rule, None if position in fresh or rule.reads & changed else changed, news)
                    found += new
                    runs[position] += bool(new)
                    if rule.is_endless and new:
                        self._check_growth(rule, new, runs[position])
            fresh, changed, news = set(), self._publish(found), len(found)

    def lines(self, lines: Iterable[bytes]) -> bytes:
        """Derived lines as N-Triples, with the blank nodes that they were given with."""
        return as_blank_nodes(b"".join(line + b"\n" for line in lines))

    def _publish(self, found: list[bytes]) -> set[str]:
        self._round += 1
        if not found:
            return set()
        triples, load = b"\n".join(found) + b"\n", self.store.bulk_load if len(found) > _FEW else self.store.load
        load(triples, _TRIPLES, lenient=True)
        load(triples, _TRIPLES, lenient=True, to_graph=ox.NamedNode(f"{SEMKB}round/{self._round}"))
        self._present |= (keys := _keys(found))
        return keys | {"?"}

    def _run(self, rule: Inference, changed: set[str] | None, news: int) -> list[bytes]:
        new: list[bytes] = []
        for where in self._variants(rule, changed, news):
            try:
                if rule.is_endless and self.query(f"ASK {{ SELECT * {{ {where} }} OFFSET {MAX_COMPUTED} LIMIT 1 }}"):
                    raise _endless(rule, f"computes over {MAX_COMPUTED:,} values in one round")
                answer = self.query(self._construct(rule, where)).serialize(format=_TRIPLES)
            except (SyntaxError, RuntimeError) as error:
                raise InputError(f"The rule {rule.name!r} cannot be run: {str(error)[:200]}") from None
            lines = set(answer.split(b"\n")[:-1]) - self._known
            self._known |= lines
            new += lines
        if new:
            self.derived[rule.name] += new
        return new

    def _variants(self, rule: Inference, changed: set[str] | None, news: int) -> Iterator[str]:
        # LATERAL fixes the order of the joins, for which Oxigraph has no statistics.
        def joined(*groups: str) -> str:
            first, *others = (f"{{ {group} }}" for group in groups if group)
            return " LATERAL ".join([first, *others]) + f" {rule.rest}"

        schema, data = rule.triples[: rule.schema], rule.triples[rule.schema :]
        if changed is None:
            yield joined(_text(schema), _text(data)) if schema else f"{_text(data)} {rule.rest}"
            return
        for position, triple in enumerate(rule.triples):
            if _key(triple) in changed:
                latest = f"GRAPH <{SEMKB}round/{self._round}> {{ {_text([triple])} }}"
                before, after = (_text(t for t in part if t is not triple) for part in (schema, data))
                is_first = position < rule.schema or news <= _FEW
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
