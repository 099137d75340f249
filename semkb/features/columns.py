"""The kind of feature that is a table's own column."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from semkb.errors import InputError, counted, did_you_mean, some_of, warn
from semkb.features.cell_values import (
    MOST_CATEGORIES,
    ZERO_AND_ONE,
    as_trained,
    category_values,
    kind_of,
    measured_values,
    without_guesses,
)
from semkb.features.export import NotExportable, Slot, Value
from semkb.features.feature import Feature, FeatureContext
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.steps import Step
from semkb.features.rows import Rows
from semkb.features.stored_column import StoredColumn, required_tables
from semkb.graph.witness import Witnesses
from semkb.tables.categories import commonest_spellings, note_values_apart
from semkb.tables.cells import as_text, letter_codes, without_gaps
from semkb.tables.column_names import refuse_repeated_columns
from semkb.tables.columns import may_be_gap
from semkb.tables.datasets.mapping import TableMapping
from semkb.tables.datasets.minting import column_iri
from semkb.tables.datasets.records import column_properties
from semkb.tables.reading import Reading, readings_of


@dataclass(frozen=True)
class Column(Feature):
    """The column of this name in the table that the entity is a row of.

    With `position`, one letter of it: which, from 0, and of how many. `gaps` are the cells that mean no value.
    `categories` are the training spellings, by which the same values are recognised in another file.
    `decimal`, `day_first` and `missing` say how the training file was read.
    """

    column: str
    position: tuple[int, int] | None = None
    gaps: tuple[str, ...] = ()
    categories: tuple[str, ...] = field(default=(), compare=False, repr=False)
    decimal: str | None = field(default=None, compare=False, repr=False)
    day_first: bool | None = field(default=None, compare=False, repr=False)
    missing: tuple[str, ...] | None = field(default=None, compare=False, repr=False)
    reads_graph = False

    @property
    def reading(self) -> Reading:
        gap_like = tuple(filter(may_be_gap, self.categories))
        return Reading(self.decimal, self.day_first, self.missing, self.kind == "category", gap_like)

    @classmethod
    def compute(cls, features: Sequence[Self], rows: Rows, context: FeatureContext) -> list[np.ndarray]:
        arrays = column_values(rows.table, features)
        if context.warns:
            warn_of_new_categories(features, arrays)
        return arrays

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{self.decimal!r} is no decimal mark")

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


def read_columns(
    table: pd.DataFrame, mapping: TableMapping | None = None, *, quiet: bool = False
) -> dict[Column, np.ndarray]:
    """Return a feature for each column, of the kind that its values have, with those values.

    A caller that hides some columns reads `quiet`, and calls `note_categories_apart` on the others.
    """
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
    found, readings = {}, readings_of(table)
    for column, values in zip(columns, column_values(table, columns), strict=True):
        categories: Sequence[str] = ()
        if column.kind == "category":
            values, categories = _merged(values)
        elif column.kind == "number" and np.isin(values[~np.isnan(values)], (0, 1)).all():
            categories = ZERO_AND_ONE
        read = readings.get(column.column, Reading())
        missing = None if read.missing is None else tuple(read.missing)
        how: Any = {"decimal": read.decimal, "day_first": read.day_first, "missing": missing}
        found[replace(column, categories=tuple(categories), **how)] = values
    if not quiet:
        note_categories_apart(found)
    return found


def note_categories_apart(columns: Iterable[Column]) -> None:
    for column in columns:
        note_values_apart(column.categories, f"the column {column.column!r}")


def _merged(values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the values with one spelling for each category, and the commonest categories, sorted."""
    codes, texts = pd.factorize(values)
    counts = dict(zip(texts, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    spelling = commonest_spellings(counts)
    ranked = dict.fromkeys(spelling[text] for text in sorted(counts, key=counts.__getitem__, reverse=True))
    return np.array([*map(spelling.get, texts), None], dtype=object)[codes], sorted(list(ranked)[:MOST_CATEGORIES])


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

    readings = readings_of(table)

    def cells(feature: Column) -> pd.Series:
        found = without_guesses(table[names[feature.column]], readings.get(feature.column, Reading()), feature.reading)
        if feature.missing:
            found = found.mask(found.isin([cell for cell in found.unique() if as_text(cell) in feature.missing]))
        return without_gaps(found, feature.gaps)

    sequences: dict[tuple[str, tuple[str, ...], int], np.ndarray] = {}

    def values(feature: Column) -> np.ndarray:
        if feature.kind != "category":
            return measured_values(cells(feature), feature.kind, feature.categories, feature.reading)
        if feature.position is None:
            return category_values(cells(feature), feature.categories, feature.missing is None)
        position, length = feature.position
        if (key := (feature.column, feature.gaps, length)) not in sequences:
            sequences[key] = letter_codes(cells(feature), length)
        codes, distinct = pd.factorize(sequences[key][position])
        texts = [chr(code) if code and chr(code) not in feature.gaps else "" for code in distinct.tolist()]
        return as_trained(texts, feature.categories)[codes]

    return [values(feature) for feature in columns]


def warn_of_new_categories(columns: Sequence[Column], arrays: Sequence[np.ndarray]) -> None:
    """Report the values that no training row has, unless training had too many to list."""
    new = defaultdict[str, list[np.ndarray]](list)
    for column, values in zip(columns, arrays, strict=True):
        is_listed = column.kind == "category" and 0 < len(column.categories) < MOST_CATEGORIES
        if is_listed and (unseen := set(values.tolist()).difference(column.categories, [None])):
            new[column.column].append(np.array([text if text in unseen else None for text in values], dtype=object))
    for name, parts in new.items():
        cells = np.array(parts)
        texts, n_rows = sorted(set(cells.ravel()) - {None}), int(pd.notna(cells).any(axis=0).sum())
        warn(
            f"The column {name!r} has values that no training row has, in {counted(n_rows, 'row')}: "
            f"{some_of(map(repr, texts))}. Check their spelling: the model has learned nothing about them."
        )
