"""Finds the column that a user names."""

from typing import Any

import pandas as pd

from semkb.errors import InputError, did_you_mean, some_of


def column_named(table: pd.DataFrame, name: str) -> Any:
    """The column with this name, or else the one that differs from it only in case and outer spaces."""
    name = str(name)
    exact = [column for column in table.columns if str(column) == name]
    loose = [column for column in table.columns if str(column).strip().lower() == name.strip().lower()]
    return exact[0] if exact else loose[0] if len(loose) == 1 else None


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
