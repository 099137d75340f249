"""Relations between features: read from tables and RDF, and kept in the store."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from typing import Any
from urllib.parse import quote

import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError, SemkbWarning, did_you_mean
from semkb.graph.names import loosely
from semkb.store import Store
from semkb.store.parsing import Statement, write_statements
from semkb.tables import read_table
from semkb.tables.datasets.records import dataset_names
from semkb.vocabulary import SEMKB, TYPE

DEPENDS, INDEPENDENT, REDUNDANT = KINDS = ("dependsOn", "independentOf", "redundantWith")
_SPELLINGS = {loosely(kind): kind for kind in KINDS} | {
    "depends": DEPENDS,
    "independent": INDEPENDENT,
    "redundant": REDUNDANT,
}
_WEIGHED = "?node semkb:from ?subject ; semkb:relation ?kind ; semkb:to ?object OPTIONAL { ?node semkb:weight ?weight }"


@dataclass(frozen=True)
class Relation:
    """`subject` and `object` each name a feature, the target, a term of the ontology, or any concept between them.

    A weight of 0 cancels a relation that the rules, the ontology or an earlier source give.
    """

    subject: str
    kind: str
    object: str
    weight: float = 1.0

    @classmethod
    def checked(
        cls, subject: Any, kind: Any, object_: Any, weight: Any = None, *, place: str = "A relation"
    ) -> Relation:
        """Make a relation from what a user wrote, or refuse it."""
        if any(pd.isna(cell) or not str(cell).strip() for cell in (subject, kind, object_)):
            raise InputError(f"{place} lacks a feature or its relation. Write, for example: area, dependsOn, radius")
        if (known := _kind(kind)) is None:
            raise InputError(f"{place}: {kind!r} is none of {', '.join(KINDS)}.{did_you_mean(str(kind), KINDS)}")
        number = 1.0 if pd.isna(weight) else float(pd.to_numeric(weight, errors="coerce"))
        if not isfinite(number) or number < 0 or (number > 1 and known != DEPENDS):
            raise InputError(
                f"{place}: the weight {weight!r} must be a number from 0{'' if known == DEPENDS else ' to 1'}."
            )
        return cls(str(subject).strip(), known, str(object_).strip(), number)


def _kind(text: Any) -> str | None:
    return _SPELLINGS.get(loosely(str(text).removeprefix(SEMKB).removeprefix("semkb:")))


def table_relations(table: pd.DataFrame | str | os.PathLike[str]) -> list[Relation]:
    """Read a table with three or four columns: a feature, a relation, a feature, and a weight."""
    place = "The relations" if isinstance(table, pd.DataFrame) else os.fspath(table)
    with warnings.catch_warnings():
        # That would be the header above the weights, which are checked below.
        warnings.filterwarnings("ignore", ".* is not a number, so the whole column", SemkbWarning)
        cells = table if isinstance(table, pd.DataFrame) else read_table(table, header=False).dropna(axis=1, how="all")
    if not 3 <= cells.shape[1] <= 4:
        raise InputError(
            f"{place}: expected the columns feature, relation, feature and perhaps weight, not {cells.shape[1]}."
        )
    relations = []
    for number, (subject, kind, object_, *rest) in enumerate(cells.itertuples(index=False), 1):
        is_header = number == 1 and cells is not table and not _kind(kind) and not did_you_mean(str(kind), KINDS)
        if not is_header:
            # Under a header the weights are text, which may have a decimal comma.
            weights = [str(cell).replace(",", ".") for cell in rest if not pd.isna(cell)]
            relations.append(Relation.checked(subject, kind, object_, *weights, place=f"{place}, row {number}"))
    return relations


def stored_relations(store: Store) -> list[Relation]:
    """Return the relations among the facts, followed by those that `store_relations` has written."""

    def found(template: str) -> Iterator[Relation]:
        where = sparql.patterns(
            template, kinds=[f"<{SEMKB}{kind}>" for kind in KINDS], weighed=sparql.patterns(_WEIGHED)
        )
        query = "SELECT ?subject ?kind ?object ?weight { $where } ORDER BY ?subject ?kind ?object ?weight"
        for row in store.local_rows(query, where=where):
            yield Relation.checked(*(term and term.value for term in row), place=f"The relation of {row[0].value}")

    stated = "VALUES ?kind { $kinds } LATERAL { ?subject ?kind ?object }"
    return [*found(stated), *found("$weighed"), *found("GRAPH ?graph { $weighed }")]


def store_relations(store: Store, relations: Iterable[Relation], name: str = "relations") -> None:
    """Keep relations in the store's records, in place of any earlier ones of that name."""
    if name in dataset_names(store):
        raise InputError(f"The store has a dataset named {name!r}. Give the relations another `name`.")
    store.put(name, b"", relation_records(relations, name))


def relation_records(relations: Iterable[Relation], name: str) -> bytes:
    graph = ox.NamedNode(f"{SEMKB}relations/{quote(name, safe='')}")
    statements: list[Statement] = []
    for position, relation in enumerate(relations):
        node = ox.NamedNode(f"{graph.value}/{position}")
        statements += [
            (node, TYPE, ox.NamedNode(SEMKB + "Relation")),
            (node, SEMKB + "relation", ox.NamedNode(SEMKB + relation.kind)),
            (node, SEMKB + "from", ox.Literal(relation.subject)),
            (node, SEMKB + "to", ox.Literal(relation.object)),
            (node, SEMKB + "weight", ox.Literal(float(relation.weight))),
        ]
    return write_statements(statements, graph)
