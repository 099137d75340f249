"""Guesses what a user may want to predict in a store or a table."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from semkb.errors import InputError, counted, some_of
from semkb.graph.terms import term_labels
from semkb.store import Store
from semkb.store.query import frame_of
from semkb.tables.cells import as_text
from semkb.tables.datasets import column_properties
from semkb.vocabulary import is_built_in

_MOST_CLASSES, _FEWEST_PER_CLASS, _MOST_CHOICES = 20, 3, 24
_SHAPES = """SELECT ?p (COUNT(*) AS ?facts) (COUNT(DISTINCT ?s) AS ?rows) (COUNT(DISTINCT ?o) AS ?classes)
  (SUM(IF(isBlank(?s) || isBlank(?o) || (isNumeric(?o) && ?o != ROUND(?o)), 1, 0)) AS ?unfit)
  (SUM(IF(isNumeric(?o), 1, 0)) AS ?numbers) { ?s ?p ?o } GROUP BY ?p"""


@dataclass(frozen=True)
class Choice:
    """Something to predict, and the options of `semkb serve` that select it."""

    title: str
    detail: str
    options: dict[str, Any]


def likely_targets(store: Store, rows: Any, language: str) -> list[Choice]:
    """Return the table's likely label columns; without a table, the datasets' targets or else likely properties."""
    if isinstance(rows, pd.DataFrame):
        found = [
            Choice(str(name), _detail(cells.count(), map(as_text, cells.dropna().unique())), {"target": [str(name)]})
            for name, cells in reversed(list(rows.items()))
            if _is_likely(cells.count(), cells.nunique())
        ]
    else:
        found = [
            Choice(each.column, f"In the dataset {each.dataset}", {"dataset": each.dataset})
            for each in column_properties(store)
            if each.role == "target" and rows is None
        ] or _properties(store, language)
    if not found:
        raise InputError("Nothing here looks like a label. Name the column, property or class with --target.")
    return found[:_MOST_CHOICES]


def _is_likely(n_rows: int, n_classes: int) -> bool:
    return 2 <= n_classes <= min(_MOST_CLASSES, n_rows / _FEWEST_PER_CLASS)


def _detail(n_rows: int, values: Any) -> str:
    return f"{counted(n_rows, 'case')}: {some_of(sorted(values), 4)}"


def _properties(store: Store, language: str) -> list[Choice]:
    shapes: Any = frame_of(store.local_rows(_SHAPES))
    ranked = []
    for shape in shapes.itertuples():
        is_single_valued = shape.facts == shape.rows
        if is_single_valued and not shape.unfit and _is_likely(shape.rows, shape.classes) and not is_built_in(shape.p):
            # Labels usually belong to the main entities, which nothing points to, and not to their details.
            is_detail = bool(list(store.local_rows("ASK { ?s $p ?o . ?whole ?has ?s }", p=f"<{shape.p}>")))
            ranked.append((is_detail, bool(shape.numbers), -shape.rows, -shape.classes, shape.p, shape.rows))
    found = []
    for *_, iri, n_rows in sorted(ranked)[:_MOST_CHOICES]:
        values = frame_of(store.local_rows("SELECT DISTINCT ?o (isIRI(?o) AS ?named) { ?s $p ?o }", p=f"<{iri}>"))
        terms = [(iri, True), *((each, False) for each in values["o"][values["named"]])]
        labels = term_labels(store, terms, language)
        names = (labels.get(each, as_text(each)) for each in values["o"])
        found.append(Choice(labels[iri], _detail(n_rows, names), {"target": [iri]}))
    return found
