"""Refuses text that is nested so deeply that a native parser would overflow its stack and end the process."""

import re
from collections.abc import Iterable

from semkb.errors import InputError
from semkb.sparql.lexer import line_at, tokens
from semkb.store.scanning import count

MAX_NESTING = 200
MAX_CHAIN = 4000

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
_TURTLE_TEXT = (
    rb'"""(?:[^\\]|\\.)*?"""|' rb"'''(?:[^\\]|\\.)*?'''|" rb'"(?:[^"\\\n]++|\\.)*+"|' rb"'(?:[^'\\\n]++|\\.)*+'|"
    rb'<(?!<)[^<>"{}|^`\s]*+>|\\.|#[^\r\n]*+'
)  # fmt: skip
OWL_TEXT = _STRING + rb"|<[^<>\s]*+>|#[^\r\n]*+"
_NEVER = rb"(?!)"
_SIGNED_NUMBER = re.compile(r"\s[+-][0-9]")


def _grammar(
    skip: bytes, opens: bytes, closes: bytes, links: bytes = _NEVER, ends: bytes = _NEVER
) -> re.Pattern[bytes]:
    """Compile a scanner for brackets and operators. Each of `links` nests one level deeper, until one of `ends`."""
    marks = b"(?P<opens>%s)|(?P<closes>%s)|(?P<links>%s)|(?P<ends>%s)" % (opens, closes, links, ends)
    return re.compile(b"(?:%s)*+(?:%s|.|\\Z)" % (skip, marks), re.DOTALL)


_TRIPLE_TERMS = _grammar(_TURTLE_TEXT + rb"""|[^<>"'\\#]++""", b"<<", b">>")
_GRAMMARS = {
    "JSON-LD": _grammar(_STRING + rb'|[^"{}\[\]]++', rb"[{\[]", rb"[}\]]"),
    "OWL/XML": _grammar(rb"<!--.*?-->|<!\[CDATA\[.*?]]>|<[^<>]*/>|<\?|[^<]++", rb"<(?!/)", b"</"),
    "OWL functional syntax": _grammar(OWL_TEXT + rb'|[^"<#()]++', rb"\(", rb"\)"),
    "Manchester syntax": _grammar(
        OWL_TEXT + rb"|\s++|(?!(?:some|only|min|max|exactly|not|and|or|[A-Z]\w+:)[\s(])[\w:.-]++",
        rb"\(",
        rb"\)",
        rb"some|only|min|max|exactly|not",
        rb",|and|or|\w+:",
    ),
}


_SPARQL_ROLES = {
    **dict.fromkeys(["(", "{", "[", "<<", "<<(", "{|"], "opens"),
    **dict.fromkeys([")", "}", "]", ">>", ")>>", "|}"], "closes"),
    **dict.fromkeys([*"-+*/!|", "||", "&&", "UNION", "OPTIONAL"], "links"),
    **dict.fromkeys(".,;", "ends"),
}
_BRACKET_DEPTH = MAX_CHAIN // MAX_NESTING


def check_nesting(text: bytes, syntax: str, place: str) -> None:
    grammar = _GRAMMARS.get(syntax, _TRIPLE_TERMS)
    if grammar is _TRIPLE_TERMS and count(text, b"<<") <= MAX_NESTING:
        return
    if at := _too_deep(((found.lastgroup, found.end()) for found in grammar.finditer(text)), _BRACKET_DEPTH):
        raise _refusal(place, text.count(b"\n", 0, at) + 1)


def check_query_nesting(text: str, place: str) -> None:
    # The sign of a number in a list is no operator.
    marks = (each for each in tokens(text) if not _SIGNED_NUMBER.match(text, max(each.start - 1, 0)))
    if at := _too_deep(((_SPARQL_ROLES.get(each.text), each.start) for each in marks), 1):
        raise _refusal(place, line_at(text, at), f", or chains over {MAX_CHAIN:,} operators")


def _too_deep(marks: Iterable[tuple[str | None, int]], link_depth: int) -> int | None:
    """Return the position at which brackets and chains of operators together pass the limit, if they do."""
    depth, starts = 0, [0]
    for role, position in marks:
        match role:
            case "opens":
                depth += _BRACKET_DEPTH
                starts.append(depth)
            case "closes" if len(starts) > 1:
                depth = starts.pop() - _BRACKET_DEPTH
            case "links":
                depth += link_depth
            case "ends":
                depth = starts[-1]
        if depth > MAX_CHAIN:
            return position
    return None


def _refusal(place: str, line: int, or_else: str = "") -> InputError:
    return InputError(
        f"{place}:{line}: it is nested over {MAX_NESTING} deep{or_else}, which is the limit. "
        "Check its brackets, or split it into smaller parts."
    )
