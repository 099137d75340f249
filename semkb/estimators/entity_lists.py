"""Reads a file that lists entities, as a text editor or a spreadsheet saves it."""

from pathlib import Path

from semkb.errors import InputError
from semkb.graph.local import graph_of
from semkb.store import Store
from semkb.tables import read_lines, read_table
from semkb.vocabulary import expand

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def listed_entities(store: Store, path: str | Path) -> list[str]:
    """One IRI or CURIE from each line, or from each row of a sheet, after any heading."""
    if Path(path).suffix.lower() in _WORKBOOKS:
        lines = [" ".join(row.dropna().astype(str)) for _, row in read_table(path, header=False).iterrows()]
    else:
        lines = read_lines(path)
        # A spreadsheet ends every line with a separator for each column that was once in use.
        if all(line.endswith((";", ",")) for line in lines):
            lines = [item for line in lines if (item := line.rstrip(";,"))]
    entities = [expand(line, store.prefixes) for line in (lines[1:] if lines and ":" not in lines[0] else lines)]
    if not entities:
        raise InputError(f"{path} lists no examples. Put one IRI on each line.")
    if not graph_of(store).known(entities).any():
        raise InputError(
            f"{path}: the graph knows none of its entities, such as {entities[0]!r}. Put one IRI on each line, and "
            "check that the data is loaded. A file with more columns goes in --table."
        )
    return entities
