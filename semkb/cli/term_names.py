"""Puts names in place of the IRIs in a table for people."""

import pandas as pd
import pyoxigraph as ox

from semkb.graph.terms import term_labels
from semkb.sparql.terms import is_iri
from semkb.store import Store
from semkb.vocabulary import XSD, looks_like_iri


def with_names(frame: pd.DataFrame, kb: Store | None, language: str) -> pd.DataFrame:
    """Return the table with each IRI's label, or else its end. IRIs that would share a name are told apart."""
    store = Store() if kb is None else kb
    texts = {name: column for name, column in frame.items() if column.dtype.kind == "O"}
    cells = {cell for column in texts.values() for cell in column.tolist() if isinstance(cell, str)}
    iris = [cell for cell in cells if looks_like_iri(cell) and is_iri(cell) and not _is_text(store, cell)]
    names, named = term_labels(store, ((iri, False) for iri in iris), language) if iris else {}, frame.copy()
    for name, column in texts.items():
        named[name] = pd.Series([names.get(cell, cell) for cell in column.tolist()], column.index, dtype=object)
    return named


def _is_text(store: Store, cell: str) -> bool:
    """Return whether the store has the cell as a literal, such as a home page, of which every letter matters."""
    literals = (ox.Literal(cell, datatype=ox.NamedNode(XSD + kind)) for kind in ("string", "anyURI"))
    return any(next(store.local.oxigraph.quads_for_pattern(None, None, literal), None) for literal in literals)
