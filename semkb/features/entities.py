"""Turns what users pass as `X` into IRIs, and reports those that the graph does not know."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from semkb.arguments import refuse_unordered
from semkb.errors import InputError, nearest, some_of, warn
from semkb.features.lookup import are_known
from semkb.graph.index import index_of
from semkb.graph.remote.combination import Combination
from semkb.store import Store
from semkb.vocabulary import expand, local_name

_NO_IRI = "(rows without an IRI)"
_SHOWN = 3
_MOST_COMPARED = 200_000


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
    absent = np.flatnonzero(~are_known(store, entities))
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
    """Looks first for the same local name in another namespace, then for a slip in the same namespace."""
    if isinstance(store, Combination):
        return iri
    index = index_of(store)
    known = index.terms[slice(*index.iri_range)]
    name = local_name(iri)
    endings = [f"{mark}{spelling}>" for mark in "#/:" for spelling in {name, unquote(name)}]
    near = pa.concat_arrays([known.filter(pc.ends_with(known, end, ignore_case=True)) for end in endings])
    if not len(near):
        near = known.filter(pc.starts_with(known, "<" + iri[: iri.rfind(name)]))
    candidates = [term[1:-1] for term in near[:_MOST_COMPARED].to_pylist()]
    # A shared namespace would make any two names look alike.
    shared = len(os.path.commonprefix([iri, *candidates]))  # noqa: RUF071
    best = nearest(iri[shared:], (candidate[shared:] for candidate in candidates), 1)
    if best:
        return f"{iri} (did you mean {iri[:shared]}{best[0]}?)"
    return f"{iri} (did you mean {candidates[0]}?)" if len(candidates) == 1 else iri
