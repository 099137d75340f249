"""Puts a combination's questions to a SPARQL endpoint."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from json import dumps

import pyoxigraph as ox

from semkb.errors import EndpointError
from semkb.graph.remote.answers import VIRTUOSO_NODE, Answer, Row, iri_term, store_of
from semkb.graph.remote.client import Client
from semkb.graph.remote.parts import ANY, PLACEHOLDER, Degree, Edge, LocalPart, Move, having_query, is_naming
from semkb.graph.remote.transport import IncompleteError
from semkb.vocabulary import LABEL, SKOS, TYPE, XSD

_FEW_NODES = 100
_MOST_BLANK_FACTS = 1_000_000
_TRIPLE = {False: "?n {} ?o", True: "?o {} ?n"}
_NAMING = f'?p IN (<{LABEL}>, <{SKOS}prefLabel>) || REGEX(STR(?p), "[#/:](name|title)$")'


@dataclass(frozen=True)
class DataModel:
    """How a server's graph differs from plain RDFS, and which of its properties the search may find."""

    follow: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The server's property for each standard one that it lacks."""
    named_by: str | None = None
    """The property that leads to a property from the node that holds its labels."""
    listable: bool = True
    """Whether the server can list all its properties and classes in time."""
    prefixes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Server:
    client: Client
    model: DataModel
    max_degree: int
    blank_nodes: bool


class ServerPart:
    """A blank node cannot be named in a later query, except on Virtuoso.

    Elsewhere, all facts with a blank node are fetched in one answer when the first is met, and read locally.
    """

    def __init__(self, server: Server) -> None:
        self.server, self.client, self.model = server, server.client, server.model
        self._standard = {f"<{own}>": f"<{standard}>" for standard, own in self.model.aliases.items()}
        self._own_blank = f"_:{self.client.scope}"
        self._virtuoso_blank = self._own_blank + VIRTUOSO_NODE.encode().hex()
        self._blank_facts: LocalPart | None = None
        self._guard = "" if server.blank_nodes else " FILTER(!isBlank(?o))"

    def degrees(self, nodes: Sequence[str], inverse: bool) -> Iterator[Degree]:
        pattern = _TRIPLE[inverse].format("?p") + self._guard + self._followed()
        rows = self.client.batched(
            list(self._nameable(nodes)),
            lambda some: _counting("?n ?p", f"VALUES ?n {{ {' '.join(some)} }} {pattern}"),
            failed=lambda node: [(node, "<>", '"inf"')] if self._is_hub(node, Move(ANY, inverse)) else None,
        )
        moves = {iri: Move(self._standard.get(iri, iri)[1:-1], inverse) for iri in {row[1] for row in rows}}
        yield from ((node, moves[iri], _number(count)) for node, iri, count in rows)
        if self._blank_facts:
            yield from self._blank_facts.degrees([node for node in nodes if node.startswith("_:")], inverse)

    def counts(self, pairs: Sequence[tuple[str, Move]]) -> Iterator[Degree]:
        for node, move, cells in self._about(dict.fromkeys(pairs, 1), _counting, hubs=True):
            yield node, move, _number(cells[0])
        if self._blank_facts:
            yield from self._blank_facts.counts([pair for pair in pairs if pair[0].startswith("_:")])

    def edges(self, pairs: dict[tuple[str, Move], float]) -> Iterator[Edge]:
        def query(keys: str, pattern: str) -> str:
            return f"SELECT DISTINCT {keys} ?o {digits_of('?o') if self.rounds_doubles else ''} {{ {pattern} }}"

        unnamed = {pair: 1.0 for pair in (pairs if self._blank_facts else ()) if pair[0].startswith(self._own_blank)}
        for node, move, cells in self._about(pairs, query):
            if cells[0][0] == "_" and not cells[0].startswith(self._virtuoso_blank):
                unnamed[node, move] = 1
            else:
                yield node, move, precise(*cells) if len(cells) > 1 else cells[0]
        if unnamed:
            yield from (edge for edge in self._blanks().edges(unnamed) if "_" in (edge[0][0], edge[2][0]))

    def facts(self, property: str, limit: int) -> list[tuple[str, str, str]] | None:
        predicate = self._own(property)
        guard = self._guard + self._guard.replace("?o", "?n") + ("" if property else self._followed())
        pattern = f"?n {predicate} ?o{guard}"
        if self.client.select(f"SELECT ?n {{ {pattern} }} LIMIT 1 OFFSET {limit}").rows:
            return None
        head = f"?n ?o {digits_of('?o') if self.rounds_doubles else '(0 AS ?digits)'} {'' if property else '?p'}"
        found = [
            (row[0], f"<{property}>" if property else self._standard.get(row[3], row[3]), precise(*row[1:3]))
            for row in self.client.select(f"SELECT DISTINCT {head} {{ {pattern} }}").rows
        ]
        named = [fact for fact in found if not any(map(self._is_unnameable, fact))]
        return named if len(named) == len(found) else named + self._blanks().facts(property, limit)

    def having(self, terms: Sequence[str], pattern: str) -> list[str]:
        own = {term: self._own(term[1:-1]) for term in terms}
        query = partial(having_query, pattern=self.translated(pattern.replace(" a ", f" <{TYPE}> ")))
        found = {row[0] for row in self.client.batched(list(dict.fromkeys(own.values())), query)}
        return [term for term in terms if own[term] in found]

    def names(self, terms: Sequence[str], language: str | None) -> Iterator[tuple[str, str, str]]:
        pattern = f"?n ?p ?o FILTER(isLiteral(?o) && ({_NAMING}))"
        if self.model.named_by:
            pattern = f"?n ^<{self.model.named_by}>?/<{LABEL}> ?o BIND(<{LABEL}> AS ?p)"
        if language is not None:
            tags = (f"LANGMATCHES(LANG(?o), {dumps(tag)})" for tag in (language.split("-")[0], "en"))
            pattern += f' FILTER(LANG(?o) = "" || {" || ".join(tags)})'
        rows = self.client.batched(
            list(self._nameable(terms)),
            lambda some: f"SELECT ?n ?p ?o {{ VALUES ?n {{ {' '.join(some)} }} {pattern} }}",
        )
        return ((node, iri, text) for node, iri, text in rows if is_naming(iri[1:-1]))

    def select(self, query: str, prologue: str = "", terms: Sequence[str] | None = None) -> Answer:
        query = self.translated(query)
        if terms is None:
            return self.client.select(query, prologue)
        rows = self.client.batched(terms, lambda some: query.replace(PLACEHOLDER, " ".join(some)), prologue=prologue)
        return Answer(LocalPart(ox.Store()).select(query, prologue, []).variables, rows)

    def lists(self, property: str) -> bool:
        if f"<{property}>" in self._standard:
            return False
        iri = self._own(property)[1:-1]
        return iri.startswith(self.model.follow or "") and not iri.startswith(self.model.ignore)

    def translated(self, query: str) -> str:
        """The query with the server's own properties for the standard ones that it spells in full."""
        for own, standard in self._standard.items():
            query = query.replace(standard, own)
        return query

    def _about(
        self, pairs: Mapping[tuple[str, Move], float], query: Callable[[str, str], str], *, hubs: bool = False
    ) -> Iterator[tuple[str, Move, Row]]:
        """A move that many nodes take gets queries of its own. The others share theirs."""
        by_move = defaultdict(list)
        for node, move in pairs:
            by_move[move].append(node)
        shared: dict[bool, dict[str, tuple[str, Move]]] = {False: {}, True: {}}
        for move, nodes in sorted(by_move.items()):
            named, predicate = self._nameable(sorted(nodes)), self._own(move.property)
            if len(named) < _FEW_NODES and predicate not in self._standard:
                shared[move.inverse] |= {f"({name} {predicate})": (node, move) for name, node in named.items()}
            else:
                asked = {name: (node, move) for name, node in named.items()}
                rows = self._rows(asked, pairs, query, "?n", _TRIPLE[move.inverse].format(predicate), hubs)
                yield from ((row[0], move, row[1:]) for row in rows)
        for inverse, asked in shared.items():
            for row in self._rows(asked, pairs, query, "?n ?p", _TRIPLE[inverse].format("?p"), hubs):
                yield row[0], Move(row[1][1:-1], inverse), row[2:]

    def _rows(
        self,
        asked: dict[str, tuple[str, Move]],
        sizes: Mapping[tuple[str, Move], float],
        query: Callable[[str, str], str],
        keys: str,
        triple: str,
        hubs: bool,
    ) -> list[Row]:
        def failed(item: str) -> list[Row] | None:
            node, move = asked[item]
            row = (node, self._own(move.property))[: len(keys.split())]
            return [(*row, '"inf"')] if hubs and self._is_hub(self._name(node) or node, move) else None

        variables = f"({keys})" if " " in keys else keys
        return self.client.batched(
            list(asked),
            lambda some: query(keys, f"VALUES {variables} {{ {' '.join(some)} }} {triple}{self._guard}"),
            rows_of=lambda item: sizes[asked[item]],
            failed=failed,
        )

    def _is_hub(self, name: str, move: Move) -> bool:
        """Whether a count that did not finish had a reason not to."""
        triple = _TRIPLE[move.inverse].format(self._own(move.property)).replace("?n", name, 1)
        return bool(self.client.whole(f"SELECT ?o {{ {triple} }} LIMIT 1 OFFSET {self.server.max_degree}").rows)

    def _blanks(self) -> LocalPart:
        if self._blank_facts is None:
            query = "SELECT DISTINCT ?s ?p ?o { ?s ?p ?o FILTER(isBlank(?s) || isBlank(?o)) }"
            try:
                rows = self.client.whole(f"{query} LIMIT {_MOST_BLANK_FACTS}").rows
                if len(rows) == _MOST_BLANK_FACTS:
                    raise IncompleteError(f"{self.client.name} has over {_MOST_BLANK_FACTS:,} facts with blank nodes.")
            except IncompleteError as error:
                raise EndpointError(
                    f"{error} Facts with blank nodes must come in one answer, since no query can name such a node. "
                    "Give the nodes IRIs, or leave those facts out with `blank_nodes=False`."
                ) from None
            self._blank_facts = LocalPart(store_of((s, self._standard.get(p, p), o) for s, p, o in rows))
        return self._blank_facts

    @cached_property
    def is_standard(self) -> bool:
        """Virtuoso is not. It shows by giving a truth value as a number."""
        rows = self.client.whole("SELECT (1 < 2 AS ?x) {}").rows
        return bool(rows) and rows[0][0].endswith("#boolean>")

    @cached_property
    def rounds_doubles(self) -> bool:
        """An old Virtuoso writes a double with six digits, and its text with more."""
        rows = self.client.whole("SELECT (1.23456789e0 AS ?x) {}").rows
        return bool(rows) and rows[0][0].startswith('"1.23457"')

    def _followed(self) -> str:
        def starts(prefixes: Iterable[str]) -> str:
            return " || ".join(f"STRSTARTS(STR(?p), {dumps(prefix)})" for prefix in prefixes)

        follow, ignore = starts(self.model.follow), starts(self.model.ignore)
        return (f" FILTER({follow})" if follow else "") + (f" FILTER(!({ignore}))" if ignore else "")

    def _own(self, property: str) -> str:
        return f"<{self.model.aliases.get(property, property)}>" if property else "?p"

    def _is_unnameable(self, term: str) -> bool:
        return term[0] == "_" and not term.startswith(self._virtuoso_blank)

    def _name(self, node: str) -> str | None:
        if node.startswith(self._virtuoso_blank):
            return iri_term(bytes.fromhex(node.removeprefix(self._own_blank)).decode())
        return iri_term(node[1:-1]) if node[0] == "<" else None

    def _nameable(self, nodes: Iterable[str]) -> dict[str, str]:
        return {name: node for node in nodes if (name := self._name(node))}


def _counting(keys: str, pattern: str) -> str:
    return f"SELECT {keys} (COUNT(DISTINCT ?o) AS ?count) {{ {pattern} }} GROUP BY {keys}"


def _number(literal: str) -> float:
    return float(literal.split('"')[1])


def digits_of(variable: str) -> str:
    """A SELECT item with the text of the variable's value, if that is a double, for `precise`."""
    is_double = f"isLiteral({variable}) && DATATYPE({variable}) IN (<{XSD}double>, <{XSD}float>)"
    return f'(IF({is_double}, STR({variable}), "") AS {variable}_digits)'


def precise(term: str, digits: str) -> str:
    is_double = term.endswith((f"{XSD}double>", f"{XSD}float>")) and term[0] == '"' and digits[-1:] == '"'
    return digits + term[term.rindex('"') + 1 :] if is_double and len(digits) > 2 else term
