"""Reads the outline of a valid SELECT query: its nested groups, and where each lies in the text.

Anchoring edits the user's own text, so it needs positions, which no parser's algebra keeps. Oxigraph
checks the syntax beforehand, and expressions and triple patterns stay flat lists of tokens here.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from semkb.errors import InputError

_LETTER = r"\w\u00b7-\u167f\u1681-\u1fff\u200c\u200d\u203f\u2040\u2070-\u2fef\u3001-\U000effff"
_LOCAL = rf"(?:[{_LETTER}:%-]|\\.)"
_TOKEN = re.compile(
    rf"""
      (?P<space>\s+)
    | (?P<comment>\#[^\r\n]*)
    | (?P<string>\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | (?P<iri><[^<>"{{}}|^`\x00-\x20]*>)
    | (?P<variable>[?$][{_LETTER}]+)
    | (?P<number>\d*\.?\d+(?:[eE][+-]?\d+)?)
    | (?P<language>@[a-zA-Z0-9-]+)
    | (?P<name>(?:[{_LETTER}]+(?:[.-]+[{_LETTER}]+)*-*)?:(?:(?![-]){_LOCAL}(?:\.*{_LOCAL})*)?)
    | (?P<word>[A-Za-z_]+)
    | (?P<mark>{{\||\|}}|<<|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_OPERANDS = {"string", "iri", "variable", "number", "language", "name"}
_TERM_WORDS = {"A", "TRUE", "FALSE"}


class Token(NamedTuple):
    """A piece of the text. Keywords are in upper case, and variables start with `?`."""

    kind: str
    text: str
    start: int


@dataclass
class Part:
    """One element of a group.

    `kind` is "triples", "union" (of one or more groups), "select", or the keyword that opens the part.
    """

    kind: str
    start: int
    tokens: list[Token] = field(default_factory=list)
    groups: list["Group"] = field(default_factory=list)
    select: "Select | None" = None


@dataclass
class Group:
    """What stands between braces, filters aside, from `start` to `end` in the text."""

    start: int
    end: int = 0
    parts: list[Part] = field(default_factory=list)


@dataclass
class Select:
    """A query or subquery: the tokens before its WHERE clause, the clause, and the tokens after it."""

    head: list[Token]
    where: Group
    tail: list[Token]


class Outline:
    """The structure of a SELECT query.

    Attributes
    ----------
    select : Select
        The outermost query.
    prologue : list of Token
        The BASE and PREFIX declarations.
    tokens : list of Token
        Everything after the prologue, without comments.
    comments : list of str
    selects : list of Select
        The query and all its subqueries.
    patterns : list of list of Token
        Every block of triple patterns, wherever it is nested.
    """

    def __init__(self, text: str, name: str = "query") -> None:
        self.text, self.name = text, name
        self.tokens: list[Token] = []
        self.comments: list[str] = []
        self.selects: list[Select] = []
        self.patterns: list[list[Token]] = []
        self._position = 0
        while self._peek().text in {"BASE", "PREFIX", "VERSION"} or self._peek().kind in _OPERANDS:
            self._take()
        self.prologue, self.tokens = self.tokens, []
        if self._peek().text != "SELECT":
            raise InputError(f"{name}: a feature query is a SELECT, such as SELECT ?entity ?age WHERE {{ ... }}.")
        self.select = self._select()

    def place(self, token: Token) -> str:
        """The query's name and the token's line, to open a message with."""
        line = self.text.count("\n", 0, token.start) + 1
        return f"{self.name}: line {line}"

    def _peek(self) -> Token:
        while match := _TOKEN.match(self.text, self._position):
            kind, text = str(match.lastgroup), match[0]
            if kind not in {"space", "comment"}:
                text = text.upper() if kind == "word" else "?" + text[1:] if kind == "variable" else text
                return Token(kind, text, self._position)
            if kind == "comment":
                self.comments.append(text)
            self._position = match.end()
        return Token("end", "", self._position)

    def _take(self, *, in_expression: bool = False) -> Token:
        token = self._peek()
        if token.kind == "end":
            raise self._unclear(token)
        if in_expression and token.text[0] == "<":
            last = self.tokens[-1]
            if last.kind in _OPERANDS or last.text in {")", "}", "TRUE", "FALSE"}:
                token = Token("mark", "<", token.start)  # In ?a<?b&&?c>1 there is no IRI.
        self._position += len(token.text)
        self.tokens.append(token)
        return token

    def _unclear(self, token: Token) -> InputError:
        return InputError(f"{self.place(token)}: put spaces between the keywords and the terms here.")

    def _select(self) -> Select:
        head, tail = [], []
        while self._peek().text != "{":
            head += self._item()
        where = self._group()
        while self._peek().text not in {"}", ""}:
            tail += self._values() if self._peek().text == "VALUES" else self._item()
        self.selects.append(Select(head, where, tail))
        return self.selects[-1]

    def _item(self, *, in_expression: bool = False) -> list[Token]:
        """One token, or an expression in brackets. The groups of EXISTS are read but not returned."""
        if self._peek().text == "{":
            self._group()
            return []
        tokens = [self._take(in_expression=in_expression)]
        if tokens[0].text == "(":
            while self._peek().text != ")":
                tokens += self._item(in_expression=True)
            tokens.append(self._take())
        return tokens

    def _values(self) -> list[Token]:
        tokens = [self._take()]
        while tokens[-1].text != "}":
            tokens.append(self._take())
        return tokens

    def _group(self) -> Group:
        group = Group(self._take().start + 1)
        while (token := self._peek()).text != "}":
            last = group.parts[-1] if group.parts else None
            in_triples = last is not None and last.kind == "triples"
            if token.text == "FILTER":
                while self._peek().text not in {"(", "{"}:
                    self._take()
                self._item()
                if last and in_triples:  # The block goes on after a filter, as its blank nodes do.
                    last.tokens.append(Token("mark", ".", token.start))
            elif token.text == "{" or (token.kind == "word" and token.text not in _TERM_WORDS):
                group.parts.append(self._part(token))
            elif last and in_triples:
                last.tokens.append(self._take())
            elif token.text == ".":
                self._take()
            else:
                group.parts.append(Part("triples", token.start))
                self.patterns.append(group.parts[-1].tokens)
        group.end = self._take().start
        return group

    def _part(self, first: Token) -> Part:
        part = Part(first.text, first.start)
        if first.text == "{":
            part.kind, part.groups = "union", [self._group()]
            while self._peek().text == "UNION":
                self._take()
                part.groups.append(self._group())
        elif first.text == "SELECT":
            part.kind, part.select = "select", self._select()
        elif first.text == "VALUES":
            part.tokens = self._values()
        elif first.text == "BIND":
            self._take()
            part.tokens = self._item()
        elif first.text in {"OPTIONAL", "MINUS", "LATERAL", "GRAPH"}:
            while self._peek().text != "{":
                part.tokens.append(self._take())
            part.groups = [self._group()]
        else:
            raise self._unclear(first)
        return part


def texts(tokens: list[Token]) -> list[str]:
    """The text of each token."""
    return [token.text for token in tokens]


def projected(select: Select) -> list[list[str]]:
    """The items of a SELECT clause: `["?x"]`, `["*"]`, or an expression from its bracket to its bracket."""
    items: list[list[str]] = []
    depth = 0
    for token in select.head:
        if depth:
            items[-1].append(token.text)
        elif token.kind == "variable" or token.text in {"(", "*"}:
            items.append([token.text])
        depth += (token.text == "(") - (token.text == ")")
    return items
