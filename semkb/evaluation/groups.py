"""Finds the rows that must stay in one fold, because one of them would give another's label away."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from semkb.arguments import as_names
from semkb.errors import InputError
from semkb.estimators.classifier import SemanticClassifier
from semkb.estimators.linked import owners
from semkb.features.leaks.suspects import is_identifier
from semkb.tables.column_names import column_named, required_column
from semkb.tables.datasets.mapping import TableMapping

# With fewer distinct rows than this for each fold, repeats are normal and no sign of a copy.
_DISTINCT_PER_FOLD = 10


def row_groups(model: SemanticClassifier, X: Any, n_folds: int, groups: Any = None) -> np.ndarray:
    """Return a group number for each row. The rows of one entity or user's group share one, and so do repeats.

    `groups` has a value for each row, or is the name of a column. A fitted model tells which columns are sequences.
    """
    n_rows, entities = len(X), owners(model, X)
    keys: list[Any] = [] if entities is None else [entities]
    if isinstance(groups, str) and isinstance(X, pd.DataFrame):
        keys.append(X[required_column(X, groups, "groups")])
    elif groups is not None:
        if isinstance(groups, str) or len(groups) != n_rows:
            raise InputError(f"`groups` names a column of a table, or has a value for each of the {n_rows:,} rows.")
        keys.append(groups)
    if getattr(X, "ndim", 1) == 2 and (entities is None or model.kb is None):
        keys += _repeat_keys(pd.DataFrame(X), model, n_folds)
    rows, nodes, n_nodes = [np.zeros(0, dtype=int)], [np.zeros(0, dtype=int)], n_rows
    for key in keys:
        codes = pd.factorize(np.asarray(key, dtype=object))[0]
        rows.append(np.flatnonzero(codes >= 0))
        nodes.append(codes[rows[-1]] + n_nodes)
        n_nodes += n_rows
    ends = np.concatenate(rows), np.concatenate(nodes)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(n_nodes, n_nodes))
    return pd.factorize(connected_components(links, directed=False)[1][:n_rows])[0]


def _repeat_keys(table: pd.DataFrame, model: SemanticClassifier, n_folds: int) -> list[np.ndarray]:
    """Return a key that is equal for rows that agree in all columns that the model sees, or no key."""
    ignored = [*as_names(model.target), *as_names(model.exclude), model.entity]
    ignored += getattr(model, "hidden_", ())
    mapping, kept = getattr(model, "mapping_", TableMapping()), as_names(model.keep)
    table = table.drop(columns=[c for name in ignored if name and (c := column_named(table, name)) is not None])
    identifiers = []
    for name, cells in table.items():
        values = cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind in "iuf" else cells.to_numpy(object)
        if is_identifier(str(name), values) and not (name in kept or mapping.of(str(name)).position_names()):
            identifiers.append(name)
    if not len(table.columns.difference(identifiers)):
        return []
    hashes = pd.util.hash_pandas_object(table.drop(columns=identifiers).astype(str), index=False)
    return [hashes.to_numpy()] if hashes.nunique() >= _DISTINCT_PER_FOLD * n_folds else []
