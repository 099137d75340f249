"""Reads SPARQL 1.1 into a tree, with the LATERAL and quoted triples that Oxigraph adds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from semkb.errors import InputError
from semkb.sparql import tree
from semkb.sparql.printer import PRECEDENCE, UNARY
from semkb.sparql.reader import TermReader
from semkb.sparql.terms import term
from semkb.vocabulary import RDF

_AFTER_KEYS = {"}", "", "HAVING", "ORDER", "LIMIT", "OFFSET", "VALUES"}
_AFTER_PROPERTIES = {".", "}", "]", "|}", "{", ""}


def parse_query(text: str, prefixes: Mapping[str, str], name: str = "query") -> tree.Select:
    """Read a SELECT. An ASK is read as the SELECT of its first solution, and FROM clauses are passed over."""
    return parse(Parser(text, prefixes, name), Parser.query)


def parse[T](parser: Parser, read: Callable[[Parser], T]) -> T:
    """Read all of the parser's text with one of its methods."""
    try:
        found = read(parser)
    except RecursionError:
        raise InputError(f"{parser.name} is nested too deeply. Split it into smaller parts.") from None
    return parser.fail() if parser.peek().text else found


class Parser(TermReader):
    def query(self) -> tree.Select:
        self.declarations()
        return replace(self._select(), base=self.base)

    def _select(self) -> tree.Select:
        columns = []
        form = self.accept("SELECT", "ASK") or self.fail()
        distinct = self.accept("DISTINCT", "REDUCED") == "DISTINCT"
        while self.peek().text not in ("WHERE", "{", "FROM") and not self.accept("*"):
            columns.append(self._item())
        while self.accept("FROM"):
            self.accept("NAMED")
            self.iri()
        self.accept("WHERE")
        where = self._group()
        rest: dict[str, Any] = {"limit": term(1)} if form == "ASK" else {}
        for keyword, field in (("GROUP", "group_by"), ("HAVING", "having"), ("ORDER", "order_by")):
            rest[field] = self._keys() if self.accept(keyword) else ()
        end = self.peek().start
        while keyword := self.accept("LIMIT", "OFFSET"):
            rest[keyword.lower()] = self.term()
        values = self._values() if self.accept("VALUES") else None
        return tree.Select(tuple(columns), where, distinct, values=values, end=end, **rest)

    def _keys(self) -> tuple[Any, ...]:
        self.accept("BY")
        keys = []
        while self.peek().text not in _AFTER_KEYS:
            keys.append(self._item())
        return tuple(keys)

    def _item(self) -> Any:
        """Read a variable, a call, or an expression in brackets, which may be bound to a variable."""
        if not self.accept("("):
            return self._operand()
        item: Any = self.expression()
        item = tree.Bind(item, self.variable()) if self.accept("AS") else item
        self.expect(")")
        return item

    def _group(self) -> tree.Group:
        self.expect("{")
        group = tree.Group((self._select(),) if self.peek().text == "SELECT" else self.patterns())
        self.expect("}")
        return group

    def patterns(self) -> tree.Patterns:
        found: list[tree.Pattern] = []
        while (token := self.peek()).text not in ("}", ""):
            if token.text == "{":
                groups = [self._group()]
                while self.accept("UNION"):
                    groups.append(self._group())
                inner = groups[0].patterns
                is_subquery = len(inner) == 1 and isinstance(inner[0], tree.Select)
                found.append(tree.Union(tuple(groups)) if groups[1:] else inner[0] if is_subquery else groups[0])
            elif keyword := self.accept("OPTIONAL", "MINUS", "LATERAL", "GRAPH"):
                graph = self.term() if keyword == "GRAPH" else None
                found.append(tree.Block(keyword, self._group(), graph))
            elif keyword := self.accept("FILTER", "BIND", "VALUES"):
                item: Any = self._values() if keyword == "VALUES" else self._item()
                found.append(tree.Filter(item) if keyword == "FILTER" else item)
            elif self.is_template and token.text[0] == "$" and self._ends_properties(1):
                found.append(tree.Hole(self.take().text[1:]))
            elif not self.accept("."):
                self._properties(self._node(found), found)
        return tuple(found)

    def _ends_properties(self, skip: int = 0) -> bool:
        token = self.peek(skip)
        return token.text in _AFTER_PROPERTIES or (token.kind == "word" and token.text != "A")

    def _properties(self, subject: tree.Term, found: list[tree.Pattern]) -> None:
        """Add the triples about a subject to `found`."""
        while not self._ends_properties():
            predicate = self.path()
            while True:
                inner: list[tree.Pattern] = []
                found.append(triple := tree.Triple(subject, predicate, self._node(inner)))
                found += inner
                self._annotations(triple, found)
                if not self.accept(","):
                    break
            if not self.accept(";"):
                return
            while self.accept(";"):
                pass

    def _annotations(self, triple: tree.Triple, found: list[tree.Pattern]) -> None:
        while self.peek().text in ("~", "{|"):
            reifier = self._reifier(triple, found)
            if self.accept("{|"):
                self._properties(reifier, found)
                self.expect("|}")

    def _reifier(self, triple: tree.Triple, found: list[tree.Pattern]) -> tree.Term:
        is_named = self.accept("~") and (self.peek().kind in ("variable", "iri", "name") or self.peek().text == "[")
        reifier = self.term() if is_named else self.blank()
        found.append(tree.Triple(reifier, tree.Iri(RDF + "reifies"), tree.QuotedTriple(triple)))
        return reifier

    def _node(self, found: list[tree.Pattern]) -> tree.Term:
        """Read a subject or an object. The triples that `[ ]`, `( )` and `<< >>` stand for go to `found`."""
        node: tree.Term
        if self.accept("["):
            self._properties(node := self.blank(), found)
            self.expect("]")
        elif self.accept("<<"):
            node = self._reifier(tree.Triple(self._node(found), self.path(), self._node(found)), found)
            self.expect(">>")
        elif self.accept("("):
            members, node = [], tree.Iri(RDF + "nil")
            while not self.accept(")"):
                members.append(self._node(found))
            for member in reversed(members):
                rest, node = node, self.blank()
                found.append(tree.Triple(node, tree.Iri(RDF + "first"), member))
                found.append(tree.Triple(node, tree.Iri(RDF + "rest"), rest))
        else:
            node = self.term()
        return node

    def _values(self) -> tree.Values:
        variables = self._bracketed(self.variable) if self.peek().text == "(" else (self.variable(),)
        rows: list[Any] = []
        self.expect("{")
        while not self.accept("}"):
            if self.peek().kind == "variable":
                rows.append(tree.Hole(self.take().text[1:]))
                continue
            cells = self._bracketed(self._cell) if self.peek().text == "(" else (self._cell(),)
            rows.append(cells[0] if len(cells) == 1 and cells[0] else tree.Row(cells))
        return tree.Values(variables, tuple(rows))

    def _cell(self) -> tree.Term | None:
        return None if self.accept("UNDEF") else self.term()

    def _bracketed[T](self, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = []
        while not self.accept(")"):
            items.append(read())
            self.accept(",")
        return tuple(items)

    def expression(self, around: int = 0) -> tree.Expression:
        """Read operands for as long as the operators between them bind more tightly than `around`."""
        left = self._operand()
        while True:
            if self.peek().kind == "iri":
                self.split_comparison()
            operator = self.peek().text
            own = PRECEDENCE["="] if operator in ("IN", "NOT") else PRECEDENCE.get(operator, 0)
            if own <= around:
                return left
            if operator in ("IN", "NOT"):
                is_negated = bool(self.accept("NOT"))
                self.expect("IN")
                left = tree.In(left, self._bracketed(self.expression), is_negated)
                continue
            operands = [left]
            while self.accept(operator):
                operands.append(self.expression(own))
            left = tree.Operation(operator, tuple(operands))

    def _operand(self) -> tree.Expression:
        kind, text, _ = self.peek()
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if not self.is_at_signed_number() and self.accept("!", "-", "+"):
            return tree.Operation(text, (self.expression(UNARY),))
        if self.accept("NOT", "EXISTS"):
            self.accept("EXISTS")
            return tree.Exists(self._group(), text == "NOT")
        if kind == "word" and text not in ("TRUE", "FALSE"):
            return self._call(self.take().text)
        operand = self.term()
        return self._call(operand) if isinstance(operand, tree.Iri) and self.peek().text == "(" else operand

    def _call(self, function: str | tree.Iri) -> tree.Call:
        self.expect("(")
        distinct, arguments = bool(self.accept("DISTINCT")), list[tree.Expression]()
        while not self.accept("*") and self.peek().text != ")" and (not arguments or self.accept(",")):
            arguments.append(self.expression())
        separator: Any = self.term() if self.accept(";") and self.accept("SEPARATOR") and self.accept("=") else None
        self.expect(")")
        return tree.Call(function, tuple(arguments), distinct, separator)
