"""Makes the terms of a tree from Python's values, and from the N-Triples spelling that the rest of semkb uses."""

import re

from pyoxigraph import NamedNode

from semkb.sparql.tree import Blank, Iri, Literal, Term, Variable
from semkb.vocabulary import XSD

_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})|(.))", re.DOTALL)
_CONTROLS = dict(zip("tbnrf", "\t\b\n\r\f", strict=True))
_LITERAL = re.compile(r'"((?:[^"\\]++|\\.)*+)"(?:@([a-zA-Z0-9-]+)|\^\^<(.*)>)?', re.DOTALL)
_NAME = re.compile(r"\w+")
BARE_FORMS = {
    XSD + "integer": re.compile(r"[+-]?[0-9]+"),
    XSD + "decimal": re.compile(r"[+-]?[0-9]*\.[0-9]+"),
    XSD + "double": re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+"),
    XSD + "boolean": re.compile("true|false"),
}
"""The literals that SPARQL writes without quotes, by their datatype."""


def is_iri(text: str | None) -> bool:
    try:
        return bool(NamedNode(text or ""))
    except ValueError:
        return False


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda m: _CONTROLS.get(m[3], m[3]) if m[3] else chr(int(m[1] or m[2], 16)), text)


def bare_literal(text: str) -> Literal:
    return Literal(text, next(datatype for datatype, form in BARE_FORMS.items() if form.fullmatch(text)))


def term(value: str | float) -> Term:
    """Return the term for a truth, an integer or a double, or for a variable or a term as N-Triples spells it.

    Raises `ValueError` for any other text, so no text can bring syntax into a query.

    >>> term("?x"), term("<urn:a>"), term('"chat"@fr'), term(0.5).text
    (Variable(name='x'), Iri(value='urn:a'), Literal(text='chat', datatype='', language='fr'), '0.5e0')
    """
    if not isinstance(value, str):
        text = repr(float(value)) if isinstance(value, float) else str(value).lower()
        if text in ("inf", "-inf", "nan"):
            return Literal("NaN" if text == "nan" else text.upper(), XSD + "double")
        return bare_literal(f"{text}e0" if isinstance(value, float) and "e" not in text else text)
    if value.startswith("<") and value.endswith(">"):
        return Iri(value[1:-1])
    if value.startswith("?") and _NAME.fullmatch(value, 1):
        return Variable(value[1:])
    if value.startswith("_:") and _NAME.fullmatch(value, 2):
        return Blank(value[2:])
    if found := _LITERAL.fullmatch(value):
        return Literal(unescaped(found[1]), Iri(found[3]).value if found[3] else "", found[2] or "")
    if any(form.fullmatch(value) for form in BARE_FORMS.values()):
        return bare_literal(value)
    raise ValueError(f"{value[:200]!r} is not a variable, an IRI or a literal")
