"""Runs a tree on Oxigraph, with the functions that SWRL has and SPARQL lacks, under XPath's names."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pyoxigraph as ox

from semkb.sparql.printer import text
from semkb.sparql.tree import Construct, Select
from semkb.vocabulary import SEMKB, XSD

MATH = "http://www.w3.org/2005/xpath-functions/math#"
XPATH = "http://www.w3.org/2005/xpath-functions#"
REPLACEMENT = SEMKB + "replacement"

_DURATION = re.compile(r"(-)?P(?:(\d+)Y)?(?:(\d+)M)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?)?")


def _number(term: ox.Literal) -> float:
    if term.datatype.value not in (XSD + name for name in ("integer", "decimal", "float", "double")):
        raise ValueError
    return float(term.value)


def _pow(base: ox.Literal, exponent: ox.Literal) -> ox.Literal:
    value = math.pow(_number(base), _number(exponent))
    is_whole = base.datatype == exponent.datatype == ox.NamedNode(XSD + "integer") and int(exponent.value) >= 0
    return ox.Literal(int(base.value) ** int(exponent.value) if is_whole and abs(value) < 2**63 else value)


def _translate(given: ox.Literal, old: ox.Literal, new: ox.Literal) -> ox.Literal:
    table = {ord(letter): new.value[at : at + 1] for at, letter in reversed(list(enumerate(old.value)))}
    return ox.Literal(given.value.translate(table))


def _replacement(given: ox.Literal) -> ox.Literal:
    """Respell XPath's replacement string for Oxigraph's REPLACE."""
    escapes = {"\\$": "$$", "\\\\": "\\"}
    return ox.Literal(re.sub(r"\\[$\\]|\$([0-9])", lambda m: escapes.get(m[0], f"${{{m[1]}}}"), given.value))


def _scaled(duration: ox.Literal, factor: Decimal) -> ox.Literal:
    if not (found := _DURATION.fullmatch(duration.value)):
        raise ValueError
    years, months, days, hours, minutes, seconds = (Decimal(field or 0) for field in found.groups()[1:])
    factor = -factor if found[1] else factor
    if duration.datatype.value == XSD + "yearMonthDuration" or years or months:
        size = Decimal(math.floor(round((12 * years + months) * factor, 9) + Decimal("0.5")))
        form, name = "P{:f}M", "yearMonthDuration"
    else:
        size = round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * factor, 6)
        form, name = "PT{:f}S", "dayTimeDuration"
    sign = "-" if size < 0 else ""
    return ox.Literal(sign + form.format(abs(size)), datatype=ox.NamedNode(XSD + name))


def _total(function: Any) -> Callable[..., ox.Literal | None]:
    """Wrap a function so that an argument of the wrong kind gives no value, as with SPARQL's own functions."""

    def call(*arguments: Any) -> ox.Literal | None:
        try:
            return function(*arguments)
        except ValueError, TypeError, AttributeError, ArithmeticError:
            return None

    return call


FUNCTIONS: dict[ox.NamedNode, Any] = {
    ox.NamedNode(iri): _total(function)
    for iri, function in {
        MATH + "pow": _pow,
        MATH + "sin": lambda x: ox.Literal(math.sin(_number(x))),
        MATH + "cos": lambda x: ox.Literal(math.cos(_number(x))),
        MATH + "tan": lambda x: ox.Literal(math.tan(_number(x))),
        REPLACEMENT: _replacement,
        XPATH + "translate": _translate,
        XPATH + "multiply-duration": lambda duration, x: _scaled(duration, Decimal(repr(_number(x)))),
        XPATH + "divide-duration": lambda duration, x: _scaled(duration, 1 / Decimal(repr(_number(x)))),
    }.items()
}


def run(facts: ox.Store, query: Select | Construct, **options: Any) -> Any:
    """Return Oxigraph's answer to a query, which may call `FUNCTIONS`."""
    return facts.query(text(query), custom_functions=FUNCTIONS, **options)
