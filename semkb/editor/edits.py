"""The expert's edits: a history in the store, and the relations, rules and links that it adds up to."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal

import pandas as pd
import pyoxigraph as ox

from semkb.errors import InputError
from semkb.linking.corrections import link_records
from semkb.rules.reading import parse_rules
from semkb.rules.syntax.amendments import DISABLES, EDITOR, EDITS, REPLACES
from semkb.rules.syntax.clauses import Clause
from semkb.rules.syntax.write_rdf import RdfWriter
from semkb.selection.relations import Relation, relation_records
from semkb.store import Store
from semkb.store.parsing import Statement, write_statements
from semkb.tables.datasets import dataset_names
from semkb.vocabulary import LABEL, PROV, SEMKB, TYPE, XSD

Kind = Literal["relation", "rule", "off", "link"]
_READ = """SELECT ?label ?change ?time { GRAPH $edits { ?edit semkb:position ?position ; rdfs:label ?label ;
  semkb:change ?change ; $generated_at ?time } } ORDER BY ?position"""


@dataclass(frozen=True)
class Edit:
    """Sets the value for a kind and key. A value of None takes back what earlier edits have set.

    | kind | key | value |
    | relation | subject, object | the kind and the weight, so a later relation of the two replaces an earlier |
    | rule | a number | its `name`, its `text`, and the key of the clause that it `replaces` |
    | off | a clause's key | True |
    | link | the name, and its other cells as JSON | the IRI, or "" for none |
    """

    label: str
    kind: Kind
    key: tuple[str, ...]
    value: Any
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"), compare=False)


def read_history(store: Store) -> list[Edit]:
    rows = store.local_rows(_READ, edits=f"<{EDITS}>", generated_at=f"<{PROV}generatedAtTime>")
    found = [(label.value, *json.loads(change.value), time.value) for label, change, time in rows]
    return [Edit(label, kind, tuple(key), value, time) for label, kind, key, value, time in found]


def standing(history: Sequence[Edit], kind: Kind) -> dict[tuple[str, ...], Any]:
    """Return the value that the edits have left for each key of this kind."""
    last = {edit.key: edit.value for edit in history if edit.kind == kind}
    return {key: value for key, value in last.items() if value is not None}


def own_relations(history: Sequence[Edit]) -> list[Relation]:
    return [
        Relation(one, kind, other, weight) for (one, other), (kind, weight) in standing(history, "relation").items()
    ]


def own_clause(number: str, rule: dict[str, str]) -> Clause:
    (clause,) = parse_rules(rule["text"])
    return replace(clause, name=rule["name"] or clause.name, place=f"{EDITOR}:{number}")


def own_clauses(history: Sequence[Edit]) -> dict[str, Clause]:
    """Return the expert's rules by their numbers."""
    return {number: own_clause(number, rule) for (number,), rule in standing(history, "rule").items()}


def clause_triples(clauses: Sequence[Clause]) -> bytes:
    writer = RdfWriter()
    writer.clauses(clauses, places=True)
    return writer.triples()


def settled_links(history: Sequence[Edit]) -> pd.DataFrame:
    links = standing(history, "link").items()
    return pd.DataFrame([{"name": name, **json.loads(cells), "iri": iri or None} for (name, cells), iri in links])


def write_history(store: Store, before: Sequence[Edit], after: Sequence[Edit]) -> None:
    """Store the history `after`. Refuse if another editor has changed it, so that it is no longer `before`."""
    with store.transaction():
        if read_history(store) != list(before):
            raise InputError("Another editor has changed this store. Reload the page to see that, and try again.")
        if EDITOR in dataset_names(store):
            raise InputError(f"Edits are kept under the name {EDITOR!r}, which a dataset has. Load it under another.")
        if not after:
            store.remove(EDITOR)
            return
        records = relation_records(own_relations(after), EDITOR) + _history_records(after)
        if len(links := settled_links(after)):
            records += link_records(links, EDITOR)
        store.put(EDITOR, clause_triples(list(own_clauses(after).values())), records)


def _history_records(history: Sequence[Edit]) -> bytes:
    graph = ox.NamedNode(EDITS)
    statements: list[Statement] = []
    for position, edit in enumerate(history):
        node = ox.NamedNode(f"{EDITS}/{position}")
        statements += [
            (node, TYPE, ox.NamedNode(SEMKB + "Edit")),
            (node, LABEL, ox.Literal(edit.label)),
            (node, SEMKB + "position", ox.Literal(position)),
            (node, SEMKB + "change", ox.Literal(json.dumps([edit.kind, edit.key, edit.value], ensure_ascii=False))),
            (node, PROV + "generatedAtTime", ox.Literal(edit.time, datatype=ox.NamedNode(XSD + "dateTime"))),
        ]
    replaced = filter(None, (rule["replaces"] for rule in standing(history, "rule").values()))
    statements += [(graph, REPLACES, ox.Literal(key)) for key in replaced]
    statements += [(graph, DISABLES, ox.Literal(key)) for (key,) in standing(history, "off")]
    return write_statements(statements, graph)
