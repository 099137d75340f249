"""Finds the terms that a mapping names, and states a table's cells and labels in them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from semkb.errors import did_you_mean
from semkb.graph.local import graph_of
from semkb.graph.names import loosely
from semkb.graph.terms import matching_terms, resolve_term
from semkb.store import Store
from semkb.tables.cells import as_range, as_text, letter_codes, without_gaps
from semkb.tables.datasets.individuals import valid_iri
from semkb.tables.datasets.mapping import ColumnMapping, Pairs, TableMapping
from semkb.tables.datasets.minting import column_iri
from semkb.vocabulary import NAMES, expand, local_name

_KINDS = ("property", "class", "individual")


def mapped_term(store: Store, name: str, kind: str) -> str:
    """Return the IRI of the property or class that a mapping names. A property unknown to the ontology is minted."""
    if iri := valid_iri(name, store.prefixes):
        return iri
    if kind == "property" and all(iri.startswith(NAMES) for iri in matching_terms(store, name, (kind,))):
        return column_iri(name)
    return resolve_term(store, name, (kind,))


def translated(cells: pd.Series, values: Pairs) -> pd.Series:
    """Replace each listed cell by what it stands for, or by a gap if that is "". Other cells stay."""
    meanings = {loosely(cell): meaning for cell, meaning in values} | dict(values)

    def meaning(cell: object) -> object:
        text = meanings.get(as_text(cell), meanings.get(loosely(as_text(cell))))
        if text and (span := as_range(text)) and span.low == span.high:
            return int(span.low) if span.low.is_integer() else span.low
        return cell if text is None else text or None

    codes, distinct = pd.factorize(cells)
    return pd.Series(np.array([*map(meaning, distinct), None], dtype=object)[codes], name=cells.name)


def mapped_columns(cells: pd.Series, mapped: ColumnMapping, iri: str) -> Iterator[tuple[str, pd.Series]]:
    """Yield each property that the column gives facts to, with its cells.

    A range is no value of the property, so it stays text under the column's own name.
    """
    cells = without_gaps(cells, mapped.missing)
    if names := mapped.position_names():
        for name, codes in zip(names, letter_codes(cells, len(names)), strict=True):
            letters = pd.Series(codes.copy().view("U1"), dtype="string", name=name)
            yield column_iri(name), translated(letters.mask(letters.isin(["", *mapped.missing])), mapped.values)
        return
    if mapped.values or (mapped.property and cells.dtype.kind == "O"):
        cells = translated(cells, mapped.values)
        spans = {cell: as_range(cell) for cell in cells.dropna().unique() if isinstance(cell, str)}
        is_range = cells.isin([cell for cell, span in spans.items() if span and span.low < span.high])
        if is_range.any():
            numbers = tuple((cell, cell) for cell, span in spans.items() if span)
            yield column_iri(f"{cells.name} range"), cells[is_range].reindex(cells.index)
            cells = translated(cells.mask(is_range), numbers)
    yield iri, cells


def mapping_typos(mapping: TableMapping, stores: Sequence[Store]) -> Iterator[str]:
    """Yield a sentence for each IRI or CURIE that no store has, though one has other terms of its namespace."""
    prefixes = {prefix: iri for store in stores[::-1] for prefix, iri in store.prefixes.items()}
    names = [mapping.rows, *(meaning for _, meaning in mapping.labels)]
    names += [name for each in mapping.columns for name in (each.property, *dict(each.values).values())]
    for name in dict.fromkeys(name for name in names if ":" in name):
        iri = expand(name, prefixes)
        if any(matching_terms(store, iri, _KINDS) for store in stores):
            continue
        namespace = iri.removesuffix(local_name(iri))
        known = (each for store in stores for kind in _KINDS for each in graph_of(store).name_index(kind).keys)
        if siblings := [local_name(each) for each in known if namespace and each.startswith(namespace)]:
            yield f"The mapping names {name}, which the ontology lacks.{did_you_mean(local_name(iri), siblings)}"
