"""Steps through a query's tokens, and reads its declarations, terms and property paths."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any, NoReturn

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.sparql import tree
from semkb.sparql.lexer import Token, line_at, tokens
from semkb.sparql.terms import bare_literal, unescaped
from semkb.vocabulary import TYPE

_ESCAPED_MARK = re.compile(r"\\(.)")


class TermReader:
    """In a template, `$name` is a hole. Elsewhere it is a variable, as SPARQL has it."""

    def __init__(self, text: str, prefixes: Mapping[str, str], name: str, is_template: bool = False) -> None:
        self.text, self.prefixes, self.name, self.is_template = text, dict(prefixes), name, is_template
        self.base = ""
        self._end = Token("end", "", len(text))
        self._ahead = [self._end, self._end, *reversed(tokens(text))]
        self._blanks = (tree.Blank(f"b{number}") for number in count(1))
        self._labelled: dict[str, tree.Blank] = {}

    def peek(self, skip: int = 0) -> Token:
        return self._ahead[-1 - skip]

    def take(self) -> Token:
        return self.fail() if self.peek() is self._end else self._ahead.pop()

    def accept(self, *texts: str) -> str:
        """Take the next token if it is one of these, and return its text."""
        return self._ahead.pop().text if self._ahead[-1].text in texts else ""

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.fail()

    def fail(self) -> NoReturn:
        """Oxigraph has checked a user's query before, so what fails here is mostly words that run together."""
        found = repr(self.peek().text[:40]) if self.peek().text else "the end"
        line = line_at(self.text, self.peek().start)
        raise InputError(f"{self.name}: line {line}: cannot read {found}. Put spaces between the keywords and terms.")

    def split_comparison(self) -> None:
        """Read the next token again as an operator, since in `?a<?b&&?c>1` there is no IRI."""
        start = self.peek().start
        operator = "<=" if self.text.startswith("<=", start) else "<"
        rest = tokens(self.text, start + len(operator))
        self._ahead = [self._end, self._end, *reversed(rest), Token("mark", operator, start)]

    def declarations(self) -> None:
        while keyword := self.accept("BASE", "PREFIX", "VERSION"):
            if keyword == "PREFIX":
                prefix = self.take().text.removesuffix(":")
                self.prefixes[prefix] = self._resolved(self.take())
            elif keyword == "BASE":
                self.base = self._resolved(self.take())
            else:
                self.take()

    def _resolved(self, token: Token) -> str:
        if not self.base:
            return unescaped(token.text[1:-1])
        rows: Any = ox.Store().query(f"SELECT ({token.text} AS ?iri) {{}}", base_iri=self.base)
        return next(rows)[0].value

    def iri(self) -> tree.Iri:
        kind, text, _ = self.peek()
        prefix, _, local = text.partition(":")
        if kind == "iri":
            return tree.Iri(self._resolved(self.take()))
        if kind != "name" or prefix not in self.prefixes:
            self.fail()
        self.take()
        return tree.Iri(self.prefixes[prefix] + _ESCAPED_MARK.sub(r"\1", local))

    def blank(self) -> tree.Blank:
        return next(self._blanks)

    def variable(self) -> tree.Variable | tree.Hole:
        text = self.take().text if self.peek().kind == "variable" else self.fail()
        return tree.Hole(text[1:]) if self.is_template and text[0] == "$" else tree.Variable(text[1:])

    def term(self) -> tree.Term:
        kind, text, _ = self.peek()
        if kind == "variable":
            return self.variable()
        if kind == "string":
            quotes = 3 if text.startswith(('"""', "'''")) else 1
            lexical = unescaped(self.take().text[quotes:-quotes])
            if self.peek().kind == "language":
                return tree.Literal(lexical, language=self.take().text[1:])
            return tree.Literal(lexical, self.iri().value if self.accept("^^") else "")
        if kind == "number" or text in ("TRUE", "FALSE"):
            return bare_literal(self.take().text if kind == "number" else self.take().text.lower())
        if self.is_at_signed_number():
            return bare_literal(self.take().text + self.take().text)
        if text.startswith("_:"):
            return self._labelled.setdefault(self.take().text, self.blank())
        if self.accept("["):
            self.expect("]")
            return self.blank()
        if self.accept("<<("):
            triple = tree.Triple(self.term(), self.path(), self.term())
            self.expect(")>>")
            return tree.QuotedTriple(triple)
        return self.iri()

    def is_at_signed_number(self) -> bool:
        sign, after = self.peek(), self.peek(1)
        return sign.text in ("+", "-") and after.kind == "number" and after.start == sign.start + 1

    def path(self, operator: str = "|") -> tree.Path:
        parts: list[tree.Path] = []
        while not parts or self.accept(operator):
            parts.append(self.path("/") if operator == "|" else self._path_step())
        return tree.PathOperation(operator, tuple(parts)) if len(parts) > 1 else parts[0]

    def _path_step(self) -> tree.Path:
        if self.accept("^"):
            return tree.PathOperation("^", (self._path_step(),))
        is_negated = self.accept("!")
        path: tree.Path
        if self.accept("("):
            path = self.path()
            self.expect(")")
        elif self.accept("^"):
            path = tree.PathOperation("^", (self._predicate(),))
        else:
            path = self._predicate()
        path = tree.PathOperation("!", (path,)) if is_negated else path
        repetition = "" if self.is_at_signed_number() else self.accept("*", "+", "?")
        return tree.PathOperation(repetition, (path,)) if repetition else path

    def _predicate(self) -> tree.Path:
        return tree.Iri(TYPE) if self.accept("A") else self.variable() if self.peek().kind == "variable" else self.iri()
