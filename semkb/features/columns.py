"""The kind of feature that is a table's own column, and how its cells become values."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from semkb.errors import InputError, did_you_mean
from semkb.features.export import NotExportable, Slot, Value
from semkb.features.feature import Feature, FeatureContext, Kind
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import Step
from semkb.features.rows import Rows
from semkb.features.stored_column import StoredColumn, required_tables
from semkb.graph.literals import to_seconds
from semkb.graph.witness import Witnesses
from semkb.tables.cells import as_text, letter_codes, without_gaps
from semkb.tables.column_names import refuse_repeated_columns
from semkb.tables.datasets.mapping import TableMapping
from semkb.tables.datasets.minting import column_iri
from semkb.tables.datasets.records import column_properties

_ROWS_SEEN, _MOST_SPELLINGS = 100_000, 1000
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty", "timedelta64"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    "boolean": "boolean",
}
_TRUTH = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}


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
        stated = (each.property for each in column_properties(context.kb) if each.column == self.column)
        own = tuple(dict.fromkeys(stated))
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
            kind = _kind_of(without_gaps(cells, mapped.missing))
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
            return _cell_values(cells(feature.column, feature.gaps), feature.kind, feature.categories)
        codes, distinct = pd.factorize(letters(feature.column, feature.gaps, feature.position[1])[feature.position[0]])
        texts = [chr(code) if code and chr(code) not in feature.gaps else "" for code in distinct.tolist()]
        return _as_trained(texts, "category", feature.categories)[codes]

    return [values(feature) for feature in columns]


def _as_trained(texts: list[str], kind: Kind, categories: Sequence[str]) -> np.ndarray:
    """Return the texts as the training rows spelt them, and then None. `kind` is what a reader took them for.

    The code "1.10" is text beside "V2", but 1.1 in a file that happens to hold only such codes.
    """
    spelling = {text: text for text in categories}
    if categories and not spelling.keys() >= set(texts):
        known = pd.Series(categories, dtype=object)
        read = known
        if kind == "number":
            read = pd.to_numeric(known, errors="coerce")
        elif kind == "date":
            read = pd.to_datetime(known, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
        keys = pd.Series([as_text(value).strip().casefold() for value in read])
        alike = dict(zip(keys[~keys.duplicated(keep=False)], known[~keys.duplicated(keep=False)], strict=True))
        spelling = {text: alike.get(text.strip().casefold(), text) for text in texts} | spelling
    return np.array([*(spelling.get(text, text) or None for text in texts), None], dtype=object)


def _kind_of(cells: pd.Series) -> Kind:
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use its real part or its size.")
    return _KINDS.get(pd.api.types.infer_dtype(cells, skipna=True), "category")


def _cell_values(cells: pd.Series, kind: Kind, categories: Sequence[str]) -> np.ndarray:
    if kind == "category":
        holds_containers = cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore") if holds_containers else cells)
        return _as_trained([as_text(cell) for cell in distinct], _kind_of(pd.Series(distinct)), categories)[codes]
    if kind == "date":
        is_number = np.full(len(cells), cells.dtype.kind in "iuf")
        moments = pd.to_datetime(cells.mask(is_number), format="ISO8601", utc=True, errors="coerce")
        values = to_seconds(moments)
    elif cells.dtype.kind == "m":
        return (cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    elif cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    elif kind == "boolean":
        values = cells.map(lambda cell: _TRUTH.get(as_text(cell).lower(), np.nan)).to_numpy(float)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    unreadable = np.flatnonzero(np.isnan(values) & cells.notna().to_numpy() & (cells.astype(object) != ""))
    if len(unreadable):
        raise InputError(
            f"Column {str(cells.name)!r}, row {unreadable[0] + 1}: {as_text(cells.iloc[unreadable[0]])!r} is not a "
            f"{kind}, as the column's values were in training. Correct the cell or leave it empty."
        )
    return values
