"""Turns a table into individuals."""

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd
from pyoxigraph import Literal

from semkb.errors import InputError, did_you_mean, some_of, warn
from semkb.progress import report
from semkb.store import Store
from semkb.store.files import COMPRESSIONS
from semkb.tables import read_table
from semkb.tables.datasets.events import Events
from semkb.tables.datasets.facts import column_facts
from semkb.tables.datasets.individuals import note_shared_keys, row_individuals
from semkb.tables.datasets.mapped_facts import mapped_columns, mapped_term, mapping_typos
from semkb.tables.datasets.mapping import ColumnMapping, TableMapping
from semkb.tables.datasets.mapping_file import MappingLike, read_mapping
from semkb.tables.datasets.minting import COLUMNS, column_iri, is_minted, row_iris
from semkb.tables.datasets.properties import PropertyValues, column_property, matching_properties
from semkb.tables.datasets.records import DatasetColumn, mapping_records, write_records
from semkb.vocabulary import LABEL, TYPE

type Table = pd.DataFrame | str | os.PathLike[str]


def add_dataset(
    store: Store, table: Table, name: str | None, entity: Hashable, target: Hashable, mapping: MappingLike | None
) -> str:
    """Put a table in the store, in place of any dataset of that name, and return the name."""
    frame, name = _named_frame(table, name)
    if entity is not None and entity not in frame.columns and entity in frame.index.names:
        frame = frame.reset_index(entity)
    roles = _roles(frame, name, entity, target)
    if entity is None:
        individuals, keyed = row_iris(name, len(frame)), False
    else:
        individuals, keyed = row_individuals(frame.iloc[:, roles.index("entity")], name, store)
    meant = TableMapping() if mapping is None else read_mapping(mapping)
    meant.check([str(column) for column in frame.columns])
    for typo in mapping_typos(meant, [store]):
        warn(typo)
    columns = [
        DatasetColumn(name, text, _property(store, meant.of(text), role, keyed), role)
        for text, role in zip(map(str, frame.columns), roles, strict=True)
    ]
    if keyed and individuals:
        note_shared_keys(store, columns, individuals)
    records = write_records(frame, individuals, columns)
    if mapping is not None:
        records += mapping_records(meant, name)

    subjects, facts = np.array([f"<{iri}>" for iri in individuals], dtype=object), []
    events = Events(name, subjects) if len(set(individuals)) < len(individuals) else None
    if events:
        facts.append(events.links())
    if meant.rows:
        facts.append("".join(subjects + f" <{TYPE}> <{mapped_term(store, meant.rows, 'class')}> .\n").encode())
    for position, column in enumerate(columns):
        report(f"Adding {name}", position, len(columns))
        if column.role == "entity" and not keyed:
            continue
        mapped, *further = meant.entries(column.column)
        if column.role == "target" and PropertyValues(store, column.property).are_individuals:
            mapped = replace(mapped, values=mapped.values or meant.labels)
        stated = list(mapped_columns(frame.iloc[:, position], mapped, column.property))
        for each in further:
            stated += mapped_columns(frame.iloc[:, position], each, mapped_term(store, each.property, "property"))
        for iri, cells in stated:
            values = PropertyValues(store, iri)
            owners = events.subjects(cells, values) if events and column.role == "feature" else [subjects]
            try:
                facts += [column_facts(each, cells, values) for each in owners]
            except UnicodeError as error:
                raise InputError(
                    f"Column {column.column!r} holds text that is not valid Unicode. Read it with the right encoding."
                ) from error
            if is_minted(iri):
                facts.append(f"<{iri}> <{LABEL}> {Literal(unquote(iri.removeprefix(COLUMNS)))} .\n".encode())
    store.put_quads(name, b"".join([*facts, records]))
    return name


def _named_frame(table: Table, name: str | None) -> tuple[pd.DataFrame, str]:
    if isinstance(table, str | os.PathLike):
        path = Path(table)
        stem = Path(path.stem).stem if path.suffix.lower() in COMPRESSIONS else path.stem
        table, name = read_table(table), stem if name is None else name
    elif not isinstance(table, pd.DataFrame):
        raise InputError(f"A dataset is a DataFrame or the path of a table, not a {type(table).__name__}.")
    if not isinstance(name, str) or not name.strip():
        raise InputError('The dataset needs a name, by which to get it back: pass name="patients" or the like.')
    return table, name


def _roles(frame: pd.DataFrame, name: str, entity: Hashable | None, target: Hashable | None) -> list[str]:
    texts = pd.Index([str(column) for column in frame.columns])
    if frame.columns.nlevels > 1 or texts.empty:
        raise InputError(f"Dataset {name!r} needs at least one column, and a single row of column names.")
    if texts.has_duplicates:
        raise InputError(f"Dataset {name!r} has two columns called {texts[texts.duplicated()][0]!r}. Rename one.")
    roles = ["feature"] * len(texts)
    for role, wanted in (("entity", entity), ("target", target)):
        if wanted is None:
            continue
        if str(wanted) not in texts:
            hint = did_you_mean(str(wanted), texts) or f" It has {some_of(map(repr, texts), 10)}."
            raise InputError(f"Dataset {name!r} has no column {wanted!r} to be its {role}.{hint}")
        position = texts.get_loc(str(wanted))
        if roles[position] != "feature":
            raise InputError(f"Column {wanted!r} cannot be both the entity and the target. Choose two columns.")
        roles[position] = role
    return roles


def _property(store: Store, mapped: ColumnMapping, role: str, keyed: bool) -> str:
    column = mapped.column
    if mapped.property:
        return mapped_term(store, mapped.property, "property")
    # An entity column called "patient" names the row. It is not the link `ex:patient`, which the leak rules
    # would then hide as an identifier.
    if role == "entity" and (
        not keyed or any(PropertyValues(store, iri).are_individuals for iri in matching_properties(store, column))
    ):
        return column_iri(column)
    return column_property(store, column)
