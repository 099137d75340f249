"""Says what a table's columns, cells and labels mean in an ontology's or a rule's words."""

import re
from dataclasses import dataclass
from functools import cached_property

from semkb.errors import InputError, did_you_mean

MAX_POSITIONS = 100_000
_POSITIONS = re.compile(r"(.*?)([+-]?\d{1,9})\s*\.\.\s*(?:\1)?([+-]?\d{1,9})")

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class ColumnMapping:
    """One column's meaning: the `property` that it gives values of, which several columns may share."""

    column: str
    property: str = ""
    values: Pairs = ()
    """Each cell with what it stands for: a name, a number, a range such as `240..4319`, or "" for no value."""
    positions: str = ""
    """For a column of sequences, the first and last position, as in `@-30..@30`."""
    missing: tuple[str, ...] = ()
    """The cells that mean "not known"."""

    def position_names(self) -> list[str]:
        """Return a name for each position. Numbers that start below 0 and end above it skip 0, as in genetics."""
        if not self.positions:
            return []
        found = _POSITIONS.fullmatch(self.positions.strip())
        first, last = (int(found[2]), int(found[3])) if found else (0, -1)
        if not found or not 0 <= last - first < MAX_POSITIONS:
            raise InputError(
                f"The positions of column {self.column!r} are {self.positions!r}. Give the first and the last, "
                f"as in '@-30..@30' or 'p1..p57', for at most {MAX_POSITIONS:,} letters."
            )
        return [f"{found[1]}{number}" for number in range(first, last + 1) if number or not first < 0 < last]


@dataclass(frozen=True)
class TableMapping:
    """A table's meaning. A name in it is an IRI, a CURIE, a local name, a label, or a name in the rules."""

    rows: str = ""
    """The class that every row belongs to."""
    labels: Pairs = ()
    """Each label with the class, individual or rule head that it stands for."""
    columns: tuple[ColumnMapping, ...] = ()
    """A column that says two things has two entries."""

    def of(self, column: str) -> ColumnMapping:
        """Return the column's first entry, which is empty if it has none. Case and outer spaces do not matter."""
        return self.entries(column)[0]

    def entries(self, column: str) -> list[ColumnMapping]:
        """Return the column's entries, one for each property that it gives values of."""
        return self._by_name.get(column) or self._by_name.get(column.strip().casefold()) or [ColumnMapping(column)]

    @cached_property
    def _by_name(self) -> dict[str, list[ColumnMapping]]:
        exact: dict[str, list[ColumnMapping]] = {}
        for each in self.columns:
            exact.setdefault(each.column, []).append(each)
        return {name.strip().casefold(): entries for name, entries in exact.items()} | exact

    def absent(self, columns: list[str]) -> list[str]:
        """Return the names that have an entry but are not among `columns`."""
        used = {self.of(column).column for column in columns}
        return list(dict.fromkeys(each.column for each in self.columns if each.column not in used))

    def check(self, columns: list[str]) -> None:
        """Refuse entries for columns that the table lacks."""
        if absent := self.absent(columns):
            hint = did_you_mean(absent[0], columns) or " Remove its entry, or check the table."
            raise InputError(f"The mapping has an entry for {absent[0]!r}, which is no column.{hint}")
