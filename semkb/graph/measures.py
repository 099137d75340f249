"""Reads a literal as a number or a date in SPARQL, exactly as `Literals` does in the index."""

import numpy as np

from semkb import sparql
from semkb.graph.literals import to_datetimes
from semkb.vocabulary import XSD

MEASURE = sparql.Variable("measure")
# Going through the text gives every engine the same double, also for floats and very long decimals.
_AS_NUMBER = """FILTER(isNumeric($node) || DATATYPE($node) IN (xsd:integer, xsd:decimal))
    BIND(xsd:double(STR($node)) AS $measure) FILTER($measure - $measure = 0)"""
_IS_DATE = 'DATATYPE($node) IN (xsd:dateTime, xsd:date, xsd:gYear) && REGEX(STR($node), "^[0-9]{4}($|[^0-9])")'
# Moments with and without a zone do not compare, so all become UTC moments first.
_MOMENT = """xsd:dateTime(IF(DATATYPE($node) = xsd:gYear, CONCAT(SUBSTR(STR($node), 1, 4), "-01-01T00:00:00Z"),
    IF(DATATYPE($node) = xsd:date, CONCAT(SUBSTR(STR($node), 1, 10), "T00:00:00Z"),
    CONCAT(STR($node), IF(TZ($node) = "", "Z", "")))))"""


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
