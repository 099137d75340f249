"""Turns the cells of a table's column into a feature's values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from semkb.errors import InputError
from semkb.features.feature import Kind
from semkb.graph.literals import to_seconds
from semkb.tables.cells import as_text

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty", "timedelta64"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    "boolean": "boolean",
}
_TRUTH = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}


def as_trained(texts: list[str], kind: Kind, categories: Sequence[str]) -> np.ndarray:
    """Return the texts as the training rows spelt them, and then None. `kind` is what a reader took them for.

    The code "1.10" is text beside "V2", but 1.1 in a file that happens to hold only such codes.
    """
    spelling = {text: text for text in categories}
    if categories and not spelling.keys() >= set(texts):
        known = pd.Series(categories, dtype=object)
        read = known
        if kind == "number":
            read = pd.to_numeric(known, errors="coerce")
        elif kind == "date":
            read = pd.to_datetime(known, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None)
        keys = pd.Series([as_text(value).strip().casefold() for value in read])
        alike = dict(zip(keys[~keys.duplicated(keep=False)], known[~keys.duplicated(keep=False)], strict=True))
        spelling = {text: alike.get(text.strip().casefold(), text) for text in texts} | spelling
    return np.array([*(spelling.get(text, text) or None for text in texts), None], dtype=object)


def kind_of(cells: pd.Series) -> Kind:
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use its real part or its size.")
    return _KINDS.get(pd.api.types.infer_dtype(cells, skipna=True), "category")


def cell_values(cells: pd.Series, kind: Kind, categories: Sequence[str]) -> np.ndarray:
    if kind == "category":
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore") if _holds_containers(cells) else cells)
        return as_trained([as_text(cell) for cell in distinct], kind_of(pd.Series(distinct)), categories)[codes]
    if kind == "date":
        is_number = cells.dtype.kind in "iuf"
        moments = pd.to_datetime(cells.mask([is_number] * len(cells)), format="ISO8601", utc=True, errors="coerce")
        values = to_seconds(moments)
    elif cells.dtype.kind == "m":
        return (cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    elif cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    elif kind == "boolean":
        values = cells.map(lambda cell: _TRUTH.get(as_text(cell).lower(), np.nan)).to_numpy(float)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    unreadable = np.flatnonzero(np.isnan(values) & cells.notna().to_numpy() & (cells.astype(object) != ""))
    if len(unreadable):
        raise InputError(
            f"Column {str(cells.name)!r}, row {unreadable[0] + 1}: {as_text(cells.iloc[unreadable[0]])!r} is not a "
            f"{kind}, as the column's values were in training. Correct the cell or leave it empty."
        )
    return values


def _holds_containers(cells: pd.Series) -> bool:
    return cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))
