"""Reads and compares the values of literals in standard SPARQL, to the same effect as `Literals`.

These expressions also read what `store/mending.py` mends, since exported queries run on other stores.
"""

from collections.abc import Iterator
from functools import lru_cache

from semkb import sparql
from semkb.graph.literals import is_compared_by_text, is_large_integer, is_truth, is_typed_number, lexical_form
from semkb.graph.scales import SPELT_DATE, SPELT_NUMBER, TEXT_TYPES, UNITS, ZONE, Scale, Unit, moment_text, unit_of
from semkb.sparql.portable import portable_text
from semkb.sparql.tree import Node
from semkb.spellings import caseless
from semkb.vocabulary import SEMKB, XSD

MEASURE = sparql.Variable("measure")
AS_NUMBER, BY_VALUE = sparql.Iri(SEMKB + "asNumber"), sparql.Iri(SEMKB + "byValue")
"""The shorthands that rules use, and that model files hold."""
_OPERATORS = ("<", "<=", ">", ">=", "=", "!=")

_SPELLS_NUMBER = f'REGEX(STR($node), "^{SPELT_NUMBER}$")'
_IS_NUMBER = f"isNumeric($node) || {_SPELLS_NUMBER}"
# Going through the text gives every engine the same double, also for floats and very long decimals.
_DOUBLE = "xsd:double(STR($node))"
_EXACT_NUMBER = f"""IF(isNumeric($node), $node,
    IF({_SPELLS_NUMBER}, COALESCE(xsd:integer(STR($node)), xsd:decimal(STR($node)), {_DOUBLE}), $node))"""
_IS_DATE = f'REGEX(STR($node), "^{SPELT_DATE}$") || DATATYPE($node) IN (xsd:gYear, xsd:gYearMonth)'
# Moments with and without a zone do not compare, so all become UTC moments first.
# The parts stand side by side, since nested calls take rdflib's parser past Python's recursion limit.
_WITH_TIME = """CONCAT(REPLACE(STR($node), "[T ].*$", ""), "T",
    REPLACE(STR($node), "^[-0-9]+[T ]([0-9:.]+).*$", "$1"), IF(REGEX(STR($node), "[T ]..:..:"), "", ":00"),
    IF(REGEX(STR($node), ":.*[+-]"), REPLACE(STR($node), "^.*([+-]..):?(.*)$", "$1:$2"), "Z"),
    IF(REGEX(STR($node), ":.*[+-]..$"), "00", ""))"""
_MOMENT = f"""xsd:dateTime(IF(REGEX(STR($node), "[T ]"), {_WITH_TIME},
    CONCAT(REPLACE(STR($node), "{ZONE}$", ""),
        IF(DATATYPE($node) = xsd:gYear, "-01-01", IF(DATATYPE($node) = xsd:gYearMonth, "-01", "")), "T00:00:00Z")))"""
_IS_TEXT = f"DATATYPE($node) IN (rdf:langString, {', '.join(f'xsd:{name}' for name in TEXT_TYPES)})"
_CASELESS = r'LCASE(REPLACE(REPLACE(STR($node), "\\s+", " "), "^ | $", ""))'


def is_text(node: sparql.Term) -> sparql.Expression:
    return sparql.expression(_IS_TEXT, node=node)


def caseless_text(node: sparql.Term) -> sparql.Expression:
    return sparql.expression(_CASELESS, node=node)


def as_number(node: sparql.Term) -> sparql.Expression:
    """Return the shorthand for the number that the node spells. Any other node stays as it is."""
    return sparql.Call(AS_NUMBER, (node,))


def by_value(one: sparql.Term, operator: str, other: sparql.Term) -> sparql.Expression:
    """Return the shorthand for `compared_nodes`."""
    return sparql.Call(BY_VALUE, (one, sparql.Literal(operator), other))


def written_out[AnyNode: Node](tree: AnyNode) -> AnyNode:
    """Replace each shorthand by standard SPARQL. That is long, so it is done just before a query is run or shown."""

    def standard(node: sparql.Node) -> sparql.Node:
        match node:
            case sparql.Call(function, (one, sparql.Literal(symbol), other)) if function == BY_VALUE:
                return compared_nodes(one, symbol, other) if symbol in _OPERATORS else sparql.FALSE
            case sparql.Call(function, (given,)) if function == AS_NUMBER:
                return sparql.expression(_EXACT_NUMBER, node=given)
        return node

    return sparql.rewrite(tree, standard)


@lru_cache(maxsize=1024)
def _on_scale(node: sparql.Term, scale: Scale) -> tuple[sparql.Expression, sparql.Expression]:
    """Return whether the node is on the scale, and its place there."""
    if unit := unit_of(scale):
        return _in_unit(node, unit)
    holds, place = (_IS_DATE, _MOMENT) if scale == "date" else (_IS_NUMBER, _DOUBLE)
    return sparql.expression(holds, node=node), sparql.expression(place, node=node)


def _in_unit(node: sparql.Term, unit: Unit) -> tuple[sparql.Expression, sparql.Expression]:
    fields, field = UNITS[unit], '$weight * xsd:double(CONCAT("0", REPLACE(STR($node), $find, "$1")))'
    amounts = (
        sparql.expression(field, node=node, weight=weight, find=sparql.Literal(f"^.*?{pattern}.*$|^.+$"))
        for pattern, weight in fields.weights.items()
    )
    total = sparql.joined("+", amounts)
    if unit == "duration":
        total = sparql.expression('IF(STRSTARTS(STR($node), "-"), -1, 1) * $total', node=node, total=total)
    types, form = (sparql.Iri(XSD + name) for name in fields.datatypes), sparql.Literal(f"^{fields.form}$")
    holds = "DATATYPE($node) IN ($types) && REGEX(STR($node), $form)"
    holds += f' || REGEX(STR($node), "^{fields.spelt}$")' if fields.spelt else ""
    return sparql.expression(holds, node=node, types=types, form=form), total


def measured(node: sparql.Variable, scale: Scale, measure: sparql.Variable = MEASURE) -> sparql.Patterns:
    """Return the patterns that bind `measure` to the node's place on the scale, and drop any other node."""
    holds, place = _on_scale(node, scale)
    is_real = sparql.expression("BOUND($measure)" if scale == "date" else "$measure - $measure = 0", measure=measure)
    return sparql.Filter(holds), sparql.Bind(place, measure), sparql.Filter(is_real)


def moment_term(seconds: float) -> sparql.Literal:
    return sparql.Literal(f"{moment_text(seconds)}Z", XSD + "dateTime")


def compared(node: sparql.Term, operator: str, value: float, scale: Scale) -> sparql.Expression:
    """Compare a node with a place on a scale. The result is false or an error for a node that is not on it."""
    holds, place = _on_scale(node, scale)
    test = sparql.Operation(operator, (place, moment_term(value) if scale == "date" else sparql.term(value)))
    if scale != "number":
        return sparql.joined("&&", [holds, test])
    is_exact_in_every_type = value.is_integer() and abs(value) < 2**24
    quick = sparql.Operation(operator, (node, sparql.term(int(value)))) if is_exact_in_every_type else test
    template = f"IF(isNumeric($node), $quick, {_SPELLS_NUMBER} && $test)"
    return sparql.expression(template, node=node, quick=quick, test=test)


def is_value(node: sparql.Term, term: str, any_case: bool = False) -> sparql.Expression:
    """Test that the node has the value of a term in N-Triples, as `Literals.equal_to` does."""
    if is_large_integer(term):
        return compared_nodes(node, "=", sparql.term(term))
    if is_typed_number(term):
        return compared(node, "=", float(lexical_form(term)), "number")
    if not is_compared_by_text(term):
        return sparql.Call("SAMETERM", (node, sparql.term(term)))
    text = lexical_form(term)
    spelling = _CASELESS if any_case else "LCASE(STR($node))" if is_truth(text) else "STR($node)"
    text = caseless(text) if any_case or is_truth(text) else text
    same = sparql.expression(f"isLiteral($node) && {spelling} = $text", node=node, text=portable_text(text))
    # Virtuoso spells a truth as a digit.
    return sparql.joined("||", [sparql.Call("SAMETERM", (node, sparql.term(text))), same]) if is_truth(text) else same


@lru_cache(maxsize=1024)
def compared_nodes(one: sparql.Term, operator: str, other: sparql.Term) -> sparql.Expression:
    """Compare two nodes as numbers, dates or texts, if both are, and else as the engine does."""
    plain = sparql.Operation(operator, (one, other))
    are_numeric = sparql.expression("isNumeric($one) && isNumeric($other)", one=one, other=other)
    choices = [(are_numeric, plain), *_choices(one, operator, other)]
    # `?none` is never bound, so COALESCE goes on.
    options = (sparql.Call("IF", (holds, test, sparql.Variable("none"))) for holds, test in choices)
    return sparql.Call("COALESCE", (*options, plain))


def _choices(
    one: sparql.Term, operator: str, other: sparql.Term
) -> Iterator[tuple[sparql.Expression, sparql.Expression]]:
    def both(template: str, order: tuple[sparql.Term, ...] = (one, other)) -> sparql.Expression:
        return sparql.Operation(operator, tuple(sparql.expression(template, node=node) for node in order))

    def by_digits(*order: sparql.Term) -> sparql.Expression:
        is_as_long = sparql.expression("STRLEN(STR($one)) = STRLEN(STR($other))", one=one, other=other)
        return sparql.Call("IF", (is_as_long, both("STR($node)", order), both("STRLEN(STR($node))", order)))

    as_texts = sparql.joined("&&", map(is_text, (one, other))), both("STR($node)")
    # Two codes such as 250.1 and 250.10 are not equal, but 9 comes before 10.
    if is_equality := operator in ("=", "!="):
        yield as_texts
    (is_one, first), (is_other, second) = _on_scale(one, "number"), _on_scale(other, "number")
    numbers = sparql.expression(
        """IF($first = $second && REGEX(CONCAT(STR($one), STR($other)), "^[-0-9]+$"),
        IF($first < 0, $if_negative, $if_positive), $as_doubles)""",
        **{"one": one, "other": other, "first": first, "second": second, "as_doubles": both(_DOUBLE)},
        **{"if_positive": by_digits(one, other), "if_negative": by_digits(other, one)},
    )
    yield sparql.joined("&&", [is_one, is_other]), numbers
    if not any(isinstance(node, sparql.Literal) and node.datatype for node in (one, other)):
        yield sparql.joined("&&", (_on_scale(node, "date")[0] for node in (one, other))), both(_MOMENT)
    # The engine cannot order a month and 30 days, nor times with and without a zone.
    for unit in ("duration", "time") if not any(isinstance(node, sparql.Literal) for node in (one, other)) else ():
        holds, places = zip(*(_on_scale(node, unit) for node in (one, other)), strict=True)
        yield sparql.joined("&&", holds), sparql.Operation(operator, places)
    if not is_equality:
        yield as_texts
