"""The kind of feature that is a column of a user's SPARQL query. `fit_query` proposes the columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np
import pandas as pd

from semkb import sparql
from semkb.errors import InputError, did_you_mean, some_of, warn
from semkb.features.export import (
    NotExportable,
    Population,
    Slot,
    Value,
    aggregated,
    any_match,
    distinct_count,
    per_entity,
)
from semkb.features.feature import Feature, FeatureContext, Kind, with_unique_names
from semkb.features.queries.aggregates import AGGREGATES, BLANK_NODE, SYNONYMS, Answers, Reading
from semkb.features.queries.feature_query import FeatureQuery, QuerySource, find_query
from semkb.features.queries.witnesses import query_witnesses
from semkb.features.rows import Rows, entity_node
from semkb.graph.comparisons import MEASURE, caseless_text, measured
from semkb.graph.hidden import Hidden, reads_triple_terms
from semkb.graph.interface import Graph
from semkb.graph.local import graph_of
from semkb.graph.scales import Unit
from semkb.graph.terms import term_labels
from semkb.graph.witness import Witnesses
from semkb.sparql.anchoring import anchored, batch_of
from semkb.sparql.portable import portable_text
from semkb.spellings import caseless
from semkb.store import Store
from semkb.tables.categories import note_values_apart
from semkb.vocabulary import TYPE

Aggregation = str | Mapping[str, str] | None

MAX_INDICATOR_CELLS = 50_000_000
_AS_TRUTH = """FILTER(DATATYPE($answer) = xsd:boolean || LCASE(STR($answer)) IN ("true", "false"))
    BIND(IF(LCASE(STR($answer)) IN ("true", "1"), 1, 0) AS $measure)"""
# The middle values are those with at least half of all values on either side, themselves included.
_MIDDLE = """{ SELECT ?entity ?measure {
    { SELECT DISTINCT ?entity ?measure { $measures } }
    { SELECT ?entity ?other (COUNT(*) AS ?times) { $others } GROUP BY ?entity ?other }
} GROUP BY ?entity ?measure HAVING(
    2 * SUM(IF(?other <= ?measure, ?times, 0)) >= SUM(?times)
    && 2 * SUM(IF(?other >= ?measure, ?times, 0)) >= SUM(?times)
) }"""
_PLURALS = {"number": "numbers", "count": "counts", "date": "dates", "boolean": "booleans", "category": "text"}


@dataclass(frozen=True, kw_only=True)
class QueryColumn(Feature):
    """One column of a SPARQL feature query.

    Attributes
    ----------
    query : str
        The query, with every PREFIX that it needs.
    variable : str
        The selected variable, without its `?`.
    reads : str
        The kind of the variable's values. For `"count"`, an entity without a value gets 0.
    aggregate : str
        How an entity's values become one.
    value : str
        For the aggregate `"each"`, the text or IRI that this column is true for.
    any_case : bool
        Whether texts that differ only in case or spaces are one value.
    categories : tuple of str
        For the aggregate `"only"`, how the training entities spelt those texts.
    """

    query: str
    variable: str
    reads: Kind = "number"
    aggregate: str = "mean"
    value: str = ""
    any_case: bool = False
    categories: tuple[str, ...] = field(default=(), compare=False, repr=False)

    @property
    def reading(self) -> Reading:
        return "boolean" if self.reads == "boolean" else self.scale if self.reads != "date" else "date"

    def parsed(self) -> FeatureQuery:
        return _parsed(self.query, f"the query for {self.name!r}")

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        queries = {column.query: column for column in reversed(features)}
        found = {text: _answers(context.graph, c.parsed(), rows.iris, context.hidden) for text, c in queries.items()}
        return [_values(each, found[each.query][1][each.variable])[found[each.query][0]] for each in features]

    def check(self) -> None:
        if self.variable not in self.parsed().variables or self.aggregate not in AGGREGATES[self.reads]:
            raise ValueError(f"the query for {self.name!r} has no {self.aggregate} of ?{self.variable}")

    def witnesses(self, entity: str, context: FeatureContext) -> Witnesses:
        query, graph = self.parsed().tree, context.graph
        narrowed = sparql.fill(anchored(query), anchor=batch_of([str(entity_node(entity))]))
        facts = graph.facts_for(narrowed, [entity], context.hidden)
        return query_witnesses(facts, graph.index_of(facts), query, entity, self.variable, self.value)

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        inner = _embedded(self.parsed().tree, self.name, slot.population, context.hidden)
        name, answer = slot.variable, slot.helper("answer")
        template = "{ SELECT ?entity ($own AS $answer) { $inner FILTER(BOUND($own)) } }"
        rows = sparql.patterns(template, own=sparql.Variable(self.variable), answer=answer, inner=inner)
        text = sparql.expression("IF(isBlank($it), $blank, STR($it))", it=answer, blank=sparql.Literal(BLANK_NODE))
        if self.any_case:
            text = sparql.Call("IF", (sparql.Call("ISLITERAL", (answer,)), caseless_text(answer), text))
        if self.aggregate == "each":
            has_value = sparql.patterns("FILTER($text = $value)", text=text, value=portable_text(self.value))
            return any_match(rows + has_value, name)
        if self.aggregate == "count":
            return distinct_count(rows, answer, name)
        if self.aggregate == "only":
            aggregates = {name: sparql.Call("MIN", (text,)), slot.helper("n"): sparql.Call("COUNT", (text,), True)}
            is_single = sparql.expression("COALESCE($n, 0) = 1", n=slot.helper("n"))
            spellings = {caseless(category): category for category in self.categories}
            return Value(per_entity(aggregates, rows), name, is_single, spellings)

        def measures(into: sparql.Variable) -> sparql.Patterns:
            if self.reading == "boolean":
                return rows + sparql.patterns(_AS_TRUTH, answer=answer, measure=into)
            return rows + measured(answer, self.reading, into)

        if self.aggregate == "median":
            middle = sparql.patterns(_MIDDLE, measures=measures(MEASURE), others=measures(sparql.Variable("other")))
            value = aggregated(middle, "mean", name)
        else:
            value = aggregated(measures(MEASURE), SYNONYMS.get(self.aggregate, self.aggregate), name)
        is_count = "count" in (self.reads, self.kind)
        return Value(value.patterns, sparql.expression("COALESCE($name, 0)", name=name)) if is_count else value


@lru_cache(maxsize=64)
def _parsed(text: str, name: str) -> FeatureQuery:
    return FeatureQuery(text, name, {})


def fit_query(
    store: Store,
    query: QuerySource,
    entities: Sequence[str | None],
    hidden: Hidden,
    aggregate: Aggregation = None,
    language: str = "en",
) -> tuple[list[QueryColumn], list[np.ndarray]]:
    """Decide a query's columns from what it says about the training entities.

    Return the columns, and the values of each for these entities. `SPARQLFeatures` documents the arguments.
    """
    checked = FeatureQuery(*find_query(query), store.prefixes)
    stated = _stated_aggregates(checked, aggregate)
    checked.warn_of_surprises(store, hidden)
    rows, answers = _answers(graph_of(hidden.source_in(store)), checked, entities, hidden)

    counted, general = checked.counted(), stated.get(None)
    kinds: dict[str, tuple[Kind, Unit]] = {
        variable: ("count", "") if variable in counted else _kind(found, stated.get(variable, general))
        for variable, found in answers.items()
    }
    # A general aggregate that suits no variable is a mistake, which `_aggregate` reports.
    suited = [variable for variable, (kind, _) in kinds.items() if general in AGGREGATES[kind]] or list(kinds)
    columns = []
    for variable, found in answers.items():
        place, (reads, unit) = f"{checked.name}: ?{variable}", kinds[variable]
        usual, apart = found.spellings() if reads == "category" else ([], [])
        note_values_apart([code for codes in apart for code in codes], place)
        any_case = bool(usual) and not apart
        found = found.in_any_case() if any_case else found
        chosen = _aggregate(place, found, reads, stated.get(variable, general if variable in suited else None))
        if not len(found.owners) and variable not in counted:
            warn(f"{place} has no value for any of the {len(rows):,} entities.")
        column = QueryColumn(
            name=variable,
            kind=_result_kind(reads, chosen),
            unit="" if chosen in ("each", "count") else unit,
            query=checked.text,
            variable=variable,
            reads=reads,
            aggregate=chosen,
            any_case=any_case and chosen != "count",
            categories=tuple(usual) if any_case and chosen == "only" else (),
        )
        if chosen == "each":
            _check_room(place, len(found.holders), len(rows))
            labels = term_labels(store, [(iri, False) for iri in found.iris()], language)
            labels |= {caseless(text): text for text in usual if any_case}
            columns += [replace(column, name=f"{variable} = {labels.get(v, v)}", value=v) for v in found.holders]
        else:
            columns.append(column)
    columns = with_unique_names(columns)
    return columns, [_values(column, answers[column.variable])[rows] for column in columns]


def _answers(
    graph: Graph, query: FeatureQuery, entities: Sequence[str | None], hidden: Hidden
) -> tuple[np.ndarray, dict[str, Answers]]:
    """Return each row's position among the distinct entities, and the answers for those."""
    rows, distinct = pd.factorize(np.array([entity or "" for entity in entities], dtype=object))
    found = query.cells(graph, distinct.tolist(), hidden)
    return rows, {variable: Answers(*pairs, len(distinct)) for variable, pairs in found.items()}


def _stated_aggregates(query: FeatureQuery, aggregate: Aggregation) -> dict[str | None, str]:
    stated = query.stated_aggregates()
    if isinstance(aggregate, Mapping):
        stated |= {str(variable).lstrip("?$"): name for variable, name in aggregate.items()}
    elif aggregate is not None:
        stated = {None: aggregate}
    known = sorted({name for names in AGGREGATES.values() for name in names})
    for variable, name in stated.items():
        if variable is not None and variable not in query.variables:
            raise InputError(
                f"{query.name}: an aggregate is given for ?{variable}, but the query's columns are "
                f"{some_of(f'?{v}' for v in query.variables)}.{did_you_mean(variable, query.variables)}"
            )
        if name not in known:
            raise InputError(f"{query.name}: {name!r} is not an aggregate. Choose from {', '.join(known)}.")
    return stated


def _kind(found: Answers, stated: str | None) -> tuple[Kind, Unit]:
    """Return the kind of a variable's values or, if it has none, a kind that its aggregate suits."""
    if len(found.owners):
        return found.kind()
    return next((kind for kind, names in AGGREGATES.items() if stated in names), "number"), ""


def _aggregate(place: str, found: Answers, kind: Kind, stated: str | None) -> str:
    if stated is None:
        return "each" if kind == "category" and found.several().any() else AGGREGATES[kind][0]
    if stated not in AGGREGATES[kind]:
        cast = " To read text as numbers, cast it with xsd:double()." if kind == "category" else ""
        raise InputError(
            f"{place} holds {_PLURALS[kind]}, so its aggregate cannot be {stated!r}. "
            f"Choose from {', '.join(AGGREGATES[kind])}.{cast}"
        )
    return stated


def _check_room(place: str, n_values: int, n_rows: int) -> None:
    if n_values * n_rows > MAX_INDICATOR_CELLS:
        raise InputError(
            f"{place} has {n_values:,} different values, and a column for each would pass the limit of "
            f"{MAX_INDICATOR_CELLS:,} cells. Filter the values, or use the aggregate `count`."
        )


def _result_kind(reads: Kind, aggregate: str) -> Kind:
    fixed: dict[str, Kind] = {"each": "boolean", "count": "count", "mean": "number", "median": "number"}
    return fixed.get(aggregate, "count" if (reads, aggregate) == ("boolean", "sum") else reads)


def _values(column: QueryColumn, found: Answers) -> np.ndarray:
    found = found.in_any_case(column.categories) if column.any_case else found
    if column.aggregate == "each":
        values = np.zeros(found.n_entities)
        values[found.holders.get(column.value, [])] = 1
        return values
    if column.aggregate == "count":
        return found.counts().astype(float)
    if column.aggregate == "only":
        if several := found.several().sum():
            warn(
                f"?{column.variable} has several values for {several:,} entities, so it is unknown for them. "
                "Fit with the aggregate `each` to get a column for each value."
            )
        return found.only()
    if misfits := found.misfits(column.reading):
        warn(
            f"?{column.variable} holds {_PLURALS[column.reads]}, so {len(misfits):,} other values were left "
            f"out: {some_of(map(repr, sorted(set(misfits))), 3)}."
        )
    values = found.reduced(column.reading, column.aggregate)
    return np.nan_to_num(values) if "count" in (column.reads, column.kind) else values


def _embedded(query: sparql.Select, name: str, population: Population, hidden: Hidden) -> sparql.Select:
    """Return a user's query as a subquery of an exported one, in which it sees no hidden fact."""
    if any(block.keyword == "LATERAL" for block in sparql.find(query, sparql.Block)):
        raise NotExportable(name, "its query uses LATERAL, which SPARQL 1.1 lacks. Rewrite the query without it.")
    if reads_triple_terms(query) and hidden.may_match(query):
        raise NotExportable(name, "its query reads quoted triples, which can hold hidden facts. Rewrite it without.")

    def guarded(group: sparql.Patterns) -> sparql.Patterns:
        triples = (pattern for pattern in group if isinstance(pattern, sparql.Triple))
        return *group, *(sparql.Filter(test) for triple in triples for test in _guards(name, triple, hidden))

    query = sparql.rewrite_groups(anchored(query), guarded) if hidden.may_match(query) else anchored(query)
    return sparql.fill(query, anchor=population.select)


def _guards(name: str, triple: sparql.Triple, hidden: Hidden) -> Iterator[sparql.Expression]:
    """Yield the tests under which a triple pattern matches what it would if the hidden facts were not there."""
    subject, path, value = triple.subject, triple.predicate, triple.object
    properties, classes = (tuple(map(sparql.Iri, sorted(iris))) for iris in (hidden.properties, hidden.classes))
    passed, is_named = set(sparql.find(path, sparql.Iri)), isinstance(value, sparql.Variable | sparql.Iri)
    if isinstance(path, sparql.Variable) and properties:
        yield sparql.In(path, properties, negated=True)
    elif path in properties:
        yield sparql.expression("1 = 0")
    elif passed.intersection(properties) or "!" in {each.operator for each in sparql.find(path, sparql.PathOperation)}:
        raise NotExportable(name, "a property path in its query can pass through hidden facts. Spell its steps out.")
    for iri in sorted(hidden.partly - {TYPE}):
        if isinstance(path, sparql.Variable) or sparql.Iri(iri) in passed:
            if not isinstance(path, sparql.Variable | sparql.Iri) or not (
                is_named or isinstance(value, sparql.Literal)
            ):
                raise NotExportable(name, "its query can match a hidden value in a path or as `[]`. Use variables.")
            template, values = "$path != $iri || $value NOT IN ($values)", hidden.values_of(iri)
            yield sparql.expression(template, path=path, iri=sparql.Iri(iri), value=value, values=values)
    if not classes or not (isinstance(path, sparql.Variable) or sparql.Iri(TYPE) in passed):
        return
    match path:
        case sparql.Variable() | sparql.Iri() if is_named:
            template = "$path != rdf:type || $value NOT IN ($classes)"
            yield sparql.expression(template, path=path, value=value, classes=classes)
        case sparql.PathOperation("/", (sparql.Iri(first), sparql.PathOperation("*" | "+" | "?") as up)) if (
            first == TYPE and is_named and isinstance(subject, sparql.Variable)
        ):
            template = "EXISTS { $subject a ?_type . ?_type $up $value FILTER(?_type NOT IN ($classes)) }"
            yield sparql.expression(template, subject=subject, up=up, value=value, classes=classes)
        case _ if not isinstance(value, sparql.Literal):
            raise NotExportable(name, "its query can match a hidden class in a path or as `[]`. Use variables there.")
