"""Remembers how a file's columns were read, so that a later file is read the same way.

A table carries this in its `attrs`, as JSON text, which pandas copies at no cost and can write to Parquet.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

READINGS, _LEFT_OUT = "semkb_readings", "semkb_rows_left_out"


@dataclass(frozen=True)
class Reading:
    """How one column's cells become values. None means that nothing settled it."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: Sequence[str] | None = None
    """The texts that the user gave as gaps, in place of the usual ones."""
    is_text: bool = False
    gap_like: Sequence[str] = ()
    """The values of a text column that could be taken for gaps, such as `NA` for North America."""
    guessed: Sequence[str] = ()
    """The cells that the file left open: numbers such as `1,250`, or an `NA` that is the column's only gap."""


def readings_text(readings: Mapping[str, Reading]) -> str:
    return json.dumps({name: vars(reading) for name, reading in readings.items()})


def readings_of(table: Any) -> Mapping[str, Reading]:
    """Return how each column was read, if the table comes from a text file or a workbook."""
    return _parsed(getattr(table, "attrs", {}).get(READINGS, "{}"))


@lru_cache(maxsize=4)
def _parsed(text: str) -> dict[str, Reading]:
    return {name: Reading(**parts) for name, parts in json.loads(text).items()}


def keep_row_numbers(table: pd.DataFrame, numbers: Sequence[int]) -> None:
    """Remember the rows' numbers in the file, if empty rows make them differ from their positions."""
    if numbers and numbers[-1] != len(numbers):
        skipped = np.diff(numbers, prepend=0) - 1
        table.attrs[_LEFT_OUT] = json.dumps(np.repeat(np.arange(len(numbers)), skipped).tolist())


def row_numbers(rows: Any, start: int = 0) -> np.ndarray:
    """Return each row's number from 1, which counts the empty rows of its file. `start` rows come before these."""
    if _LEFT_OUT not in getattr(rows, "attrs", ()) or rows.index.dtype.kind != "i":
        return start + np.arange(1, len(rows) + 1)
    positions = rows.index.to_numpy()
    return positions + 1 + np.searchsorted(json.loads(rows.attrs[_LEFT_OUT]), positions, side="right")
