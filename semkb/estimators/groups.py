"""Finds what makes two of a model's examples the same thing: an entity, its aliases, an identifier, or equal cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.estimators.feature_set import FeatureSet
from semkb.features.columns import Column, read_columns
from semkb.features.leaks.suspects import IDENTIFIER, is_identifier, is_named_identifier
from semkb.features.paths.feature import PathFeature
from semkb.features.rows import Rows
from semkb.graph.equality import first_aliases
from semkb.graph.hidden import EXCLUDED, Hidden
from semkb.graph.index import NOWHERE, Hop
from semkb.graph.local import graph_of
from semkb.learners.sameness import Key, Sameness
from semkb.store import Store
from semkb.tables.column_names import required_column
from semkb.tables.datasets import column_properties
from semkb.tables.datasets.minting import is_minted
from semkb.vocabulary import SAME_AS, local_name

_ROWS_SEEN, _FEWEST_KEYS = 10_000, 20


def find_sameness(store: Store | None, rows: Rows, owners: Sequence[Any] | None, found: FeatureSet) -> Sameness:
    """Return what makes rows the same. `owners` has the entity, key or unlinked name that each row belongs to."""
    keys = {}
    if owners is not None:
        same = identities(store, owners, found.hidden)
        aliases = ", under any of its owl:sameAs aliases" if len(set(same)) < len(set(owners)) else ""
        keys[f"rows of one entity{aliases}"] = Key.of(same)
    if store is not None and rows.entities is not None:
        keys |= _identifying_properties(store, rows.entities, found.hidden)
    for name, cells in identifier_columns(rows.table, found.dropped).items():
        keys[f"rows with the same {name}"] = Key.of(cells)
    sameness = Sameness.of(len(rows.table), keys, found.values if _is_tabular(store, found) else {})
    if owners and not is_minted(str(owners[0])):
        return sameness
    columns = {feature.name: cells for feature, cells in found.values.items() if isinstance(feature, Column)}
    return replace(sameness, doubtful={name: Key.of(cells) for name, cells in columns.items() if _is_key(name, cells)})


def _is_key(name: str, cells: np.ndarray) -> bool:
    """Return whether a column would be an identifier by its name, were it not for its many repeats."""
    distinct = pd.unique(cells[:_ROWS_SEEN])
    return len(distinct) >= _FEWEST_KEYS and is_named_identifier(name, distinct)


def identities(store: Store | None, owners: Sequence[Any], hidden: Hidden) -> list[Any]:
    """Return the owners, with one IRI for all the aliases of an entity."""
    # Where inferred facts or `owl:sameAs` are hidden, an inferred alias may follow from the labels.
    with_inferred = SAME_AS not in hidden.properties and not hidden.inferred
    return list(owners) if store is None else first_aliases(store, owners, with_inferred)


def identifier_columns(table: pd.DataFrame, reasons: dict[str, str]) -> dict[str, np.ndarray]:
    """Return the values of the hidden columns that are identifiers, also of those that the user has excluded."""
    hidden = table[[name for name in table.columns if reasons.get(str(name)) in (IDENTIFIER, EXCLUDED)]]
    return {
        column.name: cells
        for column, cells in read_columns(hidden, quiet=True).items()
        if reasons[column.name] == IDENTIFIER or (column.kind != "date" and is_identifier(column.name, cells))
    }


def given_groups(X: Any, groups: Any) -> np.ndarray | None:
    """Return the user's group for each row. `groups` has these, or is the name of a column."""
    if isinstance(groups, str) and isinstance(X, pd.DataFrame):
        groups = X[required_column(X, groups, "groups")]
    elif groups is not None and (isinstance(groups, str) or len(groups) != len(X)):
        raise InputError(f"`groups` names a column of a table, or has a value for each of the {len(X):,} rows.")
    return None if groups is None else np.asarray(groups, dtype=object)


def _identifying_properties(store: Store, entities: list[str | None], hidden: Hidden) -> Iterator[tuple[str, Key]]:
    for iri in (iri for iri, reason in hidden.reasons if reason == IDENTIFIER and iri in hidden.properties):
        view = graph_of(store).view(entities)
        view.follow((Hop(iri),))
        ids = view.index.iri_ids(entities)
        known = np.flatnonzero(ids != NOWHERE)
        positions, values = view.index.edges(ids[known], view.index.move(iri))
        yield f"rows with the same {local_name(iri)}", Key.of(values, known[positions])


def _is_tabular(store: Store | None, found: FeatureSet) -> bool:
    """Return whether the examples are a table's rows. Other entities that merely look alike are different things."""
    stored = set() if store is None else {column.property for column in column_properties(store)}
    return any(
        isinstance(feature, Column)
        or (isinstance(feature, PathFeature) and any(step.property in stored for step in feature.steps[:1]))
        for feature in found.values
    )
