"""Features that are a table's own columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from semkb.errors import InputError, did_you_mean
from semkb.features.feature import Feature, Kind, to_seconds

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "empty", "timedelta64"], "number"),
    **dict.fromkeys(["datetime64", "datetime", "date"], "date"),
    "boolean": "boolean",
}
_TRUTH = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}


@dataclass(frozen=True)
class Column(Feature):
    """The column of this name in the table that the entity is a row of."""

    column: str


def columns_of(table: pd.DataFrame) -> list[Column]:
    """A feature for each column, of the kind that its values have."""
    refuse_repeated_columns(table)
    return [Column(str(name), name=str(name), kind=_kind(cells)) for name, cells in table.items()]


def refuse_repeated_columns(table: pd.DataFrame) -> None:
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {repeated!r}. Rename or drop one of them.")


def column_values(table: pd.DataFrame, columns: Sequence[Column]) -> list[np.ndarray]:
    names = {str(name): name for name in table.columns}
    for feature in columns:
        if feature.column not in names:
            raise InputError(
                f"The model uses the column {feature.column!r}, which the table does not have."
                f"{did_you_mean(feature.column, names) or ' Pass a table with the training columns.'}"
            )
    return [_values(table[names[feature.column]], feature) for feature in columns]


def as_text(cell: Any) -> str:
    """One spelling for a value, so that 1, 1.0 and "1" are the same category."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)


def respelt(cells: pd.Series, categories: Iterable[str]) -> pd.Series:
    """Gives back their spelling to categories that a reader took for numbers, dates or true and false.

    The code "1.10" is text beside "V2", but 1.1 in a file that happens to hold only such codes.
    """
    texts = pd.Series(sorted(set(categories)), dtype=object)
    kind = _kind(cells)
    if kind == "category" or texts.empty:
        return cells
    read = {
        "number": lambda: pd.to_numeric(texts, errors="coerce"),
        "date": lambda: pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.tz_localize(None),
        "boolean": texts.str.lower,
    }[kind]()
    spelling = {as_text(value): text for value, text in zip(read, texts, strict=True)} | {text: text for text in texts}
    return cells.astype(object).map(lambda cell: spelling.get(as_text(cell), as_text(cell)), na_action="ignore")


def _kind(cells: pd.Series) -> Kind:
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {cells.name!r}. Use its real part or its size.")
    return _KINDS.get(pd.api.types.infer_dtype(cells, skipna=True), "category")


def _values(cells: pd.Series, feature: Column) -> np.ndarray:
    if feature.kind == "category":
        codes, distinct = pd.factorize(cells.map(str, na_action="ignore") if _holds_containers(cells) else cells)
        return np.array([*(as_text(cell) or None for cell in distinct), None], dtype=object)[codes]
    if feature.kind == "date":
        is_number = cells.dtype.kind in "iuf"
        moments = pd.to_datetime(cells.mask([is_number] * len(cells)), format="ISO8601", utc=True, errors="coerce")
        values = to_seconds(moments)
    elif cells.dtype.kind == "m":
        return (cells / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)
    elif cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    elif feature.kind == "boolean":
        values = cells.map(lambda cell: _TRUTH.get(as_text(cell).lower(), np.nan)).to_numpy(float)
    else:
        values = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    unreadable = np.flatnonzero(np.isnan(values) & cells.notna().to_numpy() & (cells.astype(object) != ""))
    if len(unreadable):
        raise InputError(
            f"Column {feature.column!r}, row {unreadable[0] + 1}: {cells.iloc[unreadable[0]]!r} is not a "
            f"{feature.kind}, as the column's values were in training. Correct the cell or leave it empty."
        )
    return values


def _holds_containers(cells: pd.Series) -> bool:
    return cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))
