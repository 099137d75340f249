"""Writes a column's cells as N-Triples."""

import datetime
import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pyoxigraph import Literal

from semkb.errors import InputError, some_of, warn
from semkb.store.parsing import MAX_TERM_BYTES
from semkb.tables.cells import TRUTHS
from semkb.tables.datasets.individuals import valid_iri, written_iri
from semkb.tables.datasets.minting import is_minted
from semkb.tables.datasets.properties import PropertyValues
from semkb.vocabulary import XSD


def column_facts(subjects: np.ndarray, column: pd.Series, values: PropertyValues) -> bytes:
    """Return a triple for each cell that is not a gap, or for each item if a cell is a list."""
    cells = column.reset_index(drop=True)
    if cells.dtype == object:
        cells = cells.explode().dropna()
        # Equal cells are not merged here, since hashing would confuse True with 1.
        codes, distinct = np.arange(len(cells)), cells.tolist()
    else:
        cells = cells.dropna()
        codes, uniques = pd.factorize(cells)
        distinct = list(uniques.to_numpy() if cells.dtype == np.float32 else uniques.tolist())
    endings = np.array([f" <{values.iri}> {term} .\n" for term in _terms(distinct, values, column.name)], object)
    if any(len(ending.encode()) >= MAX_TERM_BYTES for ending in endings if 4 * len(ending) >= MAX_TERM_BYTES):
        raise InputError(f"Column {column.name!r} has a cell of over 16 MiB. Shorten it, or leave the column out.")
    return "".join(subjects[cells.index] + endings[codes]).encode()


def _terms(cells: list[Any], values: PropertyValues, column: Any) -> list[str]:
    if values.are_individuals:
        return _individuals(cells, values, column)
    if is_minted(values.iri) and all(valid_iri(cell, {}) for cell in cells):
        return [f"<{written_iri(cell, {})}>" for cell in cells]
    datatype = values.datatype or ("date" if all(map(_is_whole_day, cells)) else None)
    return [_literal(cell, datatype) for cell in cells]


def _is_whole_day(cell: Any) -> bool:
    return isinstance(cell, datetime.datetime) and cell.isoformat().endswith("T00:00:00")


def _individuals(cells: list[Any], values: PropertyValues, column: Any) -> list[str]:
    found = {text: values.individuals_named(text) for text in dict.fromkeys(map(str, cells))}
    for text, iris in found.items():
        if len(iris) > 1:
            raise InputError(
                f"{text!r} in column {column!r} could be {some_of(iris)}. Write the IRI or CURIE of the one you mean."
            )
    if unknown := [repr(text) for text, iris in found.items() if not iris]:
        warn(
            f"Column {column!r} is the object property {values.iri}, but the store has no individual called"
            f" {some_of(unknown)}. Those cells are stated as plain values."
        )
    return [f"<{found[str(cell)][0]}>" if found[str(cell)] else _literal(cell, None) for cell in cells]


def _literal(cell: Any, declared: str | None) -> str:
    text, datatype = _spelling(_as_declared(cell, declared))
    return f'"{text}"^^<{XSD}{datatype}>' if datatype else str(Literal(text))


def _as_declared(cell: Any, datatype: str | None) -> Any:
    """Convert the cell to the ontology's datatype if nothing is lost, so that it equals the same value from a file."""
    match datatype, cell:
        case None, _:
            return cell
        case "string", _:
            return _spelling(cell)[0]
        case "boolean", _:
            return TRUTHS.get(str(cell).lower(), cell)
        case "date", _ if _is_whole_day(cell):
            return cell.date()
        case "double", int() if abs(cell) < 2**53:
            return float(cell)
        case "decimal", int() | float() if math.isfinite(cell) and not isinstance(cell, bool):
            return Decimal(str(cell))
        case str(), float() if datatype.lower().endswith(("integer", "int", "long", "short", "byte")):
            return int(cell) if cell.is_integer() else cell
    return cell


def _spelling(cell: Any) -> tuple[str, str | None]:
    """Return the text of a value and the local name of its XSD type."""
    match cell:
        case str():
            return str(cell), None
        case bool() | np.bool_():
            return str(cell).lower(), "boolean"
        case datetime.timedelta() | np.timedelta64():
            seconds = pd.Timedelta(cell).total_seconds()
            return f"{'-' if seconds < 0 else ''}PT{abs(seconds):f}S", "dayTimeDuration"
        case int() | np.integer():
            return str(cell), "integer"
        case float() | np.floating():
            return str(cell).replace("inf", "INF").replace("nan", "NaN"), "double"
        case Decimal():
            return (f"{cell:f}", "decimal") if cell.is_finite() else _spelling(float(cell))
        case datetime.datetime() | np.datetime64():
            return pd.Timestamp(cell).isoformat(), "dateTime"
        case datetime.date() | datetime.time():
            return cell.isoformat(), "date" if isinstance(cell, datetime.date) else "time"
        case bytes():
            return cell.hex().upper(), "hexBinary"
    return str(cell), None
