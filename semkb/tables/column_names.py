"""Finds the column that a user names."""

from typing import Any

import pandas as pd

from semkb.errors import InputError, did_you_mean, some_of
from semkb.graph.names import NameIndex


def column_named(table: pd.DataFrame, name: str) -> Any:
    """Return the column with this name, ignoring case and spacing if need be; None if there is none."""
    columns = {str(column): column for column in table.columns}
    if str(name) in columns:
        return columns[str(name)]
    found = NameIndex({text: [text] for text in columns}).find(str(name))
    if len(found) > 1:
        raise InputError(f"{name!r} could be the column {' or '.join(map(repr, found))}. Spell it as the table does.")
    return columns[found[0]] if found else None


def required_column(table: pd.DataFrame, name: str, role: str) -> Any:
    refuse_repeated_columns(table)
    if (column := column_named(table, name)) is None:
        names = [str(column) for column in table.columns]
        hint = did_you_mean(str(name), names) or f" Its columns are {some_of(names, 10)}."
        raise InputError(f"The table has no column {name!r} to take the {role} from.{hint}")
    return column


def refuse_repeated_columns(table: pd.DataFrame) -> None:
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {repeated!r}. Rename or drop one of them.")
