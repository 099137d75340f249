"""Splits rule text into tokens, and gives the parsers names, constants and errors with their place."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import pyoxigraph as ox

from semkb.errors import InputError
from semkb.rules.syntax.terms import Term, literal, name_iri, plain_literal
from semkb.vocabulary import RULE_PREFIXES

MAX_NESTING = 50
WORD = r"""(?:[^\s,;(){}\[\]<>=!^%#"'`.:?\\∧→≤≥≠¬“”‘’-]|-(?!>)|:(?!:?-)|\.(?=[0-9]|[^\W\d](?![^\s,()]*\s*::?-)))+"""  # noqa: RUF001
MARKED_NUMBER = re.compile(r"(?![0-9]+[dD])([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)([fFdD])")
"""A float or a double, such as `17.5f`. `3d` is a name, and in Horn text `5f` is too."""
_TOKEN = re.compile(
    rf"""(?P<skip>(?:\s+|(?:%|\#|//)[^\n]*)+)
    |(?P<iri><[A-Za-z][\w+.-]*:[^\s<>"]*>)
    |(?P<string>"(?:[^"\\\n]|\\.)*"(?:@[A-Za-z][A-Za-z0-9-]*)?|“[^”\n]*”)
    |(?P<quoted>'(?:[^'\\\n]|\\.)*'|\u2018[^\u2019\n]*\u2019)
    |(?P<sequence>`\w+')
    |(?P<variable>\?(?:<[^\s<>]*>|[\w:]+(?:-\w+)*))
    |(?P<mark>::?-|->|\^\^|<=|=<|>=|!=|\\=|<>|==|\\\+|[,;(){{}}\[\]<>=^∧→≤≥≠¬]|\.(?![0-9]))
    |(?P<word>{WORD})
    |(?P<stray>.)""",
    re.VERBOSE,
)
_SAME_MARK = {
    **{"::-": ":-", "→": "->", "∧": "^", "≤": "<=", "=<": "<=", "≥": ">=", "==": "=", "\\+": "¬"},
    **dict.fromkeys(["≠", "\\=", "<>"], "!="),
}


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    line: int


class Tokens:
    """A cursor over the tokens of one text. `prefixes` holds those that the text has declared so far."""

    def __init__(self, text: str, place: str) -> None:
        self.place, self.prefixes, self.position, self.depth = place, dict[str, str](), 0, 0
        self._tokens: list[Token] = []
        line = 1
        for found in _TOKEN.finditer(re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))):
            if found.lastgroup == "skip":
                line += found[0].count("\n")
            else:
                self._tokens.append(Token(str(found.lastgroup), _SAME_MARK.get(found[0], found[0]), line))
        self._end = Token("end", "", self._tokens[-1].line if self._tokens else 1)

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[at] if 0 <= (at := self.position + ahead) < len(self._tokens) else self._end

    def take(self) -> Token:
        self.position += 1
        return self.peek(-1)

    def accept(self, *texts: str) -> bool:
        if found := self.peek().text in texts:
            self.position += 1
        return found

    def separated[T](self, read: Callable[[], T], *separators: str) -> list[T]:
        """Read one item, and another after each separator."""
        items = [read()]
        while self.accept(*separators):
            items.append(read())
        return items

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.expected(f"`{text}`")

    def one_of(self, texts: Sequence[str]) -> str:
        if self.peek().text not in texts:
            self.expected(f"one of {', '.join(texts)}")
        return self.take().text

    def expected(self, what: str) -> NoReturn:
        found = "the end of the text" if self.peek().kind == "end" else f"`{self.peek().text[:40]}`"
        self.fail(f"expected {what}, but found {found}.")

    def fail(self, message: str) -> NoReturn:
        raise InputError(f"{self.place}:{self.peek().line}: {message}")

    def rest_of_line(self, start: int) -> list[Token]:
        """Return the tokens from this position to the end of its line."""
        return [token for token in self._tokens[start:] if token.line == self._tokens[start].line]

    def on_new_line(self) -> bool:
        return self.peek().kind == "end" or self.peek().line > self.peek(-1).line

    def __enter__(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"conditions are nested over {MAX_NESTING} deep. Give some of them a rule of their own.")

    def __exit__(self, *_: object) -> None:
        self.depth -= 1

    def at_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).kind in ("word", "quoted", "string", "iri")

    def text(self) -> str:
        """Take the next token, and return its text without quotes or escapes."""
        token = self.peek()
        text = token.text
        if token.kind in ("string", "quoted"):
            text = text[1 : text.rindex('"') if text[0] == '"' else -1]
            # A backslash that escapes nothing is kept, since regular expressions need it.
            text = re.sub(r'\\(["\\tnr]|u[0-9a-fA-F]{4})|\\(\')', lambda m: m[2] or json.loads(f'"{m[0]}"'), text)
            if re.search("[\ud800-\udfff]", text):
                self.fail("write the character itself instead of half of a surrogate pair.")
        self.position += 1
        return text

    def iri(self, what: str = "a name") -> str:
        """Take the next name, and return its IRI. A name without brackets or a declared prefix gets a `name_iri`."""
        if not self.at_name():
            self.expected(what)
        kind, text = self.peek().kind, self.text()
        prefix, colon, rest = text.partition(":")
        namespace = colon and kind == "word" and (self.prefixes.get(prefix) or RULE_PREFIXES.get(prefix))
        if kind != "iri" and not namespace:
            return name_iri(text)
        try:
            return ox.NamedNode(f"{namespace}{rest}" if namespace else text[1:-1]).value
        except ValueError as error:
            self.position -= 1
            self.fail(f"{text} is not a valid IRI ({error}).")

    def constant(self, *, strings_are_names: bool = False) -> Term:
        token = self.peek()
        if token.kind == "word" and (plain := plain_literal(token.text)):
            self.position += 1
            return plain
        if token.kind == "string" and self.peek(1).text == "^^":
            text, _ = self.text(), self.take()
            return literal(text, self.iri("a datatype such as xsd:integer"))
        if token.kind == "string" and token.text[-1] not in '"”':
            try:
                return str(ox.Literal(self.text(), language=token.text[token.text.rindex("@") + 1 :]))
            except ValueError:
                self.fail(f"{token.text} has no valid language tag.")
        if token.kind == "string" and not strings_are_names:
            return literal(self.text())
        return f"<{self.iri('a value')}>"

    def whole_number(self) -> int:
        if not re.fullmatch("[0-9]{1,9}", self.peek().text):
            self.expected("a whole number")
        return int(self.take().text)
