"""Finds or makes the individual that each row is about."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from typing import Any

import pandas as pd
from pyoxigraph import DefaultGraph, NamedNode

from semkb.errors import InputError, warn
from semkb.store import Store
from semkb.tables.datasets.minting import dataset_iri, key_iri, row_iris
from semkb.tables.datasets.records import DatasetColumn, column_properties
from semkb.vocabulary import expand, is_built_in

_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*://|(urn|mailto|tag|file):", re.IGNORECASE)
_KEYS_TRIED = 10
_CURIE = re.compile(r"([A-Za-z][\w.-]*)?:\S+")


def written_iri(cell: Any, prefixes: Mapping[str, str]) -> str | None:
    """Return the IRI that a cell spells, plain, in angle brackets or as a CURIE; None for any other cell."""
    if not isinstance(cell, str) or ":" not in cell:
        return None
    iri = expand(cell, prefixes)
    return iri if iri != cell.strip() or _ABSOLUTE.match(iri) else None


def iri_fault(iri: str) -> str | None:
    """Return why the text is not a valid IRI, or None if it is one."""
    try:
        NamedNode(iri)
    except ValueError as error:
        return str(error)
    return None


def valid_iri(cell: Any, prefixes: Mapping[str, str]) -> str | None:
    iri = written_iri(cell, prefixes)
    return iri if iri and not iri_fault(iri) else None


def row_individuals(column: pd.Series, dataset: str, store: Store) -> tuple[list[str], bool]:
    """Return an IRI for each cell of the entity column, and whether the cells are keys instead of IRIs."""
    cells = {
        row: cell
        for row, (cell, gap) in enumerate(zip(column.tolist(), column.isna().tolist(), strict=True))
        if not gap and str(cell).strip()
    }
    written = {row: iri for row, cell in cells.items() if (iri := written_iri(cell, store.prefixes))}

    def about(row: int) -> str:
        return f"Dataset {dataset!r}, row {row + 1} of column {column.name!r}"

    if written:
        for row, cell in cells.items():
            fault = iri_fault(written[row]) if row in written else "no scheme or known prefix"
            if fault:
                raise InputError(
                    f"{about(row)}: {cell!r} is not an IRI ({fault}), though the column holds IRIs."
                    " Write it in full, with %20 for a space, or load the file that declares its prefix."
                )
    elif cells and all(_CURIE.fullmatch(str(cell)) for cell in cells.values()):
        row, cell = next(iter(cells.items()))
        warn(
            f"{about(row)}: no loaded file declares the prefix of {cell!r}, so the column is read as keys of"
            " new individuals. For existing ones, load their file first or write IRIs in angle brackets."
        )
    elif namesake := _namesake(map(_key, islice(cells.values(), _KEYS_TRIED)), store):
        warn(
            f"Dataset {dataset!r}: column {column.name!r} holds keys, so its rows are new individuals and not"
            f" existing ones such as {namesake}. For those, write their IRIs or CURIEs."
        )
    found = written or {row: key_iri(dataset, _key(cell)) for row, cell in cells.items()}
    if len(found) == len(column):
        return list(found.values()), not written
    first = next(row for row in range(len(column)) if row not in found)
    warn(f"{about(first)} is empty. Each such row ({len(column) - len(found):,} in all) gets a new individual.")
    return [found.get(row, minted) for row, minted in enumerate(row_iris(dataset, len(column)))], not written


def note_shared_keys(store: Store, columns: Sequence[DatasetColumn], individuals: list[str]) -> None:
    """Warn if another dataset says other things under the same keys, since the two are not joined."""
    key, stored = next(each for each in columns if each.role == "entity"), column_properties(store)
    own = {each.column for each in columns if each.role == "feature"}
    for other in (each.dataset for each in stored if (each.column, each.role) == (key.column, "entity")):
        twins = (iri.replace(dataset_iri(key.dataset), dataset_iri(other), 1) for iri in individuals[:_KEYS_TRIED])
        differs = not own <= {each.column for each in stored if each.dataset == other}
        if other != key.dataset and differs and all(_is_described(iri, store) for iri in twins):
            warn(
                f"The datasets {key.dataset!r} and {other!r} have the same keys in {key.column!r}, but keys do not "
                "join datasets. To join them, write the entities as IRIs or CURIEs in both."
            )


def _is_described(iri: str, store: Store) -> bool:
    return any(store.oxigraph.quads_for_pattern(NamedNode(iri), None, None, DefaultGraph()))


def _namesake(keys: Iterable[str], store: Store) -> str | None:
    """Return an individual of the store whose local name is one of the keys, if there is one."""
    for key, namespace in product(keys, store.prefixes.values()):
        iri = namespace + key
        may_be_individual = not is_built_in(iri) and not iri_fault(iri)
        if may_be_individual and _is_described(iri, store):
            return iri
    return None


def _key(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()
