"""Links that the user has settled: a table or file of them, or a set kept in the store as RDF."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyoxigraph as ox

from semkb import sparql
from semkb.errors import InputError, some_of, warn
from semkb.linking.candidates import Row
from semkb.linking.catalog import Catalog
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.store.query import frame_of
from semkb.tables import read_table
from semkb.tables.cells import as_text
from semkb.tables.column_names import column_named
from semkb.vocabulary import LABEL, SEMKB, TYPE, expand

NAME = "name"
RESULTS = ("iri", "score", "status", "matched", "runners_up")
RDF_SUFFIXES = {".ttl": ox.RdfFormat.TURTLE, ".nt": ox.RdfFormat.N_TRIPLES}
_GRAPHS = SEMKB + "links/"
_READ = """SELECT ?name ?iri ?cells { GRAPH $graph {
  ?link a semkb:Link ; rdfs:label ?name ; semkb:otherCells ?json . BIND(STR(?json) AS ?cells)
  OPTIONAL { ?link semkb:entity ?iri } } } ORDER BY ?link"""


@dataclass(frozen=True)
class Correction:
    """Links the rows that have this name, and no cell that differs from these, to `iri`; None unlinks them."""

    name: str
    cells: tuple[tuple[str, str], ...]
    iri: str | None


def cell_texts(cells: pd.Series) -> list[str]:
    """Return each cell as text, and "" for an empty one."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iu":
        return list(map(str, cells.tolist()))
    return ["" if gap else as_text(cell).strip() for cell, gap in zip(cells.tolist(), cells.isna(), strict=True)]


def header_of(column: str) -> str:
    """Return a user's column's header in a links table, which must differ from that table's own headers."""
    return f"{column} (table)" if column.lower() in (NAME, *RESULTS) else column


def _key(text: str) -> str:
    # Written files put an apostrophe before what a spreadsheet would take for a formula.
    return text.removeprefix("'").casefold()


class Corrections:
    def __init__(self, corrections: Sequence[Correction]) -> None:
        self._by_name = defaultdict(list)
        for correction in corrections:
            self._by_name[_key(correction.name)].append(correction)

    def of(self, row: Row) -> Correction | None:
        """Return the correction that fits the row best; None if none fits, or if the best ones disagree."""
        if _key(row.name) not in self._by_name:
            return None
        cells = {header_of(column): _key(text) for column, text in row.cells}
        fitting = defaultdict(list)
        for each in self._by_name[_key(row.name)]:
            shared = [cells[column] == _key(text) for column, text in each.cells if column in cells]
            if all(shared):
                fitting[each.name == row.name, sum(shared), len(shared) - len(each.cells)].append(each)
        best = fitting[max(fitting)] if fitting else []
        return best[0] if len({each.iri for each in best}) == 1 else None


def read_corrections(
    links: Any, store: Any, name_column: str, columns: Sequence[str], targets: Sequence[str]
) -> tuple[Correction, ...]:
    """Read the lines of a links table, with their cells in those of the user's `columns` that it has."""
    place = "The links table" if isinstance(links, pd.DataFrame) else str(links)
    table = links if isinstance(links, pd.DataFrame) else _read(links, store)
    own_names = column_named(table, name_column) if header_of(name_column) == name_column else None
    names = column_named(table, NAME) if own_names is None else own_names
    iris = column_named(table, "iri")
    if names is None or iris is None:
        raise InputError(
            f"{place} needs the columns {NAME!r} and 'iri', as `semkb link` writes them, "
            f"but has {some_of(map(repr, table.columns))}."
        )
    if used := [target for target in targets if column_named(table, header_of(target)) is not None]:
        raise InputError(
            f"{place} has the target column {used[0]!r}, so the labels may have settled its links. "
            f"Link again with `--target {used[0]}`, or delete that column if they did not."
        )
    shared = {header: cell_texts(table[header]) for header in map(header_of, columns) if header in table.columns}
    found: dict[tuple[str, tuple[tuple[str, str], ...]], str | None] = {}
    for line, (name, text) in enumerate(zip(cell_texts(table[names]), cell_texts(table[iris]), strict=True)):
        iri = expand(text, store.prefixes) or None
        if iri and not is_iri(iri):
            raise InputError(f"{place}, row {line + 1}: {text!r} is not an IRI. Give one, or empty the cell.")
        cells = tuple((header, texts[line]) for header, texts in shared.items() if texts[line])
        if name and found.setdefault((name, cells), iri) != iri:
            raise InputError(
                f"{place}, row {line + 1}: {name!r} has a different link in an earlier row. "
                "Delete one, or add a column of the table that tells the two apart."
            )
    return tuple(Correction(name, cells, iri) for (name, cells), iri in found.items())


def warn_of_mistakes(corrections: Sequence[Correction], catalog: Catalog, names: Sequence[str]) -> None:
    """Warn of IRIs that the graph lacks and, unless every row has a correction, of corrections for no row."""
    iris = {each.iri for each in corrections if each.iri}
    given, used = {_key(each.name) for each in corrections}, {_key(name) for name in names if name}
    problems = {"are not in the graph": iris - catalog.known(iris), "name no row": given - used if used - given else ()}
    for problem, found in problems.items():
        if found:
            warn(f"{len(found):,} of the given links {problem}: {some_of(sorted(found), 3)}.")


def _read(links: str | PathLike[str], store: Any) -> pd.DataFrame:
    path, graph = Path(links), _GRAPHS + quote(str(links), safe="")
    if path.is_file() and path.suffix in RDF_SUFFIXES:
        store = Store()
        try:
            triples = ox.parse(path=path, format=RDF_SUFFIXES[path.suffix])
            store.put("links", b"", _records(graph, (quad.triple for quad in triples)))
        except SyntaxError as error:
            raise InputError(f"{path} is not valid RDF: {error}.") from None
    elif path.is_file():
        return read_table(path, header=True, missing=[])
    found = frame_of(store.local_rows(_READ, graph=sparql.Iri(graph)))
    if not len(found):
        raise InputError(f"{links} is neither a file of links nor a set of them in the store. `semkb link` makes both.")
    return found[[NAME, "iri"]].join(pd.DataFrame([json.loads(cells) for cells in found["cells"]]))


def link_triples(links: pd.DataFrame, name: str) -> Iterator[ox.Triple]:
    """Yield the triples of a `semkb:Link` for each distinct line of a links table."""
    others = [column for column in links.columns if column not in (NAME, *RESULTS)]
    for number, line in enumerate(distinct_links(links).to_dict("records")):
        cells = {column: as_text(line[column]) for column in others if pd.notna(line[column])}
        values: dict[str, Any] = {
            TYPE: ox.NamedNode(SEMKB + "Link"),
            LABEL: ox.Literal(as_text(line[NAME])),
            SEMKB + "otherCells": ox.Literal(json.dumps(cells, ensure_ascii=False)),
            SEMKB + "entity": ox.NamedNode(line["iri"]) if pd.notna(line["iri"]) else None,
            SEMKB + "score": ox.Literal(float(line["score"])) if "score" in line else None,
            SEMKB + "status": ox.Literal(line["status"]) if "status" in line else None,
        }
        link = ox.NamedNode(f"{_GRAPHS}{quote(name, safe='')}/{number}")
        yield from (ox.Triple(link, ox.NamedNode(iri), value) for iri, value in values.items() if value is not None)


def distinct_links(links: pd.DataFrame) -> pd.DataFrame:
    """Return one line for each name, or for each use of it that other cells tell apart."""
    return links[links[NAME].notna()].drop_duplicates([c for c in links.columns if c not in RESULTS[1:]])


def link_records(links: pd.DataFrame, name: str) -> bytes:
    return _records(_GRAPHS + quote(name, safe=""), link_triples(links, name))


def _records(graph: str, triples: Iterator[ox.Triple]) -> bytes:
    return "".join(f"{triple} <{graph}> .\n" for triple in triples).encode()
