"""Turns what users pass as `X` into IRIs, and reports those that the graph does not know."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pyoxigraph import NamedNode

from semkb.arguments import refuse_unordered
from semkb.errors import InputError, nearest, some_of, warn
from semkb.graph.local import graph_of
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import SEMKB, expand

_NO_IRI = "(rows without an IRI)"
_SHOWN = 3


def as_entities(X: Any, prefixes: Mapping[str, str]) -> list[str | None]:
    """One IRI per row, None for an empty cell. `X` is a list, a Series, or a table of one column."""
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
    """The index of a result: that of a pandas input, else the entities."""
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
