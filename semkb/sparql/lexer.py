"""Splits SPARQL into tokens. Any text can be split, valid or not."""

import re
from functools import lru_cache
from typing import NamedTuple

_LETTER = r"\w\u00b7-\u167f\u1681-\u1fff\u200c\u200d\u203f\u2040\u2070-\u2fef\u3001-\U000effff"
_LOCAL = rf"(?:[{_LETTER}:%-]|\\.)"
_TOKEN = re.compile(
    rf"""[ \t\r\n]*+(?:
      (?P<comment>\#[^\r\n]*)
    | (?P<string>\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n]++)*+"|'(?:\\.|[^'\\\n]++)*+')
    | (?P<iri><[^<>"{{}}|^`\x00-\x20]*+>)
    | (?P<variable>[?$][{_LETTER}]+)
    | (?P<number>[0-9]+\.[0-9]*[eE][+-]?[0-9]+|[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?)
    | (?P<language>@[a-zA-Z0-9-]+)
    | (?P<name>(?:[{_LETTER}][{_LETTER}.-]{{0,200}}+(?<!\.))?:(?:(?!-){_LOCAL}(?:\.*+{_LOCAL})*+)?)
    | (?P<word>(?i:limit|offset)|[{_LETTER}]+)
    | (?P<mark><<\(|\)>>|<<|>>|{{\||\|}}|\^\^|\|\||&&|[!<>]=|.))
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """A piece of the text, and where it starts. `kind` names a group of the pattern above. Words are in upper case."""

    kind: str
    text: str
    start: int


@lru_cache(maxsize=8)
def all_tokens(text: str, start: int = 0) -> tuple[Token, ...]:
    """Return the tokens from a position on, comments included."""
    found = ((str(match.lastgroup), match) for match in _TOKEN.finditer(text.rstrip(" \t\r\n"), start))
    return tuple(Token(kind, m[kind].upper() if kind == "word" else m[kind], m.start(kind)) for kind, m in found)


def tokens(text: str, start: int = 0) -> list[Token]:
    return [token for token in all_tokens(text, start) if token.kind != "comment"]


def keywords(text: str) -> set[str]:
    return {token.text for token in all_tokens(text) if token.kind == "word"}


def query_form(text: str) -> Token | None:
    """Return the keyword after the declarations, such as SELECT or INSERT."""
    declarations = ("PREFIX", "BASE", "VERSION")
    return next((each for each in tokens(text) if each.kind == "word" and each.text not in declarations), None)


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
