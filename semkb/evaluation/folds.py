"""Splits rows into stratified folds, keeping together those that would give each other away."""

from collections.abc import Iterator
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

Split = tuple[np.ndarray, np.ndarray]
# Where rows have fewer forms than this many for each fold, to repeat is normal, and no sign of a copy.
_FORMS_PER_FOLD = 10


def row_groups(model: SemanticClassifier, X: Any, n_folds: int, groups: Any = None) -> np.ndarray:
    """A number for each row, shared by the rows of one entity, of one of the user's groups, and by repeats.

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
        keys += _forms(pd.DataFrame(X), model, n_folds)
    rows, nodes, n_nodes = [np.zeros(0, dtype=int)], [np.zeros(0, dtype=int)], n_rows
    for key in keys:
        codes = pd.factorize(np.asarray(key, dtype=object))[0]
        rows.append(np.flatnonzero(codes >= 0))
        nodes.append(codes[rows[-1]] + n_nodes)
        n_nodes += n_rows
    ends = np.concatenate(rows), np.concatenate(nodes)
    links = coo_array((np.ones(len(ends[0])), ends), shape=(n_nodes, n_nodes))
    return pd.factorize(connected_components(links, directed=False)[1][:n_rows])[0]


def _forms(table: pd.DataFrame, model: SemanticClassifier, n_folds: int) -> list[np.ndarray]:
    """What tells repeated rows, which may differ in the columns that the model does not see."""
    ignored = [*as_names(model.target), *as_names(model.exclude), model.entity]
    ignored += getattr(model, "hidden_", ())
    mapping, kept = getattr(model, "mapping_", TableMapping()), as_names(model.keep)
    table = table.drop(
        columns=[column for name in ignored if name and (column := column_named(table, name)) is not None]
    )
    named = [
        name
        for name, cells in table.items()
        if is_identifier(
            str(name), cells.to_numpy(float, na_value=np.nan) if cells.dtype.kind in "iuf" else cells.to_numpy(object)
        )
        and not (name in kept or mapping.of(str(name)).position_names())
    ]
    if not len(table.columns.difference(named)):
        return []
    forms = pd.util.hash_pandas_object(table.drop(columns=named).astype(str), index=False)
    return [forms.to_numpy()] if forms.nunique() >= _FORMS_PER_FOLD * n_folds else []


def stratified_folds(classes: np.ndarray, groups: np.ndarray, n_folds: int, seed: int) -> Iterator[Split]:
    """Each group goes, largest first, to the fold that has least of its class. There may be fewer folds than asked."""
    firsts, sizes = np.unique(groups, return_index=True, return_counts=True)[1:]
    order = np.random.RandomState(seed).permutation(len(firsts))
    order = order[np.lexsort((classes[firsts][order], -sizes[order]))]
    held, fold_of = np.zeros((classes.max() + 1, min(n_folds, len(firsts)))), np.zeros(len(firsts), dtype=int)
    for group in order.tolist():
        own = held[classes[firsts[group]]]
        fold_of[group] = np.argmin(own * len(classes) + held.sum(axis=0))
        own[fold_of[group]] += sizes[group]
    for fold in np.unique(fold_of):
        yield np.flatnonzero(fold_of[groups] != fold), np.flatnonzero(fold_of[groups] == fold)
