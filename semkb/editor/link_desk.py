"""The links of a table's names, with their candidates, and the edits that settle them."""

import json
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from semkb.editor.edits import Edit, standing
from semkb.editor.wording import Wording
from semkb.errors import InputError, some_of
from semkb.graph.terms import matching_terms
from semkb.linking.catalog import Catalog
from semkb.linking.corrections import NAME, RESULTS, distinct_links
from semkb.linking.linker import DOUBTFUL, GIVEN, LINKED, NO_MATCH, Linking
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import TYPE, expand

_ORDER = (DOUBTFUL, NO_MATCH, GIVEN, LINKED)
_FACTS_SHOWN = 6


@dataclass(frozen=True)
class Line:
    """One use of a name. `cells` tell it from other uses, and `candidates` pairs IRIs with their scores."""

    name: str
    cells: dict[str, str]
    iri: str | None
    status: str
    candidates: list[tuple[str, float]]

    @property
    def key(self) -> tuple[str, str]:
        return self.name, json.dumps(self.cells, sort_keys=True, ensure_ascii=False)

    def is_open(self, settled: Container[tuple[str, ...]]) -> bool:
        return self.status in (DOUBTFUL, NO_MATCH) and self.key not in settled


class LinkDesk:
    """Lists the doubtful links first. `links` is the linker's result without the expert's edits."""

    def __init__(self, links: pd.DataFrame, store: Store, linking: Linking) -> None:
        self._store, self._language, self._hidden = store, linking.language, linking.hidden
        self.given = links[links["status"] == GIVEN].drop(columns=list(RESULTS[1:]))
        ordered = distinct_links(links).sort_values("score", kind="stable").to_dict("records")
        self.lines = sorted(map(_line, ordered), key=lambda line: _ORDER.index(line.status))

    def n_open(self, history: Sequence[Edit]) -> int:
        settled = standing(history, "link")
        return sum(line.is_open(settled) for line in self.lines)

    def described(self, iris: Sequence[str]) -> dict[str, tuple[str, str]]:
        """Return each entity's label and some facts that tell it from its namesakes, leaving out the hidden ones."""
        wording, found = Wording(self._store, self._language), {}
        for iri in iris:
            rows = self._store.local_rows("SELECT ?p ?o { $iri ?p ?o FILTER(!isBlank(?o)) } LIMIT 60", iri=f"<{iri}>")
            label = wording.label(iri)
            values = [(p.value, _text(o, wording)) for p, o in rows if not self._hidden & {p.value, o.value}]
            classes = sorted(text for p, text in values if p == TYPE and text != label)
            others = sorted(f"{wording.label(p)}: {text}" for p, text in values if p != TYPE and text != label)
            found[iri] = label, some_of(classes + others, _FACTS_SHOWN)
        return found

    def search(self, text: str) -> list[str]:
        """Return the entities that an IRI, a CURIE or a name stands for."""
        iri = expand(text.strip(), self._store.prefixes)
        if is_iri(iri) and Catalog(self._store).known([iri]):
            return [iri]
        if not (found := matching_terms(self._store, text.strip(), ("individual",))):
            raise InputError(f"Nothing in the store is called “{text}”. Try another spelling, or its IRI.")
        return found[:10]

    def settling(self, line: Line, iri: str, label: str = "") -> Edit:
        text = f"Linked “{line.name}” to {label} ({iri})" if iri else f"Left “{line.name}” unlinked"
        return Edit(text, "link", line.key, iri)


def _text(term: Any, wording: Wording) -> str:
    return term.value[:120] if hasattr(term, "datatype") else wording.label(term.value)


def _line(row: dict[Any, Any]) -> Line:
    rivals = [each.rpartition(" ") for each in row["runners_up"].split(" | ")] if pd.notna(row["runners_up"]) else []
    iri = row["iri"] if pd.notna(row["iri"]) else None
    cells = {column: text for column, text in row.items() if column not in (NAME, *RESULTS) and pd.notna(text)}
    candidates = [(iri, row["score"])] if iri else []
    return Line(row[NAME], cells, iri, row["status"], candidates + [(each, float(score)) for each, _, score in rivals])
