"""Gathers a model's features from the table, the queries and the miner, under one set of leak rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from semkb.errors import InputError, did_you_mean
from semkb.features.columns import Column, read_columns
from semkb.features.entities import warn_unknown
from semkb.features.feature import Feature, with_unique_names
from semkb.features.leaks.hiding import find_hidden
from semkb.features.leaks.suspects import COPY, IDENTIFIER, copies_label, is_identifier, text_among_numbers
from semkb.features.mining.miner import FeatureMiner
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.is_a import IsA
from semkb.features.queries.feature import QueryColumn, fit_query
from semkb.features.rows import Rows
from semkb.graph.hidden import EXCLUDED, Hidden
from semkb.graph.local import graph_of
from semkb.graph.names import NameIndex
from semkb.graph.terms import any_matching_terms, matching_terms, own_matching_terms, resolve_any_term
from semkb.store import Store
from semkb.tables.cells import warn_of_alike_labels
from semkb.tables.column_names import column_named
from semkb.tables.datasets import column_properties
from semkb.tables.datasets.mapping import TableMapping


@dataclass(frozen=True)
class Naming:
    """The user's names for the target, and for what to leave out and to keep. Each may be a column or a term."""

    target: list[str]
    exclude: list[str]
    keep: list[str]


@dataclass
class FeatureSet:
    """The training values of every feature that a learner may use, and what was kept from it."""

    values: dict[Feature, np.ndarray] = field(default_factory=dict)
    hidden: Hidden = field(default_factory=Hidden)
    dropped: dict[str, str] = field(default_factory=dict)
    """The columns left out, each with the reason."""


def gather(
    store: Store | None,
    rows: Rows,
    labels: np.ndarray | None,
    classes: np.ndarray | None,
    naming: Naming,
    queries: Sequence[Any],
    miner: FeatureMiner | None,
    language: str,
    mapping: TableMapping | None = None,
) -> FeatureSet:
    found = FeatureSet()
    cells = read_columns(rows.table, mapping)
    columns, offered = list(cells), list[tuple[Feature, np.ndarray]](cells.items())
    usable = _screened(offered, classes, naming, rows, found.dropped)
    for column in columns:
        if column.name not in found.dropped:
            warn_of_alike_labels(column.categories, column.name)
    if store is not None and rows.entities is not None:
        warn_unknown(store, [] if rows.is_linked else rows.entities, required=True)
        found.hidden = _hidden(store, rows.entities, labels, naming, found.dropped, partial(_is_column, rows))
        for query in queries:
            answers = list(zip(*fit_query(store, query, rows.entities, found.hidden, language=language), strict=True))
            offered += answers
            usable += [(column, values) for column, values in answers if not _is_excluded(column, naming)]
        if miner is not None:
            evaluate = miner.search(rows.entities, classes, found.hidden)
            mined = _beyond_the_table(miner.features_, store, columns)
            usable += zip(mined, evaluate(mined), strict=True)
    _check_names(store, naming, [feature for feature, _ in offered], rows)
    features = with_unique_names(feature for feature, _ in usable)
    found.values = {feature: values for feature, (_, values) in zip(features, usable, strict=True)}
    return found


def _screened(
    columns: list[tuple[Feature, np.ndarray]],
    classes: np.ndarray | None,
    naming: Naming,
    rows: Rows,
    dropped: dict[str, str],
) -> list[tuple[Feature, np.ndarray]]:
    target, exclude, keep = (
        {str(name if (column := column_named(rows.table, name)) is None else column) for name in names}
        for names in (naming.target, naming.exclude, naming.keep)
    )
    for column, values in columns:
        if exclude & {column.name, getattr(column, "column", None)}:
            dropped[column.name] = EXCLUDED
        elif column.name in keep:
            continue
        elif column.name in target:
            dropped[column.name] = "it is the target"
        elif classes is not None and copies_label(values, classes):
            dropped[column.name] = COPY
        elif column.kind != "date" and is_identifier(column.name, values):
            stray = text_among_numbers(values)
            dropped[column.name] = IDENTIFIER if stray is None else f"{stray!r} makes its numbers text; empty that cell"
    return [(column, values) for column, values in columns if column.name not in dropped]


def _hidden(
    store: Store,
    entities: list[str | None],
    labels: np.ndarray | None,
    naming: Naming,
    dropped: dict[str, str],
    is_column: Callable[[str], bool],
) -> Hidden:
    """A name may mean a column and a term at once, and then it means both."""

    def terms(names: list[str]) -> list[str]:
        # Only a name that is no column is looked for among the individuals, of which there may be millions.
        known = (name for name in names if (matching_terms if is_column(name) else any_matching_terms)(store, name))
        return [resolve_any_term(store, name) for name in known]

    stored = [column.property for column in column_properties(store) if column.column in dropped]
    exclude = [*terms(naming.exclude), *sorted(graph_of(store).used_properties(stored))]
    target = [iri for name in naming.target for iri in own_matching_terms(store, name)]
    return find_hidden(store, entities, labels, target=target, exclude=exclude, keep=terms(naming.keep))


def _is_column(rows: Rows, name: str) -> bool:
    return column_named(rows.table, name) is not None


def _is_excluded(column: QueryColumn, naming: Naming) -> bool:
    return any(NameIndex({"": [column.variable, column.name]}).find(name.lstrip("?")) for name in naming.exclude)


def _beyond_the_table(mined: list[PathFeature], store: Store, columns: list[Column]) -> list[PathFeature]:
    """Where the table is also in the store, its own cells serve, so that the model works on rows that are not."""
    names = {column.name for column in columns}
    stored = {column.property for column in column_properties(store) if column.column in names}
    return [
        feature
        for feature in mined
        if len(feature.steps) != 1
        or feature.steps[0].property not in stored
        or feature.steps[0].inverse
        or feature.steps[0].transitive
        or any(isinstance(test, IsA) for test in feature.steps[0].where)
    ]


def _check_names(store: Store | None, naming: Naming, offered: list[Feature], rows: Rows) -> None:
    names = {feature.name for feature in offered} | {f.variable for f in offered if isinstance(f, QueryColumn)}
    names |= {rows.entity_column or ""}
    for option, given in (("exclude", naming.exclude), ("keep", naming.keep)):
        for name in given:
            if NameIndex({each: [each] for each in names}).find(name.lstrip("?")) or _is_column(rows, name):
                continue
            hint = did_you_mean(name, names)
            if store is None or (hint and not any_matching_terms(store, name)):
                raise InputError(f"`{option}` names {name!r}, which is no column, property or class.{hint}")
            resolve_any_term(store, name)
