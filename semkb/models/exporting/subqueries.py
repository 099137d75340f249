"""Makes a user's feature query a subquery that needs no prefixes and sees no hidden fact."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pyoxigraph as ox
from rdflib import Literal, URIRef, Variable
from rdflib.paths import MulPath, SequencePath

from semkb.features.paths.sparql import AS_DATE, AS_NUMBER
from semkb.features.queries.aggregates import BLANK_NODE
from semkb.features.queries.anchoring import anchor_points
from semkb.features.queries.feature import QueryColumn
from semkb.features.queries.outline import Outline, Token, texts
from semkb.features.queries.triple_patterns import triple_patterns
from semkb.features.queries.visible import may_touch
from semkb.graph.hidden import Hidden
from semkb.models.exporting.measures import aggregated, any_match, distinct_count
from semkb.models.exporting.syntax import Lines, NotExportable, Population, Value, per_entity, select, text_term
from semkb.vocabulary import TYPE

_AS_TRUTH = 'FILTER(DATATYPE({0}) = xsd:boolean)\nBIND(IF(STR({0}) IN ("true", "1"), 1, 0) AS ?measure)'
_SYNONYMS = {"any": "max", "all": "min"}


def query_value(column: QueryColumn, name: str, population: Population, hidden: Hidden) -> Value:
    def rows(variable: str) -> Lines:
        inner = ["{", *_embedded(column, population, hidden), "}", f"FILTER(BOUND(?{column.variable}))"]
        return select(f"?entity (?{column.variable} AS {variable})", inner)

    def measured(variable: str) -> Lines:
        form = {"date": AS_DATE, "boolean": _AS_TRUTH}.get(column.reads, AS_NUMBER)
        return [*rows(answer), *form.format(answer).replace("?measure", variable).split("\n")]

    answer = f"{name}_answer"
    text = f'IF(isBlank({answer}), "{BLANK_NODE}", STR({answer}))'
    if column.aggregate == "each":
        lines = [*rows(answer), f"FILTER({text} = {text_term(column.value)})"]
        return any_match(lines, name)
    if column.aggregate == "count":
        return distinct_count(rows(answer), answer, name)
    if column.aggregate == "only":
        lines = per_entity({name: f"MIN({text})", f"{name}_n": f"COUNT(DISTINCT {text})"}, rows(answer))
        return Value(lines, name, f"(COALESCE({name}_n, 0) = 1)")
    if column.aggregate == "median":
        # The middle values are those with at least half of all values on either side, themselves included.
        others = select("?entity ?other (COUNT(*) AS ?times)", measured("?other"), "GROUP BY ?entity ?other")
        pairs = [*select("DISTINCT ?entity ?measure", measured("?measure")), *others]
        halves = " && ".join(f"2 * SUM(IF(?other {side} ?measure, ?times, 0)) >= SUM(?times)" for side in ("<=", ">="))
        value = aggregated(
            select("?entity ?measure", pairs, f"GROUP BY ?entity ?measure HAVING({halves})"), "mean", name
        )
    else:
        value = aggregated(measured("?measure"), _SYNONYMS.get(column.aggregate, column.aggregate), name)
    return Value(value.lines, f"COALESCE({name}, 0)") if "count" in (column.reads, column.kind) else value


def _embedded(column: QueryColumn, population: Population, hidden: Hidden) -> Lines:
    text, outline = column.query, Outline(column.query, column.name)
    if "LATERAL" in texts(outline.tokens):
        raise NotExportable(column, "its query uses LATERAL, which SPARQL 1.1 lacks. Rewrite the query without it.")
    prologue = " ".join(texts(outline.prologue))
    edits = [(at, at, f" {population.select} ") for at in anchor_points(outline)]
    for pattern in outline.patterns if may_touch(outline, hidden) else ():
        triples = triple_patterns(f"{prologue} SELECT * {{ {_spelt(pattern, text)} }}")
        guards = "".join(f" {guard} " for triple in triples for guard in _guards(column, triple, hidden))
        last = next(token for token in reversed(pattern) if text[token.start] == "." or token.text != ".")
        edits.append((_end(last), _end(last), guards))
    # One piece, since indenting would change a string that spans lines.
    return [standalone(text, outline, edits)]


def standalone(text: str, outline: Outline, edits: list[tuple[int, int, str]]) -> str:
    """The query without its prologue, with IRIs in full, and with each edit's span replaced."""
    start = max(map(_end, outline.prologue), default=0)
    tokens = [token for token in outline.tokens if token.start >= start]
    prologue = " ".join(texts(outline.prologue))
    edits = [*edits, *((token.start, _end(token), iri) for token, iri in _resolved(prologue, tokens))]
    for begin, end, new in sorted(edits, key=lambda edit: (edit[0], edit[1], "FILTER" not in edit[2]), reverse=True):
        text = text[:begin] + new + text[end:]
    return text[tokens[0].start :].rstrip()


def _end(token: Token) -> int:
    return token.start + len(token.text)


def _spelt(pattern: list[Token], text: str) -> str:
    """A block of triples as it is written, less the filters in it, for which the outline has a full stop."""
    pieces = [text[pattern[0].start : _end(pattern[0])]]
    for before, token in pairwise(pattern):
        if token.text != "." or before.text != ".":
            pieces += [
                " " * (token.start > _end(before)),
                "." if token.text == "." else text[token.start : _end(token)],
            ]
    return "".join(pieces)


def _resolved(prologue: str, tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    for token in tokens:
        if token.kind in ("iri", "name") and not token.text.startswith("_:"):
            answer: Any = ox.Store().query(f"{prologue} SELECT ({token.text} AS ?iri) {{}}")
            yield token, str(next(answer)["iri"])


def _guards(column: QueryColumn, triple: Any, hidden: Hidden) -> Iterator[str]:
    """Filters under which a triple pattern matches what it would if the hidden facts were not there."""
    subject, path, value = triple
    properties, classes = (
        ", ".join(f"<{iri}>" for iri in sorted(iris)) for iris in (hidden.properties, hidden.classes)
    )
    is_named = isinstance(value, Variable | URIRef)
    if isinstance(path, Variable):
        yield f"FILTER({path.n3()} NOT IN ({properties}))" * bool(properties)
    elif isinstance(path, URIRef):
        yield "FILTER(1 = 0)" * (str(path) in hidden.properties)
    elif "!" in path.n3() or any(f"<{iri}>" in path.n3() for iri in hidden.properties):
        raise NotExportable(column, "a property path in its query can pass through hidden facts. Spell its steps out.")
    if not classes or not (isinstance(path, Variable) or f"<{TYPE}>" in path.n3()):
        return
    first, *rest = path.args if isinstance(path, SequencePath) else [path]
    if not rest and is_named and isinstance(path, Variable | URIRef):
        yield f"FILTER({path.n3()} != <{TYPE}> || {value.n3()} NOT IN ({classes}))"
    elif first == URIRef(TYPE) and is_named and isinstance(subject, Variable) and [*map(type, rest)] == [MulPath]:
        way = f"{subject.n3()} a ?visible_type . ?visible_type {rest[0].n3()} {value.n3()}"
        yield f"FILTER EXISTS {{ {way} FILTER(?visible_type NOT IN ({classes})) }}"
    elif not isinstance(value, Literal):
        raise NotExportable(column, "its query can match a hidden class in a path or as `[]`. Use variables there.")
