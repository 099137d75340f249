"""Reads the numbers, dates and text out of literals: in arrays of N-Triples terms, and to the same effect in SPARQL."""

import json
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from semkb import sparql
from semkb.vocabulary import XSD

_JSON = json.JSONDecoder(strict=False)
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# For each date type: how its text starts, how much of it counts, and what makes that a full moment.
_DATES = {
    "dateTime": (r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}", 64, ""),
    "date": (r"^[0-9]{4}-[0-9]{2}-[0-9]{2}", 10, ""),
    "gYear": (r"^[0-9]{4}($|[^0-9])", 4, "-01-01"),
}
MEASURE = sparql.Variable("measure")
# Going through the text gives every engine the same double, also for floats and very long decimals.
_AS_NUMBER = """FILTER(isNumeric($node) || DATATYPE($node) IN (xsd:integer, xsd:decimal))
    BIND(xsd:double(STR($node)) AS $measure) FILTER($measure - $measure = 0)"""
_IS_DATE = 'DATATYPE($node) IN (xsd:dateTime, xsd:date, xsd:gYear) && REGEX(STR($node), "^[0-9]{4}($|[^0-9])")'
# Moments with and without a zone do not compare, so all become UTC moments first.
_MOMENT = """xsd:dateTime(IF(DATATYPE($node) = xsd:gYear, CONCAT(SUBSTR(STR($node), 1, 4), "-01-01T00:00:00Z"),
    IF(DATATYPE($node) = xsd:date, CONCAT(SUBSTR(STR($node), 1, 10), "T00:00:00Z"),
    CONCAT(STR($node), IF(TZ($node) = "", "Z", "")))))"""


def spells_iri(term: str) -> bool:
    return term.startswith("<") and " " not in term  # a quoted triple starts alike


def lexical_form(literal: str) -> str:
    """Return the literal's own text. Canonical N-Triples uses JSON's escapes."""
    return _JSON.raw_decode(literal)[0] if "\\" in literal else literal[1 : literal.rindex('"')]


def language_of(literal: str) -> str:
    suffix = literal[literal.rindex('"') + 1 :]
    return suffix[1:] if suffix.startswith("@") else ""


class Literals:
    """The values of an array of literals, each kind decoded on first use."""

    def __init__(self, terms: pa.Array) -> None:
        self._terms = terms
        self._lowered: dict[int, str] = {}

    def lowered(self, positions: np.ndarray) -> list[str]:
        """Return the text of these literals in lower case."""
        wanted = positions.tolist()
        if new := list(set(wanted).difference(self._lowered)):
            terms = self._terms.take(np.array(new)).to_pylist()
            self._lowered.update(zip(new, [lexical_form(term).lower() for term in terms], strict=True))
        return list(map(self._lowered.__getitem__, wanted))

    @cached_property
    def numbers(self) -> np.ndarray:
        """Doubles, NaN for what is not a finite number. The store spells every integer type `xsd:integer`."""
        values = np.full(len(self._terms), np.nan)
        for datatype in ("integer", "decimal", "double", "float"):
            positions, texts = self._of_type(datatype, _NUMBER)
            values[positions] = pc.cast(texts, pa.float64()).to_numpy()
        values[np.isinf(values)] = np.nan
        return values

    @cached_property
    def dates(self) -> np.ndarray:
        """Seconds since 1970 UTC, NaN for what is not a date."""
        values = np.full(len(self._terms), np.nan)
        for datatype, (pattern, length, rest) in _DATES.items():
            positions, texts = self._of_type(datatype, pattern)
            if len(positions):
                moments = pc.utf8_slice_codeunits(texts, 0, length).to_pandas() + rest
                # Nanoseconds would confine the whole column to the years 1677 to 2262.
                moments = moments.str.replace(r"(\.[0-9]{6})[0-9]+", r"\1", regex=True)
                values[positions] = to_seconds(pd.to_datetime(moments, format="ISO8601", utc=True, errors="coerce"))
        return values

    @cached_property
    def is_text(self) -> np.ndarray:
        return ~pc.ends_with(self._terms, ">").to_numpy(zero_copy_only=False)

    def _of_type(self, datatype: str, pattern: str) -> tuple[np.ndarray, pa.Array]:
        suffix = f'"^^<{XSD}{datatype}>'
        positions = np.flatnonzero(pc.ends_with(self._terms, suffix).to_numpy(zero_copy_only=False))
        texts = pc.utf8_slice_codeunits(self._terms.take(positions), 1, -len(suffix))
        valid = pc.match_substring_regex(texts, pattern)
        return positions[valid.to_numpy(zero_copy_only=False)], texts.filter(valid)


def to_seconds(moments: pd.Series) -> np.ndarray:
    """Return the seconds since 1970. A time without a zone is taken as UTC."""
    naive = moments.dt.tz_convert(None) if moments.dt.tz else moments
    return (naive.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def to_datetimes(seconds: np.ndarray) -> np.ndarray:
    return np.round(np.asarray(seconds, dtype=float) * 1e6).astype("datetime64[us]")


def measured(node: sparql.Variable, is_date: bool, measure: sparql.Variable = MEASURE) -> sparql.Patterns:
    """Return the patterns that bind `measure` to the node's number or date, and drop any other node."""
    if not is_date:
        return sparql.patterns(_AS_NUMBER, node=node, measure=measure)
    holds, moment = (sparql.expression(template, node=node) for template in (_IS_DATE, _MOMENT))
    return sparql.Filter(holds), sparql.Bind(moment, measure), sparql.Filter(sparql.Call("BOUND", (measure,)))


def moment_term(seconds: float) -> sparql.Literal:
    return sparql.Literal(f"{np.datetime_as_string(to_datetimes(np.array(seconds)))}Z", XSD + "dateTime")


def compared(node: sparql.Term, operator: str, value: float, *, is_date: bool) -> sparql.Expression:
    """Compare a node with a number or a date. The result is false or an error for any other node."""
    if is_date:
        holds, measure = (sparql.expression(template, node=node) for template in (_IS_DATE, _MOMENT))
        return sparql.joined("&&", [holds, sparql.Operation(operator, (measure, moment_term(value)))])
    if value.is_integer() and abs(value) < 2**24:  # exact in every type of number
        test = sparql.Operation(operator, (node, sparql.term(int(value))))
        if operator != "!=":
            return test
    else:
        test = sparql.Operation(operator, (sparql.expression("xsd:double(STR($node))", node=node), sparql.term(value)))
    return sparql.joined("&&", [sparql.Call("ISNUMERIC", (node,)), test])
