"""Computes fitted features of every kind on any rows."""

from collections.abc import Sequence

import numpy as np

from semkb.errors import InputError, some_of, warn
from semkb.features.columns import Column, column_values
from semkb.features.entities import warn_unknown
from semkb.features.feature import Feature
from semkb.features.lookup import used_properties
from semkb.features.paths.feature import PathFeature
from semkb.features.patterns.feature import GraphPattern, RowPattern, graph_pattern_values, row_pattern_values
from semkb.features.queries.feature import QueryColumn, query_values
from semkb.features.rows import Rows
from semkb.features.sources import merged_for, source_of
from semkb.graph.hidden import Hidden
from semkb.store import Store


def reads_graph(features: Sequence[Feature]) -> bool:
    return not all(isinstance(feature, Column | RowPattern) for feature in features)


def compute(
    store: Store | None, rows: Rows, features: Sequence[Feature], hidden: Hidden, *, warn: bool = True
) -> dict[Feature, np.ndarray]:
    """Each feature's value for each row. With `warn`, says what the graph lacks."""
    columns = [feature for feature in features if isinstance(feature, Column)]
    values: dict[Feature, np.ndarray] = dict(zip(columns, column_values(rows.table, columns), strict=True))
    values |= {each: row_pattern_values(rows.table, each) for each in features if isinstance(each, RowPattern)}
    if not reads_graph(features):
        return values
    if store is None:
        raise InputError(
            "This model reads features from a graph. Give it one: `load_model(path, kb)`, or a store or "
            "RDF file after the model on the command line."
        )
    if rows.entities is None:
        raise InputError("This model reads features from a graph, but no column of the table holds entities' IRIs.")
    paths = [feature for feature in features if isinstance(feature, PathFeature)]
    answers = [feature for feature in features if isinstance(feature, QueryColumn)]
    merged = merged_for(store, paths, hidden)
    values |= zip(paths, source_of(store).values(rows.entities, merged), strict=True)
    if warn:
        warn_unknown(store, [] if rows.is_linked else rows.entities)
        _warn_of_absent_properties(store, merged)
    values |= zip(answers, query_values(store, answers, rows.entities, hidden), strict=True)
    patterns = (feature for feature in features if isinstance(feature, GraphPattern))
    return values | {pattern: graph_pattern_values(store, pattern, rows.entities) for pattern in patterns}


def _warn_of_absent_properties(store: Store, paths: list[PathFeature]) -> None:
    needed = {step.property for path in paths for step in path.steps}
    groups = {group for path in paths if path.merging for group in path.merging.properties}
    present = used_properties(store, needed.union(*groups))
    present.update(*(group for group in groups if not present.isdisjoint(group)))
    if absent := sorted(needed - present):
        warn(f"The graph has no fact with {some_of(absent, 3)}, which the model uses. Is a file not loaded?")
