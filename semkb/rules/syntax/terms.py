"""The arguments of atoms. A term is text: `?x` for a variable, and otherwise as in N-Triples."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa
import pyoxigraph as ox

from semkb.graph.literals import Literals, datatype_of, lexical_form
from semkb.graph.scales import DATATYPES, Scale
from semkb.sparql.terms import BARE_FORMS
from semkb.vocabulary import NAMES, XSD, local_name

Term = str

_PLAIN = BARE_FORMS | {
    XSD + "double": re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]{1,2}"),  # a code such as 1E234 is none
    XSD + "date": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    XSD + "dateTime": re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9:]{5})?"),
}
_NUMBERS = [_PLAIN[XSD + name] for name in ("integer", "decimal", "double")]
# Each type of number, with its least and greatest value where it has a sign.
NUMBER_TYPES: dict[str, tuple[int | None, int | None]] = {
    **{XSD + name: (None, None) for name in ("decimal", "double", "float", "integer", "long", "int", "short", "byte")},
    **{f"{XSD}unsigned{name}": (0, None) for name in ("Long", "Int", "Short", "Byte")},
    XSD + "nonNegativeInteger": (0, None),
    XSD + "positiveInteger": (1, None),
    XSD + "nonPositiveInteger": (None, 0),
    XSD + "negativeInteger": (None, -1),
}
WHOLE_TYPES = NUMBER_TYPES.keys() - {XSD + name for name in ("decimal", "double", "float")}
DATE_TYPES = {XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth")}
ORDERED_TYPES = {*NUMBER_TYPES, *DATE_TYPES, *(XSD + name for names in DATATYPES.values() for name in names)}
WIDTHS = {"long": 64, "int": 32, "short": 16, "byte": 8}
"""The bits of the integer types that have a size, with or without a sign."""


def is_variable(term: Term) -> bool:
    return term[0] == "?"


def is_literal(term: Term) -> bool:
    return term[0] == '"'


def name_iri(name: str) -> str:
    """Return the IRI that stands for a name in rule text until a table or an ontology says what it means."""
    return NAMES + quote(name, safe="@")


def is_name(iri: str) -> bool:
    return iri.startswith(NAMES)


def short_name(iri: str) -> str:
    """Return the name that the IRI stands for, or else its end."""
    return unquote(iri.removeprefix(NAMES) if is_name(iri) else local_name(iri))


def term_text(term: Term) -> str:
    """Return what a table's cell would hold for this constant."""
    return lexical_form(term) if is_literal(term) else short_name(term[1:-1])


def literal(text: str, datatype: str = XSD + "string") -> Term:
    """Return a literal, spelt as the store spells its type."""
    stored = XSD + "integer" if datatype in WHOLE_TYPES else datatype.replace("#dateTimeStamp", "#dateTime")
    return str(ox.Literal(text, datatype=ox.NamedNode(stored)))


def plain_literal(word: str) -> Term | None:
    """Return the number, boolean or date that a bare word spells. `007` is a code, and spells none."""
    if re.match(r"0[0-9]+$", word):
        return None
    return next((literal(word, datatype) for datatype, form in _PLAIN.items() if form.fullmatch(word)), None)


@lru_cache(maxsize=4096)
def measure(term: Term) -> tuple[Scale, float] | None:
    """Return the scale that the term's datatype declares, if any, and its place there."""
    datatype = datatype_of(term)
    if datatype in NUMBER_TYPES:
        text = lexical_form(term).strip()
        is_number = any(form.fullmatch(text.removesuffix(".")) for form in _NUMBERS)
        return ("number", float(text)) if is_number else None
    name = datatype.removeprefix(XSD).removesuffix("Stamp")
    for scale in (scale for scale, names in DATATYPES.items() if name in names):
        if not np.isnan(place := Literals(pa.array([term])).measures(scale)[0]):
            return scale, float(place)
    return None


def variable(name: str) -> Term:
    """Return the variable for a name or an IRI, spelt so that SPARQL takes it."""
    return "?" + re.sub(r"[^A-Za-z0-9_]", lambda found: f"_{ord(found[0]):x}", local_name(name.strip("<>")) or "v")
