"""The kind of feature that is a table's own column."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from semkb.errors import InputError, did_you_mean
from semkb.features.cell_values import as_trained, cell_values, kind_of
from semkb.features.context import FeatureContext
from semkb.features.export import NotExportable, Slot, Value
from semkb.features.feature import Feature
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import Step
from semkb.features.rows import Rows
from semkb.features.stored_column import StoredColumn, required_tables
from semkb.graph.witness import Witnesses
from semkb.tables.cells import letter_codes, without_gaps
from semkb.tables.column_names import refuse_repeated_columns
from semkb.tables.datasets.mapping import TableMapping
from semkb.tables.datasets.minting import column_iri
from semkb.tables.datasets.records import column_properties

_ROWS_SEEN, _MOST_SPELLINGS = 100_000, 1000


@dataclass(frozen=True)
class Column(Feature):
    """The column of this name in the table that the entity is a row of.

    With `position`, one letter of it: which, from 0, and of how many. `gaps` are the cells that mean no value.
    `categories` are the training spellings, by which the same values are recognised in another file.
    """

    column: str
    position: tuple[int, int] | None = None
    gaps: tuple[str, ...] = ()
    categories: tuple[str, ...] = field(default=(), compare=False, repr=False)
    reads_graph = False

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        return column_values(rows.table, features)

    def check(self) -> None:
        """Any text is a sound name for a column."""

    def witnesses(self, entity: str, context: FeatureContext) -> Witnesses:
        for stored in column_properties(context.kb):
            if stored.column == self.column:
                iri = column_iri(self.name) if self.position else stored.property
                return PathFeature((Step(iri),)).witnesses(entity, context)
        return [], 0

    def exported(self, slot: Slot, context: FeatureContext) -> Value:
        return self.stored(context).exported(slot)

    def stored(self, context: FeatureContext) -> StoredColumn:
        """Find the facts of the store's datasets that give back every cell of this column."""
        return context.cached(self, lambda: self._find_stored(context))

    def _find_stored(self, context: FeatureContext) -> StoredColumn:
        tables = required_tables(context, self.column, self.name)
        try:
            cells = np.concatenate([column_values(table, [self])[0] for table in tables])
        except InputError as error:
            raise NotExportable(self.name, f"a stored dataset has other values in that column. {error}") from None
        own = tuple(
            dict.fromkeys(each.property for each in column_properties(context.kb) if each.column == self.column)
        )
        ways: list[tuple[tuple[str, ...], int | None]] = [(own, None)]
        if self.position:
            ways = [((column_iri(self.name),), None), (own, self.position[0])]
        if self.kind not in ("number", "date"):
            ways.append(((*own, column_iri(f"{self.column} range")), None))
        for properties, letter in ways:
            stored = StoredColumn(self.kind, self.gaps, properties, letter)
            if stored.gives_back(cells, [entity for table in tables for entity in table.index], context.kb):
                return stored
        raise NotExportable(
            self.name,
            "the store's facts do not give its cells back. An entity may have several rows or values, or "
            "a mapping may state different cells alike. Add the table with a row per entity and a property "
            "of its own for that column, or train without it (`exclude`).",
        )


def read_columns(table: pd.DataFrame, mapping: TableMapping | None = None) -> dict[Column, np.ndarray]:
    """Return a feature for each column, of the kind that its values have, with those values."""
    refuse_repeated_columns(table)
    columns = []
    for name, cells in table.items():
        mapped = (mapping or TableMapping()).of(str(name))
        if letters := mapped.position_names():
            columns += [
                Column(str(name), (at, len(letters)), mapped.missing, name=letter, kind="category")
                for at, letter in enumerate(letters)
            ]
        else:
            kind = kind_of(without_gaps(cells, mapped.missing))
            columns.append(Column(str(name), None, mapped.missing, name=str(name), kind=kind))
    found = {}
    for column, values in zip(columns, column_values(table, columns), strict=True):
        if column.kind == "category":
            seen = pd.unique(values[:_ROWS_SEEN])
            column = replace(column, categories=tuple(sorted(filter(None, seen[:_MOST_SPELLINGS]))))
        found[column] = values
    return found


def column_values(table: pd.DataFrame, columns: Sequence[Column]) -> list[np.ndarray]:
    if not columns:
        return []
    names = {str(name): name for name in table.columns}
    for feature in columns:
        if feature.column not in names:
            raise InputError(
                f"The model uses the column {feature.column!r}, which the table does not have."
                f"{did_you_mean(feature.column, names) or ' Pass a table with the training columns.'}"
            )

    @cache
    def cells(column: str, gaps: tuple[str, ...]) -> pd.Series:
        return without_gaps(table[names[column]], gaps)

    @cache
    def letters(column: str, gaps: tuple[str, ...], length: int) -> np.ndarray:
        return letter_codes(cells(column, gaps), length)

    def values(feature: Column) -> np.ndarray:
        if feature.position is None:
            return cell_values(cells(feature.column, feature.gaps), feature.kind, feature.categories)
        codes, distinct = pd.factorize(letters(feature.column, feature.gaps, feature.position[1])[feature.position[0]])
        texts = [chr(code) if code and chr(code) not in feature.gaps else "" for code in distinct.tolist()]
        return as_trained(texts, "category", feature.categories)[codes]

    return [values(feature) for feature in columns]
