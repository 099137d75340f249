"""Finds the labels of the rows that users pass to `fit`, and refuses input that cannot be what they meant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, did_you_mean, warn
from semkb.estimators.graph_labels import refuse_several_labels, stated_labels
from semkb.features.columns import Column
from semkb.features.rows import Rows, read_rows
from semkb.graph.terms import matching_terms, resolve_term
from semkb.learners.labels import with_classes
from semkb.rules.conditions import Values
from semkb.rules.theory import Theory
from semkb.store import Store
from semkb.tables.cells import as_text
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


def check_graph(kb: Any) -> None:
    if not isinstance(kb, Store | None):
        raise InputError(f"`kb` must be a KnowledgeBase, an Endpoint or None, not {type(kb).__name__}.")


def check_target(kb: Store | None, targets: list[str], rows: Rows, y: Any) -> None:
    """Refuse or warn of a target that names nothing, since a mistyped one would leave the real one visible."""
    for name in targets:
        is_column = column_named(rows.table, name) is not None or name == getattr(y, "name", None)
        if is_column:
            continue
        if kb is not None and rows.entities is not None:
            resolve_term(kb, name)
        elif hint := did_you_mean(name, map(str, rows.table.columns)):
            warn(f"The target {name!r} is no column of the table, so it hides none.{hint}")


def check_examples(rows: Rows, labels: np.ndarray, has_queries: bool) -> None:
    if len(labels) != len(rows.table):
        raise InputError(f"There are {len(rows.table):,} rows but {len(labels):,} labels. Give one label per row.")
    if not len(labels):
        raise InputError("There are no examples to learn from.")
    if rows.entities is None and has_queries:
        raise InputError("Feature queries need a knowledge base, and a column of its entities' IRIs.")


def warn_of_idle_graph(kb: Store | None, rows: Rows) -> None:
    if rows.entities is None and kb is not None:
        warn(
            "No column holds IRIs that the graph knows, so only the table's own columns are used. "
            "Name the column with `entity` (`--entity`) to see what is wrong with it."
        )


def check_labels(y: Any) -> None:
    """Refuse measurements as labels."""
    distinct = pd.Series(np.ravel(np.asarray(y, dtype=object))).dropna().infer_objects()
    if distinct.dtype.kind == "f" and len(fractions := distinct[distinct != distinct.round()]):
        raise InputError(
            f"Unknown label type: continuous. The labels are numbers such as {fractions.iloc[0]:g}, and a classifier "
            "needs classes. Check the target, or cut the numbers into named ranges first."
        )


def check_classes(examples: Examples, theory: Theory, values: Values) -> None:
    """Refuse a single class, and an entity with several labels where no column tells its rows apart."""
    if examples.labels is None:
        return
    if len(classes := with_classes(examples.distinct, theory.labels)) < 2:
        raise InputError(
            f"All {len(examples.labels):,} examples have one class, {as_text(classes[0])}. "
            "A classifier needs examples of at least two, or rules for another."
        )
    if examples.rows.entities is not None and not any(isinstance(feature, Column) for feature in values):
        refuse_several_labels(examples.rows.entities, examples.labels)
