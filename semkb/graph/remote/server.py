"""Puts a combination's questions to a SPARQL endpoint."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from semkb import sparql
from semkb.errors import EndpointError
from semkb.graph.index import Hop
from semkb.graph.labels import LABEL_WORDS, STANDARD_LABELS, label_rank
from semkb.graph.remote.answers import VIRTUOSO_NODE, Answer, Row, store_of
from semkb.graph.remote.client import Client
from semkb.graph.remote.providers import ANY, Degree, Edge, LocalProvider, Pair, having_query
from semkb.graph.remote.transport import IncompleteError
from semkb.sparql.terms import is_iri
from semkb.vocabulary import XSD

_FEW_NODES = 100
_MOST_BLANK_FACTS = 1_000_000
_OBJECT = sparql.Variable("o")
_Question = Callable[[list[str], sparql.Patterns], sparql.Select]
"""Makes a query from the variables that tell its rows apart, and a pattern that binds those and `?o`."""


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


class ServerProvider:
    """A blank node cannot be named in a later query, except on Virtuoso.

    Elsewhere, all facts with a blank node are fetched in one answer when the first is met, and read locally.
    """

    def __init__(self, server: Server) -> None:
        self.server, self.client, self.model = server, server.client, server.model
        self._standard = {f"<{own}>": f"<{standard}>" for standard, own in self.model.aliases.items()}
        self._own_blank = f"_:{self.client.scope}"
        self._virtuoso_blank = self._own_blank + VIRTUOSO_NODE.encode().hex()
        self._blank_facts: LocalProvider | None = None
        self._aliases = {sparql.Iri(standard): sparql.Iri(own) for standard, own in self.model.aliases.items()}
        self._guard = () if server.blank_nodes else sparql.patterns("FILTER(!isBlank(?o))")

    def degrees(self, nodes: Sequence[str], inverse: bool) -> Iterator[Degree]:
        where = sparql.patterns("VALUES ?n { $VALUES } $edge . $rest", edge=_edge("?p", inverse), rest=self._guard)
        rows = self.client.batched(
            list(self._nameable(nodes)),
            _counting(["?n", "?p"], where + self._followed()),
            failed=lambda node: [(node, "<>", '"inf"')] if self._is_hub(node, Hop(ANY, inverse)) else None,
        )
        hops = {iri: Hop(self._standard.get(iri, iri)[1:-1], inverse) for iri in {row[1] for row in rows}}
        yield from ((node, hops[iri], _number(count)) for node, iri, count in rows)
        if self._blank_facts:
            yield from self._blank_facts.degrees([node for node in nodes if node.startswith("_:")], inverse)

    def counts(self, pairs: Sequence[Pair]) -> Iterator[Degree]:
        for node, hop, cells in self._about(dict.fromkeys(pairs, 1), _counting, hubs=True):
            yield node, hop, _number(cells[0])
        if self._blank_facts:
            yield from self._blank_facts.counts([pair for pair in pairs if pair[0].startswith("_:")])

    def edges(self, pairs: dict[Pair, float]) -> Iterator[Edge]:
        def query(keys: list[str], where: sparql.Patterns) -> sparql.Select:
            template = "SELECT DISTINCT $keys ?o $digits { $where }"
            return sparql.query(template, keys=keys, digits=self.digits_of([_OBJECT]), where=where)

        unnamed = {pair: 1.0 for pair in (pairs if self._blank_facts else ()) if pair[0].startswith(self._own_blank)}
        for node, hop, cells in self._about(pairs, query):
            if self._is_unnameable(cells[0]):
                unnamed[node, hop] = 1
            else:
                yield node, hop, precise(*cells) if len(cells) > 1 else cells[0]
        if unnamed:
            yield from (edge for edge in self._blanks().edges(unnamed) if "_" in (edge[0][0], edge[2][0]))

    def facts(self, property: str, limit: int) -> list[tuple[str, str, str]] | None:
        where = (_edge(self._own(property), False), *self._guard)
        where += sparql.renamed(sparql.Group(self._guard), {_OBJECT: sparql.Variable("n")}).patterns
        where += () if property else self._followed()
        if self.client.select(_beyond(where, limit)).rows:
            return None
        columns = ["?n", "?o", *(() if property else ["?p"]), *self.digits_of([_OBJECT])]
        query, found = sparql.query("SELECT DISTINCT $columns { $where }", columns=columns, where=where), []
        for subject, value, *more in self.client.select(query).rows:
            predicate = f"<{property}>" if property else self._standard.get(more[0], more[0])
            found.append((subject, predicate, precise(value, more[-1]) if self.rounds_doubles else value))
        named = [fact for fact in found if not any(map(self._is_unnameable, fact))]
        return named if len(named) == len(found) else named + self._blanks().facts(property, limit)

    def having(self, terms: Sequence[str], pattern: sparql.Pattern) -> list[str]:
        own = {term: self._own(term[1:-1]) for term in terms}
        found = {row[0] for row in self.select(having_query(pattern), list(dict.fromkeys(own.values()))).rows}
        return [term for term in terms if own[term] in found]

    def can_list(self, most_facts: int) -> bool:
        """Return whether the server can list its terms, and has no more facts than this."""
        return self.model.listable and not self.client.whole(_beyond(sparql.patterns("?s ?p ?o"), most_facts)).rows

    def names(self, terms: Sequence[str], language: str | None) -> Iterator[tuple[str, str, str]]:
        where = sparql.patterns(
            "?n ?p ?o FILTER(isLiteral(?o) && (?p IN ($standard) || REGEX(STR(?p), $ending)))",
            standard=map(sparql.Iri, STANDARD_LABELS),
            ending=sparql.Literal(f"[#/:]({'|'.join(LABEL_WORDS)})$"),
        )
        if self.model.named_by:
            template = "?n ^$named_by?/rdfs:label ?o BIND(rdfs:label AS ?p)"
            where = sparql.patterns(template, named_by=sparql.Iri(self.model.named_by))
        if language is not None:
            template = 'FILTER(LANG(?o) = "" || LANGMATCHES(LANG(?o), $tag) || LANGMATCHES(LANG(?o), "en"))'
            where += sparql.patterns(template, tag=sparql.Literal(language.split("-")[0]))
        query = sparql.query("SELECT ?n ?p ?o { VALUES ?n { $VALUES } $where }", where=where)
        rows = self.client.batched(list(self._nameable(terms)), query)
        return ((node, iri, text) for node, iri, text in rows if label_rank(iri[1:-1]) is not None)

    def select(self, query: sparql.Select, terms: Sequence[str] | None = None) -> Answer:
        query = sparql.renamed(query, self._aliases)
        if terms is None:
            return self.client.select(query)
        return Answer([variable.name for variable in sparql.in_scope(query)], self.client.batched(terms, query))

    def digits_of(self, variables: Iterable[sparql.Variable]) -> list[sparql.Bind]:
        """Return the further columns that `precise` needs, if the server rounds doubles: the text of each double."""
        text = 'IF(isLiteral($value) && DATATYPE($value) IN (xsd:double, xsd:float), STR($value), "")'
        wanted = variables if self.rounds_doubles else ()
        return [sparql.Bind(sparql.expression(text, value=v), sparql.Variable(f"{v.name}_digits")) for v in wanted]

    def lists(self, property: str) -> bool:
        if f"<{property}>" in self._standard:
            return False
        iri = self._own(property)[1:-1]
        return iri.startswith(self.model.follow or "") and not iri.startswith(self.model.ignore)

    def _about(
        self, pairs: Mapping[Pair, float], query: _Question, *, hubs: bool = False
    ) -> Iterator[tuple[str, Hop, Row]]:
        """Yield the rows about these pairs. A hop that many nodes take gets its own queries; the others share some."""
        by_hop = defaultdict(list)
        for node, hop in pairs:
            by_hop[hop].append(node)
        shared: dict[bool, dict[Any, Pair]] = {False: {}, True: {}}
        for hop, nodes in sorted(by_hop.items()):
            named, predicate = self._nameable(sorted(nodes)), self._own(hop.property)
            if len(named) < _FEW_NODES and predicate not in self._standard:
                cells = {name: (sparql.term(name), sparql.term(predicate)) for name in named}
                shared[hop.inverse] |= {sparql.Row(cells[name]): (node, hop) for name, node in named.items()}
            else:
                asked = {name: (node, hop) for name, node in named.items()}
                rows = self._rows(asked, pairs, query, _edge(predicate, hop.inverse), hubs)
                yield from ((row[0], hop, row[1:]) for row in rows)
        for inverse, asked in shared.items():
            for row in self._rows(asked, pairs, query, _edge("?p", inverse), hubs):
                yield row[0], Hop(row[1][1:-1], inverse), row[2:]

    def _rows(
        self, asked: dict[Any, Pair], sizes: Mapping[Pair, float], query: _Question, edge: sparql.Triple, hubs: bool
    ) -> list[Row]:
        keys = ["?n", "?p"] if isinstance(edge.predicate, sparql.Variable) else ["?n"]

        def failed(item: Any) -> list[Row] | None:
            node, hop = asked[item]
            row = (node, self._own(hop.property))[: len(keys)]
            return [(*row, '"inf"')] if hubs and self._is_hub(self._name(node) or node, hop) else None

        where = sparql.patterns("VALUES ($keys) { $VALUES } $edge", keys=keys, edge=edge) + self._guard
        batched = query(keys, where)
        return self.client.batched(list(asked), batched, rows_of=lambda item: sizes[asked[item]], failed=failed)

    def _is_hub(self, name: str, hop: Hop) -> bool:
        """Return whether a count that did not finish had a reason not to."""
        edge = _edge(self._own(hop.property), hop.inverse, name)
        return bool(self.client.whole(_beyond((edge,), self.server.max_degree)).rows)

    def _blanks(self) -> LocalProvider:
        if self._blank_facts is None:
            query = "SELECT DISTINCT ?s ?p ?o { ?s ?p ?o FILTER(isBlank(?s) || isBlank(?o)) } LIMIT $most"
            try:
                rows = self.client.whole(sparql.query(query, most=_MOST_BLANK_FACTS)).rows
                if len(rows) == _MOST_BLANK_FACTS:
                    raise IncompleteError(f"{self.client.name} has over {_MOST_BLANK_FACTS:,} facts with blank nodes.")
            except IncompleteError as error:
                raise EndpointError(
                    f"{error} Facts with blank nodes must come in one answer, since no query can name such a node. "
                    "Give the nodes IRIs, or leave those facts out with `blank_nodes=False`."
                ) from None
            self._blank_facts = LocalProvider(store_of((s, self._standard.get(p, p), o) for s, p, o in rows))
        return self._blank_facts

    @cached_property
    def is_standard(self) -> bool:
        """Whether the server follows the standard. Virtuoso does not, which shows in a truth given as a number."""
        rows = self.client.whole(sparql.query("SELECT (1 < 2 AS ?x) {}")).rows
        return bool(rows) and rows[0][0].endswith("#boolean>")

    @cached_property
    def rounds_doubles(self) -> bool:
        """An old Virtuoso writes a double with six digits, and its text with more."""
        rows = self.client.whole(sparql.query("SELECT (1.23456789e0 AS ?x) {}")).rows
        return bool(rows) and rows[0][0].startswith('"1.23457"')

    def _followed(self) -> sparql.Patterns:
        """Return the filters that keep `?p` to the properties that the search may find."""

        def starts(prefixes: Iterable[str]) -> sparql.Expression:
            tests = (sparql.expression("STRSTARTS(STR(?p), $start)", start=sparql.Literal(each)) for each in prefixes)
            return sparql.joined("||", tests)

        tests = [starts(self.model.follow)] if self.model.follow else []
        if self.model.ignore:
            tests.append(sparql.negation(starts(self.model.ignore)))
        return tuple(map(sparql.Filter, tests))

    def _own(self, property: str) -> str:
        return f"<{self.model.aliases.get(property, property)}>" if property else "?p"

    def _is_unnameable(self, term: str) -> bool:
        return term[0] == "_" and not term.startswith(self._virtuoso_blank)

    def _name(self, node: str) -> str | None:
        """Return the term by which a query can name the node, if there is one."""
        if node.startswith(self._virtuoso_blank):
            node = f"<{bytes.fromhex(node.removeprefix(self._own_blank)).decode()}>"
        return node if node[0] == "<" and is_iri(node[1:-1]) else None

    def _nameable(self, nodes: Iterable[str]) -> dict[str, str]:
        return {name: node for node in nodes if (name := self._name(node))}


def _edge(predicate: str, inverse: bool, node: str = "?n") -> sparql.Triple:
    ends = (_OBJECT, sparql.term(node)) if inverse else (sparql.term(node), _OBJECT)
    return sparql.Triple(ends[0], sparql.path("$predicate", predicate=predicate), ends[1])


def _counting(keys: list[str], where: sparql.Patterns) -> sparql.Select:
    return sparql.query("SELECT $keys (COUNT(DISTINCT ?o) AS ?count) { $where } GROUP BY $keys", keys=keys, where=where)


def _beyond(where: sparql.Patterns, n_matches: int) -> sparql.Select:
    """Return a query that has a row if there are over so many matches. No server reads further than that."""
    return sparql.query("SELECT ?o { $where } LIMIT 1 OFFSET $n", where=where, n=n_matches)


def _number(literal: str) -> float:
    return float(literal.split('"')[1])


def precise(term: str, digits: str) -> str:
    is_double = term.endswith((f"{XSD}double>", f"{XSD}float>")) and term[0] == '"' and digits[-1:] == '"'
    return digits + term[term.rindex('"') + 1 :] if is_double and len(digits) > 2 else term
