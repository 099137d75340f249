"""The kind of feature that matches a rule's pattern against each row's own cells."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.features.columns import Column, column_values
from semkb.features.export import NotExportable, Slot, Value
from semkb.features.feature import Feature, FeatureContext
from semkb.features.patterns.arithmetic import OPEN, YES, verdicts
from semkb.features.patterns.on_graph import GraphPattern
from semkb.features.patterns.pattern import PatternFeature, derived_facts
from semkb.features.rows import Rows
from semkb.features.stored_column import stored_tables
from semkb.graph.scales import DAY, to_datetimes
from semkb.sparql.portable import is_counted
from semkb.vocabulary import SEMKB, XSD


@dataclass(frozen=True)
class Cells:
    """A column as values of a property. `terms` pairs a category with the RDF term that it stands for, or ""."""

    column: Column
    property: str
    terms: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class RowPattern(PatternFeature):
    """A pattern over a row's cells. Where it fails and one of the cells is empty, the value is unknown."""

    cells: tuple[Cells, ...] = ()
    reads_graph = False

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        if context.warns:
            Column.compute(columns_read(features), rows, context)
        return [row_pattern_values(rows.table, feature) for feature in features]

    def check(self) -> None:
        super().check()
        for cells in self.cells:
            sparql.Iri(cells.property)

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        """Run the pattern on the dataset's facts, after checking that it finds there what it finds in the cells."""
        stored = [cells.column.stored(context) for cells in self.cells]
        pairs = reversed(list(zip(self.cells, stored, strict=True)))
        properties = {sparql.Iri(cells.property): sparql.Iri(column.properties[0]) for cells, column in pairs}
        where = sparql.renamed(sparql.Group(self.where), properties).patterns
        for table in stored_tables(context, self.cells[0].column.column) if self.cells else ():
            in_store = GraphPattern(sparql.text(where), name=self.name).values(context, list(table.index))
            if not np.array_equal(in_store == 1, row_pattern_values(table, self) == 1):
                raise NotExportable(self.name, "it matches other rows in the store's facts than in the table's cells.")
        match = self.any_match(where, slot)
        there = [column.exported(replace(slot, variable=slot.helper(str(at)))) for at, column in enumerate(stored)]
        are_filled = sparql.joined("&&", (cell.known for cell in there if cell.known), sparql.TRUE)
        known = sparql.joined("||", [is_counted(slot.variable), are_filled])
        return Value(tuple(chain(match.patterns, *(cell.patterns for cell in there))), match.term, known)


def columns_read(features: Sequence[Feature]) -> list[Column]:
    """Return the columns among the features, and those that their patterns read."""
    columns = [cell.column for each in features if isinstance(each, RowPattern) for cell in each.cells]
    return list(dict.fromkeys([*columns, *(each for each in features if isinstance(each, Column))]))


def row_pattern_values(table: pd.DataFrame, feature: RowPattern) -> np.ndarray:
    arrays = column_values(table, [each.column for each in feature.cells])
    columns = defaultdict[str, list[np.ndarray | None]](list)
    for each, array in zip(feature.cells, arrays, strict=True):
        columns[each.property].append(array if each.column.kind == "number" else None)
    found = verdicts(feature.where, list(chain(*feature.supports)), columns, len(table))
    matches, rows = (found == YES).astype(float), np.flatnonzero(found == OPEN)
    if len(rows):
        matches[rows] = _row_matches([array[rows] for array in arrays], len(rows), feature)
    has_gap = reduce(np.logical_or, map(pd.isna, arrays), np.False_)
    return np.where((matches == 0) & has_gap, np.nan, matches)


def _row_matches(arrays: list[np.ndarray], n_rows: int, feature: RowPattern) -> np.ndarray:
    """Match the pattern with the SPARQL engine, which sees each distinct row once."""
    distinct_of = np.zeros(n_rows, dtype=int)
    for array in arrays:
        distinct_of = pd.factorize(distinct_of * (n_rows + 1) + pd.factorize(array)[0] + 1)[0]
    firsts = np.unique(distinct_of, return_index=True)[1]
    arrays, subjects = [array[firsts] for array in arrays], [f"<{SEMKB}row/{number}>" for number in range(len(firsts))]
    # SPARQL cannot compare a day with a moment, so a row has only the one or the other.
    dates = (array for each, array in zip(feature.cells, arrays, strict=True) if each.column.kind == "date")
    has_time = reduce(np.logical_or, (array % DAY > 0 for array in dates), np.zeros(len(firsts), bool))
    lines = [
        f"{subject} {predicate} {term} .\n"
        for each, array in zip(feature.cells, arrays, strict=True)
        for predicate in [str(ox.NamedNode(each.property))]
        for subject, term in zip(subjects, _terms(array, each, has_time), strict=True)
        if term
    ]
    triples = "".join(lines).encode()
    return feature.matching(derived_facts(triples, feature.supports), subjects)[distinct_of]


def _terms(array: np.ndarray, cells: Cells, has_time: np.ndarray) -> list[str]:
    """Return each cell's RDF term, or "" for no value."""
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
