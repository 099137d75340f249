"""Refuses, or warns of, training input that cannot be what the user meant."""

from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, did_you_mean, warn
from semkb.estimators.examples import Examples
from semkb.estimators.graph_labels import refuse_several_labels
from semkb.features.columns import Column
from semkb.features.rows import Rows
from semkb.graph.names import resolve_term
from semkb.learners.labels import with_classes
from semkb.rules.conditions import Values
from semkb.rules.theory import Theory
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.tables.column_names import column_named
from semkb.tables.spellings import warn_of_alike_labels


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
    """Refuse measurements as labels, and warn of one class under two spellings."""
    distinct = pd.Series(np.ravel(np.asarray(y, dtype=object))).dropna().infer_objects()
    if distinct.dtype.kind == "f" and len(fractions := distinct[distinct != distinct.round()]):
        raise InputError(
            f"Unknown label type: continuous. The labels are numbers such as {fractions.iloc[0]:g}, and a classifier "
            "needs classes. Check the target, or cut the numbers into named ranges first."
        )
    warn_of_alike_labels(distinct)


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
