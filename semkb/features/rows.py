"""Sorts what users pass as `X` into entities and columns."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from semkb.arguments import refuse_unordered
from semkb.errors import InputError, some_of
from semkb.features.entities import as_entities
from semkb.graph.local import graph_of
from semkb.store import Store
from semkb.tables.column_names import column_named, refuse_repeated_columns, required_column

ENTITY = "entity"
_WEB_ADDRESS = re.compile(r"(https?://|urn:)\S+")
_CELLS_INSPECTED = 200


@dataclass(frozen=True)
class Rows:
    """Some rows: the entity of each, if they are in a graph, and a table of their other columns."""

    entities: list[str | None] | None
    table: pd.DataFrame
    entity_column: str | None = None
    keys: list[Any] | None = None
    """Without a graph, the cells of the entity column."""
    is_linked: bool = False
    """Whether a linker found the entities, and so has reported the rows without one."""

    @property
    def width(self) -> int:
        """The columns of the table as it was given; none for a list of entities."""
        return self.table.shape[1] + (self.entity_column is not None)

    @property
    def iris(self) -> list[str | None]:
        """The entities, for a feature that cannot do without them."""
        if self.entities is None:
            raise InputError("This model reads features from a graph, but no column of the table holds entities' IRIs.")
        return self.entities

    @property
    def names(self) -> list[Any] | None:
        """For each row, the entity or the key that says whom it is about."""
        return self.entities or self.keys


def read_rows(store: Store | None, X: Any, entity: str | None) -> Rows:
    """`X` is a list of entities or a table. A table's entities are in the column `entity`, or are looked for."""
    refuse_unordered(X)
    if isinstance(X, dict) and not issparse(X):
        raise InputError("`X` is a list of entities or a table, not a dict. Pass `pd.DataFrame(X)`, or `list(X)`.")
    if issparse(X):
        raise InputError("A sparse matrix is not supported. Pass `X.toarray()`, or a DataFrame.")
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    elif isinstance(X, str) or not hasattr(X, "shape"):
        X = np.array([X] if isinstance(X, str) or not np.iterable(X) else list(X), dtype=object)
    if X.ndim == 1:
        if store is None:
            raise InputError(
                "A list of entities needs a knowledge base: give one as `kb`. Reshape your data if it is a table."
            )
        return Rows(as_entities(X, store.prefixes), _no_columns(len(X)))
    if not isinstance(X, pd.DataFrame) and not X.shape[1]:
        raise InputError(f"The array has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects().add_prefix("x")
    refuse_repeated_columns(table)
    if store is None:
        if entity is None:
            return Rows(None, table)
        column = required_column(table, entity, "entities")
        keys = [None if pd.isna(cell) else cell for cell in table[column].tolist()]
        return Rows(None, table.drop(columns=column), str(column), keys)
    if table.index.name == ENTITY and (entity is None or column_named(table, entity) is None):
        # A dataset's key column stays in the table, where it is recognised as an identifier.
        return Rows(as_entities(table.index, store.prefixes), table)
    column = _entity_column(store, table) if entity is None else required_column(table, entity, "entities")
    if column is None:
        in_index = _known_share(store, table.index.to_series()) > 0.5
        return Rows(as_entities(table.index, store.prefixes) if in_index else None, table)
    return Rows(as_entities(table[column], store.prefixes), table.drop(columns=column), str(column))


@lru_cache(maxsize=8)
def _no_columns(n_rows: int) -> pd.DataFrame:
    """Shared, since making a table takes as long as predicting for one entity."""
    return pd.DataFrame(index=range(n_rows))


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
    return float(np.mean(graph_of(store).known(as_entities(sample, store.prefixes))))
