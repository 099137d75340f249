"""Respells the literals whose value is plain, but which Oxigraph would hold as text and leave out of comparisons.

Only the index holds the new spellings. A source keeps what it stated.
"""

import re
from decimal import Decimal

from semkb.sparql.lexer import tokens
from semkb.vocabulary import XSD

# Oxigraph's decimals have 18 places, and 20 digits before them.
_PLACES, _LARGEST = 18, 10**20
_TYPED = rf'"\^\^<{re.escape(XSD)}'
_SOUND = rf"""-?\d{{1,18}}{_TYPED} | -?\d++{_TYPED}integer>
    | -?\d{{1,20}}\.\d{{1,18}}{_TYPED}(?:decimal|double|float)> | (?:true|false)"
    | \d{{4}}-\d\d-\d\d(?:{_TYPED}date> | T\d\d:\d\d:\d\d[.\d]*+(?:Z|[+-]\d\d:\d\d)?{_TYPED}dateTime)"""
_DATATYPES = r"boolean|decimal|date(?:Time(?:Stamp)?)?|\w*[iI]nt(?:eger)?|(?:unsigned)?(?i:long|short|byte)"
_DOUBTFUL = re.compile(rf'"(?<![^\s>]")(?!(?x:{_SOUND}))([-+.:\w ]{{1,400}}+){_TYPED}({_DATATYPES})>'.encode())
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_LONG_FRACTION = re.compile(rf"\.\d{{{_PLACES},}}[1-9]")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(?:(Z| UTC)|([+-]\d\d):?(\d\d)?)?)?")


def mended(quads: bytes) -> bytes:
    """Return N-Quads in which Oxigraph can compare each literal that has a value.

    >>> print(mended(f'<urn:a> <urn:p> "40.0"^^<{XSD}int> .'.encode()).decode())
    <urn:a> <urn:p> "40"^^<http://www.w3.org/2001/XMLSchema#integer> .
    """
    return _DOUBTFUL.sub(_respelt, quads) if b"^" in quads else quads


def mended_term(term: str) -> str:
    return mended(term.encode()).decode()


def mended_query(text: str) -> str:
    """Return a query in which each decimal that Oxigraph cannot hold is a double, as it is in the index."""
    if not _LONG_FRACTION.search(text):
        return text
    for token in reversed(tokens(text)):
        if token.kind == "number" and _LONG_FRACTION.search(token.text) and "e" not in token.text.lower():
            end = token.start + len(token.text)
            text = f"{text[:end]}e0{text[end:]}"
    return text


def _respelt(literal: re.Match[bytes]) -> bytes:
    text, datatype = literal[1].decode().strip(), literal[2].decode()
    mend = _truth if datatype == "boolean" else _moment if datatype.startswith("date") else _number
    found = mend(text, datatype)
    return f'"{found[0]}"^^<{XSD}{found[1]}>'.encode() if found else literal[0]


def _truth(text: str, datatype: str) -> tuple[str, str] | None:
    return (text.lower(), datatype) if text.lower() in ("true", "false") else None


def _number(text: str, datatype: str) -> tuple[str, str] | None:
    if not _NUMBER.fullmatch(text):
        return None
    whole, _, places = f"{Decimal(text):f}".partition(".")
    places = places.rstrip("0")
    if not places and datatype != "decimal":
        return whole, "integer"
    if len(places) > _PLACES or abs(int(whole)) >= _LARGEST:
        return text, "double"
    return f"{whole}.{places or 0}", "decimal"


def _moment(text: str, datatype: str) -> tuple[str, str] | None:
    if not (found := _MOMENT.fullmatch(text)):
        return None
    day, clock = found[1], (found[2] or "00:00") + (found[3] or ":00")
    zone = "Z" if found[4] else f"{found[5]}:{found[6] or '00'}" if found[5] else ""
    is_day = datatype == "date" and not clock.strip("0:.") and zone in ("", "Z")
    return (day, "date") if is_day else (f"{day}T{clock}{zone}", "dateTime")
