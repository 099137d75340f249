"""Refuses, or warns of, training input that cannot be what the user meant."""

from typing import Any

import numpy as np

from semkb.errors import InputError, did_you_mean, warn
from semkb.features.rows import Rows
from semkb.graph.names import resolve_term
from semkb.store import Store
from semkb.tables.cells import as_text
from semkb.tables.column_names import column_named


def check_target(kb: Store | None, targets: list[str], rows: Rows, y: Any) -> None:
    """A mistyped target would hide nothing."""
    for name in targets:
        is_column = column_named(rows.table, name) is not None or name == getattr(y, "name", None)
        if is_column:
            continue
        if kb is not None and rows.entities is not None:
            resolve_term(kb, name)
        elif hint := did_you_mean(name, map(str, rows.table.columns)):
            warn(f"The target {name!r} is no column of the table, so it hides none.{hint}")


def check_examples(kb: Store | None, rows: Rows, labels: np.ndarray, has_queries: bool) -> None:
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


def check_classes(classes: np.ndarray, n_rows: int) -> None:
    if len(classes) < 2:
        raise InputError(
            f"All {n_rows:,} examples have one class, {as_text(classes[0])}. "
            "A classifier needs examples of at least two, or rules for another."
        )
