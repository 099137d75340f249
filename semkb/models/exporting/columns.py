"""Finds a table's columns among the facts of a stored dataset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pyoxigraph import DefaultGraph, NamedNode

from semkb.errors import InputError
from semkb.features.columns import Column, column_values
from semkb.features.paths.feature import PathFeature, Step
from semkb.features.paths.sparql import feature_pattern
from semkb.features.sources import source_of
from semkb.models.exporting.measures import aggregated
from semkb.models.exporting.syntax import Lines, NotExportable, Value, per_entity, text_term
from semkb.store import Store
from semkb.tables.cells import TRUTHS
from semkb.tables.datasets import column_properties, read_dataset
from semkb.tables.datasets.minting import column_iri


@dataclass(frozen=True)
class StoredColumn:
    """The properties that state a column's cells.

    `terms` has, for a category or a truth, the RDF terms that stand for each value. With `is_letter`, the
    property holds whole sequences, of which the column is one position.
    """

    column: Column
    properties: tuple[str, ...]
    terms: dict[Any, list[Any]] = field(default_factory=dict)
    is_letter: bool = False

    def value(self, name: str, anchor: Lines) -> Value:
        if self.column.kind in ("number", "date"):
            return aggregated(feature_pattern(self._path, anchor)[0], "max", name)
        gaps = ", ".join(
            map(text_term, dict.fromkeys(["", *self.column.gaps, *map(self._text, self.terms.get(None, ()))]))
        )
        at = self.column.position[0] + 1 if self.column.position else 0
        text = f"SUBSTR(STR(?cell), {at}, 1)" if self.is_letter else "STR(?cell)"
        lines = [
            *anchor,
            f"?entity {'|'.join(map(str, map(NamedNode, self.properties)))} ?cell .",
            f"FILTER({text} NOT IN ({gaps}))",
        ]
        if self.column.kind == "boolean":
            yes = dict.fromkeys(["true", "1", *(term.value.lower() for term in self.terms.get(1.0, ()))])
            truth = f"MAX(IF(LCASE({text}) IN ({', '.join(map(text_term, yes))}), 1, 0))"
            return Value(per_entity({name: truth}, lines), name, f"BOUND({name})")
        spellings = {self._text(term): category for category, terms in self.terms.items() if category for term in terms}
        return Value(per_entity({name: f"MIN({text})"}, lines), name, f"BOUND({name})", spellings)

    @property
    def _path(self) -> PathFeature:
        return PathFeature((Step(self.properties[0]),), "latest" if self.column.kind == "date" else "max")

    def _text(self, term: Any) -> str:
        return term.value[self.column.position[0] :][:1] if self.is_letter and self.column.position else term.value


class StoredColumns:
    """A column is taken from the store only if its facts give back every cell of the datasets that have it."""

    def __init__(self, store: Store | None) -> None:
        self.store = store
        self.described = [] if store is None else column_properties(store)
        self._tables: dict[str, pd.DataFrame] = {}
        self._found: dict[Column, StoredColumn] = {}

    def tables(self, column: str) -> list[pd.DataFrame]:
        names = [each.dataset for each in self.described if each.column == column and each.role != "target"]
        for name in names:
            if name not in self._tables and self.store is not None:
                self._tables[name] = read_dataset(self.store, name)[0]
        return [self._tables[name] for name in names]

    def table_of(self, columns: list[Column]) -> pd.DataFrame | None:
        """These columns for every entity of the datasets that have them; None if there are no columns."""
        cells = {}
        for column in columns:
            self._require(column)
            found = pd.concat([table.rename(columns=str)[column.column] for table in self.tables(column.column)])
            found = found[
                ~pd.DataFrame({"entity": found.index, "cell": found.astype(str).to_numpy()}).duplicated().to_numpy()
            ]
            if found.index.has_duplicates:
                twice = found.index[found.index.duplicated()][0]
                raise InputError(f"{twice} has several rows with different {column.column!r}. Give it one row.")
            cells[column.column] = found
        return pd.DataFrame(cells).rename_axis("entity") if cells else None

    def _require(self, column: Column) -> None:
        if not self.tables(column.column):
            raise InputError(
                f"The feature {column.name!r} is a column of a table that is not in the store, so a query cannot read "
                "it. Add the table with `kb.add_dataset` (`semkb load`), or train without that column (`exclude`)."
            )

    def __getitem__(self, column: Column) -> StoredColumn:
        if column not in self._found:
            self._require(column)
            if not (found := next(self._readings(column), None)):
                raise NotExportable(
                    column,
                    "the store's facts do not give its cells back. An entity may have several rows or values, or "
                    "a mapping may state different cells alike. Add the table with a row per entity and a property "
                    "of its own for that column, or train without it (`exclude`).",
                )
            self._found[column] = found
        return self._found[column]

    def _readings(self, column: Column) -> Iterator[StoredColumn]:
        assert self.store is not None
        tables = self.tables(column.column)
        entities = [entity for table in tables for entity in table.index]
        try:
            cells = np.concatenate([column_values(table, [column])[0] for table in tables])
        except InputError as error:
            raise NotExportable(column, f"a stored dataset has other values in that column. {error}") from None
        own = tuple(dict.fromkeys(each.property for each in self.described if each.column == column.column))
        if column.kind in ("number", "date"):
            stored = StoredColumn(column, own)
            if np.array_equal(source_of(self.store).values(entities, [stored._path])[0], cells, equal_nan=True):
                yield stored
            return
        ways = [((column_iri(column.name),), False), (own, True)] if column.position else [(own, False)]
        for properties, is_letter in [*ways, ((*own, column_iri(f"{column.column} range")), False)]:
            stored = StoredColumn(column, properties, {}, is_letter)
            if self._learn_terms(stored, entities, cells):
                yield stored

    def _learn_terms(self, stored: StoredColumn, entities: list[str], cells: np.ndarray) -> bool:
        """Fills in the terms. False if one text stands for two values, or a cell has not exactly one."""
        assert self.store is not None
        stated: dict[str, list[Any]] = {}
        for iri in stored.properties:
            for fact in self.store.oxigraph.quads_for_pattern(None, NamedNode(iri), None, DefaultGraph()):
                stated.setdefault(fact.subject.value, []).append(fact.object)  # type: ignore[union-attr]
        meanings: dict[str, Any] = {}
        for entity, cell in zip(entities, cells.tolist(), strict=True):
            terms, value = stated.get(entity, []), None if pd.isna(cell) else cell
            if len(terms) > 1 or (not terms and value is not None):
                return False
            for term in terms:
                if (text := stored._text(term)) not in meanings:
                    stored.terms.setdefault(value, []).append(term)
                if meanings.setdefault(text, value) != value:
                    return False
        return stored.column.kind != "boolean" or not any(TRUTHS.get(t.value) for t in stored.terms.get(0.0, ()))
