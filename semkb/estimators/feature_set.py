"""Gathers a model's features from the table, the queries and the miner, under one set of leak rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semkb.errors import InputError, did_you_mean
from semkb.features.columns import Column, note_categories_apart, read_columns
from semkb.features.feature import Feature, with_unique_names
from semkb.features.leaks.hiding import find_hidden
from semkb.features.leaks.label_names import NAMES_LABEL, LabelNames
from semkb.features.leaks.mentions import label_names
from semkb.features.leaks.suspects import COPY, IDENTIFIER, copies_label, is_identifier, text_among_numbers
from semkb.features.mining.miner import FeatureMiner
from semkb.features.paths.feature import PathFeature
from semkb.features.paths.is_a import IsA
from semkb.features.queries.feature import QueryColumn, fit_query
from semkb.features.rows import Rows, warn_unknown
from semkb.graph.hidden import EXCLUDED, Hidden
from semkb.graph.names import NameIndex
from semkb.graph.terms import any_matching_terms, matching_terms, own_matching_terms, resolve_any_term
from semkb.store import Store
from semkb.tables.column_names import column_named
from semkb.tables.datasets import column_properties
from semkb.tables.datasets.mapping import TableMapping
from semkb.tables.datasets.minting import event_link


@dataclass(frozen=True)
class Naming:
    """The user's names for the target, and for what to leave out and to keep. Each may be a column or a term."""

    target: list[str]
    exclude: list[str]
    keep: list[str]


@dataclass
class FeatureSet:
    """The training values of every feature that a learner may use, and what was hidden from the learner."""

    values: dict[Feature, np.ndarray]
    hidden: Hidden
    dropped: dict[str, str]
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
    columns = read_columns(rows.table, mapping, quiet=True)
    names = label_names(store, labels) if labels is not None and columns else None
    dropped, hidden = _dropped_columns(columns, classes, names, naming, rows), Hidden()
    note_categories_apart(column for column in columns if column.name not in dropped)
    offered: list[Feature] = list(columns)
    usable: list[tuple[Feature, np.ndarray]] = []
    for column, values in columns.items():
        if column.name not in dropped:
            usable.append((column, values))
    if store is not None and rows.entities is not None:
        warn_unknown(store, [] if rows.is_linked else rows.entities, required=True)
        hidden = _hidden(store, rows, labels, naming, dropped)
        for query in queries:
            answers = list(zip(*fit_query(store, query, rows.entities, hidden, language=language), strict=True))
            offered += [column for column, _ in answers]
            usable += [(column, values) for column, values in answers if not _is_excluded(column, naming)]
        if miner is not None:
            evaluate = miner.search(rows.entities, classes, hidden)
            mined = _beyond_the_table(miner.features_, store, list(columns))
            usable += zip(mined, evaluate(mined), strict=True)
    _check_names(store, naming, offered, rows)
    features = with_unique_names(feature for feature, _ in usable)
    return FeatureSet(dict(zip(features, (values for _, values in usable), strict=True)), hidden, dropped)


def _dropped_columns(
    columns: dict[Column, np.ndarray], classes: np.ndarray | None, names: LabelNames | None, naming: Naming, rows: Rows
) -> dict[str, str]:
    """Return the columns that a learner must not see, each with the reason."""
    dropped = {}
    target, exclude, keep = (
        {str(name if (column := column_named(rows.table, name)) is None else column) for name in given}
        for given in (naming.target, naming.exclude, naming.keep)
    )
    for column, values in columns.items():
        if exclude & {column.name, column.column}:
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
        elif names and names.are_restated_by(values):
            dropped[column.name] = NAMES_LABEL
    return dropped


def _hidden(store: Store, rows: Rows, labels: np.ndarray | None, naming: Naming, dropped: dict[str, str]) -> Hidden:
    """Return what to hide in the graph. A name that means both a column and a term applies to both."""

    def is_term(name: str) -> bool:
        # Only a name that is no column is looked for among the individuals, of which there may be millions.
        return bool(matching_terms(store, name) if _is_column(rows, name) else any_matching_terms(store, name))

    def terms(names: list[str]) -> list[str]:
        return [resolve_any_term(store, name) for name in names if is_term(name)]

    target = [iri for name in naming.target for iri in own_matching_terms(store, name)]
    exclude, keep = terms(naming.exclude), terms(naming.keep)
    return find_hidden(store, rows.entities or [], labels, target=target, exclude=exclude, keep=keep, dropped=dropped)


def _is_column(rows: Rows, name: str) -> bool:
    return column_named(rows.table, name) is not None


def _is_excluded(column: QueryColumn, naming: Naming) -> bool:
    return any(NameIndex({"": [column.variable, column.name]}).find(name.lstrip("?")) for name in naming.exclude)


def _beyond_the_table(mined: list[PathFeature], store: Store, columns: list[Column]) -> list[PathFeature]:
    """Drop the mined features that repeat a stored column, so that the model also works on rows not in the store."""
    names = {column.name for column in columns}
    stored = {column.property for column in column_properties(store) if column.column in names}
    described = [column for column in column_properties(store) if column.role == "feature"]
    others = {column.dataset for column in described if column.column not in names}
    own_rows = {event_link(column.dataset) for column in described if column.dataset not in others}
    mined = [feature for feature in mined if not any(step.property in own_rows for step in feature.steps[:1])]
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
            if _is_column(rows, name) or NameIndex({each: [each] for each in names}).find(name.lstrip("?")):
                continue
            hint = did_you_mean(name, names)
            if store is None or (hint and not any_matching_terms(store, name)):
                raise InputError(f"`{option}` names {name!r}, which is no column, property or class.{hint}")
            resolve_any_term(store, name)
