"""The data that rules are compiled against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semkb.arguments import Names, as_names
from semkb.features.columns import Column
from semkb.graph.hidden import Hidden
from semkb.store import Store
from semkb.tables.datasets.mapping import TableMapping
from semkb.tables.datasets.mapping_file import MappingLike, read_mapping
from semkb.tables.datasets.records import MAPPED_DATASET, stored_mapping


@dataclass(frozen=True)
class Data:
    """A table's columns, a graph's entities, or both. `withheld` maps the columns that no rule may read to why."""

    columns: Mapping[Column, np.ndarray] = field(default_factory=dict)
    mapping: TableMapping = field(default_factory=TableMapping)
    store: Store | None = None
    entities: Sequence[str | None] | None = None
    hidden: Hidden = field(default_factory=Hidden)
    withheld: Mapping[str, str] = field(default_factory=dict)
    language: str = "en"


def mapping_for(X: Any, store: Store | None, *given: MappingLike | None) -> TableMapping:
    """Return the first mapping that is given, or else the one that the table was stored with."""
    for each in given:
        if each is not None:
            return read_mapping(each)
    dataset = getattr(X, "attrs", {}).get(MAPPED_DATASET)
    return (stored_mapping(store, dataset) if store is not None and dataset else None) or TableMapping()


def target_names(given: Names, y: Any) -> list[str]:
    """Return the given names of the target, or else the name of the labels `y`."""
    return as_names(given) or ([y.name] if isinstance(getattr(y, "name", None), str) else [])
