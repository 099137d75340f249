"""Finds the labels of the rows that users pass to `fit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, warn
from semkb.estimators.graph_labels import stated_labels
from semkb.features.rows import Rows, read_rows
from semkb.graph.names import matching_terms
from semkb.store import Store
from semkb.tables.column_names import column_named, required_column


@dataclass(frozen=True)
class Examples:
    """The training rows, the names of their target, and their labels if any, which equal `distinct[codes]`."""

    rows: Rows
    targets: list[str]
    labels: np.ndarray | None
    codes: np.ndarray | None
    distinct: np.ndarray


def with_labels(
    store: Store | None, X: Any, targets: list[str], entity: str | None, inferred: bool = False
) -> tuple[Any, np.ndarray]:
    """Return the rows of `X` that have a label, and their labels from the column, property or classes in `targets`.

    Without `X`, the rows are all the entities that the graph gives a label.
    """
    if not targets:
        raise InputError(
            "A classifier requires y to be passed, but the target y is None. "
            "Pass `y`, or name a column, property or class as `target`."
        )
    is_table = isinstance(X, pd.DataFrame)
    if is_table and (store is None or column_named(X, targets[0]) is not None):
        if len(columns := {column_named(X, name) for name in targets} - {None}) > 1:
            raise InputError(
                f"The target names {len(columns)} columns, but a model learns one. Train a model for each, "
                "and name the others in `exclude` (`--exclude`)."
            )
        labels = X[required_column(X, targets[0], "labels")]
    elif store is None:
        raise InputError("Labels from a property or a class need a knowledge base. Give one as `kb`.")
    elif X is None:
        labels = stated_labels(store, targets, None, inferred)
        X = labels.index.to_numpy(object)
    else:
        entities = read_rows(store, X, entity).entities
        if is_table and (entities is None or not matching_terms(store, targets[0])):
            required_column(X, targets[0], "labels")
        labels = stated_labels(store, targets, entities, inferred)
        X = X if is_table else np.array(entities, dtype=object)
    return labelled(X, labels)


def labelled(X: Any, labels: pd.Series) -> tuple[Any, np.ndarray]:
    """Leave out, with a warning, the rows whose label is missing."""
    present = (labels.notna() & (labels.astype(str).str.strip() != "")).to_numpy()
    if not present.any():
        raise InputError(f"None of the {len(present):,} rows has a label. Check the target and the entities.")
    if not present.all():
        warn(f"{np.count_nonzero(~present):,} of {len(present):,} rows have no label and are left out.")
    values = labels[present].astype(object).infer_objects()
    if values.dtype.kind == "M":
        values = values.astype(str)
    return X[present], values.to_numpy()
