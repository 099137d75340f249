"""The SPARQL that gives each kind of feature its value."""

from dataclasses import replace

import numpy as np
import pandas as pd

from semkb.features.columns import Column
from semkb.features.feature import Feature
from semkb.features.paths.feature import IsA, PathFeature
from semkb.features.patterns.feature import GraphPattern, RowPattern, graph_pattern_values, row_pattern_values
from semkb.features.queries.feature import QueryColumn
from semkb.features.sources import merged_for
from semkb.graph.hidden import Hidden
from semkb.models.exporting.columns import StoredColumns
from semkb.models.exporting.joins import without_exists
from semkb.models.exporting.measures import aggregated, any_match, distinct_count, rounded_sum
from semkb.models.exporting.paths import path_pattern
from semkb.models.exporting.portable import portable
from semkb.models.exporting.syntax import NotExportable, Population, Value, chain, is_counted
from semkb.sparql.functions import FUNCTIONS
from semkb.store import Store
from semkb.vocabulary import PREFIXES

# Holds the place of the entities, whose pattern may be the user's and must stay as it is.
_ANCHOR = "# the entities"


class ValueWriter:
    def __init__(self, store: Store | None, population: Population, hidden: Hidden) -> None:
        self.store, self.population, self.hidden = store, population, hidden
        self.columns = StoredColumns(store)

    def value(self, feature: Feature, name: str, *, is_compared: bool = True) -> Value:
        """`name` is the variable to use, and the start of any others."""
        if isinstance(feature, PathFeature):
            return self._path(feature, name, is_compared)
        if isinstance(feature, Column):
            return self.columns[feature].value(name, self.population.anchor)
        if isinstance(feature, QueryColumn):
            from semkb.models.exporting.subqueries import query_value

            return query_value(feature, name, self.population, self.hidden)
        if isinstance(feature, GraphPattern):
            self._check_derived(feature)
            return self._matches(feature, feature.pattern, name)
        assert isinstance(feature, RowPattern)
        return self._row_pattern(feature, name)

    def _path(self, feature: PathFeature, name: str, is_compared: bool) -> Value:
        if self.store is not None:
            (feature,) = merged_for(self.store, [feature], self.hidden)
        binds_entity = all(isinstance(test, IsA) for test in feature.start) and not feature.merging
        lines, last = path_pattern(feature, [_ANCHOR] * (self.population.narrows or not binds_entity))
        lines = [
            line.replace(_ANCHOR, self.population.select) if line.strip() == _ANCHOR else line
            for line in without_exists(portable(lines, name), name)
        ]
        if feature.aggregate == "exists":
            return any_match(lines, name)
        if feature.aggregate == "count":
            return distinct_count(lines, last, name)
        is_rounded = is_compared and feature.aggregate in ("sum", "mean")
        return (rounded_sum if is_rounded else aggregated)(lines, feature.aggregate, name)

    def _matches(self, feature: Feature, pattern: str, name: str) -> Value:
        if used := [function.value for function in FUNCTIONS if str(function) in pattern]:
            raise NotExportable(feature, f"it calls {used[0]}, which SPARQL 1.1 lacks. Leave that rule out.")
        return any_match([self.population.select, *portable([pattern], name)], name)

    def _check_derived(self, feature: GraphPattern) -> None:
        """A query cannot run rules to their end, so the store must hold what they derive."""
        if not feature.supports:
            return
        if self.store is not None:
            rows = self.store.oxigraph.query(f"SELECT ?entity {{ {self.population.select} }}", prefixes=PREFIXES)
            entities = [row[0].value for row in rows]  # type: ignore[union-attr]
            derived, stated = (
                graph_pattern_values(self.store, each, entities) for each in (feature, replace(feature, supports=()))
            )
            if self.store.n_inferred is not None and np.array_equal(derived, stated):
                return
        raise NotExportable(
            feature,
            "it reads facts that other rules derive, and the store lacks them. Load the rules into the store and "
            "run `kb.reason()` (`semkb reason`) first.",
        )

    def _row_pattern(self, feature: RowPattern, name: str) -> Value:
        """The pattern runs on the dataset's facts, if it finds there what it finds in the cells."""
        pattern, stored = feature.pattern, [self.columns[cells.column] for cells in feature.cells]
        for cells, column in zip(feature.cells, stored, strict=True):
            pattern = pattern.replace(f"<{cells.property}>", f"<{column.properties[0]}>")
        tables: list[pd.DataFrame] = self.columns.tables(feature.cells[0].column.column) if feature.cells else []
        for table in tables:
            assert self.store is not None
            in_store = graph_pattern_values(self.store, GraphPattern(pattern, name=feature.name), list(table.index))
            if not np.array_equal(in_store == 1, row_pattern_values(table, feature) == 1):
                raise NotExportable(feature, "it matches other rows in the store's facts than in the table's cells.")
        match = self._matches(feature, pattern, name)
        cells_there = [column.value(f"{name}_{at}", self.population.anchor) for at, column in enumerate(stored)]
        known = f"({is_counted(name)} || {chain('&&', [each.known for each in cells_there], 'true')})"
        return Value([*match.lines, *(line for each in cells_there for line in each.lines)], match.term, known)
