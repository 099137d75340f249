"""Sorts what users pass to `fit` and `predict` into entities, columns and labels."""

import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, SemkbWarning, did_you_mean, some_of
from semkb.features.entities import as_entities
from semkb.features.index import NOWHERE, index_of
from semkb.store import Store
from semkb.store.names import matching_terms
from semkb.workflow.graph_labels import stated_labels

ENTITY = "entity"
_WEB_ADDRESS = re.compile(r"(https?://|urn:)\S+")
_CELLS_INSPECTED = 200


@dataclass(frozen=True)
class Rows:
    """Some rows: the entity of each, if they are in a graph, and a table of their other columns."""

    entities: list[str | None] | None
    table: pd.DataFrame
    entity_column: str | None = None


def column_named(table: pd.DataFrame, name: str) -> Any:
    """The column with this name, or else the one that differs from it only in case and outer spaces."""
    exact = [column for column in table.columns if str(column) == name]
    loose = [column for column in table.columns if str(column).strip().lower() == name.strip().lower()]
    return exact[0] if exact else loose[0] if len(loose) == 1 else None


def required_column(table: pd.DataFrame, name: str, role: str) -> Any:
    if (column := column_named(table, name)) is None:
        names = [str(column) for column in table.columns]
        hint = did_you_mean(name, names) or f" Its columns are {some_of(names, 10)}."
        raise InputError(f"The table has no column {name!r} to take the {role} from.{hint}")
    return column


def read_rows(store: Store | None, X: Any, entity: str | None) -> Rows:
    """`X` is a list of entities or a table. A table's entities are in the column `entity`, or are looked for."""
    if isinstance(X, str) or not hasattr(X, "shape"):
        X = np.array([X] if isinstance(X, str) or not np.iterable(X) else list(X), dtype=object)
    if X.ndim == 1:
        if store is None:
            raise InputError("A list of entities needs a knowledge base. Give one as `kb`, or pass a table.")
        return Rows(as_entities(X, store.prefixes), pd.DataFrame(index=range(len(X))))
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects().add_prefix("x")
    if store is None:
        return Rows(None, table if entity is None else table.drop(columns=column_named(table, entity) or []))
    if table.index.name == ENTITY and (entity is None or column_named(table, entity) is None):
        # A dataset's key column stays in the table, where it is recognised as an identifier.
        return Rows(as_entities(table.index, store.prefixes), table)
    column = _entity_column(store, table) if entity is None else required_column(table, entity, "entities")
    if column is None:
        in_index = _known_share(store, table.index.to_series()) > 0.5
        return Rows(as_entities(table.index, store.prefixes) if in_index else None, table)
    return Rows(as_entities(table[column], store.prefixes), table.drop(columns=column), str(column))


def _entity_column(store: Store, table: pd.DataFrame) -> Any:
    """The column of IRIs that the graph knows, and of several such the one with the fewest repeats."""
    texts = {name: cells for name, cells in table.items() if cells.dtype.kind == "O"}
    known = [name for name, cells in texts.items() if _known_share(store, cells) > 0.5]
    if not known:
        # These lead to the report of unknown entities, with their near misses.
        known = [
            name
            for name, cells in texts.items()
            if any(_WEB_ADDRESS.match(iri or "") for iri in as_entities(cells.iloc[:1], store.prefixes))
        ]
    distinct = {name: table[name].nunique() for name in known}
    best = [name for name in known if distinct[name] == max(distinct.values())]
    if len(best) > 1:
        raise InputError(
            f"The entities could be in the columns {some_of(map(repr, best))}. Name one with `entity` (`--entity`)."
        )
    return best[0] if best else None


def _known_share(store: Store, cells: pd.Series) -> float:
    sample = cells.dropna().iloc[:: max(1, len(cells) // _CELLS_INSPECTED)]
    if sample.empty or sample.dtype.kind != "O":
        return 0
    return float(np.mean(index_of(store).iri_ids(as_entities(sample, store.prefixes)) != NOWHERE))


def with_labels(store: Store | None, X: Any, targets: list[str], entity: str | None) -> tuple[Any, np.ndarray]:
    """The rows of `X` that have a label, and their labels, from the column, property or classes in `targets`.

    Without `X`, the rows are all the entities that the graph gives a label.
    """
    if not targets:
        raise InputError("There are no labels: y is None. Pass `y`, or name a column, property or class as `target`.")
    is_table = isinstance(X, pd.DataFrame)
    if is_table and (store is None or column_named(X, targets[0]) is not None):
        labels = X[required_column(X, targets[0], "labels")]
    elif store is None:
        raise InputError("Labels from a property or a class need a knowledge base. Give one as `kb`.")
    elif X is None:
        labels = stated_labels(store, targets, None)
        X = labels.index.to_numpy(object)
    else:
        entities = read_rows(store, X, entity).entities
        if is_table and (entities is None or not matching_terms(store, targets[0])):
            required_column(X, targets[0], "labels")
        labels = stated_labels(store, targets, entities)
        X = X if is_table else np.array(entities, dtype=object)
    return labelled(X, labels)


def labelled(X: Any, labels: pd.Series) -> tuple[Any, np.ndarray]:
    """Leaves out, with a warning, the rows whose label is missing."""
    present = labels.notna().to_numpy()
    if not present.any():
        raise InputError(f"None of the {len(present):,} rows has a label. Check the target and the entities.")
    if not present.all():
        warnings.warn(
            f"{np.count_nonzero(~present):,} of {len(present):,} rows have no label and are left out.",
            SemkbWarning,
            stacklevel=3,
        )
    values = labels[present].astype(object).infer_objects()
    if values.dtype.kind == "M":
        values = values.astype(str)
    return X[present], values.to_numpy()
