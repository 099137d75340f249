"""The SPARQL 1.1 form of a path feature."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
from pyoxigraph import Literal, NamedNode

from semkb.features.feature import to_datetimes
from semkb.features.paths.feature import (
    Called,
    Contains,
    Either,
    Fails,
    Has,
    Is,
    IsA,
    NodeTest,
    NoneOf,
    PathFeature,
    Step,
    Within,
)
from semkb.features.paths.merged_sparql import ALIASES, MergedPatterns
from semkb.vocabulary import PREFIXES, prefix_lines

PROLOGUE = prefix_lines(PREFIXES, ("rdf", "rdfs", "xsd"))
AGGREGATORS = {"min": "MIN", "max": "MAX", "mean": "AVG", "sum": "SUM", "earliest": "MIN", "latest": "MAX"}

# Going through the text gives every engine the same double, also for floats and very long decimals.
AS_NUMBER = """FILTER(isNumeric({0}) || DATATYPE({0}) IN (xsd:integer, xsd:decimal))
BIND(xsd:double(STR({0})) AS ?measure)
FILTER(?measure - ?measure = 0)"""

# Moments with and without a zone do not compare, so all become UTC moments first.
_IS_DATE = 'DATATYPE({0}) IN (xsd:dateTime, xsd:date, xsd:gYear) && REGEX(STR({0}), "^[0-9]{{4}}($|[^0-9])")'
_MOMENT = """xsd:dateTime(IF(DATATYPE({0}) = xsd:gYear, CONCAT(SUBSTR(STR({0}), 1, 4), "-01-01T00:00:00Z"),
  IF(DATATYPE({0}) = xsd:date, CONCAT(SUBSTR(STR({0}), 1, 10), "T00:00:00Z"),
  CONCAT(STR({0}), IF(TZ({0}) = "", "Z", "")))))"""
AS_DATE = f"FILTER({_IS_DATE})\nBIND({_MOMENT} AS ?measure)\nFILTER(BOUND(?measure))"


def moment_term(seconds: float) -> str:
    return f'"{np.datetime_as_string(to_datetimes(np.array(seconds)))}Z"^^xsd:dateTime'


def double_term(value: float) -> str:
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def compared(node: str, operator: str, value: float, *, is_date: bool) -> str:
    """Compares a node with a number or a date as features do. It is false or an error for any other node."""
    if is_date:
        return f"{_IS_DATE} && {_MOMENT} {operator} ".format(node).replace("\n ", "") + moment_term(value)
    if value.is_integer() and abs(value) < 2**24:
        return f"{node} {operator} {value:.0f}" if operator != "!=" else f"isNumeric({node}) && {node} != {value:.0f}"
    return f"isNumeric({node}) && xsd:double(STR({node})) {operator} {double_term(value)}"


def feature_query(feature: PathFeature) -> str:
    """A SELECT of `?entity` and `?value`, with a row for each entity from which the path leads somewhere."""
    lines, last = feature_pattern(feature)
    if feature.aggregate == "exists":
        return f"{PROLOGUE}SELECT DISTINCT ?entity (true AS ?value) WHERE {_group(lines)}"
    value = f"COUNT(DISTINCT {last})" if feature.aggregate == "count" else f"{AGGREGATORS[feature.aggregate]}(?measure)"
    return f"{PROLOGUE}SELECT ?entity ({value} AS ?value) WHERE {_group(lines)} GROUP BY ?entity"


def feature_pattern(feature: PathFeature, anchor: Sequence[str] = ()) -> tuple[list[str], str]:
    """The lines whose solutions are aggregated, and the variable to count. Numbers and dates are in `?measure`.

    `anchor` is a pattern that narrows `?entity`.
    """
    fresh = (f"?n{number}" for number in count(1))
    nodes = ["?entity"]
    merged = feature.merging and MergedPatterns(feature.merging, _test_lines)
    step_lines, test_lines = (merged.step, merged.test) if merged else (_step_lines, _test_lines)
    lines = [*anchor, *(line for test in feature.start for line in test_lines(test, "?entity", fresh))]
    for position, step in enumerate(feature.steps):
        if step.inverse and position and not feature.steps[position - 1].inverse:
            lines.append(f"FILTER(!isLiteral({nodes[-1]}))")
        nodes.append(next(fresh))
        lines += step_lines(step, nodes[-2], nodes[-1], fresh)

    if feature.aggregate != "exists" and feature.merging and feature.merging.same_as:
        # The least of an entity's IRIs stands for it, so that it counts once.
        counted = nodes[-1 if feature.aggregate == "count" else max(-2, -len(nodes))]
        kept, lines = (
            " ".join(dict.fromkeys(["?entity", counted, nodes[-1]])),
            [*lines, f"{counted} {ALIASES} ?alias ."],
        )
        lines = f"{{ SELECT {kept} (MIN(?alias) AS ?one) WHERE {_group(lines)} GROUP BY {kept} }}".split("\n")
        nodes[nodes.index(counted)] = "?one"
    if feature.aggregate not in ("exists", "count"):
        lines += (AS_DATE if feature.kind == "date" else AS_NUMBER).format(nodes[-1]).split("\n")
        pair = " ".join(dict.fromkeys(["?entity", *nodes[-2:]]))
        lines = f"{{ SELECT DISTINCT {pair} ?measure WHERE {_group(lines)} }}".split("\n")
    return lines, nodes[-1]


def _group(lines: list[str]) -> str:
    return "{\n" + "".join(f"  {line}\n" for line in lines) + "}"


def _step_lines(step: Step, source: str, target: str, fresh: Iterator[str]) -> list[str]:
    subject, object_ = (target, source) if step.inverse else (source, target)
    edge = f"{subject} {NamedNode(step.property)}{'+' if step.transitive else ''} {object_} ."
    return [edge, *(line for test in step.where for line in _test_lines(test, target, fresh))]


def _test_lines(test: NodeTest, node: str, fresh: Iterator[str]) -> list[str]:
    match test:
        case IsA(iri):
            return [f"{node} rdf:type/rdfs:subClassOf* {NamedNode(iri)} ."]
        case Is(term):
            return [f"FILTER(sameTerm({node}, {term}))"]
        case NoneOf(iris):
            return [f"FILTER({node} NOT IN ({', '.join(str(NamedNode(iri)) for iri in iris)}))"]
        case Contains(word):
            is_text = f"DATATYPE({node}) IN (xsd:string, rdf:langString)"
            return [f"FILTER({is_text} && CONTAINS(LCASE(STR({node})), {Literal(word)}))"]
        case Within(operator, value, is_date):
            return [f"FILTER({compared(node, operator, value, is_date=is_date)})"]
        case Has(step, 1):
            guard = [f"FILTER(!isLiteral({node}))"] if step.inverse else []
            return [*guard, *_step_lines(step, node, next(fresh), fresh)]
        case Has(step, at_least):
            edges = _group(_step_lines(step, node, other := next(fresh), fresh))
            having = f"GROUP BY {node} HAVING(COUNT(DISTINCT {other}) >= {at_least} && !isLiteral({node}))"
            return f"FILTER EXISTS {{ SELECT {node} WHERE {edges} {having} }}".split("\n")
        case Called(_, tests):
            return [line for each in tests for line in _test_lines(each, node, fresh)]
    options = test.options if isinstance(test, Either) else (test.tests,)
    groups = (_group([line for each in option for line in _test_lines(each, node, fresh)]) for option in options)
    if isinstance(test, Either) and test.at_least != 1:
        return f"FILTER({' + '.join(f'IF(EXISTS {group}, 1, 0)' for group in groups)} >= {test.at_least})".split("\n")
    passes = " || ".join(f"EXISTS {group}" for group in groups) or "false"
    return f"FILTER({'!' * isinstance(test, Fails)}({passes}))".split("\n")
