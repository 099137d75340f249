"""A dataset's records: its columns, their roles and cells, and its mapping, in a named graph of its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, takewhile
from typing import Any

import pandas as pd
import pyarrow as pa
from pyoxigraph import Literal, NamedNode

from semkb.errors import InputError, StoreError, did_you_mean, some_of
from semkb.store import Store
from semkb.store.parsing import Statement, write_statements
from semkb.tables.datasets.cells import decode_cells, encode_cells
from semkb.tables.datasets.mapping import ColumnMapping, Pairs, TableMapping
from semkb.tables.datasets.minting import dataset_iri
from semkb.tables.reading import READINGS
from semkb.vocabulary import LABEL, RDF, SEMKB, TYPE

MAPPED_DATASET = "semkb_dataset"
"""The key in a table's `attrs` under which it names the dataset whose mapping applies to it."""

_PART_LENGTH = 2**21
_COLUMNS = """SELECT DISTINCT ?dataset ?position ?column ?property ?role { GRAPH ?graph {
    ?graph a semkb:Dataset ; rdfs:label ?dataset ; semkb:hasColumn ?node .
    ?node rdfs:label ?column ; semkb:position ?position ; semkb:property ?property ; semkb:role ?role
} } ORDER BY ?dataset ?position"""


@dataclass(frozen=True)
class DatasetColumn:
    """A stored dataset's column, the IRI of its cells' property, and its role: "entity", "target" or "feature"."""

    dataset: str
    column: str
    property: str
    role: str


def column_properties(store: Store) -> list[DatasetColumn]:
    """Return every column of every dataset in the store, in order."""
    rows = store.local_rows(_COLUMNS)
    return [DatasetColumn(*(row[key].value for key in ("dataset", "column", "property", "role"))) for row in rows]


def dataset_names(store: Store) -> list[str]:
    return sorted({column.dataset for column in column_properties(store)})


def write_records(table: pd.DataFrame, individuals: list[str], columns: Sequence[DatasetColumn]) -> bytes:
    """Return the N-Quads from which `read_dataset` rebuilds the table."""
    graph = NamedNode(dataset_iri(columns[0].dataset))

    def statements() -> Iterator[Statement]:
        yield graph, TYPE, NamedNode(SEMKB + "Dataset")
        yield graph, LABEL, Literal(columns[0].dataset)
        yield graph, SEMKB + "rowCount", Literal(len(table))
        yield from _json(graph, "individuals", pd.Series(individuals, dtype="string"), "The entities")
        if READINGS in table.attrs:
            yield graph, SEMKB + "readings", Literal(table.attrs[READINGS], datatype=NamedNode(RDF + "JSON"))
        yield from _json(graph, "header", table.columns, "The header")
        for position, column in enumerate(columns):
            node = _column_node(graph, position)
            yield graph, SEMKB + "hasColumn", node
            yield node, TYPE, NamedNode(SEMKB + "Column")
            yield node, LABEL, Literal(column.column)
            yield node, SEMKB + "position", Literal(position)
            yield node, SEMKB + "role", Literal(column.role)
            yield node, SEMKB + "property", NamedNode(column.property)
            yield from _json(node, "cells", table.iloc[:, position], f"Column {column.column!r}")

    return write_statements(statements(), graph)


def _column_node(graph: NamedNode, position: int) -> NamedNode:
    return NamedNode(f"{graph.value}/column/{position}")


def _part_nodes(node: NamedNode) -> Iterator[NamedNode]:
    return chain([node], (NamedNode(f"{node.value}/part/{number}") for number in count(2)))


def _json(node: NamedNode, key: str, cells: pd.Series | pd.Index, what: str) -> Iterator[Statement]:
    """State the cells as JSON, in parts if it is long: Oxigraph parses no literal over 16 MiB, escapes included."""
    try:
        text = encode_cells(cells)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{what} cannot be stored: {error.args[0]}. Convert it to text, numbers or dates, or leave it out."
        ) from error
    datatype = NamedNode(RDF + "JSON") if len(text) <= _PART_LENGTH else None
    for start, part in zip(range(0, len(text), _PART_LENGTH), _part_nodes(node), strict=False):
        yield part, SEMKB + key, Literal(text[start : start + _PART_LENGTH], datatype=datatype)


def read_dataset(store: Store, name: str) -> tuple[pd.DataFrame, pd.Series | None]:
    """Return the table as it was added, split into `X` and `y` and indexed by the rows' individuals."""
    roles = [column.role for column in column_properties(store) if column.dataset == name]
    if not roles:
        names = dataset_names(store)
        known = f" It has {some_of(map(repr, names))}." if names else " Add one with add_dataset."
        raise InputError(f"The store has no dataset called {name!r}." + (did_you_mean(name, names) or known))
    graph = NamedNode(dataset_iri(name))

    def cells(node: NamedNode, key: str) -> pd.Series:
        found = list(takewhile(bool, (_objects(store, part, key, graph) for part in _part_nodes(node))))
        try:
            return decode_cells("".join(text.value for (text,) in found))
        except (ValueError, KeyError, TypeError, OSError, pa.ArrowException) as error:
            cause = "come from two versions of it" if any(len(part) > 1 for part in found) else "are damaged"
            raise StoreError(
                f"The records of the dataset {name!r} {cause}. Remove the sources that brought it and add it again."
            ) from error

    individuals, header = cells(graph, "individuals"), cells(graph, "header")
    table = pd.DataFrame({at: cells(_column_node(graph, at), "cells") for at in range(len(roles))})
    table.columns = pd.Index(header, dtype=header.dtype)
    table.index = pd.Index(individuals.tolist(), name="entity")
    for readings in _objects(store, graph, "readings", graph):
        table.attrs[READINGS] = readings.value
    if _objects(store, graph, "mapping", graph):
        table.attrs[MAPPED_DATASET] = name
    if "target" not in roles:
        return table, None
    target = table.columns[roles.index("target")]
    return table.drop(columns=[target]), table[target]


def mapping_records(mapping: TableMapping, dataset: str) -> bytes:
    graph = NamedNode(dataset_iri(dataset))
    statements: list[Statement] = []

    def add_part(owner: NamedNode, key: str, position: int, **texts: str) -> NamedNode:
        node = NamedNode(f"{owner.value}/{key}/{position}")
        statements.extend([(owner, SEMKB + key, node), (node, SEMKB + "position", Literal(position))])
        statements.extend((node, SEMKB + name, Literal(text)) for name, text in texts.items())
        return node

    def add_pairs(owner: NamedNode, key: str, pairs: Pairs) -> None:
        for position, (cell, meaning) in enumerate(pairs):
            add_part(owner, key, position, cell=cell, means=meaning)

    root = add_part(graph, "mapping", 0, means=mapping.rows)
    statements.append((root, TYPE, NamedNode(SEMKB + "Mapping")))
    add_pairs(root, "mapsLabel", mapping.labels)
    for position, each in enumerate(mapping.columns):
        node = add_part(root, "mapsColumn", position, cell=each.column, means=each.property, spans=each.positions)
        add_pairs(node, "mapsValue", each.values)
        add_pairs(node, "mapsGap", tuple((gap, "") for gap in each.missing))
    return write_statements(statements, graph)


def _objects(store: Store, node: Any, key: str, graph: NamedNode) -> list[Any]:
    return [quad.object for quad in store.local.oxigraph.quads_for_pattern(node, NamedNode(SEMKB + key), None, graph)]


def stored_mapping(store: Store, dataset: str) -> TableMapping | None:
    """Return the mapping that the dataset was added with, if any."""
    graph = NamedNode(dataset_iri(dataset))

    def text(node: Any, key: str) -> str:
        return next((each.value for each in _objects(store, node, key, graph)), "")

    def parts(node: Any, key: str) -> list[Any]:
        return sorted(_objects(store, node, key, graph), key=lambda each: text(each, "position").zfill(12))

    def pairs(node: Any, key: str) -> Pairs:
        return tuple((text(each, "cell"), text(each, "means")) for each in parts(node, key))

    def column(node: Any) -> ColumnMapping:
        gaps = tuple(gap for gap, _ in pairs(node, "mapsGap"))
        return ColumnMapping(
            text(node, "cell"), text(node, "means"), pairs(node, "mapsValue"), text(node, "spans"), gaps
        )

    if not (roots := parts(graph, "mapping")):
        return None
    columns = tuple(map(column, parts(roots[0], "mapsColumn")))
    return TableMapping(text(roots[0], "means"), pairs(roots[0], "mapsLabel"), columns)
