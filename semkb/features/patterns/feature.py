"""The last resort for a rule's condition that is neither a column nor a path: a SPARQL pattern over `?entity`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError
from semkb.features.columns import Column, column_values
from semkb.features.feature import SECONDS_PER_DAY, Feature, Kind, to_datetimes
from semkb.features.lookup import terms_of
from semkb.features.queries.feature_query import BATCH_SIZE, entity_node
from semkb.graph.closure.engine import SUBCLASS_RULES, Closure, Inference
from semkb.graph.remote.combination import Combination
from semkb.graph.remote.parts import GIVEN
from semkb.sparql.checks import refuse_service
from semkb.sparql.functions import FUNCTIONS
from semkb.store import Store
from semkb.vocabulary import PREFIXES, SEMKB, XSD, prefix_lines

_FEW_ROWS = 2000

Strata = tuple[tuple[Inference, ...], ...]


@dataclass(frozen=True)
class _Pattern(Feature):
    """Whether the pattern matches, once the rules in `supports` have derived the facts that it reads."""

    pattern: str
    supports: Strata = ()
    kind: Kind = field(init=False, default="boolean", compare=False)


@dataclass(frozen=True)
class GraphPattern(_Pattern):
    @property
    def sparql(self) -> str:
        prologue = prefix_lines(PREFIXES)
        return f"{prologue}SELECT DISTINCT ?entity (true AS ?value) WHERE {{ {self.pattern} }}"


@dataclass(frozen=True)
class Cells:
    """A column as values of a property. `terms` pairs a category with the RDF term that it stands for, or ""."""

    column: Column
    property: str
    terms: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class RowPattern(_Pattern):
    """Matched against each row's own cells. Where it fails and one of them is empty, it is unknown."""

    cells: tuple[Cells, ...] = ()


def graph_pattern_values(store: Store, feature: GraphPattern, entities: Sequence[str | None]) -> np.ndarray:
    return _matching(facts_for(store, feature, entities), feature, [str(entity_node(each)) for each in entities])


def facts_for(store: Store, feature: GraphPattern, entities: Sequence[str | None]) -> ox.Store:
    """The facts that the pattern reads about these entities, with those that its rules derive."""

    def closed() -> ox.Store:
        return _closure(store.triples(), feature.supports)

    if isinstance(store, Combination):
        return _fetched(store, feature, entities)
    return store.cached(("derived", feature.supports), closed) if feature.supports else store.oxigraph


def _fetched(store: Combination, feature: GraphPattern, entities: Sequence[str | None]) -> ox.Store:
    if feature.supports:
        raise InputError(
            f"The condition `{feature}` reads facts that other rules derive, which needs the whole graph and cannot "
            "be done on an endpoint. State those facts in the endpoint, or load a dump of it."
        )
    query = feature.sparql.replace("WHERE {", f"WHERE {{ VALUES ?entity {{ {GIVEN} }}", 1)
    return store.facts_for(query, terms_of(entities), name=f"The condition `{feature}`")


def row_pattern_values(table: pd.DataFrame, feature: RowPattern) -> np.ndarray:
    arrays = column_values(table, [each.column for each in feature.cells])
    matches, rows = np.zeros(len(table)), np.arange(len(table))
    if len(table) > _FEW_ROWS:
        from semkb.features.patterns.arithmetic import OPEN, YES, verdicts

        columns = defaultdict[str, list[np.ndarray | None]](list)
        for each, array in zip(feature.cells, arrays, strict=True):
            columns[each.property].append(array if each.column.kind == "number" else None)
        found = verdicts(feature.pattern, list(chain(*feature.supports)), columns, len(table))
        matches, rows = (found == YES).astype(float), np.flatnonzero(found == OPEN)
    if len(rows):
        matches[rows] = _row_matches([array[rows] for array in arrays], len(rows), feature)
    has_gap = reduce(np.logical_or, map(pd.isna, arrays), np.False_)
    return np.where((matches == 0) & has_gap, np.nan, matches)


def _row_matches(arrays: list[np.ndarray], n_rows: int, feature: RowPattern) -> np.ndarray:
    """The engine sees each distinct row once."""
    distinct_of = np.zeros(n_rows, dtype=int)
    for array in arrays:
        distinct_of = pd.factorize(distinct_of * (n_rows + 1) + pd.factorize(array)[0] + 1)[0]
    firsts = np.unique(distinct_of, return_index=True)[1]
    arrays, subjects = [array[firsts] for array in arrays], [f"<{SEMKB}row/{number}>" for number in range(len(firsts))]
    # SPARQL cannot compare a day with a moment, so a row has only the one or the other.
    dates = (array for each, array in zip(feature.cells, arrays, strict=True) if each.column.kind == "date")
    has_time = reduce(np.logical_or, (array % SECONDS_PER_DAY > 0 for array in dates), np.zeros(len(firsts), bool))
    lines = [
        f"{subject} {predicate} {term} .\n"
        for each, array in zip(feature.cells, arrays, strict=True)
        for predicate in [str(ox.NamedNode(each.property))]
        for subject, term in zip(subjects, _terms(array, each, has_time), strict=True)
        if term
    ]
    triples = "".join(lines).encode()
    return _matching(_closure(triples, feature.supports), feature, subjects)[distinct_of]


def _terms(array: np.ndarray, cells: Cells, has_time: np.ndarray) -> list[str]:
    """Each cell's RDF term, or "" for no value."""
    codes, distinct = pd.factorize(array)
    if cells.column.kind == "category":
        listed = dict(cells.terms[::-1])
        terms = [listed[cell] if cell in listed else str(ox.Literal(cell)) for cell in distinct]
    elif cells.column.kind == "date":
        moments = to_datetimes(distinct).astype(str).tolist()
        terms = [f'"{moment.partition("T")[0]}"^^<{XSD}date>' for moment in moments]
        terms += [f'"{moment}"^^<{XSD}dateTime>' for moment in moments]
        codes = np.where(has_time & (codes >= 0), codes + len(distinct), codes)
    elif cells.column.kind == "boolean":
        terms = [str(ox.Literal(bool(cell))) for cell in distinct]
    else:
        terms = [str(ox.Literal(int(x) if x.is_integer() and abs(x) < 2**53 else x)) for x in distinct.tolist()]
    return np.array([*terms, ""], dtype=object)[codes].tolist()


def _closure(triples: bytes, supports: Strata) -> ox.Store:
    try:
        closure = Closure(triples)
    except SyntaxError as error:
        raise InputError(f"A rule's value is not valid RDF ({error.msg}).") from None
    # The hierarchy comes first, since a rule may negate a class whose members are stated through a subclass.
    for stratum in (SUBCLASS_RULES, *supports) if supports else ():
        closure.extend(list(stratum))
    for position in closure.undone():
        rule = [*SUBCLASS_RULES, *(rule for stratum in supports for rule in stratum)][position]
        raise InputError(
            f"The rule {rule.name!r} is in a cycle through negation: what it concludes makes a member of a "
            "superclass, which undoes it. Let its body ask for that superclass."
        )
    return closure.store


def _matching(facts: ox.Store, feature: _Pattern, nodes: list[str]) -> np.ndarray:
    template = f"SELECT DISTINCT ?entity {{ VALUES ?entity {{ %s }} {feature.pattern.replace('%', '%%')} }}"
    distinct, found = list(dict.fromkeys(nodes)), set[str]()
    for start in range(0, len(distinct), BATCH_SIZE):
        text = template % " ".join(distinct[start : start + BATCH_SIZE])
        refuse_service(text, PREFIXES, feature.name)
        try:
            solutions: Any = facts.query(text, prefixes=PREFIXES, custom_functions=FUNCTIONS)
            found.update(str(row[0]) for row in solutions)
        except (SyntaxError, RuntimeError) as error:
            raise InputError(f"The condition `{feature}` cannot be run: {str(error)[:200]}") from None
    return np.array([node in found for node in nodes], dtype=float)
