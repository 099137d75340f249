"""Sorts what users pass as `X` into entities and columns, and reports the entities that the graph does not know."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from pyoxigraph import NamedNode
from scipy.sparse import issparse

from semkb.arguments import refuse_unordered
from semkb.errors import InputError, nearest, some_of, warn
from semkb.graph.local import graph_of
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.tables.column_names import column_named, refuse_repeated_columns, required_column
from semkb.vocabulary import SEMKB, expand

ENTITY = "entity"
_WEB_ADDRESS = re.compile(r"(https?://|urn:)\S+")
_CELLS_INSPECTED = 200
_NO_IRI = "(rows without an IRI)"
_SHOWN = 3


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
    """Read a list of entities or a table. A table's entities are in the column `entity`, or are looked for."""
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
    """Return an empty table. It is shared, since making one takes as long as predicting for one entity."""
    return pd.DataFrame(index=range(n_rows))


def _entity_column(store: Store, table: pd.DataFrame) -> Any:
    """Return the column of IRIs that the graph knows, and of several such the one with the fewest repeats."""
    texts = {name: cells for name, cells in table.items() if cells.dtype.kind == "O"}
    known = [name for name, cells in texts.items() if _known_share(store, cells) > 0.5]
    if not known:
        # These lead to the report of unknown entities, with their near misses.
        firsts = {name: as_entities(cells.iloc[:1], store.prefixes) for name, cells in texts.items()}
        known = [name for name, iris in firsts.items() if any(_WEB_ADDRESS.match(iri or "") for iri in iris)]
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


def as_entities(X: Any, prefixes: Mapping[str, str]) -> list[str | None]:
    """Return one IRI per row, None for an empty cell. `X` is a list, a Series, or a table of one column."""
    refuse_unordered(X)
    if isinstance(X, str | NamedNode):
        X = [X]
    if isinstance(X, pd.DataFrame) and X.shape[1] != 1 and X.index.name == "entity":
        X = X.index
    cells = np.asarray(X if hasattr(X, "shape") else list(X), dtype=object)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise InputError(
            f"Expected one entity per row, but the input has shape {cells.shape}. Pass the column of IRIs alone, "
            "or use SemanticClassifier, which takes a whole table."
        )
    return [
        None if missing else expand(_text(cell), prefixes) or None
        for cell, missing in zip(cells.tolist(), pd.isna(cells).tolist(), strict=True)
    ]


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    return cell.value if isinstance(cell, NamedNode) else str(getattr(cell, "iri", cell))


def row_index(X: Any, entities: Sequence[str | None]) -> pd.Index:
    """Return the index of a result: that of a pandas input, else the entities."""
    return X.index if isinstance(X, pd.Series | pd.DataFrame) else pd.Index(entities, name="entity")


def warn_unknown(store: Store, entities: Sequence[str | None], *, required: bool = False) -> list[str]:
    """Warn about the entities that occur in no fact, and return them. If `required`, some must be known."""
    absent = np.flatnonzero(~graph_of(store).known(entities))
    unknown = list(dict.fromkeys(entities[row] or _NO_IRI for row in absent.tolist()))
    if unknown:
        examples = some_of([*(with_near_miss(store, iri) for iri in unknown[:_SHOWN]), *unknown[_SHOWN:]], _SHOWN)
        if required and len(absent) == len(entities):
            raise InputError(
                f"The graph knows none of the {len(entities):,} entities: {examples}. "
                "Give full IRIs, or CURIEs with a prefix from the loaded files, and check that the data is loaded."
            )
        warn(
            f"The graph does not know {len(absent):,} of {len(entities):,} entities, which are treated as "
            f"having no facts: {examples}."
        )
    return unknown


def with_near_miss(store: Store, iri: str) -> str:
    """Return the IRI for a message, with a known one that it may be a typo for."""
    candidates = graph_of(store).similar_iris(iri)
    # A shared namespace would make any two names look alike.
    shared = len(os.path.commonprefix([iri, *candidates]))  # noqa: RUF071
    best = nearest(iri[shared:], (candidate[shared:] for candidate in candidates), 1)
    if best:
        return f"{iri} (did you mean {iri[:shared]}{best[0]}?)"
    return f"{iri} (did you mean {candidates[0]}?)" if len(candidates) == 1 else iri


def entity_node(entity: str | None) -> NamedNode:
    """Return the entity's IRI for a query; for text that is no IRI, one that no graph knows."""
    return NamedNode(entity if entity and is_iri(entity) else SEMKB + "nobody")
