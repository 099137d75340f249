"""Refuses text that is nested so deeply that a native parser would overflow its stack and end the process."""

import re

from semkb.errors import InputError
from semkb.store.scanning import count

MAX_NESTING = 200
MAX_CHAIN = 4000

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_TURTLE_TEXT = (
    rb'"""(?:[^\\]|\\.)*?"""|' rb"'''(?:[^\\]|\\.)*?'''|" rb'"(?:[^"\\\n]++|\\.)*+"|' rb"'(?:[^'\\\n]++|\\.)*+'|"
    rb'<(?!<)[^<>"{}|^`\s]*+>|\\.|#[^\r\n]*+'
)  # fmt: skip
_OWL_TEXT = _STRING + rb"|<[^<>\s]*+>|#[^\r\n]*+"
_NEVER = rb"(?!)"


def _grammar(
    skip: bytes, opens: bytes, closes: bytes, links: bytes = _NEVER, ends: bytes = _NEVER
) -> re.Pattern[bytes]:
    """`links` nest without brackets, as the operators of `a + b + c` do, until one of `ends`."""
    marks = b"(?P<opens>%s)|(?P<closes>%s)|(?P<links>%s)|(?P<ends>%s)" % (opens, closes, links, ends)
    return re.compile(b"(?:%s)*+(?:%s|.|\\Z)" % (skip, marks), re.DOTALL)


_TRIPLE_TERMS = _grammar(_TURTLE_TEXT + rb"""|[^<>"'\\#]++""", b"<<", b">>")
_GRAMMARS = {
    "SPARQL": _grammar(
        _TURTLE_TEXT + rb"|\s++(?:[+-]?\d)?|\d++(?:\.\d++)?|[?$]\w++|(?!(?i:union|optional)\b)[\w:]++(?:[.-][\w:]++)*+",
        rb"[({\[]|<<",
        rb"[)}\]]|>>",
        rb"[-+*/!]|\|\|?|&&|(?i:union|optional)",
        rb"[.,;]",
    ),
    "JSON-LD": _grammar(_STRING + rb'|[^"{}\[\]]++', rb"[{\[]", rb"[}\]]"),
    "OWL/XML": _grammar(rb"<!--.*?-->|<!\[CDATA\[.*?]]>|<[^<>]*/>|<\?|[^<]++", rb"<(?!/)", b"</"),
    "OWL functional syntax": _grammar(_OWL_TEXT + rb'|[^"<#()]++', rb"\(", rb"\)"),
    "Manchester syntax": _grammar(
        _OWL_TEXT + rb"|\s++|(?!(?:some|only|min|max|exactly|not|and|or|[A-Z]\w+:)[\s(])[\w:.-]++",
        rb"\(",
        rb"\)",
        rb"some|only|min|max|exactly|not",
        rb",|and|or|\w+:",
    ),
}


def check_nesting(text: bytes, syntax: str, place: str) -> None:
    """Brackets and chains share the stack, so they share the limit."""
    grammar = _GRAMMARS.get(syntax, _TRIPLE_TERMS)
    if grammar is _TRIPLE_TERMS and count(text, b"<<") <= MAX_NESTING:
        return
    bracket = MAX_CHAIN // MAX_NESTING
    link = 1 if syntax == "SPARQL" else bracket
    depth, starts = 0, [0]
    for found in grammar.finditer(text):
        match found.lastgroup:
            case "opens":
                starts.append(depth := depth + bracket)
            case "closes" if len(starts) > 1:
                depth = starts.pop() - bracket
            case "links":
                depth += link
            case "ends":
                depth = starts[-1]
        if depth > MAX_CHAIN:
            line = text.count(b"\n", 0, found.end()) + 1
            chain = f", or chains over {MAX_CHAIN:,} operators" * (syntax == "SPARQL")
            raise InputError(
                f"{place}:{line}: it is nested over {MAX_NESTING} deep{chain}, which is the limit. "
                "Check its brackets, or split it into smaller parts."
            )
