"""Reads a table's column back from the facts of the stored datasets."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError
from semkb.features.export import Slot, Value, aggregated, per_entity
from semkb.features.feature import FeatureContext, Kind
from semkb.features.paths.feature import PathFeature, path_values
from semkb.features.paths.steps import Step
from semkb.graph.local import graph_of
from semkb.sparql.portable import portable_text
from semkb.store import Store
from semkb.tables.cells import TRUTHS
from semkb.tables.datasets.records import column_properties, read_dataset


@dataclass(frozen=True)
class StoredColumn:
    """The properties that state a column's cells.

    With `letter`, they hold whole sequences, of which the column is that position. `terms` has, for a category or a
    truth, the RDF terms that stand for each value.
    """

    kind: Kind
    gaps: tuple[str, ...]
    properties: tuple[str, ...]
    letter: int | None
    terms: dict[Any, list[Any]] = field(default_factory=dict)

    def exported(self, slot: Slot) -> Value:
        name, anchor = slot.variable, slot.population.anchor
        if self.kind in ("number", "date"):
            return aggregated(self._greatest.patterns(anchor)[0], "max", name)
        whole = self.letter is None
        text = sparql.expression("STR(?cell)" if whole else "SUBSTR(STR(?cell), $at, 1)", at=(self.letter or 0) + 1)
        gaps = dict.fromkeys(["", *self.gaps, *map(self._text, self.terms.get(None, ()))])
        where = anchor + sparql.patterns(
            "?entity $properties ?cell FILTER($text NOT IN ($gaps))",
            properties=sparql.PathOperation("|", tuple(map(sparql.Iri, self.properties))),
            text=text,
            gaps=map(portable_text, gaps),
        )
        known = sparql.Call("BOUND", (name,))
        if self.kind == "boolean":
            yes = dict.fromkeys(["true", "1", *(term.value.lower() for term in self.terms.get(1.0, ()))])
            truth = sparql.expression("MAX(IF(LCASE($text) IN ($yes), 1, 0))", text=text, yes=map(portable_text, yes))
            return Value(per_entity({name: truth}, where), name, known)
        spellings = {self._text(term): category for category, terms in self.terms.items() if category for term in terms}
        return Value(per_entity({name: sparql.Call("MIN", (text,))}, where), name, known, spellings)

    @property
    def _greatest(self) -> PathFeature:
        return PathFeature((Step(self.properties[0]),), "latest" if self.kind == "date" else "max")

    def _text(self, term: Any) -> str:
        return term.value if self.letter is None else term.value[self.letter : self.letter + 1]

    def gives_back(self, cells: np.ndarray, entities: list[str], store: Store) -> bool:
        """Fill in `terms`. Return False if one text stands for two values, or a cell has not exactly one."""
        if self.kind in ("number", "date"):
            return np.array_equal(path_values(graph_of(store), entities, [self._greatest])[0], cells, equal_nan=True)
        stated: dict[str, list[Any]] = {}
        for iri in self.properties:
            for fact in store.local.oxigraph.quads_for_pattern(None, ox.NamedNode(iri), None, ox.DefaultGraph()):
                stated.setdefault(fact.subject.value, []).append(fact.object)  # type: ignore[union-attr]
        meanings: dict[str, Any] = {}
        for entity, cell in zip(entities, cells.tolist(), strict=True):
            terms, value = stated.get(entity, []), None if pd.isna(cell) else cell
            if len(terms) > 1 or (not terms and value is not None):
                return False
            for term in terms:
                if (text := self._text(term)) not in meanings:
                    self.terms.setdefault(value, []).append(term)
                if meanings.setdefault(text, value) != value:
                    return False
        return self.kind != "boolean" or not any(TRUTHS.get(term.value) for term in self.terms.get(0.0, ()))


def stored_tables(context: FeatureContext, column: str) -> list[pd.DataFrame]:
    """Return the tables of the store's datasets that have this column, other than as their target."""
    described = [] if context.store is None else context.cached("columns", lambda: column_properties(context.kb))
    names = [each.dataset for each in described if each.column == column and each.role != "target"]
    return [context.cached(("dataset", name), partial(read_dataset, context.kb, name))[0] for name in names]


def required_tables(context: FeatureContext, column: str, feature_name: str) -> list[pd.DataFrame]:
    if not (tables := stored_tables(context, column)):
        raise InputError(
            f"The feature {feature_name!r} is a column of a table that is not in the store, so a query cannot read "
            "it. Add the table with `kb.add_dataset` (`semkb load`), or train without that column (`exclude`)."
        )
    return tables


def stored_cells(context: FeatureContext, column: str, feature_name: str) -> pd.Series:
    """Return the column's cell for every entity of the datasets that have it."""
    cells = pd.concat([table.rename(columns=str)[column] for table in required_tables(context, column, feature_name)])
    cells = cells[~pd.DataFrame({"entity": cells.index, "cell": cells.astype(str).to_numpy()}).duplicated().to_numpy()]
    if cells.index.has_duplicates:
        twice = cells.index[cells.index.duplicated()][0]
        raise InputError(f"{twice} has several rows with different {column!r}. Give it one row.")
    return cells
